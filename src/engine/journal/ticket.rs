//! The reports of one job.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rex_job::{JobFailure, Listener, lock};
use rex_store::Result;

use super::recorder::{Heard, Recorder};
use super::{Journal, since};
use crate::history::{Cause, Event, FailedTry, JobReport};

/// Dropped after the job has started, it reports the job as stopped.
pub(crate) struct Ticket {
    journal: Arc<Journal>,
    pub report: JobReport,
    /// When its current try began.
    started: OnceLock<Instant>,
    /// Of its current try.
    recorder: Option<Arc<Recorder>>,
}

impl Ticket {
    pub(super) fn new(journal: Arc<Journal>, report: JobReport) -> Self {
        Self { journal, report, started: OnceLock::new(), recorder: None }
    }

    pub fn queued(&mut self) -> Result<()> {
        self.report.queued_ms = Some(since(self.journal.start));
        self.journal.emit(Event::Queued { job: self.report.job, caller: self.report.caller.clone() })?;
        self.journal.name(&mut self.report);
        Ok(())
    }

    /// A listener for the next try.
    pub fn listen(&mut self) -> Arc<dyn Listener> {
        let (journal, job, attempt) = (self.journal.clone(), self.report.job, self.report.tries.len());
        self.recorder.insert(Recorder { journal, job, attempt, heard: Mutex::default() }.into()).clone()
    }

    /// Moves what the listener has heard into the report, and gives the end of each stream.
    pub fn take_heard(&mut self) -> [Vec<u8>; 2] {
        let Some(recorder) = self.recorder.take() else { return Default::default() };
        let Heard { ends, printed_bytes, usage, left } = std::mem::take(&mut *lock(&recorder.heard));
        *self.report.printed_bytes.get_or_insert(0) += printed_bytes;
        (self.report.usage, self.report.left) = (usage, left);
        self.journal.left_bytes.fetch_add(left.map_or(0, |left| left.bytes), Ordering::Relaxed);
        ends
    }

    pub fn started(&self) {
        self.started.get_or_init(Instant::now);
        let backlog = Arc::strong_count(&self.journal.backlog) - 1;
        let mut report = JobReport { started_ms: self.started_ms(), ..self.report.clone() };
        self.journal.name(&mut report);
        let subject = report.subject.clone().filter(|_| report.words.is_empty());
        let words: Vec<_> = report.caller.label.iter().cloned().chain(subject).collect();
        let label = (!words.is_empty()).then(|| words.join(" "));
        let started = Event::Started { job: report.job, id: report.id(), label, backlog };
        // The log comes first, so that whoever is told the job's ID can find it there.
        // A log that cannot be written fails the run when the job is reported.
        let _ = self.journal.emit(Event::Running(report.into()));
        let _ = self.journal.emit(started);
    }

    /// Records a try that had `memory_bytes` and failed, and queues the job again.
    pub fn retrying(
        &mut self,
        failure: &JobFailure,
        memory_bytes: u64,
        next_memory_bytes: u64,
    ) -> Result<()> {
        self.take_heard();
        self.report.left = None;
        let (started_ms, usage) = (self.started_ms(), self.report.usage.take());
        let milliseconds = self.started.take().map_or(0, since);
        let failed = FailedTry {
            error: failure.to_string(),
            memory_bytes,
            next_memory_bytes,
            milliseconds,
            started_ms,
            usage,
        };
        self.report.tries.push(failed.clone());
        self.journal.emit(Event::Retrying {
            job: self.report.job,
            caller: self.report.caller.clone(),
            failed,
        })
    }

    /// The job was started by a run that died, so this one's clock did not see all of it.
    pub fn take_over(&mut self, milliseconds: u64) {
        self.report.cause = Some(Cause::TakenOver);
        self.started = Instant::now()
            .checked_sub(Duration::from_millis(milliseconds))
            .unwrap_or_else(Instant::now)
            .into();
    }

    fn started_ms(&self) -> Option<u64> {
        Some(self.started.get()?.saturating_duration_since(self.journal.start).as_millis() as u64)
    }

    /// Of its current try.
    pub fn running_time_ms(&self) -> u64 {
        self.started.get().copied().map_or(0, since)
    }

    /// The job has ended, although it is reported later.
    pub fn stop_clock(&mut self) {
        self.report.started_ms = self.started_ms().or(self.report.started_ms);
        if let Some(started) = self.started.take() {
            self.report.milliseconds = since(started);
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.send()
    }

    fn send(&mut self) -> Result<()> {
        self.stop_clock();
        self.take_heard();
        self.journal.emit(Event::Finished(Box::new(std::mem::take(&mut self.report))))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.started.get().is_some() {
            let _ = self.send();
        }
    }
}
