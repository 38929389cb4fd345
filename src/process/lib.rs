//! The processes and threads of the host: one supervisor for every subprocess, and where async work runs.

mod inherit;
mod process;
mod threads;

use std::time::Duration;

pub use inherit::{give_socket, limit, stop_with_us, take_socket};
pub use process::{Answer, Process, ask, piped, widen_for};
pub use threads::{no_thread, spawn, spawn_blocking, start_threads, unblock};

/// Waits for `time`, not counting any for which this process is suspended, as by Ctrl-Z.
/// So a deadline never passes only because nobody was there to read the answer.
pub async fn sleep(time: Duration) {
    const STEP: Duration = Duration::from_millis(250);
    let mut left = time;
    while !left.is_zero() {
        // A step counts for its own length, however late it ends.
        let step = left.min(STEP.max(left / 64));
        smol::Timer::after(step).await;
        left -= step;
    }
}

/// The result of `work`, or `None` if it takes longer than `time`.
pub async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Option<T> {
    let late = async {
        sleep(time).await;
        None
    };
    smol::future::or(async { Some(work.await) }, late).await
}

/// Sixteen hexadecimal digits that no other process will choose.
pub fn random_name() -> std::io::Result<String> {
    let mut random = [0; 8];
    rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
    Ok(format!("{:016x}", u64::from_ne_bytes(random)))
}
