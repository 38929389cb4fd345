//! Objects out of the store, as files and folders.
//!
//! An export first finds what is in its way, then writes and verifies everything in a hidden
//! folder, and only then renames. So a failure leaves the destination as it was.

mod plan;
mod records;
mod scratch;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use crate::error::Context;
use crate::known::KnownFiles;
use crate::{Entry, EntryKind, Error, Hash, Meter, Result, Store};
pub use records::ExportRecords;

/// Files and empty folders, by their paths beneath the folder that was exported to.
pub type Leaves = BTreeMap<PathBuf, Entry>;

#[derive(Debug, Default)]
pub struct ExportOptions {
    /// Replace files and links that are in the way, and remove those that are stale.
    pub force: bool,
    /// Write no hidden name among files that are already there, unless forced: such a name can be a setting
    /// that a shell or another program obeys.
    pub guard_hidden: bool,
    /// Note in the store what each file holds, so that the next export to this place need not read it.
    pub remember: bool,
    /// What an earlier export wrote that must not outlast this one, unless the tree has it too.
    /// One that has been edited since is the user's, and stays.
    pub stale: Leaves,
    /// What earlier exports wrote. It tells the files that `sync` may replace from the user's own.
    pub earlier: Leaves,
    /// Replace those of `earlier` that nobody has changed, and remove those that are stale.
    pub sync: bool,
    /// The time of last change for every file that is written, so that none is older than another.
    pub modified: Option<SystemTime>,
    pub meter: Meter,
}

#[derive(Debug, Default)]
pub struct Exported {
    /// Without what was already right.
    pub written: Leaves,
    pub removed: Leaves,
    /// Stale files that stay, because they were edited.
    pub edited: BTreeSet<PathBuf>,
}

impl Store {
    /// Writes a blob as the file `path`, or a tree as the folder `path`, making the folders above it.
    /// A tree is merged into a folder that exists, and files that are already right are left alone.
    pub fn export(
        &self,
        kind: EntryKind,
        hash: &Hash,
        path: &Path,
        options: &ExportOptions,
    ) -> Result<Exported> {
        let entry = self.entry(kind, hash)?;
        let merges = kind == EntryKind::Tree && path.is_dir();
        let (shown, top) = match (path.parent(), path.file_name()) {
            _ if merges => (path, Path::new("")),
            (Some(parent), Some(name)) => (parent, Path::new(name)),
            _ => return Err(Error::FolderInTheWay(path.into())),
        };
        let base = if shown.as_os_str().is_empty() { Path::new(".") } else { shown };
        std::fs::create_dir_all(base).cannot("create", base)?;
        let base = Dir::open_ambient_dir(base, ambient_authority()).cannot("export to", base)?;
        scratch::sweep(&base);
        if merges && let Ok(parent) = base.open_parent_dir(ambient_authority()) {
            // An export that was killed before this folder existed worked beside it.
            scratch::sweep(&parent);
        }
        let export = Export { store: self, options, base, shown, top, known: KnownFiles::load(self, path) };
        let plan = export.plan(entry)?;
        let written = export.carry_out(&plan)?;
        if options.remember {
            export.learn(&written);
            export.known.save(self, path);
        }
        Ok(Exported { written, removed: plan.stale, edited: plan.edited })
    }
}

struct Export<'a> {
    store: &'a Store,
    options: &'a ExportOptions,
    /// The destination if a tree is merged into it, and otherwise the folder that will hold it.
    base: Dir,
    /// What the user calls `base`.
    shown: &'a Path,
    /// The destination, beneath `base`.
    top: &'a Path,
    known: KnownFiles,
}
