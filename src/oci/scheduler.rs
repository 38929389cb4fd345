//! Admits jobs, first come first served, against the host's CPUs and memory.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::thread;

use smol::channel::{Receiver, Sender};

use crate::lock;
use crate::policy::Resources;

/// Thousandths of a CPU, and bytes.
#[derive(Clone, Copy, Debug)]
struct Share {
    cpu: u64,
    memory: u64,
}

#[derive(Debug)]
pub struct Scheduler {
    capacity: Share,
    /// With `--jobs`, every job counts as one CPU and no memory.
    counts_jobs: bool,
    free: Mutex<Share>,
    /// Held by the job at the head of the queue, so that small jobs cannot starve a large one.
    head: smol::lock::Mutex<Receiver<()>>,
    freed: Sender<()>,
}

/// A job's place on the host, given back when dropped.
#[derive(Debug)]
pub struct Permit {
    scheduler: Arc<Scheduler>,
    share: Share,
}

impl Scheduler {
    pub fn new(jobs: Option<NonZeroUsize>) -> Arc<Self> {
        let cpus = jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let capacity = Share { cpu: (cpus as u64).saturating_mul(1000), memory: memory_for_jobs() };
        let (freed, wakes) = smol::channel::bounded(1);
        Arc::new(Self {
            capacity,
            counts_jobs: jobs.is_some(),
            free: capacity.into(),
            head: wakes.into(),
            freed,
        })
    }

    /// How many one-CPU jobs run at once.
    pub fn width(&self) -> usize {
        (self.capacity.cpu / 1000) as usize
    }

    /// Waits for room. A job larger than the host runs alone.
    pub async fn admit(self: Arc<Self>, resources: &Resources) -> Permit {
        let share = if self.counts_jobs {
            Share { cpu: 1000, memory: 0 }
        } else {
            // Starting a container takes CPU time that the job's own quota does not cover.
            let cpu = resources.cpu_millis.clamp(250, self.capacity.cpu);
            Share { cpu, memory: resources.memory_bytes.min(self.capacity.memory) }
        };
        let wakes = self.head.lock().await;
        while !self.take(share) {
            let _ = wakes.recv().await;
        }
        drop(wakes);
        Permit { scheduler: self, share }
    }

    fn take(&self, share: Share) -> bool {
        let mut free = lock(&self.free);
        let fits = share.cpu <= free.cpu && share.memory <= free.memory;
        if fits {
            *free = Share { cpu: free.cpu - share.cpu, memory: free.memory - share.memory };
        }
        fits
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut free = lock(&self.scheduler.free);
        *free = Share { cpu: free.cpu + self.share.cpu, memory: free.memory + self.share.memory };
        let _ = self.scheduler.freed.try_send(());
    }
}

/// Nine tenths of the host's memory; the rest is for the engine and for us.
fn memory_for_jobs() -> u64 {
    host_memory() / 10 * 9
}

/// In bytes.
pub fn host_memory() -> u64 {
    let host = rustix::system::sysinfo();
    host.totalram.saturating_mul(host.mem_unit.into())
}
