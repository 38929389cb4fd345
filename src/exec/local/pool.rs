//! The containers of this process. Each is created for one job, ahead of it where that can be foreseen,
//! and removed behind it. The pool closes only when every removal is settled.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rex_job::{Cause, Context, Enforcement, Feature, JobFailure, Result, Status, lock};
use rex_process::{Process, spawn_blocking, within};
use rex_sandbox::{ContainerDir, ContainerSpec, Provider};
use rex_store::Store;

use super::expected::Expected;
use super::run_folder::RunFolder;
use super::{LocalSettings, sweep};

/// An older spare is not used, since `docker container prune` may have taken it.
const SPARE_LIFE: Duration = Duration::from_secs(60);
/// How many kinds of container may have spares at once.
const MOST_SPARES: usize = 8;
/// How many spares of one kind any provider may have for jobs that are known to be waiting.
const FOR_WAITING_JOBS: usize = 2;

/// Is given a container's folders before it is created, and says which large files it is to mount.
type Stage<'a> = &'a mut dyn FnMut(&ContainerDir) -> Result<Vec<String>>;

fn no_large_files(_: &ContainerDir) -> Result<Vec<String>> {
    Ok(Vec::new())
}

pub struct Pool {
    pub provider: Arc<dyn Provider>,
    pub folder: RunFolder,
    /// How many removals may lag behind the jobs.
    backlog: usize,
    expected: Arc<Expected>,
    /// The provider's answer for the first job. It is asked beside that job's creation.
    probed: OnceLock<Result<()>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    /// Containers and background work that closing waits for.
    tracked: usize,
    removing: usize,
    unremoved: usize,
    /// The kinds of container that jobs have asked for, the latest last.
    recent: VecDeque<Kind>,
}

struct Kind {
    spec: ContainerSpec,
    spares: VecDeque<Spare>,
    /// The spares were made for jobs that were waiting, and not on a guess.
    is_for_queue: bool,
}

/// A container that is created, or being created, and has had no job.
struct Spare {
    created: mpsc::Receiver<Result<Container>>,
    since: Instant,
}

/// Keeps the pool from closing.
struct Tracked(Arc<Pool>);

impl Drop for Tracked {
    fn drop(&mut self) {
        self.0.update(|state| state.tracked -= 1);
    }
}

impl Pool {
    pub fn open(
        store: &Store,
        provider: Arc<dyn Provider>,
        settings: &LocalSettings,
        width: usize,
        expected: Arc<Expected>,
    ) -> Result<Arc<Self>> {
        let pool = Arc::new(Self {
            folder: RunFolder::create(store, provider.kind(), settings)?,
            provider,
            backlog: width.saturating_mul(2),
            expected,
            probed: OnceLock::new(),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let (tracked, store, host) = (pool.track()?, store.clone(), settings.host.clone());
        spawn_blocking(move || {
            if tracked.0.probe(Enforcement::Best).is_ok() {
                let _ = sweep::sweep(&store, &host);
            }
            // The store must be let go first: the process may exit as soon as the pool has closed.
            drop(store);
            drop(tracked);
        });
        Ok(pool)
    }

    fn probe(&self, enforcement: Enforcement) -> Result<()> {
        self.probed.get_or_init(|| self.provider.probe(Enforcement::Best)).clone()?;
        match enforcement {
            Enforcement::Best => Ok(()),
            Enforcement::Kernel => self.provider.probe(enforcement),
        }
    }

    /// A container that has had no job.
    pub fn take(self: &Arc<Self>, spec: &ContainerSpec) -> Result<Container> {
        let spare = self.swap_spare(spec)?.filter(|spare| spare.since.elapsed() < SPARE_LIFE);
        let container = spare
            .and_then(|spare| spare.created.recv().ok())
            .unwrap_or_else(|| self.create(spec, false, &mut no_large_files));
        // The probe explains a failure better than the creation can.
        self.probe(spec.limits.enforcement)?;
        container
    }

    /// A container that cannot be made ahead, since it mounts files of its job. `stage` puts them in place.
    pub fn make_to_measure(self: &Arc<Self>, spec: &ContainerSpec, stage: Stage) -> Result<Container> {
        drop(self.wait_for_removals()?);
        let container = self.create(spec, false, stage);
        self.probe(spec.limits.enforcement)?;
        container
    }

    fn wait_for_removals(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.wait_while(|state| state.removing > self.backlog);
        if state.unremoved > 0 { Err(cleanup_failed(state.unremoved)) } else { Ok(state) }
    }

    /// Takes the oldest spare of this kind, if there is one, and has more made.
    fn swap_spare(self: &Arc<Self>, spec: &ContainerSpec) -> Result<Option<Spare>> {
        let mut state = self.wait_for_removals()?;
        let earlier =
            state.recent.iter().position(|kind| kind.spec == *spec).and_then(|at| state.recent.remove(at));
        let waiting = self.expected.count(spec);
        let is_for_queue =
            waiting > 0 || earlier.as_ref().is_some_and(|kind| kind.is_for_queue && !kind.spares.is_empty());
        let wanted = match &earlier {
            _ if state.is_closed => 0,
            // When the queue ends, no spare is left over.
            _ if is_for_queue => waiting.min(self.provider.spares().max(FOR_WAITING_JOBS)),
            // A chain cannot be foreseen. A single job pays for no spare, and each further one earns one more.
            Some(kind) => (kind.spares.len() + 1).min(self.provider.spares()),
            None => 0,
        };
        let mut spares = earlier.map(|kind| kind.spares).unwrap_or_default();
        let taken = spares.pop_front();
        // A job that finds a spare is at least the third of its kind, so a chain is under way.
        let is_likely = is_for_queue || taken.is_some();
        let mut orders = Vec::new();
        while spares.len() < wanted {
            let (sender, created) = mpsc::channel();
            spares.push_back(Spare { created, since: Instant::now() });
            orders.push(sender);
        }
        state.recent.push_back(Kind { spec: spec.clone(), spares, is_for_queue });
        let oldest = if state.recent.len() > MOST_SPARES { state.recent.pop_front() } else { None };
        // Dropping a container takes this lock.
        drop(state);
        drop(oldest);
        for sender in orders {
            let (pool, spec) = (self.clone(), spec.clone());
            spawn_blocking(move || drop(sender.send(pool.create(&spec, is_likely, &mut no_large_files))));
        }
        Ok(taken)
    }

    /// `is_likely` says that it is a spare which will most likely get a job.
    fn create(self: &Arc<Self>, spec: &ContainerSpec, is_likely: bool, stage: Stage) -> Result<Container> {
        let was_relocated = self.folder.is_relocated();
        match self.try_create(spec, is_likely, stage) {
            // A daemon cannot enter a private store on NFS that squashes root. It can enter a local folder.
            Err(failure)
                if failure.cause() == Some(&Cause::Lacks(Feature::LocalDaemon)) && !was_relocated =>
            {
                self.folder.relocate().cannot("make a work folder outside the store")?;
                self.try_create(spec, is_likely, stage)
            }
            created => created,
        }
    }

    fn try_create(
        self: &Arc<Self>,
        spec: &ContainerSpec,
        is_likely: bool,
        stage: Stage,
    ) -> Result<Container> {
        // From here on, even a creation that fails is followed by a removal.
        let mut container =
            Container { dir: self.folder.next_dir(), process: None, tracked: Some(self.track()?) };
        self.folder.prepare(&container.dir, spec, &*self.provider).cannot("make the job's folders")?;
        let large_files = stage(&container.dir)?;
        self.provider.create(&container.dir, &ContainerSpec { large_files, ..spec.clone() })?;
        if self.provider.starts_early(is_likely) && self.probe(spec.limits.enforcement).is_ok() {
            container.process = Some(self.provider.start(&container.dir)?);
        }
        Ok(container)
    }

    fn track(self: &Arc<Self>) -> Result<Tracked> {
        let mut state = lock(&self.state);
        if state.is_closed {
            return Err(JobFailure::cancelled());
        }
        state.tracked += 1;
        Ok(Tracked(self.clone()))
    }

    /// Waits until each container is gone, or is known not to be.
    pub fn close(&self) -> Result<()> {
        let spares = self.update(|state| {
            state.is_closed = true;
            std::mem::take(&mut state.recent)
        });
        drop(spares);
        let unremoved = self.wait_while(|state| state.tracked > 0).unremoved;
        if unremoved > 0 {
            // The folder stays, as the record from which a later sweep can try again.
            return Err(cleanup_failed(unremoved));
        }
        let _ = self.folder.remove();
        Ok(())
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }

    fn wait_while(&self, is_busy: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(lock(&self.state), is_busy).unwrap_or_else(PoisonError::into_inner)
    }
}

fn cleanup_failed(count: usize) -> JobFailure {
    let containers = if count == 1 { "a container".into() } else { format!("{count} containers") };
    let message = format!("the removal of {containers} could not be confirmed");
    Status::CleanupFailed.because(message).caused_by(Cause::ContainersLeft)
}

/// Dropping a container starts its removal, so that no path can forget it.
pub struct Container {
    pub dir: ContainerDir,
    /// Once it has been started.
    pub process: Option<Process>,
    tracked: Option<Tracked>,
}

impl Drop for Container {
    fn drop(&mut self) {
        let Some(tracked) = self.tracked.take() else { return };
        let (dir, process) = (std::mem::take(&mut self.dir), self.process.take());
        tracked.0.update(|state| state.removing += 1);
        spawn_blocking(move || {
            let pool = &tracked.0;
            if let Some(mut process) = process {
                process.close_stdin();
                smol::block_on(within(pool.provider.grace(), process.wait()));
            }
            let is_removed = pool.folder.remove_container(&dir.name, &*pool.provider);
            pool.update(|state| {
                state.removing -= 1;
                if !is_removed {
                    state.unremoved += 1;
                }
            });
        });
    }
}
