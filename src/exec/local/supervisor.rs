//! Takes one job through its container. It blocks, on a thread of its own.

use std::fs;
use std::io::{self, BufReader, ErrorKind, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rex_job::{
    Attempt, Cancel, Cause, Completed, Context, Input, JobFailure, Limit, Limits, ResolvedImage, Result,
    Status,
};
use rex_process::{Process, sleep};
use rex_sandbox::protocol::{self, Refusal, Request};
use rex_sandbox::{ContainerDir, ContainerSpec, Provider, WorkerPlan};
use rex_store::{Staged, Store};
use smol::io::AsyncReadExt;

use super::explain::{explain, limit_reached};
use super::large_files;
use super::pool::{Container, Pool};
use super::reply::{self, BadReply, Receiver};

/// Once the program has ended, its time no longer counts. A worker that then falls silent for so long is stuck.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

pub fn supervise(
    pool: &Arc<Pool>,
    store: &Store,
    attempt: &Attempt,
    cpus: &[usize],
    cancel: &Cancel,
) -> Result<Completed> {
    cancel.check()?;
    let stopped = cancel.clone();
    let store = &store.with_stop(move || stopped.is_cancelled());
    let spec = container_spec(&attempt.image, &attempt.limits);
    let cpus = if spec.has_own_cpus() { cpus } else { &[] };
    let keep_files = attempt.limits.disk_bytes.is_some() && pool.provider.shares_files();
    let request = request(attempt, cpus, keep_files)?;

    let (mut container, staged) = container_with_inputs(pool, store, attempt, &spec)?;
    if spec.has_own_cpus() {
        let list: Vec<_> = cpus.iter().map(usize::to_string).collect();
        write_in_place(&container.dir.cpu_list(), &(list.join(",") + "\n"))
            .cannot("list the job's processors")?;
    }

    let batch = store.batch();
    let scratch = keep_files.then(|| container.dir.scratch.clone());
    let receiver = Receiver { attempt, store, batch: &batch, scratch };
    let (output, ending) = converse(&*pool.provider, &mut container, &request, receiver, cancel)?;
    // A result that was made from a damaged input would be cached under the key of the sound one.
    staged.iter().try_for_each(Staged::check_unchanged)?;
    drop(container);
    batch.commit()?;
    Ok(Completed {
        limit_reached: limit_reached(attempt, &output, ending),
        enforcer: ending.enforcer,
        taken_over: None,
        output,
    })
}

fn container_with_inputs(
    pool: &Arc<Pool>,
    store: &Store,
    attempt: &Attempt,
    spec: &ContainerSpec,
) -> Result<(Container, Vec<Staged>)> {
    let stage = |dir: &ContainerDir| {
        let folder = dir.bundle.join("inputs");
        let stage_one = |input: &Input| store.stage(input.kind, &input.hash, &folder, &input.name);
        attempt.spec.inputs.iter().map(stage_one).collect::<Result<Vec<_>, _>>()
    };
    if !large_files::are_likely(store, attempt)? {
        let container = pool.take(spec)?;
        let staged = stage(&container.dir)?;
        return Ok((container, staged));
    }
    let mut staged = Vec::new();
    let container = pool.make_to_measure(spec, &mut |dir| {
        staged = stage(dir)?;
        large_files::prepare(dir).cannot("make room for the job's files")
    })?;
    Ok((container, staged))
}

/// ext4 flushes a file that is truncated and then written, which takes longer than a small job does.
fn write_in_place(empty_file: &std::path::Path, text: &str) -> io::Result<()> {
    io::Write::write_all(&mut fs::File::options().write(true).open(empty_file)?, text.as_bytes())
}

pub fn container_spec(image: &ResolvedImage, limits: &Limits) -> ContainerSpec {
    // The worker enforces these, so jobs that differ only in them can use each other's spares.
    let limits =
        Limits { wall_time_ms: 0, max_input_bytes: 0, max_output_bytes: 0, max_log_bytes: None, ..*limits };
    ContainerSpec { image: image.id.clone(), platform: image.platform, limits, large_files: vec![] }
}

/// The one frame that the worker receives.
fn request(attempt: &Attempt, cpus: &[usize], keep_files: bool) -> Result<Vec<u8>> {
    let Attempt { spec, limits, secrets, .. } = attempt;
    let plan = WorkerPlan {
        job: spec.clone(),
        limits: *limits,
        environment: secrets.variables.keys().cloned().collect(),
    };
    let request = Request {
        digest: plan.digest(),
        plan,
        secrets: (**secrets).clone(),
        image_variables: attempt.image.variables.clone(),
        cpus: cpus.into(),
        keep_files,
    };
    let mut frame = Vec::new();
    protocol::write_message(&mut frame, &request).cannot("encode the request")?;
    if frame.len() as u64 > limits.max_input_bytes {
        let message =
            format!("`{}` has a request of {} bytes, which is too large", spec.program(), frame.len());
        return Err(limits.failure(Limit::Request, message));
    }
    Ok(frame)
}

/// Starts the container, sends the request and reads the reply.
fn converse(
    provider: &dyn Provider,
    container: &mut Container,
    request: &[u8],
    receiver: Receiver,
    cancel: &Cancel,
) -> Result<reply::Received> {
    let attempt = receiver.attempt;
    let process = match &mut container.process {
        Some(process) => process,
        unstarted => unstarted.insert(provider.start(&container.dir)?),
    };
    process.send(request);
    let deadline = Box::pin(sleep(Duration::from_millis(attempt.limits.wall_time_ms)));
    let mut stream = ReplyStream { process, cancel, deadline, is_late: false };
    let reply = receiver.read(&mut BufReader::with_capacity(64 * 1024, &mut stream));
    match reply {
        Ok(received) => Ok(received),
        Err(_) if cancel.is_cancelled() => Err(JobFailure::cancelled()),
        Err(_) if stream.is_late => Err(explain(attempt, Refusal::Timeout)),
        Err(BadReply::Refused(refusal)) => Err(explain(attempt, refusal)),
        Err(BadReply::Rejected(failure)) => Err(failure),
        Err(BadReply::Broken) => {
            let process = stream.process;
            process.close_stdin();
            if was_killed_for_memory(provider, &container.dir) {
                return Err(explain(attempt, Refusal::OutOfMemory));
            }
            let failure = provider.start_failure(process.stderr()).unwrap_or_else(|| {
                Status::WorkerFailed
                    .because("the container ended without a valid reply")
                    .caused_by(Cause::EngineFault)
            });
            Err(failure.quoting(process.stderr()))
        }
    }
}

/// The worker's output as a reader that blocks, until the job is cancelled or late.
struct ReplyStream<'a> {
    process: &'a mut Process,
    cancel: &'a Cancel,
    deadline: Pin<Box<dyn Future<Output = ()>>>,
    is_late: bool,
}

impl Read for ReplyStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let late = async {
            self.deadline.as_mut().await;
            self.is_late = true;
            Err(ErrorKind::TimedOut.into())
        };
        let read = smol::future::or(self.process.read(buffer), late);
        let count = smol::block_on(self.cancel.or(read)).map_err(io::Error::other)?;
        // The worker says nothing before the program has ended.
        self.deadline = Box::pin(sleep(LONGEST_SILENCE));
        count
    }
}

/// Looks for positive evidence in the container's terminal state, for a second at most.
fn was_killed_for_memory(provider: &dyn Provider, dir: &ContainerDir) -> bool {
    let deadline = Instant::now() + Duration::from_secs(1);
    let left = || Some(deadline.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero());
    while let Some(budget) = left() {
        match provider.state(dir, budget.min(Duration::from_millis(250))) {
            Some(state) if state.terminal && state.oom_killed => return true,
            // Neither 137 nor 0 is evidence, but after them the flag may still be on its way.
            Some(state) if state.terminal && !matches!(state.exit_code, Some(0 | 137)) => return false,
            _ => thread::sleep(left().unwrap_or_default().min(Duration::from_millis(50))),
        }
    }
    false
}
