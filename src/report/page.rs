//! Puts the page together: a policy that allows nothing but its own style and script, and the run as JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use rex_engine::history::Ending;
use rex_store::{EntryKind, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::files::{self, Listing};
use crate::jobs::{self, Job, State};
use crate::pictures::Pictures;
use crate::wording::{file_name, visible};
use crate::{FindImage, Graph, TracedRun, failures, images};

/// How every report begins.
pub const OPENING: &str = "<!doctype html>\n<!-- rex report -->";

const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/dom.js"),
    include_str!("page/layout.js"),
    include_str!("page/graph.js"),
    include_str!("page/timeline.js"),
    include_str!("page/resources.js"),
    include_str!("page/sections.js"),
);

#[derive(Serialize)]
struct Data {
    version: &'static str,
    run: Heading,
    remarks: Vec<&'static str>,
    graph: Graph,
    failures: Vec<failures::Failure>,
    images: Vec<images::Image>,
    inputs: Listing,
    results: Listing,
    jobs: Vec<Job>,
    pictures: Pictures,
}

#[derive(Serialize)]
struct Heading {
    id: String,
    workflow: String,
    time: String,
    status: Ending,
    #[serde(skip_serializing_if = "Option::is_none")]
    milliseconds: Option<u64>,
}

/// The whole HTML file.
pub fn page(run: &TracedRun, find_image: FindImage) -> Result<String> {
    let (log, results) = (run.log, files::results(run));
    let data = Data {
        version: env!("CARGO_PKG_VERSION"),
        run: Heading {
            id: visible(&log.id),
            workflow: file_name(&log.workflow),
            time: visible(&log.time),
            status: log.status,
            milliseconds: log.milliseconds,
        },
        remarks: remarks(run),
        graph: Graph::of(run),
        failures: failures::list(run)?,
        images: images::list(run, find_image),
        inputs: files::inputs(run),
        pictures: Pictures::among(&results.files, run.store),
        results,
        jobs: jobs::list(run)?,
    };
    // Only a `<` can end the element that holds the data, and JSON has one only inside a string.
    let data = serde_json::to_string(&data).map_err(std::io::Error::from)?.replace('<', "\\u003c");
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    Ok(format!(
        r#"{OPENING}
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rex report</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
<body>
<noscript><p>This report of a rex run is drawn by a script. Open the file in a web browser that allows scripts.</p></noscript>
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</html>
"#
    ))
}

/// What a reader must know, so as not to take a gap in the page for a fact about the run.
fn remarks(run: &TracedRun) -> Vec<&'static str> {
    let log = run.log;
    let has_failed_job = log.jobs.iter().any(|job| State::of(job) == State::Failed);
    let mut folders = log.imports.iter().filter(|import| import.kind == EntryKind::Tree);
    let all = [
        (log.status == Ending::Running, "The run was still going when this page was written."),
        (
            log.status == Ending::Interrupted,
            "The run was interrupted. Jobs that had not begun are not shown.",
        ),
        (
            log.status == Ending::Failed && !has_failed_job,
            "The run failed although no job did. Its log does not hold the error.",
        ),
        (
            log.jobs.iter().any(|job| job.milliseconds > 0 && job.started_ms.is_none()),
            "An earlier rex wrote this log, which has no start times, usage or results.",
        ),
        (
            folders.any(|folder| !run.store.contains(&folder.hash).unwrap_or(false)),
            "An input folder is no longer stored, so the graph cannot show which steps read its files.",
        ),
    ];
    all.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark).collect()
}
