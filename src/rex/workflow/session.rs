//! What all the calls of one run share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use rex_oci::{ProviderKind, Runtime, RuntimeOptions};
use rex_store::Store;

use crate::engine::EngineError;

/// How a host tells an outside tool of `--policy`.
pub(super) const POLICY_VARIABLE: &str = "REX_POLICY";

/// The operator's choices for a run. A workflow has no say in them.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// By default `REX_PROVIDER`, or else Docker if its daemon answers, or else runc.
    pub provider: Option<ProviderKind>,
    /// How many jobs run at once. By default, as many as fit the host's CPUs and memory.
    pub jobs: Option<NonZeroUsize>,
    /// A policy file that is laid over the policy of every tool.
    pub policy: Option<PathBuf>,
}

impl RunOptions {
    /// The choices that a host passes to a tool's process.
    pub(super) fn from_host() -> Self {
        Self { policy: super::places::variable(POLICY_VARIABLE), ..Self::default() }
    }
}

/// One store, one scheduler and one cancellation. Making it touches nothing.
pub struct Session {
    pub store: Store,
    pub(super) runtime: Runtime,
    pub(super) options: RunOptions,
}

impl Session {
    pub fn new(store: Store, options: RunOptions) -> Arc<Self> {
        let runtime = Runtime::new(RuntimeOptions { provider: options.provider, jobs: options.jobs });
        Arc::new(Self { store, runtime, options })
    }

    /// Ends the jobs that are left, and confirms that every container is gone.
    pub async fn finish(&self) -> Result<(), EngineError> {
        Ok(self.runtime.finish().await?)
    }
}
