//! The agent: `rex` inside an allocation. It runs the jobs that it is sent with the native provider, and reports them.
//!
//! It needs no driver to finish them. It ends when it is told to, or when it is idle and its driver is gone or silent.

mod news;
mod node;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rex_image::UnpackedImages;
use rex_job::{
    Attempt, Cancel, Cause, Completed, Context, Enforcement, Enforcer, Executor, JobFailure, Limit, Result,
    lock,
};
use rex_sandbox::{Host, ProviderKind};
use rex_store::{Owner, Store};

use self::news::News;
use self::node::MemoryKills;
use super::commands::{Slurm, failure};
use super::folder::RunFolder;
use super::mailbox::{Pace, Reader, Writer, is_locked};
use super::messages::{Finished, Node, Order, Outcome, Report, Setup};
use super::scheduler::JobId;
use crate::{LocalExecutor, LocalSettings};

/// The first argument of an agent. The others are its run's folder, a number, and a variable to add to that.
pub const AGENT_FLAG: &str = "--slurm-agent";

/// How much longer than the driver's own idle time an agent waits to hear from it.
const PATIENCE: Duration = Duration::from_secs(60);

/// How an agent learns that Slurm is ending its allocation: every process in it gets SIGCONT, and then SIGTERM.
pub struct AgentSignals {
    pub was_continued: Arc<AtomicBool>,
    pub is_terminated: fn() -> bool,
}

struct Agent {
    folder: RunFolder,
    orders: Reader,
    reports: Writer,
    signals: AgentSignals,
    running: HashMap<JobId, Running>,
    results: (mpsc::Sender<JobResult>, mpsc::Receiver<JobResult>),
    memory_kills: MemoryKills,
}

type JobResult = (JobId, Result<Completed>);

struct Running {
    attempt: Attempt,
    cancel: Cancel,
    /// The count when it started.
    memory_kills: u64,
    started: Instant,
    news: Arc<News>,
}

/// Is the agent that `arguments` describe, which follow [`AGENT_FLAG`].
pub fn serve(arguments: &[OsString], slurm: &Slurm, signals: AgentSignals) -> io::Result<()> {
    let [path, first, variable] = arguments else { return Err(ErrorKind::InvalidInput.into()) };
    let number = |text: Option<&str>| text.and_then(|text| text.parse::<u64>().ok()).unwrap_or_default();
    let allocation = number(first.to_str()) + number(slurm.variable(&variable.to_string_lossy()));
    let folder = RunFolder { path: path.into() };
    let setup = folder.read_setup()?;
    // An administrator can start an allocation a second time, and its orders must not be carried out twice.
    if rex_store::current_size(&folder.reports(allocation))? > 0 {
        return Ok(());
    }
    let presence = File::options().write(true).open(folder.reports(allocation))?;
    let mut agent = Agent {
        orders: Reader::new(folder.orders(allocation)),
        reports: Writer::new(folder.reports(allocation)),
        folder,
        signals,
        running: HashMap::new(),
        results: mpsc::channel(),
        memory_kills: MemoryKills::find(),
    };
    let store = Store::new(&setup.store);
    let last_word = match agent.prepare(&presence, &store, &setup, slurm) {
        Ok((executor, node)) => {
            agent.reports.push(&Report::Ready(node));
            let ending = agent.work(&executor, Duration::from_millis(setup.idle_ms) + PATIENCE);
            agent.stop_jobs(&executor);
            ending
        }
        Err(failure) => Ok(Report::Unfit(failure)),
    };
    store.abandon();
    let _ = fs::remove_file(&agent.orders.path);
    let said = last_word.and_then(|report| {
        agent.reports.push(&report);
        agent.reports.flush()
    });
    // The driver takes the mailboxes away from an agent that it has given up on.
    said.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Agent {
    fn prepare(
        &self,
        presence: &File,
        store: &Store,
        setup: &Setup,
        slurm: &Slurm,
    ) -> Result<(LocalExecutor, Node)> {
        let name = Owner::this_process().host;
        let on_node = |it: JobFailure| JobFailure { message: format!("on {name}, {}", it.message), ..it };
        // A driver that is there to read this was alive and held its lock, so the file system hid that lock.
        // Nothing in the store has been touched yet: this node would take live processes' files for dead ones'.
        let sees_driver = presence.lock().and_then(|()| is_locked(&self.folder.lock()));
        if !sees_driver.unwrap_or(false) {
            let message =
                format!("the file system of the store {} does not share its locks", setup.store.display());
            return Err(on_node(failure(message, rex_store::SHARE_LOCKS)));
        }
        let start = || {
            rex_process::start_threads().cannot("start the agent")?;
            store.hold()?;
            let work_dir = node::work_dir(slurm, setup.work_dir.as_deref())?;
            let images = UnpackedImages::new(setup.images.clone());
            let host = Host {
                images,
                worker: self.folder.binary(),
                search_path: vec![],
                user: None,
                runtime_dir: None,
            };
            // The driver has counted the room, so no job waits here.
            let cpus = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
            let settings = LocalSettings {
                host,
                provider: Some(ProviderKind::Native),
                enforcement: Enforcement::Best,
                jobs: NonZeroUsize::new(cpus.get() * 4),
                work_dir: Some(work_dir.clone()),
            };
            let executor = LocalExecutor::new(store.clone(), settings);
            let findings = executor.provider()?.diagnose().into_iter().collect::<Result<_>>()?;
            let slurm_job = slurm.variable("SLURM_JOB_ID").unwrap_or_default().to_owned();
            let ends_at = node::ends_at(slurm, &slurm_job);
            Ok((executor, Node { name: name.clone(), slurm_job, ends_at, work_dir, findings }))
        };
        start().map_err(on_node)
    }

    /// Runs jobs until it is time to end, and gives the last report.
    fn work(&mut self, executor: &LocalExecutor, longest_idle: Duration) -> io::Result<Report> {
        const SHORT_IDLE: Duration = Duration::from_millis(500);
        /// On NFS, each report is a write to the server's disk.
        const BETWEEN_LOGS: Duration = Duration::from_millis(250);
        let (mut pace, mut logs_sent) = (Pace::new(), Instant::now());
        loop {
            if logs_sent.elapsed() >= BETWEEN_LOGS {
                self.report_logs();
                logs_sent = Instant::now();
            }
            self.reports.flush()?;
            // This comes before the orders are read, since a driver may send a last one and die.
            let idle = if self.running.is_empty() { pace.silence() } else { Duration::ZERO };
            let is_abandoned = idle > longest_idle || (idle > SHORT_IDLE && !is_locked(&self.folder.lock())?);
            while let Some(order) = self.orders.next()? {
                pace.hurry(1);
                match order {
                    Order::Run { job, attempt } => self.start(executor, job, *attempt),
                    Order::Cancel { job } => self.running.get(&job).iter().for_each(|it| it.cancel.cancel()),
                    Order::Stop => {
                        self.report_logs();
                        return Ok(Report::Closed);
                    }
                }
            }
            if is_abandoned && self.running.is_empty() {
                return Ok(Report::Closed);
            }
            pace.looked(1);
            let first = self.results.1.recv_timeout(pace.next_look.saturating_duration_since(Instant::now()));
            let results: Vec<_> = first.into_iter().chain(self.results.1.try_iter()).collect();
            if self.is_interrupted() {
                self.report_logs();
                for (job, _) in results {
                    self.running.remove(&job);
                }
                return Ok(Report::Interrupted);
            }
            for (job, result) in results {
                pace.hurry(1);
                self.report(job, result);
            }
        }
    }

    /// Slurm signals the programs too, and one may answer by exiting 0 with half its output. So no result counts
    /// from the first sign of that on, even if the agent's own SIGTERM is still on its way.
    fn is_interrupted(&self) -> bool {
        const TIME_FOR_SIGTERM: Duration = Duration::from_secs(3);
        if self.signals.was_continued.swap(false, Ordering::SeqCst) {
            let start = Instant::now();
            while !(self.signals.is_terminated)() && start.elapsed() < TIME_FOR_SIGTERM {
                thread::sleep(Duration::from_millis(10));
            }
        }
        (self.signals.is_terminated)()
    }

    fn start(&mut self, executor: &LocalExecutor, job: JobId, mut attempt: Attempt) {
        let news = Arc::new(News::default());
        attempt.observation.listener = news.clone();
        let running = Running {
            attempt,
            news,
            cancel: Cancel::default(),
            memory_kills: self.memory_kills.count(),
            started: Instant::now(),
        };
        let (executor, results) = (executor.clone(), self.results.0.clone());
        let (attempt, cancel) = (running.attempt.clone(), running.cancel.clone());
        self.running.insert(job, running);
        let run = async move { results.send((job, executor.run(attempt, &cancel, &|| ()).await)).is_ok() };
        rex_process::spawn(run).detach();
    }

    fn report_logs(&mut self) {
        self.running.iter().for_each(|(&job, running)| running.news.report(job, &mut self.reports));
    }

    fn report(&mut self, job: JobId, mut result: Result<Completed>) {
        let Some(Running { attempt, memory_kills, started, news, .. }) = self.running.remove(&job) else {
            return;
        };
        news.report(job, &mut self.reports);
        if self.memory_kills.count() > memory_kills {
            result = after_memory_kill(result, &attempt, self.running.is_empty());
        }
        let result = result.map(|completed| Outcome::new(completed, &attempt.secrets.mask()));
        let milliseconds = started.elapsed().as_millis() as u64;
        let (key, aftermath) = (attempt.placement.key, *lock(&news.aftermath));
        let finished = Finished { job, key, limits: attempt.limits, milliseconds, result, aftermath };
        self.reports.push(&Report::Finished(finished.into()));
    }

    fn stop_jobs(&mut self, executor: &LocalExecutor) {
        self.running.values().for_each(|running| running.cancel.cancel());
        self.results.1.iter().take(self.running.len()).for_each(drop);
        if let Err(failure) = smol::block_on(executor.finish()) {
            eprintln!("rex: {failure}");
        }
    }
}

/// A job can fill the whole allocation between two looks of its watcher. The kernel then kills some process, and
/// does not say whose. Even a job that exits 0 may have lost one, so its result cannot be trusted.
fn after_memory_kill(result: Result<Completed>, attempt: &Attempt, is_alone: bool) -> Result<Completed> {
    let program = attempt.spec.program();
    match result {
        Ok(completed) if completed.enforcer == Enforcer::Cgroup => Ok(completed),
        Ok(completed) if completed.output.exit_code == Some(0) && !is_alone => {
            let message = format!("the allocation ran out of memory while `{program}` ran in it");
            Err(JobFailure::unavailable(message, Cause::EngineFault))
        }
        Err(failure) if !failure.is_transient() => Err(failure),
        _ => Err(attempt.limits.failure(Limit::Memory, format!("`{program}` ran out of memory"))),
    }
}
