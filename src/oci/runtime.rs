//! What the jobs of one run share: the choice of provider, resolved images, the scheduler and cancellation.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock};

use rex_store::Store;
use smol::channel::{Receiver, Sender};
use smol::lock::OnceCell;

use crate::error::{Context, JobError, Result};
use crate::image::{OciImage, ResolvedImage};
use crate::job::{ToolExecution, ToolExecutionPlan};
use crate::pipes::Latch;
use crate::plan::Job;
use crate::planned::PlannedJob;
use crate::policy::{Policy, Resources};
use crate::provider::{Provider, ProviderKind};
use crate::scheduler::{Permit, Scheduler};
use crate::session::Session;
use crate::supervisor::{self, Completed};
use crate::{lock, signals};

#[derive(Clone, Copy, Debug, Default)]
pub struct RuntimeOptions {
    /// By default `REX_PROVIDER`, or else Docker if its daemon answers, or else runc.
    pub provider: Option<ProviderKind>,
    /// How many jobs run at once. By default, as many as fit the host's CPUs and memory.
    pub jobs: Option<NonZeroUsize>,
}

/// Runs container jobs. Clones share everything, and making one costs nothing until the first job.
///
/// End a run with [`finish`](Self::finish), which says whether every container is gone.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

type Resolution = OnceCell<Result<(ProviderKind, ResolvedImage)>>;

struct Shared {
    options: RuntimeOptions,
    provider: Mutex<Option<ProviderKind>>,
    images: Mutex<HashMap<OciImage, Arc<Resolution>>>,
    scheduler: OnceLock<Arc<Scheduler>>,
    session: Mutex<Option<Arc<Session>>>,
    /// Nothing is sent: closing the channel wakes every job that waits.
    cancellation: (Sender<()>, Receiver<()>),
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new(RuntimeOptions::default())
    }
}

impl Runtime {
    pub fn new(options: RuntimeOptions) -> Self {
        Self(Arc::new(Shared {
            options,
            provider: Mutex::new(options.provider),
            images: Mutex::default(),
            scheduler: OnceLock::new(),
            session: Mutex::default(),
            cancellation: smol::channel::bounded(1),
        }))
    }

    pub fn options(&self) -> RuntimeOptions {
        self.0.options
    }

    /// Plans a tool's job, waits for room and runs it.
    pub async fn execute(
        &self,
        store: &Store,
        image: &OciImage,
        policy: &Policy,
        plan: ToolExecutionPlan,
    ) -> Result<ToolExecution> {
        let job = self.plan(image, policy, Job::from_tool(plan)?).await?;
        let permit = self.admit(&policy.resources).await?;
        self.run(store, &job, permit).await
    }

    /// Costs one inspection for each image of the run, and no probe.
    pub async fn plan(&self, image: &OciImage, policy: &Policy, job: Job) -> Result<PlannedJob> {
        policy.validate()?;
        job.validate()?;
        PlannedJob::new(&image.name, job, policy, self.resolve(image).await?)
    }

    /// Finds an image, once for the whole run, and the provider that holds it.
    pub async fn resolve(&self, image: &OciImage) -> Result<(ProviderKind, ResolvedImage)> {
        let resolved = lock(&self.0.images).entry(image.clone()).or_default().clone();
        let (runtime, image) = (self.clone(), image.clone());
        let inspect = move || {
            image.check_reference()?;
            let (provider, facts) = runtime.ask(|provider| provider.inspect(&image.reference))?;
            Ok((provider, facts.ok_or_else(|| image.missing_from(provider))?.accept(&image)?))
        };
        resolved.get_or_init(|| smol::unblock(inspect)).await.clone()
    }

    /// The provider of this run. Blocks to ask Docker if the choice has not been made yet.
    pub fn provider(&self) -> Result<ProviderKind> {
        self.ask(|provider| provider.answers()).map(|(provider, ())| provider)
    }

    /// The first question settles the provider, so that choosing costs no call of its own.
    fn ask<T>(&self, question: impl Fn(&dyn Provider) -> Result<T>) -> Result<(ProviderKind, T)> {
        let mut chosen = lock(&self.0.provider);
        if let Some(kind) = ProviderKind::or_from_environment(*chosen)? {
            drop(chosen);
            return Ok((kind, question(kind.provider())?));
        }
        let [docker, runc] = ProviderKind::ALL;
        let (kind, answer) = match question(docker.provider()) {
            Err(_) if docker.provider().answers().is_err() && runc.provider().probe().is_ok() => {
                (runc, question(runc.provider())?)
            }
            answer => (docker, answer?),
        };
        *chosen = Some(kind);
        Ok((kind, answer))
    }

    /// Waits, in order of arrival, until the host has room. An outside tool's process takes a permit too.
    pub async fn admit(&self, resources: &Resources) -> Result<Permit> {
        let cancelled = async {
            self.cancelled().await;
            Err(JobError::cancelled())
        };
        let admitted = async {
            let permit = self.scheduler().clone().admit(resources).await;
            // A signal stops the running jobs, and so frees their room, before anything calls `cancel`.
            signals::received().map_or(Ok(permit), |_| Err(JobError::cancelled()))
        };
        smol::future::or(cancelled, admitted).await
    }

    /// Runs a job in a fresh container, which is removed in the background. Dropping the future ends the job.
    ///
    /// A job that filled its scratch space is an error, since its outputs may be cut short.
    pub async fn run(&self, store: &Store, job: &PlannedJob, permit: Permit) -> Result<ToolExecution> {
        let Completed { execution, limit_reached } = self.run_leniently(store, job, permit).await?;
        limit_reached.map_or(Ok(execution), Err)
    }

    /// As [`run`](Self::run), but leaves the caller to judge a program that met a limit and lived.
    pub async fn run_leniently(&self, store: &Store, job: &PlannedJob, permit: Permit) -> Result<Completed> {
        struct ReleaseOnDrop(Arc<Latch>);
        impl Drop for ReleaseOnDrop {
            fn drop(&mut self) {
                self.0.release();
            }
        }
        let waiting = ReleaseOnDrop(Arc::new(Latch::new().cannot("start the supervisor")?));
        let (runtime, store, job, abandoned) = (self.clone(), store.clone(), job.clone(), waiting.0.clone());
        smol::unblock(move || {
            let _permit = permit;
            supervisor::supervise(&runtime.session(&store, job.provider)?, &store, &job, &abandoned)
        })
        .await
    }

    fn scheduler(&self) -> &Arc<Scheduler> {
        self.0.scheduler.get_or_init(|| Scheduler::new(self.0.options.jobs))
    }

    fn session(&self, store: &Store, provider: ProviderKind) -> Result<Arc<Session>> {
        let mut session = lock(&self.0.session);
        match &*session {
            _ if self.0.cancellation.0.is_closed() => Err(JobError::cancelled()),
            Some(session) => Ok(session.clone()),
            None => Ok(session.insert(Session::open(store, provider, self.scheduler().width())?).clone()),
        }
    }

    /// Ends the jobs that are running and fails those that wait, or come later, with `Status::Cancelled`.
    pub fn cancel(&self) {
        self.0.cancellation.0.close();
        if let Some(session) = &*lock(&self.0.session) {
            session.stop();
        }
    }

    /// Waits for [`cancel`](Self::cancel) or [`finish`](Self::finish).
    pub async fn cancelled(&self) {
        let _ = self.0.cancellation.1.recv().await;
    }

    /// Cancels what is left and waits for every removal. An error here outranks the jobs' own results.
    pub async fn finish(&self) -> Result<()> {
        let _signal_ends_us_here = signals::hold();
        self.cancel();
        let Some(session) = lock(&self.0.session).clone() else { return Ok(()) };
        smol::unblock(move || session.close()).await
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(session) = lock(&self.session).take() {
            let _ = session.close();
        }
    }
}
