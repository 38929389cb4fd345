//! The stored objects in a result, written as files. A `File` has its own name, and any other is named after its place.

mod extension;
mod files;
mod layout;
mod merge;
mod names;
mod stale;
mod times;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rex::engine::EngineError;
use rex_lang::host::{Adts, Data, Type};
use rex_store::{Entry, EntryKind, ExportOptions, Hash, Leaves, Meter, Store};

use files::Files;
use layout::Layout;
use stale::Written;

use crate::history::Object;
use crate::objects::objects_in;

type Result<T> = std::result::Result<T, EngineError>;

/// Where a result's files go.
pub struct Destination<'a> {
    pub folder: &'a Path,
    /// Replace files that have other content, and remove stale ones.
    pub force: bool,
    /// Replace and remove what earlier runs wrote, unless it has been changed since.
    pub sync: bool,
    /// Whether the run came to a result that is no `Err`. Only then does `sync` remove more than what is stale.
    pub is_complete: bool,
    /// The files and folders that the run read. Nothing in them is stale.
    pub inputs: &'a [PathBuf],
    pub meter: &'a Meter,
}

#[derive(Default)]
pub struct Outputs {
    /// How many objects the result holds.
    pub written: usize,
    pub removed: usize,
    /// The files of earlier runs that are no part of this result, and are still in the folder.
    pub left: BTreeSet<PathBuf>,
    /// Whether `sync` could remove any of those.
    pub sync_would_help: bool,
    /// The bare hashes in the result that have no file, because the store lacks them.
    pub unstored: Vec<Hash>,
}

/// The objects in a result, under the paths that [`write`] would give them.
pub(crate) fn list(store: &Store, result: &Data, ty: &Type, adts: &Adts) -> Vec<Object> {
    let named = || -> Result<_> {
        let mut entries = vec![];
        let root = Layout { store, adts, objects: 0, unstored: vec![] }.root(result, ty)?;
        names::list(store, &root, Path::new(""), &mut entries)?;
        let files = Files::of(store, result, ty, adts, Path::new(""))?;
        entries.extend(files.placed.into_iter().map(|(path, file)| (path, file.entry)));
        let object = |(path, Entry { hash, kind, .. }): (PathBuf, Entry)| {
            let name = if path == Path::new("") { "result".into() } else { path.display().to_string() };
            Object { name, hash, kind }
        };
        Ok(entries.into_iter().map(object).collect())
    };
    // A result whose names collide cannot be written, but is still a result.
    named().unwrap_or_else(|_| objects_in(store, [("result".into(), result)].into_iter()))
}

pub fn write(store: &Store, result: &Data, ty: &Type, adts: &Adts, to: &Destination) -> Result<Outputs> {
    let Destination { folder, force, sync, is_complete, inputs, meter } = *to;
    let mut layout = Layout { store, adts, objects: 0, unstored: vec![] };
    let root = layout.root(result, ty)?;
    let files = Files::of(store, result, ty, adts, folder)?;
    let (objects, unstored) = (layout.objects + files.placed.len(), layout.unstored);
    let mut written = Written::load(store, folder, ty);
    let mut earlier = written.all();
    // In a folder that was moved or copied, rex cannot tell its own files from the user's.
    let doubts_all = sync && earlier.is_empty();
    stale::spare_inputs(&mut earlier, folder, inputs);
    let mut stale = if sync && is_complete { earlier.clone() } else { written.stale(&root, &files) };
    stale.retain(|path, _| earlier.contains_key(path));
    let would_help = |left: &BTreeSet<PathBuf>, earlier: &Leaves| {
        is_complete && !sync && left.iter().any(|path| earlier.contains_key(path))
    };
    if objects == 0 && stale.is_empty() {
        let left = written.not_in(store, None, &root, folder, doubts_all)?;
        let sync_would_help = would_help(&left, &earlier);
        return Ok(Outputs { sync_would_help, left, unstored, ..Outputs::default() });
    }

    let batch = store.batch();
    let mut tree = names::put(store, &batch, &root, folder)?;
    batch.commit()?;
    if !files.placed.is_empty() {
        let batch = store.batch();
        tree = merge::merge(store, &batch, &tree, &files, folder)?;
        batch.commit()?;
    }
    let modified = Some(SystemTime::now());
    let options = ExportOptions {
        force,
        guard_hidden: true,
        remember: true,
        stale,
        earlier,
        sync,
        modified,
        meter: meter.clone(),
    };
    let exported = store.export(EntryKind::Tree, &tree.hash, folder, &options)?;
    written.update(store, folder, &exported, &files)?;
    times::keep_in_order(&files, to)?;

    let mut left = written.not_in(store, Some(tree.hash), &root, folder, doubts_all)?;
    left.retain(|path| !exported.edited.contains(path));
    let sync_would_help = would_help(&left, &options.earlier);
    left.extend(exported.edited);
    Ok(Outputs { written: objects, removed: exported.removed.len(), left, sync_would_help, unstored })
}
