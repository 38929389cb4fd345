//! Filters of pictures.

use rex::prelude::*;

use super::text::{DrawTextFilter, SubtitleFilter};
use super::{FadeDirection, FilterOption, custom};
use crate::basics::{Color, Rational, Time};
use crate::syntax::filter;

/// A new size. A negative side follows from the other: -1 exactly, and -2 to an even number, as most codecs need.
#[derive(Clone, Rex)]
pub struct ScaleFilter {
    /// In pixels, or negative.
    #[rex(default = -2)]
    pub width: i64,
    /// In pixels, or negative.
    #[rex(default = -2)]
    pub height: i64,
    /// Such as `"lanczos"` or `"neighbor"`. `None` is bicubic.
    pub algorithm: Option<String>,
    /// Fits the picture inside the two sides, instead of stretching it to them.
    pub preserve_aspect_ratio: bool,
    /// No side grows beyond the input's.
    pub prevent_upscale: bool,
}

/// The part of a picture to keep.
#[derive(Rex)]
#[rex(default)]
pub struct CropFilter {
    /// In pixels.
    width: u64,
    /// In pixels.
    height: u64,
    /// Of its left edge.
    x: i64,
    /// Of its top edge.
    y: i64,
}

/// A larger canvas to put the picture on.
#[derive(Rex)]
pub struct PadFilter {
    /// Of the canvas. 0 keeps the input's.
    width: u64,
    /// Of the canvas. 0 keeps the input's.
    height: u64,
    /// Of the picture's left edge. A negative number centres it.
    #[rex(default = -1)]
    x: i64,
    /// Of the picture's top edge. A negative number centres it.
    #[rex(default = -1)]
    y: i64,
    /// Of the canvas.
    color: Color,
}

/// A turn by any angle.
#[derive(Rex)]
#[rex(default)]
pub struct RotateFilter {
    /// Clockwise.
    radians: f64,
    /// `None` keeps the input's.
    output_width: Option<u64>,
    /// `None` keeps the input's.
    output_height: Option<u64>,
}

/// A quarter turn, which may be followed by a vertical flip.
#[derive(Rex)]
pub enum TransposeDirection {
    #[rex(keyword = "clock")]
    Clockwise,
    #[rex(keyword = "cclock")]
    CounterClockwise,
    #[rex(keyword = "clock_flip")]
    ClockwiseFlip,
    #[rex(keyword = "cclock_flip")]
    CounterClockwiseFlip,
}

/// Where one video is drawn on another.
#[derive(Rex)]
pub struct OverlayFilter {
    /// Of its left edge, as an expression: `"main_w-overlay_w-8"`.
    #[rex(default = "0")]
    x: String,
    /// Of its top edge, as an expression.
    #[rex(default = "0")]
    y: String,
    /// Ends with the shorter of the two.
    pub shortest: bool,
    /// Keeps showing its last frame once it has ended.
    #[rex(default = true)]
    pub repeat_last: bool,
}

/// Adjustments of tone. `None` changes nothing.
#[derive(Rex)]
#[rex(default)]
pub struct VideoEqualizer {
    /// From -1 to 1, where 0 changes nothing.
    brightness: Option<f64>,
    /// 1 changes nothing.
    contrast: Option<f64>,
    /// From 0, which is grey, to 3.
    saturation: Option<f64>,
    /// From 0.1 to 10. Above 1 is lighter.
    gamma: Option<f64>,
}

/// A fade from or to a colour.
#[derive(Rex)]
pub struct VideoFade {
    /// From the colour, or to it.
    #[rex(default = FadeDirection::In)]
    direction: FadeDirection,
    /// When it begins.
    start: Time,
    /// How long it takes.
    #[rex(default = Time::SECOND)]
    duration: Time,
    /// What shows instead of the picture.
    color: Color,
}

/// A change to pictures.
#[derive(Rex)]
pub enum VideoFilter {
    /// Resizes.
    Scale(ScaleFilter),
    /// Cuts away the edges.
    Crop(CropFilter),
    /// Adds a border.
    Pad(PadFilter),
    /// Drops or repeats frames to reach this rate.
    FrameRate(Rational),
    /// Converts to a format such as `"yuv420p"` or `"gray"`.
    PixelFormat(String),
    /// Records the shape of one pixel.
    SetSampleAspectRatio(Rational),
    /// Records the shape in which the picture is shown.
    SetDisplayAspectRatio(Rational),
    /// Turns by any angle.
    Rotate(RotateFilter),
    /// Turns by a quarter, and so swaps the sides.
    Transpose(TransposeDirection),
    /// Swaps left and right.
    HorizontalFlip,
    /// Swaps top and bottom.
    VerticalFlip,
    /// Makes whole frames of interlaced ones, with yadif.
    Deinterlace,
    /// Smooths noise with this strength. 4 is mild.
    Denoise(f64),
    /// Averages over this radius, in pixels.
    BoxBlur(f64),
    /// Blurs with this standard deviation, in pixels.
    GaussianBlur(f64),
    /// An unsharp mask of 5 by 5 pixels, with this amount. 1 is clearly visible.
    Sharpen(f64),
    /// Adjusts tone.
    Equalizer(VideoEqualizer),
    /// Turns the hue by this many degrees, and multiplies the saturation.
    Hue(f64, f64),
    /// Above 1 is lighter.
    Gamma(f64),
    /// Makes a colour transparent: the colour, how near counts as it, and how soft the edge is, both from 0 to 1.
    ChromaKey(Color, f64, f64),
    /// Fades in or out.
    Fade(VideoFade),
    /// Draws the chain's second input on its first. It needs the graph of `render`.
    Overlay(OverlayFilter),
    /// Writes on the picture.
    DrawText(DrawTextFilter),
    /// Draws subtitles into the picture.
    BurnSubtitles(SubtitleFilter),
    /// Keeps the most typical frame of each run of this many.
    ThumbnailFrames(u64),
    /// Keeps the frames for which an expression is not 0: `"not(mod(n,10))"`.
    SelectFrames(String),
    /// Retimes by an expression: `"PTS/2"` is twice as fast, and `"PTS-STARTPTS"` begins at 0.
    /// FFmpeg forgets the frame rate here, and how long the last frame lasts, so follow it with `FrameRate`.
    SetPresentationTimestamps(String),
    /// Plays backwards. Every frame is held in memory.
    Reverse,
    /// Repeats the beginning: how many more times, and how many frames of it.
    Loop(u64, u64),
    /// Any of FFmpeg's video filters, by name.
    Custom(String, Vec<FilterOption>),
}

impl VideoFilter {
    /// The files that the filter reads become inputs of `job`.
    pub async fn spell(&self, state: &State, job: &mut Job) -> Outcome<String> {
        match self {
            Self::Scale(scale) => scale.spell(),
            Self::Crop(CropFilter { width, height, x, y }) => {
                filter("crop", &[("w", width), ("h", height), ("x", x), ("y", y)])
            }
            Self::Pad(PadFilter { width, height, x, y, color }) => {
                filter("pad", &[("w", width), ("h", height), ("x", x), ("y", y), ("color", color)])
            }
            Self::FrameRate(rate) => filter("fps", &[("fps", rate)]),
            Self::PixelFormat(format) => filter("format", &[("pix_fmts", format)]),
            // These two round to terms of at most `max`, which is 100 unless it is given.
            Self::SetSampleAspectRatio(ratio) => filter("setsar", &[("sar", ratio), ("max", &65535_u64)]),
            Self::SetDisplayAspectRatio(ratio) => filter("setdar", &[("dar", ratio), ("max", &65535_u64)]),
            Self::Rotate(RotateFilter { radians, output_width, output_height }) => {
                filter("rotate", &[("angle", radians), ("ow", output_width), ("oh", output_height)])
            }
            Self::Transpose(direction) => filter("transpose", &[("dir", &direction.keyword())]),
            Self::HorizontalFlip => filter("hflip", &[]),
            Self::VerticalFlip => filter("vflip", &[]),
            Self::Deinterlace => filter("yadif", &[]),
            Self::Denoise(strength) => filter("hqdn3d", &[("luma_spatial", strength)]),
            Self::BoxBlur(radius) => filter("boxblur", &[("luma_radius", radius)]),
            Self::GaussianBlur(sigma) => filter("gblur", &[("sigma", sigma)]),
            Self::Sharpen(amount) => filter("unsharp", &[("luma_amount", amount)]),
            Self::Equalizer(VideoEqualizer { brightness, contrast, saturation, gamma }) => filter(
                "eq",
                &[
                    ("brightness", brightness),
                    ("contrast", contrast),
                    ("saturation", saturation),
                    ("gamma", gamma),
                ],
            ),
            Self::Hue(degrees, saturation) => filter("hue", &[("h", degrees), ("s", saturation)]),
            Self::Gamma(gamma) => filter("eq", &[("gamma", gamma)]),
            Self::ChromaKey(color, similarity, blend) => {
                filter("chromakey", &[("color", color), ("similarity", similarity), ("blend", blend)])
            }
            Self::Fade(VideoFade { direction, start, duration, color }) => filter(
                "fade",
                &[("t", &direction.keyword()), ("st", start), ("d", &duration.length()?), ("color", color)],
            ),
            Self::Overlay(OverlayFilter { x, y, shortest, repeat_last }) => {
                filter("overlay", &[("x", x), ("y", y), ("shortest", shortest), ("repeatlast", repeat_last)])
            }
            Self::DrawText(text) => text.spell(state, job).await,
            Self::BurnSubtitles(subtitles) => subtitles.spell(state, job).await,
            Self::ThumbnailFrames(batch) => most_typical(*batch),
            Self::SelectFrames(expression) => filter("select", &[("expr", expression)]),
            Self::SetPresentationTimestamps(expression) => filter("setpts", &[("expr", expression)]),
            Self::Reverse => filter("reverse", &[]),
            Self::Loop(repeats, frames) => filter("loop", &[("loop", repeats), ("size", frames)]),
            Self::Custom(name, options) => custom(name, options),
        }
    }
}

/// One frame from each run of `batch`. The thumbnail filter refuses runs of one.
pub fn most_typical(batch: u64) -> Outcome<String> {
    match validate::nonzero("the number of frames to choose from", batch)? {
        1 => filter("null", &[]),
        _ => filter("thumbnail", &[("n", &batch)]),
    }
}

/// Scales to square pixels, as large as fits in the size, in the shape in which the picture is shown.
pub fn fit(width: u64, height: u64, algorithm: &Option<String>) -> Outcome<String> {
    let across = format!("clip(round({height}*dar),1,{width})");
    let down = format!("clip(round({width}/dar),1,{height})");
    Ok(filter("scale", &[("w", &across), ("h", &down), ("flags", algorithm)])? + ",setsar=1")
}

impl ScaleFilter {
    /// Whether both sides are as given, whatever the picture's shape.
    pub fn stretches(&self) -> bool {
        self.width > 0 && self.height > 0 && !self.preserve_aspect_ratio
    }

    pub fn spell(&self) -> Outcome<String> {
        let side = |wanted: i64, own| match self.prevent_upscale && wanted > 0 {
            true => format!("min({wanted},{own})"),
            false => wanted.to_string(),
        };
        // A side that follows from the other keeps the shape already, and fitting would make it odd again.
        let fit = (self.preserve_aspect_ratio && self.width >= 0 && self.height >= 0).then_some("decrease");
        let (width, height) = (side(self.width, "iw"), side(self.height, "ih"));
        filter(
            "scale",
            &[
                ("w", &width),
                ("h", &height),
                ("flags", &self.algorithm),
                ("force_original_aspect_ratio", &fit),
            ],
        )
    }
}
