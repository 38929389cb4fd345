//! Where an object came from.
//!
//! The logs are read backwards, once. Each object that is still unexplained is put down to the
//! latest job before its use that made it, or to the import that brought it.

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

pub fn trace(store: &Store, hash: Hash) -> Result<Trace> {
    let object = Object { name: ".".into(), hash, kind: store.kind_of(&hash).unwrap_or(EntryKind::Blob) };
    let whole = Tracer::follow(store, vec![object.clone()])?;
    if whole.objects[0].is_known() || object.kind == EntryKind::Blob {
        return Ok(whole);
    }
    Tracer::follow(store, object.with_contents(store))
}

/// The step whose `sources` hold an object, or `None` for the trace's own, and its place there.
type Place = (Option<usize>, usize);

struct Tracer<'a> {
    store: &'a Store,
    trace: Trace,
    unexplained: HashMap<Hash, Vec<Place>>,
    /// The steps that the cache answered, by key, until the job that ran is found.
    hits: HashMap<String, Vec<usize>>,
}

impl<'a> Tracer<'a> {
    fn follow(store: &'a Store, objects: Vec<Object>) -> Result<Trace> {
        let mut tracer =
            Self { store, trace: Trace::default(), unexplained: HashMap::new(), hits: HashMap::new() };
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
            self.unexplained.entry(object.hash).or_default().push((step, index));
        }
        objects
            .into_iter()
            .map(|object| Source { object, step: None, output: None, imported: None })
            .collect()
    }

    fn explain(&mut self, hash: &Hash, tell: impl Fn(&mut Source)) {
        for (step, index) in self.unexplained.remove(hash).unwrap_or_default() {
            tell(
                &mut step.map_or(&mut self.trace.objects, |step| &mut self.trace.steps[step].sources)[index],
            );
        }
    }

    fn search(&mut self, mut run: LoggedRun) {
        let imports =
            run.imports.iter().map(|it| Object { name: it.path.clone(), hash: it.hash, kind: it.kind });
        let imports: Vec<_> = imports.flat_map(|import| import.with_contents(self.store)).collect();
        let outputs = run.jobs.iter().flat_map(|job| &job.outputs);
        let given: HashSet<_> = outputs.chain(&imports).map(|object| object.hash).collect();
        while let Some(job) = run.jobs.pop() {
            if job.outcome == Outcome::Ran {
                for step in job.key.as_ref().and_then(|key| self.hits.remove(key)).unwrap_or_default() {
                    self.trace.steps[step].ran_in = Some(run.id.clone());
                }
            }
            self.consider(job, &run, &given);
        }
        for import in imports {
            self.explain(&import.hash, |source| source.imported = Some(import.name.clone()));
        }
    }

    /// Makes a step of `job` if it made something unexplained. To pass an input through is not to make it.
    fn consider(&mut self, mut job: JobReport, run: &LoggedRun, given: &HashSet<Hash>) {
        let mut made = std::mem::take(&mut job.outputs);
        made.retain(|it| {
            self.unexplained.contains_key(&it.hash) && job.inputs.iter().all(|input| input.hash != it.hash)
        });
        if made.is_empty() {
            return;
        }
        let index = self.trace.steps.len();
        for Object { name, hash, .. } in made {
            self.explain(&hash, |source| {
                (source.step, source.output) = (Some(index + 1), Some(name.clone()))
            });
        }
        if let (Outcome::Cached, Some(key)) = (job.outcome, &job.key) {
            self.hits.entry(key.clone()).or_default().push(index);
        }
        let parts = |input: Object| {
            if given.contains(&input.hash) { vec![input] } else { input.with_contents(self.store) }
        };
        let inputs = job.inputs.iter().cloned().flat_map(parts).collect();
        let sources = self.ask(Some(index), inputs);
        let LoggedRun { id, workflow, time, .. } = run;
        let (run, workflow, time) = (id.clone(), workflow.clone(), time.clone());
        self.trace.steps.push(Step { step: index + 1, run, workflow, time, ran_in: None, job, sources });
    }
}
