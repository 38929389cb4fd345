//! Repacking, cutting and joining without re-encoding.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Tags, Time, TimeRange, length};
use crate::cover::{Counts, Covers};
use crate::header::Header;
use crate::info::number;
use crate::output::{MuxOption, OutputMode};
use crate::picture::{Orientation, Picture};
use crate::source::Source;
use crate::survey::is_cover;
use crate::{chapters, location, probe, process};

/// What must agree between clips for their packets to make sense in one stream.
const SHAPE: [&str; 11] = [
    "index",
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
/// Containers that have no place for a rotation.
const NEVER_TURNED: [&str; 10] = ["asf", "avi", "dvd", "flv", "mpeg", "mpegts", "mxf", "nut", "ogg", "vob"];
const TEXT_SUBTITLES: [&str; 5] = ["subrip", "ass", "webvtt", "mov_text", "text"];

pub async fn remux(
    state: &State,
    media: Media,
    format: ContainerFormat,
    options: &[MuxOption],
) -> Outcome<Media> {
    let muxer = format.muxer()?;
    let source = Source::open(state, media).await?;
    let mut job = copier();
    source.add_to(&mut job)?;
    let covers = Covers::read(state, &mut job, &source, muxer, MuxOption::start(options), options).await?;
    let streams = add_streams(state, &mut job, &source, muxer, true, options)?;
    covers.add_to(&mut job, streams);
    write(state, job, &[source], format, options).await
}

pub async fn trim(state: &State, media: Media, range: TimeRange, format: ContainerFormat) -> Outcome<Media> {
    let muxer = format.muxer()?;
    let source = Source::open(state, media).await?;
    let (mut before, mut after) = (range, TimeRange::default());
    if let Some(Time { seconds: start }) = range.start {
        // Past the end, the result would be whatever follows the last keyframe.
        let end = source.survey.duration().unwrap_or(f64::INFINITY);
        ensure!((0.0..end).contains(&start), "the range starts at {start} s, and the media ends at {end} s");
        // In Matroska too, a seek to a keyframe's own time lands on the keyframe before it.
        if !source.is(Header::is_mp4) {
            let cut = probe::last_keyframe(state, &source, start).await?.unwrap_or(start).max(0.0);
            let duration = length(range.duration)?.map(|it| Time { seconds: it + start - cut });
            (before, after) =
                (after, TimeRange { start: (cut > 0.0).then_some(Time { seconds: cut }), duration });
        }
    }
    let mut job = copier();
    before.add_to(&mut job)?;
    source.add_to(&mut job)?;
    let covers = Covers::read(state, &mut job, &source, muxer, after.start, &[]).await?;
    after.add_to(&mut job)?;
    let streams = add_streams(state, &mut job, &source, muxer, false, &[])?;
    covers.add_to(&mut job, streams);
    if range.start.is_some() {
        // From this tag, MP4 would get a new timecode track that begins where the whole clip did.
        job.args(["-metadata", "timecode=", "-metadata:s", "timecode="]);
    }
    write(state, job, &[source], format, &[MuxOption::AvoidNegativeTimestamps("make_zero".into())]).await
}

pub async fn join(state: &State, media: &[Media], format: ContainerFormat) -> Outcome<Media> {
    let muxer = format.muxer()?;
    let clips = Source::open_all(state, validate::nonempty("media", media)?).await?;
    for (at, clip) in clips.iter().enumerate() {
        if let Some((what, own, first)) = difference(clip, &clips[0]) {
            let problem = format!("clip {at} has the {what} {own}, and clip 0 has {first}");
            return Err(Fault::invalid(problem + ": `concatenate` joins unlike clips"));
        }
    }
    let mut job = copier();
    let folder =
        process::folder(state, &mut job, clips.iter().filter_map(Source::file).collect(), "").await?;
    let list: String = (0..clips.len()).map(|at| format!("file {folder}/{at}\n")).collect();
    let list = job.input_bytes(list, "txt");
    job.args(["-f", "concat", "-safe", "0", "-i", &list]);
    let covers = Covers::read(state, &mut job, &clips[0], muxer, None, &[]).await?;
    // FFmpeg takes chapters from the first input that has any, which would be the one with the covers.
    if chapters::add_input(&mut job, &clips) {
        job.pair("-map_chapters", 1 + covers.inputs());
    }
    let streams = add_streams(state, &mut job, &clips[0], muxer, false, &[])?;
    covers.add_to(&mut job, streams);
    write(state, job, &clips, format, &[]).await
}

/// What differs, and how each clip has it. FFmpeg joins unlike clips without a word, into a file that does not play.
fn difference(clip: &Source, first: &Source) -> Option<(&'static str, String, String)> {
    let shapes = [clip, first].map(|clip| {
        let is_played =
            |it: &&Value| !is_cover(it) && it["codec_type"] != "data" && it["codec_type"] != "attachment";
        let streams: Vec<_> = clip.survey.streams().filter(is_played).collect();
        let mut shape = vec![("number of streams", streams.len().to_string())];
        for stream in streams {
            let has_header = NEED_THEIR_HEADER.iter().any(|it| stream["codec_name"] == *it);
            let keys = SHAPE.into_iter().filter(|key| *key != HEADER || has_header);
            shape.extend(keys.map(|key| (key, stream[key].to_string())));
        }
        for picture in clip.survey.pictures().iter().filter(|it| !it.is_cover) {
            let Orientation { clockwise, mirrored } = picture.orientation;
            shape.push(("rotation", format!("{clockwise}°{}", if mirrored { " mirrored" } else { "" })));
            shape.push(("pixel shape", format!("{:.2}", picture.pixel_shape.unwrap_or(1.0))));
            shape.push(("dynamic range", picture.hdr.as_ref().map_or("SDR", |it| &it.transfer).into()));
        }
        shape
    });
    let [own, first] = shapes;
    own.into_iter().zip(first).find(|(own, first)| own != first).map(|(own, first)| (own.0, own.1, first.1))
}

/// Refuses to copy a picture into a format in which it would lie on its side.
pub fn check_upright(picture: &Picture, format: &str) -> Outcome {
    ensure!(
        picture.orientation == Orientation::default() || !NEVER_TURNED.contains(&format),
        "the video is stored turned or mirrored, and {format} cannot say so: encode it, or copy it to mp4 or matroska"
    );
    Ok(())
}

/// Maps each stream of input 0 that the format can hold, apart from covers.
/// Data, such as a camera's positions, is right only while the timeline `is_whole`.
fn add_streams(
    state: &State,
    job: &mut Job,
    source: &Source,
    format: &str,
    is_whole: bool,
    options: &[MuxOption],
) -> Outcome<Counts> {
    source.survey.pictures().iter().filter(|it| !it.is_cover).try_for_each(|it| check_upright(it, format))?;
    let mut kinds = vec![];
    for stream in source.survey.streams().filter(|stream| !is_cover(stream)) {
        let [kind, codec, tag] = ["codec_type", "codec_name", "codec_tag_string"]
            .map(|key| stream[key].as_str().unwrap_or_default());
        let index = number::<u64>(&stream["index"]).unwrap_or_default();
        let encoder = match kind {
            // The muxer makes these anew, from the timecode tag and from the chapters.
            "data" if matches!(tag, "tmcd" | "text") => continue,
            "data" if !is_whole => continue,
            _ if location::is_track(stream) && !location::is_kept(options) => {
                state.warn(format!(
                    "stream {index} ({kind}) is left out, since it may tell where the video was taken: \
                     `remux` with `KeepLocation` keeps it"
                ));
                continue;
            }
            "data" if tag == "gpmd" => matches!(format, "mp4" | "mov").then_some("copy"),
            "data" => (!codec.is_empty() && format == "mpegts").then_some("copy"),
            "attachment" => (format == "matroska").then_some("copy"),
            "subtitle" if TEXT_SUBTITLES.contains(&codec) => Some(text_encoder(codec, format)),
            _ => (!codec.is_empty()).then_some("copy"),
        };
        let Some(encoder) = encoder else {
            state
                .warn(format!("stream {index} ({kind}) is left out, since FFmpeg cannot put it in {format}"));
            continue;
        };
        job.pair("-map", format_args!("0:{index}")).pair(&format!("-c:{}", kinds.len()), encoder);
        kinds.push(kind);
    }
    ensure!(!kinds.is_empty(), "the media has no stream that {format} can hold");
    let count = |kind: &str| kinds.iter().filter(|it| **it == kind).count();
    Ok(Counts { videos: count("video"), attachments: count("attachment") })
}

/// Each container has its own way to store the same text.
fn text_encoder(codec: &str, format: &str) -> &'static str {
    match format {
        "mp4" | "mov" | "ipod" if codec != "mov_text" => "mov_text",
        "webm" if codec != "webvtt" => "webvtt",
        "matroska" if codec == "mov_text" => "subrip",
        _ => "copy",
    }
}

/// AVI and MPEG program streams give some packets no time, and other formats need one for each.
fn copier() -> Job {
    let mut job = process::ffmpeg();
    job.args(["-fflags", "+genpts"]);
    job
}

async fn write(
    state: &State,
    mut job: Job,
    sources: &[Source],
    format: ContainerFormat,
    options: &[MuxOption],
) -> Outcome<Media> {
    location::settle(&mut job, sources, options);
    let output = OutputMode::SingleFile.write(&mut job, &format, options, &Tags::new())?;
    Ok(Media { content: process::run(state, job).await?.file(&output)? })
}
