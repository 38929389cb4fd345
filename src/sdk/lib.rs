//! What the functions of a tool are made of. It runs no job itself: a [`workflow::State`] asks its host.
//!
//! Authors use it through the `rex` crate, which adds a tool's `main` and the embedding of workflows.

#![forbid(unsafe_code)]

// The macros write `::rex::...`, here too.
extern crate self as rex;

pub mod engine;
pub mod modules;
pub mod toolkit;
pub mod workflow;

pub use rex_macros::{Rex, export, main, module};
pub use rex_process::{spawn, unblock};
pub use smol::block_on;

/// The store, whose own methods block, and functions that wait for it without blocking.
pub mod storage {
    pub use rex_store::*;

    pub use crate::modules::std::storage::api::{get_bytes, get_string, get_tree, put_bytes, put_string};
}

/// What nearly every file of a tool needs.
pub mod prelude {
    pub use crate::engine::{DateTime, EngineError};
    pub use crate::modules::std::artifacts::{Image, JsonFile, Media, Pdf};
    pub use crate::modules::std::file::File;
    pub use crate::storage::Hash;
    pub use crate::toolkit::{Fault, Job, Keyword, Message, Outcome, Output, Run, validate};
    pub use crate::workflow::State;
    pub use crate::{Rex, ensure};
}
