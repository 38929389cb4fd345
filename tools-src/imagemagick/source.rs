//! Where pixels come from.

use rex::prelude::*;

use crate::basics::{Color, Define, Format, FrameSelection, Rectangle, Resolution, Size};
use crate::command::Command;
use crate::keywords::{AlphaMode, Colorspace, NoiseKind};
use crate::kind::Kind;
use crate::salvage::mend_png;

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
    /// The colour behind the image. With this or `Alpha`, the paper of a PDF is left clear.
    Background(Color),
    /// An ICC profile, applied to this image once it is read.
    Profile(Hash),
    /// A setting of the decoder.
    Define(Define),
    /// The format, for a file whose first bytes do not tell it. The last hint counts.
    FormatHint(Format),
    /// The pixels as the file holds them: not turned upright, not converted to sRGB, an animation's frames not made
    /// whole, and a PDF's paper left clear.
    AsStored,
    /// Keeps what is left of a JPEG, PNG or PDF file that has lost data, which is otherwise an `Err`.
    Salvage,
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
        if command.writes_pdf {
            command.words("-set compress Zip");
        }
        Ok(())
    }

    pub fn options(&self) -> &[ReadOption] {
        if let Self::Stored(_, _, options) = self { options } else { &[] }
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
    let has = |is: fn(&ReadOption) -> bool| options.iter().any(is);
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
            ReadOption::Alpha(_) | ReadOption::Profile(_) | ReadOption::AsStored | ReadOption::Salvage => {
                continue;
            }
        };
    }
    let is_salvaged = has(|it| matches!(it, ReadOption::Salvage));
    let path = coder + &if is_salvaged { salvaged(command, image)? } else { command.path(image) };
    if has(|it| matches!(it, ReadOption::AsStored)) {
        command.read_frames(&path, frames)?.hide_location(image);
    } else {
        command.has_colorspace |= has(|it| matches!(it, ReadOption::Colorspace(_)));
        command.read_upright(image, &path, frames)?;
        if !has(|it| matches!(it, ReadOption::Alpha(_) | ReadOption::Background(_))) {
            command.remove_pdf_alpha(image);
        }
        command.settle(image);
    }
    for option in options {
        match option {
            ReadOption::Alpha(mode) => command.set("-alpha", mode.keyword())?,
            ReadOption::Profile(profile) => command.file("-profile", *profile, "icc"),
            _ => continue,
        };
    }
    Ok(())
}

/// The path of a file that ImageMagick will read as far as it can.
fn salvaged(command: &mut Command, image: Image) -> Outcome<String> {
    command.salvage = true;
    if command.kind(image) == Kind::Png
        && let Some(mended) = mend_png(&command.store.get_bytes(&image.content)?)
    {
        if mended.lost_rows > 0 {
            command
                .warnings
                .push(format!("{} rows of a PNG file were lost, and are blank", mended.lost_rows));
        }
        return Ok(command.job.input_bytes(mended.file, ""));
    }
    Ok(command.path(image))
}
