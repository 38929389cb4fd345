//! Tools, their jobs, and the running of workflows.

mod jobs;
mod places;
mod session;
pub mod state;
mod tool;
pub mod tool_protocol;

pub use places::Places;
pub use rex_oci::Recipe;
pub use session::{RunOptions, Session};
pub use state::{Origin, State};
pub use tool::Tool;

/// Container jobs: what a tool asks for, and what it gets back.
pub mod executor {
    pub use rex_oci::{
        CasInput, DockerOciJobExecutor, ExpectedOutput, InputKind, JobError, OciImage, OciIsolationPolicy,
        OciJob, OciJobExecutor, OciJobLimits, OciPlatform, OutputKind, Policy, ProviderKind, Status,
        ToolArgument, ToolExecution, ToolExecutionPlan, ToolProgram,
    };
}
