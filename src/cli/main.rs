//! The one binary: `rex`, and every bundled tool.
#![allow(dead_code)]

mod bundled;
mod commands;
mod error;
mod output;

use std::process::ExitCode;

// musl's own allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    commands::run().unwrap_or_else(error::Error::report)
}
