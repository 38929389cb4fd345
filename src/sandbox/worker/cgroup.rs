//! The container's own cgroup, in either version, as mounted inside it.

use std::path::Path;

use rex_job::layout;

pub const ROOT: &str = "/sys/fs/cgroup";

fn read(file: &str) -> String {
    crate::read(Path::new(ROOT).join(file))
}

/// `None` where there is no limit, which version 2 writes as `max` and version 1 as `-1` or a huge number.
fn number(file: &str) -> Option<u64> {
    read(file).trim().parse().ok()
}

/// The limit on memory and swap together.
pub fn memory_limit() -> Option<u64> {
    match number("memory.max") {
        Some(memory) if rustix::system::sysinfo().totalswap == 0 => {
            Some(memory + number("memory.swap.max").unwrap_or(0))
        }
        Some(memory) => memory.checked_add(number("memory.swap.max")?),
        None => number("memory/memory.memsw.limit_in_bytes"),
    }
}

pub fn cpu_millis() -> Option<u64> {
    let (quota, period): (u64, u64) = match read("cpu.max").trim().split_once(' ') {
        Some((quota, period)) => (quota.parse().ok()?, period.parse().ok()?),
        None => (number("cpu/cpu.cfs_quota_us")?, number("cpu/cpu.cfs_period_us")?),
    };
    (period == layout::CPU_PERIOD).then(|| quota.saturating_mul(1000) / period)
}

pub fn pids_limit() -> Option<u64> {
    number("pids.max").or_else(|| number("pids/pids.max"))
}

pub fn killed_for_memory() -> bool {
    has_killed_for_memory(Path::new(ROOT)) || has_killed_for_memory(&Path::new(ROOT).join("memory"))
}

/// The same for any cgroup's folder, so for the host too.
pub fn has_killed_for_memory(group: &Path) -> bool {
    ["memory.events", "memory.oom_control"]
        .iter()
        .any(|file| has_counted(&crate::read(group.join(file)), "oom_kill"))
}

pub fn refused_a_fork() -> bool {
    ["pids.events", "pids/pids.events"].iter().any(|file| has_counted(&read(file), "max"))
}

/// Whether the number after `key` is above zero, in a file of `key number` lines.
fn has_counted(text: &str, key: &str) -> bool {
    text.lines().filter_map(|line| line.split_once(' ')).any(|(name, count)| name == key && count != "0")
}
