//! From images to a video.

use std::collections::BTreeMap;

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Rational, Tags, VideoSize};
use crate::convert::Encoding;
use crate::encoder::StreamEncoding;
use crate::filter::join;
use crate::filter::video::fit;
use crate::header::Header;
use crate::info::{items, number};
use crate::output::OutputMode;
use crate::picture::{Orientation, Picture};
use crate::probe::ORIENTATION;
use crate::process::{self, OnDamage};
use crate::source::readable;
use crate::syntax::set;
use crate::target::{ON_WHITE, Target};

/// How many images one run converts, so that large ones fit in the scratch space.
const CONVERSIONS_A_RUN: usize = 32;

/// How images become frames.
#[derive(Rex)]
#[rex(default)]
pub struct ImageSequenceSpec {
    /// Images a second: 1/3 shows each for three seconds.
    frame_rate: Rational,
    /// Each image is fitted inside this, on black. `None` is the first image's, rounded up to even numbers.
    size: Option<VideoSize>,
}

/// How the images of one input are read.
#[derive(Clone, Copy, Default)]
struct Reading {
    /// FFmpeg tells no GIF among numbered files by its bytes.
    is_gif: bool,
    /// Nor a JPEG that has more after its end.
    is_jpeg: bool,
    /// How to turn them, where FFmpeg does not see to that.
    orientation: Orientation,
}

/// Images that can be read as one input.
struct Group {
    /// Among all the images.
    places: Vec<usize>,
    reading: Reading,
}

impl ImageSequenceSpec {
    pub async fn encode(&self, state: &State, images: &[Image], encoding: Encoding) -> Outcome<Media> {
        let video = encoding.video.ok_or_else(|| Fault::invalid("encoding.video must not be None"))?;
        let target = Target::new(&video, encoding.format.muxer()?);
        let size = self.size.map(VideoSize::checked).transpose()?;
        let (mut files, headers) = open(state, validate::nonempty("images", images)?).await?;
        let (width, height) = match size {
            Some(size) => size,
            None => even_size(state, files[0], &headers[0]).await?,
        };
        let is_opaque = headers.iter().all(Header::is_jpeg);
        let has_alpha = target.keeps_alpha && !is_opaque;
        let background = match (is_opaque, has_alpha) {
            (true, _) => "format=gbrp",
            (_, true) => "format=gbrap",
            _ => ON_WHITE,
        };
        let canvas = format!("{},{background},pad={width}:{height}:-1:-1", fit(width, height, &None)?);
        let groups = group(state, &files, &headers).await?;
        let mut reading = groups[0].reading;
        if groups.len() > 1 {
            reading = Reading::default();
            for Group { places, reading } in &groups {
                for places in places.chunks(CONVERSIONS_A_RUN) {
                    let some = places.iter().map(|at| files[*at]).collect();
                    let converted = to_png(state, some, *reading, &canvas).await?;
                    places.iter().zip(converted).for_each(|(at, file)| files[*at] = file);
                }
            }
        }
        let mut job = process::ffmpeg();
        set(&mut job, "framerate", &self.frame_rate)?;
        reading.add(state, job.arg("-xerror"), files).await?;
        let picture = Picture { pixel_format: "gbrp".into(), has_alpha, ..Picture::default() };
        job.pair("-filter:v", join([vec![canvas], target.finish(&picture, "end")].concat()));
        target.add_options(&mut job, &picture, ":v");
        StreamEncoding::Video(video).add_to(&mut job, ":v")?;
        let output = OutputMode::SingleFile.write(
            &mut job,
            &encoding.format,
            &encoding.options,
            &encoding.metadata,
        )?;
        Ok(Media { content: process::run(state, job).await?.file(&output)? })
    }
}

async fn open(state: &State, images: &[Image]) -> Outcome<(Vec<Hash>, Vec<Header>)> {
    let open = |image: &Image| {
        let (state, file) = (state.clone(), image.content);
        async move { readable(&state, file, OnDamage::Fail).await }
    };
    Ok(process::for_each("image", images.iter().map(open)).await?.into_iter().unzip())
}

impl Reading {
    fn of(header: &Header) -> Self {
        Self { is_gif: header.is_gif(), is_jpeg: header.is_jpeg(), ..Self::default() }
    }

    /// Adds images as one input. Without `-xerror`, `ffmpeg` leaves a damaged one out.
    async fn add(self, state: &State, job: &mut Job, files: Vec<Hash>) -> Outcome {
        let ending = if self.is_jpeg { ".jpg" } else { "" };
        let folder = process::folder(state, job, files, ending).await?;
        self.orientation.add_to(job.option("-c:v", self.is_gif.then_some("gif")));
        job.pair("-f", "image2").pair("-i", format_args!("{folder}/%d{ending}"));
        Ok(())
    }
}

/// The first image of an input picks the decoder of all, and FFmpeg 7.1 goes on turning photos that have
/// no EXIF orientation once it has turned one. So a group has one format and one orientation.
async fn group(state: &State, files: &[Hash], headers: &[Header]) -> Outcome<Vec<Group>> {
    let mut formats: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (at, header) in headers.iter().enumerate() {
        formats.entry(header.magic()).or_default().push(at);
    }
    let mut groups = vec![];
    for places in formats.into_values() {
        let header = &headers[places[0]];
        let reading = Reading::of(header);
        if !header.has_exif() {
            groups.push(Group { places, reading });
            continue;
        }
        let frames = describe(state, places.iter().map(|at| files[*at]).collect(), reading).await?;
        let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (at, mut frame) in places.into_iter().zip(frames) {
            headers[at].complete(&mut frame);
            alike.entry(Orientation::of(&frame).unwrap_or_default()).or_default().push(at);
        }
        for (orientation, places) in alike {
            let reading = if header.must_be_turned() { Reading { orientation, ..reading } } else { reading };
            groups.push(Group { places, reading });
        }
    }
    Ok(groups)
}

/// What ffprobe says of each image.
async fn describe(state: &State, files: Vec<Hash>, reading: Reading) -> Outcome<Vec<Value>> {
    let (mut job, count) = (process::command("ffprobe"), files.len());
    job.args(["-of", "json=compact=1", "-show_entries", ORIENTATION]);
    reading.add(state, &mut job, files).await?;
    let run = process::query(state, job).await?;
    let frames: Vec<_> = items(&run.parse::<Value>()?["frames"]).cloned().collect();
    ensure!(frames.len() == count, "an image is damaged, or is not one still picture");
    Ok(frames)
}

/// The size at which an image is shown, rounded up.
async fn even_size(state: &State, file: Hash, header: &Header) -> Outcome<(u64, u64)> {
    let (width, height) = match header.gif_size() {
        Some(size) => size,
        None => {
            let frame = &mut describe(state, vec![file], Reading::of(header)).await?[0];
            header.complete(frame);
            let [width, height] = ["width", "height"].map(|side| number(&frame[side]).unwrap_or(2));
            let is_turned = Orientation::of(frame).is_some_and(Orientation::swaps_sides);
            if is_turned { (height, width) } else { (width, height) }
        }
    };
    Ok((width + width % 2, height + height % 2))
}

async fn to_png(state: &State, files: Vec<Hash>, reading: Reading, filters: &str) -> Outcome<Vec<Hash>> {
    let (mut job, count) = (process::ffmpeg(), files.len());
    reading.add(state, job.arg("-xerror"), files).await?;
    job.args(["-filter:v", filters, "-c:v", "png", "-compression_level", "1"]);
    let output =
        OutputMode::NumberedFiles(0).write(&mut job, &ContainerFormat::named("image2"), &[], &Tags::new())?;
    let run = process::run(state, job).await?;
    ensure!(run.files(&output)?.len() == count, "an image is not one still picture");
    Ok(run.files(&output)?.to_vec())
}
