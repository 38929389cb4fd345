//! Where an object came from.
//!
//! The logs are read backwards, once. Each object that is still unexplained is put down to the
//! latest job before its use that made it, or to the import that brought it. Where a run has the same bytes
//! under several names, the name decides.

use std::collections::{HashMap, HashSet};

use rex_store::{EntryKind, Hash, Result, Store};
use serde::Serialize;

use super::{JobReport, LoggedRun, Object, Outcome};

#[derive(Debug, Default, Serialize)]
pub struct Trace {
    /// The object that was asked about, and its contents if the workflow put them together.
    pub objects: Vec<Source>,
    /// Each job comes before those that it depends on.
    pub steps: Vec<Step>,
    /// How many other jobs of the first step's run gave the same bytes, and could as well be meant.
    pub other_makers: usize,
}

#[derive(Debug, Serialize)]
pub struct Step {
    /// Counts from 1.
    pub step: usize,
    pub run: String,
    pub workflow: String,
    pub time: String,
    /// For a job that the cache answered: the run in which it ran, if that still has a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran_in: Option<String>,
    /// Without its `outputs`, of which only those in `sources` matter.
    pub job: JobReport,
    /// Its inputs, and the contents of those that the workflow put together.
    pub sources: Vec<Source>,
}

/// An object and its origin, if any is known.
#[derive(Debug, Serialize)]
pub struct Source {
    #[serde(flatten)]
    pub object: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// What that step called it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The path from which a run imported it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<String>,
}

impl Source {
    pub fn is_known(&self) -> bool {
        self.step.is_some() || self.imported.is_some()
    }
}

/// `name` is that of the file with these bytes, if it has one.
pub fn trace(store: &Store, hash: Hash, name: Option<&str>) -> Result<Trace> {
    let object = Object {
        name: name.unwrap_or(".").into(),
        hash,
        kind: store.stored_kind(&hash).unwrap_or(EntryKind::Blob),
    };
    let whole = Tracer::follow(store, vec![object.clone()])?;
    if whole.objects[0].is_known() || object.kind == EntryKind::Blob {
        return Ok(whole);
    }
    Tracer::follow(store, object.with_contents(store))
}

/// Every job of one run as a step, the last first, with the origins that this run gave to its inputs.
/// The trace's `objects` are those in the run's result, with the contents of folders that the workflow put together.
pub fn trace_run(store: &Store, run: &LoggedRun) -> Trace {
    let mut tracer = Tracer::new(store);
    tracer.takes_every_job = true;
    let mut run = run.clone();
    run.jobs.append(&mut run.unfinished);
    tracer.search(run);
    tracer.trace
}

/// An object's bytes, and its name if that decides where it came from.
type Clue = (Hash, Option<String>);

/// The step whose `sources` hold an object, or `None` for the trace's own, and its place there.
type Place = (Option<usize>, usize);

struct Tracer<'a> {
    store: &'a Store,
    trace: Trace,
    unexplained: HashMap<Clue, Vec<Place>>,
    /// The steps that the cache answered, by key, until the job that ran is found.
    hits: HashMap<String, Vec<usize>>,
    /// The last part of each name that an object has in the run being searched.
    names: HashMap<Hash, HashSet<String>>,
    takes_every_job: bool,
}

impl<'a> Tracer<'a> {
    fn new(store: &'a Store) -> Self {
        Self {
            store,
            trace: Trace::default(),
            unexplained: HashMap::new(),
            hits: HashMap::new(),
            names: HashMap::new(),
            takes_every_job: false,
        }
    }

    fn follow(store: &'a Store, objects: Vec<Object>) -> Result<Trace> {
        let mut tracer = Self::new(store);
        tracer.trace.objects = tracer.ask(None, objects);
        for id in store.run_logs().list()?.iter().rev() {
            if tracer.unexplained.is_empty() && tracer.hits.is_empty() {
                break;
            }
            tracer.search(LoggedRun::read(store, id)?);
        }
        Ok(tracer.trace)
    }

    fn ask(&mut self, step: Option<usize>, objects: Vec<Object>) -> Vec<Source> {
        for (index, object) in objects.iter().enumerate() {
            self.unexplained.entry(self.clue(object)).or_default().push((step, index));
        }
        objects
            .into_iter()
            .map(|object| Source { object, step: None, output: None, imported: None })
            .collect()
    }

    fn source(&mut self, (step, index): Place) -> &mut Source {
        &mut step.map_or(&mut self.trace.objects, |step| &mut self.trace.steps[step].sources)[index]
    }

    /// A name counts only if the run being searched has those bytes under that name.
    fn clue(&self, wanted: &Object) -> Clue {
        let name = self.names.get(&wanted.hash).and_then(|names| names.get(last_part(wanted)));
        (wanted.hash, name.cloned())
    }

    /// Takes the unexplained places that have one of these clues.
    fn take_places(&mut self, clues: &[Clue]) -> Vec<Place> {
        clues.iter().filter_map(|clue| self.unexplained.remove(clue)).flatten().collect()
    }

    fn search(&mut self, mut run: LoggedRun) {
        let imports =
            run.imports.iter().map(|it| Object { name: it.path.clone(), hash: it.hash, kind: it.kind });
        let imports: Vec<_> = imports.flat_map(|import| import.with_contents(self.store)).collect();
        self.names.clear();
        for object in run.jobs.iter().flat_map(made_by).map(|(made, _)| made).chain(&imports) {
            self.names.entry(object.hash).or_default().insert(last_part(object).into());
        }
        // The names have changed, and the clues with them.
        for place in std::mem::take(&mut self.unexplained).into_values().flatten() {
            let wanted = self.source(place).object.clone();
            self.unexplained.entry(self.clue(&wanted)).or_default().push(place);
        }
        let given =
            run.jobs.iter().flat_map(|job| &job.outputs).chain(&imports).map(|object| object.hash).collect();
        if self.takes_every_job {
            let result = self.parts(run.result.take().unwrap_or_default(), &given);
            self.trace.objects = self.ask(None, result);
        } else if self.trace.steps.is_empty() {
            let asked = self.clue(&self.trace.objects[0].object);
            let is_maker = |job: &&JobReport| made_by(job).any(|(_, clues)| clues.contains(&asked));
            let keys: HashSet<_> = run.jobs.iter().filter(is_maker).map(|job| &job.key).collect();
            self.trace.other_makers = keys.len().saturating_sub(1);
        }
        while let Some(job) = run.jobs.pop() {
            if job.outcome == Outcome::Ran {
                for step in job.key.as_ref().and_then(|key| self.hits.remove(key)).unwrap_or_default() {
                    self.trace.steps[step].ran_in = Some(run.id.clone());
                }
            }
            self.consider(job, &run, &given);
        }
        for import in imports {
            for place in self.take_places(&clues_met_by(&import)) {
                self.source(place).imported = Some(import.name.clone());
            }
        }
    }

    /// Makes a step of `job` if it made something unexplained.
    fn consider(&mut self, mut job: JobReport, run: &LoggedRun, given: &HashSet<Hash>) {
        let (index, mut is_step) = (self.trace.steps.len(), self.takes_every_job);
        for (made, clues) in made_by(&job) {
            for place in self.take_places(&clues) {
                let source = self.source(place);
                (source.step, source.output) = (Some(index + 1), Some(made.name.clone()));
                is_step = true;
            }
        }
        if !is_step {
            return;
        }
        job.outputs.clear();
        if let (Outcome::Cached, Some(key)) = (job.outcome, &job.key) {
            self.hits.entry(key.clone()).or_default().push(index);
        }
        let inputs = self.parts(job.inputs.clone(), given);
        let sources = self.ask(Some(index), inputs);
        let LoggedRun { id, workflow, time, .. } = run;
        let (run, workflow, time) = (id.clone(), workflow.clone(), time.clone());
        self.trace.steps.push(Step { step: index + 1, run, workflow, time, ran_in: None, job, sources });
    }

    /// The objects, and the contents of those that the workflow put together.
    fn parts(&self, objects: Vec<Object>, given: &HashSet<Hash>) -> Vec<Object> {
        let parts = |object: Object| {
            if given.contains(&object.hash) { vec![object] } else { object.with_contents(self.store) }
        };
        objects.into_iter().flat_map(parts).collect()
    }
}

/// It explains all with its bytes, but those that have a namesake elsewhere.
fn clues_met_by(found: &Object) -> Vec<Clue> {
    vec![(found.hash, Some(last_part(found).into())), (found.hash, None)]
}

/// To pass an input through is not to make it. But a step that gives it a new name, as a filter that removes nothing
/// does, made the file of that name.
fn made_by(job: &JobReport) -> impl Iterator<Item = (&Object, Vec<Clue>)> {
    let is_step = job.identity.as_ref().is_some_and(|identity| identity.script.is_some());
    let inputs: HashSet<_> = job.inputs.iter().flat_map(clues_met_by).collect();
    job.outputs.iter().filter_map(move |output| {
        let mut clues = clues_met_by(output);
        clues.retain(|clue| !inputs.contains(clue));
        (clues.len() > usize::from(!is_step)).then_some((output, clues))
    })
}

fn last_part(object: &Object) -> &str {
    object.name.rsplit('/').next().unwrap_or_default()
}
