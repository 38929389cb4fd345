//! Runs the job's program with its streams captured, and ends whatever it leaves running.

use std::fs::{self, File};
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions, WaitStatus};

use super::cgroup;
use crate::job::OutputKind;
use crate::layout;
use crate::pipes::{poll, readable};
use crate::protocol::{Ending, Refusal, Request};

pub struct Run {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn run(request: &Request) -> io::Result<Result<Run, Refusal>> {
    let (exits, on_exit) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, on_exit)?;
    let mut child = match spawn(&mut prepare(request)?)? {
        Ok(child) => child,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
    let mut streams = pipes.map(|pipe| Stream { pipe: pipe.map(PipeReader::from), captured: Vec::new() });
    let status = watch(Pid::from_child(&child), &exits, &mut streams, request)?;
    end_all_processes();
    if cgroup::killed_for_memory() {
        return Ok(Err(Refusal::OutOfMemory));
    }
    let [stdout, stderr] = streams.map(|stream| stream.captured);
    let scratch_full = rustix::fs::statvfs(layout::SCRATCH)?.f_bavail == 0;
    Ok(status.map(|status| {
        let (exit_code, signal) = (status.exit_status(), status.terminating_signal());
        let ending = Ending { exit_code, signal, scratch_full, pids_exhausted: cgroup::refused_a_fork() };
        Run { ending, stdout, stderr }
    }))
}

fn prepare(request: &Request) -> io::Result<Command> {
    let job = &request.plan.job;
    let words = job.revealed_command(request.secrets.iter().map(String::as_str));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(layout::WORKING_DIRECTORY);
    command.env_clear().envs(layout::ENVIRONMENT).envs(&request.environment);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    [layout::WORKING_DIRECTORY, layout::HOME, layout::OUTPUTS].into_iter().try_for_each(fs::create_dir)?;
    for output in &job.outputs {
        let path = Path::new(layout::OUTPUTS).join(&output.name);
        match output.kind {
            OutputKind::Numbered | OutputKind::Tree => fs::create_dir(path)?,
            OutputKind::Stdout => drop(command.stdout(File::create(path)?)),
            OutputKind::Single | OutputKind::Any => {}
        }
    }
    Ok(command)
}

fn spawn(command: &mut Command) -> io::Result<Result<Child, Refusal>> {
    // The program inherits the higher score, so the kernel kills it first and we live to report that.
    let score = File::options().read(true).write(true).open("/proc/self/oom_score_adj")?;
    let own_score = io::read_to_string(&score)?;
    // The program has our user ID; this keeps it out of our memory, environment and descriptors.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    score.write_all_at(b"1000", 0)?;
    let child = command.spawn();
    score.write_all_at(own_score.as_bytes(), 0)?;
    Ok(child.map_err(|error| match error.kind() {
        ErrorKind::NotFound => Refusal::ProgramMissing,
        ErrorKind::ArgumentListTooLong => Refusal::CommandTooLong,
        _ => Refusal::ProgramNotStarted,
    }))
}

struct Stream {
    pipe: Option<PipeReader>,
    captured: Vec<u8>,
}

impl Stream {
    fn read(&mut self) -> io::Result<()> {
        let mut chunk = [0; 16 * 1024];
        match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))? {
            0 => self.pipe = None,
            count => self.captured.extend(&chunk[..count]),
        }
        Ok(())
    }
}

/// Captures the streams until the program has exited and they have closed.
fn watch(
    program: Pid,
    mut exits: &UnixStream,
    streams: &mut [Stream; 2],
    request: &Request,
) -> io::Result<Result<WaitStatus, Refusal>> {
    let limits = request.plan.limits;
    // The host's deadline comes first. This one holds while the host is suspended.
    let deadline = Instant::now() + Duration::from_millis(limits.wall_time_ms);
    let (host, mut status) = (io::stdin(), None);
    loop {
        let [stdout, stderr] = streams.each_ref().map(|stream| readable(stream.pipe.as_ref()));
        if let (Some(status), None, None) = (status, stdout, stderr) {
            return Ok(Ok(status));
        }
        let [host_left, exited, ready @ ..] =
            poll([readable(Some(&host)), readable(Some(exits)), stdout, stderr], Some(deadline))?;
        if host_left {
            return Err(ErrorKind::BrokenPipe.into());
        }
        if exited {
            let _ = exits.read(&mut [0; 64])?;
            if let Some(reaped) = reap(program) {
                status = Some(reaped);
                // A background process would keep the streams open, and could still change the outputs.
                end_all_processes();
            }
        }
        streams
            .iter_mut()
            .zip(ready)
            .filter(|(_, ready)| *ready)
            .try_for_each(|(stream, _)| stream.read())?;
        if streams.iter().map(|stream| stream.captured.len() as u64).sum::<u64>() > limits.max_output_bytes {
            return Ok(Err(Refusal::StreamLimit));
        }
        if Instant::now() >= deadline {
            return Ok(Err(Refusal::Timeout));
        }
    }
}

/// Reaps every process that has exited, orphans included, and returns the status of `program`.
fn reap(program: Pid) -> Option<WaitStatus> {
    let exited = std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok()?);
    exited.fold(None, |found, (pid, status)| if pid == program { Some(status) } else { found })
}

fn end_all_processes() {
    // `kill(-1)`: every other process in this PID namespace.
    let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
    while matches!(process::wait(WaitOptions::empty()), Ok(_) | Err(Errno::INTR)) {}
}
