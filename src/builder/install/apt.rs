//! Debian packages.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::process::Command;

use rex_image::docker::ENGINE_TIMEOUT;
use rex_image::{DPKG_OPTIONS, Recipe};
use rex_job::{Context, Result};

use super::{begin_step, end_step, pip};
use crate::container::Task;
use crate::tree::Tree;
use crate::{Draft, Settings, Work};

pub const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// What apt is to install in `base`: the lock's packages, or the recipe's and whatever Python lacks.
pub fn packages(recipe: &Recipe, base: &Draft) -> Vec<String> {
    let mut packages = recipe.packages.clone();
    if recipe.conda.is_empty() {
        if pip::is_needed(recipe) && !base.has_program("pip3") {
            packages.push("python3-pip".into());
        } else if recipe.python.is_some() && !base.has_program("python3") {
            packages.push("python3".into());
        }
    }
    let Some(locked) = &recipe.locked else { return packages };
    let present = installed(&base.tree).unwrap_or_default();
    let lacking = locked.debian.iter().filter(|(name, version)| present.get(*name) != Some(version));
    lacking.map(|(name, version)| format!("{name}={version}")).collect()
}

/// The same where there is no base. A wheel may rely on the C++ library, which any base with apt has.
pub fn packages_of_new_system(recipe: &Recipe) -> Vec<String> {
    let mut packages = packages(recipe, &Draft::default());
    if !recipe.pip.is_empty() && recipe.locked.is_none() {
        packages.push("libstdc++6".into());
    }
    packages
}

/// The release of a base that is Debian. Any other keeps its own sources of packages.
pub fn suite(base: &Tree) -> Option<String> {
    let release = base.text("etc/os-release").ok()?;
    let field = |name| Some(release.lines().find_map(|line| line.strip_prefix(name))?.trim_matches('"'));
    field("VERSION_CODENAME=").filter(|_| field("ID=") == Some("debian")).map(Into::into)
}

impl Work<'_> {
    /// Gives `install` the lines of a `sources.list`, which are none without a mirror, and a watcher for apt's
    /// output. If the mirror turns out to lack updates, it is tried again without them.
    pub fn with_mirror<T>(
        &self,
        mirror: Option<&str>,
        suite: &str,
        mut install: impl FnMut(&[String], &dyn Fn(&str)) -> Result<T>,
    ) -> Result<T> {
        let Some(mirror) = mirror else { return install(&[], &|_| ()) };
        // Mirrors that carry security updates keep them beside the archive, as `debian-security`.
        let mirror = mirror.trim_end_matches('/');
        let sources = [(mirror, ""), (mirror, "-updates"), (&format!("{mirror}-security"), "-security")]
            .map(|(address, suffix)| format!("deb [signed-by={KEYRING}] {address} {suite}{suffix} main"));
        let lacks_updates = Cell::new(false);
        let watch = |line: &str| {
            let names = |suffix| line.contains(&format!("{suite}{suffix}"));
            if line.starts_with("E: ") && (names("-security") || names("-updates")) {
                lacks_updates.set(true);
            }
        };
        match install(&sources, &watch) {
            Err(_) if lacks_updates.get() && !self.images.cancel.is_cancelled() => {
                self.say("the mirror lacks updates, so the image has none since Debian's last point release");
                install(&sources[..1], &|_| ())
            }
            installed => installed,
        }
    }
}

/// The proxies of the host's own apt, where no variable names one.
pub fn proxies(settings: &Settings) -> Vec<(String, String)> {
    let proxy = |scheme: &str| {
        let variable = format!("{scheme}_proxy");
        if let Some(value) = settings.proxy_variable(&variable) {
            return Some((variable, value.to_owned()));
        }
        let mut ask = Command::new("apt-config");
        ask.args(["shell", "value", &format!("Acquire::{scheme}::Proxy")]);
        let answer = String::from_utf8(rex_process::ask(&mut ask, ENGINE_TIMEOUT).ok()?.stdout).ok()?;
        let value = answer.trim().strip_prefix("value=")?.trim_matches('\'');
        value.contains("://").then(|| (variable, value.to_owned()))
    };
    ["http", "https"].into_iter().filter_map(proxy).collect()
}

/// All of apt's settings and downloads stay outside the image.
pub fn add_step(
    task: &mut Task,
    packages: &[String],
    sources: &[String],
    trusted: &str,
    settings: &Settings,
) {
    if packages.is_empty() {
        return;
    }
    let mut options = vec![
        // A build has no other user to change to.
        "APT::Sandbox::User=root".to_owned(),
        "Dir::State::Lists=/tmp/apt/lists".into(),
        "Dir::Cache=/tmp/apt/cache".into(),
        "Dpkg::Use-Pty=false".into(),
        format!("Acquire::https::CAInfo={trusted}"),
    ];
    options.extend(DPKG_OPTIONS.map(|option| format!("Dpkg::Options::=--{option}")));
    if !sources.is_empty() {
        let list = task.add_file("sources.list", sources.join("\n"));
        options
            .extend([format!("Dir::Etc::SourceList={list}"), "Dir::Etc::SourceParts=/tmp/apt/none".into()]);
    }
    let options: Vec<_> = options.iter().map(|option| format!("-o{option}")).collect();
    let apt_get = || ["apt-get"].into_iter().chain(options.iter().map(String::as_str));

    begin_step(task, "installing Debian packages");
    task.export("DEBIAN_FRONTEND", "noninteractive");
    // Scripts of Debian's packages expect Debian's own programs.
    task.export("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    proxies(settings).iter().for_each(|(name, value)| task.export(name, value));
    task.run(["mkdir", "-p", "/tmp/apt/lists/partial", "/tmp/apt/cache/archives/partial", "/tmp/apt/none"]);
    task.run(apt_get().chain(["-oAPT::Update::Error-Mode=any", "update"]));
    let install = ["install", "--yes", "--no-install-recommends", "--allow-downgrades", "--"];
    task.run(apt_get().chain(install).chain(packages.iter().map(String::as_str)));
    end_step(task);
}

/// Takes `USER:PASSWORD@` out of the mirror's address, which mmdebstrap leaves in the image.
pub fn forget_logins(tree: &mut Tree) -> Result<()> {
    const SOURCES: &str = "etc/apt/sources.list";
    let without_login = |word: &str| match (word.split_once("://"), word.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, address))) => format!("{scheme}://{address}"),
        _ => word.to_owned(),
    };
    let text = tree.text(SOURCES).cannot("read the image's files")?;
    tree.put(SOURCES, text.split_inclusive([' ', '\n']).map(without_login).collect::<String>())
        .cannot("tidy the image")
}

/// The version of each package that dpkg has installed.
pub fn installed(tree: &Tree) -> io::Result<BTreeMap<String, String>> {
    let status = tree.text("var/lib/dpkg/status")?;
    let package = |paragraph: &str| {
        let field = |name| paragraph.lines().find_map(|line| line.strip_prefix(name));
        field("Status: ").filter(|status| status.ends_with(" installed"))?;
        Some((field("Package: ")?.to_owned(), field("Version: ")?.to_owned()))
    };
    Ok(status.split("\n\n").filter_map(package).collect())
}
