//! Takes one planned job through its container, and names what went wrong if it fails.

use std::io::BufReader;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rex_store::Store;

use crate::error::{Context, JobError, Result, Status};
use crate::job::ToolExecution;
use crate::pipes::{Interruption, Latch, Process};
use crate::planned::PlannedJob;
use crate::protocol::{Control, Ending, Refusal};
use crate::provider::{Provider, Shape, Site};
use crate::reply::{self, Fault};
use crate::session::{Container, Session};
use crate::staging;

/// A program that ran to its end.
#[derive(Debug)]
pub struct Completed {
    pub execution: ToolExecution,
    /// Set if it ran into the bound on scratch or on processes, which a program may or may not survive.
    pub limit_reached: Option<JobError>,
}

pub fn supervise(
    session: &Arc<Session>,
    store: &Store,
    job: &PlannedJob,
    abandoned: &Latch,
) -> Result<Completed> {
    let plan = job.plan();
    plan.verify(session.provider)?;
    let request = job.request()?;
    let container = session.container(&Shape { image: plan.image.clone(), resources: plan.policy.resources });
    // The probe ran beside the creation, and explains a failure better.
    session.probed()?;
    let mut container = container?;
    let staged = staging::stage_inputs(store, &container.site, &plan.worker.job.inputs)?;
    let batch = store.batch();
    let stops = [Some(session.closing()), Some(abandoned.as_fd())];
    let read = |reader: &mut dyn std::io::Read| reply::read(reader, &plan.worker, store, &batch);
    let (execution, ending) = converse(session, &mut container, job, (&request, stops), read)?;
    staged.iter().try_for_each(rex_store::Staged::check_unchanged)?;
    batch.commit()?;
    let limit_reached = limit_reached(job, &execution, ending);
    Ok(Completed { execution, limit_reached })
}

/// Starts the container, sends the request and reads the reply, all within the wall time.
fn converse<T>(
    session: &Session,
    container: &mut Container,
    job: &PlannedJob,
    (request, stops): (&[u8], [Option<BorrowedFd>; 2]),
    read: impl FnOnce(&mut dyn std::io::Read) -> Result<T, Fault>,
) -> Result<T> {
    let provider = session.provider.provider();
    let deadline = Instant::now() + Duration::from_millis(job.plan().policy.limits.wall_time_ms);
    let process = Process::spawn(&mut provider.attach(&container.site)).cannot("start the container")?;
    let process = container.attached.insert(process);
    let mut exchange = process.exchange(request, deadline, stops);
    let reply = read(&mut BufReader::with_capacity(256 * 1024, &mut exchange));
    match (reply, exchange.interruption) {
        (Ok(reply), _) => Ok(reply),
        (_, Some(Interruption::Stopped)) => Err(JobError::cancelled()),
        (_, Some(Interruption::Deadline)) => Err(explain(job, Refusal::Timeout)),
        (Err(Fault::Refused(refusal)), _) => Err(explain(job, refusal)),
        (Err(Fault::FilesTooLarge), _) => Err(job.outgrew(
            Status::OutputLimit,
            "wrote output files larger than its scratch space",
            "resources.scratch_bytes",
        )),
        (Err(Fault::Rejected(error)), _) => Err(error),
        (Err(Fault::Broken), _) => {
            process.close_stdin();
            if was_killed_for_memory(provider, &container.site) {
                return Err(explain(job, Refusal::OutOfMemory));
            }
            let error = if provider.failed_to_start(process.said()) {
                Status::BackendUnavailable.because("the engine could not start the container")
            } else {
                Status::WorkerFailed.because("the container ended without a valid reply")
            };
            Err(error.hint("run `rex doctor`").quoting(process.said()))
        }
    }
}

/// Looks for positive evidence in the container's terminal state, for a second at most.
fn was_killed_for_memory(provider: &dyn Provider, site: &Site) -> bool {
    let deadline = Instant::now() + Duration::from_secs(1);
    let left = || Some(deadline.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero());
    while let Some(budget) = left() {
        match provider.final_state(site, budget.min(Duration::from_millis(250))) {
            Some(state) if state.terminal && state.oom_killed => return true,
            // Neither 137 nor 0 is evidence, but after them the flag may still be on its way.
            Some(state) if state.terminal && !matches!(state.exit_code, Some(0 | 137)) => return false,
            _ => thread::sleep(left().unwrap_or_default().min(Duration::from_millis(50))),
        }
    }
    false
}

fn limit_reached(job: &PlannedJob, execution: &ToolExecution, ending: Ending) -> Option<JobError> {
    let failed = execution.exit_code != Some(0);
    // Many programs delete what they could not finish, which hides that scratch was full.
    let complains = || String::from_utf8_lossy(&execution.stderr).contains("No space left on device");
    if ending.scratch_full || (failed && complains()) {
        Some(job.outgrew(Status::ResourceLimit, "filled its scratch space", "resources.scratch_bytes"))
    } else if failed && ending.pids_exhausted {
        Some(job.outgrew(Status::ResourceLimit, "ran out of processes and threads", "resources.pids"))
    } else {
        None
    }
}

fn explain(job: &PlannedJob, refusal: Refusal) -> JobError {
    let program = job.program();
    match refusal {
        Refusal::Timeout => job.outgrew(Status::Timeout, "ran out of time", "limits.wall_time_ms"),
        Refusal::OutOfMemory => {
            job.outgrew(Status::ResourceLimit, "ran out of memory", "resources.memory_bytes")
        }
        Refusal::StreamLimit => {
            job.outgrew(Status::OutputLimit, "printed too much", "limits.max_output_bytes")
        }
        Refusal::CommandTooLong => {
            Status::InvalidInput.because(format!("the arguments of `{program}` are more than Linux allows"))
        }
        Refusal::ProgramMissing => {
            Status::WorkerFailed.because(format!("the image has no program `{program}`")).hint(format!(
                "add its package with `rex image build {} --package PACKAGE`",
                job.tool().unwrap_or("NAME")
            ))
        }
        Refusal::ProgramNotStarted => Status::WorkerFailed
            .because(format!("`{program}` cannot be executed"))
            .hint("only the image's own programs can; give a script to its interpreter as an argument"),
        Refusal::PlanMismatch => Status::WorkerFailed
            .because("the worker refused a plan that does not match its digest or its inputs")
            .hint("run `rex doctor`"),
        Refusal::ControlMissing(control) => Status::BackendUnavailable
            .because(format!("the engine did not apply {}, so the program was not run", describe(control)))
            .hint("run `rex doctor`"),
    }
}

fn describe(control: Control) -> &'static str {
    match control {
        Control::User => "the unprivileged user",
        Control::Capabilities => "the dropping of capabilities",
        Control::NoNewPrivileges => "no-new-privileges",
        Control::Seccomp => "a seccomp filter",
        Control::ReadOnlyMounts => "the read-only mounts",
        Control::Scratch => "the bounds on scratch space",
        Control::Memory => "the limit on memory and swap",
        Control::Cpu => "the CPU quota",
        Control::Pids => "the limit on processes",
    }
}
