//! The host's end of a worker's streams.

use std::io::{self, BufReader, ErrorKind, Read};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use rex_job::Cancel;
use rex_process::{Process, sleep};
use rex_sandbox::protocol::{self, Typed};
use smol::channel::Receiver;
use smol::io::AsyncRead;
use smol::stream::Stream;

use super::live::Timed;

/// How long a worker whose time is up has to end its program, and send the last of its log.
const LAST_WORDS: Duration = Duration::from_secs(5);
/// Once the program has ended, its time no longer counts. A worker that then falls silent for so long is stuck.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

/// The worker's output as a reader that blocks, until the job is cancelled or late.
pub struct Conversation<'a> {
    pub process: &'a mut Process,
    pub is_late: bool,
    /// In a session, what is still to be sent.
    typed: Option<Pin<Box<Receiver<Typed>>>>,
    cancel: &'a Cancel,
    deadline: Pin<Box<dyn Future<Output = ()>>>,
    has_spoken: bool,
    has_ended: bool,
}

impl<'a> Conversation<'a> {
    pub fn new(
        process: &'a mut Process,
        time: Duration,
        typed: Option<Receiver<Typed>>,
        cancel: &'a Cancel,
    ) -> Self {
        let (typed, deadline) = (typed.map(Box::pin), Box::pin(sleep(time)));
        Self { process, is_late: false, typed, cancel, deadline, has_spoken: false, has_ended: false }
    }

    fn poll(&mut self, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            // Keys go first, or Ctrl-C could not stop a flood.
            self.send_typed(context);
            let was_sending = self.process.has_unsent();
            if let Poll::Ready(count) = Pin::new(&mut *self.process).poll_read(context, buffer) {
                self.has_spoken = true;
                return Poll::Ready(count);
            }
            if was_sending && !self.process.has_unsent() {
                continue;
            }
            std::task::ready!(self.deadline.as_mut().poll(context));
            let can_answer = self.has_spoken && !self.has_ended && !self.is_late;
            self.is_late = true;
            self.deadline = Box::pin(sleep(if can_answer { LAST_WORDS } else { Duration::ZERO }));
            if !can_answer {
                return Poll::Ready(Err(ErrorKind::TimedOut.into()));
            }
            self.process.send(protocol::TIME_IS_UP);
        }
    }

    fn send_typed(&mut self, context: &mut Context) {
        while !self.process.has_unsent()
            && let Some(typed) = &mut self.typed
            && let Poll::Ready(Some(typed)) = typed.as_mut().poll_next(context)
        {
            self.process.send(&typed.to_frame());
        }
    }
}

impl Read for Conversation<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            self.deadline = Box::pin(sleep(LONGEST_SILENCE));
        }
        let cancel = self.cancel;
        let read = smol::future::poll_fn(|context| self.poll(context, buffer));
        smol::block_on(cancel.or(read)).map_err(io::Error::other)?
    }
}

impl Timed for BufReader<Conversation<'_>> {
    fn stop_clock(&mut self) {
        self.get_mut().has_ended = true;
    }
}
