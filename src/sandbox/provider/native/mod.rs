//! Containers that rex makes itself, with no daemon, helper program or root.
//!
//! ```text
//! rex -> keeper: starts each container as a copy of itself, and tidies up after it
//!          -> process 1: makes the cgroup and the namespaces, mounts, drops its rights, and goes on as the worker
//!               -> the program
//! ```
//!
//! The keeper is this same binary started afresh, because only a process with one thread can safely copy itself.
//! One keeper serves all containers, since starting a program costs more than all their namespaces do.

pub(crate) mod build;
mod cgroup;
mod confine;
pub(crate) mod keeper;
mod link;
mod messages;
mod mounts;
mod rights;

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;
use std::{fs, io};

use rex_image::ImageStore;
use rex_image::docker::ENGINE_TIMEOUT;
use rex_job::{Cause, Context, Enforcement, Feature, JobFailure, Result, lock};
use rex_process::{Process, ask};
use serde::{Deserialize, Serialize};

use self::cgroup::Cgroup;
use self::link::{Kept, Link};
use super::{ContainerDir, ContainerSpec, Finding, Host, Provider, ProviderKind, State};
use crate::read;

/// Beside the containers' folders: the cgroup that holds theirs, for whoever has to remove those.
const PARENT_CGROUP: &str = "cgroup.json";

/// What process 1 is to make.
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
    /// The containers that are created and not yet started, by name.
    orders: Mutex<HashMap<String, Order>>,
    started: Mutex<HashMap<String, Arc<Kept>>>,
    /// The keeper ends with the last of its containers.
    link: Mutex<Weak<Link>>,
}

impl Native {
    pub fn new(host: Host) -> Self {
        let (parent, orders, started, link) = Default::default();
        Self { host, parent, orders, started, link }
    }

    /// Starts a keeper, unless one is running.
    fn link(&self, dir: &ContainerDir) -> io::Result<Arc<Link>> {
        let mut known = lock(&self.link);
        if let Some(link) = known.upgrade().filter(|link| link.is_open()) {
            return Ok(link);
        }
        let link = Arc::new(Link::open(keeper(&self.host.worker).arg(dir.shared_worker()))?);
        let record = dir.folder.with_file_name(PARENT_CGROUP);
        if let Ok(parent) = self.parent_cgroup()
            && !record.exists()
        {
            fs::write(record, serde_json::to_vec(parent)?)?;
        }
        *known = Arc::downgrade(&link);
        Ok(link)
    }

    fn kept(&self, dir: &ContainerDir) -> Option<Arc<Kept>> {
        lock(&self.started).get(&dir.name).cloned()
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
    // Each worker is a copy of it, and must hold none of the user's variables.
    keeper.arg0(keeper::NAME).env_clear();
    // Clearing huge pages would be a tenth of a container's cost. The worker gives them back to the program.
    keeper.env("MIMALLOC_ALLOW_THP", "0");
    keeper
}

fn complain(error: io::Error) -> i32 {
    let _ = writeln!(io::stderr(), "{}", complaint(&error));
    1
}

fn complaint(error: &io::Error) -> String {
    format!("{}: {error}", keeper::NAME)
}

/// Says which step an error of the kernel belongs to.
fn step<T>(action: &str, result: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("cannot {action}: {}", error.into())))
}

/// Has a keeper try out the namespaces, and tells whether it could have one for the network.
fn try_namespaces(rex: &Path) -> Result<bool> {
    if !Path::new("/proc/self").exists() {
        let message = "rex cannot make a container here: /proc is not mounted";
        return Err(JobFailure::lacks(Feature::NestedContainers, message));
    }
    let answer = ask(keeper(rex).arg(keeper::TRY), ENGINE_TIMEOUT).cannot("start a container's keeper")?;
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
        lock(&self.orders).insert(dir.name.clone(), order);
        Ok(())
    }

    fn start(&self, dir: &ContainerDir) -> Result<Process> {
        let start = || {
            let order = lock(&self.orders).remove(&dir.name).ok_or(io::ErrorKind::NotFound)?;
            let (kept, process) = Kept::start(self.link(dir)?, &order)?;
            lock(&self.started).insert(dir.name.clone(), Arc::new(kept));
            io::Result::Ok(process)
        };
        start().cannot("start the container")
    }

    fn starts_early(&self, _is_likely: bool) -> bool {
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

    fn state(&self, dir: &ContainerDir, timeout: Duration) -> Option<State> {
        self.kept(dir)?.wait(timeout)
    }

    fn remove(&self, dir: &ContainerDir) -> bool {
        lock(&self.orders).remove(&dir.name);
        if let Some(kept) = self.kept(dir) {
            kept.kill();
            if kept.wait(ENGINE_TIMEOUT).is_none() {
                return false;
            }
            lock(&self.started).remove(&dir.name);
        }
        // A container cannot outlive its keeper, but the cgroup of a keeper that was killed is left.
        let parent = serde_json::from_str::<Cgroup>(&read(dir.folder.with_file_name(PARENT_CGROUP)));
        parent.ok().is_none_or(|parent| parent.child(&dir.name).remove())
    }
}
