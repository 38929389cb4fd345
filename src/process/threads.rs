//! One thread for futures, and a pool for work that blocks.
//!
//! smol has both, but panics or hangs if the host refuses it a thread, as one with a low `ulimit -u` does.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rex_job::lock;
use smol::{Executor, Task, Timer};

static FUTURES: Executor = Executor::new();
static POOL: Mutex<Pool> = Mutex::new(Pool { queue: VecDeque::new(), idle: 0 });
static QUEUED: Condvar = Condvar::new();

struct Pool {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Threads that wait for work.
    idle: usize,
}

/// Starts the threads that [`spawn`], timers and pipes need, unless they are running.
pub fn start_threads() -> io::Result<()> {
    static STARTED: Mutex<bool> = Mutex::new(false);
    let mut started = lock(&STARTED);
    if *started {
        return Ok(());
    }
    // The first timer starts the reactor's thread, and panics if it cannot. So first see that there is room for
    // that one and for ours, and as much again, since a thread that has ended counts for a moment longer.
    let gate = Mutex::new(());
    thread::scope(|scope| {
        let _closed = lock(&gate);
        (0..4).try_for_each(|_| thread::Builder::new().spawn_scoped(scope, || drop(lock(&gate))).map(drop))
    })
    .map_err(no_thread)?;
    let serve = || smol::block_on(FUTURES.run(std::future::pending::<()>()));
    retry(|| thread::Builder::new().name("futures".into()).spawn(serve)).map_err(no_thread)?;
    smol::future::block_on(smol::future::poll_once(Timer::after(Duration::from_secs(1))));
    *started = true;
    Ok(())
}

/// Explains the error of starting a thread.
pub fn no_thread(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("no thread can be started; `ulimit -u` may be too low ({error})"))
}

fn retry<T>(work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    work().or_else(|_| {
        thread::sleep(Duration::from_millis(10));
        work()
    })
}

/// Runs a future on the thread that [`start_threads`] started. It must not block.
pub fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
    FUTURES.spawn(future)
}

/// Does `work` on a thread of the pool. If the host has no thread to give, it is done here and now.
pub fn spawn_blocking(work: impl FnOnce() + Send + 'static) {
    let mut pool = lock(&POOL);
    let has_thread = pool.idle > pool.queue.len() || thread::Builder::new().spawn(serve_pool).is_ok();
    if has_thread {
        pool.queue.push_back(Box::new(work));
        drop(pool);
        QUEUED.notify_one();
    } else {
        drop(pool);
        work();
    }
}

/// Waits for `work`, which blocks. It goes on to its end even if the future is dropped.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = smol::channel::bounded(1);
    spawn_blocking(move || drop(sender.try_send(catch_unwind(AssertUnwindSafe(work)))));
    let outcome = receiver.recv().await.expect("the pool does all the work that it is given");
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn serve_pool() {
    const IDLE_LIFE: Duration = Duration::from_secs(1);
    loop {
        let mut pool = lock(&POOL);
        pool.idle += 1;
        let waited = QUEUED.wait_timeout_while(pool, IDLE_LIFE, |pool| pool.queue.is_empty());
        let (mut pool, _) = waited.unwrap_or_else(PoisonError::into_inner);
        pool.idle -= 1;
        let Some(work) = pool.queue.pop_front() else { return };
        drop(pool);
        work();
    }
}
