//! Runs jobs on a Slurm cluster.
//!
//! ```text
//! engine -> SlurmExecutor -> driver <-> scheduler
//!                              |  sbatch, squeue, scancel
//!                              |  two mailbox files in the store, for each allocation
//!                            agent -> LocalExecutor -> a native container
//! ```

mod agent;
mod commands;
mod driver;
mod folder;
mod mailbox;
mod messages;
mod orphans;
mod scheduler;
mod settings;
mod site;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak, mpsc};
use std::thread::{self, JoinHandle};

use rex_job::{
    Attempt, BoxFuture, Cancel, Capacity, Completed, Context, Executor, JobFailure, Limits, OciImage, Permit,
    ResolvedImage, Result, Status, WaitListener, lock,
};
use rex_process::unblock;
use rex_store::{Hash, Store};

pub use self::agent::{AGENT_FLAG, AgentSignals, serve as serve_as_agent};
pub use self::commands::Slurm;
use self::driver::{Driver, Event, Job, Update};
pub use self::messages::Node;
use self::orphans::Orphans;
use self::scheduler::JobId;
pub use self::settings::ClusterConfig;
use self::site::Site;
use crate::LocalExecutor;

pub struct SlurmSettings {
    pub config: ClusterConfig,
    pub slurm: Slurm,
    /// The folder of the native provider's images.
    pub images: PathBuf,
    /// The most jobs that run at once.
    pub jobs: Option<NonZeroUsize>,
    /// Whether the process is ending in a way that says nothing against its jobs, as when a login drops.
    pub leaves_jobs_running: fn() -> bool,
}

/// Making one costs nothing, and no allocation is asked for until the first job.
pub struct SlurmExecutor {
    shared: Arc<Shared>,
    site: OnceLock<Result<Site>>,
    /// From the first job until `finish`.
    driver: Mutex<Option<DriverThread>>,
    jobs: AtomicU64,
    /// Only a dry run asks, and it has no driver.
    left: OnceLock<Orphans>,
}

struct Shared {
    store: Store,
    settings: SlurmSettings,
    /// It finds the images, and has the room for tools that run containers of their own.
    local: LocalExecutor,
    listeners: Mutex<Vec<Weak<dyn WaitListener>>>,
    last_node: Mutex<Option<Node>>,
}

struct DriverThread {
    events: mpsc::Sender<Event>,
    thread: JoinHandle<Result<()>>,
}

impl SlurmExecutor {
    /// `local` has the native provider.
    pub fn new(store: Store, local: LocalExecutor, settings: SlurmSettings) -> Self {
        let shared =
            Shared { store, settings, local, listeners: Mutex::default(), last_node: Mutex::default() };
        Self {
            shared: shared.into(),
            site: OnceLock::new(),
            driver: Mutex::default(),
            jobs: AtomicU64::new(0),
            left: OnceLock::new(),
        }
    }

    /// What the cluster offers, in a few words. It blocks to ask Slurm.
    pub fn describe(&self) -> Result<String> {
        self.site().map(|site| site.summary.clone())
    }

    /// The node on which an agent last started.
    pub fn last_node(&self) -> Option<Node> {
        lock(&self.shared.last_node).clone()
    }

    fn site(&self) -> Result<&Site> {
        let SlurmSettings { slurm, config, jobs, .. } = &self.shared.settings;
        self.site.get_or_init(|| Site::find(slurm, config, *jobs)).as_ref().map_err(Clone::clone)
    }

    fn events(&self) -> Result<mpsc::Sender<Event>> {
        let mut running = lock(&self.driver);
        if let Some(driver) = &*running {
            return Ok(driver.events.clone());
        }
        let (events, received) = mpsc::channel();
        let driver = Driver::new(self.shared.clone(), self.site()?.clone(), events.clone())?;
        let thread = thread::Builder::new().name("slurm".into()).spawn(move || driver.run(&received));
        let thread = thread.map_err(rex_process::no_thread).cannot("start the cluster's driver")?;
        Ok(running.insert(DriverThread { events, thread }).events.clone())
    }
}

impl Shared {
    fn orphans(&self) -> Orphans {
        let mut orphans = Orphans::new(self.store.clone());
        orphans.scan(None);
        orphans
    }

    fn tell(&self, reason: &str) {
        let listeners: Vec<_> = lock(&self.listeners).iter().filter_map(Weak::upgrade).collect();
        listeners.iter().for_each(|listener| listener.waiting(reason));
    }
}

impl DriverThread {
    fn close(self) -> Result<()> {
        let _ = self.events.send(Event::Close);
        self.thread.join().unwrap_or_else(|_| Err(driver_stopped()))
    }
}

fn driver_stopped() -> JobFailure {
    Status::BackendUnavailable.because("the cluster's driver has stopped")
}

/// Tells the driver when a job's future is dropped or cancelled.
struct Withdrawal(Option<JobId>, mpsc::Sender<Event>);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if let Some(job) = self.0 {
            let _ = self.1.send(Event::Withdraw(job));
        }
    }
}

impl Executor for SlurmExecutor {
    fn capacity(&self) -> Capacity {
        self.site().map_or_else(|failure| failure.capacity(), Site::capacity)
    }

    fn provider_name(&self) -> Option<String> {
        Some(rex_sandbox::ProviderKind::Slurm.to_string())
    }

    fn find_image<'a>(&'a self, image: &'a OciImage) -> BoxFuture<'a, Result<ResolvedImage>> {
        self.shared.local.find_image(image)
    }

    fn run<'a>(
        &'a self,
        attempt: Attempt,
        cancel: &'a Cancel,
        on_start: &'a (dyn Fn() + Sync),
    ) -> BoxFuture<'a, Result<Completed>> {
        Box::pin(async move {
            cancel.check()?;
            let (job, (updates, received)) =
                (self.jobs.fetch_add(1, Ordering::Relaxed), smol::channel::unbounded());
            let mut withdrawal = Withdrawal(Some(job), self.events()?);
            let _ = withdrawal.1.send(Event::Add(job, Job { attempt, updates }.into()));
            loop {
                match cancel.or(received.recv()).await?.map_err(|_| driver_stopped())? {
                    Update::Started => on_start(),
                    Update::Ended(result) => {
                        withdrawal.0 = None;
                        return *result;
                    }
                }
            }
        })
    }

    fn reserve(&self, limits: Limits) -> BoxFuture<'_, Permit> {
        self.shared.local.reserve(limits)
    }

    fn was_left(&self, key: &Hash) -> bool {
        self.left.get_or_init(|| self.shared.orphans()).have(key)
    }

    fn listen(&self, listener: Weak<dyn WaitListener>) {
        let mut listeners = lock(&self.shared.listeners);
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(listener);
    }

    fn finish(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            if let Some(driver) = { lock(&self.driver).take() } {
                return unblock(move || driver.close()).await;
            }
            // A run that the cache answered whole may be the first since a driver died.
            if self.site.get().is_some_and(Result::is_ok)
                && self.shared.store.check_locks_are_shared().is_ok()
            {
                self.shared.orphans().tidy(&self.shared.settings.slurm);
            }
            Ok(())
        })
    }
}

impl Drop for SlurmExecutor {
    fn drop(&mut self) {
        if let Some(driver) = lock(&self.driver).take() {
            let _ = driver.close();
        }
    }
}
