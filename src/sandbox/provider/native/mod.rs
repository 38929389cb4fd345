//! Containers that rex makes itself, with no daemon, helper program or root.
//!
//! ```text
//! rex -> keeper: makes the cgroup and the user and PID namespaces, waits, and tidies up
//!          -> process 1: enters the cgroup and the other namespaces, mounts, drops its rights, becomes the worker
//!               -> the program
//! ```
//!
//! The keeper is this same binary started afresh, because only a process with one thread can make a user namespace.

pub(crate) mod build;
mod cgroup;
pub(crate) mod keeper;
mod mounts;
mod rights;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use rex_image::ImageStore;
use rex_image::docker::ENGINE_TIMEOUT;
use rex_job::{Cause, Context, Enforcement, Feature, JobFailure, Result};
use rex_process::{Process, ask, piped};
use serde::{Deserialize, Serialize};

use self::cgroup::Cgroup;
use super::{ContainerDir, ContainerSpec, Finding, Host, Provider, ProviderKind, State};
use crate::read;

/// In a container's folder: what its keeper is to make.
const ORDER: &str = "native.json";
/// In a container's folder: the keeper's note that the cgroup counted a kill.
const OOM_KILLED: &str = "oom-killed";

#[derive(Serialize, Deserialize)]
struct Order {
    dir: ContainerDir,
    spec: ContainerSpec,
    root: PathBuf,
    cgroup: Option<Cgroup>,
}

pub struct Native {
    host: Host,
    /// The cgroup beneath which this user may make others, or what is missing for that.
    parent: OnceLock<Result<Cgroup, Feature>>,
}

impl Native {
    pub fn new(host: Host) -> Self {
        Self { host, parent: OnceLock::new() }
    }

    fn parent_cgroup(&self) -> Result<&Cgroup> {
        let parent = self.parent.get_or_init(Cgroup::find_parent).as_ref();
        parent.map_err(|&feature| {
            JobFailure::lacks(feature, "this user can make no cgroup, which the policy requires")
        })
    }
}

fn keeper(rex: &Path) -> Command {
    let mut keeper = Command::new(rex);
    keeper.arg0(keeper::NAME);
    // Clearing huge pages would be a tenth of a container's cost. The worker gives them back to the program.
    keeper.env("MIMALLOC_ALLOW_THP", "0");
    keeper
}

/// Has a keeper try out the namespaces, and tells whether it could have one for the network.
fn try_namespaces(rex: &Path) -> Result<bool> {
    if !Path::new("/proc/self").exists() {
        let message = "rex cannot make a container here: /proc is not mounted";
        return Err(JobFailure::lacks(Feature::NestedContainers, message));
    }
    let answer = ask(&mut keeper(rex), ENGINE_TIMEOUT).cannot("start a container's keeper")?;
    if answer.succeeded {
        return Ok(answer.stdout.is_empty());
    }
    let is_set = |file: &str, value: &str| read(Path::new("/proc/sys").join(file)).trim() == value;
    let (feature, why) = if is_set("user/max_user_namespaces", "0") {
        (Feature::UserNamespaces, "user namespaces are turned off")
    } else if is_set("kernel/unprivileged_userns_clone", "0") {
        (Feature::UnprivilegedUserNamespaces, "user namespaces are only for root")
    } else if is_set("kernel/apparmor_restrict_unprivileged_userns", "1") {
        (Feature::AppArmorProfile, "AppArmor restricts user namespaces")
    } else {
        (Feature::NestedContainers, "the kernel refuses it a namespace or a mount")
    };
    Err(JobFailure::lacks(feature, format!("rex cannot make a container here: {why}"))
        .quoting(&answer.stderr))
}

impl Provider for Native {
    fn kind(&self) -> ProviderKind {
        ProviderKind::Native
    }

    fn images(&self) -> &dyn ImageStore {
        &self.host.images
    }

    fn answers(&self) -> Result<()> {
        try_namespaces(&self.host.worker).map(drop)
    }

    /// The namespaces are not tried here: a container that lacks one never starts, and that costs a job nothing.
    fn probe(&self, enforcement: Enforcement) -> Result<()> {
        match enforcement {
            Enforcement::Kernel => self.parent_cgroup().map(drop),
            Enforcement::Best => Ok(()),
        }
    }

    fn diagnose(&self) -> Vec<Finding> {
        let network = match try_namespaces(&self.host.worker) {
            Ok(true) => "gives each job a network of its own, with only loopback",
            Ok(false) => "has no network namespaces: jobs can open no socket, and have no loopback",
            Err(failure) => return vec![Err(failure)],
        };
        let limits = match self.parent_cgroup() {
            Ok(_) => "enforces limits with a cgroup",
            Err(_) => {
                "can make no cgroup: a watcher enforces the limits of tools, and `rex job run` needs a policy \
                 whose resources.enforcement is \"best\""
            }
        };
        ["can make containers", network, limits].map(|text| Ok(text.into())).into()
    }

    fn create(&self, dir: &ContainerDir, spec: &ContainerSpec) -> Result<()> {
        let order = Order {
            dir: dir.clone(),
            spec: spec.clone(),
            root: self.host.images.root_of(&spec.image),
            cgroup: self.parent_cgroup().ok().map(|parent| parent.child(&dir.name)),
        };
        let order = serde_json::to_vec(&order).cannot("describe the container")?;
        fs::write(dir.folder.join(ORDER), order).cannot("describe the container")
    }

    fn start(&self, dir: &ContainerDir) -> Result<Process> {
        Process::spawn(piped(keeper(&self.host.worker).arg(dir.folder.join(ORDER))))
            .cannot("start the container")
    }

    fn starts_early(&self, _is_awaited: bool) -> bool {
        true
    }

    /// Making one takes longer than a short job, so a chain needs several under way.
    fn spares(&self) -> usize {
        3
    }

    /// Without root, a job has the user's own ID.
    fn shares_files(&self) -> bool {
        true
    }

    fn start_failure(&self, stderr: &[u8]) -> Option<JobFailure> {
        let failure = || JobFailure::unavailable("rex could not make the container", Cause::EngineFault);
        stderr.starts_with(keeper::NAME.as_bytes()).then(|| self.answers().err().unwrap_or_else(failure))
    }

    /// The worker exits as soon as its input closes, and then the keeper removes the cgroup.
    fn grace(&self) -> Duration {
        Duration::from_secs(2)
    }

    /// The keeper holds the worker's streams, so by their end it has written its note.
    fn state(&self, dir: &ContainerDir, _timeout: Duration) -> Option<State> {
        Some(State { terminal: true, oom_killed: dir.folder.join(OOM_KILLED).exists(), exit_code: None })
    }

    /// A container cannot outlive its keeper. Only the cgroup of a keeper that was killed can be left.
    fn remove(&self, dir: &ContainerDir) -> bool {
        let order = serde_json::from_str::<Order>(&read(dir.folder.join(ORDER)));
        order.ok().and_then(|order| order.cgroup).is_none_or(|cgroup| cgroup.remove())
    }
}
