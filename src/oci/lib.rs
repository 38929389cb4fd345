//! The container runtime of rex: every job runs in a fresh, locked-down container.
//!
//! A [`Job`], a [`Policy`] and an image become a [`ContainerPlan`]. A [`Runtime`] admits the plan, has a
//! provider create the container, and supervises it. Inside, this same binary is the [`worker`].

mod diagnosis;
pub mod environment;
mod error;
mod executor;
pub mod image;
mod job;
mod layout;
mod pipes;
mod plan;
mod planned;
mod policy;
mod protocol;
mod provider;
mod reply;
mod runtime;
mod scheduler;
mod session;
pub mod signals;
mod staging;
mod supervisor;
pub mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use diagnosis::{Finding, diagnose};
pub use error::{JobError, Status};
pub use executor::{OciIsolationPolicy, OciJob, OciJobExecutor, OciJobLimits};
pub use image::{ImageId, OciImage, OciPlatform, Recipe, ResolvedImage};
pub use job::{
    CasInput, ExpectedOutput, InputKind, OutputKind, ToolArgument, ToolExecution, ToolExecutionPlan,
    ToolProgram,
};
pub use plan::{Argument, ContainerPlan, Input, Job, Output, PlanImage, WorkerPlan, unpassable};
pub use planned::{JobIdentity, PlannedJob};
pub use policy::{Environment, Limits, Policy, Resources};
pub use provider::ProviderKind;

pub use runtime::{Runtime, RuntimeOptions};
pub use scheduler::{Permit, host_memory};
pub use staging::{Swept, WORKER_VARIABLE, sweep};
pub use supervisor::Completed;

/// Containers must still be removed after another thread has panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
