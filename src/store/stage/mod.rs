//! Laying objects out for a container to read.

mod file;

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Permissions, PermissionsExt};

use crate::error::Context;
use crate::hashing::Pass;
use crate::stamp::Stamp;
use crate::unfold::check_space;
use crate::{EntryKind, Error, Hash, Result, Store, layout};
pub(crate) use file::SharedCopies;
use file::Source;

/// An object that is laid out for a job. Keep it while the job runs, and drop it before the job's
/// folder is removed: dropping it removes its files in a way that keeps the objects known to be sound.
#[must_use = "dropping it removes the staged files"]
#[derive(Debug)]
pub struct Staged {
    store: Store,
    parent: PathBuf,
    files: Vec<StagedFile>,
}

#[derive(Debug)]
struct StagedFile {
    /// Beneath `parent`.
    path: PathBuf,
    hash: Hash,
    source: Source,
    stamp: Stamp,
}

impl Store {
    /// Makes an object appear, verified and readable by all, at the relative path `name` beneath `parent`.
    ///
    /// Files are hard links where that is possible, and copies otherwise.
    /// So they must only ever be shown read-only.
    pub fn stage(&self, kind: EntryKind, hash: &Hash, parent: &Path, name: &str) -> Result<Staged> {
        name.split('/').try_for_each(crate::check_name)?;
        let path = Path::new(name);
        let mut folder = Dir::open_ambient_dir(parent, cap_std::ambient_authority()).cannot("stage", path)?;
        let repeated = self.repeated_bytes([(kind, *hash)])?;
        check_space(&folder, repeated).cannot("stage", path)?;
        let (above, last) = name.rsplit_once('/').unwrap_or(("", name));
        for step in above.split_terminator('/') {
            folder = folder
                .open_dir(step)
                .or_else(|_| create_readable_dir(&folder, step))
                .cannot("stage", path)?;
        }
        let mut staged = Staged { store: self.clone(), parent: parent.into(), files: Vec::new() };
        staged.add(kind, hash, &folder, last, path)?;
        Ok(staged)
    }
}

impl Staged {
    /// Fails with [`Error::Damaged`] if a file is no longer what was staged. Only a file that something
    /// other than rex has touched is read again.
    pub fn check_unchanged(&self) -> Result<()> {
        let parent = self.open_parent().cannot("check", &self.parent)?;
        for StagedFile { path, hash, stamp, .. } in &self.files {
            // Another job of this process may be linking the same object just now.
            let _turn = self.store.guard(hash)?;
            let Some(now) = Stamp::at(&parent, path).cannot("check", path)? else {
                return Err(Error::Damaged(*hash));
            };
            if now == *stamp || (now.inode == stamp.inode && self.store.is_known_sound(hash, &now)) {
                continue;
            }
            let file = layout::open_file(&parent, path).cannot("check", path)?;
            let found = self.store.hash_file(&file, now.size, Pass::default());
            self.store.confirm(hash, found, self.store.path())?;
        }
        Ok(())
    }

    fn open_parent(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.parent, cap_std::ambient_authority())
    }

    fn add(&mut self, kind: EntryKind, hash: &Hash, parent: &Dir, name: &str, path: &Path) -> Result<()> {
        let store = self.store.clone();
        if kind == EntryKind::Tree {
            store.claim(hash)?;
            let children = store.safe_children(hash, path.components().count() - 1)?;
            let folder = create_readable_dir(parent, name).cannot("stage", path)?;
            return children
                .iter()
                .try_for_each(|(name, it)| self.add(it.kind, &it.hash, &folder, name, &path.join(name)));
        }
        store.check_stop()?;
        let (source, stamp) = store.stage_file(hash, parent, name, path)?;
        self.files.push(StagedFile { path: path.into(), hash: *hash, source, stamp });
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let Ok(parent) = self.open_parent() else { return };
        // Stopped work must still be tidied.
        let store = self.store.with_stop(|| false);
        for file in &self.files {
            let _ = store.unstage_file(&file.hash, file.source, &parent, &file.path);
        }
    }
}

fn create_readable_dir(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.create_dir(name)?;
    parent.set_permissions(name, Permissions::from_mode(0o755))?;
    parent.open_dir(name)
}
