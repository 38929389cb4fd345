//! The first process of every container: it checks its plan and its confinement, runs the program,
//! and sends back what the program left.

pub(crate) mod cgroup;
mod command;
mod controls;
pub(crate) mod files;
mod leftovers;
mod outputs;
mod program;
mod relay;
mod result_file;
mod session;
mod streams;
mod usage;
mod watcher;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

use rex_job::{Enforcer, Input, layout};
use rex_store::EntryKind;

use self::relay::Relay;
use crate::protocol::{self, KEPT, Refusal, Reply, Request};
use crate::remove::empty_folder;

/// Above any policy's `max_input_bytes`, which the host enforces.
const LARGEST_REQUEST: u64 = 128 << 20;

pub fn serve() -> io::Result<()> {
    let served = answer();
    if served.is_err() {
        // The host has gone, or wants only this. It may be unable to remove the job's files, which are not its own.
        program::end_all_processes();
        let _ = empty_folder(Path::new(layout::SCRATCH), None);
    }
    served
}

/// Standard input with no buffer, which could take in what the host sends next.
pub fn orders() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

fn answer() -> io::Result<()> {
    let mut orders = orders()?;
    let request: Request = protocol::read_message(&mut orders, LARGEST_REQUEST)?;
    let mut host =
        BufWriter::with_capacity(64 * 1024, File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let mut relay = Relay::new(&request);
    let outcome = match check(&request) {
        Ok(enforcer) => program::run(&request, enforcer, &mut relay)?,
        Err(refusal) => Err(refusal),
    };
    relay.finish(&mut host)?;
    leftovers::send(&mut host, &request, outcome.as_ref().map(|run| &run.ending))?;
    let last = match outcome {
        Ok(run) if request.session.is_some() => Reply::Ended(run.ending),
        Ok(run) => {
            protocol::write_message(&mut host, &Reply::Ended(run.ending))?;
            protocol::write_frame(&mut host, &run.stdout)?;
            protocol::write_frame(&mut host, &run.stderr)?;
            outputs::send(&mut host, &request)?;
            Reply::Done
        }
        Err(refusal) => Reply::Refused(refusal),
    };
    if request.plan.limits.disk_bytes.is_some() {
        // That frees the disk for the next job, and leaves each kept file with one name, so that it can be moved.
        host.flush()?;
        let _ = empty_folder(Path::new(layout::SCRATCH), Some(KEPT));
    }
    protocol::write_message(&mut host, &last)?;
    host.flush()?;
    // Docker can lose the end of the stream if the container exits first.
    io::copy(&mut orders, &mut io::sink()).map(drop)
}

fn check(request: &Request) -> Result<Enforcer, Refusal> {
    let plan = &request.plan;
    let is_staged = |input: &Input| {
        let found = Path::new(layout::INPUTS).join(&input.name).metadata();
        found.is_ok_and(|found| found.is_dir() == (input.kind == EntryKind::Tree))
    };
    let is_sound = plan.digest() == request.digest
        && plan.job.inputs.iter().all(is_staged)
        && request.secrets.variables.keys().all(|name| plan.environment.contains(name));
    if !is_sound {
        return Err(Refusal::PlanMismatch);
    }
    controls::check(&plan.limits).map_err(Refusal::ControlMissing)
}
