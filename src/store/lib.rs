//! The content-addressed store of rex.
//!
//! A store is one flat folder of objects, each named by the BLAKE3 hash of its bytes. An object
//! gets its name only once it is on disk, and is checked against that name whenever it is read.
//! One that a job only links to is checked once, and again after anything has touched it.
//! Every call blocks, and every path is resolved beneath a [`cap_std::fs::Dir`].

#![forbid(unsafe_code)]

mod address;
mod adopt;
mod error;
mod export;
mod gc;
mod hashing;
pub mod hex;
mod import;
mod job_cache;
mod kind;
mod known;
mod layout;
mod lease;
mod meter;
mod owner;
mod parallel;
mod pins;
mod printed;
mod read;
mod run_logs;
mod seal;
mod sharing;
mod stage;
mod stamp;
mod tree;
mod unfold;
mod verify;
mod wait;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

pub use blake3::Hash;
/// For the folders that [`OwnerLock`] and [`Batch::adopt`] take.
pub use cap_std;
pub use error::{Error, Result};
pub use export::{ExportOptions, ExportRecords, Exported, Leaves};
pub use gc::{Collected, GcOptions};
pub use import::ImportOptions;
pub use job_cache::{JobCache, KeyLock, Lookup};
pub use lease::Moment;
pub use meter::Meter;
pub use owner::{Owner, OwnerLock, Ownership};
pub use printed::{Channel, Chunk, PrintedReader, PrintedWriter};
pub use read::BlobReader;
pub use run_logs::{RunLog, RunLogs};
pub use sharing::{SHARE_LOCKS, current_names, current_size};
pub use stage::Staged;
pub use stamp::is_remote;
pub use tree::{Entry, EntryKind, MAX_DEPTH, Tree, check_name, numeric_key};
pub use verify::Defect;
pub use wait::Wait;
pub use write::{Batch, BlobWriter};

/// A handle on a store. Clones share their open folders.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    is_stopped: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    meanings: Arc<Mutex<kind::Meanings>>,
}

#[derive(Default)]
struct Shared {
    path: PathBuf,
    root: OnceLock<cap_std::fs::Dir>,
    lease: OnceLock<lease::Lease>,
    waits: wait::Waits,
    seals: seal::Seals,
    copies: stage::SharedCopies,
}

impl Store {
    /// The store at `path`. Nothing is opened until it is needed, nor created until it is written.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let shared = Arc::new(Shared { path: path.into(), ..Shared::default() });
        Self { shared, is_stopped: None, meanings: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Store").field(&self.path()).finish()
    }
}
