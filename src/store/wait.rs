//! Waiting for another process: it can be stopped, and it is reported once it has lasted a while.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::{Error, Hash, Owner, Result, Store};

/// A shorter wait is not worth a word.
const PATIENCE: Duration = Duration::from_secs(1);
/// The longest sleep between two tries of a lock.
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// What this process has been waiting for. It prints as a sentence.
#[derive(Clone, Debug)]
pub struct Wait {
    /// The process that holds the lock, where that is known.
    pub owner: Option<Owner>,
    /// The key of the job that it runs, or `None` if it has locked the whole store, as `gc` does.
    pub job: Option<Hash>,
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = self.owner.as_ref().map_or_else(|| "another process".into(), Owner::to_string);
        let reason = if self.job.is_some() { "is running the same job" } else { "has locked the store" };
        write!(out, "waiting for {owner}, which {reason}")
    }
}

type Listener = Arc<dyn Fn(&Wait) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Waits {
    listener: Mutex<Option<Listener>>,
    /// When the wait for each job, or for the store, began. `None` once it has been reported.
    since: Mutex<HashMap<Option<Hash>, Option<Instant>>>,
}

impl Waits {
    /// Notes that a lock was refused, and reports the wait when it is due.
    pub fn refused(&self, job: Option<Hash>, owner: impl FnOnce() -> Option<Owner>) {
        let mut waits = self.since.lock().unwrap_or_else(PoisonError::into_inner);
        let since = waits.entry(job).or_insert_with(|| Some(Instant::now()));
        let is_due = since.take_if(|since| since.elapsed() >= PATIENCE).is_some();
        drop(waits);
        let listener = self.listener.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if is_due && let Some(listener) = listener {
            listener(&Wait { owner: owner(), job });
        }
    }

    pub fn ended(&self, job: Option<Hash>) {
        self.since.lock().unwrap_or_else(PoisonError::into_inner).remove(&job);
    }
}

impl Store {
    /// Calls `listener` once for each wait for another process that has lasted about a second, on the
    /// thread that waits. It serves all clones of this store, and takes the place of any earlier listener.
    pub fn on_wait(&self, listener: impl Fn(&Wait) + Send + Sync + 'static) {
        *self.shared.waits.listener.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(listener));
    }

    /// A handle on the same store whose imports, exports, staging, reads and waits fail with
    /// [`Error::Interrupted`] soon after `is_stopped` turns true. They leave nothing partial.
    pub fn with_stop(&self, is_stopped: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_stopped: Some(Arc::new(is_stopped)), ..self.clone() }
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        match &self.is_stopped {
            Some(is_stopped) if is_stopped() => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }

    /// Runs `work` while no object is being removed.
    pub(crate) fn adding<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.gated(File::try_lock_shared, |_| work())
    }

    /// Runs `work` while no other process or thread adds, claims or removes anything.
    pub(crate) fn alone<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.gated(File::try_lock, |_| work())
    }

    /// The same for work that may take a while. Those who wait for it are told who is doing it.
    pub(crate) fn alone_for_long<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.gated(File::try_lock, |gate| {
            Owner::sign(gate);
            let outcome = work();
            Owner::erase(gate);
            outcome
        })
    }

    fn gated<T>(
        &self,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        let lease = self.lease()?;
        let mut pause = Duration::ZERO;
        let gate = loop {
            let gate = lease.gate.lock().unwrap_or_else(PoisonError::into_inner);
            match try_lock(&gate) {
                Ok(()) => break gate,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => drop(gate),
            }
            self.shared.waits.refused(None, || lease.gate_owner());
            self.check_stop().inspect_err(|_| self.shared.waits.ended(None))?;
            pause = LONGEST_PAUSE.min(pause * 2 + Duration::from_micros(50));
            std::thread::sleep(pause);
        };
        if !pause.is_zero() {
            self.shared.waits.ended(None);
        }
        let outcome = work(&gate);
        gate.unlock()?;
        outcome
    }
}
