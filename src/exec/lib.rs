//! Executors: each takes a job that has been decided on, and runs it somewhere.

#![forbid(unsafe_code)]

mod local;
mod memory;

pub use local::{LocalExecutor, LocalSettings, Swept};
pub use memory::usable_memory;
