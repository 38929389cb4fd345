//! Repacking, cutting and joining without re-encoding.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Tags, TimeRange};
use crate::output::{MuxOption, OutputMode};
use crate::{probe, process};

/// What must agree between clips for their packets to make sense in one stream.
const SHAPE: [&str; 8] =
    ["codec_type", "codec_name", "width", "height", "pix_fmt", "sample_rate", "channels", "time_base"];

pub async fn remux(
    state: &State,
    media: Media,
    format: ContainerFormat,
    options: &[MuxOption],
) -> Outcome<Media> {
    let mut job = process::ffmpeg();
    process::read(&mut job, media)?;
    write(state, job, format, options).await
}

pub async fn trim(state: &State, media: Media, range: TimeRange, format: ContainerFormat) -> Outcome<Media> {
    let mut job = process::ffmpeg();
    if let Some(start) = range.start {
        // Otherwise the result would be whatever follows the last keyframe.
        let end = probe::duration(state, media).await?.unwrap_or(f64::INFINITY);
        ensure!(
            start.seconds < end,
            "the range starts at {} s, and the media ends at {end} s",
            start.seconds
        );
    }
    range.add_to(&mut job)?;
    process::read(&mut job, media)?;
    job.arg("-dn");
    write(state, job, format, &[MuxOption::AvoidNegativeTimestamps("make_zero".into())]).await
}

pub async fn join(state: &State, clips: &[Media], format: ContainerFormat) -> Outcome<Media> {
    format.muxer()?;
    check_alike(state, validate::nonempty("media", clips)?).await?;
    let mut job = process::ffmpeg();
    let folder = process::folder(state, &mut job, clips.iter().map(|clip| clip.content).collect()).await?;
    let list: String = (0..clips.len()).map(|at| format!("file {folder}/{at}\n")).collect();
    let list = job.input_bytes(list, "txt");
    job.args(["-xerror", "-f", "concat", "-safe", "0", "-i", &list, "-dn"]);
    write(state, job, format, &[]).await
}

/// FFmpeg joins unlike clips without a word, into a file that does not play.
async fn check_alike(state: &State, clips: &[Media]) -> Outcome {
    let shape_of = |&clip: &Media| {
        let state = state.clone();
        smol::spawn(async move { probe::streams(&state, &clip.into(), &SHAPE).await })
    };
    let mut first: Option<Vec<Value>> = None;
    for (at, shape) in clips.iter().map(shape_of).collect::<Vec<_>>().into_iter().enumerate() {
        let mut own = shape.await?;
        own.retain(|stream| stream["codec_type"] != "data");
        let first = first.get_or_insert_with(|| own.clone());
        let differs = |what: &str, own: &dyn std::fmt::Display, first: &dyn std::fmt::Display| {
            format!(
                "clip {at} has the {what} {own}, and clip 0 has {first}: `concatenate` joins unlike clips"
            )
        };
        ensure!(own.len() == first.len(), "{}", differs("number of streams", &own.len(), &first.len()));
        for ((own, first), key) in own.iter().zip(&*first).flat_map(|pair| SHAPE.map(|key| (pair, key))) {
            ensure!(own[key] == first[key], "{}", differs(key, &own[key], &first[key]));
        }
    }
    Ok(())
}

async fn write(
    state: &State,
    mut job: Job,
    format: ContainerFormat,
    options: &[MuxOption],
) -> Outcome<Media> {
    job.args(["-map", "0", "-c", "copy"]);
    let output = OutputMode::SingleFile.write(&mut job, &format, options, &Tags::new())?;
    Ok(Media { content: process::run(state, job).await?.file(&output)? })
}
