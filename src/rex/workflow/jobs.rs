//! The one function that every job of every tool passes through.

use rex_oci::{ToolExecution, ToolExecutionPlan};

use super::State;
use super::state::Container;
use crate::engine::EngineError;

/// Runs a job of the call `state.origin`. `_good` holds the exit codes that the tool counts as good.
pub(super) async fn run(
    state: &State,
    plan: ToolExecutionPlan,
    _good: &[i32],
) -> Result<ToolExecution, EngineError> {
    let Container { image, policy } = &*state.container;
    Ok(state.session.runtime.execute(&state.store, image, policy, plan).await?)
}
