//! Captures one of the program's streams.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;

use rustix::io::Errno;

pub struct Capture {
    /// `None` once it has ended.
    pub pipe: Option<PipeReader>,
    /// With this, only so many bytes are kept, half from the start and half from the end.
    most: Option<u64>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Capture {
    pub fn new(pipe: Option<impl Into<OwnedFd>>, most: Option<u64>) -> Self {
        let pipe = pipe.map(|pipe| PipeReader::from(pipe.into()));
        Self { pipe, most, head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    /// How many of its bytes count towards `max_output_bytes`.
    pub fn counted(&self) -> u64 {
        if self.most.is_some() { 0 } else { self.head.len() as u64 }
    }

    /// Reads once, and also gives the bytes to `relay`.
    pub fn read(&mut self, relay: impl FnOnce(&[u8])) -> io::Result<()> {
        // Each page that this touches is a page fault for every job.
        let mut chunk = [0; 16 * 1024];
        let count = match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk)) {
            // That is how a terminal ends.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::IO) => 0,
            count => count?,
        };
        relay(&chunk[..count]);
        if count == 0 {
            self.pipe = None;
        }
        let half = self.most.map_or(usize::MAX, |most| most.div_ceil(2) as usize);
        let (for_head, for_tail) = chunk[..count].split_at(count.min(half - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        let excess = self.tail.len().saturating_sub(half);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
        Ok(())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let Self { mut head, mut tail, mut left_out, .. } = self;
        if left_out > 0 {
            // Whole lines are left out, so that no character and no secret is cut in two.
            let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
            let kept_before = head.len() + tail.len();
            head.truncate(head.iter().rposition(ends_line).map_or(head.len(), |end| end + 1));
            let first_line = tail.iter().position(ends_line).map_or(0, |end| end + 1);
            if first_line < tail.len() {
                tail.drain(..first_line);
            }
            left_out += (kept_before - head.len() - tail.len()) as u64;
            head.extend(format!("[{left_out} bytes left out]\n").bytes());
        }
        head.extend(tail);
        head
    }
}
