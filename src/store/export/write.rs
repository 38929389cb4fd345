//! Carrying out the plan of an export.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::RenameFlags;
use rustix::io::Errno;

use super::plan::{Move, Plan};
use super::scratch::Scratch;
use super::{Export, Leaves};
use crate::error::Context;
use crate::hashing::PIECE;
use crate::stamp::Stamp;
use crate::unfold::check_space;
use crate::{Entry, EntryKind, Result, known, layout, parallel};

impl Export<'_> {
    /// Gives what it wrote.
    pub fn carry_out(&self, plan: &Plan) -> Result<Leaves> {
        let Some(first) = plan.moves.first() else {
            return self.remove_stale(plan).map(|()| Leaves::new());
        };
        let first = self.shown.join(&first.to);
        let listed = plan.moves.iter().fold(0, |sum: u64, it| sum.saturating_add(it.entry.size));
        check_space(&self.base, listed).cannot("export to", &first)?;
        let repeated =
            self.store.repeated_bytes(plan.moves.iter().map(|it| (it.entry.kind, it.entry.hash)))?;
        check_space(&self.base, repeated).cannot("export to", &first)?;

        let scratch = Scratch::create(&self.base).cannot("export to", &first)?;
        let folder = scratch.open().cannot("export to", &first)?;
        let moves: Vec<_> =
            plan.moves.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect();
        let written =
            parallel::try_map(&moves, |(name, it)| self.write(&folder, name, &it.entry, &it.to, 0))?;
        self.remove_stale(plan)?;
        for (name, it) in &moves {
            it.rename(&folder, name, &self.base).cannot("export to", &self.shown.join(&it.to))?;
        }
        Ok(written.into_iter().flatten().collect())
    }

    fn remove_stale(&self, plan: &Plan) -> Result<()> {
        for (path, entry) in &plan.stale {
            let removed = match entry.kind {
                EntryKind::Blob => self.base.remove_file(path),
                EntryKind::Tree => self.base.remove_dir(path),
            };
            removed.if_found("remove", &self.shown.join(path))?;
            // So go the folders that this leaves empty, unless the tree has them.
            for folder in path.ancestors().skip(1).filter(|folder| !plan.folders.contains(*folder)) {
                let _ = self.base.remove_dir(folder);
            }
        }
        Ok(())
    }

    /// Notes the stamps of the files that were just written.
    pub fn learn(&self, written: &Leaves) {
        let mut may_wait = written.values().fold(0, |sum: u64, it| sum.saturating_add(it.size)) > PIECE;
        let stamp_of = |path: &Path| {
            let file = layout::open_file(&self.base, self.top.join(path)).ok()?;
            Some((Stamp::of(&file).ok()?, file))
        };
        for (path, entry) in written.iter().filter(|(_, entry)| entry.kind == EntryKind::Blob) {
            let Some((stamp, file)) = stamp_of(path) else { continue };
            let is_settled = known::is_settled(&file, &stamp, false)
                || known::is_settled(&file, &stamp, std::mem::take(&mut may_wait));
            if is_settled && stamp.size == entry.size && Stamp::of(&file).is_ok_and(|after| after == stamp) {
                self.known.learn(path.file_name().unwrap_or_default(), &stamp, &entry.hash);
            }
        }
    }

    /// Writes what will be `place` beneath the base folder, and lists its leaves.
    fn write(
        &self,
        parent: &Dir,
        name: &str,
        entry: &Entry,
        place: &Path,
        depth: usize,
    ) -> Result<Vec<(PathBuf, Entry)>> {
        let Export { store, options, top, .. } = self;
        let shown = self.shown.join(place);
        store.check_stop()?;
        if entry.kind == EntryKind::Tree {
            let children = Vec::from_iter(store.safe_children(&entry.hash, depth)?);
            let folder =
                parent.create_dir(name).and_then(|()| parent.open_dir(name)).cannot("export to", &shown)?;
            if !children.is_empty() {
                let write = |(name, entry): &(String, Entry)| {
                    self.write(&folder, name, entry, &place.join(name), depth + 1)
                };
                return Ok(parallel::try_map(&children, write)?.concat());
            }
        } else {
            let file = layout::create_file(parent, name, 0o666).cannot("export to", &shown)?;
            store.copy_out(&entry.hash, &file, &shown, Some(&options.meter))?;
            if let Some(time) = options.modified {
                // Some mounts, such as those of CIFS, refuse it. The file is right all the same.
                let _ = file.into_std().set_modified(time);
            }
            options.meter.advance(1, 0);
        }
        Ok(vec![(place.strip_prefix(top).unwrap_or(place).into(), *entry)])
    }
}

impl Move {
    fn rename(&self, scratch: &Dir, staged: &str, base: &Dir) -> io::Result<()> {
        let folder = base.open_dir(Path::new(".").join(&self.to).parent().unwrap_or(Path::new(".")))?;
        let name = self.to.file_name().unwrap_or_default();
        if self.replaces {
            if self.entry.kind == EntryKind::Tree {
                folder.remove_file(name)?;
            }
            return scratch.rename(staged, &folder, name);
        }
        match rustix::fs::renameat_with(scratch, staged, &folder, name, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS) => {}
            other => return Ok(other?),
        }
        // NFS has no such flag. A link replaces nothing either, and a folder replaces only an empty folder.
        match scratch.hard_link(staged, &folder, name) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(error),
            Err(_) => scratch.rename(staged, &folder, name),
            Ok(()) => Ok(()),
        }
    }
}
