//! A whole run of `ffmpeg`: inputs, a filter graph, and outputs whose streams are all named.

use rex::prelude::*;

use crate::basics::{ContainerFormat, StreamRef, Tags};
use crate::encoder::{StreamEncoding, VideoEncoding};
use crate::filter::FilterGraph;
use crate::input::MediaInput;
use crate::output::{MuxOption, OutputMode};
use crate::syntax;

/// Where a stream of an output comes from.
#[derive(Clone, Rex)]
pub enum StreamSource {
    /// Straight from an input.
    Input(StreamRef),
    /// The output of a chain, by its label.
    Filter(String),
}

/// What a stream is for, as told to a player.
#[derive(Rex)]
#[rex(keywords = "snake")]
pub enum StreamDisposition {
    Default,
    Dub,
    Original,
    #[rex(keyword = "comment")]
    Commentary,
    Lyrics,
    Karaoke,
    Forced,
    HearingImpaired,
    VisualImpaired,
    CleanEffects,
    /// Cover art.
    #[rex(keyword = "attached_pic")]
    AttachedPicture,
    TimedThumbnails,
    /// Any other of FFmpeg's, such as `"captions"`.
    #[rex(verbatim)]
    Other(String),
}

/// One stream of an output.
#[derive(Rex)]
pub struct OutputStream {
    /// Where it comes from. If that is several streams, the other fields hold for each.
    #[rex(default = StreamSource::Input(StreamRef::default()))]
    pub source: StreamSource,
    /// How it is written.
    #[rex(default = StreamEncoding::Video(VideoEncoding::default()))]
    pub encoding: StreamEncoding,
    /// Its tags, such as `language`.
    pub metadata: Tags,
    /// With none, FFmpeg chooses. A format keeps only those that it has room for.
    pub dispositions: Vec<StreamDisposition>,
}

/// One output of a program.
#[derive(Rex)]
pub struct MediaOutput {
    /// The kind of file.
    pub format: ContainerFormat,
    /// One file, or several.
    #[rex(default = OutputMode::SingleFile)]
    pub mode: OutputMode,
    /// At least one, in order.
    pub streams: Vec<OutputStream>,
    /// Applied in order.
    pub options: Vec<MuxOption>,
    /// The tags of the whole file, such as `title`.
    pub metadata: Tags,
}

/// All that one run of `ffmpeg` does.
#[derive(Rex)]
#[rex(default)]
pub struct MediaProgram {
    /// At least one, numbered from 0.
    pub inputs: Vec<MediaInput>,
    /// What happens between inputs and outputs.
    pub filters: FilterGraph,
    /// At least one.
    pub outputs: Vec<MediaOutput>,
}

impl OutputStream {
    pub fn new(source: StreamSource, encoding: StreamEncoding) -> Self {
        Self { source, encoding, ..Self::default() }
    }

    /// The value of its `-map`, in a run that has this many inputs.
    pub fn map(&self, inputs: usize) -> Outcome<String> {
        match (&self.source, &self.encoding) {
            (StreamSource::Filter(label), StreamEncoding::Copy(_)) => Err(Fault::invalid(format!(
                "{label:?} comes from a filter, so it must be encoded and not copied"
            ))),
            (StreamSource::Filter(label), _) => syntax::label(label),
            (StreamSource::Input(stream), encoding) => {
                let (map, kind) = (stream.among(inputs)?, encoding.kind());
                let (is, written) = (stream.kind.keyword(), kind.keyword());
                ensure!(is == written, "the {is} stream {map} cannot be written as {written}");
                Ok(map)
            }
        }
    }
}
