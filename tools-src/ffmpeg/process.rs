//! Starting FFmpeg's programs and judging how they ended, and the files that they read.

use std::io::Read;

use rex::prelude::*;
use rex::storage::EntryKind;

use crate::basics::NO_MEDIA;

/// For jobs that only read. They take one CPU, so that many run at once.
const QUERY_POLICY: &str = include_str!("../../policies/ffmpeg-queries.json");

/// When it converts subtitles, FFmpeg leaves such a one out and still succeeds.
const MISREAD_SUBTITLES: &str = "Invalid UTF-8 in decoded subtitles";
/// The last words of a run that `-abort_on empty_output` fails.
const NOTHING_WRITTEN: &str = "Output file is empty, nothing was encoded";

pub fn command(program: &str) -> Job {
    let mut job = Job::new(program);
    job.message(Message::StderrElseStdout).args(["-hide_banner", "-loglevel", "error"]);
    job
}

/// An `ffmpeg` that is going to write files.
pub fn ffmpeg() -> Job {
    let mut job = command("ffmpeg");
    job.args(["-nostdin", "-nostats", "-abort_on", "empty_output"]);
    job
}

pub async fn run(state: &State, job: Job) -> Outcome<Run> {
    let run = job.run(state).await.map_err(explain)?;
    if run.stderr().contains(MISREAD_SUBTITLES) { Err(misread_subtitles()) } else { Ok(run) }
}

pub async fn query(state: &State, job: Job) -> Outcome<Run> {
    run(&state.clone().with_policy(QUERY_POLICY)?, job).await
}

fn explain(fault: Fault) -> Fault {
    let Fault::Failure(mut failure) = fault else { return fault };
    failure.message = failure.message.lines().filter_map(tidy).collect::<Vec<_>>().join("\n");
    let (before, last) = failure.message.rsplit_once('\n').unwrap_or(("", &failure.message));
    if last.contains(NOTHING_WRITTEN) {
        let problem = "ffmpeg wrote no frames: a time is past the end, or nothing was selected";
        return Fault::unexpected(format!("{problem}\n{before}").trim());
    }
    if failure.message.contains(MISREAD_SUBTITLES) { misread_subtitles() } else { Fault::Failure(failure) }
}

fn misread_subtitles() -> Fault {
    Fault::unexpected("the subtitles are not UTF-8 text: save them as UTF-8")
}

/// Drops mere information, which two encoders print at any log level, and addresses, which differ in each run.
fn tidy(line: &str) -> Option<String> {
    let is_banner = line.contains("[info]");
    let mut parts = line.split(" @ 0x");
    let first = parts.next().filter(|_| !is_banner)?.to_owned();
    Some(parts.fold(first, |line, part| line + part.trim_start_matches(|it: char| it.is_ascii_hexdigit())))
}

/// The path of a file in the job. It has no extension, so that only its bytes decide its format.
pub fn stored(job: &mut Job, media: Media) -> Outcome<String> {
    ensure!(media != NO_MEDIA, "no file was given: a record's `source` or `subtitles` cannot be left out");
    Ok(job.input(media.content, ""))
}

/// Adds a file as the next input.
pub fn read(job: &mut Job, media: Media) -> Outcome {
    let path = stored(job, media)?;
    job.pair("-i", path);
    Ok(())
}

/// The path of a folder in the job that holds these files, named `0`, `1` and so on.
pub async fn folder(state: &State, job: &mut Job, files: Vec<Hash>) -> Outcome<String> {
    let children = files.into_iter().enumerate().map(|(at, file)| (at.to_string(), EntryKind::Blob, file));
    let store = state.store.clone();
    Ok(job.input_tree(rex::unblock(move || store.put_tree(children)).await?.hash))
}

/// MP4 and Matroska list their keyframes. In MPEG-TS and the like, `-ss` before an input can land after
/// the keyframe that it needs, so those are read from the beginning.
pub async fn has_index(state: &State, media: Media) -> Outcome<bool> {
    let is_matroska = signature(state, media.content).await?.starts_with(b"\x1a\x45\xdf\xa3");
    Ok(is_matroska || is_mp4(state, media).await?)
}

pub async fn is_mp4(state: &State, media: Media) -> Outcome<bool> {
    Ok(signature(state, media.content).await?.ends_with(b"ftyp"))
}

/// The first bytes of a file, followed by zeros if it is shorter.
pub async fn signature(state: &State, file: Hash) -> Outcome<[u8; 8]> {
    let store = state.store.clone();
    let read = move || {
        let mut bytes = [0; 8];
        let mut padded = store.open(&file)?.chain(std::io::repeat(0));
        padded.read_exact(&mut bytes).map_err(|error| EngineError::new(error.to_string()))?;
        Ok(bytes)
    };
    rex::unblock(read).await
}
