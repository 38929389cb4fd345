//! The steps of `render`: reads, settings, and operations on frames and on their list.

use rex::prelude::*;

use crate::basics::{Color, Define, FrameSelection, Rectangle, Resolution};
use crate::command::Command;
use crate::keywords::{Filter, Gravity};
use crate::operation::ImageOperation;
use crate::source::ImageSource;

/// One step of `render`, which keeps a list of frames.
#[derive(Rex)]
pub enum ImageInstruction {
    /// Adds a source's frames to the end of the list.
    Read(ImageSource),
    /// Holds for all the steps after it.
    Setting(ImageSetting),
    /// Changes every frame in the list.
    Operation(ImageOperation),
    /// Changes only the frames of the `Read` just before it. After any other step, it changes the last frame.
    Group(Vec<ImageOperation>),
    /// Joins, reorders or drops frames.
    Sequence(SequenceOperation),
}

pub fn apply_all(command: &mut Command, instructions: &[ImageInstruction]) -> Outcome {
    use ImageInstruction::*;
    let first =
        instructions.iter().find(|step| !matches!(step, Setting(_) | Operation(ImageOperation::Extract(_))));
    ensure!(matches!(first, Some(Read(_))), "the instructions must read an image before they work on one");
    // Given where it stands, a page would also move the frames that are already read.
    let mut page = None;
    let mut reads_left = instructions.iter().filter(|step| matches!(step, Read(_))).count();
    for steps in
        instructions.chunk_by(|before, step| matches!((before, step), (Read(_) | Group(_), Group(_))))
    {
        let is_scoped = matches!(steps[0], Read(_) | Group(_));
        if matches!(steps[0], Group(_)) {
            command.words("( +clone -write mpr:last +delete ) +delete ( mpr:last");
        }
        for step in steps {
            match step {
                Read(source) => {
                    reads_left -= 1;
                    command.job.arg("(").option("-page", page);
                    source.read(command)?;
                    command.words("+page");
                }
                Setting(ImageSetting::Page(area)) if reads_left > 0 => page = Some(area),
                Setting(setting) => setting.apply(command)?,
                Operation(operation) => operation.apply(command)?,
                Group(operations) => operations.iter().try_for_each(|it| it.apply(command))?,
                Sequence(operation) => operation.apply(command)?,
            }
        }
        command.job.flag(")", is_scoped);
    }
    Ok(())
}

/// A choice that later reads and operations, and the encoder, go by.
#[derive(Rex)]
pub enum ImageSetting {
    /// Whether drawn edges and text are smoothed.
    Antialias(bool),
    /// The password of an encrypted PDF. It appears in no record, log or list of processes.
    Authenticate(String),
    /// What `Convolve` adds to each result, such as `"50%"`.
    Bias(String),
    /// The colour of new area, as after `Rotate`.
    Background(Color),
    /// The colour of a border, and of a `Polaroid`.
    #[rex(keyword = "bordercolor")]
    BorderColor(Color),
    /// The colour of text, and of the inside of shapes.
    Fill(Color),
    /// The colour of outlines.
    Stroke(Color),
    /// The width of outlines in pixels.
    #[rex(keyword = "strokewidth")]
    StrokeWidth(f64),
    /// A stored TrueType or OpenType file.
    Font(Hash),
    /// One of `font_names`, such as `"DejaVu Serif Bold"`.
    FontName(String),
    /// The size of text in points.
    #[rex(keyword = "pointsize")]
    PointSize(f64),
    /// Where text, crops and appended frames are placed from.
    Gravity(Gravity),
    /// The filter for resizing.
    Filter(Filter),
    /// The resolution.
    Density(Resolution),
    /// The bits in a sample of the frames that are already read, and of raw pixels.
    Depth(u64),
    /// Only `"left-to-right"` is accepted. `text_image` finds the direction of its text by itself.
    Direction(String),
    /// What becomes of an animation's frame once it has been shown: `"None"`, `"Background"` or `"Previous"`.
    Dispose(String),
    /// `"None"`, `"FloydSteinberg"` or `"Riemersma"`, for when colours are reduced.
    Dither(String),
    /// The byte order, `"LSB"` or `"MSB"`.
    Endian(String),
    /// The rendering intent: `"Perceptual"`, `"Relative"`, `"Absolute"` or `"Saturation"`.
    Intent(String),
    /// How a colour between pixels is found, such as `"Nearest"` or `"Bilinear"`.
    Interpolate(String),
    /// The `label` property of the images read after this, as written.
    Label(String),
    /// The canvas of the images read after this, and their place on it. After the last read, that of all frames.
    Page(Rectangle),
    /// The significant digits of printed numbers.
    Precision(u64),
    /// The encoder's quality, up to 100.
    Quality(u64),
    /// The chroma subsampling of a JPEG, such as `"4:2:0"`.
    SamplingFactor(String),
    /// The number of the first frame.
    Scene(u64),
    /// How far the resizing filter reaches, in pixels.
    Support(f64),
    /// `"PixelsPerInch"` or `"PixelsPerCentimeter"`.
    Units(String),
    /// What lies beyond the edges, such as `"Edge"`, `"Mirror"` or `"Transparent"`.
    VirtualPixel(String),
    /// The seed of noise and other randomness. It is 1 until it is set.
    Seed(u64),
    /// How far apart two colours may be and still count as one, such as `"5%"`.
    Fuzz(String),
    /// A setting of one coder or operation.
    Define(Define),
}

impl ImageSetting {
    fn apply(&self, command: &mut Command) -> Outcome {
        use ImageSetting::*;
        let name = &format!("-{}", self.keyword());
        match self {
            Antialias(on) => command.words(if *on { "-antialias" } else { "+antialias" }),
            Authenticate(password) => authenticate(command, password)?,
            Bias(bias) => command.set("-define", format!("convolve:bias={bias}"))?,
            Support(reach) => command.set("-define", format!("filter:support={reach}"))?,
            Background(color) | BorderColor(color) | Fill(color) | Stroke(color) => {
                command.color(name, color)?
            }
            StrokeWidth(number) | PointSize(number) => command.set(name, number)?,
            Font(font) => command.font(*font),
            FontName(font) => command.font_name(font)?,
            Gravity(gravity) => command.set(name, gravity.keyword())?,
            Filter(filter) => command.set(name, filter.keyword())?,
            Density(density) => command.set(name, density)?,
            Page(page) => command.set(name, page)?,
            Direction(way) if !["left-to-right", "ltr"].contains(&&*way.to_ascii_lowercase()) => {
                return Err(Fault::unsupported(
                    "the packaged ImageMagick draws only left-to-right; see `text_image`",
                ));
            }
            Depth(number) | Precision(number) | Quality(number) | Scene(number) | Seed(number) => {
                command.set(name, number)?
            }
            Direction(value)
            | Dispose(value)
            | Dither(value)
            | Endian(value)
            | Intent(value)
            | Interpolate(value)
            | SamplingFactor(value)
            | Units(value)
            | VirtualPixel(value)
            | Fuzz(value) => command.set(name, value)?,
            Label(text) => command.text(name, text),
            Define(define) => command.define(define)?,
        };
        Ok(())
    }
}

/// The wrapper of Ghostscript takes the path of a file of PostScript in place of the password.
fn authenticate<'a>(command: &'a mut Command, password: &str) -> Outcome<&'a mut Command> {
    let path =
        rex_tool_qpdf::password::file(&mut command.job, "-c /PDFPassword <", password.as_bytes(), "> def")?;
    command.job.pair("-authenticate", path);
    Ok(command)
}

/// A change to the list of frames.
#[derive(Rex)]
pub enum SequenceOperation {
    /// One frame of them all, from left to right.
    #[rex(keyword = "+append")]
    AppendHorizontal,
    /// One frame of them all, from top to bottom.
    #[rex(keyword = "-append")]
    AppendVertical,
    /// Makes each frame of an animation the whole picture that is shown at its time.
    #[rex(keyword = "-coalesce")]
    CoalesceFrames,
    /// Crops each frame to the area that differs from the frame before.
    #[rex(keyword = "-layers compare-any")]
    DeconstructFrames,
    /// Lays the frames over one another, on the canvas of the first.
    #[rex(keyword = "-flatten")]
    FlattenLayers,
    /// Lays them over one another, on the smallest canvas that holds them all.
    #[rex(keyword = "-layers merge")]
    MergeLayers,
    /// As `MergeLayers`, but the canvas starts at the origin.
    #[rex(keyword = "-mosaic")]
    MosaicLayers,
    /// Makes an animation smaller without changing how it looks.
    #[rex(keyword = "-layers optimize")]
    OptimizeFrames,
    /// Clears the pixels that repeat the frame before.
    #[rex(keyword = "-layers optimize-transparency")]
    OptimizeTransparency,
    #[rex(keyword = "-reverse")]
    Reverse,
    /// Drops these frames.
    DeleteFrames(FrameSelection),
    /// Adds this many copies of these frames at the end.
    DuplicateFrames(FrameSelection, u64),
    /// Exchanges two frames.
    SwapFrames(u64, u64),
}

impl SequenceOperation {
    fn apply(&self, command: &mut Command) -> Outcome {
        match self {
            Self::DeleteFrames(frames) => command.set("-delete", frames.spelled()?)?,
            Self::DuplicateFrames(frames, copies) => {
                command.set("-duplicate", format!("{copies},{}", frames.spelled()?))?
            }
            Self::SwapFrames(one, other) => {
                command.set("-swap", FrameSelection::Selected(vec![*one, *other]).spelled()?)?
            }
            Self::FlattenLayers | Self::MergeLayers | Self::MosaicLayers | Self::CoalesceFrames => {
                command.in_color().words(self.keyword())
            }
            _ => command.words(self.keyword()),
        };
        Ok(())
    }
}
