//! Tells the host what the program prints and uses, while it runs.
//!
//! No write blocks, since the worker must go on enforcing limits while the host is slow or suspended.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use rex_job::{Mask, Redactor, Stream, Usage};
use rustix::io::{Errno, ioctl_fionbio};

use crate::protocol::{self, LARGEST_CHUNK, LogBound, Reply, Request};

/// The shortest and the longest pause between two messages. A short job has none before its reply.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(100));
/// With so much unsent, the program must wait for the host, unless that has read nothing for a while.
const BACKLOG: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Relay {
    feeds: [Feed; 2],
    usage: Option<Usage>,
    /// Frames, of which the first `sent` bytes have gone.
    outbox: Vec<u8>,
    sent: usize,
    start: Instant,
    next_message: Instant,
    last_write: Option<Instant>,
    /// All of it is sent, and at once.
    is_session: bool,
}

struct Feed {
    redactor: Redactor,
    /// Its `head` is what is left of that.
    bound: LogBound,
    waiting: Vec<u8>,
    /// How many bytes were dropped after the part of `waiting` that belongs to the head.
    skipped: u64,
}

impl Relay {
    pub fn new(request: &Request) -> Self {
        let is_session = request.session.is_some();
        let feed = |stream| Feed {
            redactor: Redactor::new(request.secrets.mask()),
            bound: if is_session { LogBound::NONE } else { LogBound::of(stream, &request.plan.limits) },
            waiting: Vec::new(),
            skipped: 0,
        };
        let start = Instant::now();
        Self {
            feeds: Stream::BOTH.map(feed),
            usage: None,
            outbox: Vec::new(),
            sent: 0,
            start,
            next_message: start + PAUSES.0,
            last_write: None,
            is_session,
        }
    }

    pub fn printed(&mut self, stream: Stream, bytes: &[u8]) {
        let Feed { redactor, bound, waiting, skipped } = &mut self.feeds[stream as usize];
        redactor.push(bytes, waiting);
        // The host would drop these too, so a flood need not reach it.
        if waiting.len().saturating_sub(bound.head) > 2 * bound.tail {
            *skipped += waiting.drain(bound.head..waiting.len() - bound.tail).len() as u64;
        }
    }

    /// Ends a stream early, with a note. What could be the start of a secret is dropped.
    pub fn cut_off(&mut self, stream: Stream, note: &str) {
        self.feeds[stream as usize].redactor = Redactor::new(Mask::default());
        self.printed(stream, note.as_bytes());
    }

    pub fn used(&mut self, usage: Usage) {
        self.usage = Some(usage);
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.outbox.len()
    }

    /// Whether to leave the program's streams unread for now.
    pub fn is_backed_up(&self) -> bool {
        let is_host_reading = self.last_write.is_some_and(|time| time.elapsed() < PATIENCE);
        self.has_unsent()
            && self.feeds.iter().any(|feed| feed.waiting.len() >= BACKLOG)
            && (self.is_session || is_host_reading)
    }

    /// Sends what is due, as far as the host has room for it.
    pub fn send(&mut self) -> io::Result<()> {
        if !self.has_unsent() && self.is_due() {
            self.pack()?;
            self.next_message = Instant::now() + (self.start.elapsed() / 10).clamp(PAUSES.0, PAUSES.1);
        }
        while self.has_unsent() {
            if self.last_write.is_none() {
                ioctl_fionbio(io::stdout(), true)?;
            }
            match rustix::io::write(io::stdout(), &self.outbox[self.sent..]) {
                Err(Errno::AGAIN | Errno::INTR) => break,
                written => self.sent += written?,
            }
            self.last_write = Some(Instant::now());
        }
        Ok(())
    }

    /// Sends the rest, and lets writes block again.
    pub fn finish(mut self, host: &mut impl Write) -> io::Result<()> {
        if self.last_write.is_some() || self.has_unsent() {
            ioctl_fionbio(io::stdout(), false)?;
        }
        host.write_all(&self.outbox[self.sent..])?;
        self.feeds.iter_mut().for_each(|feed| feed.redactor.finish(&mut feed.waiting));
        self.pack()?;
        host.write_all(&self.outbox)
    }

    fn is_due(&self) -> bool {
        let has_news = self.usage.is_some() || self.feeds.iter().any(|feed| !feed.waiting.is_empty());
        let has_whole_chunk = |feed: &Feed| feed.waiting.len().min(feed.bound.head) >= LARGEST_CHUNK;
        has_news
            && (self.is_session
                || Instant::now() >= self.next_message
                || self.feeds.iter().any(has_whole_chunk))
    }

    /// Replaces the outbox with all that waits.
    fn pack(&mut self) -> io::Result<()> {
        self.outbox.clear();
        self.sent = 0;
        for (stream, Feed { bound, waiting, skipped, .. }) in Stream::BOTH.into_iter().zip(&mut self.feeds) {
            let (head, tail) = waiting.split_at(waiting.len().min(bound.head));
            bound.head -= head.len();
            for (part, mut skipped) in [(head, 0), (tail, std::mem::take(skipped))] {
                for chunk in part.chunks(LARGEST_CHUNK) {
                    protocol::write_message(&mut self.outbox, &Reply::Printed { stream, skipped })?;
                    protocol::write_frame(&mut self.outbox, chunk)?;
                    skipped = 0;
                }
            }
            waiting.clear();
        }
        self.usage
            .take()
            .map_or(Ok(()), |usage| protocol::write_message(&mut self.outbox, &Reply::Used(usage)))
    }
}
