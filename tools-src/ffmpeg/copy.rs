//! Repacking, cutting and joining without re-encoding.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Tags, Time, TimeRange, length};
use crate::info::{items, number};
use crate::output::{MuxOption, OutputMode};
use crate::{probe, process};

/// Timecode tracks and the like are wrong after a cut, and most formats cannot take them.
const NO_DATA: [&str; 2] = ["-dn", "-ignore_unknown"];

/// What must agree between clips for their packets to make sense in one stream.
const SHAPE: [&str; 10] = [
    "codec_type",
    "codec_name",
    "profile",
    "width",
    "height",
    "pix_fmt",
    "sample_rate",
    "channels",
    "time_base",
    HEADER,
];
const HEADER: &str = "extradata_hash";
/// Codecs whose packets need their own clip's header. The concat demuxer puts that of H.264 into the stream.
const NEED_THEIR_HEADER: [&str; 4] = ["hevc", "mpeg4", "theora", "vorbis"];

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
    let (mut before, mut after) = (range, TimeRange::default());
    if let Some(Time { seconds: start }) = range.start {
        let file = &probe::entries(state, &media.into(), "format=start_time,duration").await?["format"];
        // Past the end, the result would be whatever follows the last keyframe.
        let end = number(&file["duration"]).unwrap_or(f64::INFINITY);
        ensure!((0.0..end).contains(&start), "the range starts at {start} s, and the media ends at {end} s");
        // In Matroska too, a seek to a keyframe's own time lands on the keyframe before it.
        if !process::is_mp4(state, media).await? {
            let origin = number(&file["start_time"]).unwrap_or_default();
            let cut = probe::last_keyframe(state, media, origin, start).await?.unwrap_or(start).max(0.0);
            let duration = length(range.duration)?.map(|it| Time { seconds: it + start - cut });
            (before, after) =
                (after, TimeRange { start: (cut > 0.0).then_some(Time { seconds: cut }), duration });
        }
    }
    before.add_to(&mut job)?;
    process::read(&mut job, media)?;
    after.add_to(job.args(NO_DATA))?;
    write(state, job, format, &[MuxOption::AvoidNegativeTimestamps("make_zero".into())]).await
}

pub async fn join(state: &State, clips: &[Media], format: ContainerFormat) -> Outcome<Media> {
    format.muxer()?;
    check_alike(state, validate::nonempty("media", clips)?).await?;
    let mut job = process::ffmpeg();
    let folder = process::folder(state, &mut job, clips.iter().map(|clip| clip.content).collect()).await?;
    let list: String = (0..clips.len()).map(|at| format!("file {folder}/{at}\n")).collect();
    let list = job.input_bytes(list, "txt");
    job.args(["-f", "concat", "-safe", "0", "-i", &list]).args(NO_DATA);
    write(state, job, format, &[]).await
}

/// FFmpeg joins unlike clips without a word, into a file that does not play.
async fn check_alike(state: &State, clips: &[Media]) -> Outcome {
    let shape_of = |&clip: &Media| {
        let (state, entries) = (state.clone(), format!("stream={}", SHAPE.join(",")));
        smol::spawn(async move { probe::entries(&state, &clip.into(), &entries).await })
    };
    let mut first: Option<Vec<Value>> = None;
    for (at, shape) in clips.iter().map(shape_of).collect::<Vec<_>>().into_iter().enumerate() {
        let found = shape.await?;
        let own: Vec<_> = items(&found["streams"]).filter(|it| it["codec_type"] != "data").cloned().collect();
        let first = first.get_or_insert_with(|| own.clone());
        let differs = |what: &str, own: &dyn std::fmt::Display, first: &dyn std::fmt::Display| {
            format!(
                "clip {at} has the {what} {own}, and clip 0 has {first}: `concatenate` joins unlike clips"
            )
        };
        ensure!(own.len() == first.len(), "{}", differs("number of streams", &own.len(), &first.len()));
        for ((own, first), key) in own.iter().zip(&*first).flat_map(|pair| SHAPE.map(|key| (pair, key))) {
            let matters = key != HEADER || NEED_THEIR_HEADER.iter().any(|it| own["codec_name"] == *it);
            ensure!(!matters || own[key] == first[key], "{}", differs(key, &own[key], &first[key]));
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
