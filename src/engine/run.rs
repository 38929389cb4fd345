//! What all the calls of one run share.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rex::engine::EngineError;
use rex_job::{
    Cancel, Cause, Enforcement, Grant, JobFailure, JobOutput, JobRequest, JobRunner, Limit, OciImage, Policy,
    ResolvedImage, Result, Secrets, SetBy, Status, Wants, lock,
};
use rex_lang::host::Data;
use rex_store::Store;
use smol::lock::OnceCell;
use smol::lock::{RwLock, RwLockReadGuard};

use crate::call::Call;
use crate::findings::Findings;
use crate::history::{Ending, Import};
use crate::jobs::{Flights, Functions, Verdict};
use crate::journal::Journal;
use crate::{Engine, Observer, Project, Variables};

/// Sees what each call gives before the workflow does, and may change it.
pub type Review = Arc<dyn Fn(&Run, &mut Result<Data, EngineError>) + Send + Sync>;

/// The operator's choices for a run. A workflow has no say in them.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// A policy file that is laid over the policy of every tool.
    pub policy: Option<PathBuf>,
    /// Run every job, whatever the cache holds. The new results replace the old.
    pub no_cache: bool,
    /// Go only as far as the cache answers, and report the jobs that would run next.
    pub dry_run: bool,
    /// After a failure, finish all the work that does not depend on it.
    pub keep_going: bool,
    /// Stop the workflow after this long.
    pub timeout: Option<Duration>,
    /// Start no more jobs than this. Those that the cache answers do not count.
    pub max_jobs: Option<u64>,
    /// The most bytes that the workflow's own values may take, if that is less than the host allows.
    pub max_memory: Option<usize>,
    pub review: Option<Review>,
    /// What the run's log calls the workflow. `rex log` compares the runs of one name.
    pub workflow: String,
    pub observer: Option<Observer>,
    /// Gets what `trace` shows, and the warnings that arise while the workflow runs.
    pub on_note: Option<fn(&rex_lang::Note)>,
    /// Interrupts the run.
    pub cancel: Cancel,
}

/// One evaluation of one workflow. Making it touches nothing.
pub struct Run {
    /// Its long work stops when the run is interrupted.
    pub store: Store,
    pub(crate) engine: Arc<Engine>,
    pub(crate) options: RunOptions,
    pub(crate) journal: Arc<Journal>,
    pub(crate) flights: Flights,
    pub(crate) functions: Functions,
    pub(crate) findings: Arc<Findings>,
    /// Those of the tools that the workflow can reach, until they have been looked for.
    needed_images: Mutex<Vec<OciImage>>,
    images_checked: OnceCell<Result<()>>,
    jobs_started: AtomicU64,
    /// Each job that has been counted holds this for reading, until it ends.
    counted_jobs: RwLock<()>,
    has_ended: AtomicBool,
}

impl Run {
    pub(crate) fn new(engine: Arc<Engine>, options: RunOptions) -> Arc<Self> {
        let cancel = options.cancel.clone();
        let store = engine.store.for_new_run().with_stop(move || cancel.is_cancelled());
        let journal = Arc::new(Journal::new(engine.store.clone(), &options, &engine.settings));
        engine.executor.listen(Arc::<Journal>::downgrade(&journal));
        Arc::new(Self {
            journal,
            store,
            findings: engine.findings_for_run(),
            engine,
            options,
            flights: Flights::default(),
            functions: Functions::default(),
            needed_images: Mutex::default(),
            images_checked: OnceCell::new(),
            jobs_started: AtomicU64::new(0),
            counted_jobs: RwLock::new(()),
            has_ended: AtomicBool::new(false),
        })
    }

    pub fn variables(&self) -> &Variables {
        &self.engine.settings.variables
    }

    /// Notes where an input came from, for `rex why`. Call it before the run.
    pub(crate) fn imported(&self, import: Import) {
        self.journal.imported(import);
    }

    /// How many calls of one module are under way at once: enough to keep the executor's queue full.
    pub(crate) fn lanes(&self) -> usize {
        // Each has a lock in the store, and a cluster is wide enough for that to count against a quota.
        let width = self.engine.executor.capacity().width;
        width.saturating_mul(8).min(width.saturating_add(1024)).max(64)
    }

    /// Finds an image, once for the whole run.
    pub async fn resolve(&self, image: &OciImage) -> Result<ResolvedImage> {
        let found = lock(&self.findings.images).entry(image.clone()).or_default().clone();
        found.get_or_init(|| self.engine.executor.find_image(image)).await.clone()
    }

    /// Why the image of each tool that has been connected cannot be used, for those that cannot.
    pub async fn unusable_images(&self) -> Vec<JobFailure> {
        let setups = Vec::from_iter(lock(&self.findings.setups).values().cloned());
        let mut failures = Vec::new();
        for setup in setups {
            failures.extend(self.resolve(&setup.image).await.err());
        }
        failures
    }

    /// Whether the jobs of any such tool need the kernel's limits.
    pub fn needs_kernel_limits(&self) -> bool {
        let policies = lock(&self.findings.operator_policies);
        policies.values().any(|policy| policy.enforcement == Some(Enforcement::Kernel))
    }

    pub(crate) fn will_need(&self, image: OciImage) {
        lock(&self.needed_images).push(image);
    }

    /// Looks for every image that the workflow can reach, so that none is missed after hours of work.
    pub(crate) async fn check_images(self: &Arc<Self>) -> Result<()> {
        let check = || async {
            let resolve = |image: OciImage| {
                let run = self.clone();
                rex_process::spawn(async move { run.resolve(&image).await })
            };
            let lookups: Vec<_> =
                std::mem::take(&mut *lock(&self.needed_images)).into_iter().map(resolve).collect();
            for lookup in lookups {
                lookup.await?;
            }
            Ok(())
        };
        self.images_checked.get_or_init(check).await.clone()
    }

    pub(crate) fn note_project(&self, tool: &str, project: &Project) {
        lock(&self.findings.projects).insert(tool.into(), project.clone());
    }

    /// The command or setting that mends a failure.
    pub fn hint(&self, failure: &JobFailure) -> Option<String> {
        // The first job finds that any tool's image is missing.
        let tool = match failure.cause() {
            Some(Cause::ImageMissing { image, .. } | Cause::ImageForOtherPlatform(image)) => {
                Some(&*image.name)
            }
            _ => failure.tool.as_deref(),
        };
        let project = tool.and_then(|tool| lock(&self.findings.projects).get(tool).cloned());
        (self.engine.settings.hint)(failure, project.as_ref())
    }

    /// The limits of a job of `tool` that asks for `wants`.
    pub fn grant(&self, tool: &str, own: &Policy, wants: &Wants) -> Result<Grant> {
        let grant =
            Grant::for_tool(own, wants, &*self.operator_policy(tool)?, self.engine.executor.capacity())?;
        lock(&self.findings.allowed_variables).extend(grant.allowed_variables.iter().cloned());
        Ok(grant)
    }

    /// `text`, without the value of any variable that a job may have been given.
    pub fn without_secrets(&self, text: &str) -> String {
        let variables = self.variables().for_job(&lock(&self.findings.allowed_variables)).unwrap_or_default();
        Secrets { variables, ..Secrets::default() }.mask().hide(text.as_bytes())
    }

    /// Whether a job of `tool` that ran out of memory may be tried with more.
    pub(crate) fn may_raise_memory(&self, tool: &str) -> bool {
        !self.engine.settings.is_server
            || self.operator_policy(tool).is_ok_and(|policy| policy.ceilings.contains_key(&Limit::Memory))
    }

    pub(crate) fn reviewed(&self, mut result: Result<Data, EngineError>) -> Result<Data, EngineError> {
        if let Some(review) = &self.options.review {
            review(self, &mut result);
        }
        result
    }

    /// Adds to the failure of such a job, if it met a limit, what had set that limit.
    pub(crate) fn explain_limit(&self, tool: &str, wants: &Wants, failure: JobFailure) -> JobFailure {
        if let Some(&Cause::Limit(limit, value)) = failure.cause()
            && let Ok(operator) = self.operator_policy(tool)
            && let Some(by) = SetBy::find(limit, value, wants, &operator, self.engine.executor.capacity())
        {
            return failure.caused_by(Cause::LimitSetBy(limit, value, by));
        }
        failure
    }

    /// The operator's file for `tool`, with that of the run laid over it. They are read once.
    fn operator_policy(&self, tool: &str) -> Result<Arc<Policy>> {
        let mut policies = lock(&self.findings.operator_policies);
        if let Some(policy) = policies.get(tool) {
            return Ok(policy.clone());
        }
        let own = self.engine.settings.policy_dir.as_ref().map(|folder| folder.join(format!("{tool}.json")));
        // A project chooses its tools' names, and must not gain what the operator allowed another tool.
        let own = own.filter(|file| {
            !lock(&self.findings.projects).contains_key(tool) && file.symlink_metadata().is_ok()
        });
        let mut policy = Policy::default();
        policy.enforcement = self.engine.settings.is_server.then_some(Enforcement::Kernel);
        for file in own.iter().chain(&self.options.policy) {
            policy = policy.overlaid(Self::read_policy(file)?);
        }
        Ok(policies.entry(tool.into()).or_insert(policy.into()).clone())
    }

    pub fn read_policy(path: &Path) -> Result<Policy> {
        const LARGEST: u64 = 1 << 20;
        let origin = format!("the policy {}", path.display());
        let refuse = |fault| Status::PolicyRefused.because(format!("{origin} {fault}"));
        let mut json = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut json));
        if read.map_err(|error| refuse(format!("cannot be read: {error}")))? as u64 > LARGEST {
            return Err(refuse("is larger than 1 MiB".into()));
        }
        let policy = Policy::parse(&json, &origin)?;
        policy.check().map(|()| policy)
    }

    /// Counts a job that is about to start. One too many is refused, but only once the others have ended,
    /// since the refusal stops the run.
    pub(crate) async fn count_job(&self) -> Result<[RwLockReadGuard<'_, ()>; 2]> {
        let counted = self.counted_jobs.read().await;
        let earlier = self.jobs_started.fetch_add(1, Ordering::Relaxed);
        match self.options.max_jobs {
            Some(most) if earlier >= most => {
                drop(counted);
                drop(self.counted_jobs.write().await);
                let message = format!("the workflow needs more jobs than the {most} that it may start");
                Err(Status::ResourceLimit.because(message).caused_by(Cause::TooManyJobs))
            }
            _ => Ok([counted, self.engine.begin_job().await]),
        }
    }

    /// Makes one call of a tool's function the whole run. `work` is the function, given its way to run jobs.
    pub async fn one_call(
        self: &Arc<Self>,
        tool: &str,
        function: &str,
        work: impl AsyncFnOnce(Arc<dyn JobRunner>) -> Result<Data, EngineError>,
    ) -> Result<Data, EngineError> {
        rex_process::start_threads().map_err(EngineError::new)?;
        let verdict = Verdict::new(Call::outside_workflow(self, function), tool);
        let result = verdict.judge(work(verdict.clone()).await).await;
        self.finish(is_success(&result)).await.and(result)
    }

    /// Makes one job the whole run.
    pub async fn one_job(self: &Arc<Self>, request: JobRequest) -> Result<JobOutput, EngineError> {
        rex_process::start_threads().map_err(EngineError::new)?;
        let verdict = Verdict::new(Call::outside_workflow(self, ""), &request.image.name);
        let good_codes = request.good_codes.clone();
        let result = verdict.run(request).await;
        let settled = verdict.settle(None).await;
        let finished = self.finish(result.as_ref().is_ok_and(|output| output.exited_with(&good_codes))).await;
        finished.and(Ok(settled.and(result)?))
    }

    /// Closes the log, after every call has ended. The engine's last run confirms that every container is gone.
    pub async fn finish(&self, succeeded: bool) -> Result<(), EngineError> {
        let is_last = !self.has_ended.swap(true, Ordering::SeqCst) && self.engine.run_ended();
        let is_last = is_last && !self.engine.settings.is_server;
        let removed = if is_last { self.engine.executor.finish().await } else { Ok(()) };
        let ending = if self.options.cancel.is_cancelled() {
            Ending::Interrupted
        } else if succeeded && removed.is_ok() {
            Ending::Succeeded
        } else {
            Ending::Failed
        };
        let closed = self.journal.close(ending);
        removed?;
        Ok(closed?)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if !*self.has_ended.get_mut() {
            self.engine.run_ended();
        }
    }
}

/// Whether there is a result, and it is no `Err`.
pub(crate) fn is_success<E>(result: &Result<Data, E>) -> bool {
    matches!(result, Ok(data) if !matches!(data, Data::Result(Err(_))))
}
