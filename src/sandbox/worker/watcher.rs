//! Enforces the limits that the kernel does not, by looking often: space, and all else where there is no cgroup.
//! Less often, it measures what the job uses.

use std::time::{Duration, Instant};

use rex_job::{Enforcer, Limit, Limits, Usage, layout};

use super::cgroup;
use super::usage::{self, Processes, Space};
use crate::protocol::Refusal;

/// A program writes some tens of megabytes in this time.
const INTERVAL: Duration = Duration::from_millis(10);
const MEASURING_INTERVAL: Duration = Duration::from_millis(100);
/// No limit is watched during a sample, so it must be brief.
const MOST_SAMPLED_FILES: usize = 5000;
/// How much of a disk is left for everything else.
const RESERVE: u64 = 1 << 30;

pub struct Watcher {
    limits: Limits,
    enforcer: Enforcer,
    pub next_look: Instant,
    next_walk: Instant,
    next_measuring: Instant,
    usage: Usage,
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
            next_measuring: soon + MEASURING_INTERVAL / 2,
            usage: Usage::default(),
            shared_at_start: Space::of(layout::SHARED_MEMORY).used,
            // On a disk that is nearly full already, a small job can still run.
            least_free: RESERVE.min(total / 10).min(free / 2),
            reached_process_limit: false,
        }
    }

    pub fn look(&mut self) -> Result<(), Refusal> {
        let start = Instant::now();
        self.check_mounts()?;
        if self.enforcer == Enforcer::Watcher {
            self.check_processes()?;
        } else if cgroup::killed_for_memory() {
            // The kernel kills one process, for which the others might wait for ever.
            return Err(Refusal::OutOfMemory);
        }
        self.next_look = after_pause(start);
        if start >= self.next_walk && self.disk_limit().is_some() {
            self.check_disk_use(usage::bytes_unnamed(layout::SCRATCH), usize::MAX)?;
            self.next_walk = after_pause(start);
        }
        Ok(())
    }

    /// For when every process has ended.
    pub fn check_space(&mut self) -> Result<(), Refusal> {
        let of_disk = self.check_disk_use(0, usize::MAX);
        self.check_mounts().and(of_disk)
    }

    /// It takes a hundredth of the time at most.
    pub fn measure_if_due(&mut self) -> Option<Usage> {
        let start = Instant::now();
        (start >= self.next_measuring).then(|| {
            self.measure();
            self.next_measuring = Instant::now() + MEASURING_INTERVAL.max(start.elapsed() * 100);
            self.usage
        })
    }

    pub fn measure(&mut self) {
        let peak = self.usage.peak_memory_bytes;
        self.usage.peak_memory_bytes = peak.max(self.memory_above(peak, &Processes::count()).unwrap_or(0));
        self.usage.cpu_ms = usage::cpu_ms_so_far();
        // The next look finds whether that is too much.
        let _ = self.check_disk_use(usage::bytes_unnamed(layout::SCRATCH), MOST_SAMPLED_FILES);
    }

    /// The kernel knows the time of the processes that have ended, and the peak of the largest, however brief.
    pub fn final_usage(&self) -> Usage {
        let (cpu_ms, largest) = usage::of_ended_processes();
        // That peak includes mapped files, which the limit need not.
        let peak_memory_bytes = self.usage.peak_memory_bytes.max(largest.min(self.limits.memory_bytes));
        Usage { cpu_ms, peak_memory_bytes, ..self.usage }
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

    fn disk_limit(&self) -> Option<u64> {
        self.limits.disk_bytes.filter(|&most| most < Limits::WHOLE_DISK)
    }

    /// `unnamed` is what open files take that have no name.
    fn check_disk_use(&mut self, unnamed: u64, most_entries: usize) -> Result<(), Refusal> {
        let used = match self.limits.disk_bytes {
            Some(_) => usage::bytes_beneath(layout::SCRATCH, most_entries) + unnamed,
            None => Space::of(layout::SCRATCH).used,
        };
        self.usage.peak_disk_bytes = self.usage.peak_disk_bytes.max(used);
        if self.disk_limit().is_some_and(|most| used > most) {
            Err(Refusal::Full(Limit::Disk))
        } else {
            Ok(())
        }
    }

    fn check_processes(&mut self) -> Result<(), Refusal> {
        let processes = Processes::count();
        self.reached_process_limit |= processes.threads >= self.limits.pids;
        if processes.threads > self.limits.pids {
            return Err(Refusal::Full(Limit::Processes));
        }
        self.memory_above(self.limits.memory_bytes, &processes).map_or(Ok(()), |_| Err(Refusal::OutOfMemory))
    }

    /// The memory in use, if it is more than `bytes`. `processes` is the quick count.
    fn memory_above(&self, bytes: u64, processes: &Processes) -> Option<u64> {
        let in_mounts: u64 = self.spaces_in_memory().map(|(_, path, _)| Space::of(path).used).sum();
        let in_files = in_mounts + usage::bytes_unnamed("/memfd:");
        // A mapped file in memory is among both the shared pages and the files.
        let total =
            |it: &Processes| Some(it.private + it.shared.max(in_files)).filter(|&total| total > bytes);
        // The quick count has a page that several processes share once for each.
        total(processes).and_then(|_| total(&Processes::count_exactly()))
    }
}

/// When to repeat work that began at `start`, so that it takes a twentieth of the time at most.
fn after_pause(start: Instant) -> Instant {
    Instant::now() + INTERVAL.max(start.elapsed() * 20)
}
