//! Does without huge pages while a workflow mostly waits for its calls.
//!
//! Each thread of the pool touches a little memory in many places, and a huge page for each of those is 2 MiB to clear
//! and to hold. Large values are what huge pages help with.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

/// They were on, and it is we who turned them off.
static ARE_PAUSED: AtomicBool = AtomicBool::new(false);

/// Until it is dropped, or [`resume`] is called.
pub struct Pause(());

pub fn pause() -> Pause {
    if transparent_huge_pages_are_disabled() == Ok(false) && disable_transparent_huge_pages(true).is_ok() {
        ARE_PAUSED.store(true, Ordering::SeqCst);
    }
    Pause(())
}

pub fn resume() {
    if ARE_PAUSED.swap(false, Ordering::SeqCst) {
        let _ = disable_transparent_huge_pages(false);
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        resume();
    }
}
