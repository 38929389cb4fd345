//! What a tool's function is given: the store, and the way to run a program.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rex_lang::Location;
use rex_lang::host::{Data, Name};
use rex_oci::{OciImage, Policy, ToolExecution, ToolExecutionPlan};
use rex_store::{Hash, Store};

use super::{Session, jobs};
use crate::engine::{EngineError, Module};
use crate::history::Caller;

/// Cheap to clone.
#[derive(Clone)]
pub struct State {
    pub store: Store,
    pub(super) session: Arc<Session>,
    pub(super) container: Arc<Container>,
    pub(super) origin: Origin,
}

/// Where all the jobs of one tool run. The image holds the tool's name.
pub(super) struct Container {
    pub image: OciImage,
    pub policy: Policy,
}

/// The call that a job belongs to.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub function: Name,
    /// Where a workflow in this process made the call.
    pub site: Option<Arc<Location>>,
    pub(super) notes: Arc<Mutex<Notes>>,
}

/// What a call's jobs leave for whoever made the call.
#[derive(Debug, Default)]
pub(super) struct Notes {
    /// A dry run has left a job undone, so whatever the call returns means nothing.
    pub pending: bool,
    /// The key of its latest job.
    pub last_key: Option<Hash>,
}

impl Origin {
    pub(super) fn new(function: Name, site: Option<Arc<Location>>) -> Self {
        Self { function, site, notes: Arc::default() }
    }

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn caller(&self, tool: &str) -> Caller {
        Caller {
            tool: tool.into(),
            function: self.function.to_string(),
            site: self.site.as_ref().map(ToString::to_string),
        }
    }
}

impl State {
    /// The state of a tool that runs in `image`. The operator's policies are laid over `policy`.
    pub fn new(session: &Arc<Session>, image: OciImage, policy: Policy) -> Result<Self, EngineError> {
        let policy = policy.for_tool(&image.name, session.options.policy.as_deref())?;
        let container = Arc::new(Container { image, policy });
        Ok(Self {
            store: session.store.clone(),
            session: session.clone(),
            container,
            origin: Origin::default(),
        })
    }

    /// This state with other limits, given as the JSON of a policy. The operator still has the last word.
    pub fn with_policy(self, json: &str) -> Result<Self, EngineError> {
        let limited = Self::new(&self.session, self.container.image.clone(), Policy::parse(json)?)?;
        Ok(Self { origin: self.origin, ..limited })
    }

    /// Calls a function of the tool that this is the state of.
    pub(super) async fn call(
        &self,
        module: &Module<Self>,
        function: usize,
        arguments: Vec<Data>,
        origin: Origin,
    ) -> Result<Data, EngineError> {
        let result =
            module.call(Self { origin: origin.clone(), ..self.clone() }, function, arguments).await?;
        let last_key = origin.notes().last_key;
        // The tool has found fault with what its program gave, whatever the exit code was.
        if let (Data::Result(Err(_)), Some(key), false) = (&result, last_key, self.session.options.dry_run) {
            self.store.job_cache().remove(&key)?;
        }
        Ok(result)
    }

    pub fn image(&self) -> &OciImage {
        &self.container.image
    }

    /// Runs a program in a fresh container. Any exit code is an `Ok`, and only 0 counts as good.
    pub async fn execute_tool(&self, plan: ToolExecutionPlan) -> Result<ToolExecution, EngineError> {
        self.execute_accepting(plan, &[0]).await
    }

    /// As `execute_tool`, with the exit codes that count as good. Only a good run is cached.
    pub async fn execute_accepting(
        &self,
        plan: ToolExecutionPlan,
        good: &[i32],
    ) -> Result<ToolExecution, EngineError> {
        // Boxed, so that a call that waits its turn does not carry room for a running job.
        Ok(Box::pin(jobs::run(self, plan, good)).await?)
    }
}
