//! Asking `ffprobe` about a file.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{StreamRef, Tags};
use crate::header::Header;
use crate::info::{MediaInfo, items, number, texts};
use crate::process::{self, OnDamage};
use crate::source::Source;
use crate::survey::Survey;

/// In seconds: more than the rounding of ffprobe's times, and less than a frame.
const TOLERANCE: f64 = 0.001;

/// The entries that tell how a photo is turned. Only its decoder reads that.
pub const ORIENTATION: &str = "frame=width,height:frame_side_data=displaymatrix:frame_tags=Orientation";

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

fn ffprobe(source: &Source) -> Outcome<Job> {
    let mut job = process::command("ffprobe");
    source.add_to_probe(job.pair("-of", "json=compact=1"))?;
    Ok(job)
}

async fn answer(state: &State, job: Job) -> Outcome<Value> {
    process::query(state, job).await?.parse()
}

impl ProbeOptions {
    pub async fn probe(&self, state: &State, media: Media) -> Outcome<MediaInfo> {
        let header = Header::read(state, media.content).await?;
        let source = Source::new(state, media.into(), OnDamage::Fail).await?;
        let mut found = source.complete(answer(state, self.job(&source)?).await?);
        if let Some(format) = found.get_mut("format") {
            format["size"] = header.size.into();
        }
        if header.is_heif() {
            name_as_heif(&mut found, &header);
        }
        Ok(MediaInfo::read(&found))
    }

    fn job(&self, source: &Source) -> Outcome<Job> {
        let mut job = ffprobe(source)?;
        job.args(self.detail.keyword().split(' ')).option("-read_intervals", self.read_intervals.as_ref());
        job.flag("-count_frames", self.count_frames).flag("-count_packets", self.count_packets);
        job.pair("-show_data_hash", "crc32")
            .option("-show_entries", source.is(Header::has_exif).then_some(ORIENTATION));
        Ok(job)
    }
}

/// The same job as `probe` with its defaults, so that one run serves all calls on a file.
pub async fn survey(state: &State, source: &Source) -> Outcome<Survey> {
    let job = ProbeOptions::default().job(source)?;
    Ok(Survey(source.complete(process::query_ahead(state, job).await?.parse()?)))
}

/// What was probed is the PNG that the photo was decoded to.
fn name_as_heif(found: &mut Value, header: &Header) {
    if let Some(format) = found.get_mut("format") {
        format["format_name"] = "heif".into();
        format["format_long_name"] = "High Efficiency Image File Format".into();
    }
    if let Some(stream) = found.pointer_mut("/streams/0") {
        let (codec, long_name) = if header.is_avif() { ("av1", "AV1") } else { ("hevc", "H.265 / HEVC") };
        stream["codec_name"] = codec.into();
        stream["codec_long_name"] = long_name.into();
    }
}

impl InspectionQuery {
    pub async fn inspect(&self, state: &State, media: Media) -> Outcome<Vec<InspectionRecord>> {
        let source = Source::new(state, media.into(), OnDamage::Fail).await?;
        let (mut job, section) = (ffprobe(&source)?, self.kind.keyword());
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

/// When the last keyframe that is shown within `seconds` is decoded, counted from the file's beginning.
/// `None` if there is no video.
pub async fn last_keyframe(state: &State, source: &Source, seconds: f64) -> Outcome<Option<f64>> {
    if source.survey.video().is_none() {
        return Ok(None);
    }
    let origin: f64 = number(&source.survey.0["format"]["start_time"]).unwrap_or_default();
    let mut job = ffprobe(source)?;
    job.args(["-select_streams", "V:0", "-show_entries", "packet=pts_time,dts_time,flags"]);
    job.pair("-read_intervals", format_args!("%+{}", seconds + 1.0));
    let found: Value = process::query_ahead(state, job).await?.parse()?;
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
