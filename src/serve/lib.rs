//! Tools and workflows as a service.
//!
//! A [`Catalogue`] says what is offered. The [`Service`] admits each call, runs it on the one engine, and gives a reply
//! or a fault that a stranger may read. REST, MCP over standard streams and MCP over HTTP only translate.

#![forbid(unsafe_code)]

mod arguments;
mod catalogue;
mod conceal;
mod fault;
mod holds;
pub mod http;
mod limits;
pub mod mcp;
mod objects;
pub mod program;
mod reply;
mod runs;
mod schema;
mod service;
mod upkeep;

pub use catalogue::Catalogue;
pub use limits::Limits;
pub use service::{Options, Service};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// 128 random bits, which no caller can guess.
fn random_id() -> Result<String, fault::Fault> {
    let half = || rex_process::random_name().map_err(|_| fault::Fault::internal());
    Ok(half()? + &half()?)
}
