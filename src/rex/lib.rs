//! Write rex tools and embed rex workflows.
//!
//! | Module | Holds |
//! |---|---|
//! | [`engine`] | modules written in Rust, and the conversion of their values |
//! | [`toolkit`] | what tools share: jobs, faults, validation and option spelling |
//! | [`storage`] | the content-addressed store |
//! | [`history`] | the events of a run, its log, and where an object came from |
//! | [`modules`] | `std.artifacts` and `std.storage` |
//! | [`workflow`] | tool state, the tool protocol, containers, and the running of workflows |

// The macros write `::rex::...`, here too.
extern crate self as rex;

pub mod engine;
pub mod history;
pub mod modules;
pub mod toolkit;
pub mod workflow;

pub use rex_macros::{Rex, export, main, module};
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
    pub use crate::storage::Hash;
    pub use crate::toolkit::{Fault, Job, Keyword, Message, Outcome, Output, Run, validate};
    pub use crate::workflow::State;
    pub use crate::{Rex, ensure};
}
