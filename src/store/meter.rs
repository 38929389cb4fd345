//! How far a long transfer has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counters that another thread may read while an import or export runs. A clone shares them.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    files: Arc<AtomicU64>,
    bytes: Arc<AtomicU64>,
}

impl Meter {
    pub fn files(&self) -> u64 {
        self.files.load(Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Uncounts bytes that have to be read again.
    pub(crate) fn take_back(&self, bytes: u64) {
        self.bytes.fetch_sub(bytes, Relaxed);
    }

    pub(crate) fn advance(&self, files: u64, bytes: u64) {
        self.files.fetch_add(files, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
    }
}
