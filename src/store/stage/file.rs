//! The three ways in which one file is staged.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cap_std::fs::{Dir, MetadataExt, Permissions, PermissionsExt};

use crate::error::Context;
use crate::stamp::Stamp;
use crate::{Hash, Result, Store, layout};

const READABLE: u32 = 0o444;
/// A smaller file is copied for each job sooner than a copy is shared.
const WORTH_SHARING: u64 = 64 << 10;

/// How often each shared copy has been asked for.
pub(crate) type SharedCopies = Mutex<HashMap<Hash, usize>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A hard link to the object.
    Object,
    /// A hard link to a copy in this process's own folder. In a store that others can enter, the object
    /// itself must stay unreadable to them, and so to the user of a container.
    SharedCopy,
    /// A copy of its own, as on another file system.
    Copy,
}

impl Store {
    /// Claims a blob and makes it appear, verified, as `name` in `parent`. The user knows it as `path`.
    pub(super) fn stage_file(
        &self,
        hash: &Hash,
        parent: &Dir,
        name: &str,
        path: &Path,
    ) -> Result<(Source, Stamp)> {
        self.claim(hash)?;
        let (lease, (file, object)) = (self.lease()?, self.open_object(hash)?);
        let is_readable = object.mode & 0o777 == READABLE;
        let device = file.metadata().cannot("stage", path)?.dev();
        if is_readable || lease.object_mode == READABLE {
            if let Some(stamp) = self.link_object(hash, is_readable, parent, name)? {
                return Ok((Source::Object, stamp));
            }
        } else if object.size >= WORTH_SHARING
            && parent.dir_metadata().is_ok_and(|folder| folder.dev() == device)
            && let Some(stamp) = self.link_shared_copy(hash, parent, name, path)?
        {
            return Ok((Source::SharedCopy, stamp));
        }
        Ok((Source::Copy, self.copy_readable(hash, parent, name, path)?))
    }

    /// Removes the copies that jobs have shared, which otherwise stay until the process ends. No job may be running.
    pub fn remove_shared_copies(&self) -> Result<()> {
        for (hash, _) in std::mem::take(&mut *self.shared_copies()) {
            let _ = self.lease()?.temporary().and_then(|folder| folder.remove_file(hash.to_hex().as_str()));
        }
        Ok(())
    }

    /// Removes a staged file, and keeps the seal of whatever it is a link to.
    pub(super) fn unstage_file(
        &self,
        hash: &Hash,
        source: Source,
        parent: &Dir,
        path: &Path,
    ) -> io::Result<()> {
        let remove = || parent.remove_file(path);
        match source {
            Source::Object => self.guard(hash)?.keeping_seal(remove),
            Source::SharedCopy => {
                let folder = self.lease()?.temporary()?;
                let guard = self.guard(hash)?.on_copy_in(folder);
                // A copy that a second job has asked for stays until the process ends.
                if self.shared_copies().get(hash) == Some(&1) {
                    folder.remove_file(hash.to_hex().as_str())?;
                }
                guard.keeping_seal(remove)
            }
            Source::Copy => remove(),
        }
    }

    /// `None` if no link can be made.
    fn link_object(&self, hash: &Hash, is_readable: bool, parent: &Dir, name: &str) -> Result<Option<Stamp>> {
        let (root, object) = (&self.lease()?.root, hash.to_string());
        let guard = self.guard(hash)?;
        let linked = guard.keeping_seal(|| {
            if !is_readable {
                root.set_permissions(&object, Permissions::from_mode(READABLE))?;
            }
            root.hard_link(&object, parent, name)
        });
        if linked.is_err() {
            return Ok(None);
        }
        guard.claim_sound().inspect_err(|_| drop(parent.remove_file(name)))?;
        // Another process may have replaced a damaged object between the link and the check.
        let stamp = Stamp::at(parent, name).cannot("stage", name.as_ref())?;
        let (_, checked) = self.open_object(hash)?;
        if stamp.is_some_and(|stamp| stamp.inode == checked.inode) {
            return Ok(stamp);
        }
        parent.remove_file(name).cannot("stage", name.as_ref()).map(|()| None)
    }

    fn link_shared_copy(&self, hash: &Hash, parent: &Dir, name: &str, path: &Path) -> Result<Option<Stamp>> {
        let (folder, copy) = (self.lease()?.temporary().cannot("stage", path)?, hash.to_string());
        let guard = self.guard(hash)?.on_copy_in(folder);
        *self.shared_copies().entry(*hash).or_default() += 1;
        let found = Stamp::at(folder, &copy).cannot("stage", path)?;
        if !found.is_some_and(|stamp| self.is_known_sound(hash, &stamp)) {
            let _ = folder.remove_file(&copy);
            guard.seal(&self.copy_readable(hash, folder, &copy, path)?);
        }
        if guard.keeping_seal(|| folder.hard_link(&copy, parent, name)).is_err() {
            return folder.remove_file(&copy).cannot("stage", path).map(|()| None);
        }
        Stamp::at(parent, name).cannot("stage", path)
    }

    fn copy_readable(&self, hash: &Hash, parent: &Dir, name: &str, path: &Path) -> Result<Stamp> {
        let file = layout::create_file(parent, name, READABLE).cannot("stage", path)?;
        file.set_permissions(Permissions::from_mode(READABLE)).cannot("stage", path)?;
        self.copy_out(hash, &file, path, None).inspect_err(|_| drop(parent.remove_file(name)))?;
        Stamp::of(&file).cannot("stage", path)
    }

    fn shared_copies(&self) -> MutexGuard<'_, HashMap<Hash, usize>> {
        self.shared.copies.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
