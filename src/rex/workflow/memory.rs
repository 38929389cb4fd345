//! How much memory a workflow's own values may take, so that it fails with an error before it is killed.

use std::fs::read_to_string;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

/// A third of what this process could have. The rest covers the copy that growing something makes, the
/// allocator's waste, and the jobs.
pub fn for_values() -> usize {
    let process =
        [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
    let most = process.chain(cgroup_limits()).fold(rex_oci::host_memory(), u64::min);
    usize::try_from(most / 3).unwrap_or(usize::MAX)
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
        let files = Path::new(group.trim_start_matches('/'))
            .ancestors()
            .map(|it| Path::new(root).join(it).join(file));
        limits.extend(files.filter_map(|file| read_to_string(file).ok()?.trim().parse::<u64>().ok()));
    }
    limits
}
