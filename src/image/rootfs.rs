//! The three ways to a root file system: bootstrap Debian, add to a base image, or copy an image.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rex_job::{Cancel, Cause, Context, JobFailure, OciPlatform, Result, Status, is_image_name};

use crate::docker::{self, ENGINE_TIMEOUT, mentions};
use crate::long_command::LongCommand;
use crate::{DockerImages, ImageStore, Recipe, UnpackedImages};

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

pub struct Builder<'a> {
    pub unpacked: &'a UnpackedImages,
    pub progress: &'a dyn Fn(&str),
    pub cancel: &'a Cancel,
}

/// What apt said that explains a failed build.
#[derive(Default)]
struct Clues {
    unknown_key: Cell<bool>,
    no_updates: Cell<bool>,
}

impl Clues {
    fn read(&self, line: &str) {
        let says = |phrase| mentions(line.as_bytes(), phrase);
        if says("no_pubkey") || says("missing key") {
            self.unknown_key.set(true);
        }
        if line.starts_with("E: ") && (says("trixie-security") || says("trixie-updates")) {
            self.no_updates.set(true);
        }
    }
}

impl Builder<'_> {
    pub fn build(&self, recipe: &Recipe, source: Source) -> Result<File> {
        let clues = Clues::default();
        let Some(mirror) = source.mirror else { return self.build_from(recipe, source.base, &[], &clues) };
        // Mirrors that carry security updates keep them beside the archive, as `debian-security`.
        let mirror = mirror.trim_end_matches('/');
        let sources = [(mirror, ""), (mirror, "-updates"), (&format!("{mirror}-security"), "-security")]
            .map(|(address, suffix)| format!("deb [signed-by={KEYRING}] {address} {SUITE}{suffix} main"));
        match self.build_from(recipe, source.base, &sources, &clues) {
            Err(_) if clues.no_updates.get() && !self.cancel.is_cancelled() => {
                (self.progress)(
                    "the mirror lacks updates, so the image has none since Debian's last point release",
                );
                self.build_from(recipe, source.base, &sources[..1], &clues)
            }
            built => built,
        }
    }

    /// `sources` are lines of apt's `sources.list`. With none, Debian's own are used.
    fn build_from(
        &self,
        recipe: &Recipe,
        base: Option<&str>,
        sources: &[String],
        clues: &Clues,
    ) -> Result<File> {
        if let Some(base) = base {
            architecture_of(base)?;
            return self.extend(base, recipe, sources, clues);
        }
        let is_installed =
            rex_process::ask(Command::new("mmdebstrap").arg("--version"), ENGINE_TIMEOUT).is_ok();
        let reason = if is_installed && Path::new(KEYRING).exists() {
            match self.bootstrap(recipe, sources, clues) {
                Err(_) if clues.unknown_key.get() => {
                    "this host's Debian keyring is too old to verify Debian 13"
                }
                built => return built,
            }
        } else {
            "mmdebstrap or Debian's keyring is not installed"
        };
        (self.progress)(&format!("pulling {DEFAULT_BASE}, as {reason}"));
        if architecture_of(DEFAULT_BASE).is_err() {
            let pull = docker::command(["pull", DEFAULT_BASE]);
            LongCommand::default().run(pull, "fetch the base image", self.cancel).map_err(|failure| {
                let message = format!("{reason}, and Docker cannot stand in: {}", failure.message);
                JobFailure { message, ..failure }.caused_by(Cause::NoBootstrapper)
            })?;
        }
        self.extend(DEFAULT_BASE, recipe, sources, clues)
    }

    fn bootstrap(&self, recipe: &Recipe, sources: &[String], clues: &Clues) -> Result<File> {
        let layer = self.unpacked.temporary_file()?;
        let mut command = Command::new("mmdebstrap");
        command
            .args([
                "--variant=essential",
                "--format=tar",
                "--skip=output/dev",
                &format!("--keyring={KEYRING}"),
            ])
            .arg(format!("--architectures={}", OciPlatform::native_linux().architecture()))
            .args(recipe.packages.iter().map(|package| format!("--include={package}")))
            .args(DPKG_OPTIONS.map(|option| format!("--dpkgopt={option}")))
            .arg(r#"--customize-hook=chroot "$1" env -i PATH=/usr/sbin:/usr/bin sh -ec "$REX_SETUP""#)
            // mmdebstrap copies in the host's own.
            .arg(r#"--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf""#)
            .arg(r#"--customize-hook=echo "127.0.0.1 localhost rex" > "$1/etc/hosts""#)
            .env("REX_SETUP", recipe.script())
            .args(["--", SUITE, "-"])
            .args(sources);
        let on_line = |line: &str| {
            clues.read(line);
            let step = line.strip_prefix("I: ").and_then(|line| line.strip_suffix("..."));
            if let Some(step) = step.filter(|step| !step.contains(['/', '(']) && !step.contains("signed-by"))
            {
                (self.progress)(step);
            }
        };
        LongCommand { stdin: None, stdout: Some(&layer), on_line: Some(&on_line) }
            .run(command, "install the packages", self.cancel)
            .map_err(|failure| failure.caused_by(Cause::PackagesFailed))?;
        Ok(layer)
    }

    fn extend(&self, base: &str, recipe: &Recipe, sources: &[String], clues: &Clues) -> Result<File> {
        let script = recipe.install_script(sources);
        // The host's network, so that apt reaches what the host reaches, a mirror on loopback included.
        let options =
            ["--user=0", "--network=host", "--env=http_proxy", "--entrypoint=/bin/sh", base, "-ec", &script];
        with_container(&options, |name| {
            (self.progress)(&format!("installing packages in {base}"));
            let on_line = |line: &str| clues.read(line);
            let install = LongCommand { on_line: Some(&on_line), ..LongCommand::default() };
            install.run(docker::command(["start", "--attach", name]), "install the packages", self.cancel)?;
            self.export(name)
        })
    }

    /// The files of a local Docker image, as one layer, and its architecture.
    pub fn copy(&self, image: &str) -> Result<(File, String)> {
        let architecture = architecture_of(image)?;
        let layer = with_container(&["--entrypoint=/never-started", image], |name| self.export(name))?;
        Ok((layer, architecture))
    }

    fn export(&self, container: &str) -> Result<File> {
        let layer = self.unpacked.temporary_file()?;
        let export = LongCommand { stdout: Some(&layer), ..LongCommand::default() };
        export.run(docker::command(["export", container]), "copy the image's files", self.cancel)?;
        open_scratch(&layer).cannot("copy the image's files")?;
        Ok(layer)
    }
}

/// Fails unless Docker has the image.
fn architecture_of(image: &str) -> Result<String> {
    let facts = if is_image_name(image) { DockerImages.inspect(image)? } else { None };
    facts.map(|facts| facts.architecture).ok_or_else(|| {
        let missing = Status::RuntimeImageUnavailable.because(format!("Docker has no image {image:?}"));
        missing.caused_by(Cause::BaseImageMissing)
    })
}

fn with_container<T>(options: &[&str], work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let name = format!("rex-build-{}", rex_process::random_name().cannot("name a container")?);
    let mut create = docker::command(["create", "--pull=never", "--no-healthcheck", "--name", &name]);
    let result = match docker::ask(create.args(options), Duration::from_secs(300)) {
        Ok(answer) if answer.succeeded => work(&name),
        Ok(answer) => {
            Err(Status::BackendUnavailable.because("Docker refused the base image").quoting(&answer.stderr))
        }
        Err(failure) => Err(failure),
    };
    if docker::remove_container(&name) {
        return result;
    }
    Err(Status::CleanupFailed
        .because("a container was left behind")
        .caused_by(Cause::BuildContainerLeft(name)))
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
