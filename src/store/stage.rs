//! Laying objects out for a container to read.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt, Permissions, PermissionsExt};

use crate::error::Context;
use crate::stamp::Stamp;
use crate::unfold::check_space;
use crate::{EntryKind, Error, Hash, Result, Store, layout};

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
    stamp: Option<Stamp>,
}

impl Store {
    /// Makes an object appear, verified and readable by all, at the relative path `name` beneath `parent`.
    ///
    /// Files are hard links to the objects where that is possible, as it is inside a
    /// private store, and copies otherwise. So they must only ever be shown read-only.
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
        for file in &self.files {
            let stamp = Stamp::at(&parent, &file.path).cannot("check", &file.path)?;
            if stamp == file.stamp {
                continue;
            }
            let opened = layout::open_file(&parent, &file.path).map_err(|_| Error::Damaged(file.hash))?;
            if self.store.hash_file(&opened).cannot("check", &file.path)?.0 != file.hash {
                return Err(Error::Damaged(file.hash));
            }
        }
        Ok(())
    }

    fn open_parent(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.parent, cap_std::ambient_authority())
    }

    fn add(&mut self, kind: EntryKind, hash: &Hash, parent: &Dir, name: &str, path: &Path) -> Result<()> {
        let store = self.store.clone();
        let lease = store.lease()?;
        store.claim(hash)?;
        if kind == EntryKind::Tree {
            let children = store.safe_children(hash, path.components().count() - 1)?;
            let folder = create_readable_dir(parent, name).cannot("stage", path)?;
            return children
                .iter()
                .try_for_each(|(name, it)| self.add(it.kind, &it.hash, &folder, name, &path.join(name)));
        }
        let reader = store.open(hash)?;
        let read_only = || Permissions::from_mode(0o444);
        let readable = reader.file.metadata().is_ok_and(|it| it.mode() & 0o777 == 0o444)
            || (lease.object_mode == 0o444 && reader.file.set_permissions(read_only()).is_ok());
        if readable && lease.root.hard_link(hash.to_hex().as_str(), parent, name).is_ok() {
            reader.copy_to(&mut io::sink())?;
        } else {
            let copy = || {
                let mut file = layout::create_file(parent, name, 0o444)?;
                file.set_permissions(read_only())?;
                io::Result::Ok(reader.copy_to(&mut file)?)
            };
            copy().cannot("stage", path)?;
        }
        let stamp = Stamp::at(parent, name).cannot("stage", path)?;
        self.files.push(StagedFile { path: path.into(), hash: *hash, stamp });
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let Ok(parent) = self.open_parent() else { return };
        for file in &self.files {
            let _ = parent.remove_file(&file.path);
        }
    }
}

fn create_readable_dir(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.create_dir(name)?;
    parent.set_permissions(name, Permissions::from_mode(0o755))?;
    parent.open_dir(name)
}
