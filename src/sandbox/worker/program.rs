//! Runs the job's program with its streams captured, and ends whatever it leaves running.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rex_job::{Enforcer, Limits};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions, WaitStatus};

use super::streams::Stream;
use super::watcher::Watcher;
use super::{cgroup, command};
use crate::protocol::{Ending, Refusal, Request};

pub struct Run {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn run(request: &Request, enforcer: Enforcer) -> io::Result<Result<Run, Refusal>> {
    let limits = &request.plan.limits;
    let (exits, on_exit) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, on_exit)?;
    let mut command = match command::prepare(request) {
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            return Ok(Err(Refusal::DiskFull));
        }
        prepared => prepared?,
    };
    let mut watcher = Watcher::new(*limits, enforcer);
    let mut child = match spawn(&mut command)? {
        Ok(child) => child,
        Err(refusal) => return Ok(Err(refusal)),
    };
    drop(command);
    let mut streams =
        [Stream::new(child.stdout.take(), None), Stream::new(child.stderr.take(), limits.max_log_bytes)];
    let status = watch(Pid::from_child(&child), &exits, &mut streams, &mut watcher, limits)?;
    end_all_processes();
    // Files in memory count towards the memory limit, so a full space is the deeper cause of a kill.
    if let Err(refusal) = watcher.check_space() {
        return Ok(Err(refusal));
    }
    if enforcer == Enforcer::Cgroup && cgroup::killed_for_memory() {
        return Ok(Err(Refusal::OutOfMemory));
    }
    let [stdout, stderr] = streams.map(Stream::into_bytes);
    Ok(status.map(|status| {
        let (exit_code, signal) = (status.exit_status(), status.terminating_signal());
        let ending = Ending {
            exit_code,
            signal,
            full: watcher.full(),
            pids_exhausted: watcher.ran_out_of_processes(),
            enforcer,
        };
        Run { ending, stdout, stderr }
    }))
}

fn spawn(command: &mut Command) -> io::Result<Result<Child, Refusal>> {
    // The program inherits the higher score, so the kernel kills it first and we live to report that.
    let score = File::options().read(true).write(true).open("/proc/self/oom_score_adj")?;
    let own_score = io::read_to_string(&score)?;
    // A native container's keeper turns huge pages off, which the program would inherit.
    let _ = rustix::thread::disable_transparent_huge_pages(false);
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

/// Captures the streams until the program has exited and they have closed.
fn watch(
    program: Pid,
    mut exits: &UnixStream,
    streams: &mut [Stream; 2],
    watcher: &mut Watcher,
    limits: &Limits,
) -> io::Result<Result<WaitStatus, Refusal>> {
    // The host's deadline comes first. This one holds while the host is suspended.
    let deadline = Instant::now() + Duration::from_millis(limits.wall_time_ms);
    let host = io::stdin();
    let mut status = None;
    loop {
        let [stdout, stderr] = streams.each_ref().map(|stream| stream.pipe.as_ref().map(AsFd::as_fd));
        if let (Some(status), None, None) = (status, stdout, stderr) {
            return Ok(Ok(status));
        }
        let watched = [Some(host.as_fd()), Some(exits.as_fd()), stdout, stderr];
        let [host_left, exited, ready @ ..] = readable(watched, deadline.min(watcher.next_look))?;
        if host_left {
            return Err(ErrorKind::BrokenPipe.into());
        }
        if exited {
            let _ = exits.read(&mut [0; 64])?;
            if let Some(reaped) = reap(program) {
                status = Some(reaped);
                watcher.note_exit();
                // A background process would keep the streams open, and could still change the outputs.
                end_all_processes();
            }
        }
        for (stream, _) in streams.iter_mut().zip(ready).filter(|(_, is_ready)| *is_ready) {
            stream.read()?;
        }
        if streams.iter().map(Stream::counted).sum::<u64>() > limits.max_output_bytes {
            return Ok(Err(Refusal::StreamLimit));
        }
        if let Err(refusal) = watcher.look_if_due() {
            return Ok(Err(refusal));
        }
        if status.is_none() && Instant::now() >= deadline {
            return Ok(Err(Refusal::Timeout));
        }
    }
}

/// Waits for any of the descriptors, and says which can be read. None can if the deadline passed.
fn readable<const N: usize>(watched: [Option<BorrowedFd>; N], deadline: Instant) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        watched.iter().flatten().map(|&fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| {
        let left = deadline.saturating_duration_since(Instant::now()).try_into().ok();
        rustix::event::poll(&mut polled, left.as_ref())
    })?;
    let mut events = polled.iter().map(|fd| !fd.revents().is_empty());
    Ok(watched.map(|entry| entry.is_some() && events.next() == Some(true)))
}

/// Reaps every process that has exited, orphans included, and returns the status of `program`.
fn reap(program: Pid) -> Option<WaitStatus> {
    let mut found = None;
    while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
        if pid == program {
            found = Some(status);
        }
    }
    found
}

pub fn end_all_processes() {
    // `kill(-1)`: every other process in this PID namespace.
    let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
    while matches!(process::wait(WaitOptions::empty()), Ok(_) | Err(Errno::INTR)) {}
}
