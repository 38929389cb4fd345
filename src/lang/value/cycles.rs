//! Frees lists that hold themselves.
//!
//! Appending writes into a buffer even while it is shared, so `kids + [Node kids]` puts a reference to a
//! buffer inside that buffer, and counting alone would never free it. Nothing else makes a cycle. So the
//! buffers that grew while shared are noted as suspects, and searched whenever memory has doubled.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::heap::WeakBuffer;
use super::{Kind, Value, blocks, memory};

/// Searching a small heap often would cost more than the memory is worth.
const LEAST_GROWTH: usize = 16 << 20;

thread_local! {
    /// By identity. A buffer takes itself out when it is freed.
    static SUSPECTS: RefCell<FxHashMap<usize, WeakBuffer>> = RefCell::default();
    static NEXT_SEARCH: Cell<usize> = const { Cell::new(LEAST_GROWTH) };
}

/// Notes that `buffer` is about to take an item that might lead back to it.
#[inline]
pub fn suspect(buffer: &Value) {
    if let Some(weak) = buffer.mark_suspect() {
        remember(buffer.identity(), weak);
    }
}

#[inline(never)]
fn remember(identity: usize, weak: WeakBuffer) {
    SUSPECTS.with_borrow_mut(|suspects| suspects.insert(identity, weak));
    if memory::used() > NEXT_SEARCH.get() {
        collect();
    }
}

pub fn forget(identity: usize) {
    SUSPECTS.with_borrow_mut(|suspects| suspects.remove(&identity));
}

/// Frees every cycle that nothing outside it refers to.
pub fn collect() {
    // SAFETY: a buffer is in `SUSPECTS` only until it is freed.
    let upgrade = |weak: &WeakBuffer| unsafe { weak.upgrade() };
    let suspects: Vec<_> = SUSPECTS.with_borrow(|suspects| suspects.values().map(upgrade).collect());
    for buffer in unreachable(&suspects) {
        // SAFETY: only other garbage refers to the buffer, so nothing can be borrowed from it.
        unsafe { buffer.buffer_clear() };
    }
    drop(suspects);
    NEXT_SEARCH.set(memory::used() + memory::used().max(LEAST_GROWTH));
}

/// Collects when it is dropped: after the fields that are declared before it.
pub struct CollectOnDrop;

impl Drop for CollectOnDrop {
    fn drop(&mut self) {
        collect();
        blocks::release_spares();
    }
}

/// An object is in use if it has more references than the search itself finds, or if such an object leads
/// to it. One with a single reference shares the fate of its holder, so only shared ones are tracked.
fn unreachable(suspects: &[Value]) -> Vec<&Value> {
    let mut found = FxHashMap::<usize, (&Value, u32)>::default();
    walk(suspects.iter().collect(), |object| {
        let (_, references) = found.entry(object.identity()).or_insert((object, 0));
        *references += 1;
        *references == 1
    });
    let held_outside = found.values().filter(|(object, references)| object.references() > *references);
    walk(held_outside.map(|(object, _)| *object).collect(), |object| {
        found.remove(&object.identity()).is_some()
    });
    suspects.iter().filter(|buffer| found.contains_key(&buffer.identity())).collect()
}

/// Goes through all that `unvisited` leads to. It enters a shared object only if `enter` says so.
fn walk<'a>(mut unvisited: Vec<&'a Value>, mut enter: impl FnMut(&'a Value) -> bool) {
    while let Some(object) = unvisited.pop() {
        if object.is_unique() || enter(object) {
            let parts = object.slots().iter().chain(object.buffer_items());
            unvisited.extend(parts.filter(|part| may_lead_to_buffer(part)));
        }
    }
}

/// False for a number, a string, and a record or tuple of those.
#[inline]
pub fn may_lead_to_buffer(value: &Value) -> bool {
    let is_plain =
        |part: &Value| matches!(part.kind(), None | Some(Kind::TEXT | Kind::TEXT_VIEW | Kind::WIDE));
    matches!(value.kind(), Some(Kind::BUFFER | Kind::PENDING)) || !value.slots().iter().all(is_plain)
}
