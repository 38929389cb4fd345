//! Sizes, places, colours and formats, each with its spelling.

use std::fmt::{self, Display};

use rex::prelude::*;

use crate::syntax;

macro_rules! display {
    ($($type:ident { $($field:ident),* } => $format:literal)*) => {$(
        impl Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Self { $($field),* } = self;
                write!(out, $format)
            }
        }
    )*};
}

display! {
    Size { width, height } => "{width}x{height}"
    Rectangle { width, height, x, y } => "{width}x{height}{x:+}{y:+}"
    Point { x, y } => "{x},{y}"
    Resolution { x, y } => "{x}x{y}"
    BlurGeometry { radius, sigma } => "{radius}x{sigma}"
}

/// A size in pixels.
#[derive(Rex)]
pub struct Size {
    /// Pixels across.
    pub width: u64,
    /// Pixels down.
    pub height: u64,
}

impl Size {
    /// For a size that must hold a pixel, where ImageMagick would read 0 as "any".
    pub fn nonzero(&self) -> Outcome<&Self> {
        ensure!(self.width > 0 && self.height > 0, "a size must be at least 1x1, and is {self}");
        Ok(self)
    }
}

/// An area in pixels.
#[derive(Rex)]
pub struct Rectangle {
    /// Pixels across.
    pub width: u64,
    /// Pixels down.
    pub height: u64,
    /// The left edge.
    pub x: i64,
    /// The top edge.
    pub y: i64,
}

/// A position in pixels. The default is the origin.
#[derive(Rex)]
#[rex(default)]
pub struct Point {
    /// To the right.
    pub x: f64,
    /// Downwards.
    pub y: f64,
}

/// Pixels per inch, unless the `Units` setting says otherwise.
#[derive(Rex)]
pub struct Resolution {
    /// Across.
    x: f64,
    /// Down.
    y: f64,
}

/// The reach of a blur or a sharpening.
#[derive(Rex)]
pub struct BlurGeometry {
    /// How many pixels are looked at on each side. 0 picks a radius that suits `sigma`.
    radius: f64,
    /// The standard deviation in pixels, which sets the strength.
    #[rex(default = 1.0)]
    sigma: f64,
}

/// A colour.
#[derive(Clone, Rex)]
pub struct Color {
    /// A name such as `"red"` or `"none"`, `"#336699"`, or a function such as `"rgba(0,0,0,0.5)"`.
    value: String,
}

impl Color {
    pub fn named(name: &str) -> Self {
        Self { value: name.into() }
    }

    pub fn is_clear(&self) -> bool {
        ["none", "transparent"].iter().any(|name| self.value.trim().eq_ignore_ascii_case(name))
    }

    /// ImageMagick opens what is no colour as a file, so nothing that could name one gets through.
    pub fn checked(&self) -> Outcome<&str> {
        let value = self.value.trim();
        let (name, numbers) = value.split_once('(').unwrap_or((value, "0"));
        let is_color = validate::word("", name.strip_prefix('#').unwrap_or(name), " -").is_ok()
            && !name.starts_with('-')
            && validate::word("", numbers, " .,%+-/)").is_ok();
        ensure!(is_color, "{value:?} is not a colour such as \"red\", \"#336699\" or \"rgb(51,102,153)\"");
        syntax::value("a colour", value)
    }
}

/// A file format. The default is PNG.
#[derive(Rex)]
pub struct Format {
    /// One of `formats` in any letter case, such as `"jpeg"`, `"webp"`, `"tiff"` or `"gif"`.
    #[rex(default = "png")]
    pub name: String,
}

const DEVICES: &str = "clipboard print scan scanx screenshot show win x";
const VIDEO: &str = "3g2 3gp apng avi flv m2v m4v mkv mov mp4 mpeg mpg webm wmv";

impl Format {
    pub fn coder(&self) -> Outcome<String> {
        let name = validate::word("a format", self.name.trim(), "+-")?.to_ascii_lowercase();
        let among = |names: &str| names.split(' ').any(|it| it == name);
        ensure!(!among(DEVICES), "`{name}` is a device, and not a file format");
        ensure!(!name.starts_with(['-', '+']), "a format must not begin with a sign, and is {name:?}");
        if among(VIDEO) {
            return Err(Fault::unsupported(format!("`{name}` is a format for tools.ffmpeg")));
        }
        Ok(name)
    }
}

/// A setting of one coder or operation, as in ImageMagick's `-define namespace:name=value`.
#[derive(Rex)]
pub struct Define {
    /// Such as `"webp"`.
    namespace: String,
    /// Such as `"lossless"`.
    name: String,
    /// Such as `"true"`. It is passed as written.
    value: String,
}

impl Define {
    pub fn spelled(&self) -> Outcome<String> {
        let namespace = validate::word("a define's namespace", &self.namespace, "-_")?;
        let name = validate::word("a define's name", &self.name, "-_:.")?;
        ensure!(!self.value.trim_start().starts_with('@'), "a define's value must not begin with `@`");
        Ok(format!("{namespace}:{name}={}", self.value))
    }
}

/// Some frames or pages of an image, counted from 0.
#[derive(Rex)]
pub enum FrameSelection {
    All,
    /// Just this one.
    Frame(u64),
    /// From the first to the second, both included.
    Range(u64, u64),
    /// These, in this order.
    Selected(Vec<u64>),
}

impl FrameSelection {
    pub fn spelled(&self) -> Outcome<String> {
        // A larger index would wrap round to one that counts from the end.
        let index = |frame: &u64| validate::within("a frame number", *frame, ..1_000_000);
        Ok(match self {
            Self::All => "0--1".into(),
            Self::Frame(frame) => index(frame)?.to_string(),
            Self::Range(first, last) => format!("{}-{}", index(first)?, index(last)?),
            Self::Selected(frames) => {
                let frames = validate::nonempty("the selected frames", frames)?.iter().map(index);
                syntax::joined(frames.collect::<Outcome<Vec<_>>>()?, ",")
            }
        })
    }
}

/// On or off.
#[derive(Rex)]
pub enum BoolValue {
    Enabled,
    Disabled,
}

/// The size to resize to. All but `ExactSize` and `ResizePercentage` keep the aspect ratio.
#[derive(Rex)]
pub enum ResizeGeometry {
    /// As large as fits in this box.
    FitWithin(Size),
    /// As small as covers this box. Nothing is cropped.
    FillArea(Size),
    /// Stretched to this size.
    ExactSize(Size),
    /// As `FitWithin`, but never enlarged.
    ShrinkWithin(Size),
    /// As `FitWithin`, but never shrunk.
    EnlargeWithin(Size),
    /// About this many pixels in all.
    PixelArea(u64),
    /// Percentages of the width and of the height.
    ResizePercentage(f64, f64),
}

impl ResizeGeometry {
    pub fn spelled(&self) -> Outcome<String> {
        let percentage = |value: &f64| validate::positive("a percentage", *value);
        Ok(match self {
            Self::FitWithin(size) => size.to_string(),
            Self::FillArea(size) => format!("{size}^"),
            Self::ExactSize(size) => format!("{size}!"),
            Self::ShrinkWithin(size) => format!("{size}>"),
            Self::EnlargeWithin(size) => format!("{size}<"),
            Self::PixelArea(pixels) => format!("{}@", validate::nonzero("a pixel area", *pixels)?),
            Self::ResizePercentage(x, y) => format!("{}x{}%", percentage(x)?, percentage(y)?),
        })
    }
}
