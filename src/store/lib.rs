//! The content-addressed store of rex.
//!
//! A store is one flat folder of objects, each named by the BLAKE3 hash of its bytes. An object
//! gets its name only once it is on disk, and is checked against that name whenever it is read.
//! Every call blocks, and every path is resolved beneath a [`cap_std::fs::Dir`].

mod address;
mod calls;
mod error;
mod export;
mod gc;
pub mod hex;
mod import;
mod layout;
mod lease;
mod logs;
mod meter;
mod pins;
mod read;
mod stage;
mod tree;
mod unfold;
mod verify;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use blake3::Hash;
pub use calls::{Recalled, Turn};
pub use error::{Error, Result};
pub use export::ExportOptions;
pub use gc::{Collected, GcOptions};
pub use import::ImportOptions;
pub use logs::Log;
pub use meter::Meter;
pub use read::BlobReader;

pub use tree::{Entry, EntryKind, MAX_DEPTH, Tree, check_name, numeric_key};
pub use verify::Fault;
pub use write::{Batch, BlobWriter};

/// A handle on a store. Clones share their open folders.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    path: PathBuf,
    root: OnceLock<cap_std::fs::Dir>,
    lease: OnceLock<lease::Lease>,
}

impl Store {
    /// The store at `path`. Nothing is opened until it is needed, nor created until it is written.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared { path: path.into(), root: OnceLock::new(), lease: OnceLock::new() }))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Store").field(&self.path()).finish()
    }
}
