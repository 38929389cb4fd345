//! From images to a video.

use std::collections::BTreeMap;

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Rational, Tags, VideoSize};
use crate::convert::Encoding;
use crate::encoder::StreamEncoding;
use crate::filter::video::fit;
use crate::info::{items, number};
use crate::output::OutputMode;
use crate::process;
use crate::syntax::set;

const JPEG: [u8; 2] = [0xff, 0xd8];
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

impl ImageSequenceSpec {
    pub async fn encode(&self, state: &State, images: &[Image], encoding: Encoding) -> Outcome<Media> {
        let video = encoding.video.map(StreamEncoding::Video);
        let video = video.ok_or_else(|| Fault::invalid("encoding.video must not be None"))?;
        let mut files: Vec<_> = validate::nonempty("images", images)?.iter().map(|it| it.content).collect();
        let (width, height) = match self.size {
            Some(size) => size.checked()?,
            None => even_size(&describe(state, vec![files[0]]).await?[0]),
        };
        let canvas = format!("{},format=gbrp,pad={width}:{height}:-1:-1", fit(width, height));
        let groups = group(state, &files).await?;
        if groups.len() > 1 {
            for places in groups.iter().flat_map(|group| group.chunks(CONVERSIONS_A_RUN)) {
                let converted = to_png(state, places.iter().map(|at| files[*at]).collect(), &canvas).await?;
                places.iter().zip(converted).for_each(|(at, file)| files[*at] = file);
            }
        }
        let mut job = process::ffmpeg();
        set(&mut job, "framerate", &self.frame_rate)?;
        read(state, job.arg("-xerror"), files).await?;
        video.add_to(job.pair("-filter:v", canvas), ":v")?;
        let output = OutputMode::SingleFile.write(
            &mut job,
            &encoding.format,
            &encoding.options,
            &encoding.metadata,
        )?;
        Ok(Media { content: process::run(state, job).await?.file(&output)? })
    }
}

/// Adds images of one format as one input. Without `-xerror`, `ffmpeg` leaves a damaged one out.
async fn read(state: &State, job: &mut Job, files: Vec<Hash>) -> Outcome {
    let folder = process::folder(state, job, files).await?;
    job.pair("-f", "image2").pair("-i", format_args!("{folder}/%d"));
    Ok(())
}

/// The places of the images that can be read as one input. Its first image picks the decoder of all,
/// and FFmpeg 7.1 goes on turning photos that have no EXIF orientation once it has turned one.
async fn group(state: &State, files: &[Hash]) -> Outcome<Vec<Vec<usize>>> {
    let mut formats: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (at, file) in files.iter().enumerate() {
        let [first, second, ..] = process::signature(state, *file).await?;
        formats.entry([first, second]).or_default().push(at);
    }
    let (mut plain, mut turned) = (vec![], vec![]);
    if let Some(photos) = formats.remove(&JPEG) {
        let frames = describe(state, photos.iter().map(|at| files[*at]).collect()).await?;
        for (at, frame) in photos.into_iter().zip(&frames) {
            if rotation(frame).is_some() { turned.push(at) } else { plain.push(at) }
        }
    }
    Ok(formats.into_values().chain([plain, turned]).filter(|group| !group.is_empty()).collect())
}

/// What ffprobe says of each image.
async fn describe(state: &State, files: Vec<Hash>) -> Outcome<Vec<Value>> {
    let (mut job, count) = (process::command("ffprobe"), files.len());
    job.args(["-of", "json=compact=1", "-show_entries", "frame=width,height:frame_side_data=rotation"]);
    read(state, &mut job, files).await?;
    let run = process::query(state, job).await?;
    let frames: Vec<_> = items(&run.parse::<Value>()?["frames"]).cloned().collect();
    ensure!(frames.len() == count, "an image is damaged, or is not one still picture");
    Ok(frames)
}

/// In degrees, if EXIF data says to turn or mirror the image.
fn rotation(frame: &Value) -> Option<i64> {
    items(&frame["side_data_list"]).find_map(|data| data["rotation"].as_i64())
}

fn even_size(frame: &Value) -> (u64, u64) {
    let [width, height] =
        ["width", "height"].map(|side| number(&frame[side]).map_or(2, |it: u64| it + it % 2));
    if matches!(rotation(frame), Some(90 | -90)) { (height, width) } else { (width, height) }
}

async fn to_png(state: &State, files: Vec<Hash>, filters: &str) -> Outcome<Vec<Hash>> {
    let (mut job, count) = (process::ffmpeg(), files.len());
    read(state, job.arg("-xerror"), files).await?;
    job.args(["-filter:v", filters, "-c:v", "png", "-compression_level", "1"]);
    let output =
        OutputMode::NumberedFiles(0).write(&mut job, &ContainerFormat::named("image2"), &[], &Tags::new())?;
    let run = process::run(state, job).await?;
    ensure!(run.files(&output)?.len() == count, "an image is not one still picture");
    Ok(run.files(&output)?.to_vec())
}
