//! The one binary: `rex`, and every bundled tool.

#![forbid(unsafe_code)]

mod bundled;
mod commands;
mod engine;
mod error;
mod multicall;
mod output;
mod progress;
mod signature;
mod units;
mod workflow;

use std::process::ExitCode;

use rex_cli_common::signals;
use rex_engine::huge_pages;

// musl's own allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Before anything is allocated, which even a look at the arguments does.
    huge_pages::pause();
    if !std::env::args_os().take(6).any(|argument| argument == "run") {
        huge_pages::resume();
    }
    rex_cli_common::run_if_requested();
    rex_serve::program::run_if_requested(commands::doc::for_stranger);
    if let Err(error) = signals::install() {
        return error::Error::from(error).report();
    }
    let result = multicall::dispatch();
    match signals::exit_status() {
        None => result.unwrap_or_else(error::Error::report),
        Some(status) => {
            // Work that was interrupted fails in many ways, of which only one matters to the user.
            if let Some(error) = result.err().filter(error::Error::is_of_cleanup) {
                error.report();
            }
            status.into()
        }
    }
}
