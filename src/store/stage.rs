//! Laying objects out for a container to read.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, MetadataExt, Permissions, PermissionsExt};

use crate::error::Context;
use crate::unfold::check_space;
use crate::{EntryKind, Hash, Result, Store, layout};

impl Store {
    /// Makes an object appear, verified and readable by all, as `name` in `parent`.
    ///
    /// Files are hard links to the objects where that is possible, as it is inside a
    /// private store, and copies otherwise. So they must only ever be shown read-only.
    pub fn stage(&self, kind: EntryKind, hash: &Hash, parent: &Path, name: &str) -> Result<()> {
        crate::check_name(name)?;
        let parent =
            Dir::open_ambient_dir(parent, cap_std::ambient_authority()).cannot("stage", name.as_ref())?;
        let repeated = self.repeated_bytes([(kind, *hash)])?;
        check_space(&parent, repeated).cannot("stage", name.as_ref())?;
        self.stage_at(kind, hash, &parent, name, 0)
    }

    fn stage_at(&self, kind: EntryKind, hash: &Hash, parent: &Dir, name: &str, depth: usize) -> Result<()> {
        let lease = self.lease()?;
        lease.claim(hash).cannot("write to the store", self.path())?;
        if kind == EntryKind::Tree {
            let children = self.safe_children(hash, depth)?;
            let folder = create_readable_dir(parent, name).cannot("stage", name.as_ref())?;
            return children
                .iter()
                .try_for_each(|(name, it)| self.stage_at(it.kind, &it.hash, &folder, name, depth + 1));
        }
        let reader = self.open(hash)?;
        let read_only = || Permissions::from_mode(0o444);
        let readable = reader.file.metadata().is_ok_and(|it| it.mode() & 0o777 == 0o444)
            || (lease.object_mode == 0o444 && reader.file.set_permissions(read_only()).is_ok());
        if readable && lease.root.hard_link(hash.to_hex().as_str(), parent, name).is_ok() {
            return reader.copy_to(&mut io::sink());
        }
        let copy = || {
            let mut file = layout::create_file(parent, name, 0o444)?;
            file.set_permissions(read_only())?;
            io::Result::Ok(reader.copy_to(&mut file)?)
        };
        copy().cannot("stage", name.as_ref())
    }
}

fn create_readable_dir(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.create_dir(name)?;
    parent.set_permissions(name, Permissions::from_mode(0o755))?;
    parent.open_dir(name)
}
