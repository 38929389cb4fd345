//! Listens to one try of a job. What it prints goes to the store at once, and the rest waits for its report.

use std::sync::{Arc, Mutex};

use rex_job::{Leftovers, Listener, Stream, Usage, lock};

use super::Journal;

/// How much of the end of each stream is at hand, for messages.
const END_KEPT: usize = 8 * 1024;
const LONGEST_LINE: usize = 200;

pub(crate) struct Recorder {
    pub journal: Arc<Journal>,
    pub job: u64,
    pub attempt: usize,
    pub heard: Mutex<Heard>,
}

#[derive(Default)]
pub(crate) struct Heard {
    pub ends: [Vec<u8>; 2],
    pub printed_bytes: u64,
    pub usage: Option<Usage>,
    pub left: Option<Leftovers>,
}

impl Listener for Recorder {
    fn printed(&self, stream: Stream, bytes: &[u8]) {
        let mut heard = lock(&self.heard);
        heard.printed_bytes += bytes.len() as u64;
        let end = &mut heard.ends[stream as usize];
        end.extend(&bytes[bytes.len().saturating_sub(END_KEPT)..]);
        end.drain(..end.len().saturating_sub(END_KEPT));
        let line = last_line(end);
        drop(heard);
        self.journal.printed(self.job, self.attempt, stream, bytes, line);
    }

    fn used(&self, usage: Usage) {
        lock(&self.heard).usage = Some(usage);
    }

    fn left(&self, leftovers: Leftovers) {
        lock(&self.heard).left = Some(leftovers);
    }
}

/// The last that is not blank. A progress bar ends each of its states with a carriage return.
fn last_line(end: &[u8]) -> String {
    let line = end.trim_ascii_end().rsplit(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
    String::from_utf8_lossy(line).chars().take(LONGEST_LINE).collect()
}
