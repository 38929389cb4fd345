//! Containers. On the host, a [`Provider`] makes and removes them. Inside each, this same binary is the
//! worker, which runs the program and answers in the [`protocol`]. Every call here blocks.

mod bundle;
mod plan;
pub mod protocol;
mod provider;
mod remove;
mod worker;

use std::path::Path;
use std::{env, process};

pub use bundle::{SHARED_WORKER, share_worker};
pub use plan::WorkerPlan;
pub use provider::native::build::BuildContainer;
pub use provider::{ContainerDir, ContainerSpec, Finding, Host, Provider, ProviderKind, State};
pub use remove::remove_tree;
use rex_job::layout;
pub use worker::files::is_program;

/// If this process was started as a container's worker, or as the keeper of native ones, does that and exits.
///
/// A program that runs jobs calls this first in `main`, unless `REX_WORKER` names a `rex` binary.
pub fn run_if_requested() {
    let mut arguments = env::args_os();
    let name = arguments.next().unwrap_or_default();
    // Only as the first process of a PID namespace may the worker signal every process that it can see.
    if Path::new(&name) == Path::new(layout::BUNDLE).join(layout::WORKER_NAME) && process::id() == 1 {
        process::exit(i32::from(worker::serve().is_err()));
    }
    if name == provider::native::keeper::NAME {
        process::exit(provider::native::keeper::main(arguments.next()));
    }
    if name == provider::native::build::NAME {
        process::exit(provider::native::build::main(arguments.next()));
    }
}

/// One field of a process's `status` in `/proc`, or of another file of `Name: value` lines.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// The whole of a file in `/proc` or `/sys`, or nothing.
fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}
