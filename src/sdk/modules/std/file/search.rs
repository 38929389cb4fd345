//! Looking inside a folder.

use std::collections::HashMap;

use rex_lang::host::Glob;
use rex_store::{Entry, EntryKind, Error, Hash, MAX_DEPTH, Store, Tree, numeric_key};

use super::File;
use crate::engine::EngineError;

/// A few small trees that list each other can stand for billions of paths.
const MOST_PATHS: u64 = 1_000_000;

fn listing(store: &Store, folder: &File) -> Result<Tree, EngineError> {
    folder.check(store)?;
    if !folder.is_folder() {
        return Err(EngineError::new(format!("{:?} is a file, not a folder", folder.name)));
    }
    Ok(store.get_tree(&folder.content)?)
}

pub fn children(store: &Store, folder: &File) -> Result<Vec<File>, EngineError> {
    let mut entries = Vec::from_iter(listing(store, folder)?);
    entries.sort_by_cached_key(|(name, _)| numeric_key(name));
    entries.into_iter().map(|(name, entry)| File::of_entry(store, name, &entry)).collect()
}

pub fn find(store: &Store, path: &str, folder: File) -> Result<Option<File>, EngineError> {
    let mut tree = listing(store, &folder)?;
    let mut found = folder;
    for name in path.split('/').filter(|name| !["", "."].contains(name)) {
        File::check_name(name)?;
        let Some(entry) = tree.get(name) else { return Ok(None) };
        found = File::of_entry(store, name, entry)?;
        tree = if found.is_folder() { store.get_tree(&found.content)? } else { Tree::new() };
    }
    Ok(Some(found))
}

/// Each match, after its path.
pub fn glob(store: &Store, pattern: &str, folder: &File) -> Result<Vec<(String, File)>, EngineError> {
    let glob = Glob::new(pattern).map_err(EngineError::new)?;
    let deepest = if pattern.contains("**") { MAX_DEPTH } else { pattern.matches('/').count() };
    let (mut found, mut pending) = (vec![], vec![(String::new(), 0, listing(store, folder)?)]);
    if deepest > 0 && sum(store, &folder.content, |_| 1, 0, &mut HashMap::new())? > MOST_PATHS {
        let message = format!("a glob searches {MOST_PATHS} paths at most, and {:?} has more", folder.name);
        return Err(EngineError::new(message));
    }
    while let Some((prefix, depth, tree)) = pending.pop() {
        for (name, entry) in tree {
            let path = format!("{prefix}{name}");
            if entry.kind == EntryKind::Tree && depth < deepest {
                pending.push((format!("{path}/"), depth + 1, store.get_tree(&entry.hash)?));
            }
            if glob.matches(&path) {
                found.push((path, File::of_entry(store, name, &entry)?));
            }
        }
    }
    found.sort_by_cached_key(|(path, _)| (Vec::from_iter(path.split('/').map(numeric_key)), path.clone()));
    Ok(found)
}

/// The store's own size of a folder also counts its listings, which nobody means.
pub fn size(store: &Store, file: &File) -> Result<u64, EngineError> {
    file.check(store)?;
    match file.entry_kind() {
        EntryKind::Blob => Ok(store.size(&file.content)?),
        EntryKind::Tree => {
            let bytes = |entry: &Entry| if entry.kind == EntryKind::Blob { entry.size } else { 0 };
            Ok(sum(store, &file.content, bytes, 0, &mut HashMap::new())?)
        }
    }
}

/// Adds up `weight` over all that is beneath a folder. A folder that occurs again is read only once.
fn sum(
    store: &Store,
    folder: &Hash,
    weight: fn(&Entry) -> u64,
    depth: usize,
    known: &mut HashMap<Hash, u64>,
) -> rex_store::Result<u64> {
    if let Some(total) = known.get(folder) {
        return Ok(*total);
    } else if depth >= MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    let mut total: u64 = 0;
    for entry in store.get_tree(folder)?.values() {
        let beneath = match entry.kind {
            EntryKind::Blob => 0,
            EntryKind::Tree => sum(store, &entry.hash, weight, depth + 1, known)?,
        };
        total =
            total.checked_add(weight(entry)).and_then(|it| it.checked_add(beneath)).ok_or(Error::TooLarge)?;
    }
    known.insert(*folder, total);
    Ok(total)
}
