//! What runs have done: the events that they report, and the questions that their logs can answer.

mod event;
mod legible;
mod printed;
mod reasons;
mod results;
pub(crate) mod siblings;
mod trace;

use std::collections::BTreeMap;

use rex_store::{Result, Store};
use serde::Serialize;

pub use event::{Caller, Cause, Cut, Ending, Event, FailedTry, Granted, Import, JobReport, Object, Outcome};
pub use legible::Legible;
pub use printed::{LoggedJob, channel};
pub use reasons::{History, Reason};
pub use results::Results;
pub use rex_job::{Identity, Leftovers, Stream, Usage};
pub use trace::{Source, Step, Trace, trace, trace_run};

/// One run, as its log tells it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LoggedRun {
    pub id: String,
    pub workflow: String,
    /// In RFC 3339.
    pub time: String,
    pub status: Ending,
    pub milliseconds: Option<u64>,
    pub imports: Vec<Import>,
    /// In the order in which they ended, so each comes after those that it depends on.
    pub jobs: Vec<JobReport>,
    /// Those that are running, or were when the run was killed.
    pub unfinished: Vec<JobReport>,
    /// The files and folders in its result. `None` if it has no result, or its log does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Vec<Object>>,
}

impl LoggedRun {
    /// `id` is one of [`rex_store::RunLogs::list`], which lists the oldest first.
    pub fn read(store: &Store, id: &str) -> Result<Self> {
        let status = if store.run_logs().is_live(id) { Ending::Running } else { Ending::Interrupted };
        let mut run = Self { id: id.into(), status, ..Self::default() };
        let mut running = BTreeMap::new();
        for event in store.run_logs().read(id)? {
            match event? {
                Event::RunStarted { workflow, time, .. } => (run.workflow, run.time) = (workflow, time),
                Event::Imported(import) => run.imports.push(import),
                Event::Running(job) => _ = running.insert(job.job, job),
                Event::Finished(job) => {
                    running.remove(&job.job);
                    run.jobs.push(*job);
                }
                Event::Returned { objects } => run.result = Some(objects),
                Event::RunFinished { status, milliseconds } => {
                    (run.status, run.milliseconds) = (status, Some(milliseconds));
                }
                _ => {}
            }
        }
        let outcome = if run.status == Ending::Running { Outcome::Running } else { Outcome::Stopped };
        run.unfinished = running.into_values().map(|job| JobReport { outcome, ..*job }).collect();
        siblings::tell_apart(run.jobs.iter_mut().chain(&mut run.unfinished).collect());
        Ok(run)
    }

    pub fn all_jobs(&self) -> impl Iterator<Item = &JobReport> {
        self.jobs.iter().chain(&self.unfinished)
    }
}
