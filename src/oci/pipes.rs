//! The pipe supervisor: a subprocess whose streams are served by one `poll`, under a deadline.

use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

/// How much of an engine's standard error is kept.
const STDERR_KEPT: usize = 16 * 1024;
const LARGEST_ANSWER: u64 = 16 << 20;

/// A one-way switch that `poll` can wait for.
#[derive(Debug)]
pub struct Latch(OwnedFd);

impl Latch {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    pub fn release(&self) {
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

impl AsFd for Latch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Waits for any of the events, and says which happened. None did if the deadline passed.
pub fn poll<const N: usize>(
    watched: [Option<(BorrowedFd, PollFlags)>; N],
    deadline: Option<Instant>,
) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        watched.iter().flatten().map(|&(fd, on)| PollFd::from_borrowed_fd(fd, on)).collect();
    rustix::io::retry_on_intr(|| {
        let left = deadline.and_then(|end| end.saturating_duration_since(Instant::now()).try_into().ok());
        rustix::event::poll(&mut polled, left.as_ref())
    })?;
    let mut events = polled.iter().map(|fd| !fd.revents().is_empty());
    Ok(watched.map(|entry| entry.is_some() && events.next() == Some(true)))
}

pub fn readable<'a>(fd: Option<&'a impl AsFd>) -> Option<(BorrowedFd<'a>, PollFlags)> {
    fd.map(|fd| (fd.as_fd(), PollFlags::IN))
}

/// Gives a pipe that `bytes` would fill more room, so that its two ends take turns less often.
/// Others stay small, because the kernel rations each user's pipe memory.
pub fn widen_for(bytes: u64, pipe: impl AsFd) {
    if bytes >= 64 * 1024 {
        let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
    }
}

/// A subprocess in a process group of its own, so that Ctrl-C reaches us and not it.
/// It is killed when dropped.
#[derive(Debug)]
pub struct Process {
    child: Child,
    stderr: Vec<u8>,
}

/// What a finished subprocess printed.
pub struct Answer {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs a short command to its end.
pub fn ask(command: &mut Command, timeout: Duration) -> io::Result<Answer> {
    let deadline = Instant::now() + timeout;
    let mut process = Process::spawn(command)?;
    process.close_stdin();
    let mut stdout = Vec::new();
    process.exchange(&[], deadline, [None; 2]).take(LARGEST_ANSWER).read_to_end(&mut stdout)?;
    let succeeded = process.wait(deadline)?.success();
    Ok(Answer { succeeded, stdout, stderr: process.said().into() })
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let process = Self { child, stderr: Vec::new() };
        if let Some(stdin) = &process.child.stdin {
            rustix::io::ioctl_fionbio(stdin, true)?;
        }
        Ok(process)
    }

    /// Standard output as a reader, which meanwhile sends `request` and drains standard error.
    pub fn exchange<'a>(
        &'a mut self,
        request: &'a [u8],
        deadline: Instant,
        stops: [Option<BorrowedFd<'a>>; 2],
    ) -> Exchange<'a> {
        Exchange { process: self, request, deadline, stops, interruption: None }
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Discards what is left of standard output, and waits for the exit.
    pub fn wait(&mut self, deadline: Instant) -> io::Result<ExitStatus> {
        io::copy(&mut self.exchange(&[], deadline, [None; 2]), &mut io::sink())?;
        // A process closes its streams a moment before it can be reaped.
        let mut pause = Duration::from_micros(100);
        loop {
            self.said();
            match self.child.try_wait()? {
                Some(status) => return Ok(status),
                None if Instant::now() >= deadline => return Err(ErrorKind::TimedOut.into()),
                None => thread::sleep(pause),
            }
            pause = (pause + pause / 4).min(Duration::from_millis(20));
        }
    }

    /// The start of what it has printed on standard error so far.
    pub fn said(&mut self) -> &[u8] {
        let is_ready = |process: &Self| poll([readable(process.child.stderr.as_ref())], Some(Instant::now()));
        while self.stderr.len() < STDERR_KEPT
            && matches!(is_ready(self), Ok([true]))
            && self.drain_stderr().is_ok()
        {}
        &self.stderr
    }

    fn drain_stderr(&mut self) -> io::Result<()> {
        let mut chunk = [0; 4096];
        let count = self.child.stderr.as_mut().map_or(Ok(0), |stderr| stderr.read(&mut chunk))?;
        if count == 0 {
            self.child.stderr = None;
        }
        self.stderr.extend(chunk[..count].iter().take(STDERR_KEPT - self.stderr.len()));
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Until the child is reaped, its ID cannot name another process group.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Why an [`Exchange`] stopped early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruption {
    Deadline,
    Stopped,
}

pub struct Exchange<'a> {
    process: &'a mut Process,
    request: &'a [u8],
    deadline: Instant,
    stops: [Option<BorrowedFd<'a>>; 2],
    pub interruption: Option<Interruption>,
}

impl Exchange<'_> {
    fn interrupt(&mut self, why: Interruption) -> io::Result<usize> {
        self.interruption = Some(why);
        Err(ErrorKind::TimedOut.into())
    }

    fn send(&mut self) -> io::Result<()> {
        let Some(stdin) = &self.process.child.stdin else { return Ok(()) };
        match rustix::io::write(stdin, self.request) {
            Ok(count) => self.request = &self.request[count..],
            Err(Errno::AGAIN | Errno::INTR) => {}
            // Whatever ended the process shows in its reply.
            Err(Errno::PIPE) => self.request = &[],
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

impl Read for Exchange<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let Child { stdin, stdout, stderr, .. } = &mut self.process.child;
            let Some(stdout) = stdout else { return Ok(0) };
            let sending = stdin.as_ref().filter(|_| !self.request.is_empty());
            let watched = [
                readable(self.stops[0].as_ref()),
                readable(self.stops[1].as_ref()),
                sending.map(|stdin| (stdin.as_fd(), PollFlags::OUT)),
                readable(stderr.as_ref()),
                readable(Some(stdout)),
            ];
            match poll(watched, Some(self.deadline))? {
                [true, ..] | [_, true, ..] => return self.interrupt(Interruption::Stopped),
                _ if Instant::now() >= self.deadline => return self.interrupt(Interruption::Deadline),
                [_, _, true, ..] => self.send()?,
                [.., true, false] => self.process.drain_stderr()?,
                [.., true] => return stdout.read(buffer).inspect(|&count| widen_for(count as u64, &*stdout)),
                _ => {}
            }
        }
    }
}
