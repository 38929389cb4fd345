//! Lets work that may take long see whether the host has asked the running machine to stop.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Result, Stop};

/// How many items an operation may handle without a `check`: some milliseconds of work.
pub const STRIDE: usize = 1 << 20;

thread_local! {
    static FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Machines can take turns on one thread, so each calls this whenever the host enters it.
pub fn watch(flag: &Arc<AtomicBool>) {
    FLAG.set(Some(flag.clone()));
}

#[inline]
pub fn check() -> Result<()> {
    let is_set = FLAG.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)));
    if is_set { Err(Stop::interrupted()) } else { Ok(()) }
}

/// An unstable sort that splits a long slice first, so that it can stop between the parts.
pub fn sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> std::cmp::Ordering + Copy) -> Result<()> {
    if items.len() <= STRIDE {
        items.sort_unstable_by(compare);
        return Ok(());
    }
    check()?;
    if items.is_sorted_by(|a, b| compare(a, b).is_le()) {
        return Ok(());
    }
    let (lower, _, upper) = items.select_nth_unstable_by(items.len() / 2, compare);
    sort(lower, compare)?;
    sort(upper, compare)
}
