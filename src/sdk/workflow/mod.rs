//! A tool as its host sees it, and the jobs that it asks for.

mod oci_job;
mod plan;
pub mod state;
mod tool;
pub mod tool_protocol;

pub use rex_image::Recipe;
pub use state::State;
pub use tool::{BundledRecipe, Tool};

/// Container jobs: what a tool asks for, and what it gets back.
pub mod executor {
    pub use rex_job::{
        JobFailure, JobFailure as JobError, JobOutput as ToolExecution, OciImage, OciPlatform, OutputKind,
        Policy, Status,
    };
    pub use rex_store::EntryKind as InputKind;

    pub use super::oci_job::{OciIsolationPolicy, OciJob, OciJobExecutor, OciJobLimits};
    pub use super::plan::{CasInput, ExpectedOutput, ToolArgument, ToolExecutionPlan, ToolProgram};
}
