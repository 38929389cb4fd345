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
/// How much of the end of each stream is kept.
const LOG_BYTES: usize = 32 << 10;

#[derive(Serialize)]
pub struct Failure {
    /// Its place among the jobs.
    job: usize,
    stderr: Option<Log>,
    stdout: Option<Log>,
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
        let mut log = |stream| log(run, &mut history, &run.log.jobs[place], stream);
        Ok(Failure { job: place, stderr: log(Stream::Stderr)?, stdout: log(Stream::Stdout)? })
    };
    failed.iter().take(MOST_FAILURES).map(failure).collect()
}

/// `None` if the store does not have it.
fn log(run: &TracedRun, history: &mut History, job: &JobReport, stream: Stream) -> Result<Option<Log>> {
    // That is data, which may be huge or confidential, and no log.
    if stream == Stream::Stdout && job.stdout_as_result().is_some() {
        return Ok(None);
    }
    let (text, is_cut) = match history.printed(run.log, job, stream)? {
        Some(whole) => end_of(whole)?,
        None if stream == Stream::Stderr && !job.stderr.is_empty() => (job.stderr.clone(), true),
        None => return Ok(None),
    };
    let text = text.trim_end();
    let placed = with_place_in_tool(text, job).filter(|_| stream == Stream::Stderr);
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
