//! The bytes that this thread's values take, against the most that they may.

use std::cell::Cell;

use super::{Result, Stop, cycles};
use crate::limits;

/// Gives the limit in bytes. Finding it out can be slow, so only a run that needs to know asks.
pub type Limit = fn() -> usize;

const WITHOUT_ASKING: usize = 16 << 20;

thread_local! {
    static LEFT: Cell<isize> = const { Cell::new(0) };
    static ALLOWED: Cell<usize> = const { Cell::new(0) };
    static LIMIT: Cell<Option<Limit>> = const { Cell::new(None) };
}

pub fn set_limit(limit: Limit) {
    allow(WITHOUT_ASKING);
    LIMIT.set(Some(limit));
}

fn allow(bytes: usize) {
    charge(ALLOWED.replace(bytes) as isize - bytes as isize);
}

#[inline]
pub fn charge(bytes: isize) {
    LEFT.set(LEFT.get() - bytes);
}

pub fn used() -> usize {
    ALLOWED.get().saturating_add_signed(-LEFT.get())
}

/// Fails unless `bytes` more would fit.
#[inline]
pub fn check(bytes: usize) -> Result<()> {
    if fits(bytes) { Ok(()) } else { ask(bytes) }
}

#[inline]
fn fits(bytes: usize) -> bool {
    isize::try_from(bytes).is_ok_and(|bytes| bytes <= LEFT.get())
}

#[cold]
fn ask(bytes: usize) -> Result<()> {
    let Some(limit) = LIMIT.take() else {
        cycles::collect();
        if fits(bytes) {
            return Ok(());
        }
        let allowed = ALLOWED.get() >> 20;
        let advice = "is a base case missing? If the data is large, keep it in the store and pass it by hash";
        return Err(Stop::fatal(format!(
            "the workflow needs more than its {allowed} MiB of memory\n{advice}"
        )));
    };
    allow(limit().clamp(WITHOUT_ASKING, limits::MEMORY_BYTES));
    check(bytes)
}
