//! Checks from the inside that the provider applied the controls, since engines drop some with only a warning.

use std::fs;

use landlock::{
    AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules,
};
use rex_job::{Enforcement, Enforcer, Limits, layout};
use rustix::fs::{StatVfsMountFlags as Mount, statvfs};
use rustix::process::{getegid, geteuid};

use super::cgroup;
use crate::protocol::Control;
use crate::{field, read};

/// Gives the first control that is missing, or else what holds the job to its limits.
pub fn check(limits: &Limits) -> Result<Enforcer, Control> {
    let status = read("/proc/self/status");
    let is_empty = |name| field(&status, name).is_some_and(|mask| mask.bytes().all(|digit| digit == b'0'));
    first_missing([
        (Control::User, geteuid().as_raw() == layout::USER && getegid().as_raw() == layout::USER),
        (Control::Capabilities, ["CapPrm", "CapEff", "CapBnd"].into_iter().all(is_empty)),
        (Control::NoNewPrivileges, rustix::thread::no_new_privs() == Ok(true)),
        (Control::Seccomp, field(&status, "Seccomp") == Some("2")),
        (Control::ReadOnlyMounts, has_flag("/", Mount::RDONLY) && has_flag(layout::BUNDLE, Mount::RDONLY)),
        (Control::Scratch, is_scratch_confined(limits)),
    ])?;
    let within = |found: Option<u64>, limit| found.is_some_and(|found| found <= limit);
    let in_cgroup = first_missing([
        (Control::Memory, within(cgroup::memory_limit(), limits.memory_bytes)),
        // Under systemd, runc rounds the quota up to a hundredth of a CPU.
        (Control::Cpu, within(cgroup::cpu_millis(), limits.cpu_millis.next_multiple_of(10))),
        (Control::Pids, within(cgroup::pids_limit(), limits.pids)),
    ]);
    match (in_cgroup, limits.enforcement) {
        (Ok(()), _) => Ok(Enforcer::Cgroup),
        (Err(_), Enforcement::Best) => Ok(Enforcer::Watcher),
        (Err(control), Enforcement::Kernel) => Err(control),
    }
}

fn first_missing<const N: usize>(checks: [(Control, bool); N]) -> Result<(), Control> {
    checks.into_iter().find(|(_, holds)| !holds).map_or(Ok(()), |(control, _)| Err(control))
}

fn has_flag(path: &str, flag: Mount) -> bool {
    statvfs(path).is_ok_and(|mount| mount.f_flag.contains(flag))
}

fn is_scratch_confined(limits: &Limits) -> bool {
    let Ok(mount) = statvfs(layout::SCRATCH) else { return false };
    let runs_programs_wrongly = !limits.executable_scratch && !mount.f_flag.contains(Mount::NOEXEC);
    if limits.disk_bytes.is_some() {
        if runs_programs_wrongly {
            let _ = forbid_programs_in_scratch();
        }
        // The root is read-only, so this is a mount of its own. The watcher bounds it.
        return !mount.f_flag.contains(Mount::RDONLY);
    }
    let most_blocks = limits.mount_size(limits.scratch_bytes).div_ceil(mount.f_frsize.max(1));
    mount.f_flag.contains(Mount::NOSUID | Mount::NODEV)
        && !runs_programs_wrongly
        && (1..=most_blocks).contains(&mount.f_blocks)
}

/// Docker has no way to mount a folder `noexec`. Landlock does that job, where the kernel has it.
fn forbid_programs_in_scratch() -> Result<(), Box<dyn std::error::Error>> {
    let others = fs::read_dir("/")?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    // Landlock forbids moving a file to another folder unless that is allowed by name.
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::Execute | AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(path_beneath_rules(others.filter(|path| *path != *layout::SCRATCH), AccessFs::Execute))?
        .restrict_self()?;
    Ok(())
}
