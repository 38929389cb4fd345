//! The files that a native container sees. Nothing of the host's stays within its reach.

use std::ffi::CString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rex_job::layout;
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::thread::UnshareFlags;

use super::confine::unshare;
use super::{Order, step};
use crate::provider::{CPU_LIST, MASKED, READ_ONLY};
use crate::worker::cgroup::ROOT as CGROUPS;

pub(super) const NO_RIGHTS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
pub(super) const NO_PROGRAMS: MountFlags = NO_RIGHTS.union(MountFlags::NOEXEC);
pub(super) const READ: MountFlags = MountFlags::RDONLY;

/// Builds the container's tree on top of its image, in a mount namespace of its own, and moves into it.
pub fn enter_root(order: &Order) -> io::Result<()> {
    let Order { dir, spec, root, .. } = order;
    let limits = &spec.limits;
    keep_mounts_private()?;
    bind(root, root, NO_RIGHTS | READ)?;
    // Until the pivot, a relative path is inside the container and an absolute one is on the host.
    step("enter the image", env::set_current_dir(root))?;

    bind(&dir.bundle, &inside(layout::BUNDLE), NO_RIGHTS | READ)?;
    let scratch = if limits.executable_scratch { NO_RIGHTS } else { NO_PROGRAMS };
    if limits.disk_bytes.is_some() {
        bind(&dir.scratch, &inside(layout::SCRATCH), scratch)?;
    } else {
        let options = format!("mode=1777,size={}", limits.mount_size(limits.scratch_bytes));
        mount_new("tmpfs", layout::SCRATCH, scratch, &options)?;
    }
    for (source, target) in spec.file_mounts(dir) {
        bind(&source, &inside(&target), NO_PROGRAMS | READ)?;
    }
    mount_dev(limits.mount_size(limits.shared_memory_bytes))?;
    // The kernel allows a new `/proc` or `/sys` only while the host's own is in sight, so before the pivot.
    mount_new("proc", "/proc", NO_PROGRAMS, "")?;
    mount_sys(order)?;
    hide_kernel_files()?;
    leave_host()
}

/// Makes the working folder the root.
pub(super) fn leave_host() -> io::Result<()> {
    // This puts the old root on top of the new one, from where it is detached. See pivot_root(2).
    step("pivot to the image", rustix::process::pivot_root(".", "."))?;
    step("detach the host's files", mount::unmount(".", UnmountFlags::DETACH))?;
    env::set_current_dir("/")
}

/// Opens a file through a read-only mount of its own, which lasts for as long as it is open.
pub fn open_read_only(file: &Path) -> io::Result<fs::File> {
    step("make a mount namespace", unshare(UnshareFlags::NEWNS))?;
    keep_mounts_private()?;
    bind(file, file, NO_RIGHTS | READ)?;
    step("open rex", fs::File::open(file))
}

pub fn is_read_only(path: &str) -> io::Result<bool> {
    Ok(statvfs(path)?.f_flag.contains(StatVfsMountFlags::RDONLY))
}

/// The mounts that a site is likeliest to forbid.
pub fn try_mounting() -> io::Result<()> {
    keep_mounts_private()?;
    env::set_current_dir("/")?;
    mount_new("proc", "/proc", NO_PROGRAMS, "")
}

pub(super) fn keep_mounts_private() -> io::Result<()> {
    step(
        "keep mounts from the host",
        mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC),
    )
}

pub(super) fn inside(path: &str) -> PathBuf {
    Path::new(".").join(path.trim_start_matches('/'))
}

pub(super) fn mount_dev(shared_memory_bytes: u64) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    mount_new("tmpfs", "/dev", flags, "mode=755,size=64k")?;
    for device in ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"] {
        if Path::new(device).exists() {
            fs::File::create(inside(device))?;
            // A device can still be written, but its mode and times, which are the host's, cannot be changed.
            bind(Path::new(device), &inside(device), flags | READ)?;
        }
    }
    for (link, target) in [
        ("/dev/fd", "/proc/self/fd"),
        ("/dev/stdin", "/proc/self/fd/0"),
        ("/dev/stdout", "/proc/self/fd/1"),
        ("/dev/stderr", "/proc/self/fd/2"),
        ("/dev/ptmx", "pts/ptmx"),
    ] {
        symlink(target, inside(link))?;
    }
    fs::create_dir(inside("/dev/pts"))?;
    mount_new("devpts", "/dev/pts", flags, "newinstance,ptmxmode=0666,mode=0620")?;
    fs::create_dir(inside(layout::SHARED_MEMORY))?;
    mount_new("tmpfs", layout::SHARED_MEMORY, NO_PROGRAMS, &format!("mode=1777,size={shared_memory_bytes}"))?;
    seal(&inside("/dev"), flags | READ)
}

fn mount_sys(Order { dir, spec, cgroup, .. }: &Order) -> io::Result<()> {
    // Only the owner of a network namespace may mount the real one. Without it, the few paths below must do.
    if mount_new("sysfs", "/sys", NO_PROGRAMS | READ, "").is_err() {
        mount_new("tmpfs", "/sys", NO_PROGRAMS, "mode=755,size=64k")?;
        fs::create_dir_all(inside(CGROUPS))?;
        fs::create_dir_all(inside(CPU_LIST).with_file_name(""))?;
        fs::write(inside(CPU_LIST), crate::read(CPU_LIST))?;
        seal(&inside("/sys"), NO_PROGRAMS | READ)?;
    }
    if spec.shows_cpu_list() {
        bind(&dir.cpu_list(), &inside(CPU_LIST), NO_PROGRAMS | READ)?;
    }
    // The worker reads the limits and the count of kills here, as under the other providers.
    match cgroup.as_ref().map(|cgroup| &cgroup.folders[..]) {
        None => Ok(()),
        Some([(_, unified)]) => bind(unified, &inside(CGROUPS), NO_PROGRAMS | READ),
        Some(folders) => {
            mount_new("tmpfs", CGROUPS, NO_PROGRAMS, "mode=755,size=64k")?;
            for (controller, folder) in folders {
                let target = inside(CGROUPS).join(controller);
                fs::create_dir(&target)?;
                bind(folder, &target, NO_PROGRAMS | READ)?;
            }
            seal(&inside(CGROUPS), NO_PROGRAMS | READ)
        }
    }
}

pub(super) fn hide_kernel_files() -> io::Result<()> {
    for path in READ_ONLY.map(inside).iter().filter(|path| path.exists()) {
        bind(path, path, NO_PROGRAMS | READ)?;
    }
    for path in MASKED {
        match inside(path).metadata() {
            Ok(found) if found.is_dir() => mount_new("tmpfs", path, NO_PROGRAMS | READ, "size=4k")?,
            // The new mount has the flags of the one that it copies, which is read-only.
            Ok(_) => {
                step("hide a file of the kernel's", mount::mount_bind(inside("/dev/null"), inside(path)))?
            }
            Err(_) => {}
        }
    }
    Ok(())
}

pub(super) fn mount_new(kind: &str, target: &str, flags: MountFlags, options: &str) -> io::Result<()> {
    let options = CString::new(options)?;
    step(&format!("mount {target}"), mount::mount(kind, inside(target), kind, flags, &*options))
}

/// Shows `source` at `target`, without the mounts beneath it.
pub(super) fn bind(source: &Path, target: &Path, flags: MountFlags) -> io::Result<()> {
    step(&format!("mount {}", source.display()), mount::mount_bind(source, target))?;
    seal(target, flags)
}

/// Adds flags to a mount. Those that it has must be repeated: a user namespace may not take any away.
fn seal(target: &Path, mut flags: MountFlags) -> io::Result<()> {
    let present = statvfs(target)?.f_flag;
    for (has, keep) in [
        (StatVfsMountFlags::RDONLY, MountFlags::RDONLY),
        (StatVfsMountFlags::NODEV, MountFlags::NODEV),
        (StatVfsMountFlags::NOEXEC, MountFlags::NOEXEC),
    ] {
        if present.contains(has) {
            flags |= keep;
        }
    }
    step(
        &format!("restrict {}", target.display()),
        mount::mount_remount(target, MountFlags::BIND | flags, ""),
    )
}
