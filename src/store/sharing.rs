//! A store that several hosts use: whether they see each other's locks, and what is there now.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use cap_std::fs::Dir;

use crate::error::Context;
use crate::stamp::{self, Stamp};
use crate::{Error, Result, Store, layout};

/// What mends a store whose locks hold on one host only, or not at all.
pub const SHARE_LOCKS: &str = "choose a store on another file system with REX_STORE, or ask the administrator to mount \
                               this one with shared locks: NFS without nolock or local_lock, or Lustre with flock";

/// The mount options of NFS and Lustre under which `flock` does not reach the server.
const LOCAL_LOCKS: [&str; 5] = ["nolock", "local_lock=all", "local_lock=flock", "localflock", "noflock"];

impl Store {
    /// Fails if this host has mounted the store so that other hosts do not see its locks.
    pub fn check_locks_are_shared(&self) -> Result<()> {
        let Some(root) = self.root()? else { return Ok(()) };
        match local_locks(root).cannot("open the store", self.path())? {
            Some(option) => Err(Error::LocalLocks { store: self.path().into(), option }),
            None => Ok(()),
        }
    }
}

/// The mount option that keeps the locks in `folder` to this host, if there is one.
pub(crate) fn local_locks(folder: &Dir) -> io::Result<Option<&'static str>> {
    if !stamp::is_remote(folder) {
        return Ok(None);
    }
    let device = folder.try_clone()?.into_std_file().metadata()?.dev();
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
    Ok(option_of(&String::from_utf8_lossy(&mounts), &device))
}

/// A line of `mountinfo` has the device as its third field, and the file system's own options as its last.
fn option_of(mounts: &str, device: &str) -> Option<&'static str> {
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(device))?;
    let options = mount.rsplit(' ').next()?;
    LOCAL_LOCKS.into_iter().find(|local| options.split(',').any(|option| option == *local))
}

/// The size of a file now, whatever NFS remembers of it or of its absence.
pub fn current_size(path: &Path) -> io::Result<u64> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    if let Ok(stamp) = Stamp::of_path(path) {
        return Ok(stamp.size);
    }
    let found = Stamp::at(&Dir::open_ambient_dir(parent, cap_std::ambient_authority())?, name)?;
    found.map(|stamp| stamp.size).ok_or(io::ErrorKind::NotFound.into())
}

/// The names in a folder now, sorted.
pub fn current_names(path: &Path) -> io::Result<Vec<String>> {
    current_size(path)?;
    layout::names_in(&Dir::open_ambient_dir(path, cap_std::ambient_authority())?, ".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_option_of_the_right_mount() {
        let mounts = "40 1 0:41 / /home rw - nfs4 a:/ rw,vers=4.2,local_lock=none\n\
                      41 1 0:42 / /old rw shared:2 - nfs a:/old rw,vers=3,nolock,local_lock=all\n\
                      42 1 7:9 / /lustre rw - lustre b@o2ib:/fs rw,localflock,lazystatfs\n\
                      43 1 7:10 / /work rw - lustre b@o2ib:/work rw,flock";
        let found = ["0:41", "0:42", "7:9", "7:10", "8:1"].map(|device| option_of(mounts, device));
        assert_eq!(found, [None, Some("nolock"), Some("localflock"), None, None]);
    }
}
