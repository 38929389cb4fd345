//! Runs the job's program with its streams captured, and ends whatever it leaves running.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rex_job::{Enforcer, Stream};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions, WaitStatus};

use super::relay::Relay;
use super::result_file::ResultFile;
use super::streams::Capture;
use super::watcher::Watcher;
use super::{cgroup, command, session};
use crate::protocol::{Ending, Refusal, Request};

pub struct Run {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn run(request: &Request, enforcer: Enforcer, relay: &mut Relay) -> io::Result<Result<Run, Refusal>> {
    let limits = &request.plan.limits;
    let (exits, on_exit) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, on_exit)?;
    let mut command = match command::prepare(request) {
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            return Ok(Err(Refusal::DiskFull));
        }
        prepared => prepared?,
    };
    let mut terminal = None;
    if let Some(session) = &request.session {
        (command, terminal) = session::prepare(session, &command, relay)?;
    }
    let result_file = ResultFile::open(request);
    let watcher = Watcher::new(*limits, enforcer);
    let mut child = match spawn(&mut command)? {
        Ok(child) => child,
        Err(refusal) => return Ok(Err(refusal)),
    };
    drop(command);
    let mut most = [None, limits.max_log_bytes];
    if request.session.is_some() {
        session::forward_input(&mut child, terminal.as_ref())?;
        most = [Some(0); 2];
    }
    let stdout = terminal.map(OwnedFd::from).or(child.stdout.take().map(OwnedFd::from));
    let streams = [Capture::new(stdout, most[0]), Capture::new(child.stderr.take(), most[1])];
    let mut program = Program { request, streams, result_file, watcher, relay };
    let mut status = program.watch(Pid::from_child(&child), &exits)?;
    if status.is_err() {
        program.watcher.measure();
        end_all_processes();
        while program.read_streams([None; 3], Instant::now())?.0 {}
    }

    let Program { streams, result_file, mut watcher, relay, .. } = program;
    // Files in memory count towards the memory limit, so a full space is the deeper cause of a kill.
    if let Err(refusal) = watcher.check_space() {
        status = Err(refusal);
    } else if enforcer == Enforcer::Cgroup && cgroup::killed_for_memory() {
        status = Err(Refusal::OutOfMemory);
    }
    relay.used(watcher.final_usage());
    if status.is_err() || !request.secrets.is_empty() {
        result_file.show_rest(relay);
    }
    let [stdout, stderr] = streams.map(Capture::into_bytes);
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
    // rex turns huge pages off for itself, which the program would inherit.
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

/// A program that has been started.
struct Program<'a> {
    request: &'a Request,
    streams: [Capture; 2],
    result_file: ResultFile,
    watcher: Watcher,
    relay: &'a mut Relay,
}

/// A descriptor, and what to wait for. Its other end's closing is always waited for.
type Watched<'a> = Option<(BorrowedFd<'a>, PollFlags)>;

impl Program<'_> {
    /// Captures the streams until the program has exited and they have closed.
    fn watch(&mut self, program: Pid, mut exits: &UnixStream) -> io::Result<Result<WaitStatus, Refusal>> {
        let (limits, is_session) = (&self.request.plan.limits, self.request.session.is_some());
        // The host's deadline comes first. This one holds while the host is suspended.
        let mut deadline = Instant::now() + Duration::from_millis(limits.wall_time_ms);
        let (from_host, to_host) = (io::stdin(), io::stdout());
        // In a session, another thread reads from the host.
        let orders = if is_session { PollFlags::empty() } else { PollFlags::IN };
        let mut status = None;
        loop {
            if let Some(status) = status.filter(|_| self.streams.iter().all(|stream| stream.pipe.is_none())) {
                return Ok(Ok(status));
            }
            self.relay.send()?;
            let others = [
                Some((from_host.as_fd(), orders)),
                Some((exits.as_fd(), PollFlags::IN)),
                self.relay.has_unsent().then_some((to_host.as_fd(), PollFlags::OUT)),
            ];
            let (_, [host_spoke, exited, _]) =
                self.read_streams(others, deadline.min(self.watcher.next_look))?;
            if host_spoke {
                if is_session || rustix::io::read(&from_host, &mut [0])? == 0 {
                    return Err(ErrorKind::BrokenPipe.into());
                }
                deadline = Instant::now();
            }
            if exited {
                let _ = exits.read(&mut [0; 64])?;
                if let Some(reaped) = reap(program) {
                    status = Some(reaped);
                    self.watcher.note_exit();
                    // A background process would keep the streams open, and could still change the outputs.
                    end_all_processes();
                }
            }
            if self.streams.iter().map(Capture::counted).sum::<u64>() > limits.max_output_bytes {
                return Ok(Err(Refusal::StreamLimit));
            }
            if Instant::now() >= self.watcher.next_look {
                self.result_file.preview(self.relay);
                if let Err(refusal) = self.watcher.look() {
                    return Ok(Err(refusal));
                }
                self.watcher.measure_if_due().into_iter().for_each(|usage| self.relay.used(usage));
            }
            if status.is_none() && Instant::now() >= deadline {
                return Ok(Err(Refusal::Timeout));
            }
        }
    }

    /// Waits for a stream or one of `others`. Tells whether a stream was read, and which others are ready.
    fn read_streams(&mut self, others: [Watched; 3], deadline: Instant) -> io::Result<(bool, [bool; 3])> {
        // With nothing else to wait for, the program has ended and there is little left to read.
        let must_wait = others.iter().any(Option::is_some) && self.relay.is_backed_up();
        let [stdout, stderr] = self.streams.each_ref().map(|stream| {
            stream.pipe.as_ref().filter(|_| !must_wait).map(|pipe| (pipe.as_fd(), PollFlags::IN))
        });
        let [stdout, stderr, others @ ..] =
            ready([stdout, stderr, others[0], others[1], others[2]], deadline)?;
        for (stream, is_ready) in Stream::BOTH.into_iter().zip([stdout, stderr]) {
            if is_ready {
                self.streams[stream as usize].read(|bytes| self.relay.printed(stream, bytes))?;
            }
        }
        Ok((stdout || stderr, others))
    }
}

/// Waits for any of the descriptors, and says which are ready. None is if the deadline passed.
fn ready<const N: usize>(watched: [Watched; N], deadline: Instant) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        watched.iter().flatten().map(|&(fd, events)| PollFd::from_borrowed_fd(fd, events)).collect();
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
