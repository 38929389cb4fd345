//! What a tool's function is given: the store, and the way to run a program.

use std::sync::Arc;

use rex_job::{JobOutput, JobRequest, JobRunner, JobSpec, OciImage, Policy, Secrets, Wants};
use rex_store::Store;

use super::plan::ToolExecutionPlan;
use crate::engine::EngineError;

/// Cheap to clone.
#[derive(Clone)]
pub struct State {
    pub store: Store,
    runner: Arc<dyn JobRunner>,
    /// It holds the tool's name.
    image: Arc<OciImage>,
    policy: Arc<Policy>,
}

impl State {
    /// The state of a tool that runs in `image`. The runner lays the operator's policies over `policy`.
    pub fn new(
        store: Store,
        runner: Arc<dyn JobRunner>,
        image: impl Into<Arc<OciImage>>,
        policy: impl Into<Arc<Policy>>,
    ) -> Self {
        Self { store, runner, image: image.into(), policy: policy.into() }
    }

    /// This state with other limits, given as the JSON of a policy. The operator still has the last word.
    pub fn with_policy(self, json: &str) -> Result<Self, EngineError> {
        Ok(Self { policy: Policy::built_in(json)?.into(), ..self })
    }

    pub fn image(&self) -> &OciImage {
        &self.image
    }

    /// Tells the user something about a call that still has its result. A function runs even when its jobs are
    /// cached, so the warning comes every time.
    pub fn warn(&self, message: impl std::fmt::Display) {
        self.runner.warn(message.to_string());
    }

    /// Runs a program in a fresh container. Any exit code is an `Ok`, and only 0 counts as good.
    pub async fn execute_tool(&self, plan: ToolExecutionPlan) -> Result<JobOutput, EngineError> {
        self.execute_accepting(plan, &[0]).await
    }

    /// As `execute_tool`, with the exit codes that count as good. Only a good run is cached.
    pub async fn execute_accepting(
        &self,
        plan: ToolExecutionPlan,
        good: &[i32],
    ) -> Result<JobOutput, EngineError> {
        let (spec, secrets) = plan.into_job()?;
        let mut output = self.run(spec, secrets, Wants::new(), good.into()).await?;
        output.mean(&self.store)?;
        Ok(output)
    }

    /// Every way to run a program comes to this. Call [`JobOutput::mean`] before giving a workflow its bare hashes.
    pub async fn run(
        &self,
        spec: JobSpec,
        secrets: Secrets,
        wants: Wants,
        good_codes: Vec<i32>,
    ) -> Result<JobOutput, EngineError> {
        let (image, policy) = (OciImage::clone(&self.image), Policy::clone(&self.policy));
        Ok(self.runner.run(JobRequest { image, spec, secrets, policy, wants, good_codes }).await?)
    }
}
