//! `--out`: the stored objects in a result, as files named after their places in it.

mod extension;
mod layout;
mod names;
mod stale;

use std::path::{Path, PathBuf};

use rex_lang::host::{Adts, Data, Type};
use rex_store::{EntryKind, ExportOptions, Store};

use crate::error::Result;
use crate::output;
use crate::progress::Progress;
use crate::units::count;
use layout::{Layout, Node, Shape};
use stale::Written;

pub fn write(
    store: &Store,
    result: &Data,
    ty: &Type,
    adts: &Adts,
    folder: &Path,
    force: bool,
    progress: &Progress,
) -> Result<()> {
    let mut layout = Layout { store, adts, objects: 0 };
    let root = match layout.node(result, ty)? {
        Node::Object(file) if file.entry.kind == EntryKind::Blob => {
            Node::Folder(Shape::Fields, vec![("result".into(), Node::Object(file))])
        }
        other => other,
    };
    let mut written = Written::load(store, folder, ty);
    let stale = written.stale(&root);
    if layout.objects == 0 && !matches!(result, Data::Result(Err(_))) {
        output::tell("warning", "the result holds no files, so --out wrote nothing");
    }
    if layout.objects == 0 && stale.is_empty() {
        return Ok(());
    }

    let batch = store.batch();
    let tree = names::put(store, &batch, &root, folder)?;
    batch.commit()?;
    let options =
        ExportOptions { force, guard_hidden: true, remember: true, stale, ..ExportOptions::default() };
    let export = || store.export(EntryKind::Tree, &tree.hash, folder, &options);
    let exported = progress.metered(format!("writing {}", folder.display()), &options.meter, export)?;
    written.update(store, folder, &exported)?;

    let mut left = written.not_in(store, &tree.hash, &root, folder)?;
    left.extend(exported.edited);
    warn_of_left(folder, left.into_iter().collect());
    let mut summary = format!("wrote {} to {}", count(layout.objects, "result"), folder.display());
    if !exported.removed.is_empty() {
        summary += &format!(", and removed {}", count(exported.removed.len(), "stale file"));
    }
    progress.remark(summary);
    Ok(())
}

fn warn_of_left(folder: &Path, left: Vec<PathBuf>) {
    let paths = left.iter().map(|path| folder.join(path).display().to_string());
    if !left.is_empty() {
        let listed = super::list_some(paths, left.len());
        output::tell("warning", format_args!("not part of this result, and left in place: {listed}"));
    }
}
