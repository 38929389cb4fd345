//! Enforces the limits that the kernel does not, by looking often: space, and all else where there is no cgroup.

use std::time::{Duration, Instant};

use rex_job::{Enforcer, Limit, Limits, layout};

use super::cgroup;
use super::usage::{self, Processes, Space};
use crate::protocol::Refusal;

/// A program writes some tens of megabytes in this time.
const INTERVAL: Duration = Duration::from_millis(10);
/// How much of a disk is left for everything else.
const RESERVE: u64 = 1 << 30;

pub struct Watcher {
    limits: Limits,
    enforcer: Enforcer,
    pub next_look: Instant,
    next_walk: Instant,
    /// What the private files take, which is not the program's doing.
    shared_at_start: u64,
    /// The job is stopped when its disk has less free.
    least_free: u64,
    reached_process_limit: bool,
}

impl Watcher {
    pub fn new(limits: Limits, enforcer: Enforcer) -> Self {
        let Space { total, free, .. } = Space::of(layout::SCRATCH);
        let soon = Instant::now() + INTERVAL;
        Self {
            limits,
            enforcer,
            next_look: soon,
            next_walk: soon,
            shared_at_start: Space::of(layout::SHARED_MEMORY).used,
            // On a disk that is nearly full already, a small job can still run.
            least_free: RESERVE.min(total / 10).min(free / 2),
            reached_process_limit: false,
        }
    }

    pub fn look_if_due(&mut self) -> Result<(), Refusal> {
        let start = Instant::now();
        if start < self.next_look {
            return Ok(());
        }
        self.check_mounts()?;
        if self.enforcer == Enforcer::Watcher {
            self.check_processes()?;
        } else if cgroup::killed_for_memory() {
            // The kernel kills one process, for which the others might wait for ever.
            return Err(Refusal::OutOfMemory);
        }
        self.next_look = after_pause(start);
        if start >= self.next_walk {
            self.check_disk_use()?;
            self.next_walk = after_pause(start);
        }
        Ok(())
    }

    pub fn check_space(&self) -> Result<(), Refusal> {
        self.check_mounts()?;
        self.check_disk_use()
    }

    /// Called when the program has exited, and what it started is still there to be counted.
    pub fn note_exit(&mut self) {
        if self.enforcer == Enforcer::Watcher {
            self.reached_process_limit |= Processes::count().threads + 1 >= self.limits.pids;
        }
    }

    pub fn ran_out_of_processes(&self) -> bool {
        self.reached_process_limit || (self.enforcer == Enforcer::Cgroup && cgroup::refused_a_fork())
    }

    /// The space in memory that has no room left, if the job was let go on after that.
    pub fn full(&self) -> Option<Limit> {
        self.spaces_in_memory().find(|(_, path, _)| Space::of(path).free == 0).map(|(limit, ..)| limit)
    }

    /// The limit of each, its path, and how much it may hold.
    fn spaces_in_memory(&self) -> impl Iterator<Item = (Limit, &'static str, u64)> {
        let scratch = (Limit::Scratch, layout::SCRATCH, self.limits.scratch_bytes);
        let shared = (
            Limit::SharedMemory,
            layout::SHARED_MEMORY,
            self.limits.shared_memory_bytes + self.shared_at_start,
        );
        self.limits.disk_bytes.is_none().then_some(scratch).into_iter().chain([shared])
    }

    fn check_mounts(&self) -> Result<(), Refusal> {
        if self.limits.stop_when_full
            && let Some((limit, ..)) =
                self.spaces_in_memory().find(|(_, path, most)| Space::of(path).used > *most)
        {
            return Err(Refusal::Full(limit));
        }
        if self.limits.disk_bytes.is_some() && Space::of(layout::SCRATCH).free < self.least_free {
            return Err(Refusal::DiskFull);
        }
        Ok(())
    }

    fn check_disk_use(&self) -> Result<(), Refusal> {
        let used = || usage::bytes_beneath(layout::SCRATCH) + usage::bytes_unnamed(layout::SCRATCH);
        match self.limits.disk_bytes {
            Some(most) if most < Limits::WHOLE_DISK && used() > most => Err(Refusal::Full(Limit::Disk)),
            _ => Ok(()),
        }
    }

    fn check_processes(&mut self) -> Result<(), Refusal> {
        let processes = Processes::count();
        self.reached_process_limit |= processes.threads >= self.limits.pids;
        if processes.threads > self.limits.pids {
            return Err(Refusal::Full(Limit::Processes));
        }
        let in_mounts: u64 = self.spaces_in_memory().map(|(_, path, _)| Space::of(path).used).sum();
        let in_files = in_mounts + usage::bytes_unnamed("/memfd:");
        // A mapped file in memory is among both the shared pages and the files.
        let exceeds = |it: &Processes| it.private + it.shared.max(in_files) > self.limits.memory_bytes;
        // The quick count has a page that several processes share once for each.
        if exceeds(&processes) && exceeds(&Processes::count_exactly()) {
            Err(Refusal::OutOfMemory)
        } else {
            Ok(())
        }
    }
}

/// When to repeat work that began at `start`, so that it takes a twentieth of the time at most.
fn after_pause(start: Instant) -> Instant {
    Instant::now() + INTERVAL.max(start.elapsed() * 20)
}
