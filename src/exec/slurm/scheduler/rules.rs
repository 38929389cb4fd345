//! The sizes of jobs and allocations, and the bounds within which the scheduler works.

use std::fmt;

use rex_job::{Capacity, Limit, Limits};

pub const MINUTE: u64 = 60_000;

/// What a job needs, or what an allocation has for its jobs. A job that states no time needs none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resources {
    pub time_ms: u64,
    pub memory_bytes: u64,
    pub cpu_millis: u64,
}

impl Resources {
    pub fn each_min(self, other: Self) -> Self {
        self.combine(other, u64::min)
    }

    pub fn each_max(self, other: Self) -> Self {
        self.combine(other, u64::max)
    }

    fn combine(self, other: Self, pick: fn(u64, u64) -> u64) -> Self {
        Self {
            time_ms: pick(self.time_ms, other.time_ms),
            memory_bytes: pick(self.memory_bytes, other.memory_bytes),
            cpu_millis: pick(self.cpu_millis, other.cpu_millis),
        }
    }

    /// How many such jobs its CPUs and memory hold.
    pub fn holds(self, need: Self) -> u64 {
        (self.cpu_millis / need.cpu_millis).min(self.memory_bytes / need.memory_bytes)
    }

    pub(super) fn add(&mut self, need: Self, jobs: u64) {
        self.cpu_millis += need.cpu_millis * jobs;
        self.memory_bytes += need.memory_bytes * jobs;
    }

    pub(super) fn take(&mut self, need: Self, jobs: u64) {
        self.cpu_millis -= need.cpu_millis * jobs;
        self.memory_bytes -= need.memory_bytes * jobs;
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} and {}", Limit::Cpu.show(self.cpu_millis), Limit::Memory.show(self.memory_bytes))?;
        if self.time_ms > 0 { write!(out, " for {}", Limit::Time.show(self.time_ms)) } else { Ok(()) }
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    /// The largest allocation for small jobs, with the usual length of any.
    pub pack: Resources,
    /// The largest and longest allocation that there can be.
    pub largest: Resources,
    pub most_allocations: usize,
    /// Of all allocations together.
    pub most_cpu_millis: u64,
    /// That run at once.
    pub most_jobs: Option<usize>,
    /// An allocation that has had no job for so long is given back.
    pub idle_ms: u64,
    /// The nodes of the allocation that rex was started in. If there are any, it asks for no others.
    pub own_nodes: Vec<Resources>,
}

impl Rules {
    /// What an allocation has beyond its job's time: half for starting, and half for inputs and outputs.
    pub(super) fn margin_ms(&self) -> u64 {
        (self.largest.time_ms / 4).min(2 * MINUTE)
    }

    pub fn largest_job(&self) -> Resources {
        Resources { time_ms: self.largest.time_ms - self.margin_ms(), ..self.largest }
    }

    /// An operator can give a job more than any node has. It then has a node to itself.
    pub fn need(&self, limits: &Limits, time_ms: u64) -> Resources {
        let cpu_millis = limits.cpu_millis.max(Capacity::SMALLEST_SHARE);
        let need = Resources { time_ms, memory_bytes: limits.memory_bytes.max(1), cpu_millis };
        let longest = if self.own_nodes.is_empty() { self.largest_job().time_ms } else { u64::MAX };
        need.each_min(Resources { time_ms: longest, ..self.largest })
    }

    /// Whether two such jobs are too much for an allocation of small ones.
    pub(super) fn is_large(&self, need: Resources) -> bool {
        self.pack.holds(need) < 2
    }

    /// The length of an allocation for such a job, in whole minutes.
    pub(super) fn length_for(&self, need: Resources) -> u64 {
        // Jobs that share an allocation start one after another, and each must find its whole time left.
        let for_later_jobs = if self.is_large(need) { 0 } else { need.time_ms.min(self.pack.time_ms) };
        let spare = if need.time_ms > 0 { for_later_jobs.max(self.margin_ms()) } else { 0 };
        (need.time_ms + spare).max(self.pack.time_ms).next_multiple_of(MINUTE).min(self.largest.time_ms)
    }

    /// The time to set aside for a job that was cut off after `ran_ms`, by the end of an allocation of
    /// `length_ms`. `None` if it has had the most that there is.
    pub fn after_cut_off(&self, need: Resources, ran_ms: u64, length_ms: u64) -> Option<u64> {
        let longest = self.largest_job().time_ms;
        let has_had_the_most = need.time_ms.max(ran_ms) >= longest || !self.own_nodes.is_empty();
        (!has_had_the_most).then(|| (4 * ran_ms).max(length_ms).max(need.time_ms + 1).min(longest))
    }
}
