//! One source, changed by a list of operations, to one output.

use rex::prelude::*;

use crate::basics::{ContainerFormat, MediaKind, Tags, TimeRange};
use crate::encoder::{AudioEncoding, StreamEncoding, SubtitleEncoding, VideoEncodeOption, VideoEncoding};
use crate::filter::MediaFilter;
use crate::filter::audio::AudioFilter;
use crate::filter::video::VideoFilter;
use crate::input::MediaSource;
use crate::output::{MuxOption, OutputMode};
use crate::program::{MediaOutput, OutputStream};
use crate::{ending, process};

/// One change to a source. Filters apply in list order.
///
/// FFmpeg picks the best stream of each kind. Once any is selected, the other kinds take their first.
#[derive(Rex)]
pub enum MediaOperation {
    /// Keeps a stretch of the result. It cuts after all filters, wherever it stands.
    Trim(TimeRange),
    /// Filters the video.
    Video(VideoFilter),
    /// Filters the audio.
    Audio(AudioFilter),
    DropVideo,
    DropAudio,
    DropSubtitles,
    /// Takes this one of the video streams, from 0.
    SelectVideoStream(u64),
    /// Takes this one of the audio streams, from 0.
    SelectAudioStream(u64),
    /// Takes this one of the subtitle streams, from 0.
    SelectSubtitleStream(u64),
    /// A tag's key and value. The encoding's `metadata` has the last word.
    SetOutputMetadata(String, String),
}

/// How a file is written. The default is an MP4 of H.264 and AAC that plays nearly everywhere.
#[derive(Rex)]
pub struct Encoding {
    /// The kind of file.
    pub format: ContainerFormat,
    /// `None` leaves video out.
    #[rex(default = Some(VideoEncoding {
        options: vec![VideoEncodeOption::PixelFormat("yuv420p".into())],
        ..VideoEncoding::default()
    }))]
    pub video: Option<VideoEncoding>,
    /// `None` leaves audio out.
    #[rex(default = Some(AudioEncoding::default()))]
    pub audio: Option<AudioEncoding>,
    /// `None` leaves subtitles out.
    pub subtitle: Option<SubtitleEncoding>,
    /// Applied in order.
    pub options: Vec<MuxOption>,
    /// The tags of the whole file, such as `title`.
    pub metadata: Tags,
}

impl Encoding {
    pub fn of(&self, kind: &MediaKind) -> Option<StreamEncoding> {
        match kind {
            MediaKind::Video => self.video.clone().map(StreamEncoding::Video),
            MediaKind::Audio => self.audio.clone().map(StreamEncoding::Audio),
            MediaKind::Subtitle => self.subtitle.clone().map(StreamEncoding::Subtitle),
            _ => None,
        }
    }

    /// One file of these streams.
    pub fn output(self, streams: Vec<OutputStream>) -> MediaOutput {
        let Self { format, options, metadata, .. } = self;
        MediaOutput { format, mode: OutputMode::SingleFile, streams, options, metadata }
    }
}

/// What the operations ask of one kind of stream.
#[derive(Default)]
struct Track {
    is_dropped: bool,
    selected: Option<u64>,
    filters: Vec<MediaFilter>,
}

/// The operations, sorted by what they act on.
#[derive(Default)]
struct Changes {
    video: Track,
    audio: Track,
    subtitles: Track,
    trim: TimeRange,
    tags: Tags,
}

impl Changes {
    fn of(operations: Vec<MediaOperation>) -> Outcome<Self> {
        let mut all = Self::default();
        for operation in operations {
            match operation {
                MediaOperation::Trim(TimeRange { start, duration }) => {
                    all.trim = TimeRange {
                        start: start.or(all.trim.start),
                        duration: duration.or(all.trim.duration),
                    };
                }
                MediaOperation::Video(VideoFilter::Overlay(_)) => {
                    return Err(Fault::invalid(
                        "Overlay takes two videos, so it needs the graph of `render`",
                    ));
                }
                MediaOperation::Video(filter) => all.video.filters.push(MediaFilter::Video(filter)),
                MediaOperation::Audio(filter) => all.audio.filters.push(MediaFilter::Audio(filter)),
                MediaOperation::DropVideo => all.video.is_dropped = true,
                MediaOperation::DropAudio => all.audio.is_dropped = true,
                MediaOperation::DropSubtitles => all.subtitles.is_dropped = true,
                MediaOperation::SelectVideoStream(index) => all.video.selected = Some(index),
                MediaOperation::SelectAudioStream(index) => all.audio.selected = Some(index),
                MediaOperation::SelectSubtitleStream(index) => all.subtitles.selected = Some(index),
                MediaOperation::SetOutputMetadata(key, value) => all.tags.extend([(key, value)]),
            }
        }
        Ok(all)
    }
}

/// The files of the output, of which there is at least one.
pub async fn convert(
    state: &State,
    source: MediaSource,
    operations: Vec<MediaOperation>,
    mut encoding: Encoding,
    mode: OutputMode,
) -> Outcome<Vec<Hash>> {
    let Changes { video, audio, subtitles, trim, mut tags } = Changes::of(operations)?;
    let tracks = [(MediaKind::Video, video), (MediaKind::Audio, audio), (MediaKind::Subtitle, subtitles)];
    // The segment muxer has no codecs of its own, so FFmpeg would choose no streams for it.
    let is_mapped =
        matches!(mode, OutputMode::SegmentedFiles(_)) || tracks.iter().any(|it| it.1.selected.is_some());
    let mut job = process::ffmpeg();
    source.add_to(&mut job)?;
    let mut endless = vec![];
    for (kind, track) in &tracks {
        let letter = kind.letter()?;
        let Some(encoder) = encoding.of(kind).filter(|_| !track.is_dropped) else {
            job.arg(format_args!("-{letter}n"));
            continue;
        };
        let index = track.selected.map_or("0?".into(), |index| index.to_string());
        job.option("-map", is_mapped.then(|| format!("0:{letter}:{index}")));
        let filters = crate::filter::chain(state, &mut job, &track.filters).await?;
        job.option(&format!("-filter:{letter}"), Some(filters).filter(|all| !all.is_empty()));
        mode.encode(&mut job, &encoder, &format!(":{letter}"))?;
        endless.push(ending::after_filters(vec![source.generates_endless(kind)], &track.filters)?);
    }
    ensure!(!endless.is_empty(), "video, audio and subtitles are all left out");
    if trim.duration.is_none() {
        // A generator has one stream, so the other kinds are absent and cannot be the shortest.
        ending::check_output(&[endless.contains(&true)], &encoding.options)?;
    }
    trim.add_to(job.arg("-dn"))?;
    tags.append(&mut encoding.metadata);
    let output = mode.write(&mut job, &encoding.format, &encoding.options, &tags)?;
    Ok(process::run(state, job).await?.files(&output)?.to_vec())
}
