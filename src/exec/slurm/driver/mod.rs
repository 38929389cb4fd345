//! The driver's thread. It carries out the scheduler's actions, and brings it the news from Slurm and the agents.
//!
//! Slurm's commands run on other threads, so that a slow controller never holds up the jobs.

mod close;
mod ending;
mod link;
mod submit;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::process::Child;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rex_job::{Attempt, Completed, Context, JobFailure, Limit, Listener, Result};
use rex_store::{Hash, OwnerLock};

use self::ending::Ending;
use self::link::Link;
use self::watch::Watch;
use super::Shared;
use super::commands::{Listed, failure};
use super::folder::RunFolder;
use super::mailbox::Pace;
use super::messages::{Order, Setup};
use super::orphans::{Found, Orphans};
use super::scheduler::{Action, AllocationId, JobId, Resources, Scheduler, Time};
use super::site::Site;

pub enum Event {
    Add(JobId, Box<Job>),
    /// Nobody waits for the job any more.
    Withdraw(JobId),
    Submitted(Range<AllocationId>, Result<String>),
    /// What `squeue` said, and when it was asked.
    Listed(Time, Result<Vec<Listed>>),
    Close,
}

pub struct Job {
    pub attempt: Attempt,
    pub updates: smol::channel::Sender<Update>,
}

pub enum Update {
    Started,
    Ended(Box<Result<Completed>>),
}

pub struct Driver {
    shared: Arc<Shared>,
    site: Site,
    folder: RunFolder,
    _lock: OwnerLock,
    start: Instant,
    events: mpsc::Sender<Event>,
    scheduler: Scheduler,
    jobs: HashMap<JobId, Job>,
    placed: HashMap<JobId, AllocationId>,
    /// Of the placed jobs. One that is withdrawn may still have the end of its log to come.
    listeners: HashMap<JobId, Arc<dyn Listener>>,
    links: BTreeMap<AllocationId, Link>,
    watch: Watch,
    submissions: submit::Submissions,
    /// The `srun` that holds the agents of rex's own allocation.
    step: Option<Child>,
    /// Pending allocations to cancel, all with one command.
    unwanted: Vec<String>,
    orphans: Orphans,
    /// Jobs that a dead run started, and that are still running.
    adopted: BTreeSet<JobId>,
    orphans_pace: Pace,
    /// The dead runs that the user has been told of, since they may be in the way of this one.
    mentioned_runs: BTreeSet<String>,
    /// The keys of those that were then withdrawn.
    abandoned_jobs: Vec<Hash>,
    was_cut_short: bool,
}

impl Driver {
    pub fn new(shared: Arc<Shared>, site: Site, events: mpsc::Sender<Event>) -> Result<Self> {
        let (store, settings) = (&shared.store, &shared.settings);
        store.hold()?;
        store.check_locks_are_shared()?;
        let create = || {
            let setup = Setup {
                store: store.path().canonicalize()?,
                images: std::path::absolute(&settings.images)?,
                work_dir: settings.config.work_dir.clone(),
                idle_ms: site.rules.idle_ms,
                submits: site.own_allocation.is_none(),
            };
            RunFolder::create(store, &shared.local.settings().host.worker, &setup)
        };
        let (folder, _lock) =
            create().cannot(format!("make a folder in the store {}", store.path().display()))?;
        Ok(Self {
            scheduler: Scheduler::new(site.rules.clone()),
            orphans: Orphans::new(store.clone()),
            shared,
            site,
            folder,
            _lock,
            start: Instant::now(),
            events,
            jobs: HashMap::new(),
            placed: HashMap::new(),
            listeners: HashMap::new(),
            links: BTreeMap::new(),
            watch: Watch::default(),
            submissions: submit::Submissions::default(),
            step: None,
            unwanted: Vec::new(),
            adopted: BTreeSet::new(),
            orphans_pace: Pace::new(),
            mentioned_runs: BTreeSet::new(),
            abandoned_jobs: Vec::new(),
            was_cut_short: false,
        })
    }

    pub fn run(mut self, events: &mpsc::Receiver<Event>) -> Result<()> {
        loop {
            let first = events.recv_timeout(self.next_wake().saturating_duration_since(Instant::now()));
            let batch: Vec<_> = first.into_iter().chain(events.try_iter()).collect();
            if batch.iter().any(|event| matches!(event, Event::Add(..))) {
                self.orphans.scan(Some(&self.folder));
            }
            let is_closing = batch.iter().any(|event| matches!(event, Event::Close));
            batch.into_iter().for_each(|event| self.handle(event));
            if is_closing {
                return self.close(events);
            }
            self.read_due_reports();
            self.watch_orphans(None);
            self.watch_step();
            for action in self.scheduler.step(self.now()) {
                self.act(action);
            }
            self.send_orders();
            self.cancel_unwanted();
            self.watch_queue();
            self.explain_wait();
        }
    }

    fn now(&self) -> Time {
        self.start.elapsed().as_millis() as Time
    }

    fn next_wake(&self) -> Instant {
        let orphans = (!self.adopted.is_empty()).then_some(&self.orphans_pace);
        let looks = self.links.values().map(|link| &link.pace).chain(orphans).map(|pace| pace.next_look);
        let wake = looks.fold(self.start + Duration::from_millis(self.scheduler.next_step()), Instant::min);
        // With many allocations, one waking serves all that are nearly due.
        wake + Duration::from_micros(10) * self.links.len() as u32
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Add(id, job) => {
                self.jobs.insert(id, *job);
                self.find_place(id);
            }
            Event::Withdraw(id) => self.withdraw(id),
            Event::Submitted(allocations, answer) => self.submitted(allocations, answer),
            Event::Listed(asked_at, queue) => self.listed(asked_at, queue),
            Event::Close => {}
        }
    }

    /// Takes the job over from a dead run, or else queues it.
    fn find_place(&mut self, id: JobId) {
        let Some(Job { attempt, updates }) = self.jobs.get(&id) else { return };
        match self.orphans.find(attempt) {
            Found::Result(completed) => {
                if !self.adopted.remove(&id) {
                    let _ = updates.try_send(Update::Started);
                }
                self.end_job(id, Ok(*completed));
            }
            Found::Running if self.adopted.insert(id) => {
                let _ = updates.try_send(Update::Started);
                self.watch.hasten(self.now());
            }
            Found::Running => {}
            Found::Nothing => {
                self.adopted.remove(&id);
                for name in
                    self.orphans.still_running().filter(|name| self.mentioned_runs.insert(name.clone()))
                {
                    self.shared.tell(&format!(
                        "a run that died still has jobs running; if you do not need them, `scancel --name {name}` stops them"
                    ));
                }
                self.scheduler.add(
                    id,
                    self.site.rules.need(&attempt.limits, attempt.placement.time_ms),
                    self.now(),
                );
            }
        }
    }

    fn withdraw(&mut self, id: JobId) {
        let Some(job) = self.jobs.remove(&id) else { return };
        self.was_cut_short = true;
        let (was_adopted, was_waiting) = (self.adopted.remove(&id), self.scheduler.withdraw(id));
        if was_waiting || (self.shared.settings.leaves_jobs_running)() {
            return;
        }
        if was_adopted {
            self.abandoned_jobs.extend(job.attempt.placement.key);
        } else if let Some(&allocation) = self.placed.get(&id) {
            self.order(allocation, &Order::Cancel { job: id });
        }
    }

    fn end_job(&mut self, id: JobId, result: Result<Completed>) {
        if let Some(job) = self.jobs.remove(&id) {
            let _ = job.updates.try_send(Update::Ended(result.into()));
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Start(job, allocation) => {
                let Some(Job { attempt, updates }) = self.jobs.get(&job) else { return };
                let _ = updates.try_send(Update::Started);
                self.placed.insert(job, allocation);
                self.listeners.insert(job, attempt.observation.listener.clone());
                self.order(allocation, &Order::Run { job, attempt: attempt.clone().into() });
            }
            Action::Submit(allocations, size) => self.submit(allocations, size),
            Action::Release(allocation) => match self.links.get(&allocation) {
                Some(Link { node: Some(_), .. }) => self.order(allocation, &Order::Stop),
                _ => {
                    self.cancel_later(allocation);
                    self.end(allocation, Ending::Closed);
                }
            },
            Action::Reject(job) => {
                let Some(Job { attempt, .. }) = self.jobs.get(&job) else { return };
                let message = format!(
                    "`{}` needs {}, but the allocation that rex was started in ends sooner, or has lost its nodes",
                    attempt.spec.program(),
                    self.site.rules.need(&attempt.limits, attempt.placement.time_ms),
                );
                let ceiling = Limit::Time.ceiling_key().unwrap_or_default();
                let help = format!("run rex outside it or in a longer one, or set {ceiling} in a policy");
                self.end_job(job, Err(failure(message, &help)));
            }
        }
    }

    /// Fails the jobs with this need, unless some allocation will still run them.
    fn give_up(&mut self, need: Resources, failure: &JobFailure) {
        for job in self.scheduler.give_up(need, self.now()) {
            self.end_job(job, Err(failure.clone()));
        }
    }
}
