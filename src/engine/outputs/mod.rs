//! The stored objects in a result, written as files that are named after their places in it.

mod extension;
mod layout;
mod names;
mod stale;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rex::engine::EngineError;
use rex_lang::host::{Adts, Data, Type};
use rex_store::{EntryKind, ExportOptions, Meter, Store};

use layout::{Layout, Node, Shape};
use stale::Written;

type Result<T> = std::result::Result<T, EngineError>;

/// Where a result's files go.
pub struct Destination<'a> {
    pub folder: &'a Path,
    /// Replace files that have other content, and remove stale ones.
    pub force: bool,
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
}

pub fn write(store: &Store, result: &Data, ty: &Type, adts: &Adts, to: &Destination) -> Result<Outputs> {
    let Destination { folder, force, inputs, meter } = *to;
    let mut layout = Layout { store, adts, objects: 0 };
    let root = match layout.node(result, ty)? {
        Node::Object(file) if file.entry.kind == EntryKind::Blob => {
            Node::Folder(Shape::Fields, vec![("result".into(), Node::Object(file))])
        }
        other => other,
    };
    let mut written = Written::load(store, folder, ty);
    let mut stale = written.stale(&root);
    stale::spare_inputs(&mut stale, folder, inputs);
    if layout.objects == 0 && stale.is_empty() {
        return Ok(Outputs { left: written.not_in(store, None, &root, folder)?, ..Outputs::default() });
    }

    let batch = store.batch();
    let tree = names::put(store, &batch, &root, folder)?;
    batch.commit()?;
    let options = ExportOptions { force, guard_hidden: true, remember: true, stale, meter: meter.clone() };
    let exported = store.export(EntryKind::Tree, &tree.hash, folder, &options)?;
    written.update(store, folder, &exported)?;

    let mut left = written.not_in(store, Some(tree.hash), &root, folder)?;
    left.extend(exported.edited);
    Ok(Outputs { written: layout.objects, removed: exported.removed.len(), left })
}
