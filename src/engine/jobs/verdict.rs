//! The jobs of one call of a tool, and which of them the cache may keep.
//!
//! A program can exit 0 and leave something that its tool then finds wrong. So nothing is cached until the call has
//! ended, and nothing that is cached is ever taken back.

use std::sync::{Arc, Mutex};

use rex::engine::EngineError;
use rex_job::{BoxFuture, JobFailure, JobOutput, JobRequest, JobRunner, Result, lock};
use rex_lang::host::Data;

use super::{Obtained, Unjudged, obtain};
use crate::call::Call;
use crate::run::is_success;

pub struct Verdict {
    call: Call,
    tool: String,
    jobs: Mutex<Jobs>,
}

#[derive(Default)]
struct Jobs {
    under_way: usize,
    unjudged: Vec<Unjudged>,
    /// A job that failed or was stopped explains an `Err`, and so clears the others.
    has_failed_job: bool,
    first_failure: Option<JobFailure>,
}

impl Verdict {
    pub(crate) fn new(call: Call, tool: &str) -> Arc<Self> {
        Arc::new(Self { call, tool: tool.into(), jobs: Mutex::default() })
    }

    /// Takes the call's result as the verdict, and passes it on.
    pub async fn judge(&self, result: Result<Data, EngineError>) -> Result<Data, EngineError> {
        self.settle((!is_success(&result)).then(|| self.complaint(&result))).await?;
        result
    }

    /// The first line of an error's message. Later lines quote what the program printed.
    fn complaint(&self, result: &Result<Data, EngineError>) -> String {
        let message = match result {
            Ok(data) => message_in(data).unwrap_or("its tool found fault with the result").into(),
            Err(error) => error.message(),
        };
        let title = self.call.step.as_ref().map_or("", |step| &step.title);
        message.strip_prefix(title).unwrap_or(&message).lines().next().unwrap_or_default().into()
    }

    /// Caches the good jobs, unless the tool has a complaint about what they gave.
    pub async fn settle(&self, complaint: Option<String>) -> Result<()> {
        let Jobs { mut unjudged, has_failed_job, .. } = std::mem::take(&mut *lock(&self.jobs));
        if unjudged.is_empty() {
            return Ok(());
        }
        let is_cancelled = self.call.cancel.is_cancelled();
        let settle = move || {
            for job in &mut unjudged {
                // In this order, a job that the log shows as done is in the cache, however the process ends.
                match &complaint {
                    Some(_) if !has_failed_job && is_cancelled => {}
                    Some(complaint) if !has_failed_job => job.reject(complaint),
                    _ => job.commit()?,
                }
                job.release()?;
            }
            Ok(())
        };
        self.call.run.engine.blocking(settle).await
    }

    /// The first job that had no result.
    pub fn first_failure(&self) -> Option<JobFailure> {
        lock(&self.jobs).first_failure.clone()
    }

    pub fn is_idle(&self) -> bool {
        lock(&self.jobs).under_way == 0
    }

    async fn run_job(&self, request: JobRequest) -> Result<JobOutput> {
        self.release_finished().await?;
        let good_codes = request.good_codes.clone();
        let job = match obtain(&self.call, request).await? {
            Obtained::Settled(output) => {
                lock(&self.jobs).has_failed_job |= !output.exited_with(&good_codes);
                return Ok(output);
            }
            Obtained::Unjudged(job) => *job,
        };
        let output = job.output.clone();
        let is_alone = {
            let mut jobs = lock(&self.jobs);
            jobs.unjudged.push(job);
            jobs.under_way == 1
        };
        if !is_alone {
            self.release_finished().await?;
        }
        Ok(output)
    }

    /// A call that has another job under way must hold no finished job's key. That job may wait for a key which a
    /// call in another process holds in just the same way, and neither would ever end.
    async fn release_finished(&self) -> Result<()> {
        let mut held: Vec<_> = lock(&self.jobs).unjudged.extract_if(.., |job| job.ticket.is_some()).collect();
        if held.is_empty() {
            return Ok(());
        }
        let release = move || held.iter_mut().try_for_each(Unjudged::release).map(|()| held);
        let released = self.call.run.engine.blocking(release).await?;
        lock(&self.jobs).unjudged.extend(released);
        Ok(())
    }
}

/// The text of an `Err`, whether that is a `String` or a tool's own error.
fn message_in(data: &Data) -> Option<&str> {
    match data {
        Data::String(text) => Some(text),
        Data::Result(Err(inner)) => message_in(inner),
        Data::Variant(_, arguments) => message_in(arguments.first()?),
        Data::Record(fields) => message_in(&fields.iter().find(|(name, _)| &**name == "message")?.1),
        _ => None,
    }
}

/// Counts a job as under way for as long as it lives.
struct UnderWay<'a>(&'a Mutex<Jobs>);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let mut jobs = lock(self.0);
        jobs.under_way = jobs.under_way.saturating_sub(1);
    }
}

impl JobRunner for Verdict {
    fn run(&self, request: JobRequest) -> BoxFuture<'_, Result<JobOutput>> {
        Box::pin(async move {
            lock(&self.jobs).under_way += 1;
            let _under_way = UnderWay(&self.jobs);
            let tool = request.image.name.as_str().into();
            self.run_job(request).await.map_err(|failure| {
                let failure = JobFailure { tool: Some(tool), ..failure };
                let mut jobs = lock(&self.jobs);
                jobs.has_failed_job = true;
                jobs.first_failure.get_or_insert_with(|| failure.clone());
                failure
            })
        })
    }

    fn warn(&self, message: String) {
        self.call.run.journal.warn(self.call.caller(&self.tool), message);
    }
}
