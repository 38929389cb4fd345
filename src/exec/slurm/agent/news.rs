//! Holds what a job's listener is told, until the agent next reports.

use std::sync::Mutex;

use rex_job::{Leftovers, Listener, Piece, Stream, Usage, lock};

use crate::slurm::mailbox::Writer;
use crate::slurm::messages::{Aftermath, Report};
use crate::slurm::scheduler::JobId;

#[derive(Default)]
pub struct News {
    printed: Mutex<[Vec<u8>; 2]>,
    pub aftermath: Mutex<Aftermath>,
}

impl News {
    /// Reports what the job has printed since the last time.
    pub fn report(&self, job: JobId, reports: &mut Writer) {
        let printed = std::mem::take(&mut *lock(&self.printed));
        for (stream, bytes) in Stream::BOTH.into_iter().zip(printed).filter(|(_, bytes)| !bytes.is_empty()) {
            let piece =
                String::from_utf8(bytes).map_or_else(|error| Piece::Bytes(error.into_bytes()), Piece::Text);
            reports.push(&Report::Printed { job, stream, piece });
        }
    }
}

impl Listener for News {
    fn printed(&self, stream: Stream, bytes: &[u8]) {
        lock(&self.printed)[stream as usize].extend(bytes);
    }

    fn used(&self, usage: Usage) {
        lock(&self.aftermath).usage = Some(usage);
    }

    fn left(&self, leftovers: Leftovers) {
        lock(&self.aftermath).left = Some(leftovers);
    }
}
