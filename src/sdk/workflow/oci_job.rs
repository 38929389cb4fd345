//! The public job boundary, for a tool that describes a whole job itself.

use std::time::Duration;

use rex_job::{JobFailure, JobOutput, JobRequest, Limit, Limits, OciImage, Policy, Result, Wants};
use rex_store::Store;
use serde::{Deserialize, Serialize};

use super::plan::{CasInput, ExpectedOutput, ToolArgument, ToolExecutionPlan, ToolProgram};

/// A job that names its data by hash, so that it can be carried to another host.
/// One that holds a secret refuses to be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OciJob {
    pub image: OciImage,
    /// The program and its fixed first arguments.
    pub command: Vec<String>,
    pub arguments: Vec<ToolArgument>,
    pub inputs: Vec<CasInput>,
    pub outputs: Vec<ExpectedOutput>,
    pub limits: OciJobLimits,
    pub isolation: OciIsolationPolicy,
}

/// What the tool asks for. The operator's policy file for the image's name overrides it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OciJobLimits {
    pub wall_time: Duration,
    pub cpu_count: u32,
    pub memory_bytes: u64,
    pub pids: u64,
    /// How much it may write in `/tmp`, which is on disk.
    pub scratch_bytes: u64,
    /// Bounds standard output.
    pub max_output_bytes: u64,
}

impl Default for OciJobLimits {
    fn default() -> Self {
        let mut limits = Limits::default();
        Policy::tool_default().apply(&mut limits);
        Self {
            wall_time: Duration::from_millis(limits.wall_time_ms),
            cpu_count: limits.cpu_millis.div_ceil(1000) as u32,
            memory_bytes: limits.memory_bytes,
            pids: limits.pids,
            scratch_bytes: limits.scratch().1,
            max_output_bytes: limits.max_output_bytes,
        }
    }
}

/// The one part of a job's isolation that can be chosen. Every other control always applies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OciIsolationPolicy {
    /// The variables whose values the program receives from the host.
    pub allowed_environment: Vec<String>,
}

impl TryFrom<OciJob> for JobRequest {
    type Error = JobFailure;

    fn try_from(
        OciJob { image, command, arguments, inputs, outputs, limits, isolation }: OciJob,
    ) -> Result<Self> {
        let wants = Wants::from([
            (Limit::Time, limits.wall_time.as_millis().try_into().unwrap_or(u64::MAX)),
            (Limit::Cpu, u64::from(limits.cpu_count) * 1000),
            (Limit::Memory, limits.memory_bytes),
            (Limit::Processes, limits.pids),
            (Limit::Disk, limits.scratch_bytes),
            (Limit::Streams, limits.max_output_bytes),
        ]);
        let mut policy = Policy::tool_default();
        policy.allowed_variables = Some(isolation.allowed_environment.into_iter().collect());
        let plan =
            ToolExecutionPlan { program: ToolProgram::from_command(command), arguments, inputs, outputs };
        let (spec, secrets) = plan.into_job()?;
        Ok(Self { image, spec, secrets, policy, wants, good_codes: vec![0] })
    }
}

/// Something that can run an [`OciJob`] against a store.
pub trait OciJobExecutor {
    fn execute(&self, store: &Store, job: OciJob) -> impl Future<Output = Result<JobOutput>> + Send;
}
