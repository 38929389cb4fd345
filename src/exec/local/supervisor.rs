//! Takes one job through its container. It blocks, on a thread of its own.

use std::fs;
use std::io::{self, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rex_job::{
    Attempt, Cancel, Cause, Completed, Context, Input, JobFailure, JobParts, Limit, Limits, ResolvedImage,
    Result, Status, layout,
};
use rex_sandbox::protocol::{self, Ending, LogBound, Refusal, Request, Session, Typed};
use rex_sandbox::{ContainerDir, ContainerSpec, Provider, WorkerPlan};
use rex_store::{Staged, Store};
use smol::channel;

use super::conversation::Conversation;
use super::explain::{explain, limit_reached};
use super::pool::{Container, Pool};
use super::reply::{BadReply, Receiver};
use super::{large_files, live};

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
    let keep_files = attempt.limits.disk_bytes.is_some() && pool.provider.shares_files();
    let request = request(attempt, cpus, keep_files, None)?;
    let (mut container, staged) = container_with_inputs(pool, store, attempt, cpus)?;

    let batch = store.batch();
    let scratch = keep_files.then(|| container.dir.scratch.clone());
    let receiver = Receiver { attempt, store, batch: &batch, scratch };
    let exchange = Exchange { provider: &*pool.provider, attempt, request, typed: None, cancel };
    let (output, ending) = exchange.converse(&mut container, |reader| {
        let ending = live::read_until_ending(reader, attempt, store, |it| LogBound::of(it, &attempt.limits))?;
        Ok((receiver.read(ending, reader)?, ending))
    })?;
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

/// Runs a session in a container like the job's. Nothing that it writes is read back.
pub fn supervise_session(
    pool: &Arc<Pool>,
    store: &Store,
    attempt: &Attempt,
    cpus: &[usize],
    (session, typed): (Session, channel::Receiver<Typed>),
    cancel: &Cancel,
) -> Result<Ending> {
    let program = session.command.first().map_or("sh", String::as_str);
    // Messages about a program that is missing, or that meets a limit, name this one.
    let named = JobParts { command: vec![program.into()], ..JobParts::default() }.try_into()?;
    let request = request(attempt, cpus, false, Some(session))?;
    let (mut container, _staged) = container_with_inputs(pool, store, attempt, cpus)?;
    add_job_runner(&container.dir).cannot("prepare the shell")?;
    let attempt = &Attempt { spec: Arc::new(named), ..attempt.clone() };
    let exchange = Exchange { provider: &*pool.provider, attempt, request, typed: Some(typed), cancel };
    exchange.converse(&mut container, |reader| {
        live::read_until_ending(reader, attempt, store, |_| LogBound::NONE)
    })
}

/// It lies in the bundle, since scratch may forbid programs.
fn add_job_runner(dir: &ContainerDir) -> io::Result<()> {
    let folder = dir.bundle.join(Path::new(layout::SHELL_PROGRAMS).file_name().unwrap_or_default());
    let runner = folder.join(layout::JOB_RUNNER);
    fs::create_dir(&folder)?;
    fs::write(&runner, format!("#!/bin/sh\n. {}\n", layout::COMMAND))?;
    [folder, runner].iter().try_for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o755)))
}

fn container_with_inputs(
    pool: &Arc<Pool>,
    store: &Store,
    attempt: &Attempt,
    cpus: &[usize],
) -> Result<(Container, Vec<Staged>)> {
    let spec = &container_spec(&attempt.image, &attempt.limits);
    let stage = |dir: &ContainerDir| {
        let folder = dir.bundle.join("inputs");
        let stage_one = |input: &Input| store.stage(input.kind, &input.hash, &folder, &input.name);
        attempt.spec.inputs.iter().map(stage_one).collect::<Result<Vec<_>, _>>()
    };
    let (container, staged) = if large_files::are_likely(store, attempt)? {
        let mut staged = Vec::new();
        let container = pool.make_to_measure(spec, &mut |dir| {
            staged = stage(dir)?;
            large_files::prepare(dir).cannot("make room for the job's files")
        })?;
        (container, staged)
    } else {
        let container = pool.take(spec)?;
        let staged = stage(&container.dir)?;
        (container, staged)
    };
    if spec.has_own_cpus() {
        let list: Vec<_> = cpus.iter().map(usize::to_string).collect();
        write_in_place(&container.dir.cpu_list(), &(list.join(",") + "\n"))
            .cannot("list the job's processors")?;
    }
    Ok((container, staged))
}

/// ext4 flushes a file that is truncated and then written, which takes longer than a small job does.
fn write_in_place(empty_file: &Path, text: &str) -> io::Result<()> {
    io::Write::write_all(&mut fs::File::options().write(true).open(empty_file)?, text.as_bytes())
}

pub fn container_spec(image: &ResolvedImage, limits: &Limits) -> ContainerSpec {
    // The worker enforces these, so jobs that differ only in them can use each other's spares.
    let limits =
        Limits { wall_time_ms: 0, max_input_bytes: 0, max_output_bytes: 0, max_log_bytes: None, ..*limits };
    ContainerSpec { image: image.id.clone(), platform: image.platform, limits, large_files: vec![] }
}

/// The one frame that the worker receives.
fn request(attempt: &Attempt, cpus: &[usize], keep_files: bool, session: Option<Session>) -> Result<Vec<u8>> {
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
        cpus: if container_spec(&attempt.image, limits).has_own_cpus() { cpus.into() } else { Vec::new() },
        keep_files,
        keep: attempt.observation.keep.clone(),
        session,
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

/// What a worker is to be sent.
struct Exchange<'a> {
    provider: &'a dyn Provider,
    attempt: &'a Attempt,
    request: Vec<u8>,
    typed: Option<channel::Receiver<Typed>>,
    cancel: &'a Cancel,
}

impl Exchange<'_> {
    /// Starts the container, sends the request and has `read` read the reply.
    fn converse<T>(
        self,
        container: &mut Container,
        read: impl FnOnce(&mut BufReader<Conversation>) -> Result<T, BadReply>,
    ) -> Result<T> {
        let Self { provider, attempt, request, typed, cancel } = self;
        let process = match &mut container.process {
            Some(process) => process,
            unstarted => unstarted.insert(provider.start(&container.dir)?),
        };
        process.send(&request);
        let time = Duration::from_millis(attempt.limits.wall_time_ms);
        let mut reader = BufReader::with_capacity(64 * 1024, Conversation::new(process, time, typed, cancel));
        let reply = read(&mut reader);
        let Conversation { process, is_late, .. } = reader.into_inner();
        match reply {
            Ok(received) => Ok(received),
            Err(_) if cancel.is_cancelled() => Err(JobFailure::cancelled()),
            Err(BadReply::Refused(refusal)) => Err(explain(attempt, refusal)),
            Err(BadReply::Rejected(failure)) => Err(failure),
            Err(BadReply::Broken) if is_late => Err(explain(attempt, Refusal::Timeout)),
            Err(BadReply::Broken) => {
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
