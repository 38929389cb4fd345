//! Which files of earlier runs a result has outdated.
//!
//! The store records each file that `--out` wrote to a folder, and only such a file is ever stale.
//! A folder may also hold the results of other workflows, and of other batches of one workflow.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rex_lang::host::Type;
use rex_store::{Entry, EntryKind, Exported, Hash, Leaves, Store};

use super::Result;
use super::files::{Files, unwrapped};
use super::layout::{Node, Shape};
use super::{extension, names};

/// Ends the type under which `File`s are recorded. Their paths say little about their places in a result.
const NAMED: &str = " (named files)";

/// The files that rex wrote to one folder, under the type of the result that each came from.
pub struct Written {
    by_type: BTreeMap<String, Leaves>,
    /// The type of the present result.
    own_type: String,
}

/// What the present result has at the place of an earlier file.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// An `Err` or a `None`, or the end of a list.
    Emptied,
    /// Something else. The file is stale if it came from a result of the same type, and no longer has this name.
    Taken,
    /// A folder of the result, which counts as `Taken`. It is not written if none of its items has a file.
    Folder,
    /// A dictionary, or a tree that is the whole result, in which the name does not occur. Or a part that is unfinished.
    Unmentioned,
}

impl Written {
    pub fn load(store: &Store, folder: &Path, ty: &Type) -> Self {
        Self {
            by_type: store.export_records().get(folder).unwrap_or_default(),
            own_type: unwrapped(ty).to_string(),
        }
    }

    /// Every file, whatever result it came from.
    pub fn all(&self) -> Leaves {
        self.by_type.values().flatten().map(|(path, entry)| (path.clone(), *entry)).collect()
    }

    /// The files that are stale unless the result has them still.
    pub fn stale(&self, root: &Node, named: &Files) -> Leaves {
        let mut stale = Leaves::new();
        for (ty, files) in &self.by_type {
            if ty.ends_with(NAMED) {
                let whole = named.whole.iter().filter(|_| ty.strip_suffix(NAMED) == Some(&self.own_type));
                for folder in named.emptied.iter().chain(whole) {
                    let inside =
                        files.range(folder.clone()..).take_while(|(path, _)| path.starts_with(folder));
                    stale.extend(inside.map(|(path, entry)| (path.clone(), *entry)));
                }
                continue;
            }
            places(
                root,
                files.iter().map(|(path, entry)| (&**path, (path, entry))).collect(),
                &mut |(path, entry), place| {
                    let is_taken = matches!(place, Place::Taken | Place::Folder);
                    if place == Place::Emptied || (is_taken && *ty == self.own_type) {
                        stale.insert(path.clone(), *entry);
                    }
                },
            );
        }
        stale
    }

    pub fn update(&mut self, store: &Store, folder: &Path, exported: &Exported, named: &Files) -> Result<()> {
        let Exported { written, removed, .. } = exported;
        if written.is_empty() && removed.is_empty() {
            return Ok(());
        }
        for files in self.by_type.values_mut() {
            files.retain(|path, _| !written.contains_key(path) && folder.join(path).exists());
        }
        let (with_names, others): (Leaves, Leaves) =
            written.clone().into_iter().partition(|(path, _)| named.covers(path));
        self.by_type.entry(self.own_type.clone()).or_default().extend(others);
        self.by_type.entry(self.own_type.clone() + NAMED).or_default().extend(with_names);
        self.by_type.retain(|_, files| !files.is_empty());
        Ok(store.export_records().put(folder, &self.by_type)?)
    }

    /// The files in the folder that could be taken for part of the result, and are not: those that an
    /// earlier result of this type had, and any that is named like an item which has no file.
    /// With `doubts_all`, so is every other that is not hidden.
    pub fn not_in(
        &self,
        store: &Store,
        tree: Option<Hash>,
        root: &Node,
        folder: &Path,
        doubts_all: bool,
    ) -> Result<BTreeSet<PathBuf>> {
        let own = ["", NAMED].into_iter().filter_map(|end| self.by_type.get(&(self.own_type.clone() + end)));
        let mut left: BTreeSet<_> = own.flat_map(Leaves::keys).cloned().collect();
        // A result that is an empty folder is on record as the folder itself.
        left.remove(Path::new(""));
        let mut strangers = Vec::new();
        let mut pending = vec![(PathBuf::new(), tree)];
        while let Some((path, hash)) = pending.pop() {
            let children = hash.map(|hash| store.get_tree(&hash)).transpose()?.unwrap_or_default();
            let names = names_in(&folder.join(&path));
            strangers.extend(names.filter(|name| !children.contains_key(name)).map(|name| path.join(name)));
            for (name, Entry { hash, kind, .. }) in children {
                left.remove(&path.join(&name));
                pending.extend((kind == EntryKind::Tree).then(|| (path.join(name), Some(hash))));
            }
        }
        left.retain(|path| folder.join(path).exists());
        if doubts_all {
            let is_hidden =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"."));
            left.extend(strangers.drain(..).filter(|path| !is_hidden(path)));
        }
        while !strangers.is_empty() {
            let paths = std::mem::take(&mut strangers);
            places(
                root,
                paths.iter().map(|path| (&**path, path)).collect(),
                &mut |path, place| match place {
                    Place::Emptied => left.extend([path.clone()]),
                    Place::Folder => {
                        strangers.extend(names_in(&folder.join(path)).map(|name| path.join(name)))
                    }
                    Place::Taken | Place::Unmentioned => {}
                },
            );
        }
        Ok(left)
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let found = std::fs::read_dir(folder).into_iter().flatten().flatten();
    found.filter_map(|entry| entry.file_name().into_string().ok())
}

/// Takes out of `stale` what is in `inputs`, or behind a link in them.
pub fn spare_inputs<T>(stale: &mut BTreeMap<PathBuf, T>, folder: &Path, inputs: &[PathBuf]) {
    let Some(folder) = folder.canonicalize().ok().filter(|_| !stale.is_empty()) else { return };
    let (mut read, mut pending) = (BTreeSet::new(), inputs.to_vec());
    while let Some(path) = pending.pop() {
        let Ok(path) = path.canonicalize() else { continue };
        if read.insert(path.clone()) {
            let found = std::fs::read_dir(path).into_iter().flatten().flatten();
            let may_lead_on = found.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_file()));
            pending.extend(may_lead_on.map(|entry| entry.path()));
        }
    }
    stale.retain(|path, _| !folder.join(path).ancestors().any(|it| read.contains(it)));
}

/// Tells `found` about the place of each path in the whole result.
fn places<T>(root: &Node, paths: Vec<(&Path, T)>, found: &mut impl FnMut(T, Place)) {
    let place = match root {
        Node::Folder(..) => return places_beneath(root, paths, found),
        Node::Object(_) | Node::Unfinished => Place::Unmentioned,
        Node::Absent | Node::Plain => Place::Taken,
    };
    paths.into_iter().for_each(|(_, tag)| found(tag, place));
}

/// The paths are relative to `node`. They are handed down in groups, so that each folder is indexed once.
fn places_beneath<T>(node: &Node, paths: Vec<(&Path, T)>, found: &mut impl FnMut(T, Place)) {
    let Node::Folder(shape, children) = node else {
        let place = match node {
            Node::Absent => Place::Emptied,
            Node::Unfinished => Place::Unmentioned,
            _ => Place::Taken,
        };
        return paths.into_iter().for_each(|(_, tag)| found(tag, place));
    };
    let by_name: HashMap<_, _> =
        children.iter().enumerate().map(|(index, (key, _))| (names::harmless(key), index)).collect();
    let mut groups: HashMap<usize, Vec<_>> = HashMap::new();
    for (path, tag) in paths {
        let mut steps = path.iter();
        let name = steps.next().unwrap_or_default().to_string_lossy();
        let (stem, _) = extension::split(&name);
        // The width of a list's numbers changes with its length.
        let number = stem.parse::<usize>().ok().filter(|number| *number > 0 && *shape == Shape::List);
        let index =
            number.map(|number| number - 1).or_else(|| by_name.get(&*name).or(by_name.get(stem)).copied());
        match index {
            Some(index) if index >= children.len() => found(tag, Place::Emptied),
            // `notes.txt` was the file of another key, if the key `notes` needs no extension.
            Some(index)
                if *shape == Shape::Keys
                    && !by_name.contains_key(&*name)
                    && children[index].1.is_bare_hash() =>
            {
                found(tag, Place::Unmentioned);
            }
            Some(index) => groups.entry(index).or_default().push((steps.as_path(), tag)),
            None if name.is_empty() => found(tag, Place::Folder),
            None if *shape == Shape::Keys => found(tag, Place::Unmentioned),
            None => found(tag, Place::Taken),
        }
    }
    for (index, paths) in groups {
        places_beneath(&children[index].1, paths, found);
    }
}
