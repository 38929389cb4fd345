//! A subprocess whose streams are all served together, and which is never left running.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::pin::Pin;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::task::{Context, Poll};
use std::time::Duration;

use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};
use smol::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use smol::{Async, Timer, future};

use crate::{start_threads, within};

/// How much of the end of standard error is kept.
const STDERR_KEPT: usize = 16 * 1024;
const LARGEST_ANSWER: u64 = 16 << 20;

/// It has a process group of its own, so that Ctrl-C reaches us and not it, and our signals reach all that it
/// started. It is killed when dropped.
///
/// Reading it gives its standard output. Meanwhile its input is sent, and its standard error is drained.
#[derive(Debug)]
pub struct Process {
    /// `None` if another process is its parent.
    child: Option<Child>,
    /// Becomes readable when the process exits. Linux has had these since 5.3.
    pidfd: Option<Async<OwnedFd>>,
    stdin: Option<Async<ChildStdin>>,
    stdout: Option<Async<ChildStdout>>,
    stderr: Option<Async<ChildStderr>>,
    input: Vec<u8>,
    sent: usize,
    close_after_input: bool,
    stderr_tail: Vec<u8>,
}

/// What a finished subprocess printed.
pub struct Answer {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Makes all three streams pipes.
pub fn piped(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
}

/// Runs a short command to its end, and blocks until then.
pub fn ask(command: &mut Command, timeout: Duration) -> io::Result<Answer> {
    let mut process = Process::spawn(piped(command).stdin(Stdio::null()))?;
    let answer = async {
        let mut stdout = Vec::new();
        (&mut process).take(LARGEST_ANSWER).read_to_end(&mut stdout).await?;
        let succeeded = process.wait().await?.success();
        Ok(Answer { succeeded, stdout, stderr: process.stderr().into() })
    };
    smol::block_on(within(timeout, answer)).unwrap_or_else(|| Err(ErrorKind::TimedOut.into()))
}

/// Gives a pipe that `bytes` would fill more room, so that its two ends take turns less often.
/// Others stay small, because the kernel rations each user's pipe memory.
pub fn widen_for(bytes: u64, pipe: impl AsFd) {
    if bytes >= 64 * 1024 {
        let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
    }
}

impl Process {
    /// Serves those of the command's streams that are pipes.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        start_threads()?;
        let mut child = command.process_group(0).spawn()?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let pidfd = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();
        let mut process = Self::new(Some(child));
        process.pidfd = pidfd.map(Async::new).transpose()?;
        process.with_streams(stdin, stdout, stderr)
    }

    /// Serves the streams of a process that another has started, and whose ending is that other's business.
    /// It counts as having exited, with success, when its standard output ends.
    pub fn attach(stdin: OwnedFd, stdout: OwnedFd, stderr: OwnedFd) -> io::Result<Self> {
        start_threads()?;
        Self::new(None).with_streams(Some(stdin.into()), Some(stdout.into()), Some(stderr.into()))
    }

    fn new(child: Option<Child>) -> Self {
        Self {
            child,
            pidfd: None,
            stdin: None,
            stdout: None,
            stderr: None,
            input: Vec::new(),
            sent: 0,
            close_after_input: false,
            stderr_tail: Vec::new(),
        }
    }

    fn with_streams(
        mut self,
        stdin: Option<ChildStdin>,
        stdout: Option<ChildStdout>,
        stderr: Option<ChildStderr>,
    ) -> io::Result<Self> {
        self.stdin = stdin.map(Async::new).transpose()?;
        self.stdout = stdout.map(Async::new).transpose()?;
        self.stderr = stderr.map(Async::new).transpose()?;
        Ok(self)
    }

    /// Queues bytes for its standard input, and sends what fits at once.
    pub fn send(&mut self, bytes: &[u8]) {
        self.input.drain(..std::mem::take(&mut self.sent));
        self.input.extend(bytes);
        self.serve_now();
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.input.len()
    }

    /// As `send`, and closes its standard input after the bytes.
    pub fn send_last(&mut self, bytes: &[u8]) {
        self.close_after_input = true;
        self.send(bytes);
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// The end of what it has printed on standard error so far.
    pub fn stderr(&mut self) -> &[u8] {
        self.serve_now();
        &self.stderr_tail
    }

    /// Waits for the exit, and discards what it prints on standard output meanwhile.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.run(|_| Ok(())).await
    }

    /// Waits for the exit, and gives `on_stdout` all that it printed before that.
    /// Something that it started may hold the pipes open, so their end is not waited for.
    pub async fn run(
        &mut self,
        mut on_stdout: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<ExitStatus> {
        /// No pipe holds more.
        const PIPE_CHUNKS: usize = 64;
        let must_poll = self.child.is_some() && self.pidfd.is_none();
        let mut tick = must_poll.then(|| Timer::interval(Duration::from_millis(2)));
        let mut chunk = vec![0; 16 * 1024];
        future::poll_fn(|context| {
            // The exit is looked for first, so that all that came before it is in the pipes.
            let status = self.child.as_mut().map_or(Ok(None), Child::try_wait)?;
            let mut is_drained = false;
            for _ in 0..PIPE_CHUNKS {
                match Pin::new(&mut *self).poll_read(context, &mut chunk)? {
                    Poll::Ready(count @ 1..) => on_stdout(&chunk[..count])?,
                    Poll::Ready(_) if self.child.is_none() => return Poll::Ready(Ok(ExitStatus::default())),
                    _ => {
                        is_drained = true;
                        break;
                    }
                }
            }
            if let Some(status) = status {
                return Poll::Ready(Ok(status));
            }
            let has_exited = self.pidfd.as_ref().is_some_and(|pidfd| pidfd.poll_readable(context).is_ready());
            let has_ticked = tick.as_mut().is_some_and(|tick| Pin::new(tick).poll(context).is_ready());
            if has_exited || has_ticked || !is_drained {
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await
    }

    /// Signals its whole group, unless it has ended.
    pub fn signal(&mut self, signal: Signal) {
        // Until the child is reaped, its ID cannot name another process group.
        if let Some(child) = &mut self.child
            && let Ok(None) = child.try_wait()
        {
            let _ = kill_process_group(Pid::from_child(child), signal);
        }
    }

    /// Asks it to stop, and makes it stop after `patience`.
    pub async fn terminate(&mut self, patience: Duration) {
        for signal in [Signal::TERM, Signal::KILL] {
            self.signal(signal);
            within(patience, self.wait()).await;
        }
    }

    fn serve_now(&mut self) {
        self.serve(&mut Context::from_waker(std::task::Waker::noop()));
    }

    /// Sends input and drains standard error, as far as that goes without waiting.
    fn serve(&mut self, context: &mut Context) {
        while let Some(stdin) = self.stdin.as_mut().filter(|_| self.sent < self.input.len()) {
            match Pin::new(stdin).poll_write(context, &self.input[self.sent..]) {
                Poll::Ready(Ok(count)) => self.sent += count,
                // Whatever ended the process shows in its reply or its status.
                Poll::Ready(Err(_)) => self.stdin = None,
                Poll::Pending => break,
            }
        }
        if self.close_after_input && self.sent == self.input.len() {
            self.stdin = None;
        }
        let mut chunk = [0; 4096];
        for _ in 0..32 {
            let Some(stderr) = &mut self.stderr else { return };
            match Pin::new(stderr).poll_read(context, &mut chunk) {
                Poll::Ready(Ok(count @ 1..)) => self.stderr_tail.extend(&chunk[..count]),
                Poll::Ready(_) => self.stderr = None,
                Poll::Pending => return,
            }
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_KEPT));
        }
        // A flood is always ready to be read, and must not keep a deadline from being seen.
        context.waker().wake_by_ref();
    }
}

impl AsyncRead for Process {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.serve(context);
        let Some(stdout) = &mut self.stdout else { return Poll::Ready(Ok(0)) };
        let count = std::task::ready!(Pin::new(&mut *stdout).poll_read(context, buffer))?;
        widen_for(count as u64, &*stdout);
        Poll::Ready(Ok(count))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.as_mut().map(Child::wait);
    }
}
