//! The public job boundary, for a tool that describes a whole job itself.

use std::time::Duration;

use rex_store::Store;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::image::OciImage;
use crate::job::{CasInput, ExpectedOutput, ToolArgument, ToolExecution, ToolExecutionPlan, ToolProgram};
use crate::policy::{Policy, Resources};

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
    pub scratch_bytes: u64,
    /// Bounds standard output and standard error together.
    pub max_output_bytes: u64,
}

impl Default for OciJobLimits {
    fn default() -> Self {
        let Policy { limits, resources, .. } = Policy::tool_default();
        Self {
            wall_time: Duration::from_millis(limits.wall_time_ms),
            cpu_count: resources.cpu_millis.div_ceil(1000) as u32,
            memory_bytes: resources.memory_bytes,
            pids: resources.pids,
            scratch_bytes: resources.scratch_bytes,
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

impl OciJob {
    /// The job as a [`Runtime`](crate::Runtime) takes it. The operator's policy is not yet laid over its own.
    pub fn into_parts(self) -> (OciImage, Policy, ToolExecutionPlan) {
        let OciJobLimits { wall_time, cpu_count, memory_bytes, pids, scratch_bytes, max_output_bytes } =
            self.limits;
        let mut policy = Policy::tool_default();
        policy.limits.wall_time_ms = wall_time.as_millis().try_into().unwrap_or(u64::MAX);
        policy.limits.max_output_bytes = max_output_bytes;
        policy.resources =
            Resources { memory_bytes, cpu_millis: u64::from(cpu_count) * 1000, pids, scratch_bytes };
        policy.environment.allow = self.isolation.allowed_environment;
        let Self { image, command, arguments, inputs, outputs, .. } = self;
        (
            image,
            policy,
            ToolExecutionPlan { program: ToolProgram::from_command(command), arguments, inputs, outputs },
        )
    }
}

/// Something that can run an [`OciJob`] against a store.
pub trait OciJobExecutor {
    fn execute(&self, store: &Store, job: OciJob) -> impl Future<Output = Result<ToolExecution>> + Send;
}
