//! Taking a finished file into the store by renaming it.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, File, MetadataExt, Permissions, PermissionsExt};
use rustix::process::{getegid, geteuid};

use crate::error::Context;
use crate::hashing::{PIECE, Pass};
use crate::write::Temporary;
use crate::{Batch, Entry, EntryKind, Error, Hash, Result, layout, parallel, stamp};

impl Batch {
    /// Adds the regular file `name` in `folder`, which nothing may write again. A link is refused.
    ///
    /// The file is moved, with no second copy. It is copied instead, and left where it is, if it lies on
    /// another file system, has other hard links, or cannot be made this user's.
    pub fn adopt(&self, folder: &Dir, name: impl AsRef<Path>) -> Result<Entry> {
        let name = name.as_ref();
        let file = open_regular(folder, name)?;
        let size = file.metadata().cannot("store", name)?.len();
        let (hash, temporary) = match self.take(&file, folder, name)? {
            Some(temporary) => (self.hash_and_sync(&file, size).cannot("store", name)?, temporary),
            None => self.store.copy_in(&file, size, None).cannot("store", name)?,
        };
        self.store.note_file(&hash, file)?;
        self.add_file(Entry { hash, kind: EntryKind::Blob, size }, || Ok(temporary))
    }

    /// Moves the file among the unfinished objects, if it can become one.
    fn take(&self, file: &File, folder: &Dir, name: &Path) -> Result<Option<Temporary>> {
        let lease = self.store.lease()?;
        let temporary = lease.temporary().cannot("write to the store", self.store.path())?;
        let moved = lease.temporary_name();
        let take = || -> io::Result<bool> {
            let metadata = file.metadata()?;
            if metadata.nlink() != 1 {
                return Ok(false);
            } else if metadata.uid() != geteuid().as_raw() {
                rustix::fs::fchown(file, Some(geteuid()), Some(getegid()))?;
            }
            file.set_permissions(Permissions::from_mode(lease.object_mode))?;
            folder.rename(name, temporary, &moved).map(|()| true)
        };
        if !take().unwrap_or(false) {
            return Ok(None);
        }
        let taken = Temporary::new(&self.store, moved.clone());
        // The program may have given it an old time, by which garbage collection would take it for unused.
        stamp::set_modified(temporary, &moved, None).cannot("store", name)?;
        Ok(Some(taken))
    }

    /// The disk writes a large file while the processors hash it.
    fn hash_and_sync(&self, file: &File, size: u64) -> io::Result<Hash> {
        let hash = || self.store.hash_file(file, size, Pass::default());
        if size <= PIECE {
            return hash();
        }
        let (synced, hash) = parallel::join(|| file.sync_data(), hash);
        synced.and(hash)
    }
}

fn open_regular(folder: &Dir, name: &Path) -> Result<File> {
    let refuse = || Error::Unimportable { path: name.into(), reason: "it is not a regular file" };
    let metadata = folder.symlink_metadata(name).cannot("store", name)?;
    if !metadata.is_file() {
        return Err(refuse());
    }
    // A program may leave a file that even its owner cannot read.
    if metadata.mode() & 0o400 == 0 && metadata.nlink() == 1 {
        let _ = folder.set_permissions(name, Permissions::from_mode(0o400));
    }
    let file = layout::open_file(folder, name).cannot("store", name)?;
    if file.metadata().cannot("store", name)?.is_file() { Ok(file) } else { Err(refuse()) }
}
