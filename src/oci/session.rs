//! The containers of one run. Each is created for one job, ahead of it where that can be foreseen,
//! and removed behind it; the run ends only when every removal is settled.

use std::collections::HashMap;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rex_store::Store;

use crate::error::{Context, JobError, Result, Status};
use crate::pipes::{self, Latch, Process};
use crate::provider::{ProviderKind, Shape, Site};
use crate::staging::{self, RunFolder};
use crate::{lock, signals};

/// An older spare is not used, since `docker container prune` may have taken it.
const SPARE_LIFE: Duration = Duration::from_secs(60);

pub struct Session {
    pub provider: ProviderKind,
    folder: RunFolder,
    probe: OnceLock<Result<()>>,
    closing: Latch,
    /// How many removals may lag behind the jobs.
    backlog: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    closed: bool,
    /// Containers and background tasks that the end of the run waits for.
    unsettled: usize,
    removing: usize,
    unremoved: usize,
    /// Has an entry for every shape that a job has asked for.
    spares: HashMap<Shape, Option<Spare>>,
    /// Given up when the session closes.
    held: Option<(signals::Hold, Store)>,
}

/// A container that is created, or being created, but has never been started.
struct Spare {
    creating: JoinHandle<Result<Container>>,
    since: Instant,
}

/// Keeps the run from ending.
struct Unsettled(Arc<Session>);

impl Drop for Unsettled {
    fn drop(&mut self) {
        self.0.update(|state| state.unsettled -= 1);
    }
}

impl Session {
    pub fn open(store: &Store, provider: ProviderKind, width: usize) -> Result<Arc<Self>> {
        let held = Some((signals::hold(), store.clone()));
        let session = Arc::new(Self {
            provider,
            closing: Latch::new().cannot("start the supervisor")?,
            folder: RunFolder::create(store, provider)?,
            probe: OnceLock::new(),
            backlog: width.saturating_mul(2),
            state: Mutex::new(State { held, ..State::default() }),
            changed: Condvar::new(),
        });
        let (task, store) = (session.enlist()?, store.clone());
        thread::spawn(move || {
            if task.0.probed().is_ok() {
                let _ = staging::sweep(&store);
            }
            drop((store, task));
        });
        if let Some(signal) = signals::latch() {
            let session = session.clone();
            // The main thread may be deep in a computation when the signal comes.
            thread::spawn(move || {
                let _ = pipes::poll([Some(&signal), Some(&session.closing())].map(pipes::readable), None);
                let _ = session.close();
            });
        }
        Ok(session)
    }

    /// The result of the run's one probe, which starts with the session.
    pub fn probed(&self) -> Result<()> {
        self.probe.get_or_init(|| self.provider.provider().probe()).clone()
    }

    /// Becomes readable when the run is ending.
    pub fn closing(&self) -> BorrowedFd<'_> {
        self.closing.as_fd()
    }

    /// A container that has never been started.
    pub fn container(self: &Arc<Self>, shape: &Shape) -> Result<Container> {
        let mut state = self.wait_while(|state| state.removing > self.backlog);
        if state.unremoved > 0 {
            return Err(cleanup_failed(state.unremoved));
        }
        // A shape that is wanted twice will likely be wanted again; a single job pays for no spare.
        let wants_spare = state.spares.contains_key(shape) && !state.closed;
        let next = wants_spare.then(|| {
            let (session, shape) = (self.clone(), shape.clone());
            Spare { creating: thread::spawn(move || session.create(&shape)), since: Instant::now() }
        });
        let spare = state.spares.insert(shape.clone(), next).flatten();
        drop(state);
        let fresh = spare.filter(|spare| spare.since.elapsed() < SPARE_LIFE);
        fresh.and_then(|spare| spare.creating.join().ok()).unwrap_or_else(|| self.create(shape))
    }

    fn create(self: &Arc<Self>, shape: &Shape) -> Result<Container> {
        // From here on, even a creation that fails is followed by a removal.
        let container =
            Container { site: self.folder.next_site(), attached: None, task: Some(self.enlist()?) };
        self.folder.furnish(&container.site).cannot("stage the bundle")?;
        self.provider.provider().create(&container.site, shape)?;
        Ok(container)
    }

    fn enlist(self: &Arc<Self>) -> Result<Unsettled> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(JobError::cancelled());
        }
        state.unsettled += 1;
        Ok(Unsettled(self.clone()))
    }

    /// Stops the jobs that are running, without waiting for them.
    pub fn stop(&self) {
        let spares = self.update(|state| {
            state.closed = true;
            std::mem::take(&mut state.spares)
        });
        self.closing.release();
        drop(spares);
    }

    /// Stops the jobs, and waits until each container is gone or is known not to be.
    pub fn close(&self) -> Result<()> {
        self.stop();
        let mut state = self.wait_while(|state| state.unsettled > 0);
        self.folder.remove();
        let result = if state.unremoved > 0 { Err(cleanup_failed(state.unremoved)) } else { Ok(()) };
        if let Some((_hold, store)) = state.held.take() {
            signals::tidy_if_ending(store);
            // After a signal, letting go may end the process before anyone else can tell the user.
            if let (Some(_), Err(error)) = (signals::received(), &result) {
                let _ = writeln!(io::stderr(), "error: {error}");
            }
        }
        result
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }

    fn wait_while(&self, busy: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(lock(&self.state), busy).unwrap_or_else(PoisonError::into_inner)
    }
}

fn cleanup_failed(count: usize) -> JobError {
    let containers = if count == 1 { "a container".into() } else { format!("{count} containers") };
    Status::CleanupFailed
        .because(format!("the removal of {containers} could not be confirmed"))
        .hint("restore the engine, then run `rex tools cleanup`")
}

/// Dropping a container starts its removal, so that no path can forget it.
pub struct Container {
    pub site: Site,
    pub attached: Option<Process>,
    task: Option<Unsettled>,
}

impl Drop for Container {
    fn drop(&mut self) {
        let Some(task) = self.task.take() else { return };
        let (site, mut attached) = (self.site.clone(), self.attached.take());
        task.0.update(|state| state.removing += 1);
        thread::spawn(move || {
            let provider = task.0.provider;
            if let Some(process) = &mut attached {
                process.close_stdin();
                let _ = process.wait(Instant::now() + provider.provider().grace());
            }
            drop(attached);
            let removed = staging::demolish(provider, &site);
            task.0.update(|state| {
                state.removing -= 1;
                state.unremoved += usize::from(!removed);
            });
        });
    }
}
