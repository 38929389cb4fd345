//! What all the runs of one process share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rex_job::{Executor, JobFailure, lock};
use rex_store::Store;
use smol::lock::{RwLock, RwLockReadGuard, Semaphore};

use crate::findings::Findings;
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
    /// It runs other people's calls for a long time. Then jobs need the kernel's limits unless the operator's policy
    /// waives them, and get more memory only under a ceiling. Runs share their findings, a run that the cache answers
    /// whole has no log, and the executor stays open until [`Engine::rest`].
    pub is_server: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy_dir: None,
            variables: Variables::default(),
            tool_variables: vec![],
            working_dir: PathBuf::new(),
            hint: |_, _| None,
            is_server: false,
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
    findings: Mutex<Arc<Findings>>,
    /// Each job holds this for reading while the executor has it.
    working: RwLock<()>,
    jobs_begun: AtomicU64,
}

impl Engine {
    pub fn new(store: Store, executor: Arc<dyn Executor>, settings: Settings) -> Arc<Self> {
        let (runs, store_turns, findings, working, jobs_begun) = Default::default();
        Arc::new(Self { store, executor, settings, runs, store_turns, findings, working, jobs_begun })
    }

    pub fn run(self: &Arc<Self>, options: RunOptions) -> Arc<Run> {
        self.runs.fetch_add(1, Ordering::SeqCst);
        Run::new(self.clone(), options)
    }

    pub(crate) fn findings_for_run(&self) -> Arc<Findings> {
        if self.settings.is_server { lock(&self.findings).clone() } else { Arc::default() }
    }

    /// Has a server's later runs look afresh at images, policies and trust.
    pub fn look_again(&self) {
        *lock(&self.findings) = Arc::default();
    }

    pub(crate) async fn begin_job(&self) -> RwLockReadGuard<'_, ()> {
        let working = self.working.read().await;
        self.jobs_begun.fetch_add(1, Ordering::Relaxed);
        working
    }

    /// How many jobs have gone to the executor.
    pub fn jobs_begun(&self) -> u64 {
        self.jobs_begun.load(Ordering::Relaxed)
    }

    /// Removes the containers that were made ahead, and confirms that all others are gone.
    /// It does nothing, and gives false, while a job is under way.
    pub async fn rest(&self) -> Result<bool, JobFailure> {
        let Some(_alone) = self.working.try_write() else { return Ok(false) };
        self.executor.finish().await?;
        let store = self.store.clone();
        rex_process::unblock(move || store.remove_shared_copies()).await?;
        Ok(true)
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
