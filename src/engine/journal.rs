//! Reports what the jobs of a run do, to an observer and to the run's log.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rex_job::{JobFailure, WaitListener, lock};
use rex_store::{Result, RunLog, Store};

use crate::RunOptions;
use crate::history::{Caller, Cause, Ending, Event, FailedTry, Import, JobReport};
use crate::labels::InputLabels;

/// Is told of each event, in order. It must not block for long.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

pub(crate) struct Journal {
    store: Store,
    keeps_log: bool,
    observer: Option<Observer>,
    working_dir: PathBuf,
    start: Instant,
    jobs: AtomicU64,
    /// Each other owner is a `Backlog`.
    backlog: Arc<()>,
    progress: Mutex<Progress>,
}

/// While it lives, a call counts as waiting although it has no job yet.
pub(crate) type Backlog = Arc<()>;

enum Progress {
    /// Until the first job, events are held back.
    NoJobYet {
        workflow: String,
        imports: Vec<Import>,
    },
    Open(Option<RunLog>, InputLabels),
    Closed,
}

impl Journal {
    pub fn new(store: Store, options: &RunOptions, working_dir: PathBuf) -> Self {
        Self {
            store,
            keeps_log: !options.dry_run,
            observer: options.observer.clone(),
            working_dir,
            start: Instant::now(),
            jobs: AtomicU64::new(0),
            backlog: Arc::default(),
            progress: Progress::NoJobYet { workflow: options.workflow.clone(), imports: vec![] }.into(),
        }
    }

    pub fn imported(&self, import: Import) {
        if let Progress::NoJobYet { imports, .. } = &mut *lock(&self.progress) {
            imports.push(import);
        }
    }

    /// Calls the user's files by their paths in a message that has their hashes.
    pub fn name_objects(&self, message: &str) -> String {
        match &*lock(&self.progress) {
            _ if !message.contains("object ") => message.into(),
            Progress::NoJobYet { imports, .. } => {
                InputLabels::new(&self.store, imports, &self.working_dir).name_objects(message)
            }
            Progress::Open(_, labels) => labels.name_objects(message),
            Progress::Closed => message.into(),
        }
    }

    pub fn backlog(&self) -> Backlog {
        self.backlog.clone()
    }

    pub fn ticket(self: &Arc<Self>, caller: Caller) -> Ticket {
        let job = self.jobs.fetch_add(1, Ordering::Relaxed) + 1;
        let report = JobReport { job, caller, ..JobReport::default() };
        Ticket { journal: self.clone(), report, started: OnceLock::new() }
    }

    /// A log that cannot be written fails the run when it is closed.
    pub fn warn(&self, caller: Caller, message: String) {
        let _ = self.emit(Event::Warning { caller, message });
    }

    /// Later events are dropped.
    pub fn close(&self, status: Ending) -> Result<()> {
        let mut progress = lock(&self.progress);
        match std::mem::replace(&mut *progress, Progress::Closed) {
            Progress::Open(log, _) => {
                self.tell(&log, &Event::RunFinished { status, milliseconds: since(self.start) })
            }
            _ => Ok(()),
        }
    }

    fn emit(&self, mut event: Event) -> Result<()> {
        let mut progress = lock(&self.progress);
        if let Progress::NoJobYet { workflow, imports } = &*progress {
            let labels = InputLabels::new(&self.store, imports, &self.working_dir);
            *progress = Progress::Open(self.open(workflow, imports)?, labels);
        }
        let Progress::Open(log, labels) = &mut *progress else { return Ok(()) };
        if let Event::Finished(job) = &mut event {
            labels.name(job);
        }
        self.tell(log, &event)
    }

    fn open(&self, workflow: &str, imports: &[Import]) -> Result<Option<RunLog>> {
        /// Tells apart the runs that one process starts in the same millisecond.
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let now = jiff::Timestamp::now();
        // Sorts by time, and is unique on a host.
        let mut run = format!("{}-{}", now.strftime("%Y%m%d-%H%M%S.%3f"), std::process::id());
        if let earlier @ 1.. = OPENED.fetch_add(1, Ordering::Relaxed) {
            run += &format!("-{earlier}");
        }
        let log = self.keeps_log.then(|| self.store.run_logs().create(&run)).transpose()?;
        self.tell(&log, &Event::RunStarted { run, workflow: workflow.into(), time: format!("{now:.0}") })?;
        imports.iter().try_for_each(|import| self.tell(&log, &Event::Imported(import.clone())))?;
        Ok(log)
    }

    fn tell(&self, log: &Option<RunLog>, event: &Event) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer(event);
        }
        match (log, event) {
            (None, _) | (_, Event::Queued { .. } | Event::Started { .. } | Event::Pending { .. }) => Ok(()),
            (Some(log), _) => log.append(event),
        }
    }
}

impl WaitListener for Journal {
    fn waiting(&self, reason: &str) {
        if let Progress::Open(log, _) = &*lock(&self.progress) {
            // It is not written to the log, so nothing can fail.
            let _ = self.tell(log, &Event::Pending { reason: reason.into() });
        }
    }
}

/// The reports of one job. Dropped after the job has started, it reports the job as stopped.
pub(crate) struct Ticket {
    journal: Arc<Journal>,
    pub report: JobReport,
    /// When its current try began.
    started: OnceLock<Instant>,
}

impl Ticket {
    pub fn queued(&mut self) -> Result<()> {
        self.report.queued_ms = Some(since(self.journal.start));
        self.journal.emit(Event::Queued { job: self.report.job, caller: self.report.caller.clone() })
    }

    pub fn started(&self) {
        self.started.get_or_init(Instant::now);
        let backlog = Arc::strong_count(&self.journal.backlog) - 1;
        // `queued` has opened the log, and this event is not written to it, so nothing can fail.
        let (id, label) = (self.report.id(), self.report.caller.label.clone());
        let _ = self.journal.emit(Event::Started { job: self.report.job, id, label, backlog });
    }

    /// Records a try that had `memory_bytes` and failed, and queues the job again.
    pub fn retrying(
        &mut self,
        failure: &JobFailure,
        memory_bytes: u64,
        next_memory_bytes: u64,
    ) -> Result<()> {
        let (started_ms, usage) = (self.started_ms(), None);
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

fn since(start: Instant) -> u64 {
    start.elapsed().as_millis() as u64
}
