//! Writing frames, and finding what was written.

use rex::prelude::*;

use crate::appearance::Colors;
use crate::basics::{Define, Format, Resolution};
use crate::command::{Command, magick};
use crate::keywords::{Colorspace, Compression, Interlace};
use crate::location::Metadata;

/// The formats that hold a colour profile and ink.
const WITH_INK: &str = "jpeg jpg jpe pjpeg tiff tif tiff64 ptif psd miff pdf";

/// Those that hold a profile, but only RGB or gray.
const WITH_PROFILE: &str = "png webp avif";

/// Those that have no alpha channel. ImageMagick would just drop it, and show what it hid.
const OPAQUE: &str = "jpeg jpg jpe pjpeg pbm pgm ppm pnm pfm hdr bmp2 bmp3 wbmp xbm mono otb fax g3 g4 group4 jbg jbig \
                      ps ps2 ps3 eps eps2 eps3 epsf epsi epi ept pcl rgb bgr gray cmyk yuv ycbcr";

/// Those that are known to hold no properties but a few, such as a comment.
const WITHOUT_PROPERTIES: &str = "jpeg jpg jpe pjpeg webp avif gif bmp pdf";

/// How frames are shared out among files.
#[derive(Default, PartialEq, Rex)]
pub enum OutputMode {
    /// One file. Several frames need a format that holds them, such as GIF, WebP, TIFF or PDF.
    #[default]
    Adjoin,
    /// A file for each frame.
    Separate,
}

/// How to write a file.
#[derive(Rex)]
pub enum WriteOption {
    /// Up to 100. For JPEG, WebP and AVIF, more is larger and truer.
    Quality(u64),
    /// The bits in a sample.
    Depth(u64),
    /// For the formats that have a choice.
    #[rex(keyword = "compress")]
    Compression(Compression),
    /// Converts the pixels first.
    Colorspace(Colorspace),
    /// The order of the pixels.
    Interlace(Interlace),
    /// The resolution to record.
    Density(Resolution),
    /// The chroma subsampling of a JPEG, such as `"4:2:0"`.
    SamplingFactor(String),
    /// Leaves out profiles, EXIF data and comments.
    StripMetadata,
    /// Keeps the place where a picture was taken, and with it all XMP and IPTC data and the camera's maker notes.
    KeepLocation,
    /// A setting of the encoder.
    Define(Define),
}

/// What to write. The default is one PNG file, and `encode_as "jpeg"` is one file of another format.
#[derive(Rex)]
#[rex(default)]
pub struct Encoding {
    /// The file format.
    pub format: Format,
    /// One file, or a file for each frame.
    pub mode: OutputMode,
    /// Applied in order, after all operations.
    pub options: Vec<WriteOption>,
}

/// The files that were written. `output_image` and `output_images` unpack it.
#[derive(Rex)]
pub enum ImageOutput {
    /// There was one file, whatever the mode.
    Single(Image),
    /// There were several, here in the order of their frames.
    Multiple(Vec<Image>),
}

impl Encoding {
    pub fn of(format: &str) -> Self {
        Self { format: Format { name: format.into() }, ..Self::default() }
    }

    fn is_among(&self, formats: &str) -> bool {
        formats.split_whitespace().any(|format| self.format.name.trim().eq_ignore_ascii_case(format))
    }

    pub fn is_pdf(&self) -> bool {
        self.is_among("pdf pdfa epdf")
    }

    pub fn is_opaque(&self) -> bool {
        self.is_among(OPAQUE)
    }

    /// Tells the command what it is going to write, before it reads anything.
    pub fn prepare(&self, command: &mut Command) {
        command.writes_pdf = self.is_pdf();
        command.writes_properties = !self.is_among(WITHOUT_PROPERTIES);
        if self.options.iter().any(|option| matches!(option, WriteOption::KeepLocation)) {
            command.metadata = Metadata::All;
        }
    }

    /// The colours that a viewer will show rightly in the file.
    pub fn colors(&self) -> Colors {
        // After either, the pixels would no longer have the profile that they need.
        let loses_profile =
            |it: &WriteOption| matches!(it, WriteOption::StripMetadata | WriteOption::Colorspace(_));
        if self.options.iter().any(loses_profile) {
            Colors::Srgb
        } else if self.is_among(WITH_INK) {
            Colors::Any
        } else if self.is_among(WITH_PROFILE) {
            Colors::AnyRgb
        } else {
            Colors::Srgb
        }
    }

    /// In a format with no alpha channel, lays the frames on the workflow's background colour, and that on white.
    pub fn remove_alpha(&self, command: &mut Command) {
        if self.is_opaque() {
            if command.background.is_some() {
                command.words("-alpha remove");
            }
            command.on_white();
        }
    }

    /// Adds the options, and gives the folder and the name to write to.
    pub fn target(&self, command: &mut Command) -> Outcome<(Output, String)> {
        let coder = self.format.coder()?;
        if matches!(&*coder, "heic" | "heif" | "jxl") {
            return Err(Fault::unsupported(format!(
                "this ImageMagick cannot write {coder}; it can write avif"
            )));
        }
        if self.is_pdf() {
            // This coder would take its dates from the file that it writes.
            command.words("-define pdf:create-epoch=946684800 -define pdf:modify-epoch=946684800");
        }
        self.options.iter().try_for_each(|option| option.apply(command))?;
        let is_separate = self.mode == OutputMode::Separate;
        let folder = command.job.flag("+adjoin", is_separate).output_numbered();
        let name = format!("{coder}:{folder}/{}", if is_separate { "%d" } else { "image" });
        Ok((folder, name))
    }

    /// Ends the command by writing its frames.
    pub fn write(&self, command: &mut Command) -> Outcome<Output> {
        let (folder, name) = self.target(command)?;
        command.job.arg(name);
        Ok(folder)
    }

    pub fn collect(&self, run: &Run, folder: &Output) -> Outcome<ImageOutput> {
        let images: Vec<_> = run.files(folder)?.iter().map(|&content| Image { content }).collect();
        match images[..] {
            [only] => Ok(ImageOutput::Single(only)),
            _ if self.mode == OutputMode::Separate => Ok(ImageOutput::Multiple(images)),
            _ => Err(Fault::unexpected(format!(
                "the result takes {} {} files, and the mode `Adjoin` asks for one: \
                 select one frame, use the mode `Separate`, or write a format such as GIF or TIFF",
                images.len(),
                self.format.name
            ))),
        }
    }

    /// Writes the frames that `build` makes.
    pub async fn render(
        &self,
        state: &State,
        build: impl Fn(&mut Command) -> Outcome,
    ) -> Outcome<ImageOutput> {
        let whole = |command: &mut Command| {
            self.prepare(command);
            build(command)?;
            self.remove_alpha(command);
            self.write(command)
        };
        let (run, folder) = magick(state, whole).await?;
        self.collect(&run, &folder)
    }
}

impl WriteOption {
    fn apply(&self, command: &mut Command) -> Outcome {
        let name = &format!("-{}", self.keyword());
        match self {
            Self::Compression(Compression::LosslessJpeg) => {
                return Err(Fault::unsupported("the packaged JPEG library is lossy; PNG and `Zip` are not"));
            }
            Self::Quality(quality) => command.set(name, validate::within("quality", *quality, ..=100)?)?,
            Self::Depth(bits) => command.set(name, validate::within("depth", *bits, 1..=64)?)?,
            Self::Compression(compression) => command.set(name, compression.keyword())?,
            Self::Colorspace(colorspace) => command.set(name, colorspace.keyword())?,
            Self::Interlace(interlace) => command.set(name, interlace.keyword())?,
            Self::Density(density) => command.set(name, density)?,
            Self::SamplingFactor(factor) => command.set(name, factor)?,
            Self::StripMetadata => command.words("-strip"),
            Self::KeepLocation => command,
            Self::Define(define) => command.define(define)?,
        };
        Ok(())
    }
}

impl ImageOutput {
    pub fn all(self) -> Vec<Image> {
        match self {
            Self::Single(image) => vec![image],
            Self::Multiple(images) => images,
        }
    }

    pub fn only(self) -> Outcome<Image> {
        let images = self.all();
        ensure!(images.len() == 1, "there are {} images and not one: use `output_images`", images.len());
        Ok(images[0])
    }
}
