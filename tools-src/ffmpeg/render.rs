//! Running a `MediaProgram`.

use std::collections::HashMap;

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{MediaKind, StreamRef, add_tags};
use crate::filter::graph::Graph;
use crate::filter::{FilterGraph, FilterPad, join};
use crate::output::{MediaArtifact, OutputMode};
use crate::picture::Picture;
use crate::process::{self, OnDamage};
use crate::program::{MediaOutput, MediaProgram, OutputStream, StreamSource};
use crate::source::Source;
use crate::target::Target;
use crate::{copy, cover, ending, location, syntax};

/// An artifact for each output.
pub async fn render(state: &State, mut program: MediaProgram) -> Outcome<Vec<MediaArtifact>> {
    let sources = open(state, &mut program).await?;
    let mut run = Render { job: process::ffmpeg(), graph: Graph::default(), sources, early: None };
    run.sources.iter().try_for_each(|source| source.add_to(&mut run.job))?;
    run.early = shared_target(&program)?;
    for chain in &program.filters.chains {
        let pads = chain.inputs.iter().map(|pad| run.pad(pad)).collect::<Outcome<_>>()?;
        run.graph.add(state, &mut run.job, chain, pads).await?;
    }
    let mut slots = vec![];
    for output in validate::nonempty("outputs", &program.outputs)? {
        location::settle(&mut run.job, &run.sources, &output.options);
        run.add_streams(output, &program.filters)?;
        slots.push(output.mode.write(&mut run.job, &output.format, &output.options, &output.metadata)?);
    }
    run.graph.add_to(&mut run.job);
    let done = process::run(state, run.job).await?;
    let written = program.outputs.iter().zip(&slots);
    written.map(|(output, slot)| Ok(output.mode.artifact(done.files(slot)?))).collect()
}

/// Takes the program's inputs, and surveys them.
async fn open(state: &State, program: &mut MediaProgram) -> Outcome<Vec<Source>> {
    validate::nonempty("inputs", &program.inputs)?;
    ending::check(program)?;
    let inputs = std::mem::take(&mut program.inputs).into_iter().map(|input| {
        let state = state.clone();
        async move { Source::new(&state, input, OnDamage::Fail).await?.surveyed(&state).await }
    });
    process::for_each("input", inputs).await
}

fn is_alone(stream: &OutputStream, output: &MediaOutput) -> bool {
    output.streams.iter().filter(|it| it.encoding.kind() == stream.encoding.kind()).count() == 1
}

fn target(stream: &OutputStream, output: &MediaOutput) -> Outcome<Option<Target>> {
    Ok(Target::of(&stream.encoding, output.mode.container(&output.format)?))
}

/// What any of the graph's video outputs keeps. What none keeps is dealt with before the graph,
/// so that its filters draw on whole frames, in the colours that come out.
fn shared_target(program: &MediaProgram) -> Outcome<Option<Target>> {
    let mut shared: Option<Target> = None;
    for output in &program.outputs {
        for stream in output.streams.iter().filter(|it| matches!(it.source, StreamSource::Filter(_))) {
            let Some(mut target) = target(stream, output)? else { continue };
            target = target.after(program.filters.filters());
            if let Some(others) = &shared {
                target.keeps_hdr |= others.keeps_hdr;
                target.keeps_fields |= others.keeps_fields;
            }
            shared = Some(target);
        }
    }
    Ok(shared)
}

struct Render {
    job: Job,
    graph: Graph,
    sources: Vec<Source>,
    /// See `shared_target`.
    early: Option<Target>,
}

impl Render {
    /// Of a reference that has passed `among`.
    fn picture(&self, stream: &StreamRef) -> Picture {
        self.sources[stream.input as usize].survey.picture(stream.index.unwrap_or(0))
    }

    fn pad(&mut self, pad: &FilterPad) -> Outcome<String> {
        let stream = match pad {
            FilterPad::Link(link) => return syntax::label(link),
            FilterPad::Input(stream) => stream,
        };
        let name = stream.among(self.sources.len())?;
        if stream.kind != MediaKind::Video {
            return Ok(format!("[{name}]"));
        }
        let picture = self.picture(stream);
        let filters = self.early.iter().flat_map(|it| [it.deinterlace(&picture), it.tone_map(&picture)]);
        Ok(self
            .graph
            .through(format!("[{}]", picture.within(stream.input as usize)), filters.flatten().collect()))
    }

    fn add_streams(&mut self, output: &MediaOutput, filters: &FilterGraph) -> Outcome {
        let mut written = vec![];
        for stream in validate::nonempty("an output's streams", &output.streams)? {
            let (map, letter) = (stream.map(self.sources.len())?, stream.encoding.kind().letter()?);
            let place = written.iter().filter(|it| **it == letter).count();
            let mut copied_covers = HashMap::new();
            // Options find their stream by its place among those of its kind, which "all of them" leaves open.
            let specifiers: Vec<_> = match (&stream.source, target(stream, output)?) {
                (StreamSource::Input(from), target) if from.kind == MediaKind::Video => {
                    self.add_pictures(from, target, output, place, &mut copied_covers)?
                }
                (StreamSource::Filter(link), Some(target)) => {
                    let target = target.after(filters.filters());
                    vec![self.add_filtered(map, filters.origin(link), &target, place)]
                }
                (source, _) => {
                    self.job.pair("-map", map);
                    match source {
                        _ if is_alone(stream, output) => vec![format!(":{letter}")],
                        StreamSource::Input(StreamRef { input, kind, index: None }) => {
                            let all = self.sources[*input as usize].survey.of_kind(kind.clone());
                            all.zip(place..).map(|(_, place)| format!(":{letter}:{place}")).collect()
                        }
                        _ => vec![format!(":{letter}:{place}")],
                    }
                }
            };
            for specifier in specifiers {
                written.push(letter);
                output.mode.encode(&mut self.job, &stream.encoding, &specifier)?;
                if let Some(cover) = copied_covers.remove(&specifier) {
                    cover::copy(&mut self.job, &specifier, &cover, location::is_kept(&output.options));
                }
                add_tags(&mut self.job, &format!("-metadata:s{specifier}"), &stream.metadata)?;
                let flags = syntax::flags("a disposition", stream.dispositions.iter().map(Keyword::keyword))?;
                self.job.option(&format!("-disposition{specifier}"), flags);
            }
        }
        Ok(())
    }

    /// Maps video straight from an input, and gives the specifier of each stream.
    fn add_pictures(
        &mut self,
        from: &StreamRef,
        target: Option<Target>,
        output: &MediaOutput,
        place: usize,
        copied_covers: &mut HashMap<String, Value>,
    ) -> Outcome<Vec<String>> {
        let format = output.mode.container(&output.format)?;
        let survey = &self.sources[from.input as usize].survey;
        let mut pictures = vec![self.picture(from)];
        if from.index.is_none() && survey.video().is_some() {
            let is_single = matches!(output.mode, OutputMode::SingleFile);
            let keeps_covers = target.is_none() && is_single && cover::fits(format);
            pictures = survey.pictures();
            pictures.retain(|picture| keeps_covers || !picture.is_cover);
        }
        let mut specifiers = vec![];
        for (picture, place) in pictures.iter().zip(place..) {
            let specifier = format!(":v:{place}");
            self.job.pair("-map", picture.within(from.input as usize));
            if let Some(target) = &target {
                let filters = [target.prepare(picture), target.finish(picture, "end")].concat();
                self.job.pair(&format!("-filter{specifier}"), join(filters));
                target.add_options(&mut self.job, picture, &specifier);
            } else {
                copy::check_upright(picture, format)?;
                let stream = survey.of_kind(MediaKind::Video).nth(picture.number as usize);
                copied_covers
                    .extend(stream.filter(|_| picture.is_cover).map(|it| (specifier.clone(), it.clone())));
            }
            specifiers.push(specifier);
        }
        Ok(specifiers)
    }

    /// Maps video from the graph, and gives its specifier.
    fn add_filtered(
        &mut self,
        pad: String,
        origin: Option<&StreamRef>,
        target: &Target,
        place: usize,
    ) -> String {
        let mut picture = origin.map(|stream| self.picture(stream)).unwrap_or_default();
        picture.is_cover = false;
        let finish = target.finish(&picture, &self.graph.fresh_label());
        // What was done before the graph is not done again.
        picture.is_interlaced = false;
        picture.hdr.take_if(|_| self.early.as_ref().is_some_and(|it| !it.keeps_hdr));
        let pad = self.graph.through(pad, [target.prepare(&picture), finish].concat());
        let specifier = format!(":v:{place}");
        target.add_options(self.job.pair("-map", pad), &picture, &specifier);
        specifier
    }
}
