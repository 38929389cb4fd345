//! What an executor tells of a try apart from its result. It is told as it happens, so it outlasts any ending.

use std::fmt;
use std::sync::Arc;

use rex_store::Hash;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// In the order of their values, which serve as indexes.
    pub const BOTH: [Self; 2] = [Self::Stdout, Self::Stderr];
}

/// What a try has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// User and system time, of all its processes.
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
    /// Of its scratch space.
    pub peak_disk_bytes: u64,
}

/// The files that a failed try left in its scratch space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftovers {
    /// A tar archive in the store.
    #[serde(with = "rex_store::hex")]
    pub archive: Hash,
    pub bytes: u64,
    /// How many files did not fit.
    pub omitted: u64,
}

/// When to keep [`Leftovers`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Keep {
    pub most_bytes: u64,
    /// A program that exits with one of these has not failed, unless it has left out a required output.
    pub good_codes: Vec<i32>,
    /// By their places among the job's outputs.
    pub required_outputs: Vec<usize>,
}

/// Its methods are called on any thread, and must not block for long.
pub trait Listener: Send + Sync {
    /// The next bytes of a stream, with its secrets hidden. Their total is bounded.
    fn printed(&self, stream: Stream, bytes: &[u8]);

    /// Each replaces the one before.
    fn used(&self, usage: Usage);

    fn left(&self, leftovers: Leftovers);
}

impl Listener for () {
    fn printed(&self, _: Stream, _: &[u8]) {}
    fn used(&self, _: Usage) {}
    fn left(&self, _: Leftovers) {}
}

/// What is wanted of a try besides its result. By default, nothing.
#[derive(Clone, Serialize, Deserialize)]
pub struct Observation {
    /// A process that receives the try puts in a listener of its own.
    #[serde(skip, default = "nobody")]
    pub listener: Arc<dyn Listener>,
    pub keep: Option<Keep>,
}

fn nobody() -> Arc<dyn Listener> {
    Arc::new(())
}

impl Default for Observation {
    fn default() -> Self {
        Self { listener: nobody(), keep: None }
    }
}

impl fmt::Debug for Observation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.keep.fmt(formatter)
    }
}
