//! Asking `ffprobe` about a file.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{StreamRef, Tags};
use crate::info::{MediaInfo, items, number, texts};
use crate::input::MediaInput;
use crate::process;

/// In seconds: more than the rounding of ffprobe's times, and less than a frame.
const TOLERANCE: f64 = 0.001;

/// Which sections of a `MediaInfo` are filled.
#[derive(Rex)]
pub enum ProbeDetail {
    #[rex(keyword = "-show_format")]
    Container,
    #[rex(keyword = "-show_streams")]
    Streams,
    #[rex(keyword = "-show_chapters")]
    Chapters,
    #[rex(keyword = "-show_programs")]
    Programs,
    #[rex(keyword = "-show_format -show_streams -show_chapters -show_programs")]
    All,
}

/// What `probe` finds out.
#[derive(Rex)]
pub struct ProbeOptions {
    /// Which sections.
    #[rex(default = ProbeDetail::All)]
    detail: ProbeDetail,
    /// Decodes the file, to count frames where its header does not give their number.
    count_frames: bool,
    /// Reads the file, to count packets.
    count_packets: bool,
    /// What to count in, in ffprobe's syntax: `"10%+5"` is five seconds from the tenth.
    read_intervals: Option<String>,
}

/// What `inspect` lists.
#[derive(Rex)]
pub enum InspectionKind {
    /// Compressed data, as it is stored.
    #[rex(keyword = "packet")]
    Packets,
    /// Decoded pictures and sound.
    #[rex(keyword = "frame")]
    Frames,
}

/// What `inspect` finds out.
#[derive(Rex)]
pub struct InspectionQuery {
    /// Packets or frames.
    #[rex(default = InspectionKind::Packets)]
    kind: InspectionKind,
    /// Only of these streams. Its `input` is ignored.
    stream: Option<StreamRef>,
    /// Only of these parts, in ffprobe's syntax: `"%+#10"` is the first ten packets.
    read_intervals: Option<String>,
    /// The fields wanted, such as `"pts_time"` and `"size"`. None at all means every one.
    entries: Vec<String>,
}

/// One packet or frame.
#[derive(Rex)]
pub struct InspectionRecord {
    /// ffprobe's fields as text. Lists and objects are compact JSON.
    fields: Tags,
}

fn ffprobe(input: &MediaInput) -> Outcome<Job> {
    let mut job = process::command("ffprobe");
    input.add_to_probe(job.pair("-of", "json=compact=1"))?;
    Ok(job)
}

async fn answer(state: &State, job: Job) -> Outcome<Value> {
    process::query(state, job).await?.parse()
}

impl ProbeOptions {
    pub async fn probe(&self, state: &State, media: Media) -> Outcome<MediaInfo> {
        let mut job = ffprobe(&media.into())?;
        job.args(self.detail.keyword().split(' ')).option("-read_intervals", self.read_intervals.as_ref());
        job.flag("-count_frames", self.count_frames).flag("-count_packets", self.count_packets);
        Ok(MediaInfo::read(&answer(state, job).await?))
    }
}

impl InspectionQuery {
    pub async fn inspect(&self, state: &State, media: Media) -> Outcome<Vec<InspectionRecord>> {
        let (mut job, section) = (ffprobe(&media.into())?, self.kind.keyword());
        self.entries.iter().try_for_each(|entry| validate::word("an entry", entry, "_").map(drop))?;
        match self.entries.is_empty() {
            true => job.arg(format_args!("-show_{section}s")),
            false => job.pair("-show_entries", format_args!("{section}={}", self.entries.join(","))),
        };
        job.option("-select_streams", self.stream.as_ref().map(StreamRef::within_input).transpose()?);
        job.option("-read_intervals", self.read_intervals.as_ref());
        let record = |item| {
            let mut fields = texts(item);
            // ffprobe adds the sections inside, such as side data, whether or not they are asked for.
            fields.retain(|name, _| self.entries.is_empty() || self.entries.contains(name));
            InspectionRecord { fields }
        };
        Ok(items(&answer(state, job).await?[format!("{section}s")]).map(record).collect())
    }
}

/// What `-show_entries` gives for these entries.
pub async fn entries(state: &State, input: &MediaInput, entries: &str) -> Outcome<Value> {
    let mut job = ffprobe(input)?;
    job.pair("-show_entries", entries).pair("-show_data_hash", "crc32");
    answer(state, job).await
}

/// When the last keyframe that is shown within `seconds` is decoded, counted from the file's beginning
/// at `origin`. `None` if there is no video.
pub async fn last_keyframe(state: &State, media: Media, origin: f64, seconds: f64) -> Outcome<Option<f64>> {
    let mut job = ffprobe(&media.into())?;
    job.args(["-select_streams", "V:0", "-show_entries", "packet=pts_time,dts_time,flags"]);
    job.pair("-read_intervals", format_args!("%+{}", seconds + 1.0));
    let found = answer(state, job).await?;
    let keyframes =
        items(&found["packets"]).filter(|it| it["flags"].as_str().is_some_and(|it| it.starts_with('K')));
    let times = keyframes.filter_map(|it| {
        let decoded: f64 = number(&it["dts_time"]).or_else(|| number(&it["pts_time"]))?;
        Some((number(&it["pts_time"]).unwrap_or(decoded) - origin, decoded - origin))
    });
    // The first one counts even if it is shown later.
    Ok(times
        .reduce(|last, next| if next.0 <= seconds + TOLERANCE { next } else { last })
        .map(|it| it.1 - TOLERANCE))
}
