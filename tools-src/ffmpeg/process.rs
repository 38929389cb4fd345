//! Starting FFmpeg's programs and judging how they ended, and the files that they read.

use rex::prelude::*;
use rex::storage::EntryKind;

use crate::basics::NO_MEDIA;
use crate::log::{Log, damaged};

/// For jobs that only read. They take one CPU, so that many run at once.
const QUERY_POLICY: &str = include_str!("../../policies/ffmpeg-queries.json");

pub const NO_FILE: &str = "no file was given: a record's `source` or `subtitles` cannot be left out";
/// When it converts subtitles, FFmpeg leaves such a one out and still succeeds.
const MISREAD_SUBTITLES: &str = "Invalid UTF-8 in decoded subtitles";
/// The last words of a run that `-abort_on empty_output` fails.
const NOTHING_WRITTEN: &str = "Output file is empty, nothing was encoded";

/// What becomes of a call when part of an input cannot be read.
#[derive(Clone, Copy, PartialEq)]
pub enum OnDamage {
    Fail,
    Salvage,
}

pub fn command(program: &str) -> Job {
    let mut job = Job::new(program);
    job.message(Message::StderrElseStdout).args(["-hide_banner", "-loglevel", "level+warning"]);
    job
}

/// An `ffmpeg` that is going to write files.
pub fn ffmpeg() -> Job {
    let mut job = command("ffmpeg");
    job.args(["-nostdin", "-nostats", "-abort_on", "empty_output"]);
    job
}

pub async fn run(state: &State, job: Job) -> Outcome<Run> {
    run_with(state, job, OnDamage::Fail).await
}

pub async fn run_with(state: &State, job: Job, on_damage: OnDamage) -> Outcome<Run> {
    let run = job.run(state).await.map_err(explain)?;
    if run.stderr().contains(MISREAD_SUBTITLES) {
        return Err(misread_subtitles());
    }
    let log = Log::read(&run.stderr());
    match (log.losses(), on_damage) {
        (Some(losses), OnDamage::Fail) => return Err(damaged(&losses)),
        (Some(losses), OnDamage::Salvage) => state.warn(format!("part of the input was lost: {losses}")),
        (None, _) => log.warnings().into_iter().for_each(|warnings| state.warn(warnings)),
    }
    Ok(run)
}

pub async fn query(state: &State, job: Job) -> Outcome<Run> {
    run(&for_queries(state)?, job).await
}

/// As `query`, ahead of a job that reads the same file. It is that job's log that counts.
pub async fn query_ahead(state: &State, job: Job) -> Outcome<Run> {
    job.run(&for_queries(state)?).await.map_err(explain)
}

fn for_queries(state: &State) -> Outcome<State> {
    Ok(state.clone().with_policy(QUERY_POLICY)?)
}

fn explain(fault: Fault) -> Fault {
    let Fault::Failure(mut failure) = fault else { return fault };
    let log = Log::read(&failure.message);
    failure.message = Some(log.errors()).filter(|it| !it.is_empty()).unwrap_or(failure.message);
    if failure.message.contains(MISREAD_SUBTITLES) {
        return misread_subtitles();
    }
    let (before, last) = failure.message.rsplit_once('\n').unwrap_or(("", &failure.message));
    if last.contains(NOTHING_WRITTEN) {
        let problem = "ffmpeg wrote no frames: a time is past the end, or nothing was selected";
        return Fault::unexpected(format!("{problem}\n{before}").trim());
    }
    if failure.message.contains("matches no streams") {
        let said = failure.message.replace("\nTo ignore this, add a trailing '?' to the map.", "");
        failure.message =
            format!("an input lacks the sound, video or other stream that is asked for\n{said}");
    }
    Fault::Failure(failure)
}

fn misread_subtitles() -> Fault {
    Fault::unexpected("the subtitles are not UTF-8 text: save them as UTF-8")
}

/// The path of a file in the job. It has no extension, so that only its bytes decide its format.
pub fn stored(job: &mut Job, media: Media) -> Outcome<String> {
    ensure!(media != NO_MEDIA, "{NO_FILE}");
    Ok(job.input(media.content, ""))
}

/// The path of a folder in the job that holds these files, named `0`, `1` and so on, and then `ending`.
pub async fn folder(state: &State, job: &mut Job, files: Vec<Hash>, ending: &str) -> Outcome<String> {
    let named =
        files.into_iter().enumerate().map(|(at, file)| (format!("{at}{ending}"), EntryKind::Blob, file));
    let children: Vec<_> = named.collect();
    let store = state.store.clone();
    Ok(job.input_tree(rex::unblock(move || store.put_tree(children)).await?.hash))
}

/// Does the same for several inputs at once. A failure names the one at fault, as in "clip 2".
pub async fn for_each<T: Send + 'static>(
    noun: &str,
    work: impl Iterator<Item = impl Future<Output = Outcome<T>> + Send + 'static>,
) -> Outcome<Vec<T>> {
    let tasks: Vec<_> = work.map(rex::spawn).collect();
    let mut results = vec![];
    for (at, task) in tasks.into_iter().enumerate() {
        results.push(task.await.map_err(|fault| fault.prefixed(format_args!("{noun} {at}: ")))?);
    }
    Ok(results)
}
