//! What all the runs of one process share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rex_job::{Executor, JobFailure};
use rex_store::Store;
use smol::lock::Semaphore;

use crate::{Project, Run, RunOptions, Variables};

/// What an engine is told of its surroundings. It reads none of this for itself.
#[derive(Clone)]
pub struct Settings {
    /// Where the operator's policy for a tool is, as `NAME.json`.
    pub policy_dir: Option<PathBuf>,
    pub variables: Variables,
    /// What an outside tool is told besides, such as the provider that the user chose.
    pub tool_variables: Vec<(&'static str, String)>,
    /// Paths beneath it are shown without it.
    pub working_dir: PathBuf,
    /// The command or setting that mends a failure, given the project of the tool at fault.
    pub hint: fn(&JobFailure, Option<&Project>) -> Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy_dir: None,
            variables: Variables::default(),
            tool_variables: vec![],
            working_dir: PathBuf::new(),
            hint: |_, _| None,
        }
    }
}

/// One store and one executor, for any number of runs at once. Making it touches nothing.
pub struct Engine {
    pub store: Store,
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) settings: Settings,
    /// Runs that have not finished.
    runs: AtomicUsize,
    store_turns: OnceLock<Semaphore>,
}

impl Engine {
    pub fn new(store: Store, executor: Arc<dyn Executor>, settings: Settings) -> Arc<Self> {
        Arc::new(Self { store, executor, settings, runs: AtomicUsize::new(0), store_turns: OnceLock::new() })
    }

    pub fn run(self: &Arc<Self>, options: RunOptions) -> Arc<Run> {
        self.runs.fetch_add(1, Ordering::SeqCst);
        Run::new(self.clone(), options)
    }

    /// Notes that a run has ended, and tells whether it was the last.
    pub(crate) fn run_ended(&self) -> bool {
        self.runs.fetch_sub(1, Ordering::SeqCst) == 1
    }

    /// Does short work on the store away from the thread of futures, and not all of it at once.
    pub(crate) async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let turns =
            self.store_turns.get_or_init(|| Semaphore::new(self.executor.capacity().width.clamp(2, 8)));
        let _turn = turns.acquire().await;
        rex_process::unblock(work).await
    }
}
