//! Runs jobs on this host.
//!
//! A job waits for [`admission`], takes a container from the [`pool`], and is seen through by the
//! [`supervisor`] on a thread of its own. The pool removes the container behind it.

mod admission;
mod choice;
mod conversation;
mod expected;
mod explain;
mod large_files;
mod live;
mod pool;
mod reply;
mod run_folder;
mod supervisor;
mod sweep;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use rex_job::{
    Attempt, BoxFuture, Cancel, CancelOnDrop, Capacity, Completed, Enforcement, Executor, Limits, OciImage,
    Permit, ResolvedImage, Result, lock,
};
use rex_process::unblock;
use rex_sandbox::protocol::{Ending, Session, Typed};
use rex_sandbox::{Host, Provider, ProviderKind};
use rex_store::Store;

use self::admission::Admission;
use self::choice::Choice;
use self::expected::Expected;
use self::pool::Pool;
pub use self::sweep::Swept;

#[derive(Clone, Debug)]
pub struct LocalSettings {
    pub host: Host,
    /// By default Docker if its daemon answers, or else native, or else runc.
    pub provider: Option<ProviderKind>,
    /// What the default provider must be able to do.
    pub enforcement: Enforcement,
    /// How many jobs run at once. By default, as many as fit the host's CPUs and memory.
    pub jobs: Option<NonZeroUsize>,
    /// Where jobs have their scratch space on disk. By default, in the store.
    pub work_dir: Option<PathBuf>,
}

/// Clones share everything, and making one costs nothing until the first job.
#[derive(Clone)]
pub struct LocalExecutor(Arc<Shared>);

struct Shared {
    store: Store,
    settings: LocalSettings,
    choice: Choice,
    admission: OnceLock<Arc<Admission>>,
    expected: Arc<Expected>,
    /// From the first job until `finish`.
    pool: Mutex<Option<Arc<Pool>>>,
}

impl LocalExecutor {
    pub fn new(store: Store, settings: LocalSettings) -> Self {
        let choice = Choice::new(&settings);
        let (admission, expected, pool) = Default::default();
        Self(Arc::new(Shared { store, settings, choice, admission, expected, pool }))
    }

    pub fn settings(&self) -> &LocalSettings {
        &self.0.settings
    }

    /// Blocks to ask Docker, if the choice has not been made yet.
    pub fn provider(&self) -> Result<Arc<dyn Provider>> {
        self.0.choice.provider()
    }

    /// Removes the containers and folders that dead runs on this host left in the store. It blocks.
    pub fn sweep(&self) -> std::io::Result<Swept> {
        sweep::sweep(&self.0.store, &self.0.settings.host)
    }

    /// Runs a shell or a command in place of the attempt's program, and gives what it prints to the attempt's
    /// listener. It blocks.
    pub fn shell(
        &self,
        attempt: &Attempt,
        session: Session,
        typed: smol::channel::Receiver<Typed>,
        cancel: &Cancel,
    ) -> Result<Ending> {
        let place = smol::block_on(cancel.or(self.admission().clone().admit(&attempt.limits)))?;
        supervisor::supervise_session(
            &self.pool()?,
            &self.0.store,
            attempt,
            &place.cpus,
            (session, typed),
            cancel,
        )
    }

    fn admission(&self) -> &Arc<Admission> {
        self.0.admission.get_or_init(|| Admission::for_this_host(self.0.settings.jobs))
    }

    fn pool(&self) -> Result<Arc<Pool>> {
        let mut pool = lock(&self.0.pool);
        if let Some(pool) = &*pool {
            return Ok(pool.clone());
        }
        let Shared { store, settings, expected, .. } = &*self.0;
        let opened = Pool::open(store, self.provider()?, settings, self.capacity().width, expected.clone())?;
        Ok(pool.insert(opened).clone())
    }
}

impl Executor for LocalExecutor {
    fn capacity(&self) -> Capacity {
        self.admission().capacity
    }

    fn provider_name(&self) -> Option<String> {
        self.0.choice.chosen().map(|kind| kind.to_string())
    }

    fn find_image<'a>(&'a self, image: &'a OciImage) -> BoxFuture<'a, Result<ResolvedImage>> {
        let (executor, image) = (self.clone(), image.clone());
        Box::pin(unblock(move || executor.0.choice.resolve(&image)))
    }

    fn run<'a>(
        &'a self,
        attempt: Attempt,
        cancel: &'a Cancel,
        on_start: &'a (dyn Fn() + Sync),
    ) -> BoxFuture<'a, Result<Completed>> {
        Box::pin(async move {
            let place = cancel.or(self.admission().clone().admit(&attempt.limits)).await?;
            on_start();
            let stop = CancelOnDrop(cancel.child());
            let (executor, cancel) = (self.clone(), stop.0.clone());
            unblock(move || {
                supervisor::supervise(&executor.pool()?, &executor.0.store, &attempt, &place.cpus, &cancel)
            })
            .await
        })
    }

    fn expect(&self, image: &ResolvedImage, limits: &Limits) -> Permit {
        self.0.expected.add(supervisor::container_spec(image, limits))
    }

    fn reserve(&self, limits: Limits) -> BoxFuture<'_, Permit> {
        Box::pin(async move { Box::new(self.admission().clone().admit(&limits).await) as Permit })
    }

    fn finish(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let Some(pool) = lock(&self.0.pool).take() else { return Ok(()) };
            unblock(move || pool.close()).await
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(pool) = lock(&self.pool).take() {
            let _ = pool.close();
        }
    }
}
