//! Adding the `File`s of a result to the tree of its other objects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rex_store::{Batch, Entry, EntryKind, Store, Tree};

use super::Result;
use super::files::{Files, Placed, collision};

/// An object without a name of its own has its path from its place, so the path says which it is.
const UNNAMED: &str = "a `Hash` or an artifact of the result";

/// `others` is in the store, and the tree that comes back is in the batch. It will be the folder `shown`.
pub fn merge(store: &Store, batch: &Batch, others: &Entry, files: &Files, shown: &Path) -> Result<Entry> {
    let files = files.placed.iter().map(|(path, file)| (&**path, file)).collect();
    folder(store, batch, store.get_tree(&others.hash)?, files, shown.into())
}

/// `files` are in the order of their paths, which are relative to this folder.
fn folder(
    store: &Store,
    batch: &Batch,
    mut tree: Tree,
    files: Vec<(&Path, &Placed)>,
    shown: PathBuf,
) -> Result<Entry> {
    let mut groups = BTreeMap::<String, Vec<_>>::new();
    for (path, file) in files {
        let mut steps = path.iter();
        let name = steps.next().unwrap_or_default().to_string_lossy().into();
        groups.entry(name).or_default().push((steps.as_path(), file));
    }
    for (name, group) in groups {
        let (path, (rest, first)) = (shown.join(&name), group[0]);
        let is_here = rest.as_os_str().is_empty();
        let entry = match (tree.get(&name), group.get(1)) {
            (_, Some((_, inner))) if is_here => {
                return Err(collision(&first.place, &format!("the folder of {}", inner.place), &path));
            }
            (None, _) if is_here => first.entry,
            (Some(other), _) if is_here && *other == first.entry => first.entry,
            (None, _) => folder(store, batch, Tree::new(), group, path)?,
            (Some(other), _) if !is_here && other.kind == EntryKind::Tree => {
                folder(store, batch, store.get_tree(&other.hash)?, group, path)?
            }
            _ if is_here => return Err(collision(&first.place, UNNAMED, &path)),
            _ => return Err(collision(&format!("the folder of {}", first.place), UNNAMED, &path)),
        };
        tree.insert(name, entry);
    }
    Ok(batch.put_tree(&tree)?)
}
