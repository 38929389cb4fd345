//! The runs that are under way, those that are kept to be fetched, and what each has done so far.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rex_engine::history::{Caller, Outcome};
use rex_job::{Cancel, lock};
use serde::Serialize;

use crate::Limits;
use crate::catalogue::Operation;
use crate::fault::{Fault, Result, Status};
use crate::limits::{EVENTS, HEARTBEAT, KEPT_BYTES};
use crate::reply::Reply;

/// What a caller is told of a run's progress. It holds no place, label or message of the host's.
#[derive(Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Queued { job: u64, tool: String, function: String },
    Started { job: u64 },
    Retrying { job: u64 },
    Finished { job: u64, tool: String, function: String, outcome: Outcome, milliseconds: u64 },
    Warning { message: String },
    Trace { message: String },
}

impl Event {
    /// A warning needs its message concealed, and so is not among these.
    pub fn of_job(event: &rex_engine::history::Event) -> Option<Self> {
        use rex_engine::history::Event as Logged;
        Some(match event {
            Logged::Queued { job, caller: Caller { tool, function, .. }, .. } => {
                Self::Queued { job: *job, tool: tool.clone(), function: function.clone() }
            }
            Logged::Started { job, .. } => Self::Started { job: *job },
            Logged::Retrying { job, .. } => Self::Retrying { job: *job },
            Logged::Finished(report) => Self::Finished {
                job: report.job,
                tool: report.caller.tool.clone(),
                function: report.caller.function.clone(),
                outcome: report.outcome,
                milliseconds: report.milliseconds,
            },
            _ => return None,
        })
    }

    fn bytes(&self) -> usize {
        let held = match self {
            Self::Queued { tool, function, .. } | Self::Finished { tool, function, .. } => {
                tool.len() + function.len()
            }
            Self::Warning { message } | Self::Trace { message } => message.len(),
            Self::Started { .. } | Self::Retrying { .. } => 0,
        };
        size_of::<Self>() + held
    }
}

pub struct RunState {
    pub operation: Arc<Operation>,
    /// Only a run that can be fetched later has one.
    pub id: Option<String>,
    pub cancel: Cancel,
    /// Why the server stopped it, if it did.
    pub stop_reason: OnceLock<Fault>,
    pub outcome: OnceLock<Result<Reply>>,
    began: Instant,
    progress: Mutex<Progress>,
    changed: event_listener::Event,
}

#[derive(Default)]
struct Progress {
    events: VecDeque<Event>,
    /// How many came before those.
    forgotten: usize,
    heartbeats: u64,
}

impl RunState {
    pub fn tell(&self, event: Event) {
        let mut progress = lock(&self.progress);
        if progress.events.len() == EVENTS {
            progress.events.pop_front();
            progress.forgotten += 1;
        }
        progress.events.push_back(event);
        drop(progress);
        self.changed.notify(usize::MAX);
    }

    fn stop(&self, reason: Fault) {
        self.stop_reason.get_or_init(|| reason);
        self.cancel.cancel();
    }

    /// Starts after the event with the number `seen`.
    pub fn watch(self: &Arc<Self>, seen: usize) -> Watcher {
        Watcher { run: self.clone(), seen, heartbeats: lock(&self.progress).heartbeats }
    }

    pub async fn ended(&self) -> &Result<Reply> {
        loop {
            let changed = self.changed.listen();
            match self.outcome.get() {
                Some(outcome) => return outcome,
                None => changed.await,
            }
        }
    }

    /// Roughly the memory that it takes.
    fn bytes(&self) -> usize {
        let outcome = match self.outcome.get() {
            Some(Ok(reply)) => reply.json.len() + 128 * reply.objects.len(),
            Some(Err(fault)) => fault.message.len(),
            None => 0,
        };
        2048 + outcome + lock(&self.progress).events.iter().map(Event::bytes).sum::<usize>()
    }
}

pub struct Watcher {
    pub run: Arc<RunState>,
    seen: usize,
    heartbeats: u64,
}

pub enum Update {
    /// With its number, from 1.
    Event(usize, Event),
    Heartbeat,
    Ended,
}

impl Watcher {
    pub async fn next(&mut self) -> Update {
        loop {
            let changed = self.run.changed.listen();
            match self.ready() {
                Some(update) => return update,
                None => changed.await,
            }
        }
    }

    fn ready(&mut self) -> Option<Update> {
        // Read first, so that no event can come between the last look and the end.
        let has_ended = self.run.outcome.get().is_some();
        let progress = lock(&self.run.progress);
        self.seen = self.seen.max(progress.forgotten);
        if let Some(event) = progress.events.get(self.seen - progress.forgotten) {
            self.seen += 1;
            return Some(Update::Event(self.seen, event.clone()));
        }
        if has_ended {
            return Some(Update::Ended);
        }
        let earlier = std::mem::replace(&mut self.heartbeats, progress.heartbeats);
        (earlier != self.heartbeats).then_some(Update::Heartbeat)
    }
}

pub struct Runs {
    limits: Limits,
    table: Mutex<Table>,
    one_ended: event_listener::Event,
}

#[derive(Default)]
struct Table {
    under_way: Vec<Arc<RunState>>,
    by_id: HashMap<String, Arc<RunState>>,
    /// The ended runs among those, the oldest first.
    ended: VecDeque<Ended>,
    ended_bytes: usize,
    is_closed: bool,
}

struct Ended {
    id: String,
    time: Instant,
    bytes: usize,
}

impl Runs {
    pub fn new(limits: Limits) -> Self {
        Self { limits, table: Mutex::default(), one_ended: event_listener::Event::new() }
    }

    pub fn admit(&self, operation: &Arc<Operation>, id: Option<String>) -> Result<Arc<RunState>> {
        let mut table = lock(&self.table);
        if table.is_closed {
            return Err(stopping());
        }
        let most = self.limits.max_runs;
        if table.under_way.len() >= most {
            return Err(
                Status::Busy.because(format!("the server has all the {most} runs that it takes at once"))
            );
        }
        let (cancel, stop_reason, outcome, progress, changed) = Default::default();
        let (operation, began) = (operation.clone(), Instant::now());
        let run =
            Arc::new(RunState { operation, id, cancel, stop_reason, outcome, began, progress, changed });
        table.under_way.push(run.clone());
        if let Some(id) = &run.id {
            table.by_id.insert(id.clone(), run.clone());
        }
        Ok(run)
    }

    /// Its place is free before anyone learns of its end, so that a caller's next request finds room.
    pub fn end(&self, run: &Arc<RunState>, outcome: Result<Reply>) {
        let mut table = lock(&self.table);
        table.under_way.retain(|other| !Arc::ptr_eq(other, run));
        run.outcome.get_or_init(|| outcome);
        if let Some(id) = run.id.clone() {
            let bytes = run.bytes();
            table.ended.push_back(Ended { id, time: Instant::now(), bytes });
            table.ended_bytes += bytes;
            table.forget_old(self.limits.keep);
        }
        drop(table);
        run.changed.notify(usize::MAX);
        self.one_ended.notify(usize::MAX);
    }

    pub fn find(&self, id: &str) -> Result<Arc<RunState>> {
        let run = lock(&self.table).by_id.get(id).cloned();
        run.ok_or_else(|| Status::NotFound.because("there is no such run, or it ended too long ago"))
    }

    /// Stops the runs that are out of time, and forgets those that ended long ago.
    pub fn tick(&self) {
        let mut table = lock(&self.table);
        table.forget_old(self.limits.keep);
        for run in &table.under_way {
            let age = run.began.elapsed();
            if age >= self.limits.timeout {
                let time = rex_job::units::time(self.limits.timeout.as_millis() as u64);
                run.stop(Status::Timeout.because(format!("the run did not finish in {time}")));
            }
            let heartbeats = age.as_secs() / HEARTBEAT.as_secs();
            if std::mem::replace(&mut lock(&run.progress).heartbeats, heartbeats) != heartbeats {
                run.changed.notify(usize::MAX);
            }
        }
    }

    /// Admits no more, stops all, and waits until they have ended.
    pub async fn close(&self) {
        loop {
            let one_ended = self.one_ended.listen();
            {
                let mut table = lock(&self.table);
                table.is_closed = true;
                if table.under_way.is_empty() {
                    return;
                }
                table.under_way.iter().for_each(|run| run.stop(stopping()));
            }
            one_ended.await;
        }
    }
}

impl Table {
    fn forget_old(&mut self, keep: Duration) {
        while let Some(oldest) = self.ended.front()
            && (self.ended_bytes > KEPT_BYTES || oldest.time.elapsed() >= keep)
        {
            self.by_id.remove(&oldest.id);
            self.ended_bytes -= oldest.bytes;
            self.ended.pop_front();
        }
    }
}

fn stopping() -> Fault {
    Status::BackendUnavailable.because("the server is stopping")
}
