//! Container jobs: what a tool asks for, and what it gets back.

pub use rex_oci::{
    CasInput, ExpectedOutput, InputKind, JobError, OciImage, OciIsolationPolicy, OciJob, OciJobExecutor,
    OciJobLimits, OciPlatform, OutputKind, Policy, ProviderKind, Status, ToolArgument, ToolExecution,
    ToolExecutionPlan, ToolProgram,
};
use rex_store::Store;

use super::{Session, State, jobs};
use crate::engine::EngineError;

/// Runs each job on the local Docker daemon, and returns once its container is gone.
/// Jobs are cached and reported like any others, and only exit code 0 counts as good.
#[derive(Clone, Copy, Debug, Default)]
pub struct DockerOciJobExecutor;

impl DockerOciJobExecutor {
    pub fn new() -> Self {
        Self
    }
}

impl OciJobExecutor for DockerOciJobExecutor {
    async fn execute(&self, store: &Store, job: OciJob) -> Result<ToolExecution, JobError> {
        let of_job = |error| match error {
            EngineError::Job(error) => error,
            other => Status::BackendUnavailable.because(other.to_string()),
        };
        let (image, policy, plan) = job.into_parts();
        let session = Session::of_tool(store.clone(), Some(ProviderKind::Docker));
        let result = jobs::run(&State::new(&session, image, policy).map_err(of_job)?, plan, &[0]).await;
        let succeeded = result.as_ref().is_ok_and(|execution| execution.exit_code == Some(0));
        session.finish(succeeded).await.map_err(of_job).and(result)
    }
}
