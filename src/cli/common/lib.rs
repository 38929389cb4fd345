//! What the command line of `rex` shares with that of a standalone tool. Nothing beneath this crate reads the
//! environment, handles a signal or suggests a command.

mod agent;
mod config;
pub mod hints;
pub mod signals;
pub mod tool_main;

pub use agent::run_if_requested;
pub use config::{Config, Paths};
