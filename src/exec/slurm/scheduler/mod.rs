//! Decides which allocations to ask for, which job runs in which, and when to give one back.
//!
//! It does no I/O and reads no clock. The driver tells it what has happened, and carries out its [`Action`]s.

mod plan;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

pub use self::rules::{MINUTE, Resources, Rules};

/// One try of a job. A later one has a higher number.
pub type JobId = u64;
/// Our own number for an allocation, which is never used again.
pub type AllocationId = u64;
/// Milliseconds since any fixed moment.
pub type Time = u64;

/// Jobs come in bursts. The first waits so long for the rest, so that one submission serves all.
const GATHER_MS: u64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Start(JobId, AllocationId),
    /// Ask for these in one submission. Answer with [`Scheduler::submitted`].
    Submit(Range<AllocationId>, Resources),
    /// It has no job. Answer with [`Scheduler::ended`].
    Release(AllocationId),
    /// The job fits in no node of rex's own allocation, for the time that is left.
    Reject(JobId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Pending,
    Running { ends_at: Time },
    Released,
}

/// A job in an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub need: Resources,
    pub since: Time,
}

#[derive(Debug)]
pub struct Allocation {
    pub size: Resources,
    /// The need of the job for which it was asked.
    pub purpose: Resources,
    pub jobs: BTreeMap<JobId, Placed>,
    stage: Stage,
    free: Resources,
    asked_at: Time,
    /// When it last had a job, or was wanted for one.
    used_at: Time,
}

pub struct Scheduler {
    rules: Rules,
    /// Jobs by their need, so that the work grows with the kinds of job and not with their number.
    waiting: BTreeMap<Resources, BTreeSet<JobId>>,
    needs: HashMap<JobId, Resources>,
    allocations: BTreeMap<AllocationId, Allocation>,
    running_jobs: usize,
    /// Since the last plan.
    finished_lately: u64,
    /// Whether a job has come, or room has been freed, since jobs were last placed.
    has_changed: bool,
    next_allocation: AllocationId,
    last_plan: Time,
    next_plan: Time,
    next_submission: Time,
    is_submitting: bool,
    /// The most allocations in one submission.
    longest_array: u64,
}

impl Scheduler {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            waiting: BTreeMap::new(),
            needs: HashMap::new(),
            allocations: BTreeMap::new(),
            running_jobs: 0,
            finished_lately: 0,
            has_changed: false,
            next_allocation: 0,
            last_plan: 0,
            next_plan: 0,
            next_submission: 0,
            is_submitting: false,
            // Slurm's default `MaxArraySize` allows one more.
            longest_array: 1000,
        }
    }

    pub fn has_waiting_jobs(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn add(&mut self, job: JobId, need: Resources, now: Time) {
        if self.waiting.is_empty() {
            self.next_submission = self.next_submission.max(now + GATHER_MS);
            self.next_plan = self.next_plan.min(now + GATHER_MS);
        }
        self.waiting.entry(need).or_default().insert(job);
        self.needs.insert(job, need);
        self.has_changed = true;
    }

    /// Forgets a job that is waiting, and tells whether it was. One that runs keeps its room until it has finished.
    pub fn withdraw(&mut self, job: JobId) -> bool {
        let Some(need) = self.needs.remove(&job) else { return false };
        let jobs = self.waiting.entry(need).or_default();
        jobs.remove(&job);
        if jobs.is_empty() {
            self.waiting.remove(&need);
        }
        true
    }

    /// Frees a job's room. False if the job is not there, as when its try has been superseded.
    pub fn finished(&mut self, id: AllocationId, job: JobId, now: Time) -> bool {
        let Some(allocation) = self.allocations.get_mut(&id) else { return false };
        let Some(placed) = allocation.jobs.remove(&job) else { return false };
        allocation.free.add(placed.need, 1);
        allocation.used_at = now;
        self.running_jobs -= 1;
        self.finished_lately += 1;
        self.has_changed = true;
        true
    }

    /// The submission has been answered, well or badly. The next one comes `pause_ms` later at the soonest.
    pub fn submitted(&mut self, pause_ms: u64, now: Time) {
        self.is_submitting = false;
        self.next_submission = now + pause_ms;
    }

    /// Slurm has refused an array of `count`, and may take a shorter one.
    pub fn shorten_arrays(&mut self, count: u64) {
        self.longest_array = (count / 2).max(1);
    }

    /// Its agent is ready. False if it has too little time for the job for which it was asked.
    pub fn started(&mut self, id: AllocationId, time_left_ms: u64, now: Time) -> bool {
        let Some(allocation) = self.allocations.get_mut(&id).filter(|it| it.stage == Stage::Pending) else {
            return true;
        };
        allocation.stage = Stage::Running { ends_at: now + time_left_ms };
        allocation.size.time_ms = allocation.size.time_ms.min(time_left_ms.next_multiple_of(MINUTE));
        allocation.used_at = now;
        self.has_changed = true;
        !self.rules.own_nodes.is_empty() || allocation.suits(allocation.purpose, &self.rules, now)
    }

    /// An administrator can change the time of a running allocation.
    pub fn set_time_left(&mut self, id: AllocationId, time_left_ms: u64, now: Time) {
        if let Some(Allocation { stage: Stage::Running { ends_at }, .. }) = self.allocations.get_mut(&id) {
            *ends_at = now + time_left_ms;
            self.has_changed = true;
        }
    }

    /// Forgets an allocation, and with it the jobs that it had not finished.
    pub fn ended(&mut self, id: AllocationId) -> Option<Allocation> {
        let allocation = self.allocations.remove(&id)?;
        self.running_jobs -= allocation.jobs.len();
        self.has_changed = true;
        Some(allocation)
    }

    /// No allocation can be had for this need. Forgets and gives its jobs, unless there is one that will run them.
    pub fn give_up(&mut self, need: Resources, now: Time) -> BTreeSet<JobId> {
        /// Slurm is not asked again at once for what it has just refused.
        const PAUSE_MS: u64 = 30_000;
        if self.has_a_place(need, now) {
            self.next_submission = now + PAUSE_MS;
            return BTreeSet::new();
        }
        self.next_submission = self.next_submission.min(now + plan::INTERVAL_MS);
        self.take_waiting(need)
    }

    /// Whether some allocation, pending or running, would take such a job once it has room.
    fn has_a_place(&self, need: Resources, now: Time) -> bool {
        self.allocations.values().any(|allocation| allocation.suits(need, &self.rules, now))
    }

    fn take_waiting(&mut self, need: Resources) -> BTreeSet<JobId> {
        let jobs = self.waiting.remove(&need).unwrap_or_default();
        for job in &jobs {
            self.needs.remove(job);
        }
        jobs
    }

    /// What to do now. Call it after any news, and at [`next_step`](Self::next_step).
    pub fn step(&mut self, now: Time) -> Vec<Action> {
        let mut actions = Vec::new();
        if std::mem::take(&mut self.has_changed) {
            self.place(now, &mut actions);
        }
        if now >= self.next_plan {
            self.next_plan = now + plan::INTERVAL_MS;
            self.plan(now, &mut actions);
            self.finished_lately = 0;
            self.last_plan = now;
        }
        actions
    }

    pub fn next_step(&self) -> Time {
        self.next_plan
    }

    /// The longest and largest jobs go first, since the small ones fit anywhere. The oldest allocations are filled
    /// first, so that the others fall idle when the queue runs low.
    fn place(&mut self, now: Time, actions: &mut Vec<Action>) {
        let most_jobs = self.rules.most_jobs.unwrap_or(usize::MAX);
        let is_open = |it: &Allocation| matches!(it.stage, Stage::Running { .. }) && it.free.cpu_millis > 0;
        for (&id, allocation) in self.allocations.iter_mut().filter(|(_, it)| is_open(it)) {
            for (&need, jobs) in self.waiting.iter_mut().rev() {
                while self.running_jobs < most_jobs
                    && allocation.free.holds(need) > 0
                    && allocation.suits(need, &self.rules, now)
                    && let Some(job) = jobs.pop_first()
                {
                    allocation.free.take(need, 1);
                    allocation.jobs.insert(job, Placed { need, since: now });
                    self.needs.remove(&job);
                    self.running_jobs += 1;
                    actions.push(Action::Start(job, id));
                }
            }
        }
        self.waiting.retain(|_, jobs| !jobs.is_empty());
    }
}

impl Allocation {
    fn new(size: Resources, purpose: Resources, now: Time) -> Self {
        Self {
            size,
            purpose,
            jobs: BTreeMap::new(),
            stage: Stage::Pending,
            free: size,
            asked_at: now,
            used_at: now,
        }
    }

    /// Whether Slurm is about to end it, or has, for reaching its time limit.
    pub fn is_at_its_end(&self, now: Time) -> bool {
        const SLACK_MS: u64 = 10_000;
        matches!(self.stage, Stage::Running { ends_at } if now + SLACK_MS >= ends_at)
    }

    /// Whether it would take such a job if it had no other.
    fn suits(&self, need: Resources, rules: &Rules, now: Time) -> bool {
        let time_left_ms = match self.stage {
            Stage::Pending => self.size.time_ms,
            Stage::Running { ends_at } => ends_at.saturating_sub(now),
            Stage::Released => return false,
        };
        let is_own = !rules.own_nodes.is_empty();
        let least_ms = match need.time_ms {
            0 if is_own => 0,
            // So near the end, a job of unknown length would likely be cut off.
            0 => (self.size.time_ms / 10).min(5 * MINUTE),
            stated => stated + rules.margin_ms() / 2,
        };
        // A small job must not keep a large job's allocation from being given back.
        let fills_half = need.cpu_millis * 2 >= self.purpose.cpu_millis
            || need.memory_bytes * 2 >= self.purpose.memory_bytes;
        let is_welcome = is_own || !rules.is_large(self.purpose) || fills_half;
        self.size.holds(need) > 0 && time_left_ms >= least_ms && is_welcome
    }
}
