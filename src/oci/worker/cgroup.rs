//! The container's own cgroup, in either version, as mounted inside it.

use std::fs;
use std::path::Path;

use crate::layout;

fn read(file: &str) -> Option<String> {
    fs::read_to_string(Path::new("/sys/fs/cgroup").join(file)).ok()
}

/// `None` where there is no limit, which version 2 writes as `max` and version 1 as `-1` or a huge number.
fn number(file: &str) -> Option<u64> {
    read(file)?.trim().parse().ok()
}

/// The number after `key` in a file of `key number` lines.
pub fn counter(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
}

/// The limit on memory and swap together.
pub fn memory_limit() -> Option<u64> {
    match number("memory.max") {
        Some(memory) => memory.checked_add(number("memory.swap.max")?),
        None => number("memory/memory.memsw.limit_in_bytes"),
    }
}

pub fn cpu_millis() -> Option<u64> {
    let (quota, period): (u64, u64) = match read("cpu.max") {
        Some(both) => {
            let (quota, period) = both.trim().split_once(' ')?;
            (quota.parse().ok()?, period.parse().ok()?)
        }
        None => (number("cpu/cpu.cfs_quota_us")?, number("cpu/cpu.cfs_period_us")?),
    };
    (period == layout::CPU_PERIOD).then(|| quota.saturating_mul(1000) / period)
}

pub fn pids_limit() -> Option<u64> {
    number("pids.max").or_else(|| number("pids/pids.max"))
}

pub fn killed_for_memory() -> bool {
    has_counted(["memory.events", "memory/memory.oom_control"], "oom_kill")
}

pub fn refused_a_fork() -> bool {
    has_counted(["pids.events", "pids/pids.events"], "max")
}

fn has_counted(files: [&str; 2], key: &str) -> bool {
    files.into_iter().find_map(read).and_then(|text| counter(&text, key)).is_some_and(|count| count > 0)
}
