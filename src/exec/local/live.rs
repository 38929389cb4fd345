//! Reads what a worker says before its program's ending, and passes it to the job's listener.

use std::collections::VecDeque;
use std::io::{Read, Write};

use rex_job::{Attempt, Leftovers, Listener, Stream, units};
use rex_sandbox::protocol::{self, Ending, LARGEST_CHUNK, LogBound, Reply};
use rex_store::Store;

use super::reply::{BadReply, LARGEST_MESSAGE};

/// A worker's output, which has one deadline until the program ends, and another after that.
pub trait Timed: Read {
    fn stop_clock(&mut self);
}

/// `bound` is for each stream. It is applied here too, since no frame is trusted.
pub fn read_until_ending(
    reader: &mut impl Timed,
    attempt: &Attempt,
    store: &Store,
    bound: impl Fn(Stream) -> LogBound,
) -> Result<Ending, BadReply> {
    let listener = &*attempt.observation.listener;
    let mut logs = Stream::BOTH.map(|stream| Log::new(stream, bound(stream), listener));
    let mut keep = attempt.observation.keep.as_ref();
    loop {
        match protocol::read_message(reader, LARGEST_MESSAGE)? {
            Reply::Printed { stream, skipped } => {
                logs[stream as usize].add(skipped, &protocol::read_frame(reader, LARGEST_CHUNK as u64)?);
            }
            Reply::Used(usage) => listener.used(usage),
            Reply::Left { omitted } => {
                reader.stop_clock();
                let most_bytes = keep.take().ok_or(BadReply::Broken)?.most_bytes;
                if let Some(archive) = read_archive(reader, store, most_bytes)? {
                    listener.left(Leftovers { archive: archive.hash, bytes: archive.size, omitted });
                }
            }
            Reply::Ended(ending) if ending.exit_code.is_some() != ending.signal.is_some() => {
                reader.stop_clock();
                return Ok(ending);
            }
            Reply::Refused(refusal) => return Err(BadReply::Refused(refusal)),
            _ => return Err(BadReply::Broken),
        }
    }
}

/// `None` if the store cannot take it, which must not hide why the job failed.
fn read_archive(
    reader: &mut impl Read,
    store: &Store,
    most_bytes: u64,
) -> Result<Option<rex_store::Entry>, BadReply> {
    /// The two empty blocks that end a tar archive.
    const TRAILER: u64 = 1024;
    let (mut writer, mut room) = (Some(store.writer()), most_bytes + TRAILER);
    loop {
        let frame = protocol::read_frame(reader, LARGEST_CHUNK as u64)?;
        if frame.is_empty() {
            return Ok(writer.and_then(|writer| writer.finish().ok()));
        }
        room = room.checked_sub(frame.len() as u64).ok_or(BadReply::Broken)?;
        writer.take_if(|writer| writer.write_all(&frame).is_err());
    }
}

/// Passes on the head of a stream as it comes, and its tail when dropped, so however the job ends.
struct Log<'a> {
    stream: Stream,
    listener: &'a dyn Listener,
    bound: LogBound,
    passed: usize,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl<'a> Log<'a> {
    fn new(stream: Stream, bound: LogBound, listener: &'a dyn Listener) -> Self {
        Self { stream, listener, bound, passed: 0, tail: VecDeque::new(), left_out: 0 }
    }

    /// `skipped` bytes before these were dropped by the worker.
    fn add(&mut self, skipped: u64, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.bound.head - self.passed));
        self.passed += head.len();
        self.pass(head);
        let outdated = if skipped > 0 { self.tail.len() } else { 0 };
        self.tail.extend(rest);
        let dropped = self.tail.drain(..outdated.max(self.tail.len().saturating_sub(self.bound.tail))).len();
        let missing = skipped.saturating_add(dropped as u64);
        if self.left_out == 0 && missing > 0 {
            let size = units::size(self.bound.head as u64);
            self.pass(
                format!("\n[the log has passed {size}; only its end is kept from here on]\n").as_bytes(),
            );
        }
        self.left_out = self.left_out.saturating_add(missing);
    }

    fn pass(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.listener.printed(self.stream, bytes);
        }
    }
}

impl Drop for Log<'_> {
    fn drop(&mut self) {
        if self.left_out > 0 {
            self.pass(format!("[{} bytes left out]\n", self.left_out).as_bytes());
        }
        let tail = Vec::from(std::mem::take(&mut self.tail));
        self.pass(&tail);
    }
}
