//! All that a host needs to carry a tool inside its own binary.

use super::{Recipe, State};
use crate::engine::{EngineError, Module};

pub struct Tool {
    /// The `NAME` of `tools.NAME` and `rex-tool-NAME`.
    pub name: &'static str,
    pub module: fn() -> Result<Module<State>, EngineError>,
    pub recipe: Recipe<'static>,
    /// The text of its execution policy, which an operator may override.
    pub policy: &'static str,
}
