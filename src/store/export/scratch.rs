//! The hidden folder in which an export writes. A lock beside it shows a later export whether it was abandoned.

use std::io;

use cap_std::fs::Dir;

use crate::{OwnerLock, Ownership, layout};

const PREFIX: &str = ".rex-export-";
const LOCK_SUFFIX: &str = ".lock";

/// Removed when dropped.
pub struct Scratch<'a> {
    base: &'a Dir,
    name: String,
    lock: Option<OwnerLock>,
}

impl<'a> Scratch<'a> {
    pub fn create(base: &'a Dir) -> io::Result<Self> {
        let name = format!("{PREFIX}{}", layout::unique_name()?);
        // A file system without locks can still be exported to.
        let lock = OwnerLock::create(base, &format!("{name}{LOCK_SUFFIX}")).ok();
        let scratch = Self { base, name, lock };
        base.create_dir(&scratch.name)?;
        Ok(scratch)
    }

    pub fn open(&self) -> io::Result<Dir> {
        self.base.open_dir(&self.name)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let _ = self.base.remove_dir_all(&self.name);
        // The lock is closed first: on NFS, removing an open file leaves a `.nfs` file for a while.
        drop(self.lock.take());
        if !self.base.exists(&self.name) {
            let _ = self.base.remove_file(format!("{}{LOCK_SUFFIX}", self.name));
        }
    }
}

/// Removes what killed exports left in `base`, as far as this user may.
pub fn sweep(base: &Dir) {
    for lock_name in layout::names_in(base, ".").unwrap_or_default() {
        if let Some(name) = lock_name.strip_suffix(LOCK_SUFFIX).filter(|name| name.starts_with(PREFIX))
            && let Ok(Ownership::Abandoned(lock, _)) = OwnerLock::inspect(base, &lock_name)
        {
            drop(Scratch { base, name: name.into(), lock: Some(lock) });
        }
    }
}
