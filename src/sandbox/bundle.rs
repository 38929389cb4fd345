//! Brings the worker into containers, with the C library if it is not static.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use rex_image::docker::ENGINE_TIMEOUT;
use rex_job::layout;
use rustix::fs::{AtFlags, CWD};

use crate::provider::{ContainerDir, host_has_selinux};

/// The folder, beside those of the containers, that holds the worker for all of them.
pub const SHARED_WORKER: &str = "worker";
/// The dynamic loader of a worker that is not static.
const LOADER: &str = "ld.so";

/// The command that starts the worker inside the container.
pub fn worker_command(dir: &ContainerDir) -> Vec<String> {
    let inside = |name| format!("{}/{name}", layout::BUNDLE);
    if dir.bundle.join(LOADER).exists() {
        vec![inside(LOADER), "--library-path".into(), layout::BUNDLE.into(), inside(layout::WORKER_NAME)]
    } else {
        vec![inside(layout::WORKER_NAME)]
    }
}

/// Puts the worker in `folder`. One that was linked with the host's C library brings that along,
/// so that it runs in any image.
pub fn share_worker(binary: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    let binary = File::open(binary)?;
    let worker = folder.join(layout::WORKER_NAME);
    share_file(&binary, &worker)?;
    let Some(loader) = interpreter(&binary)? else { return Ok(()) };
    share_file(&File::open(&loader)?, &folder.join(LOADER))?;
    let listing = rex_process::ask(Command::new(loader).arg("--list").arg(worker), ENGINE_TIMEOUT)?;
    // Each library is listed as `NAME => PATH (ADDRESS)`.
    String::from_utf8_lossy(&listing.stdout)
        .lines()
        .filter_map(|line| line.trim().rsplit_once(" (")?.0.split_once(" => "))
        .filter(|(name, _)| !name.contains('/'))
        .try_for_each(|(name, path)| share_file(&File::open(path)?, &folder.join(name)))
}

/// Links a program where anyone may already run it, and otherwise copies it.
fn share_file(mut file: &File, target: &Path) -> io::Result<()> {
    // Relabelling a link would relabel the installed file.
    let may_link = file.metadata()?.mode() & 0o005 == 0o005 && !host_has_selinux();
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    if may_link && rustix::fs::linkat(CWD, open, CWD, target, AtFlags::SYMLINK_FOLLOW).is_ok() {
        return Ok(());
    }
    io::copy(&mut file, &mut File::create_new(target)?)?;
    fs::set_permissions(target, Permissions::from_mode(0o555))
}

/// The dynamic loader that a 64-bit ELF file names, unless it is static.
fn interpreter(binary: &File) -> io::Result<Option<String>> {
    const PT_INTERP: u64 = 3;
    let field = |offset, size| {
        let mut bytes = [0; 8];
        binary.read_exact_at(&mut bytes[..size], offset).map(|()| u64::from_le_bytes(bytes))
    };
    let (table, entry_size, entries) = (field(0x20, 8)?, field(0x36, 2)?, field(0x38, 2)?);
    for header in (0..entries).map(|index| table.saturating_add(index * entry_size)) {
        if field(header, 4)? == PT_INTERP {
            let mut path = vec![0; field(header + 0x20, 8)?.min(4096) as usize];
            binary.read_exact_at(&mut path, field(header + 0x08, 8)?)?;
            return Ok(Some(String::from_utf8_lossy(&path).trim_end_matches('\0').into()));
        }
    }
    Ok(None)
}
