//! The OCI runtime configuration of a container: the controls that Docker applies, spelt out.

use std::path::Path;

use rustix::process::{Resource, getegid, geteuid, getrlimit};
use serde_json::value::RawValue;
use serde_json::{Value, json, to_value};

use super::{is_rootless, subordinate_id};
use crate::provider::{Shape, Site};
use crate::{layout, staging};

const SECCOMP: &str = include_str!("../../../../policies/seccomp.json");

const MASKED: [&str; 12] = [
    "/proc/acpi",
    "/proc/asound",
    "/proc/interrupts",
    "/proc/kcore",
    "/proc/keys",
    "/proc/latency_stats",
    "/proc/sched_debug",
    "/proc/scsi",
    "/proc/timer_list",
    "/proc/timer_stats",
    "/sys/devices/virtual/powercap",
    "/sys/firmware",
];
const READ_ONLY: [&str; 5] = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];

/// Fails if a path is not UTF-8.
pub fn of(site: &Site, Shape { resources, .. }: &Shape, root: &Path) -> serde_json::Result<Vec<u8>> {
    let open_files = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(1 << 20);
    let mut namespaces = vec!["pid", "network", "ipc", "uts", "mount", "cgroup"];
    let mut linux = json!({
        "resources": {
            "memory": { "limit": resources.memory_bytes, "swap": resources.memory_bytes },
            "cpu": { "quota": resources.cpu_millis * layout::CPU_PERIOD / 1000, "period": layout::CPU_PERIOD },
            "pids": { "limit": resources.pids },
            // runc adds the few devices that every container has.
            "devices": [{ "allow": false, "access": "rwm" }],
        },
        "seccomp": serde_json::from_str::<&RawValue>(SECCOMP)?,
        "maskedPaths": MASKED,
        "readonlyPaths": READ_ONLY,
    });
    if is_rootless() {
        // runc sets a container up as its root, so it needs a second ID from the user's subordinate range.
        namespaces.push("user");
        linux["cgroupsPath"] = json!(format!("user.slice:rex:{}", site.name));
        linux["uidMappings"] = id_mappings(geteuid().as_raw(), "/etc/subuid");
        linux["gidMappings"] = id_mappings(getegid().as_raw(), "/etc/subgid");
    }
    linux["namespaces"] = namespaces.into_iter().map(|kind| json!({ "type": kind })).collect();
    serde_json::to_vec(&json!({
        "ociVersion": "1.0.2",
        "hostname": layout::HOSTNAME,
        "root": { "path": to_value(root)?, "readonly": true },
        "process": {
            "args": staging::worker_command(site),
            "cwd": "/",
            "env": [format!("HOME={}", layout::HOME)],
            "user": { "uid": layout::USER, "gid": layout::USER, "umask": 0o022 },
            "capabilities": { "bounding": [], "effective": [], "inheritable": [], "permitted": [], "ambient": [] },
            "noNewPrivileges": true,
            "rlimits": [
                { "type": "RLIMIT_CORE", "soft": 0, "hard": 0 },
                { "type": "RLIMIT_NOFILE", "soft": open_files, "hard": open_files },
            ],
        },
        "mounts": mounts(to_value(site.bundle())?, resources.scratch_bytes),
        "linux": linux,
    }))
}

fn mounts(bundle: Value, scratch_bytes: u64) -> Value {
    let mount = |destination: &str, kind: &str, options: &str| {
        let options: Vec<_> = options.split(',').collect();
        json!({ "destination": destination, "type": kind, "source": kind, "options": options })
    };
    let writable = |bytes| format!("nosuid,nodev,noexec,mode=1777,size={bytes}");
    json!([
        mount("/proc", "proc", "nosuid,nodev,noexec"),
        mount("/dev", "tmpfs", "nosuid,mode=755,size=64k"),
        mount("/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"),
        mount("/dev/shm", "tmpfs", &writable(layout::SHARED_MEMORY_BYTES)),
        mount("/sys", "sysfs", "nosuid,nodev,noexec,ro"),
        mount("/sys/fs/cgroup", "cgroup", "nosuid,nodev,noexec,ro"),
        mount(layout::SCRATCH, "tmpfs", &writable(scratch_bytes)),
        {
            "destination": layout::BUNDLE,
            "type": "bind",
            "source": bundle,
            "options": ["bind", "rprivate", "ro", "nosuid", "nodev"],
        },
    ])
}

/// The container's root is the user, and the job's user is the first of the user's subordinate IDs.
fn id_mappings(own: u32, ranges: &str) -> Value {
    let pairs = [(0, Some(own)), (layout::USER, subordinate_id(ranges))].into_iter();
    pairs
        .filter_map(|(inside, host)| Some(json!({ "containerID": inside, "hostID": host?, "size": 1 })))
        .collect()
}
