//! What `probe` reports, and how it is read from ffprobe's JSON.

use std::collections::BTreeMap;
use std::str::FromStr;

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{MediaKind, Tags};
use crate::picture::Picture;

/// The file as a whole.
#[derive(Rex)]
pub struct FormatInfo {
    /// The names of its demuxer, such as `"matroska,webm"`.
    format_name: String,
    /// The same, for a person.
    format_long_name: String,
    /// Its first timestamp, in seconds.
    start_time: Option<f64>,
    /// In seconds.
    duration: Option<f64>,
    /// In bytes.
    size: Option<u64>,
    /// In bits a second.
    bit_rate: Option<u64>,
    /// How sure FFmpeg is of the format, up to 100.
    probe_score: Option<u64>,
    /// Its metadata.
    tags: Tags,
}

/// One stream. What the file does not say is `None` or empty.
#[derive(Rex)]
pub struct StreamInfo {
    /// Its place among all streams, from 0.
    index: u64,
    /// What it holds.
    kind: MediaKind,
    /// Such as `"h264"`.
    codec_name: String,
    /// The same, for a person.
    codec_long_name: String,
    /// Such as `"High"`.
    profile: Option<String>,
    /// The container's code for the codec, such as `"avc1"`.
    codec_tag: Option<String>,
    /// In pixels, before any rotation.
    width: Option<u64>,
    /// In pixels, before any rotation.
    height: Option<u64>,
    /// How far a player turns the picture clockwise, in degrees: 90 or 270 for a phone that was held upright.
    rotation: u64,
    /// Whether a player swaps left and right, after turning it.
    mirrored: bool,
    /// In pixels, as a player shows it: turned, and stretched until its pixels are square.
    display_width: Option<u64>,
    /// In pixels, as a player shows it.
    display_height: Option<u64>,
    /// Whether its brightness is on the PQ or the HLG curve.
    hdr: bool,
    /// Such as `"yuv420p"`.
    pixel_format: Option<String>,
    /// The shape of a pixel, such as `"1:1"`.
    sample_aspect_ratio: Option<String>,
    /// The shape of the picture before any rotation, such as `"16:9"`.
    display_aspect_ratio: Option<String>,
    /// The average, such as `"25/1"`. Audio has `"0/0"`.
    frame_rate: Option<String>,
    /// In Hz.
    sample_rate: Option<u64>,
    /// How many audio channels.
    channels: Option<u64>,
    /// Such as `"stereo"`.
    channel_layout: Option<String>,
    /// In bits a second.
    bit_rate: Option<u64>,
    /// Its first timestamp, in seconds.
    start_time: Option<f64>,
    /// In seconds.
    duration: Option<f64>,
    /// From the header, or else from `count_frames`.
    frame_count: Option<u64>,
    /// From `count_packets`.
    packet_count: Option<u64>,
    /// The `language` tag.
    language: Option<String>,
    /// Flags such as `default` and `forced`.
    disposition: BTreeMap<String, bool>,
    /// Its metadata.
    tags: Tags,
}

/// A named part of the timeline.
#[derive(Rex)]
pub struct ChapterInfo {
    /// The file's number for it.
    id: u64,
    /// In seconds.
    start: f64,
    /// In seconds.
    end: f64,
    /// Its metadata, such as `title`.
    tags: Tags,
}

/// Streams that belong together, as a channel of a broadcast does.
#[derive(Rex)]
pub struct ProgramInfo {
    /// The file's number for it.
    id: u64,
    /// The `index` of each of its streams.
    stream_indices: Vec<u64>,
    /// Its metadata.
    tags: Tags,
}

/// What is in a file. A section that was not asked for is `None` or empty.
#[derive(Rex)]
pub struct MediaInfo {
    /// The file as a whole.
    format: Option<FormatInfo>,
    /// In the file's order.
    streams: Vec<StreamInfo>,
    /// In the file's order.
    chapters: Vec<ChapterInfo>,
    /// In the file's order.
    programs: Vec<ProgramInfo>,
}

impl MediaInfo {
    pub fn read(json: &Value) -> Self {
        Self {
            format: json.get("format").map(format),
            streams: items(&json["streams"]).map(|it| stream(json, it)).collect(),
            chapters: items(&json["chapters"]).map(chapter).collect(),
            programs: items(&json["programs"]).map(program).collect(),
        }
    }
}

fn format(json: &Value) -> FormatInfo {
    FormatInfo {
        format_name: text(&json["format_name"]).unwrap_or_default(),
        format_long_name: text(&json["format_long_name"]).unwrap_or_default(),
        start_time: number(&json["start_time"]),
        duration: number(&json["duration"]),
        size: number(&json["size"]),
        bit_rate: number(&json["bit_rate"]),
        probe_score: number(&json["probe_score"]),
        tags: texts(&json["tags"]),
    }
}

fn stream(file: &Value, json: &Value) -> StreamInfo {
    use MediaKind::*;
    let kind = text(&json["codec_type"]).unwrap_or_default();
    let known = [Video, Audio, Subtitle, Data, Attachment].into_iter().find(|it| it.keyword() == kind);
    let picture = Picture::read(file, json, 0);
    let (shown_width, shown_height) = picture.shown_size();
    StreamInfo {
        index: number(&json["index"]).unwrap_or_default(),
        kind: known.unwrap_or(Unknown(kind)),
        codec_name: text(&json["codec_name"]).unwrap_or_default(),
        codec_long_name: text(&json["codec_long_name"]).unwrap_or_default(),
        profile: text(&json["profile"]),
        codec_tag: text(&json["codec_tag_string"]),
        width: json.get("width").map(|_| picture.size.0),
        height: json.get("height").map(|_| picture.size.1),
        rotation: picture.orientation.clockwise,
        mirrored: picture.orientation.mirrored,
        display_width: Some(shown_width).filter(|it| *it > 0),
        display_height: Some(shown_height).filter(|it| *it > 0),
        hdr: picture.hdr.is_some(),
        pixel_format: text(&json["pix_fmt"]),
        sample_aspect_ratio: text(&json["sample_aspect_ratio"]),
        display_aspect_ratio: text(&json["display_aspect_ratio"]),
        frame_rate: text(&json["avg_frame_rate"]),
        sample_rate: number(&json["sample_rate"]),
        channels: number(&json["channels"]),
        channel_layout: text(&json["channel_layout"]),
        bit_rate: number(&json["bit_rate"]),
        start_time: number(&json["start_time"]),
        duration: number(&json["duration"]),
        frame_count: number(&json["nb_frames"]).or_else(|| number(&json["nb_read_frames"])),
        packet_count: number(&json["nb_read_packets"]),
        language: text(&json["tags"]["language"]),
        disposition: texts(&json["disposition"]).into_iter().map(|(flag, set)| (flag, set != "0")).collect(),
        tags: texts(&json["tags"]),
    }
}

fn chapter(json: &Value) -> ChapterInfo {
    ChapterInfo {
        // Matroska's are unsigned, and ffprobe prints the upper half of them as negative.
        id: number(&json["id"]).map_or(0, i64::cast_unsigned),
        start: number(&json["start_time"]).unwrap_or_default(),
        end: number(&json["end_time"]).unwrap_or_default(),
        tags: texts(&json["tags"]),
    }
}

fn program(json: &Value) -> ProgramInfo {
    ProgramInfo {
        id: number(&json["program_id"]).unwrap_or_default(),
        stream_indices: items(&json["streams"]).filter_map(|it| number(&it["index"])).collect(),
        tags: texts(&json["tags"]),
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), Into::into))
}

/// ffprobe prints some numbers as strings.
pub fn number<T: FromStr>(value: &Value) -> Option<T> {
    text(value)?.parse().ok()
}

pub fn texts(object: &Value) -> Tags {
    let fields = object.as_object().into_iter().flatten();
    fields.map(|(name, value)| (name.clone(), text(value).unwrap_or_default())).collect()
}
