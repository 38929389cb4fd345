//! What all the calls of one run share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rex_oci::environment::variable;
use rex_oci::{OciImage, ProviderKind, ResolvedImage, Runtime, RuntimeOptions, signals};
use rex_store::Store;
use smol::lock::RwLock;

use super::jobs::InFlight;
use super::journal::Journal;
use super::{Observer, relay};
use crate::engine::EngineError;
use crate::history::{Ending, Import};

/// How a host tells an outside tool of `--policy`.
pub(super) const POLICY_VARIABLE: &str = "REX_POLICY";

/// The operator's choices for a run. A workflow has no say in them.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// By default `REX_PROVIDER`, or else Docker if its daemon answers, or else runc.
    pub provider: Option<ProviderKind>,
    /// How many jobs run at once. By default, as many as fit the host's CPUs and memory.
    pub jobs: Option<NonZeroUsize>,
    /// A policy file that is laid over the policy of every tool.
    pub policy: Option<PathBuf>,
    /// Run every job, whatever the cache holds. The new results replace the old.
    pub no_cache: bool,
    /// Go only as far as the cache answers, and report the jobs that would run next.
    pub dry_run: bool,
    /// After a failure, finish all the work that does not depend on it.
    pub keep_going: bool,
    /// What the run's log calls the workflow. `rex log` compares the runs of one name.
    pub workflow: String,
    pub observer: Option<Observer>,
    /// The static `rex` that outside tools use inside their containers. Otherwise each is its own worker.
    pub worker: Option<PathBuf>,
}

/// One store, one scheduler and one cancellation. Making it touches nothing.
pub struct Session {
    pub store: Store,
    pub(super) runtime: Runtime,
    pub(super) options: RunOptions,
    pub(super) journal: Arc<Journal>,
    pub(super) in_flight: InFlight,
    /// Each process of an outside tool holds a read guard for as long as it lives.
    pub(super) processes: Arc<RwLock<()>>,
    lanes: OnceLock<usize>,
}

impl Session {
    pub fn new(store: Store, options: RunOptions) -> Arc<Self> {
        let keeps_log = !options.dry_run;
        Self::with_log(store, options, keeps_log)
    }

    /// The session of a tool that runs as a process of its own, with the choices that its host passes.
    pub(super) fn of_tool(store: Store, provider: Option<ProviderKind>) -> Arc<Self> {
        let options = RunOptions {
            provider,
            policy: variable(POLICY_VARIABLE).map(PathBuf::from),
            ..RunOptions::default()
        };
        match relay::from_host(&options) {
            Some(options) => Self::with_log(store, options, false),
            None => Self::new(
                store,
                RunOptions {
                    workflow: std::env::args_os().next().unwrap_or_default().display().to_string(),
                    ..options
                },
            ),
        }
    }

    fn with_log(store: Store, options: RunOptions, keeps_log: bool) -> Arc<Self> {
        let runtime = Runtime::new(RuntimeOptions { provider: options.provider, jobs: options.jobs });
        let journal =
            Journal::new(store.clone(), keeps_log, options.observer.clone(), options.workflow.clone());
        let (in_flight, processes, lanes) = Default::default();
        Arc::new(Self { store, runtime, options, journal: journal.into(), in_flight, processes, lanes })
    }

    /// How many calls of one module are under way at once: enough to keep the scheduler's queue full.
    pub(super) fn lanes(&self) -> usize {
        let jobs = || self.options.jobs.or_else(|| std::thread::available_parallelism().ok());
        *self.lanes.get_or_init(|| jobs().map_or(0, NonZeroUsize::get).saturating_mul(8).max(64))
    }

    /// Finds an image, once for the whole run.
    pub async fn resolve(&self, image: &OciImage) -> Result<ResolvedImage, EngineError> {
        Ok(self.runtime.resolve(image).await?.1)
    }

    /// Notes where an input came from, for `rex why`. Call it before the run.
    pub fn imported(&self, import: Import) {
        self.journal.imported(import);
    }

    /// Ends the jobs that are left, confirms that every container is gone, and closes the log.
    pub async fn finish(&self, succeeded: bool) -> Result<(), EngineError> {
        let _hold = signals::hold();
        self.runtime.cancel();
        drop(self.processes.write().await);
        let removed = self.runtime.finish().await;
        let closed = self.journal.close(match signals::received() {
            Some(_) => Ending::Interrupted,
            None if succeeded && removed.is_ok() => Ending::Succeeded,
            None => Ending::Failed,
        });
        removed?;
        Ok(closed?)
    }
}
