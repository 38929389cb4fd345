//! The three ways to a root file system: bootstrap Debian, add to a base image, or copy an image.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::chore::Chore;
use super::reference::is_image_name;
use super::shelf::temporary_file;
use super::{OciPlatform, Recipe};
use crate::error::{Context, Result, Status};
use crate::provider::{ENGINE_TIMEOUT, ProviderKind, Site, docker};
use crate::{pipes, signals, staging};

const SUITE: &str = "trixie";
const DEFAULT_BASE: &str = "debian:trixie-slim";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// dpkg options that keep a build quick and an image small. Licences stay.
pub const DPKG_OPTIONS: [&str; 6] = [
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-include=/usr/share/doc/*/copyright",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*/*",
    "path-exclude=/usr/share/man/*/*",
];

/// Where the files of an image come from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// The address of a Debian mirror, instead of Debian's own.
    pub mirror: Option<&'a str>,
    /// A Docker image, with apt, to add the packages to. Only the default one is ever pulled.
    pub base: Option<&'a str>,
}

pub fn build(recipe: &Recipe, source: Source, progress: &dyn Fn(&str)) -> Result<File> {
    let installed = pipes::ask(Command::new("mmdebstrap").arg("--version"), ENGINE_TIMEOUT).is_ok();
    if let Some(base) = source.base {
        find(base)?;
        extend(base, recipe, source.mirror, progress)
    } else if installed && Path::new(KEYRING).exists() {
        bootstrap(recipe, source.mirror, progress)
    } else {
        let hint =
            "install mmdebstrap and debian-archive-keyring, or load images with `rex image import FILE`";
        progress(&format!("pulling {DEFAULT_BASE}, as mmdebstrap or Debian's keyring is not installed"));
        find(DEFAULT_BASE)
            .map(drop)
            .or_else(|_| {
                Chore::default().run(docker_command(&["pull", DEFAULT_BASE]), "fetch the base image")
            })
            .map_err(|error| error.hint(hint))?;
        extend(DEFAULT_BASE, recipe, source.mirror, progress)
    }
}

fn bootstrap(recipe: &Recipe, mirror: Option<&str>, progress: &dyn Fn(&str)) -> Result<File> {
    let layer = temporary_file()?;
    let mut command = Command::new("mmdebstrap");
    command
        .args(["--variant=essential", "--format=tar", "--skip=output/dev", &format!("--keyring={KEYRING}")])
        .arg(format!("--architectures={}", OciPlatform::native_linux().architecture()))
        .args(recipe.packages.iter().map(|package| format!("--include={package}")))
        .args(DPKG_OPTIONS.map(|option| format!("--dpkgopt={option}")))
        .arg(r#"--customize-hook=chroot "$1" env -i PATH=/usr/sbin:/usr/bin sh -ec "$REX_SETUP""#)
        // mmdebstrap copies in the host's own.
        .arg(r#"--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf""#)
        .arg(r#"--customize-hook=echo "127.0.0.1 localhost rex" > "$1/etc/hosts""#)
        .env("REX_SETUP", recipe.script())
        .args(["--", SUITE, "-"])
        .args(mirror);
    let on_line = |line: &str| {
        let step = line.strip_prefix("I: ").and_then(|line| line.strip_suffix("..."));
        step.filter(|step| !step.contains(['/', '(']) && !step.contains("signed-by"))
            .into_iter()
            .for_each(progress);
    };
    Chore { stdin: None, stdout: Some(&layer), on_line: Some(&on_line) }
        .run(command, "install the packages")
        .map_err(|error| {
            error.hint("check the package names and the network; `--mirror URL` names another mirror")
        })?;
    Ok(layer)
}

fn extend(base: &str, recipe: &Recipe, mirror: Option<&str>, progress: &dyn Fn(&str)) -> Result<File> {
    let script = recipe
        .install_script(mirror.map(|mirror| format!("deb [signed-by={KEYRING}] {mirror} {SUITE} main")));
    // The host's network, so that apt reaches what the host reaches, a mirror on loopback included.
    let options =
        ["--user=0", "--network=host", "--env=http_proxy", "--entrypoint=/bin/sh", base, "-ec", &script];
    with_container(&options, |name| {
        progress(&format!("installing packages in {base}"));
        Chore::default().run(docker_command(&["start", "--attach", name]), "install the packages")?;
        export(name)
    })
}

/// The files of a local Docker image, as one layer, and its architecture.
pub fn copy(image: &str) -> Result<(File, String)> {
    let architecture = find(image)?;
    Ok((with_container(&["--entrypoint=/never-started", image], export)?, architecture))
}

/// The architecture of a local Docker image.
fn find(image: &str) -> Result<String> {
    let facts = if is_image_name(image) { ProviderKind::Docker.provider().inspect(image)? } else { None };
    facts.map(|facts| facts.architecture).ok_or_else(|| {
        let missing = Status::RuntimeImageUnavailable.because(format!("Docker has no image {image:?}"));
        missing.hint("fetch it with `docker pull` or `docker load` first")
    })
}

fn with_container<T>(options: &[&str], work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let _hold = signals::hold();
    let name = format!("rex-build-{}", staging::random_id().cannot("name a container")?);
    let mut create = docker_command(&["create", "--pull=never", "--no-healthcheck", "--name", &name]);
    let result = docker::ask(create.args(options), Duration::from_secs(300)).and_then(|answer| match answer
        .succeeded
    {
        true => work(&name),
        false => {
            Err(Status::BackendUnavailable.because("Docker refused the base image").quoting(&answer.stderr))
        }
    });
    if ProviderKind::Docker.provider().remove(&Site { name: name.clone(), folder: Default::default() }) {
        return result;
    }
    Err(Status::CleanupFailed
        .because("a container was left behind")
        .hint(format!("run `docker rm --force {name}`")))
}

fn export(container: &str) -> Result<File> {
    let layer = temporary_file()?;
    let chore = Chore { stdout: Some(&layer), ..Chore::default() };
    chore.run(docker_command(&["export", container]), "copy the image's files")?;
    open_scratch(&layer).cannot("copy the image's files")?;
    Ok(layer)
}

/// Lets all write to `/tmp`, since scratch takes the mode of the folder that it covers.
fn open_scratch(mut layer: &File) -> io::Result<()> {
    layer.rewind()?;
    for entry in tar::Archive::new(layer).entries_with_seek()? {
        let entry = entry?;
        if entry.path()? == Path::new("tmp") {
            let mut header = entry.header().clone();
            header.set_mode(0o1777);
            header.set_cksum();
            layer.write_all_at(header.as_bytes(), entry.raw_header_position())?;
        }
    }
    Ok(())
}

fn docker_command(arguments: &[&str]) -> Command {
    let mut command = docker::command();
    command.args(arguments);
    command
}
