//! What runc needs of the host.

use std::path::Path;

use rex_job::Feature;
use rustix::process::geteuid;

use super::{find, is_rootless};
use crate::provider::{Finding, Host, Requirement};
use crate::worker::cgroup::ROOT as CGROUPS;
use crate::{field, read};

pub fn check(host: &Host) -> Vec<Finding> {
    let is_version_2 = Path::new(CGROUPS).join("cgroup.controllers").exists();
    let user = geteuid().as_raw();
    let (group, cgroups) = match (is_rootless(), is_version_2) {
        (false, _) => (CGROUPS.into(), Feature::Cgroups),
        (true, true) => {
            (format!("{CGROUPS}/user.slice/user-{user}.slice/user@{user}.service"), Feature::DelegatedCgroups)
        }
        (true, false) => (String::new(), Feature::CgroupV2),
    };
    let offers = |controller: &str, file: &str| match is_version_2 {
        true => read(format!("{group}/cgroup.controllers")).split_whitespace().any(|name| name == controller),
        false => !is_rootless() && Path::new(CGROUPS).join(controller).join(file).exists(),
    };
    let has_range = |file| subordinate_id(host, file).is_some();
    let has_ids =
        || find(host, "newuidmap").is_some() && has_range("/etc/subuid") && has_range("/etc/subgid");
    let requirements = [
        Requirement::new(
            "a limit on memory and swap",
            offers("memory", "memory.memsw.limit_in_bytes"),
            cgroups,
        ),
        Requirement::new("a CPU quota", offers("cpu", "cpu.cfs_quota_us"), cgroups),
        Requirement::new("a process limit", offers("pids", "cgroup.procs"), cgroups),
        Requirement::new(
            "a seccomp filter",
            field(&read("/proc/self/status"), "Seccomp").is_some(),
            Feature::Seccomp,
        ),
        Requirement::new("an unprivileged user", !is_rootless() || has_ids(), Feature::SubordinateIds),
    ];
    requirements.iter().map(|it| it.finding(|what| format!("runc cannot enforce {what} here"))).collect()
}

/// The first of this user's IDs in `/etc/subuid` or `/etc/subgid`.
pub fn subordinate_id(host: &Host, ranges: &str) -> Option<u32> {
    let table = |path| -> Vec<Vec<String>> {
        read(path).lines().map(|line| line.split(':').map(String::from).collect()).collect()
    };
    let uid = geteuid().as_raw().to_string();
    let local = table("/etc/passwd").into_iter().find(|user| user.get(2) == Some(&uid));
    // A user from a directory service is not in that file.
    let name = local.map(|user| user[0].clone()).or(host.user.clone()).unwrap_or_default();
    table(ranges).into_iter().find(|range| range[0] == name || range[0] == uid)?.get(1)?.parse().ok()
}
