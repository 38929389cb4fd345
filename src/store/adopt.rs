//! Taking a finished file into the store by renaming it.

use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, File, MetadataExt, Permissions, PermissionsExt};
use rustix::process::{getegid, geteuid};

use crate::error::Context;
use crate::read::for_each_chunk;
use crate::write::Temporary;
use crate::{Batch, Entry, EntryKind, Error, Result, layout, tree};

impl Batch {
    /// Adds the regular file `name` in `folder`, which nothing may write again. A link is refused.
    ///
    /// The file is moved, with no second copy. It is copied instead, and left where it is, if it lies on
    /// another file system, has other hard links, or cannot be made this user's.
    pub fn adopt(&self, folder: &Dir, name: impl AsRef<Path>) -> Result<Entry> {
        let name = name.as_ref();
        let mut file = open_regular(folder, name)?;
        let Some(temporary) = self.take(&file, folder, name)? else {
            let mut writer = self.store.writer();
            for_each_chunk(&mut file, u64::MAX, |chunk| writer.write_all(chunk)).cannot("store", name)?;
            return self.add(writer);
        };
        let (hash, size) = self.store.hash_file(&file).cannot("store", name)?;
        if tree::parse(&file).cannot("store", name)?.is_some() {
            self.store.note_kind(&hash, EntryKind::Blob)?;
        }
        self.add_file(Entry { hash, kind: EntryKind::Blob, size }, || Ok(temporary))
    }

    /// Moves the file among the unfinished objects, if it can become one.
    fn take(&self, file: &File, folder: &Dir, name: &Path) -> Result<Option<Temporary>> {
        let lease = self.store.lease()?;
        let metadata = file.metadata().cannot("store", name)?;
        let make_ours = || -> io::Result<()> {
            if metadata.uid() != geteuid().as_raw() {
                rustix::fs::fchown(file, Some(geteuid()), Some(getegid()))?;
            }
            file.set_permissions(Permissions::from_mode(lease.object_mode))
        };
        if metadata.nlink() != 1 || make_ours().is_err() {
            return Ok(None);
        }
        let moved = lease.temporary_name();
        let temporary = lease.temporary().cannot("write to the store", self.store.path())?;
        Ok(folder.rename(name, temporary, &moved).is_ok().then(|| Temporary::new(&self.store, moved)))
    }
}

fn open_regular(folder: &Dir, name: &Path) -> Result<File> {
    let refuse = || Error::Unimportable { path: name.into(), reason: "it is not a regular file" };
    let metadata = folder.symlink_metadata(name).cannot("store", name)?;
    if !metadata.is_file() {
        return Err(refuse());
    }
    // A program may leave a file that even its owner cannot read.
    if metadata.mode() & 0o400 == 0 {
        let _ = folder.set_permissions(name, Permissions::from_mode(0o400));
    }
    let file = layout::open_file(folder, name).cannot("store", name)?;
    if file.metadata().cannot("store", name)?.is_file() { Ok(file) } else { Err(refuse()) }
}
