//! From a video to images.

use rex::prelude::*;

use crate::basics::{ContainerFormat, Rational, Tags, Time, TimeRange, VideoSize};
use crate::encoder::{StreamEncoding, VideoCodec, VideoEncodeOption, VideoEncoding};
use crate::filter::video::{fit, most_typical};
use crate::filter::{join, trim};
use crate::header::Header;
use crate::output::{OutputMode, sequence};
use crate::picture::Picture;
use crate::process;
use crate::source::Source;
use crate::syntax::{self, Spell, filter, set};
use crate::target::Target;

/// How many frames a representative one is chosen from. All are held in memory.
const CANDIDATES: u64 = 100;
/// How many times one run seeks to. Each takes a decoder.
const SEEKS_A_RUN: usize = 8;

/// In seconds: more than a container's rounding of times, and less than a frame.
const TOLERANCE: f64 = 0.0015;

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
    /// The first frame at or after each time, in the order given. Where frames are held, the one on the screen.
    AtTimes(Vec<Time>),
    /// Those that differ from the one before by more than this, from 0 to 1. 0.3 finds most cuts.
    SceneChanges(f64),
    /// The most typical of each run of this many.
    BestThumbnail(u64),
}

/// Which frame stands for a video, and how large it is.
#[derive(Rex)]
pub struct ThumbnailSpec {
    /// The first frame at or after this time, or one that is being held. `None` is the most typical of the first 100.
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
    fn target(&self) -> Target {
        Target::new(&self.video, "image2")
    }

    /// Adds an output of the frames that `filters` let through, from the input with this number.
    fn write(
        &self,
        job: &mut Job,
        input: usize,
        picture: &Picture,
        mut filters: Vec<String>,
        mode: OutputMode,
    ) -> Outcome<Output> {
        syntax::name("a format", &self.format.name)?;
        filters.extend(self.target().finish(picture, "end"));
        // Nothing is repeated or dropped to keep a frame rate.
        job.pair("-map", picture.within(input)).args([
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
        StreamEncoding::Video(self.video.clone()).add_to(job.pair("-filter:v", join(filters)), ":v")?;
        job.option("-frames:v", matches!(mode, OutputMode::SingleFile).then_some(1));
        mode.write(job, &ContainerFormat::named("image2"), &[], &Tags::new())
    }

    /// One frame for each of `times`, or the first that `filters` give for a `None`.
    async fn stills(
        &self,
        state: &State,
        source: &Source,
        times: &[Option<Time>],
        filters: &[String],
    ) -> Outcome<Vec<Media>> {
        let picture = source.survey.picture(0);
        let mut job = process::ffmpeg();
        let mut chains = vec![];
        for time in times {
            let mut chain = self.target().frames(&picture);
            // A cover is shown all the time.
            if let Some(time) = time.filter(|_| !picture.is_cover) {
                chain.push(first_frame_from(&picture, seek(&mut job, source, time)?)?);
            }
            source.add_to(&mut job)?;
            chains.push([&chain, filters].concat());
        }
        let mut outputs = vec![];
        for (input, chain) in chains.into_iter().enumerate() {
            outputs.push(self.write(&mut job, input, &picture, chain, OutputMode::SingleFile)?);
        }
        let run = process::run(state, job).await?;
        outputs.iter().map(|output| Ok(Media { content: run.file(output)? })).collect()
    }
}

/// Has the next input begin at the keyframe before `time`, if it can. Gives what filters then call that time.
fn seek(job: &mut Job, source: &Source, time: Time) -> Outcome<f64> {
    time.spell("a time")?;
    if !source.is(Header::has_index) {
        return Ok(time.seconds);
    }
    // An exact seek would drop a frame that came earlier and is still on the screen.
    set(job.arg("-noaccurate_seek"), "ss", &time)?;
    Ok(0.0)
}

/// At a steady rate, the first frame at or after a time is the one on the screen just under a frame later.
/// Asking for that also finds a frame that is held, as in a recording of a screen.
fn first_frame_from(picture: &Picture, seconds: f64) -> Outcome<String> {
    let period = picture.rate.filter(|_| !picture.is_variable).map_or(0.0, |rate| 1.0 / rate.value());
    let start = seconds + (period - TOLERANCE).max(0.0);
    Ok(picture.at_rate(&1000_u64, Some(start))? + ",trim=end_frame=1")
}

pub async fn extract(
    state: &State,
    media: Media,
    selection: FrameSelection,
    encoding: ImageEncoding,
) -> Outcome<Vec<Media>> {
    let select = |expression: String| filter("select", &[("expr", &expression)]);
    let mut choice = match &selection {
        FrameSelection::EveryFrame => "null".into(),
        FrameSelection::FramesPerSecond(rate) => {
            format!("fps={}", validate::positive("FramesPerSecond", *rate)?)
        }
        FrameSelection::EveryNthFrame(n) => {
            select(format!("not(mod(n,{}))", validate::nonzero("EveryNthFrame", *n)?))?
        }
        FrameSelection::SceneChanges(score) => {
            select(format!("gt(scene,{})", validate::within("SceneChanges", *score, 0.0..=1.0)?))?
        }
        FrameSelection::BestThumbnail(batch) => most_typical(*batch)?,
        FrameSelection::AtTimes(times) => return at_times(state, media, times, encoding).await,
    };
    let source = Source::open(state, media).await?;
    let (picture, target) = (source.survey.picture(0), encoding.target());
    if let FrameSelection::FramesPerSecond(rate) = selection {
        choice = picture.at_rate(&rate, None)?;
    }
    let filters = match selection {
        // These filters compare frames, in formats that have no room for HDR or alpha.
        FrameSelection::SceneChanges(_) | FrameSelection::BestThumbnail(_) => {
            [target.prepare(&picture), keeping_alpha(&picture, &target, choice)].concat()
        }
        _ => [target.frames(&picture), vec![choice], target.colours(&picture)].concat(),
    };
    let mut job = process::ffmpeg();
    source.add_to(&mut job)?;
    let output = encoding.write(&mut job, 0, &picture, filters, OutputMode::NumberedFiles(0))?;
    Ok(sequence(process::run(state, job).await?.files(&output)?))
}

/// A filter that takes several pixel formats, after one that makes it take one with alpha where that is wanted.
fn keeping_alpha(picture: &Picture, target: &Target, filter: String) -> Vec<String> {
    let format = (picture.has_alpha && target.keeps_alpha).then(|| "format=rgba".into());
    format.into_iter().chain([filter]).collect()
}

async fn at_times(
    state: &State,
    media: Media,
    times: &[Time],
    encoding: ImageEncoding,
) -> Outcome<Vec<Media>> {
    let times: Vec<_> = validate::nonempty("AtTimes", times)?.iter().copied().map(Some).collect();
    let source = Source::open(state, media).await?;
    let colours = encoding.target().colours(&source.survey.picture(0));
    let mut frames = vec![];
    for some in times.chunks(SEEKS_A_RUN) {
        frames.extend(encoding.stills(state, &source, some, &colours).await?);
    }
    Ok(frames)
}

impl ThumbnailSpec {
    pub async fn take(&self, state: &State, media: Media, encoding: ImageEncoding) -> Outcome<Media> {
        let scale = match self.size.map(VideoSize::checked).transpose()? {
            Some((width, height)) if self.preserve_aspect_ratio => fit(width, height, &None)?,
            Some((width, height)) => format!("scale={width}:{height},setsar=1"),
            None => "null".into(),
        };
        let source = Source::open(state, media).await?;
        let (picture, target) = (source.survey.picture(0), encoding.target());
        let mut filters = [vec![scale], target.colours(&picture)].concat();
        if self.at.is_none() && !picture.is_still {
            filters.extend(keeping_alpha(&picture, &target, most_typical(CANDIDATES)?));
        }
        Ok(encoding.stills(state, &source, &[self.at], &filters).await?[0])
    }
}

impl GifSpec {
    pub async fn encode(&self, state: &State, media: Media) -> Outcome<Media> {
        let width = validate::nonzero("width", self.width)?;
        let cut = trim("trim", TimeRange { start: None, ..self.range })?;
        let source = Source::open(state, media).await?;
        let picture = source.survey.picture(0);
        let target = Target::new(&VideoEncoding { codec: VideoCodec::Gif, options: vec![] }, "gif");

        let mut job = process::ffmpeg();
        let start = self.range.start.filter(|_| !picture.is_cover);
        let start = start.map(|time| seek(&mut job, &source, time)).transpose()?;
        source.add_to(&mut job)?;
        let mut filters = target.frames(&picture);
        filters.extend(start.filter(|it| *it > 0.0).map(|start| format!("setpts=PTS-{start}/TB")));
        filters.extend([picture.at_rate(&self.frame_rate, start.map(|_| 0.0))?, cut]);
        filters.push(format!("scale=w='min({width},iw)':h='max(1,round(ow/dar))':flags=lanczos,setsar=1"));
        filters.extend(target.colours(&picture));
        // A palette made for these frames, instead of the encoder's fixed one.
        filters.push("split[frames][sample];[sample]palettegen[palette];[frames][palette]paletteuse".into());
        job.pair("-filter_complex", format_args!("[{}]{}", picture.within(0), join(filters)));
        let output =
            OutputMode::SingleFile.write(&mut job, &ContainerFormat::named("gif"), &[], &Tags::new())?;
        Ok(Media { content: process::run(state, job).await?.file(&output)? })
    }
}
