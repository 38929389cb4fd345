//! Tries a job again where that could help: with more memory, with more time, or after a fault of the engine.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rex_job::{Attempt, Cause, Grant, JobOutput, Keep, Limit, Observation, Placement, Result, lock};
use rex_lang::host::Name;
use smol::lock::Semaphore;

use super::CachedJob;
use crate::call::Call;
use crate::history::Granted;
use crate::journal::Ticket;

/// For want of memory, and for faults. The executor bounds the tries for want of time.
const MOST_RETRIES: u32 = 2;

/// How much is kept of the files that a failed try leaves. After a run has kept its share, it keeps only a little.
const MOST_LEFT: u64 = 256 << 20;
const MOST_LEFT_IN_A_RUN: u64 = 2 << 30;
const LEAST_LEFT: u64 = 1 << 20;

/// What a run has learnt of the jobs of each function, by its tool, its name and its jobs' CPUs.
#[derive(Default)]
pub struct Functions(Mutex<HashMap<(String, Name, u64), Arc<Function>>>);

struct Function {
    /// Lets through as many of its jobs as can run at once. The rest get their limits only when their turn
    /// comes, so that they need not each run out of memory to learn what the first one did.
    turns: Semaphore,
    /// The most that a job of it has needed, after the usual amount was too little.
    memory_bytes: AtomicU64,
    /// The same for time, after a job was cut off by the end of its allocation.
    time_ms: AtomicU64,
}

pub(super) async fn run(job: &CachedJob, call: &Call, ticket: &mut Ticket) -> Result<JobOutput> {
    let (run, executor) = (&job.run, &job.run.engine.executor);
    let asked = run.grant(&job.tool, &job.policy, &job.wants)?;
    let with_memory = |bytes: u64| -> Result<Grant> {
        if bytes <= asked.limits.memory_bytes {
            return Ok(asked.clone());
        }
        let mut wants = job.wants.clone();
        wants.insert(Limit::Memory, bytes);
        run.grant(&job.tool, &job.policy, &wants)
    };
    let function = {
        let turns = Semaphore::new(executor.capacity().at_once(asked.limits.cpu_millis));
        let key = (job.tool.clone(), call.function.clone(), asked.limits.cpu_millis);
        let new = Function { turns, memory_bytes: 0.into(), time_ms: 0.into() };
        lock(&run.functions.0).entry(key).or_insert(new.into()).clone()
    };
    let expected = executor.expect(&job.image, &asked.limits);
    let _turn = call.cancel.or(function.turns.acquire()).await?;
    drop(expected);
    let _counted = call.cancel.or(run.count_job()).await??;

    let mut grant = with_memory(function.memory_bytes.load(Ordering::Relaxed))?;
    let time_ms = match job.wants.contains_key(&Limit::Time) {
        true => grant.limits.wall_time_ms,
        false => function.time_ms.load(Ordering::Relaxed),
    };
    let mut placement = Placement { time_ms, key: Some(job.key.hash), may_reuse: !run.options.no_cache };
    let (mut doublings, mut faults) = (0, 0);
    loop {
        let limits = grant.limits;
        ticket.report.granted = Some(Granted::new(&grant, &asked));
        ticket.report.limits = Some(limits);
        job.step.iter().for_each(|step| ticket.report.caller.label = step.label());
        let attempt = Attempt {
            image: job.image.clone(),
            spec: job.spec.clone(),
            limits,
            secrets: job.secrets.clone(),
            placement,
            observation: Observation { listener: ticket.listen(), keep: keep(job) },
        };
        let failure = match executor.run(attempt, &call.cancel, &|| ticket.started()).await {
            Ok(completed) => {
                ticket.report.enforcer = Some(completed.enforcer);
                if let (Some(milliseconds), None) = (completed.taken_over, &completed.limit_reached) {
                    ticket.take_over(milliseconds);
                }
                match completed.limit_reached {
                    // Its outputs may be cut short.
                    Some(failure) => failure,
                    None => {
                        if doublings > 0 {
                            function.memory_bytes.fetch_max(limits.memory_bytes, Ordering::Relaxed);
                        }
                        if placement.time_ms > time_ms {
                            function.time_ms.fetch_max(ticket.running_time_ms() * 3 / 2, Ordering::Relaxed);
                        }
                        return Ok(completed.output);
                    }
                }
            }
            Err(failure) => failure,
        };
        if failure.limit() == Some(Limit::Memory)
            && doublings < MOST_RETRIES
            && run.may_raise_memory(&job.tool)
        {
            doublings += 1;
            grant = with_memory(limits.memory_bytes * 2)?;
            // The operator's value, a ceiling or the host may allow no more.
            if grant.limits.memory_bytes <= limits.memory_bytes {
                return Err(failure);
            }
        } else if let Some(&Cause::CutOff(longer)) = failure.cause() {
            placement.time_ms = longer;
        } else if failure.is_transient() && faults < MOST_RETRIES {
            faults += 1;
        } else {
            return Err(failure);
        }
        ticket.retrying(&failure, limits.memory_bytes, grant.limits.memory_bytes)?;
    }
}

/// Nothing is kept of a job with secrets, since it may have written one anywhere.
fn keep(job: &CachedJob) -> Option<Keep> {
    job.secrets.is_empty().then(|| Keep {
        most_bytes: MOST_LEFT_IN_A_RUN
            .saturating_sub(job.run.journal.left_bytes())
            .clamp(LEAST_LEFT, MOST_LEFT),
        good_codes: job.good_codes.clone(),
        required_outputs: job.step.as_ref().map(|step| step.required_outputs.clone()).unwrap_or_default(),
    })
}
