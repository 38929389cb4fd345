//! What a tool's function is given: the store, and the way to run a program.

use std::sync::Arc;

use rex_lang::Location;
use rex_lang::host::Name;
use rex_oci::{OciImage, Policy, ToolExecution, ToolExecutionPlan};
use rex_store::Store;

use super::{Session, jobs};
use crate::engine::EngineError;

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
        Self::new(&self.session, self.container.image.clone(), Policy::parse(json)?)
    }

    pub(super) fn for_call(&self, origin: Origin) -> Self {
        Self { origin, ..self.clone() }
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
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
        Box::pin(jobs::run(self, plan, good)).await
    }
}
