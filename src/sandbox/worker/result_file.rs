//! Shows in the log the start of a standard output that goes to a file. That file is stored as the job's result,
//! so the log needs more of it only where it is not, or where it may hold a secret.

use std::fs::File;
use std::io::Read;

use rex_job::{OutputKind, Stream};

use super::outputs::place_of;
use super::relay::Relay;
use crate::protocol::{LARGEST_CHUNK, LogBound, Request};

/// How much is shown while the program runs.
const PREVIEW: usize = 64 * 1024;

pub struct ResultFile {
    /// Until there is no more to show.
    file: Option<File>,
    shown: usize,
    most: usize,
}

impl ResultFile {
    /// It is opened before the program can put something else in its place.
    pub fn open(request: &Request) -> Self {
        let slot = request.plan.job.outputs.iter().find(|output| output.kind == OutputKind::Stdout);
        let file =
            slot.filter(|_| request.session.is_none()).and_then(|slot| File::open(place_of(slot)).ok());
        Self { file, shown: 0, most: LogBound::of(Stream::Stdout, &request.plan.limits).head }
    }

    pub fn preview(&mut self, relay: &mut Relay) {
        self.show(PREVIEW.min(self.most), relay);
    }

    /// The program has ended.
    pub fn show_rest(mut self, relay: &mut Relay) {
        self.show(self.most, relay);
        let length = self.file.and_then(|file| file.metadata().ok()).map_or(0, |found| found.len());
        if length > self.shown as u64 {
            relay.cut_off(
                Stream::Stdout,
                &format!("\n[{} more bytes left out]\n", length - self.shown as u64),
            );
        }
    }

    fn show(&mut self, up_to: usize, relay: &mut Relay) {
        while let Some(file) = &self.file {
            let mut chunk = Vec::new();
            let wanted = LARGEST_CHUNK.min(up_to.saturating_sub(self.shown));
            if !matches!(file.take(wanted as u64).read_to_end(&mut chunk), Ok(1..)) {
                return;
            }
            if chunk.contains(&0) {
                self.file = None;
                return relay.cut_off(Stream::Stdout, "[binary data left out]\n");
            }
            self.shown += chunk.len();
            relay.printed(Stream::Stdout, &chunk);
        }
    }
}
