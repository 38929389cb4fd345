//! Lets a process do without huge pages while it has little use for them.
//!
//! A workflow that waits for its calls has many threads, and each touches a little memory in many places. A huge page for
//! each of those is 2 MiB to clear and to hold, which a virtual machine can take milliseconds for. Large texts and values
//! are what huge pages help with, so the engine resumes them for those.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

/// They were on, and it is we who turned them off.
static ARE_PAUSED: AtomicBool = AtomicBool::new(false);

pub fn pause() {
    if transparent_huge_pages_are_disabled() == Ok(false) && disable_transparent_huge_pages(true).is_ok() {
        ARE_PAUSED.store(true, Ordering::SeqCst);
    }
}

pub fn resume() {
    if ARE_PAUSED.swap(false, Ordering::SeqCst) {
        let _ = disable_transparent_huge_pages(false);
    }
}
