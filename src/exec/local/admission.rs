//! Admits jobs, first come first served, against the host's CPUs and memory.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::thread;

use rex_job::{Capacity, Limits, lock};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu};
use smol::channel::{Receiver, Sender};

/// Thousandths of a CPU, and bytes.
#[derive(Clone, Copy, Debug)]
struct Share {
    cpu: u64,
    memory: u64,
}

pub struct Admission {
    pub capacity: Capacity,
    room: Mutex<Room>,
    /// Held by the job at the head of the queue, so that small jobs cannot starve a large one.
    head: smol::lock::Mutex<Receiver<()>>,
    freed: Sender<()>,
}

struct Room {
    free: Share,
    processors: Vec<Processor>,
}

struct Processor {
    number: usize,
    jobs: usize,
}

/// A job's place on the host, given back when dropped.
pub struct Place {
    admission: Arc<Admission>,
    share: Share,
    /// The processors on which it is to run.
    pub cpus: Vec<usize>,
}

impl Admission {
    pub fn for_this_host(jobs: Option<NonZeroUsize>) -> Arc<Self> {
        let allowed = sched_getaffinity(None).unwrap_or_default();
        let processors = (0..CpuSet::MAX_CPU).filter(|&number| allowed.is_set(number)).collect();
        let cpus = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        // The last tenth is for the engine and for us.
        Self::new(cpus, processors, crate::usable_memory() / 10 * 9, jobs)
    }

    /// A quota on rex itself can leave it fewer `cpus` than there are `processors`.
    fn new(cpus: usize, processors: Vec<usize>, memory_bytes: u64, jobs: Option<NonZeroUsize>) -> Arc<Self> {
        let width = jobs.map_or(cpus, NonZeroUsize::get);
        let free = Share { cpu: (width as u64).saturating_mul(1000), memory: memory_bytes };
        let processors = processors.into_iter().map(|number| Processor { number, jobs: 0 }).collect();
        let (freed, wakes) = smol::channel::bounded(1);
        Arc::new(Self {
            // Cgroups count memory in pages.
            capacity: Capacity {
                cpu_millis: cpus as u64 * 1000,
                memory_bytes: memory_bytes >> 20 << 20,
                time_ms: None,
                width,
                counts_jobs: jobs.is_some(),
            },
            room: Room { free, processors }.into(),
            head: wakes.into(),
            freed,
        })
    }

    /// Waits for room. A job larger than the host runs alone.
    pub async fn admit(self: Arc<Self>, limits: &Limits) -> Place {
        let memory =
            if self.capacity.counts_jobs { 0 } else { limits.memory_bytes.min(self.capacity.memory_bytes) };
        let share = Share { cpu: self.capacity.cpu_share(limits.cpu_millis), memory };
        let wakes = self.head.lock().await;
        let cpus = loop {
            if let Some(cpus) = lock(&self.room).take(share, limits.cpus()) {
                break cpus;
            }
            let _ = wakes.recv().await;
        };
        drop(wakes);
        Place { admission: self, share, cpus }
    }
}

impl Room {
    /// Takes a share if it fits, with the `count` processors that have the fewest jobs.
    fn take(&mut self, share: Share, count: usize) -> Option<Vec<usize>> {
        self.free = Share {
            cpu: self.free.cpu.checked_sub(share.cpu)?,
            memory: self.free.memory.checked_sub(share.memory)?,
        };
        // Other runs have jobs too. The kernel has put this thread on a processor that is likely idle, so start there.
        let here = sched_getcpu();
        self.processors.sort_by_key(|processor| (processor.jobs, processor.number.wrapping_sub(here)));
        let mut cpus = Vec::new();
        for processor in self.processors.iter_mut().take(count) {
            processor.jobs += 1;
            cpus.push(processor.number);
        }
        cpus.sort_unstable();
        Some(cpus)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut room = lock(&self.admission.room);
        room.free.cpu += self.share.cpu;
        room.free.memory += self.share.memory;
        for processor in room.processors.iter_mut().filter(|processor| self.cpus.contains(&processor.number))
        {
            processor.jobs -= 1;
        }
        let _ = self.admission.freed.try_send(());
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use smol::future::{block_on, poll_once};

    use super::*;

    fn host(jobs: usize) -> Arc<Admission> {
        Admission::new(4, vec![0, 2, 4, 6], 10 << 30, NonZeroUsize::new(jobs))
    }

    fn job(cpu_millis: u64, memory_bytes: u64) -> Limits {
        Limits { cpu_millis, memory_bytes, ..Limits::default() }
    }

    /// The places of such jobs, until one must wait.
    fn fill(host: &Arc<Admission>, job: Limits) -> Vec<Place> {
        std::iter::from_fn(|| block_on(poll_once(host.clone().admit(&job)))).take(100).collect()
    }

    #[test]
    fn admits_against_cpus_and_memory() {
        let jobs =
            [job(1000, 1), job(500, 1), job(10, 1), job(1_024_000, 1), job(250, 4 << 30), job(250, 1 << 44)];
        assert_eq!(jobs.map(|job| fill(&host(0), job).len()), [4, 8, 16, 1, 2, 1]);
    }

    #[test]
    fn jobs_overrides_both() {
        assert_eq!([job(10, 1), job(1_024_000, 1 << 44)].map(|job| fill(&host(7), job).len()), [7, 7]);
    }

    #[test]
    fn jobs_that_fit_share_no_processor() {
        let host = host(0);
        for _ in 0..2 {
            let mut cpus: Vec<_> =
                fill(&host, job(2000, 1)).iter().flat_map(|place| place.cpus.clone()).collect();
            cpus.sort_unstable();
            assert_eq!(cpus, [0, 2, 4, 6]);
        }
    }

    #[test]
    fn is_fair_to_large_jobs() {
        let (host, small, large) = (host(0), job(250, 1), job(1_024_000, 1));
        let first = block_on(host.clone().admit(&small));
        let (mut second, mut third) = (pin!(host.clone().admit(&large)), pin!(host.clone().admit(&small)));
        assert!(block_on(poll_once(&mut second)).is_none() && block_on(poll_once(&mut third)).is_none());
        drop(first);
        let _running = block_on(second);
        assert!(block_on(poll_once(&mut third)).is_none());
    }
}
