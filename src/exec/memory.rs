//! How much memory this process and its children may have.

use std::fs::read_to_string;
use std::path::Path;

/// In bytes: the host's, or less if this process is in a cgroup with a limit, as it is inside a batch job.
pub fn usable_memory() -> u64 {
    let host = rustix::system::sysinfo();
    cgroup_limits().into_iter().fold(host.totalram.saturating_mul(host.mem_unit.into()), u64::min)
}

/// Those of this process's cgroup and of the ones above it, under version 2 or 1.
fn cgroup_limits() -> Vec<u64> {
    let mut limits = vec![];
    for line in read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            let text = read_to_string(Path::new(root).join(folder).join(file)).unwrap_or_default();
            limits.extend(text.trim().parse::<u64>());
        }
    }
    limits
}
