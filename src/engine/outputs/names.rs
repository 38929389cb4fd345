//! The name of each file and folder that `--out` writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rex_store::{Batch, Entry, EntryKind, Store, Tree};

use super::Result;
use super::extension;
use super::layout::{Node, Shape};
use rex::engine::EngineError;

/// The most bytes in the name of a file.
const LONGEST_NAME: usize = 255;

/// Stores the tree that `node` stands for. It will be the folder `shown`.
pub fn put(store: &Store, batch: &Batch, node: &Node, shown: &Path) -> Result<Entry> {
    let (shape, children) = match node {
        Node::Object(object) => return Ok(object.entry),
        Node::Folder(shape, children) => (*shape, &children[..]),
        Node::Absent | Node::Unfinished | Node::Plain => (Shape::Fields, &[][..]),
    };
    let (mut tree, mut keys) = (Tree::new(), HashMap::new());
    for (key, child) in children.iter().filter(|(_, child)| child.has_objects()) {
        let name = name(store, key, child, shape)?;
        let path = shown.join(&name);
        if let Some(other) = keys.insert(name.clone(), key) {
            return Err(same_path(other, key, &path));
        }
        tree.insert(name, put(store, batch, child, &path)?);
    }
    Ok(batch.put_tree(&tree)?)
}

/// Adds each object of `node` to `found`, with the path that [`put`] would give it.
pub fn list(store: &Store, node: &Node, path: &Path, found: &mut Vec<(PathBuf, Entry)>) -> Result<()> {
    match node {
        Node::Object(object) => found.push((path.into(), object.entry)),
        Node::Folder(shape, children) => {
            for (key, child) in children.iter().filter(|(_, child)| child.has_objects()) {
                list(store, child, &path.join(name(store, key, child, *shape)?), found)?;
            }
        }
        Node::Absent | Node::Unfinished | Node::Plain => {}
    }
    Ok(())
}

pub fn same_path(first: &str, second: &str, path: &Path) -> EngineError {
    let message = format!("the keys {first:?} and {second:?} would both be written to {}", path.display());
    EngineError::new(message).hint("change one of the keys")
}

/// The folder that a key makes for `File`s.
pub fn folder_name(key: &str) -> String {
    let mut name = harmless(key);
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    name
}

fn name(store: &Store, key: &str, node: &Node, shape: Shape) -> Result<String> {
    let name = harmless(key);
    let (stem, suffix) = match node {
        // Under a key, the workflow has named the file. Only an artifact's type says more about it.
        Node::Object(file)
            if file.entry.kind == EntryKind::Blob && (shape != Shape::Keys || file.artifact.is_some()) =>
        {
            extension::complete(&name, file.artifact.as_deref(), store.open(&file.entry.hash)?)
                .map_err(rex_store::Error::from)?
        }
        _ => extension::split(&name),
    };
    Ok(format!("{}{suffix}", &stem[..stem.floor_char_boundary(LONGEST_NAME - suffix.len())]))
}

/// A key is the workflow's text. As a name it must not leave the folder, hide, or drive a terminal.
pub fn harmless(key: &str) -> String {
    let name = key.replace(|it: char| it == '/' || it.is_control(), "_");
    if name.is_empty() || name.starts_with('.') { format!("_{name}") } else { name }
}
