//! Reports what the jobs of a run do, to an observer and to the run's log.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rex_store::{Result, RunLog, Store};

use super::subjects::Subjects;
use crate::history::{Caller, Ending, Event, Import, JobReport};

/// Is told of each event, in order. It must not block for long.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

pub(super) struct Journal {
    store: Store,
    keeps_log: bool,
    observer: Option<Observer>,
    start: Instant,
    jobs: AtomicU64,
    /// Each other owner is a `Backlog`.
    backlog: Arc<()>,
    progress: Mutex<Progress>,
}

/// While it lives, a call counts as waiting although it has no job yet.
pub(super) type Backlog = Arc<()>;

enum Progress {
    /// Until the first job, events are held back.
    NoJobYet {
        workflow: String,
        imports: Vec<Import>,
    },
    Open(Option<RunLog>, Subjects),
    Closed,
}

impl Journal {
    pub fn new(store: Store, keeps_log: bool, observer: Option<Observer>, workflow: String) -> Self {
        let progress = Progress::NoJobYet { workflow, imports: vec![] }.into();
        Self {
            store,
            keeps_log,
            observer,
            start: Instant::now(),
            jobs: AtomicU64::new(0),
            backlog: Arc::default(),
            progress,
        }
    }

    pub fn imported(&self, import: Import) {
        if let Progress::NoJobYet { imports, .. } = &mut *self.progress() {
            imports.push(import);
        }
    }

    /// Calls the user's files by their paths in a message that has their hashes.
    pub fn name_objects(&self, message: &str) -> String {
        match &*self.progress() {
            _ if !message.contains("object ") => message.into(),
            Progress::NoJobYet { imports, .. } => Subjects::new(&self.store, imports).name_objects(message),
            Progress::Open(_, subjects) => subjects.name_objects(message),
            Progress::Closed => message.into(),
        }
    }

    pub fn backlog(&self) -> Backlog {
        self.backlog.clone()
    }

    pub fn ticket(self: &Arc<Self>, caller: Caller) -> Ticket {
        let job = self.jobs.fetch_add(1, Ordering::Relaxed) + 1;
        Ticket {
            journal: self.clone(),
            report: JobReport { job, caller, ..JobReport::default() },
            started: None,
        }
    }

    /// Later events are dropped.
    pub fn close(&self, status: Ending) -> Result<()> {
        let mut progress = self.progress();
        match std::mem::replace(&mut *progress, Progress::Closed) {
            Progress::Open(log, _) => {
                self.tell(&log, &Event::RunFinished { status, milliseconds: since(self.start) })
            }
            _ => Ok(()),
        }
    }

    fn emit(&self, mut event: Event) -> Result<()> {
        let mut progress = self.progress();
        if let Progress::NoJobYet { workflow, imports } = &*progress {
            *progress = Progress::Open(self.open(workflow, imports)?, Subjects::new(&self.store, imports));
        }
        let Progress::Open(log, subjects) = &mut *progress else { return Ok(()) };
        if let Event::Finished(job) = &mut event {
            subjects.name(job);
        }
        self.tell(log, &event)
    }

    fn open(&self, workflow: &str, imports: &[Import]) -> Result<Option<RunLog>> {
        let now = jiff::Timestamp::now();
        // Sorts by time, and is unique on a host.
        let run = format!("{}-{}", now.strftime("%Y%m%d-%H%M%S.%3f"), std::process::id());
        let log = self.keeps_log.then(|| self.store.run_logs().create(&run)).transpose()?;
        self.tell(&log, &Event::RunStarted { run, workflow: workflow.into(), time: format!("{now:.0}") })?;
        imports.iter().try_for_each(|import| self.tell(&log, &Event::Imported(import.clone())))?;
        Ok(log)
    }

    fn tell(&self, log: &Option<RunLog>, event: &Event) -> Result<()> {
        self.observer.iter().for_each(|observer| observer(event));
        match (log, event) {
            (None, _) | (_, Event::Queued { .. } | Event::Started { .. }) => Ok(()),
            (Some(log), _) => log.append(event),
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One job's passage. Dropped after it has started, it reports the job as stopped.
pub(super) struct Ticket {
    journal: Arc<Journal>,
    pub report: JobReport,
    started: Option<Instant>,
}

impl Ticket {
    pub fn queued(&self) -> Result<()> {
        self.journal.emit(Event::Queued { job: self.report.job, caller: self.report.caller.clone() })
    }

    pub fn started(&mut self) -> Result<()> {
        self.started = Some(Instant::now());
        self.journal.emit(Event::Started {
            job: self.report.job,
            backlog: Arc::strong_count(&self.journal.backlog) - 1,
        })
    }

    pub fn finish(mut self) -> Result<()> {
        self.send()
    }

    fn send(&mut self) -> Result<()> {
        self.report.milliseconds = self.started.take().map_or(0, since);
        self.journal.emit(Event::Finished(Box::new(std::mem::take(&mut self.report))))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.started.is_some() {
            let _ = self.send();
        }
    }
}

fn since(start: Instant) -> u64 {
    start.elapsed().as_millis() as u64
}
