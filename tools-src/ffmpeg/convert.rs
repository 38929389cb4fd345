//! One source, changed by a list of operations, to one output.

use rex::prelude::*;

use crate::basics::{ContainerFormat, MediaKind, Tags, TimeRange};
use crate::cover::{Counts, Covers};
use crate::encoder::{AudioEncoding, StreamEncoding, SubtitleEncoding, VideoEncodeOption, VideoEncoding};
use crate::filter::audio::AudioFilter;
use crate::filter::video::VideoFilter;
use crate::filter::{MediaFilter, join};
use crate::input::{MediaInput, MediaSource};
use crate::output::{MuxOption, OutputMode};
use crate::process::{self, OnDamage};
use crate::program::{MediaOutput, OutputStream};
use crate::source::Source;
use crate::target::Target;
use crate::{copy, ending, location};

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
    /// Takes this one of the video streams, from 0, with cover art after all video.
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
    /// `None` if it is left out.
    encoder: Option<StreamEncoding>,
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

    fn tracks(&mut self) -> [(MediaKind, &mut Track); 3] {
        let Self { video, audio, subtitles, .. } = self;
        [(MediaKind::Video, video), (MediaKind::Audio, audio), (MediaKind::Subtitle, subtitles)]
    }

    fn check_ending(&mut self, source: &MediaSource, options: &[MuxOption]) -> Outcome {
        let mut endless = vec![];
        for (kind, track) in self.tracks().iter().filter(|(_, track)| track.encoder.is_some()) {
            endless.push(ending::after_filters(vec![source.generates_endless(kind)], &track.filters)?);
        }
        ensure!(!endless.is_empty(), "video, audio and subtitles are all left out");
        // A generator has one stream, so the other kinds are absent and cannot be the shortest.
        ending::check_output(&[endless.contains(&true) && self.trim.duration.is_none()], options)
    }

    /// The cover of a song stays a cover, unless the workflow asks for something to be made of it.
    fn leaves_a_cover_alone(&self, format: &str) -> bool {
        let Track { selected, filters, encoder, .. } = &self.video;
        let makes_an_image =
            encoder.as_ref().and_then(|it| Target::of(it, format)).is_some_and(|it| it.is_image());
        selected.is_none() && filters.is_empty() && !makes_an_image && self.audio.encoder.is_some()
    }
}

/// The files of the output, of which there is at least one.
pub async fn convert(
    state: &State,
    source: MediaSource,
    operations: Vec<MediaOperation>,
    mut encoding: Encoding,
    mode: OutputMode,
    on_damage: OnDamage,
) -> Outcome<Vec<Hash>> {
    let mut changes = Changes::of(operations)?;
    for (kind, track) in changes.tracks() {
        track.encoder = encoding.of(&kind).filter(|_| !track.is_dropped);
    }
    changes.check_ending(&source, &encoding.options)?;
    let format = mode.container(&encoding.format)?;
    let source = Source::new(state, MediaInput { source, options: vec![] }, on_damage).await?;
    let source = source.surveyed(state).await?;
    let mut job = process::ffmpeg();
    if on_damage == OnDamage::Salvage {
        // A decoder makes what it can of half a packet. Copied, it would be damage in the result.
        let copies =
            changes.tracks().iter().any(|(_, it)| it.encoder.as_ref().is_some_and(StreamEncoding::is_copy));
        job.pair("-max_error_rate", 1).option("-fflags", copies.then_some("+discardcorrupt"));
    }
    source.add_to(&mut job)?;

    // The segment muxer has no codecs of its own, so FFmpeg would choose no streams for it.
    let mut is_mapped = matches!(mode, OutputMode::SegmentedFiles(_))
        || changes.tracks().iter().any(|(_, track)| track.selected.is_some());
    let picture = match is_mapped {
        true => source.survey.picture(changes.video.selected.unwrap_or(0)),
        false => source.survey.best_picture(),
    };
    let start = MuxOption::start(&encoding.options).or(changes.trim.start);
    let mut covers = Covers::default();
    if changes.video.encoder.is_some() && picture.is_cover && changes.leaves_a_cover_alone(format) {
        changes.video.encoder = None;
        if !is_mapped {
            changes.audio.selected = source.survey.best_sound();
            is_mapped = true;
        }
        let ends_with_cover = encoding.options.iter().any(|it| matches!(it, MuxOption::Shortest));
        if matches!(mode, OutputMode::SingleFile) && !ends_with_cover {
            covers = Covers::read(state, &mut job, &source, format, start, &encoding.options).await?;
        }
    }
    if changes.video.selected.is_some() || source.survey.video().is_some() {
        changes.video.selected = Some(picture.number);
    }

    let is_cut = start.is_some() || changes.trim.duration.is_some();
    for (kind, track) in changes.tracks() {
        let letter = kind.letter()?;
        let Some(encoder) = &track.encoder else {
            job.flag(&format!("-{letter}n"), kind != MediaKind::Video || covers.inputs() == 0);
            continue;
        };
        let index = track.selected.map_or("0?".into(), |index| index.to_string());
        job.option("-map", is_mapped.then(|| format!("0:{letter}:{index}")));
        let mut filters = vec![];
        for filter in &track.filters {
            filters.push(filter.spell(state, &mut job).await?);
        }
        if let Some(target) = Target::of(encoder, format).map(|it| it.after(&track.filters)) {
            let mut before = target.prepare(&picture);
            if is_cut && picture.is_variable && !target.has_rate {
                // A cut would drop a frame that is being held, or keep it for too long.
                before.extend(picture.steady_rate().map(|rate| picture.at_rate(&rate, None)).transpose()?);
            }
            filters = [before, filters, target.finish(&picture, "end")].concat();
            target.add_options(&mut job, &picture, ":v");
        } else if kind == MediaKind::Video {
            copy::check_upright(&picture, format)?;
        }
        job.option(&format!("-filter:{letter}"), (!filters.is_empty()).then(|| join(filters)));
        mode.encode(&mut job, encoder, &format!(":{letter}"))?;
    }
    covers.add_to(&mut job, Counts::default());
    changes.trim.add_to(job.arg("-dn"))?;
    location::settle(&mut job, &[source], &encoding.options);
    changes.tags.append(&mut encoding.metadata);
    let output = mode.write(&mut job, &encoding.format, &encoding.options, &changes.tags)?;
    Ok(process::run_with(state, job, on_damage).await?.files(&output)?.to_vec())
}
