//! Fetches the parts of a large dictionary that a walk through a list is about to look up.
//!
//! One search after another leaves the processor waiting for memory most of the time. The coming items of the list
//! mostly are the next keys, or hold them, so their searches can wait together. A wrong guess costs only a little time.

use super::{Dict, Entry, Key, Probe, entries_of, is_branch};
use crate::value::heap::AHEAD;
use crate::value::{Kind, Value};

/// A smaller dictionary mostly stays in the processor's cache.
const LARGE: i64 = 100_000;
/// The upper levels of the trie take under 1 MiB, and so stay there too.
const CACHED_LEVELS: u32 = 3;
/// To hash a longer string again would cost more than it can save.
const LONGEST_KEY: usize = 128;

impl Dict {
    #[inline(always)]
    pub fn is_large(dict: &Value) -> bool {
        dict.kind() == Some(Kind::DICT) && dict.slots().first().is_some_and(|length| length.tag() >= LARGE)
    }

    /// The walk itself fetches each item. As that comes nearer, this fetches its key, and then the key's entry.
    #[inline(never)]
    pub fn look_ahead(dict: &Value, coming: &[Value], field: Option<u32>) {
        let Some(coming) = coming.first_chunk::<AHEAD>() else { return };
        key_in(&coming[AHEAD * 3 / 4], field).prefetch();
        let key = key_in(&coming[AHEAD * 3 / 8], field);
        if let (Some(root), Some(key)) = (dict.slots().first_chunk(), quick_key(key)) {
            prefetch(root, key);
        }
    }
}

/// With no `field`, it is the first part of a tuple, or else the item itself.
#[inline(always)]
fn key_in(item: &Value, field: Option<u32>) -> &Value {
    let field = field.or((item.kind() == Some(Kind::TUPLE)).then_some(0));
    field.and_then(|at| item.slots().get(at as usize)).unwrap_or(item)
}

/// Of any value. It gives nothing for one that is no string yet, or is slow to hash.
#[inline(always)]
fn quick_key(value: &Value) -> Option<Key<'_>> {
    let text = value.small_text().or_else(|| Some(value.stored_text()?.0))?;
    if text.len() <= LONGEST_KEY { Key::of(value).ok() } else { None }
}

#[inline(always)]
fn prefetch(mut branch: &Entry, key: Key<'_>) {
    let mut probe = Probe::at(key, 0);
    for _ in 0..CACHED_LEVELS {
        match probe.position(branch).map(|position| &entries_of(branch)[position]) {
            Ok(entry) if is_branch(entry) => (branch, probe) = (entry, probe.deeper()),
            _ => return,
        }
    }
    let (Ok(position) | Err(position)) = probe.position(branch);
    let node = &branch[2];
    node.prefetch();
    // An entry may lie across two cache lines.
    node.prefetch_slot(3 * position);
    node.prefetch_slot(3 * position + 2);
}
