//! rex's end of the connection to its keeper.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rex_process::Process;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use super::Order;
use super::messages::{self, Request};
use crate::protocol;
use crate::provider::State;

pub struct Link {
    socket: OwnedFd,
    /// Dropping it kills the keeper, which by then has no container left.
    _keeper: Process,
}

impl Link {
    pub fn open(keeper: &mut Command) -> io::Result<Self> {
        let (socket, theirs) = messages::socket_pair()?;
        let keeper = Process::spawn(keeper.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()))?;
        Ok(Self { socket, _keeper: keeper })
    }

    /// False once something has killed the keeper.
    pub fn is_open(&self) -> bool {
        events(&self.socket, Duration::ZERO).is_empty()
    }
}

/// A container that the keeper has been asked to start.
pub struct Kept {
    link: Arc<Link>,
    name: String,
    /// See [`Request::Start`].
    ending: PipeReader,
}

impl Kept {
    /// Also gives the streams of the container's worker.
    pub fn start(link: Arc<Link>, order: &Order) -> io::Result<(Self, Process)> {
        let ((their_stdin, stdin), (stdout, their_stdout)) = (io::pipe()?, io::pipe()?);
        let ((stderr, their_stderr), (ending, their_ending)) = (io::pipe()?, io::pipe()?);
        let mut process = Process::attach(stdin.into(), stdout.into(), stderr.into())?;
        let mut frame = Vec::new();
        protocol::write_message(&mut frame, order)?;
        process.send(&frame);

        let name = order.dir.name.clone();
        let request = Request::Start { name: name.clone(), cgroup: order.cgroup.clone() };
        let theirs = [their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd(), their_ending.as_fd()];
        messages::send(&link.socket, &request, &theirs)?;
        Ok((Self { link, name, ending }, process))
    }

    pub fn kill(&self) {
        // A keeper that cannot be told has died, and its containers with it.
        let _ = messages::send(&self.link.socket, &Request::Kill { name: self.name.clone() }, &[]);
    }

    /// `None` if the container is still there after `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<State> {
        let events = events(&self.ending, timeout);
        let state = State { terminal: true, oom_killed: events.contains(PollFlags::IN), exit_code: None };
        (!events.is_empty()).then_some(state)
    }
}

/// Waits until there is something to read, or the other end is closed.
fn events(descriptor: impl AsFd, timeout: Duration) -> PollFlags {
    let mut watched = [PollFd::new(&descriptor, PollFlags::IN)];
    let _ = retry_on_intr(|| poll(&mut watched, timeout.try_into().ok().as_ref()));
    watched[0].revents()
}
