//! Filter graphs.

pub mod audio;
pub mod graph;
pub mod text;
pub mod video;

use rex::prelude::*;

use crate::basics::{StreamRef, Time, TimeRange, length};
use crate::syntax::{Spell, filter, name};
use audio::AudioFilter;
use video::VideoFilter;

/// An argument of a filter.
#[derive(Clone, Rex)]
#[rex(default)]
pub struct FilterOption {
    /// `None` for one that is known by its position.
    name: Option<String>,
    /// It reaches the filter as written, and needs no escaping.
    value: String,
}

/// Which way a fade goes.
#[derive(Rex)]
pub enum FadeDirection {
    In,
    Out,
}

/// One step of a chain.
#[derive(Rex)]
pub enum MediaFilter {
    /// Changes pictures.
    Video(VideoFilter),
    /// Changes sound.
    Audio(AudioFilter),
    /// Keeps a stretch of video, with its timestamps as they were.
    TrimVideo(TimeRange),
    /// Keeps a stretch of audio, with its timestamps as they were.
    TrimAudio(TimeRange),
    /// Plays parts in turn: how many parts, and how many video and audio streams each has.
    Concat(u64, u64, u64),
    /// Makes this many copies of a video stream.
    SplitVideo(u64),
    /// Makes this many copies of an audio stream.
    SplitAudio(u64),
    /// Adds this many streams together, until the longest ends. With `true` the sum is scaled down to their mean.
    MixAudio(u64, bool),
    /// Puts the channels of this many streams side by side, until the shortest ends.
    MergeAudio(u64),
    /// Dissolves one video into the next: for how long, and from when in the first.
    CrossFadeVideo(Time, Time),
    /// Overlaps the end of one sound and the start of the next by this long. Silence fills a shorter sound.
    /// After another filter, the next sound is the first of the chain's inputs that no filter has taken.
    CrossFadeAudio(Time),
    /// Any of FFmpeg's filters, by name.
    Custom(String, Vec<FilterOption>),
}

/// What a chain reads.
#[derive(Rex)]
pub enum FilterPad {
    /// A stream of an input.
    Input(StreamRef),
    /// The output of another chain, by its label.
    Link(String),
}

/// Filters that feed each other in order.
#[derive(Rex)]
#[rex(default)]
pub struct FilterChain {
    /// What the first filter reads, and then the second sound of each later `CrossFadeAudio`.
    pub inputs: Vec<FilterPad>,
    /// At least one.
    pub filters: Vec<MediaFilter>,
    /// A label for each output of the last filter, of ASCII letters, digits, `_` and `-`.
    pub outputs: Vec<String>,
}

/// The filters between a program's inputs and its outputs.
#[derive(Rex)]
#[rex(default)]
pub struct FilterGraph {
    /// In any order.
    pub chains: Vec<FilterChain>,
}

/// Filters as one chain, which does nothing if there are none.
pub fn join(filters: Vec<String>) -> String {
    if filters.is_empty() { "null".into() } else { filters.join(",") }
}

impl MediaFilter {
    /// FFmpeg's name for a filter that the workflow names, and for `Deinterlace`.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Custom(name, _)
            | Self::Video(VideoFilter::Custom(name, _))
            | Self::Audio(AudioFilter::Custom(name, _)) => Some(name),
            Self::Video(VideoFilter::Deinterlace) => Some("yadif"),
            _ => None,
        }
    }

    pub async fn spell(&self, state: &State, job: &mut Job) -> Outcome<String> {
        match self {
            Self::Video(video) => video.spell(state, job).await,
            Self::Audio(audio) => audio.spell(),
            Self::TrimVideo(range) => trim("trim", *range),
            Self::TrimAudio(range) => trim("atrim", *range),
            Self::Concat(parts, video, audio) => {
                filter("concat", &[("n", parts), ("v", video), ("a", audio)])
            }
            Self::SplitVideo(copies) => filter("split", &[("outputs", copies)]),
            Self::SplitAudio(copies) => filter("asplit", &[("outputs", copies)]),
            Self::MixAudio(count, mean) => filter("amix", &[("inputs", count), ("normalize", mean)]),
            Self::MergeAudio(count) => filter("amerge", &[("inputs", count)]),
            Self::CrossFadeVideo(time, offset) => {
                filter("xfade", &[("duration", &time.length()?), ("offset", offset)])
            }
            Self::CrossFadeAudio(time) => filter("acrossfade", &[("duration", &time.length()?)]),
            Self::Custom(name, options) => custom(name, options),
        }
    }
}

/// `name` is `trim` or `atrim`.
pub fn trim(name: &str, range: TimeRange) -> Outcome<String> {
    filter(name, &[("start", &range.start), ("duration", &length(range.duration)?)])
}

/// A filter, or a bitstream filter, that the workflow names.
pub fn custom(filter_name: &str, options: &[FilterOption]) -> Outcome<String> {
    let options = options.iter().map(|option| {
        let key = option.name.as_deref().map_or(Ok(""), |key| name("a filter option's name", key))?;
        Ok((key, &option.value as &dyn Spell))
    });
    filter(filter_name, &options.collect::<Outcome<Vec<_>>>()?)
}
