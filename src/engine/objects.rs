//! The stored objects that Rex values name.

use std::collections::HashSet;

use rex::engine::FromRex;
use rex::modules::std::file::File;
use rex_lang::host::Data;
use rex_store::{EntryKind, Hash, Store};

use crate::Run;
use crate::history::Object;

/// Each bare hash in a value, in order. That of a `File` is not bare, since it comes with its kind.
pub(crate) fn hashes_in(value: &Data) -> Vec<Hash> {
    all_hashes_in(value).into_iter().filter(|(_, kind)| kind.is_none()).map(|(hash, _)| hash).collect()
}

/// Each hash in a value, in order, with its kind if the value says that.
pub fn all_hashes_in(value: &Data) -> Vec<(Hash, Option<EntryKind>)> {
    let (mut hashes, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Data::Hash(bytes) => hashes.push((Hash::from(*bytes), None)),
            Data::Variant(name, _)
                if &**name == "File"
                    && let Ok(file) = File::from_rex(value.clone()) =>
            {
                hashes.push((file.content, Some(file.entry_kind())));
            }
            Data::List(items) | Data::Tuple(items) | Data::Variant(_, items) => {
                pending.extend(items.iter().rev())
            }
            Data::Dict(entries) => pending.extend(entries.values().rev()),
            Data::Record(fields) => pending.extend(fields.iter().rev().map(|(_, field)| field)),
            Data::Option(Some(inner)) | Data::Result(Ok(inner) | Err(inner)) => pending.push(inner),
            _ => {}
        }
    }
    hashes
}

/// Each hash in these values that the store has, named after the value that holds it.
pub(crate) fn objects_in<'a>(store: &Store, values: impl Iterator<Item = (String, &'a Data)>) -> Vec<Object> {
    let mut objects = Vec::new();
    for (name, value) in values {
        for (hash, kind) in all_hashes_in(value) {
            if let Some(kind) = kind.or_else(|| likely_kind(store, &hash)) {
                objects.push(Object { name: name.clone(), hash, kind });
            }
        }
    }
    objects
}

fn likely_kind(store: &Store, hash: &Hash) -> Option<EntryKind> {
    store.kind_of(hash).or_else(|_| store.stored_kind(hash)).ok()
}

impl Run {
    /// For arguments that were given as text, where others are imported and so might share a hash with them. It blocks.
    pub fn note_typed_hashes(&self, argument: &Data) {
        hashes_in(argument).iter().for_each(|hash| self.store.meant_in_text(hash));
    }

    /// Notes the kinds of its arguments, and keeps them from garbage collection.
    /// It gives the first hash among them that the store lacks, and it blocks.
    pub fn accept(&self, arguments: &[Data]) -> Option<Hash> {
        let (store, mut objects, mut missing) = (&self.store, Vec::new(), None);
        for (hash, stated) in arguments.iter().flat_map(all_hashes_in) {
            store.restore_empty_folder(&hash);
            if stated.is_none() && !store.has_meant(&hash) {
                store.meant_in_text(&hash);
            }
            let kind = match stated {
                Some(kind) => store.contains(&hash).unwrap_or(false).then_some(kind),
                None => likely_kind(store, &hash),
            };
            match kind {
                Some(kind) => {
                    store.meant_input(kind, &hash);
                    objects.push(Object { name: String::new(), hash, kind });
                }
                None => missing = missing.or(Some(hash)),
            }
        }
        claim(store, &objects);
        missing
    }
}

/// Notes the hashes that a workflow has read from text. It blocks only to store an empty folder, once.
pub(crate) fn note_read(store: &Store, value: &Data) {
    for (hash, stated) in all_hashes_in(value) {
        store.restore_empty_folder(&hash);
        store.meant_when_read(stated, &hash);
    }
}

/// Notes the kinds of what another process has returned. One that it did not get from this run is whichever it stored.
pub(crate) fn receive(store: &Store, result: &Data, given: &HashSet<Hash>) {
    for (hash, stated) in all_hashes_in(result).into_iter().filter(|(hash, _)| !given.contains(hash)) {
        if let Some(kind) = stated.or_else(|| store.stored_kind(&hash).ok()) {
            store.meant(kind, &hash);
        }
    }
}

/// Keeps objects from garbage collection until the run ends. A store that cannot be written is not
/// being collected, and a missing part is reported by whatever needs it.
pub(crate) fn claim(store: &Store, objects: &[Object]) {
    let _ = store.retain(objects.iter().map(|object| (object.kind, object.hash)));
}
