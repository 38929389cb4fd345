//! Carries bookmarks and links over to a document that is made of the pages of others.
//!
//! qpdf copies only the pages. Bookmarks, and the names by which links find their pages, belong to a document's
//! catalog. So they are read from qpdf's JSON of each source, and written into the result as a JSON update.

mod links;
mod objects;
mod order;
mod outline;

use std::collections::HashMap;
use std::io::{self, Read};

use rex::prelude::*;
use rex::storage::get_bytes;
use serde_json::Value;

use crate::pages::PageSource;
use crate::password;
use objects::{Objects, Update};

/// A document that has none of these words has nothing to carry. An object stream could hide any of them.
const SIGNS: [&[u8]; 4] = [b"/Outlines", b"/Dests", b"/EmbeddedFiles", b"/ObjStm"];

/// Takes a folder, then a document and a password option for each file to write there.
const DESCRIBE: &str = r#"count=0
while [ $# -gt 0 ]; do
    count=$((count + 1))
    qpdf --password-mode=hex-bytes --no-warn --warning-exit-0 --json=2 --json-key=pages --json-key=qpdf \
        "$1" "$2" "$0/$count.json" || exit
    shift 2
done"#;

/// The pages that one source gave.
struct Part<'a> {
    pdf: Hash,
    objects: &'a Objects,
    /// For each of them, by its index in the source, its reference in the result.
    placed: HashMap<usize, &'a str>,
}

impl Part<'_> {
    /// A destination of the source as one of the result, if its page is in this part.
    fn translate(&self, destination: &Value) -> Option<Value> {
        let (page, view) = self.objects.destination(destination)?;
        Some([Value::from(*self.placed.get(&page)?)].into_iter().chain(view).collect())
    }
}

/// What the result of `--pages` lacks.
#[derive(Default)]
pub struct Missing {
    /// For `--update-from-json`.
    pub update: Option<String>,
    /// What cannot be carried over.
    pub warnings: Vec<String>,
}

/// `result` holds the pages of `sources`, and the catalog of `primary`.
pub async fn missing(
    state: &State,
    primary: Option<Pdf>,
    sources: &[PageSource],
    collate: Option<&[u64]>,
    result: &PageSource,
) -> Outcome<Missing> {
    let is_foreign = |source: &&PageSource| Some(source.pdf.content) != primary.map(|pdf| pdf.content);
    if !sources.iter().any(|source| is_foreign(&source)) || !any_has_signs(state, sources).await? {
        return Ok(Missing::default());
    }
    let documents = describe(state, sources.iter().chain([result])).await?;
    let merged = &documents[&result.pdf.content];
    let part = |source: &PageSource| Part {
        pdf: source.pdf.content,
        objects: &documents[&source.pdf.content],
        placed: HashMap::new(),
    };
    let mut parts: Vec<_> = sources.iter().map(part).collect();

    let ranges = sources.iter().zip(&parts).map(|(source, part)| (&*source.range, part.objects.pages.len()));
    let order = order::pages(ranges, collate).filter(|order| order.len() == merged.pages.len());
    let order = order.ok_or_else(|| Fault::unexpected("the pages are not the ones that were asked for"))?;
    for (&(source, page), reference) in order.iter().zip(&merged.pages) {
        parts[source].placed.entry(page).or_insert(reference);
    }

    let mut update = Update::new(merged);
    outline::rebuild(&mut update, &parts)?;
    links::mend(&mut update, &parts, order.iter().map(|(source, _)| *source));
    let mut warnings = vec![];
    for (number, (source, part)) in (1..).zip(sources.iter().zip(&parts)) {
        if is_foreign(&source) && part.objects.has_attachments() {
            warnings.push(format!("the files that are attached to document {number} are not in the result"));
        }
    }
    Ok(Missing { update: update.into_json(), warnings })
}

/// Looking takes far less time than the job that it saves.
async fn any_has_signs(state: &State, sources: &[PageSource]) -> Outcome<bool> {
    for source in sources {
        let file = state.store.open(&source.pdf.content)?;
        if rex::unblock(|| has_signs(file)).await.map_err(Fault::unexpected)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_signs(mut file: impl Read) -> io::Result<bool> {
    const CHUNK: u64 = 1 << 20;
    // A word may lie across two chunks.
    const OVERLAP: usize = 16;
    let mut window = vec![];
    while file.by_ref().take(CHUNK).read_to_end(&mut window)? > 0 {
        if SIGNS.iter().any(|word| memchr::memmem::find(&window, word).is_some()) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(false)
}

/// The objects of each document, from one job.
async fn describe(
    state: &State,
    documents: impl Iterator<Item = &PageSource>,
) -> Outcome<HashMap<Hash, Objects>> {
    let mut job = Job::new("sh");
    let folder = job.output_numbered();
    job.pair("-c", DESCRIBE).arg(&folder);
    let mut listed = vec![];
    for document in documents {
        if !listed.contains(&document.pdf.content) {
            listed.push(document.pdf.content);
            job.reads(document.pdf.content, "pdf").flag("--password=", document.password.is_none());
            password::add(&mut job, "--password", document.password.as_deref())?;
        }
    }
    let run = job.run(state).await?;
    let files = run.files(&folder)?;
    if files.len() != listed.len() {
        return Err(run.unreadable());
    }
    let mut described = HashMap::new();
    for (pdf, file) in listed.into_iter().zip(files) {
        described.insert(pdf, Objects::parse(&get_bytes(&state.store, *file).await?)?);
    }
    Ok(described)
}
