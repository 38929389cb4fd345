//! Where pixels come from.

use rex::prelude::*;

use crate::basics::{Color, Define, Format, FrameSelection, Rectangle, Resolution, Size};
use crate::command::Command;
use crate::keywords::{AlphaMode, Colorspace, NoiseKind};

/// How to read a stored file.
#[derive(Rex)]
pub enum ReadOption {
    /// The resolution at which a PDF, PostScript or SVG file is drawn.
    Density(Resolution),
    /// The colourspace to decode to, for the formats that have a choice, such as PDF.
    Colorspace(Colorspace),
    /// The bits in a sample of raw pixels.
    Depth(u64),
    /// The size of the canvas that the image lies on, and its place there.
    Page(Rectangle),
    /// The size of raw pixels.
    Size(Size),
    /// Applied to this image once it is read.
    Alpha(AlphaMode),
    /// The colour behind the image.
    Background(Color),
    /// An ICC profile, applied to this image once it is read.
    Profile(Hash),
    /// A setting of the decoder.
    Define(Define),
    /// The format, for a file whose first bytes do not tell it. The last hint counts.
    FormatHint(Format),
}

/// A sample picture inside ImageMagick.
#[derive(Rex)]
pub enum BuiltinImageKind {
    Logo,
    Rose,
    Wizard,
    Granite,
    Netscape,
}

/// A stored or a generated image.
#[derive(Rex)]
pub enum ImageSource {
    /// Frames of a stored file. `stored_image` is this with all frames and no options.
    Stored(Image, FrameSelection, Vec<ReadOption>),
    /// One colour.
    Canvas(Size, Color),
    /// From the colour at the top to the colour at the bottom.
    LinearGradient(Size, Color, Color),
    /// From the colour in the centre to the colour at the edge.
    RadialGradient(Size, Color, Color),
    /// Gray squares of 15 pixels.
    Checkerboard(Size),
    /// Noise on mid-gray. The `Seed` setting varies it.
    Noise(Size, NoiseKind),
    /// A sample picture.
    Builtin(BuiltinImageKind),
}

impl ImageSource {
    /// The caller sets this in parentheses, to keep what follows the read from earlier frames.
    pub fn read(&self, command: &mut Command) -> Outcome {
        let (size, name) = match self {
            Self::Stored(image, frames, options) => return read_stored(command, *image, frames, options),
            Self::Builtin(kind) => (None, format!("{}:", kind.keyword())),
            Self::Canvas(size, color) => (Some(size), format!("xc:{}", color.checked()?)),
            Self::LinearGradient(size, from, to) => (Some(size), gradient("gradient", from, to)?),
            Self::RadialGradient(size, from, to) => (Some(size), gradient("radial-gradient", from, to)?),
            Self::Checkerboard(size) => (Some(size), "pattern:checkerboard".into()),
            Self::Noise(size, _) => (Some(size), "xc:gray".into()),
        };
        // The size is taken back, because it would also scale a later SVG or built-in image.
        command.job.option("-size", size.map(Size::nonzero).transpose()?).arg(name).arg("+size");
        if let Self::Noise(_, kind) = self {
            command.set("+noise", kind.keyword())?;
        }
        Ok(())
    }
}

fn gradient(coder: &str, from: &Color, to: &Color) -> Outcome<String> {
    let (from, to) = (from.checked()?, to.checked()?);
    ensure!(!from.contains('-') && !to.contains('-'), "a gradient's colours must be written without `-`");
    Ok(format!("{coder}:{from}-{to}"))
}

fn read_stored(
    command: &mut Command,
    image: Image,
    frames: &FrameSelection,
    options: &[ReadOption],
) -> Outcome {
    let mut coder = String::new();
    for option in options {
        let name = &format!("-{}", option.keyword());
        match option {
            ReadOption::Density(density) => command.set(name, density)?,
            ReadOption::Colorspace(colorspace) => command.set(name, colorspace.keyword())?,
            ReadOption::Depth(bits) => command.set(name, bits)?,
            ReadOption::Page(page) => command.set(name, page)?,
            ReadOption::Size(size) => command.set(name, size)?,
            ReadOption::Background(color) => command.color(name, color)?,
            ReadOption::Define(define) => command.define(define)?,
            ReadOption::FormatHint(format) => {
                coder = format.coder()? + ":";
                continue;
            }
            ReadOption::Alpha(_) | ReadOption::Profile(_) => continue,
        };
    }
    let path = command.path(image);
    match frames {
        FrameSelection::All => command.job.arg(coder + &path),
        frames => command.job.arg(format!("{coder}{path}[{}]", frames.spelled()?)),
    };
    for option in options {
        match option {
            ReadOption::Alpha(mode) => command.set("-alpha", mode.keyword())?,
            ReadOption::Profile(profile) => command.file("-profile", *profile, "icc"),
            _ => continue,
        };
    }
    Ok(())
}
