//! How much memory this process and its children may have.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

/// In bytes: the host's, or less if this process is in a cgroup with a limit, as it is inside a batch job.
pub fn usable_memory() -> u64 {
    let host = rustix::system::sysinfo();
    let files =
        memory_cgroups().into_iter().flat_map(|it| [it.join("memory.max"), it.join("memory.limit_in_bytes")]);
    let limits = files.filter_map(|file| read_to_string(file).ok()?.trim().parse().ok());
    limits.fold(host.totalram.saturating_mul(host.mem_unit.into()), u64::min)
}

/// The folder of this process's cgroup and then those of the ones above it, under version 2 or 1.
pub fn memory_cgroups() -> Vec<PathBuf> {
    let mut folders = vec![];
    for line in read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", group),
            _ => continue,
        };
        folders
            .extend(Path::new(group.trim_start_matches('/')).ancestors().map(|it| Path::new(root).join(it)));
    }
    folders
}
