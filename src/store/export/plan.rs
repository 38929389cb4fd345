//! What an export has to write and remove, and what forbids it. Nothing is changed here, and no link is followed.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use super::{Export, Leaves};
use crate::error::Context;
use crate::hashing::{PIECE, Pass};
use crate::stamp::{self, Stamp};
use crate::{Entry, EntryKind, Error, Hash, Result, known, layout};

#[derive(Default)]
pub struct Plan {
    pub moves: Vec<Move>,
    pub stale: Leaves,
    pub edited: BTreeSet<PathBuf>,
    /// The folders of the tree that are there already.
    pub folders: HashSet<PathBuf>,
}

/// A file or whole folder that the destination lacks.
pub struct Move {
    pub entry: Entry,
    /// Beneath the base folder.
    pub to: PathBuf,
    pub replaces: bool,
}

impl Export<'_> {
    pub fn plan(&self, entry: Entry) -> Result<Plan> {
        let mut plan = Plan::default();
        if self.top.as_os_str().is_empty() {
            self.find_stale(&mut plan)?;
            self.plan_folder(&mut plan, &self.base, &entry.hash, self.top)?;
            self.check_hidden(&plan)?;
        } else {
            self.plan_entry(&mut plan, &self.base, self.top.as_os_str(), entry, self.top)?;
        }
        match plan.stale.keys().next() {
            Some(first) if !self.options.force && !self.options.sync => {
                Err(Error::Stale { first: self.shown.join(first), others: plan.stale.len() - 1 })
            }
            _ => Ok(plan),
        }
    }

    /// Sorts the caller's stale files that are still there into those that rex may remove and those that were edited.
    fn find_stale(&self, plan: &mut Plan) -> Result<()> {
        for (path, entry) in &self.options.stale {
            let (Some(parent), Some(name)) = (self.open_parent(path), path.file_name()) else { continue };
            let Some(found) = self.look_at(&parent, name, path)? else { continue };
            let is_as_written = match entry.kind {
                EntryKind::Blob => self.holds(&parent, name, &found, entry)?,
                EntryKind::Tree if found.is_dir() && is_empty(&parent, name) => true,
                EntryKind::Tree => continue,
            };
            if is_as_written {
                plan.stale.insert(path.clone(), *entry);
            } else if !found.is_dir() {
                plan.edited.insert(path.clone());
            }
        }
        Ok(())
    }

    /// The folder that holds `path`, unless it is gone or a link has taken its place.
    pub fn open_parent(&self, path: &Path) -> Option<Dir> {
        path.parent()?.iter().try_fold(self.base.try_clone().ok()?, |folder, name| {
            folder.symlink_metadata(name).ok().filter(Metadata::is_dir)?;
            folder.open_dir(name).ok()
        })
    }

    fn plan_folder(&self, plan: &mut Plan, folder: &Dir, hash: &Hash, place: &Path) -> Result<()> {
        stamp::refresh(folder, Path::new(""));
        plan.folders.insert(place.into());
        for (name, entry) in self.store.safe_children(hash, place.components().count())? {
            self.plan_entry(plan, folder, name.as_ref(), entry, &place.join(&name))?;
        }
        Ok(())
    }

    /// Decides about `name` in `parent`, which is `place` beneath the base folder.
    fn plan_entry(
        &self,
        plan: &mut Plan,
        parent: &Dir,
        name: &OsStr,
        entry: Entry,
        place: &Path,
    ) -> Result<()> {
        let shown = self.shown.join(place);
        plan.edited.remove(place);
        let found = self.look_at(parent, name, place)?;
        let replaces = match (&found, entry.kind) {
            (None, _) => false,
            (Some(found), EntryKind::Tree) if found.is_dir() => {
                plan.stale.remove(place);
                let folder = parent.open_dir(name).cannot("export to", &shown)?;
                return self.plan_folder(plan, &folder, &entry.hash, place);
            }
            (Some(found), EntryKind::Blob) if found.is_dir() => {
                if !self.is_all_stale(plan, place) {
                    return Err(Error::FolderInTheWay(shown));
                }
                false
            }
            (Some(found), EntryKind::Blob) if self.holds(parent, name, found, &entry)? => {
                plan.stale.remove(place);
                return Ok(());
            }
            (Some(found), _) if !found.is_file() && !found.is_symlink() => return Err(Error::Special(shown)),
            (Some(found), _) => {
                self.check_replaceable(parent, name, found, place)?;
                plan.stale.remove(place);
                true
            }
        };
        plan.moves.push(Move { entry, to: place.into(), replaces });
        Ok(())
    }

    fn check_replaceable(&self, parent: &Dir, name: &OsStr, found: &Metadata, place: &Path) -> Result<()> {
        if self.options.force {
            return Ok(());
        }
        let is_as_written = match self.options.earlier.get(place) {
            Some(entry) if entry.kind == EntryKind::Blob => self.holds(parent, name, found, entry)?,
            _ => false,
        };
        let shown = self.shown.join(place);
        match (is_as_written, self.options.sync) {
            (true, true) => Ok(()),
            (true, false) => Err(Error::Outdated(shown)),
            (false, true) => Err(Error::UsersOwn(shown)),
            (false, false) => Err(Error::Exists(shown)),
        }
    }

    fn look_at(&self, parent: &Dir, name: &OsStr, place: &Path) -> Result<Option<Metadata>> {
        self.store.check_stop()?;
        let found = stamp::look_up(parent, name, || parent.symlink_metadata(name));
        found.cannot("export to", &self.shown.join(place))
    }

    /// Whether removing the stale files leaves nothing of `place`.
    fn is_all_stale(&self, plan: &Plan, place: &Path) -> bool {
        if plan.stale.contains_key(place) {
            return true;
        }
        let holds_stale =
            plan.stale.range(place.to_owned()..).next().is_some_and(|(it, _)| it.starts_with(place));
        holds_stale
            && self.base.read_dir(place).is_ok_and(|mut children| {
                children.all(|child| {
                    child.is_ok_and(|child| self.is_all_stale(plan, &place.join(child.file_name())))
                })
            })
    }

    /// Whether the file has the bytes of `entry`. It is not read if it is known and has not changed.
    fn holds(&self, parent: &Dir, name: &OsStr, found: &Metadata, entry: &Entry) -> Result<bool> {
        if !found.is_file() {
            return Ok(false);
        }
        let Ok(file) = layout::open_file(parent, name) else { return Ok(false) };
        let Some(before) = Stamp::of(&file).ok().filter(|it| it.size == entry.size) else { return Ok(false) };
        if let Some(hash) = self.known.get(name, &before) {
            return Ok(hash == entry.hash);
        }
        let is_settled = self.options.remember && known::is_settled(&file, &before, before.size > PIECE);
        let Ok(hash) = self.store.hash_file(&file, before.size, Pass::default()) else {
            return self.store.check_stop().map(|()| false);
        };
        if is_settled && Stamp::of(&file).is_ok_and(|after| after == before) {
            self.known.learn(name, &before, &hash);
        }
        Ok(hash == entry.hash)
    }

    fn check_hidden(&self, plan: &Plan) -> Result<()> {
        if !self.options.guard_hidden || self.options.force {
            return Ok(());
        }
        let is_hidden = |it: &&Move| it.to.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        // A name that is replaced was written by an earlier export, and so is not new.
        match plan.moves.iter().filter(|it| !it.replaces).find(is_hidden) {
            Some(hidden) if !is_empty(&self.base, ".".as_ref()) => {
                Err(Error::Hidden(self.shown.join(&hidden.to)))
            }
            _ => Ok(()),
        }
    }
}

fn is_empty(parent: &Dir, name: &OsStr) -> bool {
    parent.read_dir(name).is_ok_and(|mut children| children.next().is_none())
}
