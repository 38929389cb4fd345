//! Why a job ran: how it differs from the job whose place it took.
//!
//! This is worked out from the logs when somebody asks, so it costs a run nothing.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use rex_job::digest;
use rex_store::{Hash, Result, Store};
use serde::Serialize;

use super::{Cause, Identity, JobReport, LoggedRun, Object, Outcome};

/// How many earlier runs of a workflow are compared, and among how many runs in all they are sought.
const COMPARED: usize = 10;
const SEARCHED: usize = 200;
/// The parts of a key. The call site comes after them in `parts`, as it only helps to pair jobs.
const PARTS: [&str; 6] = ["image", "arguments", "inputs", "outputs", "secrets", "environment"];
const SITE: usize = PARTS.len();
const ARGUMENTS: usize = 1;
const INPUTS: usize = 2;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Reason {
    /// For a person.
    pub text: String,
    /// The parts of the key that differ from those of the earlier job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<&'static str>,
    /// The run of the earlier job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

impl From<&str> for Reason {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The runs of a store, each read once.
pub struct History<'a> {
    pub(super) store: &'a Store,
    /// The oldest first.
    pub ids: Vec<String>,
    read: HashMap<String, Rc<LoggedRun>>,
    pub(super) indexes: HashMap<String, Rc<super::printed::Index>>,
}

impl<'a> History<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, ids: store.run_logs().list()?, read: HashMap::new(), indexes: HashMap::new() })
    }

    pub fn run(&mut self, id: &str) -> Result<Rc<LoggedRun>> {
        if !self.read.contains_key(id) {
            self.read.insert(id.into(), LoggedRun::read(self.store, id)?.into());
        }
        Ok(self.read[id].clone())
    }

    /// For each job of `run`, why the cache did not answer it. A run with no log comes after all others.
    pub fn reasons(&mut self, run: &LoggedRun) -> Result<Vec<Option<Reason>>> {
        let mut reasons: Vec<_> = run.jobs.iter().map(known_at_the_time).collect();
        let mut open: Vec<_> = (0..run.jobs.len())
            .filter(|&index| reasons[index].is_none() && run.jobs[index].outcome != Outcome::Cached)
            .collect();
        open.sort_by_key(|&index| run.jobs[index].job);
        let mut accounted: HashSet<_> = run.jobs.iter().filter_map(|job| job.key.clone()).collect();
        let before = self.ids.iter().take_while(|id| **id != run.id);
        let earlier: Vec<_> = before.cloned().collect();
        let mut compared = 0;
        for id in earlier.iter().rev().take(SEARCHED) {
            if open.is_empty() || compared == COMPARED {
                break;
            }
            if self.workflow(id)? != run.workflow {
                continue;
            }
            compared += 1;
            let earlier = self.run(id)?;
            for (index, old) in pair(&run.jobs, &mut open, &earlier.jobs, &mut accounted) {
                reasons[index] = Some(Reason { since: Some(id.clone()), ..compare(old, &run.jobs[index]) });
            }
        }
        open.into_iter().for_each(|index| reasons[index] = Some("new".into()));
        Ok(reasons)
    }

    /// Reads only the first line of the log.
    fn workflow(&self, id: &str) -> Result<String> {
        Ok(match self.store.run_logs().read(id)?.next().transpose()? {
            Some(super::Event::RunStarted { workflow, .. }) => workflow,
            _ => String::new(),
        })
    }
}

fn known_at_the_time(job: &JobReport) -> Option<Reason> {
    Some(Reason::from(match job.cause {
        Some(Cause::NoCache) => "--no-cache was given",
        Some(Cause::OutputLost) => "an output of its last run is gone or damaged",
        Some(Cause::TakenOver) => "taken over from a run that died",
        Some(Cause::Shared) => "shared with an identical job",
        None if job.key.is_none() && job.outcome == Outcome::Ran => "its tool does not use the cache",
        None if job.key.is_none() => "",
        None => return None,
    }))
}

/// Takes from `open` each job that has a predecessor in `earlier`: the same job, or else the most
/// alike of those that no later run has. Hashing keeps this linear in the number of jobs.
fn pair<'a>(
    jobs: &[JobReport],
    open: &mut Vec<usize>,
    earlier: &'a [JobReport],
    accounted: &mut HashSet<String>,
) -> Vec<(usize, &'a JobReport)> {
    let mut pairs = Vec::new();
    let by_key: HashMap<_, _> = earlier.iter().map(|job| (&job.key, job)).collect();
    open.retain(|&index| by_key.get(&jobs[index].key).map(|old| pairs.push((index, *old))).is_none());

    let mut gone: Vec<_> =
        earlier.iter().filter(|job| job.key.clone().is_some_and(|key| accounted.insert(key))).collect();
    gone.sort_by_key(|job| job.job);
    let mut gone: Vec<_> = gone.into_iter().map(|job| Some((parts(job)?, job))).collect();
    let wanted: HashMap<_, _> =
        open.iter().filter_map(|&index| Some((index, parts(&jobs[index])?))).collect();

    let unrelated = 1 << SITE | 1 << ARGUMENTS | 1 << INPUTS;
    let mut masks: Vec<u8> = (0..1 << (SITE + 1)).filter(|mask| mask & unrelated != unrelated).collect();
    masks.sort_by_key(|mask| (mask.count_ones(), std::cmp::Reverse(*mask)));
    for mask in masks {
        let mut alike: HashMap<_, VecDeque<_>> = HashMap::new();
        for (place, (parts, job)) in
            gone.iter().enumerate().filter_map(|(place, it)| Some((place, it.as_ref()?)))
        {
            alike.entry(without(mask, parts, job)).or_default().push_back(place);
        }
        open.retain(|&index| {
            let places =
                wanted.get(&index).and_then(|parts| alike.get_mut(&without(mask, parts, &jobs[index])));
            let old = places.and_then(VecDeque::pop_front).and_then(|place| gone[place].take());
            old.map(|(_, old)| pairs.push((index, old))).is_none()
        });
        if open.is_empty() {
            break;
        }
    }
    pairs
}

type Parts = [Hash; SITE + 1];

fn parts(job: &JobReport) -> Option<Parts> {
    let Identity {
        platform,
        layers,
        command,
        slots,
        secrets,
        environment,
        private_files,
        script,
        variables,
        image_variables,
    } = job.identity.as_ref()?;
    let (command, secrets) = (&(command, script, variables), &(secrets, private_files));
    let (image, inputs, site) =
        (digest(&(platform, layers, image_variables)), digest(&job.inputs), digest(&job.caller.site));
    Some([image, digest(command), inputs, digest(slots), digest(secrets), digest(environment), site])
}

/// What two jobs of one function have in common if they differ only in the parts of `mask`.
fn without(mask: u8, parts: &Parts, job: &JobReport) -> Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(job.caller.tool.as_bytes()).update(b".").update(job.caller.function.as_bytes());
    for (_, part) in parts.iter().enumerate().filter(|(index, _)| mask & 1 << index == 0) {
        hasher.update(part.as_bytes());
    }
    hasher.finalize()
}

fn compare(old: &JobReport, new: &JobReport) -> Reason {
    let (Some(before), Some(after), true) = (&old.identity, &new.identity, old.key != new.key) else {
        return Reason::from(match old.outcome {
            Outcome::Failed => "it failed last time",
            Outcome::Stopped => "it was stopped last time",
            _ => "its result is no longer in the cache",
        });
    };
    let when = |differs: bool, text: &str| differs.then(|| text.to_owned());
    let names: BTreeSet<_> = before.environment.keys().chain(after.environment.keys()).collect();
    let variables =
        names.into_iter().filter(|name| before.environment.get(*name) != after.environment.get(*name));
    let variables: Vec<_> = variables.map(|name| format!("${name}")).collect();
    let changes = [
        when(before.image() != after.image(), "the image changed"),
        arguments_change(before, after),
        inputs_change(&old.inputs, &new.inputs),
        when(before.slots != after.slots, "its output slots changed"),
        when(
            (&before.secrets, &before.private_files) != (&after.secrets, &after.private_files),
            "a secret changed",
        ),
        when(!variables.is_empty(), &format!("{} changed", variables.join(", "))),
    ];
    let (changed, texts): (_, Vec<_>) =
        PARTS.into_iter().zip(changes).filter_map(|(part, text)| Some((part, text?))).unzip();
    Reason { text: texts.join("; "), changed, since: None }
}

/// Names what lies between the common start and the common end of two commands.
fn arguments_change(before: &Identity, after: &Identity) -> Option<String> {
    if (&before.script, &before.variables) != (&after.script, &after.variables) {
        return Some("the script or its values changed".into());
    }
    let (old, new) = (&before.command[..], &after.command[..]);
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|all| {
        let text = all[..all.len() - end].iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        text.char_indices().nth(60).map_or(text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
    });
    (before.command != after.command).then(|| match (old.is_empty(), new.is_empty()) {
        (true, false) => format!("the arguments gained `{new}`"),
        (false, true) => format!("the arguments lost `{old}`"),
        _ => format!("the arguments changed from `{old}` to `{new}`"),
    })
}

fn inputs_change(old: &[Object], new: &[Object]) -> Option<String> {
    if old.len() != new.len() {
        return Some(format!("the number of inputs changed from {} to {}", old.len(), new.len()));
    }
    let mut changed = old.iter().zip(new).filter(|(old, new)| old != new);
    let (old, new) = changed.next()?;
    let first =
        format!("input {} changed from {:.12} to {:.12}", new.name, old.hash.to_hex(), new.hash.to_hex());
    Some(match changed.count() {
        0 => first,
        more => format!("{first}, and {more} more"),
    })
}
