//! The first process of every container: it checks its plan and its confinement, runs the program,
//! and sends back what the program left.

pub(crate) mod cgroup;
mod controls;
mod outputs;
mod program;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::{env, process};

pub(crate) use self::controls::own_status;
use crate::plan::{self, WORKER_PROTOCOL};
use crate::protocol::{self, Refusal, Reply, Request};
use crate::{job::InputKind, layout};

/// Above any policy's `max_input_bytes`, which the host enforces.
const LARGEST_REQUEST: u64 = 128 << 20;

/// If this process was started as a container's worker, does that work and exits.
///
/// A program that runs jobs calls this first in `main`, unless `REX_WORKER` names a `rex` binary.
pub fn run_if_requested() {
    let name = env::args_os().next().unwrap_or_default();
    // Only as the first process of a PID namespace may it signal every process that it can see.
    if Path::new(&name) == Path::new(layout::BUNDLE).join(layout::WORKER_NAME) && process::id() == 1 {
        process::exit(i32::from(serve().is_err()));
    }
}

fn serve() -> io::Result<()> {
    let request = protocol::read_message(&mut io::stdin(), LARGEST_REQUEST)?;
    let mut host =
        BufWriter::with_capacity(64 * 1024, File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let outcome = match check(&request) {
        Ok(()) => program::run(&request)?,
        Err(refusal) => Err(refusal),
    };
    match outcome {
        Ok(run) => {
            protocol::write_message(&mut host, &Reply::Ended(run.ending))?;
            protocol::write_frame(&mut host, &run.stdout)?;
            protocol::write_frame(&mut host, &run.stderr)?;
            outputs::send(&mut host, &request.plan.job.outputs)?;
            protocol::write_message(&mut host, &Reply::Done)?;
        }
        Err(refusal) => protocol::write_message(&mut host, &Reply::Refused(refusal))?,
    }
    host.flush()?;
    // Docker can lose the end of the stream if the container exits first.
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}

fn check(request: &Request) -> Result<(), Refusal> {
    let plan = &request.plan;
    let is_staged = |input: &plan::Input| {
        let found = Path::new(layout::INPUTS).join(&input.name).metadata();
        found.is_ok_and(|found| found.is_dir() == (input.kind == InputKind::Tree))
    };
    let sound = plan.schema_version == WORKER_PROTOCOL
        && plan::digest(plan) == request.digest
        && plan.job.validate().is_ok()
        && plan.job.inputs.iter().all(is_staged)
        && request.environment.keys().all(|name| plan.environment.contains(name));
    if !sound {
        return Err(Refusal::PlanMismatch);
    }
    controls::first_missing(&plan.resources).map_or(Ok(()), |control| Err(Refusal::ControlMissing(control)))
}
