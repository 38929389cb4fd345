//! The one binary: `rex`, and every bundled tool.

mod bundled;
mod commands;
mod engine;
mod error;
mod multicall;
mod output;
mod progress;
mod units;
mod workflow;

use std::process::ExitCode;

// musl's own allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    rex_oci::worker::run_if_requested();
    if let Err(error) = rex_oci::signals::install() {
        return error::Error::from(error).report();
    }
    multicall::dispatch().unwrap_or_else(error::Error::report)
}
