//! What tools share, written once: building and running a job, faults, validation and spelling.
//!
//! A tool's function returns an [`Outcome`], so that `?` serves for a bad request, a failed program
//! and a broken store alike. The first two reach the workflow as an `Err`; the last stops it.

mod fault;
mod job;
pub mod location;
mod run;
pub mod text;
pub mod validate;

pub use fault::{Failure, FailureKind, Fault, Outcome, ToolError, ToolErrorKind};
pub use job::{Job, Output};
pub use run::{Message, Run, VersionInfo};

/// How a program spells a variant. `derive(Rex)` writes it for every enum.
pub trait Keyword {
    fn keyword(&self) -> &str;
}
