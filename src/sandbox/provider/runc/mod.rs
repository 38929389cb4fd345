//! runc, the OCI runtime itself, for hosts that have no daemon.

mod config;
mod requirements;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rex_image::ImageStore;
use rex_image::docker::{ENGINE_TIMEOUT, mentions};
use rex_job::{Cause, Context, Enforcement, Feature, JobFailure, Result};
use rex_process::{Process, ask, piped};
use rustix::fs::Mode;
use serde::Deserialize;

use super::{ContainerDir, ContainerSpec, Finding, Host, Provider, ProviderKind, State};
use crate::worker::cgroup;
use crate::{field, read};

pub struct Runc {
    host: Host,
    program: Option<PathBuf>,
}

/// Distributions install runc in `sbin`, which is not on every user's `PATH`.
fn find(host: &Host, name: &str) -> Option<PathBuf> {
    let folders =
        host.search_path.iter().map(PathBuf::as_path).chain(["/usr/local/sbin", "/usr/sbin"].map(Path::new));
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn is_rootless() -> bool {
    !rustix::process::geteuid().is_root()
}

/// runc keeps its record of a container in the container's own folder, where a sweep finds it.
fn state_folder(dir: &ContainerDir) -> PathBuf {
    dir.folder.join("state")
}

impl Runc {
    pub fn new(host: Host) -> Self {
        Self { program: find(&host, "runc"), host }
    }

    fn program(&self) -> Result<&Path> {
        self.program.as_deref().ok_or_else(|| JobFailure::lacks(Feature::Runc, "runc is not installed"))
    }

    fn command(&self, dir: &ContainerDir) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        // runc would pass the first on to the container as a socket, and the second as descriptors.
        command.env_remove("NOTIFY_SOCKET").env_remove("LISTEN_FDS");
        command.arg("--root").arg(state_folder(dir));
        if is_rootless() {
            // runc finds the user's systemd through this variable, which cron does not set.
            let usual = format!("/run/user/{}", rustix::process::geteuid().as_raw());
            command.env("XDG_RUNTIME_DIR", self.host.runtime_dir.clone().unwrap_or(usual.into()));
            command.arg("--systemd-cgroup");
        }
        Ok(command)
    }

    fn describe(&self) -> Finding {
        let answer =
            ask(Command::new(self.program()?).arg("--version"), ENGINE_TIMEOUT).cannot("run runc")?;
        let text = String::from_utf8_lossy(&answer.stdout);
        let version = text.lines().next().and_then(|line| line.strip_prefix("runc version ")).unwrap_or("0");
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        if numbers < vec![1, 1] || !text.contains("libseccomp") {
            let failure =
                JobFailure::lacks(Feature::RecentRunc, "runc must be 1.1 or later, and built with seccomp");
            return Err(failure.quoting(&answer.stdout));
        }
        Ok(format!("runc {version} is installed{}", if is_rootless() { ", and runs rootless" } else { "" }))
    }
}

impl Provider for Runc {
    fn kind(&self) -> ProviderKind {
        ProviderKind::Runc
    }

    fn images(&self) -> &dyn ImageStore {
        &self.host.images
    }

    fn answers(&self) -> Result<()> {
        self.program().map(drop)
    }

    /// runc always makes a cgroup, so it needs one whatever the policy allows.
    fn probe(&self, _: Enforcement) -> Result<()> {
        self.answers()?;
        requirements::check(&self.host).into_iter().try_for_each(|finding| finding.map(drop))
    }

    fn diagnose(&self) -> Vec<Finding> {
        [self.describe()].into_iter().chain(requirements::check(&self.host)).collect()
    }

    fn create(&self, dir: &ContainerDir, spec: &ContainerSpec) -> Result<()> {
        let config = config::of(dir, spec, &self.host).cannot("describe the container")?;
        fs::write(dir.folder.join("config.json"), config).cannot("describe the container")
    }

    fn start(&self, dir: &ContainerDir) -> Result<Process> {
        let mut run = self.command(dir)?;
        // Without `--keep`, runc would remove the cgroup and its count of kills.
        run.args(["run", "--keep", "--bundle"]).arg(&dir.folder).arg(&dir.name);
        // The worker must be able to read the cgroup that runc makes. Only a strict umask pays for a `fork`.
        if field(&read("/proc/self/status"), "Umask").is_none_or(|umask| !umask.ends_with(['0', '2'])) {
            let relax = || {
                rustix::process::umask(Mode::WGRP | Mode::WOTH);
                Ok(())
            };
            // SAFETY: `umask` is async-signal-safe.
            unsafe { run.pre_exec(relax) };
        }
        Process::spawn(piped(&mut run)).cannot("start the container")
    }

    fn start_failure(&self, stderr: &[u8]) -> Option<JobFailure> {
        (mentions(stderr, "runc run failed") || mentions(stderr, "incorrect usage"))
            .then(|| JobFailure::unavailable("the engine could not start the container", Cause::EngineFault))
    }

    /// The worker exits as soon as its input closes, which is quicker than being killed by `delete`.
    fn grace(&self) -> Duration {
        Duration::from_secs(2)
    }

    fn state(&self, dir: &ContainerDir, _timeout: Duration) -> Option<State> {
        #[derive(Deserialize)]
        struct Recorded {
            cgroup_paths: BTreeMap<String, PathBuf>,
        }
        let record = read(state_folder(dir).join(&dir.name).join("state.json"));
        let groups = serde_json::from_str::<Recorded>(&record).map(|it| it.cgroup_paths).unwrap_or_default();
        // The kernel counts a kill before it sends it, so there is never anything to wait for.
        let oom_killed = groups.values().any(|group| cgroup::has_killed_for_memory(group));
        Some(State { terminal: true, oom_killed, exit_code: None })
    }

    fn remove(&self, dir: &ContainerDir) -> bool {
        let is_gone = || state_folder(dir).join(&dir.name).try_exists().is_ok_and(|exists| !exists);
        let delete =
            |mut runc: Command| ask(runc.args(["delete", "--force", &dir.name]), ENGINE_TIMEOUT).is_ok();
        is_gone() || (self.command(dir).is_ok_and(delete) && is_gone())
    }
}
