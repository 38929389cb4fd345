//! `--dry-run`: the jobs that would run next.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rex::history::{Cause, Event, History, JobReport, LoggedRun, Outcome};
use rex_store::Store;

use crate::error::Result;
use crate::output::{self, one_line};
use crate::progress::{Progress, words};
use crate::units::count;

/// The jobs of a dry run. Its hits matter too: a job that is still asked for has had no successor.
#[derive(Default)]
pub struct Jobs(Mutex<Vec<JobReport>>);

impl Jobs {
    pub fn note(&self, event: &Event) {
        if let Event::Finished(job) = event {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push((**job).clone());
        }
    }

    /// `finished` says whether the workflow reached its result.
    pub fn list(&self, store: &Store, workflow: String, finished: bool, progress: &Progress) -> Result<()> {
        let mut jobs = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let mut keys = HashSet::new();
        jobs.sort_by_key(|job| job.job);
        jobs.retain(|job| job.key.clone().is_none_or(|key| keys.insert(key)));
        let run = LoggedRun { workflow, jobs, ..LoggedRun::default() };
        let reasons = History::new(store)?.reasons(&run)?;
        let pending: Vec<_> =
            run.jobs.iter().zip(reasons).filter(|(job, _)| job.outcome == Outcome::Pending).collect();
        output::stdout(|out| {
            pending.iter().try_for_each(|(job, reason)| {
                let reason = reason.as_ref().map_or("", |reason| &reason.text);
                writeln!(out, "{}", one_line(&format!("{}: {reason}", job.title())))?;
                let mut lines = job.identity.iter().flat_map(words::command);
                lines.try_for_each(|line| writeln!(out, "    {}", one_line(&line)))
            })
        })?;
        let to_run = pending.iter().filter(|(job, _)| job.cause != Some(Cause::TakenOver)).count();
        if finished {
            progress.remark("no job would run");
        } else if !pending.is_empty() {
            progress.remark(format_args!("{} would run next, and more may follow", count(to_run, "job")));
        }
        Ok(())
    }
}
