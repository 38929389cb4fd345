//! The files that a run was given, and those in its result. No hash is shown, since it allows a guess at the content.

use std::collections::HashSet;

use rex_engine::history::{Import, Object};
use rex_store::{EntryKind, Hash, numeric_key};
use serde::Serialize;

use crate::TracedRun;

const MOST_LISTED: usize = 5000;

#[derive(Serialize)]
pub struct Listing {
    pub files: Vec<File>,
    /// With those that are not listed.
    count: usize,
}

#[derive(Serialize)]
pub struct File {
    pub name: String,
    #[serde(skip)]
    pub hash: Hash,
    /// Absent if the store no longer has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<usize>,
}

pub fn inputs(run: &TracedRun) -> Listing {
    let object = |it: &Import| Object { name: it.path.clone(), hash: it.hash, kind: it.kind };
    listing(run, run.log.imports.iter().map(|import| (object(import), None)), |path| run.wording.input(path))
}

pub fn results(run: &TracedRun) -> Listing {
    // A folder that the workflow put together is followed by its files, which have their own makers.
    let sources = run.trace.objects.iter().filter(|source| {
        let Object { kind, hash, .. } = &source.object;
        source.is_known() || *kind == EntryKind::Blob || !run.store.contains(hash).unwrap_or(false)
    });
    listing(run, sources.map(|it| (it.object.clone(), run.maker_of(it))), |name| run.wording.line(name))
}

/// The files in `objects`, each of which comes with the step that made it.
fn listing(
    run: &TracedRun,
    objects: impl Iterator<Item = (Object, Option<usize>)>,
    name: impl Fn(&str) -> String,
) -> Listing {
    let (mut files, mut seen) = (vec![], HashSet::new());
    for (object, step) in objects {
        for Object { name: path, hash, kind } in object.with_contents(run.store) {
            // A folder stands for its files only when they can no longer be listed.
            let is_listed = kind == EntryKind::Blob || !run.store.contains(&hash).unwrap_or(false);
            if is_listed && seen.insert((path.clone(), hash)) {
                files.push(File { name: name(&path), hash, bytes: None, step });
            }
        }
    }
    // Those at the top come first, since a summary is there and its parts are below.
    files.sort_by_cached_key(|file| (file.name.matches('/').count(), numeric_key(&file.name)));
    let count = files.len();
    files.truncate(MOST_LISTED);
    for file in &mut files {
        file.bytes = run.store.size(&file.hash).ok();
    }
    Listing { files, count }
}
