//! From a video to images.

use rex::prelude::*;

use crate::basics::{ContainerFormat, Rational, Tags, Time, TimeRange, VideoSize};

use crate::encoder::{StreamEncoding, VideoCodec, VideoEncodeOption, VideoEncoding};
use crate::filter::trim;
use crate::filter::video::{fit, most_typical};
use crate::output::{OutputMode, sequence};
use crate::process;
use crate::syntax::{self, filter, set};

/// How many frames a representative one is chosen from. All are held in memory.
const CANDIDATES: u64 = 100;
/// How many times one run seeks to. Each takes a decoder.
const SEEKS_A_RUN: usize = 8;

/// How an image is written. The default is PNG.
#[derive(Rex)]
pub struct ImageEncoding {
    /// The usual extension of such a file. The codec alone decides its bytes.
    #[rex(default = ContainerFormat::named("png"))]
    format: ContainerFormat,
    /// `Png`, or `Mjpeg` for JPEG, which has the best quality unless it is told otherwise.
    #[rex(default = VideoEncoding { codec: VideoCodec::Png, options: vec![] })]
    video: VideoEncoding,
}

/// Which frames to take.
#[derive(Rex)]
pub enum FrameSelection {
    EveryFrame,
    /// This many for each second, evenly spaced.
    FramesPerSecond(f64),
    /// The first, and every nth after it.
    EveryNthFrame(u64),
    /// The first frame at or after each time, in the order given.
    AtTimes(Vec<Time>),
    /// Those that differ from the one before by more than this, from 0 to 1. 0.3 finds most cuts.
    SceneChanges(f64),
    /// The most typical of each run of this many.
    BestThumbnail(u64),
}

/// Which frame stands for a video, and how large it is.
#[derive(Rex)]
pub struct ThumbnailSpec {
    /// The first frame at or after this time. `None` is the most typical of the first 100.
    at: Option<Time>,
    /// `None` keeps the video's.
    size: Option<VideoSize>,
    /// Fits the frame inside `size`, larger or smaller, instead of stretching it.
    #[rex(default = true)]
    preserve_aspect_ratio: bool,
}

/// Which part of a video becomes a GIF, and how large.
#[derive(Rex)]
pub struct GifSpec {
    /// Its frames are held in memory. The default is the first five seconds.
    #[rex(default = TimeRange { start: None, duration: Some(Time { seconds: 5.0 }) })]
    range: TimeRange,
    /// In pixels. A narrower video keeps its own.
    #[rex(default = 480)]
    width: u64,
    /// Frames a second.
    #[rex(default = Rational { numerator: 10, denominator: 1 })]
    frame_rate: Rational,
}

impl ImageEncoding {
    /// Adds an output of the frames that `filters` let through, from the input with this number.
    fn write(&self, job: &mut Job, input: usize, filters: &str, mode: OutputMode) -> Outcome<Output> {
        syntax::name("a format", &self.format.name)?;
        // Nothing is repeated or dropped to keep a frame rate.
        job.pair("-map", format_args!("{input}:v:0")).args([
            "-fps_mode",
            "passthrough",
            "-enc_time_base",
            "filter",
        ]);
        if matches!(self.video.codec, VideoCodec::Mjpeg) {
            let is_rated = self.video.options.iter().any(|it| matches!(it, VideoEncodeOption::BitRate(_)));
            // Left alone, JPEG aims at 200 kbit/s, and large frames come out in blocks.
            job.option("-q:v", (!is_rated).then_some(2));
            // JPEG has the full range of levels. Given no frame, the encoder would fail over that,
            // and hide that the time is past the end.
            job.pair("-color_range:v", "pc").pair("-strict:v", "unofficial");
        }
        StreamEncoding::Video(self.video.clone()).add_to(job.pair("-filter:v", filters), ":v")?;
        job.option("-frames:v", matches!(mode, OutputMode::SingleFile).then_some(1));
        mode.write(job, &ContainerFormat::named("image2"), &[], &Tags::new())
    }

    /// One frame for each of `times`, or the first that `filters` give for a `None`.
    async fn stills(
        &self,
        state: &State,
        media: Media,
        times: &[Option<Time>],
        filters: &str,
    ) -> Outcome<Vec<Media>> {
        let can_jump = process::has_index(state, media).await?;
        let mut job = process::ffmpeg();
        for time in times {
            set(&mut job, "ss", &time.filter(|_| can_jump))?;
            process::read(&mut job, media)?;
        }
        let mut outputs = vec![];
        for (input, time) in times.iter().enumerate() {
            set(&mut job, "ss", &time.filter(|_| !can_jump))?;
            outputs.push(self.write(&mut job, input, filters, OutputMode::SingleFile)?);
        }
        let run = process::run(state, job).await?;
        outputs.iter().map(|output| Ok(Media { content: run.file(output)? })).collect()
    }
}

pub async fn extract(
    state: &State,
    media: Media,
    selection: FrameSelection,
    encoding: ImageEncoding,
) -> Outcome<Vec<Media>> {
    let select = |expression: String| filter("select", &[("expr", &expression)]);
    let filters = match selection {
        FrameSelection::EveryFrame => "null".into(),
        FrameSelection::FramesPerSecond(rate) => {
            format!("fps={}", validate::positive("FramesPerSecond", rate)?)
        }
        FrameSelection::EveryNthFrame(n) => {
            select(format!("not(mod(n,{}))", validate::nonzero("EveryNthFrame", n)?))?
        }
        FrameSelection::SceneChanges(score) => {
            select(format!("gt(scene,{})", validate::within("SceneChanges", score, 0.0..=1.0)?))?
        }
        FrameSelection::BestThumbnail(batch) => most_typical(batch)?,
        FrameSelection::AtTimes(times) => {
            let times: Vec<_> = validate::nonempty("AtTimes", &times)?.iter().copied().map(Some).collect();
            let mut frames = vec![];
            for some in times.chunks(SEEKS_A_RUN) {
                frames.extend(encoding.stills(state, media, some, "null").await?);
            }
            return Ok(frames);
        }
    };
    let mut job = process::ffmpeg();
    process::read(&mut job, media)?;
    let output = encoding.write(&mut job, 0, &filters, OutputMode::NumberedFiles(0))?;
    Ok(sequence(process::run(state, job).await?.files(&output)?))
}

impl ThumbnailSpec {
    pub async fn take(&self, state: &State, media: Media, encoding: ImageEncoding) -> Outcome<Media> {
        let scale = match self.size.map(VideoSize::checked).transpose()? {
            Some((width, height)) if self.preserve_aspect_ratio => fit(width, height),
            Some((width, height)) => format!("scale={width}:{height},setsar=1"),
            None => "null".into(),
        };
        let choice = most_typical(if self.at.is_some() { 1 } else { CANDIDATES })?;
        Ok(encoding.stills(state, media, &[self.at], &format!("{scale},{choice}")).await?[0])
    }
}

impl GifSpec {
    pub async fn encode(&self, state: &State, media: Media) -> Outcome<Media> {
        let mut job = process::ffmpeg();
        let cut = match process::has_index(state, media).await? {
            true => self.range.add_to(&mut job).map(|()| "null".into())?,
            false => trim("trim", self.range)? + ",setpts=PTS-STARTPTS",
        };
        process::read(&mut job, media)?;
        let (rate, width) =
            (filter("fps", &[("fps", &self.frame_rate)])?, validate::nonzero("width", self.width)?);
        let scale = format!("scale=w='min({width},iw)':h='max(1,round(ow/dar))':flags=lanczos,setsar=1");
        // A palette made for these frames, instead of the encoder's fixed one.
        let palette = "split[frames][sample];[sample]palettegen[palette];[frames][palette]paletteuse";
        job.pair("-filter_complex", format_args!("[0:v:0]{cut},{rate},{scale},{palette}"));
        let output =
            OutputMode::SingleFile.write(&mut job, &ContainerFormat::named("gif"), &[], &Tags::new())?;
        Ok(Media { content: process::run(state, job).await?.file(&output)? })
    }
}
