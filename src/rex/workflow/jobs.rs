//! The one function that every job of every tool passes through: the cache, then a container.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use rex_oci::{Job, JobError, PlannedJob, Status, ToolExecution, ToolExecutionPlan};
use rex_store::{EntryKind, Hash, KeyLock, Lookup};
use smol::lock::OnceCell;

use super::State;
use super::cache::{self, Secrets};
use super::journal::Ticket;
use crate::history::{Cause, Identity, JobReport, Object, Outcome};

type Result<T> = std::result::Result<T, JobError>;

/// How much of a failed program's standard error is reported.
const TAIL_LINES: usize = 10;
const TAIL_CHARACTERS: usize = 2000;

/// Runs a job of the call `state.origin`. `good` holds the exit codes that the tool counts as good.
pub(super) async fn run(state: &State, plan: ToolExecutionPlan, good: &[i32]) -> Result<ToolExecution> {
    let (runtime, container) = (&state.session.runtime, &state.container);
    let planned = runtime.plan(&container.image, &container.policy, Job::from_tool(plan)?).await?;
    let confidential = planned.identity();
    let (identity, inputs) = Identity::of(&confidential, &state.store)?;
    let key = identity.key(&inputs);
    let mut ticket = state.session.journal.ticket(state.origin.caller(&container.image.name));
    ticket.report = JobReport {
        key: Some(key.to_string()),
        image: Some(planned.image().id.to_string()),
        identity: Some(identity),
        inputs,
        ..std::mem::take(&mut ticket.report)
    };
    let secrets = Secrets::new(confidential.confidential_texts());
    let mut passage = Passage { state, planned: &planned, key, good, secrets, ticket };
    let result = passage.obtain().await;
    state.origin.notes().last_key = result.is_ok().then_some(key);
    passage.report(&result)?;
    result
}

/// The jobs of a run that are queued or running, by key.
#[derive(Default)]
pub(super) struct InFlight(Mutex<HashMap<Hash, Weak<OnceCell<Result<ToolExecution>>>>>);

impl InFlight {
    fn join(&self, key: Hash) -> Arc<OnceCell<Result<ToolExecution>>> {
        let mut jobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let shared = Arc::default();
            jobs.insert(key, Arc::downgrade(&shared));
            shared
        })
    }
}

struct Passage<'a> {
    state: &'a State,
    planned: &'a PlannedJob,
    key: Hash,
    good: &'a [i32],
    secrets: Secrets<'a>,
    ticket: Ticket,
}

impl Passage<'_> {
    async fn obtain(&mut self) -> Result<ToolExecution> {
        if let Some(execution) = self.recall()? {
            return Ok(execution);
        }
        if self.state.session.options.dry_run {
            self.state.origin.notes().pending = true;
            return Err(Status::Cancelled.because("a dry run starts no job"));
        }
        let shared = self.state.session.in_flight.join(self.key);
        let own_cause = self.ticket.report.cause.replace(Cause::Shared);
        self.ticket.report.outcome = Outcome::Cached;
        let lead = async {
            (self.ticket.report.outcome, self.ticket.report.cause) = (Outcome::Stopped, own_cause);
            self.execute().await
        };
        shared.get_or_init(|| lead).await.clone()
    }

    fn recall(&mut self) -> Result<Option<ToolExecution>> {
        let report = &mut self.ticket.report;
        if self.state.session.options.no_cache {
            report.cause = Some(Cause::NoCache);
            return Ok(None);
        }
        match cache::recall(&self.state.store, &self.key, &self.secrets)? {
            Lookup::Hit(execution) => {
                (report.outcome, report.cause) = (Outcome::Cached, None);
                return Ok(Some(execution));
            }
            Lookup::OutputLost => report.cause = Some(Cause::OutputLost),
            Lookup::Miss => {}
        }
        Ok(None)
    }

    async fn execute(&mut self) -> Result<ToolExecution> {
        let (store, runtime) = (&self.state.store, &self.state.session.runtime);
        self.ticket.queued()?;
        // Whoever has a turn has a permit too, so two runs cannot wait for each other.
        let permit = runtime.admit(&self.state.container.policy.resources).await?;
        let _turn = self.turn().await?;
        if let Some(execution) = self.recall()? {
            return Ok(execution);
        }
        self.ticket.started()?;
        let execution = runtime.run(store, self.planned, permit).await?;
        if self.is_good(&execution) {
            cache::remember(store, &self.key, &execution, &self.secrets)?;
        }
        self.ticket.report.outcome = Outcome::Ran;
        Ok(execution)
    }

    /// Waits while another process runs this same job.
    async fn turn(&self) -> Result<KeyLock> {
        loop {
            if rex_oci::signals::received().is_some() {
                break;
            } else if let Some(turn) = self.state.store.job_cache().try_lock(&self.key)? {
                return Ok(turn);
            }
            let stopped = async {
                self.state.session.runtime.cancelled().await;
                true
            };
            let waited = async {
                smol::Timer::after(Duration::from_millis(20)).await;
                false
            };
            if smol::future::or(stopped, waited).await {
                break;
            }
        }
        Err(JobError::cancelled())
    }

    fn is_good(&self, execution: &ToolExecution) -> bool {
        execution.exit_code.is_some_and(|code| self.good.contains(&code))
    }

    fn report(mut self, result: &Result<ToolExecution>) -> Result<()> {
        let mut report = std::mem::take(&mut self.ticket.report);
        match result {
            Ok(execution) => self.describe(execution, &mut report),
            Err(error) if error.status != Status::Cancelled => {
                (report.outcome, report.error) = (Outcome::Failed, error.summary());
            }
            Err(_) if self.state.session.options.dry_run => report.outcome = Outcome::Pending,
            Err(_) => {
                self.ticket.report = report;
                return Ok(());
            }
        }
        self.ticket.report = report;
        Ok(self.ticket.finish()?)
    }

    fn describe(&self, execution: &ToolExecution, report: &mut JobReport) {
        report.exit_code = execution.exit_code;
        report.outputs = self.outputs(execution);
        if !self.is_good(execution) {
            report.outcome = Outcome::Failed;
            report.error = match (execution.exit_code, execution.signal) {
                (Some(code), _) => format!("exit status {code}"),
                (None, signal) => format!("ended by signal {}", signal.unwrap_or_default()),
            };
            report.stderr = tail(&self.secrets.hide(&execution.stderr));
        }
    }

    fn outputs(&self, execution: &ToolExecution) -> Vec<Object> {
        let slots = &self.planned.plan().worker.job.outputs;
        let names = execution.outputs.iter().flat_map(|(&slot, hashes)| {
            let name = &slots[slot].name;
            (1..=hashes.len())
                .map(move |place| if hashes.len() == 1 { name.clone() } else { format!("{name}#{place}") })
        });
        let objects = names.zip(execution.objects()).map(|(name, (kind, hash))| Object { name, hash, kind });
        let mut outputs: Vec<_> =
            objects.flat_map(|object| object.with_contents(&self.state.store)).collect();
        for output in &mut outputs {
            if let Some((slot, path)) = output.name.split_once('/') {
                output.name = format!("{slot}/{}", self.secrets.hide(path.as_bytes()));
            }
        }
        // A tool or a workflow may store what a program printed. Its hash must not allow a guess at a secret.
        if !execution.stdout.is_empty() && !self.secrets.appear_in(&execution.stdout) {
            outputs.push(Object {
                name: "stdout".into(),
                hash: blake3::hash(&execution.stdout),
                kind: EntryKind::Blob,
            });
        }
        outputs
    }
}

fn tail(text: &str) -> String {
    let text = text.trim_end();
    let by_lines = text.rmatch_indices('\n').nth(TAIL_LINES - 1).map_or(0, |(place, _)| place + 1);
    let by_length = text.char_indices().nth_back(TAIL_CHARACTERS - 1).map_or(0, |(place, _)| place);
    text[by_lines.max(by_length)..].into()
}
