//! A whole run of `ffmpeg`: inputs, a filter graph, and outputs whose streams are all named.

use rex::prelude::*;

use crate::basics::{ContainerFormat, StreamRef, Tags, add_tags};
use crate::encoder::{StreamEncoding, VideoEncoding};
use crate::filter::FilterGraph;
use crate::info::items;
use crate::input::MediaInput;
use crate::output::{MediaArtifact, MuxOption, OutputMode};
use crate::{ending, probe, process, syntax};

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

    fn map(&self, inputs: usize) -> Outcome<String> {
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

impl MediaProgram {
    pub async fn render(&self, state: &State) -> Outcome<Vec<MediaArtifact>> {
        let written = self.outputs.iter().zip(self.run(state).await?);
        Ok(written.map(|(output, files)| output.mode.artifact(&files)).collect())
    }

    /// The file of a program that writes just one.
    pub async fn single(&self, state: &State) -> Outcome<Media> {
        Ok(Media { content: self.run(state).await?[0][0] })
    }

    /// The files of each output, which has at least one.
    async fn run(&self, state: &State) -> Outcome<Vec<Vec<Hash>>> {
        let mut job = process::ffmpeg();
        validate::nonempty("inputs", &self.inputs)?.iter().try_for_each(|input| input.add_to(&mut job))?;
        ending::check(self)?;
        self.filters.add_to(state, &mut job, self.inputs.len()).await?;
        let mut slots = vec![];
        for output in validate::nonempty("outputs", &self.outputs)? {
            self.add_streams(state, &mut job, output).await?;
            slots.push(output.mode.write(&mut job, &output.format, &output.options, &output.metadata)?);
        }
        let run = process::run(state, job).await?;
        slots.iter().map(|slot| Ok(run.files(slot)?.to_vec())).collect()
    }

    async fn add_streams(&self, state: &State, job: &mut Job, output: &MediaOutput) -> Outcome {
        let mut written = vec![];
        for stream in validate::nonempty("an output's streams", &output.streams)? {
            job.pair("-map", stream.map(self.inputs.len())?);
            let kind = stream.encoding.kind();
            let letter = kind.letter()?;
            let is_alone = output.streams.iter().filter(|it| it.encoding.kind() == kind).count() == 1;
            // Options find their stream by its place among those of its kind, which "all of them" leaves open.
            let count = match &stream.source {
                StreamSource::Input(all @ StreamRef { index: None, .. }) if !is_alone => {
                    let found =
                        probe::entries(state, &self.inputs[all.input as usize], "stream=codec_type").await?;
                    items(&found["streams"]).filter(|it| it["codec_type"] == kind.keyword()).count()
                }
                _ => 1,
            };
            for _ in 0..count {
                let place = written.iter().filter(|it| **it == letter).count();
                let specifier = if is_alone { format!(":{letter}") } else { format!(":{letter}:{place}") };
                written.push(letter);
                output.mode.encode(job, &stream.encoding, &specifier)?;
                add_tags(job, &format!("-metadata:s{specifier}"), &stream.metadata)?;
                let flags = syntax::flags("a disposition", stream.dispositions.iter().map(Keyword::keyword))?;
                job.option(&format!("-disposition{specifier}"), flags);
            }
        }
        Ok(())
    }
}
