//! Asking `ffprobe` about a file.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{StreamRef, Tags};
use crate::info::{MediaInfo, items, number, texts};
use crate::input::MediaInput;
use crate::process;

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

/// These fields of each stream.
pub async fn streams(state: &State, input: &MediaInput, fields: &[&str]) -> Outcome<Vec<Value>> {
    let mut job = ffprobe(input)?;
    job.pair("-show_entries", format_args!("stream={}", fields.join(",")));
    Ok(items(&answer(state, job).await?["streams"]).cloned().collect())
}

/// In seconds, if the file says.
pub async fn duration(state: &State, media: Media) -> Outcome<Option<f64>> {
    let mut job = ffprobe(&media.into())?;
    job.pair("-show_entries", "format=duration");
    Ok(number(&answer(state, job).await?["format"]["duration"]))
}

/// The width and height of an image, once it is turned as its EXIF data says.
pub async fn shown_size(state: &State, image: Media) -> Outcome<(u64, u64)> {
    let mut job = ffprobe(&image.into())?;
    job.args(["-select_streams", "v:0", "-read_intervals", "%+#1"]);
    job.pair("-show_entries", "frame=width,height:frame_side_data=rotation");
    let frame = &answer(state, job).await?["frames"][0];
    let is_turned =
        items(&frame["side_data_list"]).any(|it| matches!(it["rotation"].as_i64(), Some(90 | -90)));
    let [width, height] = if is_turned { ["height", "width"] } else { ["width", "height"] };
    number(&frame[width])
        .zip(number(&frame[height]))
        .ok_or_else(|| Fault::invalid("image 0 holds no picture"))
}
