//! Which of the user's files a job is about, so that one failure among 300 alike can be told apart.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rex_store::{Hash, Store};

use crate::history::{Import, JobReport, Object};

pub(crate) struct InputLabels {
    /// The path of each imported object.
    imported: HashMap<Hash, Arc<str>>,
    /// For each object that was made from one imported file alone, the path of that file.
    derived: HashMap<Hash, Arc<str>>,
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

    pub fn name(&mut self, job: &mut JobReport) {
        let mut paths = job
            .inputs
            .iter()
            .filter_map(|input| self.imported.get(&input.hash).or(self.derived.get(&input.hash)));
        let Some(first) = paths.next().cloned() else { return };
        if paths.any(|path| *path != first) {
            job.subject = Some(format!("{first} and others"));
            return;
        }
        job.subject = Some(first.to_string());
        for output in &job.outputs {
            // Bytes that two files both lead to, such as a blank page, may then be put down to either.
            self.derived.entry(output.hash).or_insert_with(|| first.clone());
        }
    }
}
