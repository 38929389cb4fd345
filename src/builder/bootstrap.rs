//! Debian from nothing but a mirror, by mmdebstrap.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;

use rex_image::docker::{self, ENGINE_TIMEOUT, mentions};
use rex_image::{DPKG_OPTIONS, DockerImages, ImageStore, LongCommand, Recipe};
use rex_job::{Cause, JobFailure, Result};

use crate::install::apt::{self, KEYRING};
use crate::origin::Origin;
use crate::tree::Tree;
use crate::{Draft, Work, host_architecture};

const SUITE: &str = "trixie";
const DOCKERS_BASE: &str = "debian:trixie-slim";

pub enum Bootstrapped {
    Installed(Tree),
    /// This host cannot, for this reason.
    Impossible(&'static str),
}

impl Work<'_> {
    /// Debian with `packages`, and then all else of the recipe that is not another installer's.
    pub fn bootstrap(
        &self,
        recipe: &Recipe,
        packages: &[String],
        mirror: Option<&str>,
    ) -> Result<Bootstrapped> {
        let is_installed =
            rex_process::ask(Command::new("mmdebstrap").arg("--version"), ENGINE_TIMEOUT).is_ok();
        if !is_installed || !Path::new(KEYRING).exists() {
            return Ok(Bootstrapped::Impossible("mmdebstrap or Debian's keyring is not installed"));
        }
        let obstacle = Cell::new(None);
        let layer = self.with_mirror(mirror, SUITE, |sources, watch| {
            let layer = self.images.unpacked.temporary_file()?;
            let on_line = |line: &str| {
                watch(line);
                obstacle.set(obstacle_in(line).or(obstacle.get()));
                let step = line.strip_prefix("I: ").and_then(|line| line.strip_suffix("..."));
                if let Some(step) =
                    step.filter(|step| !step.contains(['/', '(']) && !step.contains("signed-by"))
                {
                    self.say(step);
                }
            };
            let mut command = mmdebstrap(recipe, packages, sources);
            command.envs(apt::proxies(self.settings));
            LongCommand { stdin: None, stdout: Some(&layer), on_line: Some(&on_line) }
                .run(command, "install the packages", self.images.cancel)
                .map_err(|failure| failure.caused_by(Cause::PackagesFailed))?;
            Ok(layer)
        });
        match (layer, obstacle.get()) {
            (Err(_), Some(obstacle)) => Ok(Bootstrapped::Impossible(obstacle)),
            (layer, _) => {
                let mut tree = self.tree_of(layer?)?;
                apt::forget_logins(&mut tree)?;
                Ok(Bootstrapped::Installed(tree))
            }
        }
    }

    /// The base that Docker has or can pull, for a host that cannot bootstrap.
    pub fn dockers_base(&self, reason: &str) -> Result<Draft> {
        if !matches!(DockerImages.inspect(DOCKERS_BASE), Ok(Some(_))) {
            self.say(format!("asking Docker for {DOCKERS_BASE}, as {reason}"));
            let pull = docker::command(["pull", DOCKERS_BASE]);
            LongCommand::default().run(pull, "fetch the base image", self.images.cancel).map_err(
                |failure| {
                    let message = format!("{reason}, and Docker cannot stand in: {}", failure.message);
                    JobFailure { message, ..failure }.caused_by(Cause::NoBootstrapper)
                },
            )?;
        }
        self.fetch(&Origin::Docker(DOCKERS_BASE.into()))
    }
}

fn obstacle_in(line: &str) -> Option<&'static str> {
    let says = |phrase| mentions(line.as_bytes(), phrase);
    if says("no_pubkey") || says("missing key") {
        Some("this host's Debian keyring is too old to verify Debian 13")
    } else if says("unable to pick chroot mode") {
        Some("mmdebstrap needs root or a range of IDs")
    } else {
        None
    }
}

/// `sources` are lines of apt's `sources.list`. With none, Debian's own are used.
fn mmdebstrap(recipe: &Recipe, packages: &[String], sources: &[String]) -> Command {
    let mut command = Command::new("mmdebstrap");
    command
        .args(["--variant=essential", "--format=tar", "--skip=output/dev", &format!("--keyring={KEYRING}")])
        .arg(format!("--architectures={}", host_architecture()))
        .args(packages.iter().map(|package| format!("--include={package}")))
        .args(DPKG_OPTIONS.map(|option| format!("--dpkgopt={option}")))
        // The essential packages are installed first, at today's versions, and a lock may name older ones.
        .arg(r#"--aptopt=APT::Get::allow-downgrades "true""#)
        .arg(r#"--customize-hook=chroot "$1" env -i PATH=/usr/sbin:/usr/bin sh -ec "$REX_SETUP""#)
        .env("REX_SETUP", recipe.script())
        .env_remove("SOURCE_DATE_EPOCH")
        .args(["--", SUITE, "-"])
        .args(sources);
    command
}
