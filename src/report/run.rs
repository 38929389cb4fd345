//! A run with the origin of each file, from which both the graph and the page are made.

use std::collections::HashMap;

use rex_engine::history::{JobReport, LoggedRun, Source, Trace, trace_run};
use rex_store::Store;

use crate::wording::Wording;

pub struct TracedRun<'a> {
    pub(crate) store: &'a Store,
    pub(crate) log: &'a LoggedRun,
    pub(crate) trace: Trace,
    pub(crate) wording: Wording,
    /// The first job of each step. A step is one function, called from one place.
    pub(crate) steps: Vec<&'a JobReport>,
    step_numbers: HashMap<Call<'a>, usize>,
}

/// A tool, its function and the call's site.
type Call<'a> = (&'a str, &'a str, Option<&'a str>);

fn call_of(job: &JobReport) -> Call<'_> {
    (&job.caller.tool, &job.caller.function, job.caller.site.as_deref())
}

impl<'a> TracedRun<'a> {
    pub fn new(store: &'a Store, log: &'a LoggedRun) -> Self {
        let (mut steps, mut step_numbers) = (vec![], HashMap::new());
        for job in log.all_jobs() {
            step_numbers.entry(call_of(job)).or_insert_with(|| {
                steps.push(job);
                steps.len() - 1
            });
        }
        let (trace, wording) = (trace_run(store, log), Wording::new(store, log));
        Self { store, log, trace, wording, steps, step_numbers }
    }

    pub(crate) fn step_of(&self, job: &JobReport) -> usize {
        self.step_numbers[&call_of(job)]
    }

    /// The step that made an object, if one did.
    pub(crate) fn maker_of(&self, source: &Source) -> Option<usize> {
        source.step.map(|number| self.step_of(&self.trace.steps[number - 1].job))
    }
}
