//! The stored objects that Rex values name.

use rex_lang::host::Data;
use rex_store::{Hash, Store};

use crate::history::Object;

/// Each hash in these values that the store has, named after the value that holds it.
pub(crate) fn objects_in<'a>(store: &Store, values: impl Iterator<Item = (String, &'a Data)>) -> Vec<Object> {
    let mut objects = Vec::new();
    for (name, value) in values {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match value {
                Data::Hash(bytes) => {
                    let hash = Hash::from(*bytes);
                    objects.extend(store.kind_of(&hash).map(|kind| Object {
                        name: name.clone(),
                        hash,
                        kind,
                    }));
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
    }
    objects
}

/// Keeps objects from garbage collection until the run ends. A store that cannot be written is not
/// being collected, and a missing part is reported by whatever needs it.
pub(crate) fn claim(store: &Store, objects: &[Object]) {
    let _ = store.retain(objects.iter().map(|object| (object.kind, object.hash)));
}
