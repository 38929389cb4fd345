//! Streams of several files, side by side in one.

use rex::prelude::*;

use crate::basics::{MediaKind, StreamRef};
use crate::convert::Encoding;
use crate::encoder::StreamEncoding;
use crate::filter::FilterGraph;
use crate::input::MediaInput;
use crate::program::{MediaProgram, OutputStream, StreamSource};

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

pub fn program(media: Vec<Media>, mappings: &[MuxMapping], encoding: Encoding) -> Outcome<MediaProgram> {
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
