//! The failed jobs whose logs the page holds.

use std::collections::HashMap;
use std::io::{self, Read};

use rex_engine::history::{History, JobReport, Legible, Stream};
use rex_job::layout;
use rex_store::Result;
use serde::Serialize;

use crate::TracedRun;
use crate::jobs::State;
use crate::wording::file_name;

const MOST_FAILURES: usize = 30;
/// How much of the end of each log is kept.
const LOG_BYTES: usize = 32 << 10;

#[derive(Serialize)]
pub struct Failure {
    /// Its place among the jobs.
    job: usize,
    /// Standard output is data, which may be confidential, and is never shown.
    stderr: Option<Log>,
}

#[derive(Serialize)]
struct Log {
    text: String,
    is_cut: bool,
}

/// The steps take turns, so that a thousand failures of one do not hide the only failure of another.
pub fn list(run: &TracedRun) -> Result<Vec<Failure>> {
    let mut so_far: HashMap<_, usize> = HashMap::new();
    let mut failed = vec![];
    for (place, job) in run.log.jobs.iter().enumerate().filter(|(_, job)| State::of(job) == State::Failed) {
        let turn = so_far.entry(run.step_of(job)).or_default();
        *turn += 1;
        failed.push((*turn, place));
    }
    failed.sort_unstable();
    let mut history = History::new(run.store)?;
    let failure = |&(_, place): &(usize, usize)| {
        Ok(Failure { job: place, stderr: log(run, &mut history, &run.log.jobs[place])? })
    };
    failed.iter().take(MOST_FAILURES).map(failure).collect()
}

/// `None` if the store does not have it.
fn log(run: &TracedRun, history: &mut History, job: &JobReport) -> Result<Option<Log>> {
    let (text, is_cut) = match history.printed(run.log, job, Stream::Stderr)? {
        Some(whole) => end_of(whole)?,
        // The last lines of a job that did not exit may be those of its standard output.
        None if job.exit_code.is_some() && !job.stderr.is_empty() => (job.stderr.clone(), true),
        None => return Ok(None),
    };
    let text = text.trim_end();
    let placed = with_place_in_tool(text, job);
    Ok(Some(Log { text: run.wording.lines(placed.as_deref().unwrap_or(text)), is_cut }))
}

/// A step's last line gives a place in the generated script. The job's report has that line with the place in the tool's file.
fn with_place_in_tool(stderr: &str, job: &JobReport) -> Option<String> {
    let last = stderr.lines().next_back().filter(|line| line.starts_with(layout::SCRIPT))?;
    let (file, rest) = job.stderr.lines().next_back()?.split_once(".rex:")?;
    Some(format!("{}{}.rex:{rest}", stderr.strip_suffix(last)?, file_name(file)))
}

/// The last whole lines that fit, and whether there was more.
fn end_of(mut stream: impl Read) -> io::Result<(String, bool)> {
    let (mut end, mut is_cut) = (vec![], false);
    while stream.by_ref().take(1 << 20).read_to_end(&mut end)? > 0 {
        if end.len() > LOG_BYTES {
            end.drain(..end.len() - LOG_BYTES);
            is_cut = true;
        }
    }
    let text = Legible::default().push(&end);
    let lines = text.trim_end().split_once('\n').filter(|_| is_cut).map_or(&*text, |(_, lines)| lines);
    Ok((lines.into(), is_cut))
}
