//! Removes what a job left, whatever its modes and however deep it goes.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, chmodat, openat, renameat, unlinkat};
use rustix::io::Errno;

/// Removes a folder and all in it. One that is absent counts as removed.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    match empty_folder(folder, None) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        emptied => emptied.and_then(|()| std::fs::remove_dir(folder)),
    }
}

/// Removes all that is in a folder but `spared`. No link is followed, and no process of the job may be alive.
///
/// A job can nest more folders than a recursion has stack or descriptors for. So each folder's own folders are
/// moved to the top, to be met in a later round.
pub(crate) fn empty_folder(folder: &Path, spared: Option<&CStr>) -> io::Result<()> {
    let top = open(CWD, folder)?;
    let mut moved = 0_u64;
    loop {
        let moved_before = moved;
        for name in unlink_files(&top)?.iter().filter(|name| Some(name.as_c_str()) != spared) {
            let inner = open(&top, name)?;
            for deeper in unlink_files(&inner)? {
                // A rename onto a name that the job chose fails, unless that is an empty folder.
                loop {
                    moved += 1;
                    match renameat(&inner, &deeper, &top, format!("{moved}.moved")) {
                        Err(Errno::NOTEMPTY | Errno::EXIST) => {}
                        renamed => break renamed?,
                    }
                }
            }
            match unlinkat(&top, name, AtFlags::REMOVEDIR) {
                // It holds a mount.
                Err(Errno::NOTEMPTY) => {}
                removed => removed?,
            }
        }
        if moved == moved_before {
            return Ok(());
        }
    }
}

/// Removes the files, links and empty folders in a folder, and gives its other folders, which it makes usable.
fn unlink_files(folder: &OwnedFd) -> io::Result<Vec<std::ffi::CString>> {
    let mut folders = Vec::new();
    for entry in Dir::read_from(folder)?.collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name();
        if name == c"." || name == c".." {
            continue;
        }
        match unlinkat(folder, name, AtFlags::empty()) {
            Err(Errno::ISDIR) if unlinkat(folder, name, AtFlags::REMOVEDIR).is_ok() => {}
            Err(Errno::ISDIR) => {
                let _ = chmodat(folder, name, Mode::RWXU, AtFlags::empty());
                folders.push(name.into());
            }
            // A large input is mounted here until the container ends, and then the host removes its place.
            Err(Errno::BUSY) => {}
            unlinked => unlinked?,
        }
    }
    Ok(folders)
}

fn open(parent: impl AsFd, name: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}
