//! Checks from the inside that the engine applied the controls, since engines drop some with only a warning.

use std::fs;

use rustix::fs::{StatVfsMountFlags as Mount, statvfs};
use rustix::process::{getegid, geteuid};

use super::cgroup;
use crate::layout;
use crate::policy::Resources;
use crate::protocol::Control;

pub fn first_missing(resources: &Resources) -> Option<Control> {
    let is_empty = |name| own_status(name).is_some_and(|mask| mask.bytes().all(|digit| digit == b'0'));
    let is_read_only = |path| statvfs(path).is_ok_and(|mount| mount.f_flag.contains(Mount::RDONLY));
    let within = |found: Option<u64>, limit| found.is_some_and(|found| found <= limit);
    let checks = [
        (Control::User, geteuid().as_raw() == layout::USER && getegid().as_raw() == layout::USER),
        (Control::Capabilities, ["CapPrm", "CapEff", "CapBnd"].into_iter().all(is_empty)),
        (Control::NoNewPrivileges, rustix::thread::no_new_privs() == Ok(true)),
        (Control::Seccomp, own_status("Seccomp").is_some_and(|mode| mode == "2")),
        (Control::ReadOnlyMounts, is_read_only("/") && is_read_only(layout::BUNDLE)),
        (Control::Scratch, is_scratch_confined(resources.scratch_bytes)),
        (Control::Memory, within(cgroup::memory_limit(), resources.memory_bytes)),
        (Control::Cpu, within(cgroup::cpu_millis(), resources.cpu_millis)),
        (Control::Pids, within(cgroup::pids_limit(), resources.pids)),
    ];
    checks.into_iter().find_map(|(control, holds)| (!holds).then_some(control))
}

fn is_scratch_confined(bytes: u64) -> bool {
    statvfs(layout::SCRATCH).is_ok_and(|mount| {
        mount.f_flag.contains(Mount::NOSUID | Mount::NODEV | Mount::NOEXEC)
            && (1..=bytes.div_ceil(mount.f_frsize.max(1))).contains(&mount.f_blocks)
    })
}

/// One field of `/proc/self/status`.
pub fn own_status(name: &str) -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().into()))
}
