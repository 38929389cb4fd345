//! The two seams on a job's path: a tool asks a [`JobRunner`], and the engine asks an [`Executor`].

use std::pin::Pin;
use std::sync::{Arc, Weak};

use rex_store::Hash;
use serde::{Deserialize, Serialize};

use crate::{
    Cancel, Capacity, Enforcer, JobFailure, JobOutput, JobSpec, Limits, Observation, OciImage, Policy,
    ResolvedImage, Result, Secrets, Wants,
};

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A job as its tool asks for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRequest {
    pub image: OciImage,
    pub spec: JobSpec,
    pub secrets: Secrets,
    /// The tool's own.
    pub policy: Policy,
    pub wants: Wants,
    /// The exit codes that the tool counts as good.
    pub good_codes: Vec<i32>,
}

/// A tool's host, for the length of one call. It answers from the cache where it can.
pub trait JobRunner: Send + Sync {
    fn run(&self, request: JobRequest) -> BoxFuture<'_, Result<JobOutput>>;

    /// Tells the user something about a call that still has its result.
    fn warn(&self, message: String);
}

/// One try of a job, with all that has been decided about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub image: ResolvedImage,
    pub spec: Arc<JobSpec>,
    pub limits: Limits,
    pub secrets: Arc<Secrets>,
    pub placement: Placement,
    #[serde(default)]
    pub observation: Observation,
}

/// What matters only where room is granted for a time, and where a job can outlive the process that started it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Placement {
    /// How long the job must be able to run. It is 0 if nothing is known of that.
    pub time_ms: u64,
    /// Under which a later run can find the result, should this one die.
    pub key: Option<Hash>,
    /// Whether a result that a dead run left under the key will do.
    pub may_reuse: bool,
}

/// Is told what queued jobs are waiting for, when it is something other than this process's own jobs.
pub trait WaitListener: Send + Sync {
    /// `reason` is a line for people. It is empty once there is none.
    fn waiting(&self, reason: &str);
}

/// A program that ran to its end. Its outputs are in the store.
#[derive(Debug, Default)]
pub struct Completed {
    pub output: JobOutput,
    /// Set if it met a bound on space or on processes, which a program may or may not survive.
    pub limit_reached: Option<JobFailure>,
    pub enforcer: Enforcer,
    /// Set if a run that died had started it: how many milliseconds it took.
    pub taken_over: Option<u64>,
}

/// Room on the host, which is given back when this is dropped.
pub type Permit = Box<dyn Send + Sync>;

/// Runs attempts, each in a fresh container. It knows nothing of tools, the cache or retries.
pub trait Executor: Send + Sync {
    fn capacity(&self) -> Capacity;

    /// The name of what makes its containers. It does not block once an image has been found.
    fn provider_name(&self) -> Option<String> {
        None
    }

    /// Looks an image up, and never fetches it.
    fn find_image<'a>(&'a self, image: &'a OciImage) -> BoxFuture<'a, Result<ResolvedImage>>;

    /// Waits for room, calls `on_start`, and runs the job. Dropping the future stops it, as `cancel` does.
    fn run<'a>(
        &'a self,
        attempt: Attempt,
        cancel: &'a Cancel,
        on_start: &'a (dyn Fn() + Sync),
    ) -> BoxFuture<'a, Result<Completed>>;

    /// Says that such a job is on its way, until the answer is dropped, so that its container can be made ready.
    fn expect(&self, _: &ResolvedImage, _: &Limits) -> Permit {
        Box::new(())
    }

    /// Waits for room on this host, for a tool's process that runs containers of its own.
    fn reserve(&self, limits: Limits) -> BoxFuture<'_, Permit>;

    /// Whether a run that died has left this job running or its result ready, so that it would not start again. It blocks.
    fn was_left(&self, _key: &Hash) -> bool {
        false
    }

    fn listen(&self, _: Weak<dyn WaitListener>) {}

    /// Waits until the containers of all jobs so far are gone. An error here outranks the jobs' own results.
    fn finish(&self) -> BoxFuture<'_, Result<()>>;
}

/// An executor that could not be set up. Work that needs no job still runs.
impl Executor for JobFailure {
    fn capacity(&self) -> Capacity {
        Capacity { cpu_millis: 1000, memory_bytes: u64::MAX, time_ms: None, width: 1, counts_jobs: false }
    }

    fn find_image<'a>(&'a self, _: &'a OciImage) -> BoxFuture<'a, Result<ResolvedImage>> {
        Box::pin(async { Err(self.clone()) })
    }

    fn run<'a>(
        &'a self,
        _: Attempt,
        _: &'a Cancel,
        _: &'a (dyn Fn() + Sync),
    ) -> BoxFuture<'a, Result<Completed>> {
        Box::pin(async { Err(self.clone()) })
    }

    fn reserve(&self, _: Limits) -> BoxFuture<'_, Permit> {
        Box::pin(async { Box::new(()) as Permit })
    }

    fn finish(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}
