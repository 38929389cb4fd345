//! One call of a module's function.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rex_job::Cancel;
use rex_lang::Location;
use rex_lang::host::Name;

use crate::Run;
use crate::history::Caller;
use crate::script::step::StepJob;

/// Clones stand for the same call.
#[derive(Clone)]
pub(crate) struct Call {
    pub run: Arc<Run>,
    pub function: Name,
    /// Where a workflow made it.
    pub site: Option<Arc<Location>>,
    /// Says that its result is no longer wanted. A call is never dropped: it sees this, and ends.
    pub cancel: Cancel,
    /// Set while it runs the job of a step.
    pub step: Option<Arc<StepJob>>,
    is_pending: Arc<AtomicBool>,
}

impl Call {
    pub fn new(run: Arc<Run>, function: Name, site: Option<Arc<Location>>, cancel: Cancel) -> Self {
        Self { run, function, site, cancel, step: None, is_pending: Arc::default() }
    }

    pub fn outside_workflow(run: &Arc<Run>, function: &str) -> Self {
        Self::new(run.clone(), function.into(), None, run.options.cancel.clone())
    }

    /// Notes that a dry run has left one of its jobs undone, so whatever it returns means nothing.
    pub fn leave_pending(&self) {
        self.is_pending.store(true, Ordering::SeqCst);
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending.load(Ordering::SeqCst)
    }

    pub fn caller(&self, tool: &str) -> Caller {
        let site = self.site.as_ref().map(ToString::to_string);
        let label = self.step.as_ref().and_then(|step| step.label());
        Caller { tool: tool.into(), function: self.function.to_string(), label, site }
    }
}
