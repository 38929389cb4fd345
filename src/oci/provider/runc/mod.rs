//! runc, the OCI runtime itself, for hosts that have no daemon.

mod config;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs};

use rustix::fs::Mode;
use serde::Deserialize;

use super::{ENGINE_TIMEOUT, Provider, Requirement, Shape, Site, State, judge, mentions, unavailable};
use crate::error::{Context, Result};
use crate::image::{ImageFacts, Unpacked};
use crate::pipes;
use crate::worker::{cgroup, own_status};

const CGROUPS: &str = "/sys/fs/cgroup";

pub struct Runc;

/// Distributions install runc in `sbin`, which is not on every user's `PATH`.
fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/local/sbin".into(), "/usr/sbin".into()]);
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).find(|file| file.is_file())
}

pub fn program() -> Result<&'static Path> {
    static FOUND: OnceLock<Option<PathBuf>> = OnceLock::new();
    let missing = || unavailable("runc is not installed").hint("install it, as with `sudo apt install runc`");
    FOUND.get_or_init(|| find("runc")).as_deref().ok_or_else(missing)
}

pub fn is_rootless() -> bool {
    !rustix::process::geteuid().is_root()
}

/// The first of this user's IDs in `/etc/subuid` or `/etc/subgid`.
fn subordinate_id(ranges: &str) -> Option<u32> {
    let table = |path| -> Vec<Vec<String>> {
        let text = fs::read_to_string(path).unwrap_or_default();
        text.lines().map(|line| line.split(':').map(String::from).collect()).collect()
    };
    let uid = rustix::process::geteuid().as_raw().to_string();
    let local = table("/etc/passwd").into_iter().find(|user| user.get(2) == Some(&uid));
    // A user from a directory service is not in that file.
    let name = local.map_or_else(|| env::var("USER").unwrap_or_default(), |user| user[0].clone());
    table(ranges).into_iter().find(|range| range[0] == name || range[0] == uid)?.get(1)?.parse().ok()
}

/// Each thing that the host must offer, with the reason if it does not.
pub fn requirements() -> Vec<Requirement> {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let unified = Path::new(CGROUPS).join("cgroup.controllers").exists();
    let user = rustix::process::geteuid().as_raw();
    let (group, hint) = match (is_rootless(), unified) {
        (false, _) => (CGROUPS.into(), "boot with `cgroup_enable=memory swapaccount=1`, or with cgroup v2"),
        (true, true) => (
            format!("{CGROUPS}/user.slice/user-{user}.slice/user@{user}.service"),
            "run rex as root, or put `Delegate=cpu memory pids` in a drop-in for user@.service and log in again",
        ),
        (true, false) => {
            (String::new(), "only root can set limits under cgroup v1: run rex as root, or use Docker")
        }
    };
    let offers = |controller: &str, file: &str| match unified {
        true => {
            read(&format!("{group}/cgroup.controllers")).split_whitespace().any(|name| name == controller)
        }
        false => !is_rootless() && Path::new(CGROUPS).join(controller).join(file).exists(),
    };
    let requirements = [
        ("a limit on memory and swap", offers("memory", "memory.memsw.limit_in_bytes"), hint),
        ("a CPU quota", offers("cpu", "cpu.cfs_quota_us"), hint),
        ("a process limit", offers("pids", "cgroup.procs"), hint),
        ("a seccomp filter", own_status("Seccomp").is_some(), "use a kernel with CONFIG_SECCOMP_FILTER"),
        (
            "an unprivileged user",
            !is_rootless()
                || (find("newuidmap").is_some()
                    && ["/etc/subuid", "/etc/subgid"].map(subordinate_id).iter().all(Option::is_some)),
            "install uidmap, and give your user a range of IDs in /etc/subuid and /etc/subgid",
        ),
    ];
    judge(&requirements, |what| format!("runc cannot enforce {what} here"))
}

/// runc keeps its record of a container in the container's own folder, where a sweep finds it.
fn state_folder(site: &Site) -> PathBuf {
    site.folder.join("state")
}

fn command(site: &Site) -> Command {
    let mut command = Command::new(program().unwrap_or(Path::new("runc")));
    // runc would pass the first on to the container as a socket, and the second as descriptors.
    command.env_remove("NOTIFY_SOCKET").env_remove("LISTEN_FDS");
    command.arg("--root").arg(state_folder(site)).args(is_rootless().then_some("--systemd-cgroup"));
    command
}

impl Provider for Runc {
    fn answers(&self) -> Result<()> {
        program().map(drop)
    }

    fn probe(&self) -> Result<()> {
        self.answers()?;
        requirements().into_iter().try_for_each(|(_, met)| met)
    }

    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>> {
        Unpacked::locate()?.inspect(reference)
    }

    fn create(&self, site: &Site, shape: &Shape) -> Result<()> {
        let config = config::of(site, shape, &Unpacked::locate()?.root_of(&shape.image.id));
        fs::write(site.folder.join("config.json"), config.cannot("describe the container")?)
            .cannot("describe the container")
    }

    fn attach(&self, site: &Site) -> Command {
        let mut run = command(site);
        // Without `--keep`, runc would remove the cgroup and its count of kills.
        run.args(["run", "--keep", "--bundle"]).arg(&site.folder).arg(&site.name);
        // The worker must be able to read the cgroup that runc makes. Only a strict umask pays for a `fork`.
        if own_status("Umask").is_none_or(|umask| !umask.ends_with(['0', '2'])) {
            let relax = || {
                rustix::process::umask(Mode::WGRP | Mode::WOTH);
                Ok(())
            };
            // SAFETY: `umask` is async-signal-safe.
            unsafe { run.pre_exec(relax) };
        }
        run
    }

    fn failed_to_start(&self, stderr: &[u8]) -> bool {
        mentions(stderr, "runc run failed") || mentions(stderr, "incorrect usage")
    }

    /// The worker exits as soon as its input closes, which is quicker than being killed by `delete`.
    fn grace(&self) -> Duration {
        Duration::from_secs(2)
    }

    fn final_state(&self, site: &Site, _timeout: Duration) -> Option<State> {
        #[derive(Deserialize)]
        struct Recorded {
            cgroup_paths: BTreeMap<String, PathBuf>,
        }
        // The kernel counts a kill before it sends it, so there is never anything to wait for.
        let killed = || {
            let record = fs::read(state_folder(site).join(&site.name).join("state.json")).ok()?;
            let paths = serde_json::from_slice::<Recorded>(&record).ok()?.cgroup_paths;
            let version_1 = paths.get("memory").map(|group| group.join("memory.oom_control"));
            let counters = version_1.or_else(|| Some(paths.get("")?.join("memory.events")))?;
            cgroup::counter(&fs::read_to_string(counters).ok()?, "oom_kill")
        };
        Some(State { terminal: true, oom_killed: killed().is_some_and(|count| count > 0), exit_code: None })
    }

    fn remove(&self, site: &Site) -> bool {
        let delete = || pipes::ask(command(site).args(["delete", "--force", &site.name]), ENGINE_TIMEOUT);
        let is_gone = || state_folder(site).join(&site.name).try_exists().is_ok_and(|exists| !exists);
        is_gone() || (delete().is_ok_and(|answer| answer.succeeded) && is_gone())
    }
}
