//! The jobs of runs whose drivers died: those that are still running, and the results that they left.
//!
//! Whoever asks for a job holds the lock of its key, so no two runs take the same result.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rex_job::{Attempt, Completed, Stream};
use rex_store::{Hash, Store};

use super::commands::{Listed, Slurm};
use super::folder::{self, RunFolder, runs_folder};
use super::mailbox::{Reader, is_locked};
use super::messages::{Finished, Order, Report};

/// Results that no run has asked for are kept so long.
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
const SCAN_INTERVAL: Duration = Duration::from_secs(1);

pub struct Orphans {
    store: Store,
    runs: Vec<DeadRun>,
    /// `None` while another driver lives, which may die at any moment and so hand its keys over.
    scanned_at: Option<Instant>,
}

pub enum Found {
    Result(Box<Completed>),
    Running,
    Nothing,
}

struct DeadRun {
    folder: RunFolder,
    /// Whether it submitted its allocations, which then bear its name.
    has_submitted: bool,
    /// Whether `squeue` has been asked for that name. Otherwise, only their locks tell that its agents live.
    is_watched: bool,
    /// Those that have unfinished jobs.
    agents: Vec<Agent>,
    /// The file and the offset of each report.
    results: HashMap<Hash, (PathBuf, u64)>,
    taken: Vec<Hash>,
}

struct Agent {
    reports: Reader,
    slurm_job: Option<String>,
    running: HashSet<Hash>,
}

impl Orphans {
    pub fn new(store: Store) -> Self {
        Self { store, runs: Vec::new(), scanned_at: None }
    }

    /// Looks for runs that have died since the last look.
    pub fn scan(&mut self, own: Option<&RunFolder>) {
        if self.scanned_at.is_some_and(|time| time.elapsed() < SCAN_INTERVAL) {
            return;
        }
        self.scanned_at = Some(Instant::now());
        let Ok(runs) = runs_folder(&self.store) else { return };
        for name in rex_store::current_names(&runs).unwrap_or_default() {
            let Some(id) = name.strip_suffix(".lock") else { continue };
            let folder = RunFolder { path: runs.join(id) };
            if self.runs.iter().map(|run| &run.folder).chain(own).any(|known| known.path == folder.path) {
                continue;
            }
            // A driver signs its lock once it holds it, so an empty one may be about to be taken.
            let is_signed = rex_store::current_size(&folder.lock()).is_ok_and(|size| size > 0);
            match is_locked(&folder.lock()) {
                Ok(false) if is_signed => self.runs.push(DeadRun::read(folder)),
                Ok(true) => self.scanned_at = None,
                _ => {}
            }
        }
    }

    pub fn find(&mut self, attempt: &Attempt) -> Found {
        let Some(key) = attempt.placement.key.filter(|_| attempt.placement.may_reuse) else {
            return Found::Nothing;
        };
        for run in &mut self.runs {
            let Some((path, offset)) = run.results.remove(&key) else { continue };
            run.taken.push(key);
            if let Ok(Some(Report::Finished(finished))) = Reader::at(path, offset).next()
                && let Some(completed) = usable(*finished, attempt, &self.store)
            {
                return Found::Result(completed.into());
            }
        }
        if self.runs.iter().any(|run| run.is_running(&key)) { Found::Running } else { Found::Nothing }
    }

    /// Reads what the agents have reported since the last time. With a `queue`, also gives up on those that Slurm has.
    pub fn update(&mut self, queue: Option<&[Listed]>) {
        for run in &mut self.runs {
            run.agents.retain_mut(|agent| {
                let is_listed =
                    |job: &Listed| Some(&job.own_id) == agent.slurm_job.as_ref() && !job.has_ended();
                let is_alive =
                    queue.filter(|_| run.is_watched).is_none_or(|queue| queue.iter().any(is_listed));
                agent.read(&mut run.results, u64::MAX) && is_alive
            });
        }
    }

    pub fn have(&self, key: &Hash) -> bool {
        self.runs.iter().any(|run| run.results.contains_key(key) || run.is_running(key))
    }

    /// The names in Slurm of those that still run jobs in allocations of their own.
    pub fn still_running(&self) -> impl Iterator<Item = String> {
        self.runs
            .iter()
            .filter(|run| run.has_submitted && !run.agents.is_empty())
            .map(|run| run.folder.job_name())
    }

    pub fn agents(&self) -> usize {
        self.runs.iter().map(|run| run.agents.len()).sum()
    }

    /// The names to ask `squeue` for, so that its answer can be given to [`update`](Self::update).
    pub fn job_names(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        for run in self.runs.iter_mut().filter(|run| run.has_submitted && !run.agents.is_empty()) {
            run.is_watched = true;
            names.push(run.folder.job_name());
        }
        names
    }

    /// Stops the run that has this job running, and gives its name in Slurm. An agent ends once its orders are gone.
    pub fn stop_run_of(&self, key: &Hash) -> Option<String> {
        let run = self.runs.iter().find(|run| run.is_running(key))?;
        for agent in &run.agents {
            let _ = fs::remove_file(agent.reports.path.with_extension("orders"));
        }
        Some(run.folder.job_name())
    }

    /// Notes which results have been judged, and removes the runs that have nothing more to give.
    pub fn tidy(mut self, slurm: &Slurm) {
        self.update(None);
        for run in &self.runs {
            let age =
                run.folder.path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
            let is_cached = |key| self.store.job_cache().contains(key).unwrap_or(false);
            let is_spent = age.is_some_and(|age| age > KEPT_FOR) || run.results.keys().all(is_cached);
            // Allocations that are still pending would only start to find their folder gone.
            if run.agents.is_empty()
                && is_spent
                && slurm.cancel(&[format!("--name={}", run.folder.job_name())]).is_ok()
            {
                run.folder.remove();
            } else if let (false, Ok(name)) = (run.taken.is_empty(), rex_process::random_name()) {
                let keys: String = run.taken.iter().map(|key| format!("{key}\n")).collect();
                let _ = folder::create(&run.folder.path.join(format!("taken-{name}")), keys.as_bytes());
            }
        }
    }
}

/// A failure stands only for a job with the same limits, since the user may have raised them because of it.
fn usable(finished: Finished, attempt: &Attempt, store: &Store) -> Option<Completed> {
    let (mask, listener) = (attempt.secrets.mask(), &*attempt.observation.listener);
    let completed = finished.result.ok()?.restore(&mask);
    let went_well = completed.output.exit_code == Some(0) && completed.limit_reached.is_none();
    let stands = went_well || finished.limits == attempt.limits;
    // Garbage collection may have taken its outputs.
    if !stands || !store.retain(completed.output.objects()).ok()? {
        return None;
    }
    for (stream, bytes) in Stream::BOTH.into_iter().zip([&completed.output.stdout, &completed.output.stderr])
    {
        if !bytes.is_empty() {
            listener.printed(stream, mask.hide(bytes).as_bytes());
        }
    }
    finished.aftermath.tell(listener);
    Some(Completed { taken_over: Some(finished.milliseconds), ..completed })
}

impl DeadRun {
    fn read(folder: RunFolder) -> Self {
        let names = rex_store::current_names(&folder.path).unwrap_or_default();
        let (mut agents, mut results) = (Vec::new(), HashMap::new());
        for name in &names {
            let Some((allocation, heard)) = RunFolder::parse_reports(name) else { continue };
            let reports = Reader::new(folder.path.join(name));
            let mut agent = Agent { reports, slurm_job: None, running: HashSet::new() };
            let mut orders = Reader::new(folder.orders(allocation));
            while let Ok(Some(order)) = orders.next() {
                if let Order::Run { attempt, .. } = order {
                    agent.running.extend(attempt.placement.key);
                }
            }
            if agent.read(&mut results, heard.unwrap_or(u64::MAX)) && heard.is_none() {
                agents.push(agent);
            } else if agent.slurm_job.is_some() && !is_locked(&agent.reports.path).unwrap_or(true) {
                // An agent that was killed could not remove its secrets.
                let _ = fs::remove_file(&orders.path);
            }
        }
        for name in names.iter().filter(|name| name.starts_with("taken-")) {
            let keys = fs::read_to_string(folder.path.join(name)).unwrap_or_default();
            for key in keys.lines().filter_map(|line| Hash::from_hex(line).ok()) {
                results.remove(&key);
            }
        }
        let has_submitted = folder.read_setup().is_ok_and(|setup| setup.submits);
        Self { folder, has_submitted, is_watched: false, agents, results, taken: Vec::new() }
    }

    fn is_running(&self, key: &Hash) -> bool {
        self.agents.iter().any(|agent| agent.running.contains(key))
    }
}

impl Agent {
    /// Reads the reports that begin before `end`, and tells whether more results may come.
    fn read(&mut self, results: &mut HashMap<Hash, (PathBuf, u64)>, end: u64) -> bool {
        // The lock is tried first, so that all that a dead agent said is read.
        let is_alive = is_locked(&self.reports.path).unwrap_or(false);
        while let offset = self.reports.offset
            && offset < end
        {
            match self.reports.next() {
                Ok(None) => return is_alive && !self.running.is_empty(),
                Ok(Some(Report::Ready(node))) => self.slurm_job = Some(node.slurm_job),
                Ok(Some(Report::Finished(finished))) => {
                    let Some(key) = finished.key else { continue };
                    self.running.remove(&key);
                    if finished.result.is_ok() {
                        results.insert(key, (self.reports.path.clone(), offset));
                    }
                }
                Ok(Some(Report::Printed { .. })) => {}
                Ok(Some(_)) | Err(_) => break,
            }
        }
        false
    }
}
