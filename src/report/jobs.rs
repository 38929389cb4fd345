//! What the page says of each job.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use rex_engine::history::{FailedTry, JobReport, LoggedRun, Outcome};
use rex_job::Limit;
use rex_store::Result;
use serde::Serialize;

use crate::TracedRun;
use crate::wording::file_name;

/// How many earlier runs are searched for what the cached jobs used.
const MOST_EARLIER_RUNS: usize = 20;

/// From the one that least needs attention.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Cached,
    Ran,
    Running,
    Stopped,
    Failed,
}

impl State {
    pub fn of(job: &JobReport) -> Self {
        match job.outcome {
            Outcome::Cached => Self::Cached,
            Outcome::Ran => Self::Ran,
            Outcome::Running => Self::Running,
            Outcome::Stopped | Outcome::Pending => Self::Stopped,
            Outcome::Failed => Self::Failed,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Serialize)]
pub struct Job {
    id: String,
    step: usize,
    label: String,
    state: State,
    #[serde(skip_serializing_if = "String::is_empty")]
    error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_ms: Option<u64>,
    /// Those before the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tries: Vec<Try>,
    /// Only those that are known.
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct Try {
    error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_ms: Option<u64>,
    milliseconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu_ms: Option<u64>,
}

type Figures = BTreeMap<&'static str, u64>;

/// In the order of [`LoggedRun::all_jobs`].
pub fn list(run: &TracedRun) -> Result<Vec<Job>> {
    let earlier = figures_of_cached_jobs(run)?;
    let failed_try = |it: &FailedTry| Try {
        error: run.wording.line(&it.error),
        started_ms: it.started_ms,
        milliseconds: it.milliseconds,
        cpu_ms: it.usage.map(|usage| usage.cpu_ms),
    };
    let job = |(place, job): (usize, &JobReport)| Job {
        id: job.id(),
        step: run.step_of(job),
        label: match &job.caller.label {
            Some(label) => run.wording.line(label),
            None => file_name(job.subject.as_deref().unwrap_or_default()),
        },
        state: State::of(job),
        error: run.wording.line(&job.error),
        started_ms: job.started_ms,
        tries: job.tries.iter().map(failed_try).collect(),
        figures: match job.outcome {
            Outcome::Cached => job.key.as_ref().and_then(|key| earlier.get(key)).cloned().unwrap_or_default(),
            _ => figures(job, place < run.log.jobs.len()),
        },
    };
    Ok(run.log.all_jobs().enumerate().map(job).collect())
}

fn figures(job: &JobReport, has_ended: bool) -> Figures {
    let (usage, granted) = (job.usage, job.granted.as_ref());
    let asked =
        |limit| granted.and_then(|it| it.asked.get(&limit).or(it.cut.get(&limit).map(|cut| &cut.from)));
    let all = [
        ("milliseconds", has_ended.then_some(job.milliseconds)),
        ("cpu_ms", usage.map(|it| it.cpu_ms)),
        ("memory", usage.map(|it| it.peak_memory_bytes)),
        ("disk", usage.map(|it| it.peak_disk_bytes)),
        ("given_cpu", granted.map(|it| it.cpu_millis)),
        ("given_memory", granted.map(|it| it.memory_bytes)),
        ("given_disk", granted.and_then(|it| it.disk_bytes)),
        ("asked_cpu", asked(Limit::Cpu).copied()),
        ("asked_memory", asked(Limit::Memory).copied()),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// By key, from the runs in which they ran.
fn figures_of_cached_jobs(run: &TracedRun) -> Result<HashMap<String, Figures>> {
    let keys =
        |outcome| run.log.jobs.iter().filter(move |job| job.outcome == outcome).flat_map(|job| &job.key);
    let ran_here: HashSet<_> = keys(Outcome::Ran).collect();
    let mut sought: HashSet<_> = keys(Outcome::Cached).filter(|key| !ran_here.contains(key)).collect();
    let mut found = HashMap::new();
    let ids = run.store.run_logs().list()?;
    for id in ids.iter().rev().filter(|id| **id < run.log.id).take(MOST_EARLIER_RUNS) {
        if sought.is_empty() {
            break;
        }
        for job in LoggedRun::read(run.store, id)?.jobs.iter().filter(|job| job.outcome == Outcome::Ran) {
            if let Some(key) = job.key.as_ref().and_then(|key| sought.take(key)) {
                found.insert(key.clone(), figures(job, true));
            }
        }
    }
    Ok(found)
}
