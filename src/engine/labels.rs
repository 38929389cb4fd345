//! Which of the user's files a job is about, so that one failure among 300 alike can be told apart.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rex_store::{Hash, Store};

use crate::history::siblings::{self, Counts, MOST_SOURCES};
use crate::history::{Import, JobReport, Object};

pub(crate) struct InputLabels {
    /// The path of each imported object.
    imported: HashMap<Hash, Arc<str>>,
    /// For each object that was made from imported files, the paths of the first few.
    derived: HashMap<Hash, Arc<[Arc<str>]>>,
    /// The words of the jobs of each program at each call site. Steps count their own.
    siblings: HashMap<(Option<String>, Option<String>), Counts>,
    counted: HashSet<String>,
}

impl InputLabels {
    pub fn new(store: &Store, imports: &[Import], here: &Path) -> Self {
        let files = imports.iter().flat_map(|Import { path, hash, kind }| {
            let near = Path::new(path).strip_prefix(here).ok().filter(|near| !near.as_os_str().is_empty());
            let name = near.map_or(path.clone(), |near| near.display().to_string());
            Object { name, hash: *hash, kind: *kind }.with_contents(store)
        });
        // Of files with the same bytes, the first is named.
        Self {
            imported: files.rev().map(|file| (file.hash, file.name.into())).collect(),
            derived: HashMap::new(),
            siblings: HashMap::new(),
            counted: HashSet::new(),
        }
    }

    /// `message`, with the path of a file in place of each `object HASH` that came from one.
    pub fn name_objects(&self, message: &str) -> String {
        let mut named = message.to_owned();
        for after in message.split("object ").skip(1) {
            if let Some(hash) = after.get(..64).and_then(|hex| hex.parse::<Hash>().ok())
                && let Some(path) = self.imported.get(&hash)
            {
                named = named.replace(&format!("object {hash}"), path);
            }
        }
        named
    }

    /// Gives a job its subject, and a label if its siblings so far have the same subject.
    pub fn name(&mut self, job: &mut JobReport) {
        let sources = self.sources(job);
        job.subject = match &sources[..] {
            [] => None,
            [only] => Some(only.to_string()),
            [first, ..] => Some(format!("{first} and others")),
        };
        if sources.len() > 1 {
            job.sources = sources.iter().map(ToString::to_string).collect();
        }
        for output in job.outputs.iter().filter(|_| !sources.is_empty()) {
            // Bytes that two files both lead to, such as a blank page, may then be put down to either.
            self.derived.entry(output.hash).or_insert_with(|| sources.clone());
        }
        if job.words.is_empty() {
            let words = siblings::words(job);
            let counts =
                self.siblings.entry((job.caller.site.clone(), words.get(MOST_SOURCES).cloned())).or_default();
            if self.counted.insert(job.long_id()) {
                counts.add(&words);
            }
            siblings::name(job, &words, &counts.choose(&words));
        }
    }

    fn sources(&self, job: &JobReport) -> Arc<[Arc<str>]> {
        let of_input = |input: &Object| match self.imported.get(&input.hash) {
            Some(path) => std::slice::from_ref(path),
            None => self.derived.get(&input.hash).map_or(&[][..], |paths| paths),
        };
        let mut sources = Vec::new();
        for path in job.inputs.iter().flat_map(of_input) {
            if sources.len() < MOST_SOURCES && !sources.contains(path) {
                sources.push(path.clone());
            }
        }
        sources.into()
    }
}
