//! Work on several cores. Where no thread can be started, as under `ulimit -u`, the caller does it all.

use std::sync::LazyLock;
use std::thread::{self, Builder};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;

/// More threads than this gain nothing on one disk, and are unwelcome on a login node.
const MOST_THREADS: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS)));

/// Rayon's own global pool would panic if it could not be started.
static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(*THREADS).build().ok());

/// The results in the order of `items`, or one of the errors.
pub fn try_map<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    if items.len() > 1
        && let Some(pool) = &*POOL
    {
        return pool.install(|| items.par_iter().map(work).collect());
    }
    items.iter().map(work).collect()
}

/// Runs `work` once on each core.
///
/// It does not use the pool: a thread that waits there takes up other work meanwhile, and that work
/// could need a lock which the caller holds.
pub fn on_each_core(work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..*THREADS {
            let _ = Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}

/// Runs both at once.
pub fn join<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let thread = Builder::new().spawn_scoped(scope, &first);
        let second = second();
        match thread.map(|thread| thread.join()) {
            Ok(Ok(first)) => (first, second),
            Ok(Err(panic)) => std::panic::resume_unwind(panic),
            Err(_) => (first(), second),
        }
    })
}
