//! The entry of a process that rex itself has started: a container's worker or keeper, or a cluster's agent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{env, io, process};

use rex_exec::{AGENT_FLAG, AgentSignals, Slurm, serve_as_agent};

use crate::signals;

/// If this process was started to serve another `rex`, does that and exits.
///
/// A program that runs jobs calls this first in `main`, unless `REX_WORKER` names a `rex` binary.
pub fn run_if_requested() {
    rex_sandbox::run_if_requested();
    if env::args_os().nth(1).is_some_and(|first| first == AGENT_FLAG) {
        let served = serve().inspect_err(|error| eprintln!("rex: the agent has failed: {error}"));
        process::exit(i32::from(served.is_err()));
    }
}

fn serve() -> io::Result<()> {
    signals::install()?;
    let _tidy = signals::defer()?;
    let was_continued = Arc::<AtomicBool>::default();
    signal_hook::flag::register(signal_hook::consts::SIGCONT, was_continued.clone())?;
    let signals = AgentSignals { was_continued, is_terminated: || signals::exit_status().is_some() };
    serve_as_agent(&Vec::from_iter(env::args_os().skip(2)), &Slurm::new(env::vars_os()), signals)
}
