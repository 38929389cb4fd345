//! The cached results of a workflow's last run and their history, to be carried to another store.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};

use rex_job::{Identity, JobOutput, Secrets};
use rex_store::{EntryKind, Hash, Lookup, Result, Store, Tree};
use serde::{Deserialize, Serialize};

use super::{Event, JobReport, LoggedRun, Object, Outcome};
use crate::jobs::cache;

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    /// By key.
    pub jobs: BTreeMap<String, JobOutput>,
    /// All that those jobs made, nested objects too.
    pub objects: Vec<Object>,
    /// What each run's log says of those jobs.
    logs: BTreeMap<String, Vec<Event>>,
}

impl Results {
    /// `workflow` is its real path. `None` if it has no run with a log.
    pub fn gather(store: &Store, workflow: &str) -> Result<Option<Self>> {
        let mut results: Option<Self> = None;
        let mut never_seen_to_run = HashSet::new();
        for id in store.run_logs().list()?.iter().rev() {
            let run = LoggedRun::read(store, id)?;
            let is_last = results.is_none() && run.workflow == workflow;
            if is_last {
                let last = results.insert(Self::of_jobs(store, &run.jobs)?);
                never_seen_to_run.extend(last.jobs.keys().cloned());
            }
            let Some(results) = &mut results else { continue };
            let ran =
                run.jobs.iter().filter(|job| job.outcome == Outcome::Ran).filter_map(|job| job.key.as_ref());
            let ran_here: HashSet<_> = ran.filter(|key| never_seen_to_run.remove(*key)).collect();
            if is_last || !ran_here.is_empty() {
                let is_carried = |key: &String| {
                    if is_last { results.jobs.contains_key(key) } else { ran_here.contains(key) }
                };
                let mut events: Vec<Event> = store.run_logs().read(id)?.collect::<Result<_>>()?;
                events.retain(|event| match event {
                    Event::Finished(job) => job.key.as_ref().is_some_and(is_carried),
                    // An earlier run may have been given files that are none of this one's business.
                    Event::Imported(_) => is_last,
                    other => matches!(other, Event::RunStarted { .. } | Event::RunFinished { .. }),
                });
                results.logs.insert(id.clone(), events);
            }
            if never_seen_to_run.is_empty() {
                break;
            }
        }
        Ok(results)
    }

    fn of_jobs(store: &Store, jobs: &[JobReport]) -> Result<Self> {
        // The key of a job that had a secret holds this store's salt, so no other store could use its result.
        let has_no_secret = |it: &Identity| !it.has_secrets();
        let (mut results, mut left) = (Self::default(), Vec::new());
        for job in jobs.iter().filter(|job| job.identity.as_ref().is_some_and(has_no_secret)) {
            if let Some(key) = job.key.as_ref().and_then(|key| key.parse::<Hash>().ok())
                && let Lookup::Hit(output) = cache::get(store, &key, &Secrets::default().mask())?
            {
                left.extend(output.objects());
                results.jobs.insert(key.to_string(), output);
            }
        }
        let mut seen = HashSet::new();
        while let Some((kind, hash)) = left.pop() {
            if seen.insert(hash) {
                results.objects.push(Object { name: String::new(), hash, kind });
                if kind == EntryKind::Tree {
                    left.extend(store.get_tree(&hash)?.values().map(|entry| (entry.kind, entry.hash)));
                }
            }
        }
        Ok(results)
    }

    /// `open` gives the bytes of an object. A result that the store already has stands.
    pub fn add_to<R: Read>(&self, store: &Store, open: impl Fn(&Hash) -> io::Result<R>) -> Result<()> {
        let batch = store.batch();
        for Object { hash, kind, .. } in &self.objects {
            let tree =
                (*kind == EntryKind::Tree).then(|| serde_json::from_reader::<_, Tree>(open(hash).ok()?).ok());
            if tree
                .flatten()
                .map(|tree| batch.put_tree(&tree))
                .transpose()?
                .is_some_and(|it| it.hash == *hash)
            {
                continue;
            }
            let mut writer = store.writer();
            io::copy(&mut open(hash)?, &mut writer)?;
            if batch.add(writer)?.hash != *hash {
                return Err(io::Error::other(format!("the result {hash} does not match its hash")).into());
            }
        }
        batch.commit()?;
        let mask = Secrets::default().mask();
        for (key, output) in &self.jobs {
            let key = key.parse().map_err(io::Error::other)?;
            if !matches!(cache::get(store, &key, &mask)?, Lookup::Hit(_)) {
                cache::put(store, &key, output, &mask)?;
            }
        }
        let present = store.run_logs().list()?;
        for (id, events) in self.logs.iter().filter(|(id, _)| !present.contains(id)) {
            let log = store.run_logs().create(id)?;
            events.iter().try_for_each(|event| log.append(event))?;
        }
        Ok(())
    }
}
