//! All that a host needs to carry a tool inside its own binary.

use std::sync::Arc;

use rex_oci::{OciImage, Policy, Recipe};

use super::link::Link;
use super::{Session, State};
use crate::engine::{EngineError, Module};

pub struct Tool {
    /// The `NAME` of `tools.NAME` and `rex-tool-NAME`.
    pub name: &'static str,
    pub module: fn() -> Result<Module<State>, EngineError>,
    pub recipe: Recipe<'static>,
    /// The text of its execution policy, which an operator may override.
    pub policy: &'static str,
}

impl Tool {
    pub(super) fn link(&'static self) -> Result<Link, EngineError> {
        Ok(Link::tool((self.module)()?, |session| self.state(session)))
    }

    pub fn state(&self, session: &Arc<Session>) -> Result<State, EngineError> {
        State::new(session, OciImage::of_tool(self.name)?, Policy::parse(self.policy)?)
    }
}
