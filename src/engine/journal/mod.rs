//! Reports what the jobs of a run do, to an observer and to the run's log.

mod recorder;
mod ticket;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rex_job::{Stream, WaitListener, lock};
use rex_store::{PrintedWriter, Result, RunLog, Store};

pub(crate) use self::ticket::Ticket;
use crate::history::{Caller, Ending, Event, Import, JobReport, Object, Outcome, channel};
use crate::labels::InputLabels;
use crate::{RunOptions, Settings};

/// Is told of each event, in order. It must not block for long.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

pub(crate) struct Journal {
    store: Store,
    keeps_log: bool,
    /// The log begins with the first job that the cache does not answer.
    waits_for_work: bool,
    observer: Option<Observer>,
    working_dir: PathBuf,
    start: Instant,
    jobs: AtomicU64,
    /// Each other owner is a `Backlog`.
    backlog: Arc<()>,
    progress: Mutex<Progress>,
    /// Once the log is open.
    printed: OnceLock<Arc<PrintedWriter>>,
    /// How much the leftovers of failed tries take.
    left_bytes: AtomicU64,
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
    pub fn new(store: Store, options: &RunOptions, settings: &Settings) -> Self {
        Self {
            store,
            keeps_log: !options.dry_run,
            observer: options.observer.clone(),
            working_dir: settings.working_dir.clone(),
            waits_for_work: settings.is_server,
            start: Instant::now(),
            jobs: AtomicU64::new(0),
            backlog: Arc::default(),
            printed: OnceLock::new(),
            left_bytes: AtomicU64::new(0),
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
        Ticket::new(self.clone(), report)
    }

    /// A log that cannot be written fails the run when it is closed.
    pub fn warn(&self, caller: Caller, message: String) {
        let _ = self.emit(Event::Warning { caller, message });
    }

    /// A job is not failed for want of room for its log. `line` is the last that it has printed.
    pub fn printed(&self, job: u64, attempt: usize, stream: Stream, bytes: &[u8], line: String) {
        if let Some(printed) = self.printed.get() {
            let _ = printed.append(channel(job, attempt, stream), bytes);
        }
        if !line.is_empty() {
            let _ = self.emit(Event::Printed { job, line });
        }
    }

    pub fn left_bytes(&self) -> u64 {
        self.left_bytes.load(Ordering::Relaxed)
    }

    /// Names a job by what is known so far, and counts it among its siblings. The log must be open.
    fn name(&self, job: &mut JobReport) {
        if let Progress::Open(_, labels) = &mut *lock(&self.progress) {
            labels.name(job);
        }
    }

    /// Records what the result holds. `list` is called only if there is a log.
    pub fn returned(&self, list: impl FnOnce() -> Vec<Object>) {
        if let Progress::Open(Some(log), _) = &*lock(&self.progress) {
            // A log that cannot be written fails the run when it is closed.
            let _ = log.append(&Event::Returned { objects: list() });
        }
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
            let is_work = match &event {
                Event::Finished(job) => job.outcome != Outcome::Cached,
                other => !matches!(other, Event::Warning { .. }),
            };
            if self.waits_for_work && !is_work {
                return self.tell(&None, &event);
            }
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
        log.iter().for_each(|log| _ = self.printed.set(log.printed.clone()));
        self.tell(&log, &Event::RunStarted { run, workflow: workflow.into(), time: format!("{now:.0}") })?;
        imports.iter().try_for_each(|import| self.tell(&log, &Event::Imported(import.clone())))?;
        Ok(log)
    }

    fn tell(&self, log: &Option<RunLog>, event: &Event) -> Result<()> {
        if let Some(observer) = self.observer.as_ref().filter(|_| !matches!(event, Event::Running(_))) {
            observer(event);
        }
        match (log, event) {
            (None, _)
            | (
                _,
                Event::Queued { .. } | Event::Started { .. } | Event::Pending { .. } | Event::Printed { .. },
            ) => Ok(()),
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

fn since(start: Instant) -> u64 {
    start.elapsed().as_millis() as u64
}
