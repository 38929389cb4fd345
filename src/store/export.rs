//! Objects out of the store, as files and folders.
//!
//! An export first finds what is in its way, then writes and verifies everything in a hidden
//! folder, and only then renames. So a failure leaves the destination as it was.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rayon::prelude::*;
use rustix::fs::RenameFlags;
use rustix::io::Errno;

use crate::error::Context;
use crate::read::for_each_chunk;
use crate::unfold::check_space;
use crate::{Entry, EntryKind, Error, Hash, Meter, Result, Store, layout};

#[derive(Debug, Default)]
pub struct ExportOptions {
    /// Replace files and links that are in the way. A folder is never replaced.
    pub force: bool,
    /// Write no hidden name among files that are already there, unless forced: such a name can be a setting
    /// that a shell or another program obeys.
    pub guard_hidden: bool,
    pub meter: Meter,
}

impl Store {
    /// Writes a blob as the file `path`, or a tree as the folder `path`, making the folders above it.
    /// A tree is merged into a folder that exists, and files that are already right are left alone.
    pub fn export(&self, kind: EntryKind, hash: &Hash, path: &Path, options: &ExportOptions) -> Result<()> {
        let entry = self.entry(kind, hash)?;
        let mut export = Export { store: self, options, moves: Vec::new() };
        let open = |path| Dir::open_ambient_dir(path, ambient_authority()).cannot("export to", path);
        if kind == EntryKind::Tree && path.is_dir() {
            let base = open(path)?;
            export.plan_folder(&base, hash, Path::new(""), path)?;
            export.check_hidden(&base, path)?;
            return export.carry_out(&base, path);
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::FolderInTheWay(path.into()));
        };
        let base = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
        std::fs::create_dir_all(base).cannot("create", base)?;
        let base = open(base)?;
        export.plan(&base, name, entry, Path::new(name), parent)?;
        export.carry_out(&base, parent)
    }
}

struct Export<'a> {
    store: &'a Store,
    options: &'a ExportOptions,
    moves: Vec<Move>,
}

/// A file or whole folder that the destination lacks.
struct Move {
    entry: Entry,
    /// Beneath the base folder.
    to: PathBuf,
    replaces: bool,
}

impl Export<'_> {
    fn plan_folder(&mut self, folder: &Dir, hash: &Hash, place: &Path, base: &Path) -> Result<()> {
        let children = self.store.safe_children(hash, place.components().count())?;
        children
            .into_iter()
            .try_for_each(|(name, entry)| self.plan(folder, name.as_ref(), entry, &place.join(&name), base))
    }

    /// Decides about `name` in `parent`, which is `place` beneath `base`. No link is followed.
    fn plan(&mut self, parent: &Dir, name: &OsStr, entry: Entry, place: &Path, base: &Path) -> Result<()> {
        let shown = base.join(place);
        let found = parent.symlink_metadata(name).if_found("export to", &shown)?;
        match (&found, entry.kind) {
            (None, _) => {}
            (Some(found), EntryKind::Tree) if found.is_dir() => {
                let folder = parent.open_dir(name).cannot("export to", &shown)?;
                return self.plan_folder(&folder, &entry.hash, place, base);
            }
            (Some(found), EntryKind::Blob) if found.is_dir() => return Err(Error::FolderInTheWay(shown)),
            (Some(found), EntryKind::Blob)
                if found.is_file() && found.len() == entry.size && holds(parent, name, &entry.hash) =>
            {
                return Ok(());
            }
            (Some(found), _) if !found.is_file() && !found.is_symlink() => return Err(Error::Special(shown)),
            _ if self.options.force => {}
            _ => return Err(Error::Exists(shown)),
        }
        self.moves.push(Move { entry, to: place.into(), replaces: found.is_some() });
        Ok(())
    }

    fn check_hidden(&self, base: &Dir, shown: &Path) -> Result<()> {
        if !self.options.guard_hidden || self.options.force {
            return Ok(());
        }
        let is_hidden = |it: &&Move| it.to.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        match self.moves.iter().find(is_hidden) {
            Some(hidden) if base.entries().cannot("export to", shown)?.next().is_some() => {
                Err(Error::Hidden(shown.join(&hidden.to)))
            }
            _ => Ok(()),
        }
    }

    fn carry_out(&self, base: &Dir, shown: &Path) -> Result<()> {
        let Some(first) = self.moves.first() else { return Ok(()) };
        let first = shown.join(&first.to);
        let listed = self.moves.iter().fold(0, |sum: u64, it| sum.saturating_add(it.entry.size));
        check_space(base, listed).cannot("export to", &first)?;
        let repeated =
            self.store.repeated_bytes(self.moves.iter().map(|it| (it.entry.kind, it.entry.hash)))?;
        check_space(base, repeated).cannot("export to", &first)?;
        let hidden = format!(".rex-export-{}", layout::unique_name().cannot("export to", &first)?);
        base.create_dir(&hidden).cannot("export to", &first)?;
        let outcome = base.open_dir(&hidden).cannot("export to", &first).and_then(|staging| {
            let write = |(index, it): (usize, &Move)| {
                self.write(&staging, &index.to_string(), &it.entry, &shown.join(&it.to), 0)
            };
            match &self.moves[..] {
                [only] => write((0, only))?,
                moves => moves.par_iter().enumerate().try_for_each(write)?,
            }
            let mut moves = self.moves.iter().enumerate();
            moves.try_for_each(|(index, it)| {
                it.rename(&staging, &index.to_string(), base).cannot("export to", &shown.join(&it.to))
            })
        });
        let removed = base.remove_dir_all(&hidden).cannot("remove", &shown.join(&hidden));
        outcome.and(removed)
    }

    fn write(&self, parent: &Dir, name: &str, entry: &Entry, shown: &Path, depth: usize) -> Result<()> {
        let meter = &self.options.meter;
        if entry.kind == EntryKind::Tree {
            let children = self.store.safe_children(&entry.hash, depth)?;
            let folder =
                parent.create_dir(name).and_then(|()| parent.open_dir(name)).cannot("export to", shown)?;
            self.store.check_stop()?;
            return children.par_iter().try_for_each(|(name, entry)| {
                self.write(&folder, name, entry, &shown.join(name), depth + 1)
            });
        }
        let mut reader = self.store.open(&entry.hash)?;
        let mut file = layout::create_file(parent, name, 0o666).cannot("export to", shown)?;
        let size = reader.size();
        let copied = for_each_chunk(&mut reader, size, |chunk| {
            meter.advance(0, chunk.len());
            file.write_all(chunk)
        });
        copied.cannot("export to", shown)?;
        meter.advance(1, 0);
        Ok(())
    }
}

impl Move {
    fn rename(&self, staging: &Dir, staged: &str, base: &Dir) -> io::Result<()> {
        let folder = base.open_dir(Path::new(".").join(&self.to).parent().unwrap_or(Path::new(".")))?;
        let name = self.to.file_name().unwrap_or_default();
        if self.replaces {
            if self.entry.kind == EntryKind::Tree {
                folder.remove_file(name)?;
            }
            return staging.rename(staged, &folder, name);
        }
        match rustix::fs::renameat_with(staging, staged, &folder, name, RenameFlags::NOREPLACE) {
            // NFS has no such flag. The plan found the name free.
            Err(Errno::INVAL) => staging.rename(staged, &folder, name),
            other => Ok(other?),
        }
    }
}

fn holds(parent: &Dir, name: &OsStr, hash: &Hash) -> bool {
    let found = layout::open_file(parent, name)
        .and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    found.is_ok_and(|found| found == *hash)
}
