//! The OCI runtime configuration of a container: the controls that Docker applies, spelt out.

use rex_job::layout;
use rustix::process::{Resource, getegid, geteuid, getrlimit};
use serde_json::value::RawValue;
use serde_json::{Value, json, to_value};

use super::is_rootless;
use super::requirements::subordinate_id;
use crate::bundle::worker_command;
use crate::provider::{CPU_LIST, ContainerDir, ContainerSpec, Host, MASKED, READ_ONLY};

const SECCOMP: &str = include_str!("../../../../policies/seccomp.json");

/// Fails if a path is not UTF-8.
pub fn of(dir: &ContainerDir, spec: &ContainerSpec, host: &Host) -> serde_json::Result<Vec<u8>> {
    let limits = &spec.limits;
    let open_files = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(1 << 20);
    let mut namespaces = vec!["pid", "network", "ipc", "uts", "mount", "cgroup"];
    let mut linux = json!({
        "resources": {
            "memory": { "limit": limits.memory_bytes, "swap": limits.memory_bytes },
            "cpu": { "quota": spec.cpu_quota(), "period": layout::CPU_PERIOD },
            "pids": { "limit": limits.pids },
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
        linux["cgroupsPath"] = json!(format!("user.slice:rex:{}", dir.name));
        linux["uidMappings"] = id_mappings(geteuid().as_raw(), subordinate_id(host, "/etc/subuid"));
        linux["gidMappings"] = id_mappings(getegid().as_raw(), subordinate_id(host, "/etc/subgid"));
    }
    linux["namespaces"] = namespaces.into_iter().map(|kind| json!({ "type": kind })).collect();
    serde_json::to_vec(&json!({
        "ociVersion": "1.0.2",
        "hostname": layout::HOSTNAME,
        "root": { "path": to_value(host.images.root_of(&spec.image))?, "readonly": true },
        "process": {
            "args": worker_command(dir),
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
        "mounts": mounts(dir, spec)?,
        "linux": linux,
    }))
}

fn mounts(dir: &ContainerDir, spec: &ContainerSpec) -> serde_json::Result<Vec<Value>> {
    let entry = |destination: &str, kind: &str, source: Value, options: &str| {
        let options: Vec<_> = options.split(',').collect();
        json!({ "destination": destination, "type": kind, "source": source, "options": options })
    };
    let mount = |destination, kind: &str, options: &str| entry(destination, kind, kind.into(), options);
    let bind = |destination: &str, source, options: &str| {
        entry(destination, "bind", source, &format!("bind,rprivate,{options}"))
    };
    let limits = &spec.limits;
    let in_memory = |destination, options, bytes| {
        mount(destination, "tmpfs", &format!("{options},mode=1777,size={}", limits.mount_size(bytes)))
    };
    let mut mounts = vec![
        mount("/proc", "proc", "nosuid,nodev,noexec"),
        mount("/dev", "tmpfs", "nosuid,mode=755,size=64k"),
        mount("/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"),
        in_memory(layout::SHARED_MEMORY, "nosuid,nodev,noexec", limits.shared_memory_bytes),
        mount("/sys", "sysfs", "nosuid,nodev,noexec,ro"),
        mount("/sys/fs/cgroup", "cgroup", "nosuid,nodev,noexec,ro"),
        bind(layout::BUNDLE, to_value(&dir.bundle)?, "ro,nosuid,nodev"),
        match limits.disk_bytes {
            Some(_) => bind(layout::SCRATCH, to_value(&dir.scratch)?, spec.scratch_options()),
            None => in_memory(layout::SCRATCH, spec.scratch_options(), limits.scratch_bytes),
        },
    ];
    if spec.shows_cpu_list() {
        mounts.push(bind(CPU_LIST, to_value(dir.cpu_list())?, "ro,nosuid,nodev"));
    }
    for (source, target) in spec.file_mounts(dir) {
        mounts.push(bind(&target, to_value(source)?, "ro,nosuid,nodev"));
    }
    Ok(mounts)
}

/// The container's root is the user, and the job's user is the first of the user's subordinate IDs.
fn id_mappings(own: u32, subordinate: Option<u32>) -> Value {
    let pairs = [(0, Some(own)), (layout::USER, subordinate)].into_iter();
    pairs
        .filter_map(|(inside, host)| Some(json!({ "containerID": inside, "hostID": host?, "size": 1 })))
        .collect()
}
