//! The path of every job of every tool: the cache, one flight for each key, retries, and the executor.
//! A result enters the cache only after its tool's [`Verdict`].

pub(crate) mod cache;
mod report;
mod retry;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rex_job::{
    JobKey, JobOutput, JobRequest, JobSpec, Mask, Policy, ResolvedImage, Result, Secrets, Status, Wants, lock,
};
use rex_store::{Hash, KeyLock, Lookup};

pub(crate) use self::report::tail;
pub(crate) use self::retry::Functions;
pub(crate) use self::verdict::Verdict;
use crate::Run;
use crate::call::Call;
use crate::history::{Cause, Outcome};
use crate::journal::Ticket;
use crate::script::step::StepJob;

/// A request with its image found and its key known.
struct CachedJob {
    run: Arc<Run>,
    tool: String,
    image: ResolvedImage,
    image_name: String,
    spec: Arc<JobSpec>,
    secrets: Arc<Secrets>,
    mask: Mask,
    policy: Policy,
    wants: Wants,
    good_codes: Vec<i32>,
    key: JobKey,
    step: Option<Arc<StepJob>>,
}

/// The jobs of a run that are queued, running or waiting for a verdict, by key.
#[derive(Default)]
pub(crate) struct Flights(Mutex<HashMap<Hash, Weak<Flight>>>);

/// What identical jobs share. Whoever finds `result` empty runs the job, and holds the lock meanwhile.
#[derive(Default)]
struct Flight {
    result: smol::lock::Mutex<Option<Result<JobOutput>>>,
    is_cached: AtomicBool,
}

impl Flights {
    fn join(&self, key: Hash) -> Arc<Flight> {
        let mut flights = lock(&self.0);
        if let Some(flight) = flights.get(&key).and_then(Weak::upgrade) {
            return flight;
        }
        if flights.len() == flights.capacity() {
            flights.retain(|_, flight| flight.strong_count() > 0);
            // So that the next sweep is as far off as this one was long.
            let alive = flights.len();
            flights.reserve(alive);
        }
        let flight = Arc::default();
        flights.insert(key, Arc::downgrade(&flight));
        flight
    }
}

/// A job that ended well, and whose tool has yet to say whether that is so.
struct Unjudged {
    job: Arc<CachedJob>,
    output: JobOutput,
    flight: Arc<Flight>,
    /// Until the job has been reported.
    ticket: Option<Ticket>,
    /// Keeps other processes from running the same job.
    key_lock: Option<KeyLock>,
}

enum Obtained {
    /// There is nothing to cache, and the job has been reported.
    Settled(JobOutput),
    Unjudged(Box<Unjudged>),
}

async fn obtain(call: &Call, request: JobRequest) -> Result<Obtained> {
    let run = &call.run;
    let JobRequest { image, spec, mut secrets, policy, wants, good_codes } = request;
    secrets.variables =
        run.variables().for_job(&run.grant(&image.name, &policy, &wants)?.allowed_variables)?;
    let image_name = image.reference.clone();
    let (tool, image) = (image.name.clone(), call.cancel.or(run.resolve(&image)).await??);
    let (owner, mut ticket) = (run.clone(), run.journal.ticket(call.caller(&tool)));
    let step = call.step.clone();
    // One trip to another thread does all that a hit needs.
    let look_up = move || {
        let key = JobKey::new(&image, &spec, &secrets, |secret| owner.store.job_cache().fingerprint(secret))?;
        let (mask, spec, secrets) = (secrets.mask(), spec.into(), secrets.into());
        let job = Arc::new(CachedJob {
            run: owner,
            tool,
            image,
            image_name,
            spec,
            secrets,
            mask,
            policy,
            wants,
            good_codes,
            key,
            step,
        });
        job.introduce(&mut ticket.report);
        let found = match job.recall(&mut ticket)? {
            Some(output) => Ok(job.report(ticket, Ok(output))?),
            None => Err((job, ticket)),
        };
        Result::<_>::Ok(found)
    };
    let (job, mut ticket) = match run.engine.blocking(look_up).await? {
        Ok(output) => return Ok(Obtained::Settled(output)),
        Err(missed) => missed,
    };
    if run.options.dry_run {
        call.leave_pending();
        if !run.options.no_cache && run.engine.executor.was_left(&job.key.hash) {
            ticket.report.cause = Some(Cause::TakenOver);
        }
        return job
            .report(ticket, Err(Status::DryRun.because("a dry run starts no job")))
            .map(Obtained::Settled);
    }

    let flight = run.flights.join(job.key.hash);
    let mut key_lock = None;
    let result = {
        let mut shared = call.cancel.or(flight.result.lock()).await?;
        if let Some(result) = &*shared {
            ticket.report.outcome = Outcome::Cached;
            ticket.report.cause = Some(Cause::Shared);
            result.clone()
        } else {
            let result = job.lead(call, &mut ticket, &mut key_lock).await;
            flight.is_cached.store(ticket.report.outcome == Outcome::Cached, Ordering::SeqCst);
            // If only this call was cancelled, the next in the flight runs the job.
            if !call.cancel.is_cancelled() {
                *shared = Some(result.clone());
            }
            result
        }
    };
    match result {
        Ok(output) if output.exited_with(&job.good_codes) => {
            ticket.stop_clock();
            Ok(Obtained::Unjudged(Unjudged { job, output, flight, ticket: Some(ticket), key_lock }.into()))
        }
        result => {
            let report = move || job.report(ticket, result).inspect(|_| drop(key_lock));
            run.engine.blocking(report).await.map(Obtained::Settled)
        }
    }
}

impl CachedJob {
    /// It blocks, and notes on the ticket what it found.
    fn recall(&self, ticket: &mut Ticket) -> Result<Option<JobOutput>> {
        let found = self.look_up()?;
        Ok(self.note(found, ticket))
    }

    fn look_up(&self) -> Result<Lookup<JobOutput>> {
        match self.run.options.no_cache {
            true => Ok(Lookup::Miss),
            false => Ok(cache::get(&self.run.store, &self.key.hash, &self.mask)?),
        }
    }

    fn note(&self, found: Lookup<JobOutput>, ticket: &mut Ticket) -> Option<JobOutput> {
        let report = &mut ticket.report;
        match found {
            Lookup::Hit(output) => {
                report.outcome = Outcome::Cached;
                report.cause = None;
                return Some(output);
            }
            Lookup::OutputLost => report.cause = Some(Cause::OutputLost),
            Lookup::Miss if self.run.options.no_cache => report.cause = Some(Cause::NoCache),
            Lookup::Miss => {}
        }
        None
    }

    /// Runs the job for its whole flight, unless another process does so first.
    async fn lead(
        self: &Arc<Self>,
        call: &Call,
        ticket: &mut Ticket,
        key_lock: &mut Option<KeyLock>,
    ) -> Result<JobOutput> {
        call.cancel.or(self.run.check_images()).await??;
        ticket.queued()?;
        // The key's lock comes before the executor's permit, so whoever has a permit waits for no other process.
        let (lock, found) = self.lock_key(call).await?;
        *key_lock = Some(lock);
        if let Some(output) = self.note(found, ticket) {
            return Ok(output);
        }
        let result = retry::run(self, call, ticket).await;
        let output = result.map_err(|failure| self.run.explain_limit(&self.tool, &self.wants, failure))?;
        ticket.report.outcome = Outcome::Ran;
        Ok(output)
    }

    /// Waits while another process runs this same job, and then looks in the cache again.
    async fn lock_key(self: &Arc<Self>, call: &Call) -> Result<(KeyLock, Lookup<JobOutput>)> {
        loop {
            call.cancel.check()?;
            let job = self.clone();
            let try_lock = move || -> Result<_> {
                let Some(lock) = job.run.store.job_cache().try_lock(&job.key.hash)? else { return Ok(None) };
                Ok(Some((lock, job.look_up()?)))
            };
            if let Some(locked) = self.run.engine.blocking(try_lock).await? {
                return Ok(locked);
            }
            call.cancel.or(rex_process::sleep(Duration::from_millis(50))).await?;
        }
    }
}

impl Unjudged {
    /// Puts the result in the cache. It blocks.
    fn commit(&self) -> Result<()> {
        if !self.flight.is_cached.load(Ordering::SeqCst) {
            let shortened = self.job.step.as_ref().and_then(|_| self.with_end_of_log());
            let output = shortened.as_ref().unwrap_or(&self.output);
            cache::put(&self.job.run.store, &self.job.key.hash, output, &self.job.mask)?;
            self.flight.is_cached.store(true, Ordering::SeqCst);
        }
        Ok(())
    }

    /// A step's result does not depend on its log, so a long one need not take room in the cache.
    fn with_end_of_log(&self) -> Option<JobOutput> {
        const MOST_BYTES: usize = 32 << 10;
        (self.output.stderr.len() > MOST_BYTES).then(|| {
            let end = tail(&self.job.mask.hide(&self.output.stderr), 100);
            let stderr = format!("[earlier lines are no longer stored]\n{end}\n").into();
            JobOutput { stderr, ..self.output.clone() }
        })
    }

    fn reject(&mut self, complaint: &str) {
        const LONGEST: usize = 300;
        if let Some(ticket) = &mut self.ticket {
            ticket.report.outcome = Outcome::Failed;
            ticket.report.error = self.job.mask.hide(complaint.as_bytes()).chars().take(LONGEST).collect();
        }
    }

    /// Reports the job, and lets other processes run it. It blocks.
    fn release(&mut self) -> Result<()> {
        self.key_lock = None;
        let Some(ticket) = self.ticket.take() else { return Ok(()) };
        self.job.report(ticket, Ok(self.output.clone())).map(drop)
    }
}
