//! Several files to one: in turn, or side by side.

use rex::prelude::*;

use crate::basics::{MediaKind, Rational, StreamRef};
use crate::convert::Encoding;
use crate::encoder::StreamEncoding;
use crate::filter::audio::AudioFilter;
use crate::filter::video::{ScaleFilter, VideoFilter};
use crate::filter::{FilterChain, FilterGraph, FilterPad, MediaFilter};
use crate::input::MediaInput;
use crate::program::{MediaProgram, OutputStream, StreamSource};

/// What is joined, and how clips are first made alike. Their pictures must end up the same size.
#[derive(Rex)]
pub struct ConcatSpec {
    /// Joins each clip's first video stream.
    #[rex(default = true)]
    video: bool,
    /// Joins each clip's first audio stream.
    #[rex(default = true)]
    audio: bool,
    /// Resizes each clip.
    normalize_video: Option<ScaleFilter>,
    /// Gives each clip this frame rate.
    normalize_video_frame_rate: Option<Rational>,
    /// Gives each clip this pixel format.
    normalize_video_pixel_format: Option<String>,
    /// Gives each clip this sample rate, in Hz.
    normalize_audio_rate: Option<u64>,
    /// Gives each clip this channel layout.
    normalize_audio_channel_layout: Option<String>,
}

/// Streams of one file, for `mux` to take.
#[derive(Rex)]
pub struct MuxMapping {
    /// Which file, from 0.
    input: u64,
    /// Which kind of stream.
    #[rex(default = MediaKind::Video)]
    kind: MediaKind,
    /// Which stream of that kind, from 0. `None` is all of them.
    stream_index: Option<u64>,
    /// Keeps it as it is, instead of using the encoding's entry for its kind.
    #[rex(default = true)]
    copy: bool,
}

impl ConcatSpec {
    pub fn program(&self, clips: Vec<Media>, encoding: Encoding) -> Outcome<MediaProgram> {
        ensure!(clips.len() >= 2, "it takes at least two clips to concatenate");
        ensure!(self.video || self.audio, "neither video nor audio is asked for");
        ensure!(
            encoding.subtitle.is_none(),
            "subtitles cannot be concatenated, so encoding.subtitle must be None"
        );
        let (mut kinds, mut streams) = (vec![], vec![]);
        for (kind, wanted) in [(MediaKind::Video, self.video), (MediaKind::Audio, self.audio)] {
            let (name, encoder) = (kind.keyword().to_owned(), encoding.of(&kind));
            ensure!(
                wanted == encoder.is_some(),
                "encoding.{name} must be given exactly when spec.{name} is true"
            );
            streams.extend(encoder.map(|it| OutputStream::new(StreamSource::Filter(name), it)));
            kinds.extend(wanted.then_some(kind));
        }
        let parts = (0..clips.len()).flat_map(|clip| kinds.iter().map(move |kind| (clip, kind)));
        let mut chains: Vec<_> = parts.map(|(clip, kind)| self.prepare(clip, kind)).collect();
        chains.push(FilterChain {
            inputs: chains.iter().map(|chain| FilterPad::Link(chain.outputs[0].clone())).collect(),
            filters: vec![MediaFilter::Concat(clips.len() as u64, self.video.into(), self.audio.into())],
            outputs: kinds.iter().map(|kind| kind.keyword().into()).collect(),
        });
        let inputs = clips.into_iter().map(MediaInput::from).collect();
        Ok(MediaProgram { inputs, filters: FilterGraph { chains }, outputs: vec![encoding.output(streams)] })
    }

    /// FFmpeg begins each input at time 0 by itself. `setpts` would put sound out of step, and lose a frame.
    fn prepare(&self, clip: usize, kind: &MediaKind) -> FilterChain {
        let (mut filters, unchanged) = match kind {
            MediaKind::Video => (self.video_filters(), "null"),
            _ => (self.audio_filters(), "anull"),
        };
        filters.push(MediaFilter::Custom(unchanged.into(), vec![]));
        FilterChain {
            inputs: vec![FilterPad::Input(StreamRef::first(clip, kind.clone()))],
            filters,
            outputs: vec![format!("{}{clip}", kind.keyword())],
        }
    }

    fn video_filters(&self) -> Vec<MediaFilter> {
        // Stretching gives each clip pixels of its own shape, which the concat filter refuses.
        let stretches = |it: &&ScaleFilter| it.width > 0 && it.height > 0 && !it.preserve_aspect_ratio;
        let square = VideoFilter::SetSampleAspectRatio(Rational { numerator: 1, denominator: 1 });
        let filters = [
            self.normalize_video.clone().map(VideoFilter::Scale),
            self.normalize_video.as_ref().filter(stretches).map(|_| square),
            self.normalize_video_frame_rate.map(VideoFilter::FrameRate),
            self.normalize_video_pixel_format.clone().map(VideoFilter::PixelFormat),
        ];
        filters.into_iter().flatten().map(MediaFilter::Video).collect()
    }

    fn audio_filters(&self) -> Vec<MediaFilter> {
        let filters = [
            self.normalize_audio_rate.map(AudioFilter::Resample),
            self.normalize_audio_channel_layout.clone().map(AudioFilter::ChannelLayout),
        ];
        filters.into_iter().flatten().map(MediaFilter::Audio).collect()
    }
}

pub fn mux(media: Vec<Media>, mappings: &[MuxMapping], encoding: Encoding) -> Outcome<MediaProgram> {
    validate::nonempty("media", &media)?;
    let streams = validate::nonempty("mappings", mappings)?.iter().map(|mapping| {
        let MuxMapping { input, kind, stream_index, copy } = mapping;
        kind.letter()?;
        let encoder = if *copy { Some(StreamEncoding::Copy(kind.clone())) } else { encoding.of(kind) };
        let missing =
            || format!("the encoding has no entry for {}: add one, or copy the stream", kind.keyword());
        let source = StreamRef { input: *input, kind: kind.clone(), index: *stream_index };
        Ok(OutputStream::new(StreamSource::Input(source), encoder.ok_or_else(|| Fault::invalid(missing()))?))
    });
    let streams = streams.collect::<Outcome<_>>()?;
    let inputs = media.into_iter().map(MediaInput::from).collect();
    Ok(MediaProgram { inputs, filters: FilterGraph::default(), outputs: vec![encoding.output(streams)] })
}
