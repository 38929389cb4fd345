//! Images laid out as tiles.

use rex::prelude::*;

use crate::basics::{Color, FrameSelection, Size};
use crate::command::{Command, PREPARED};
use crate::encode::Encoding;
use crate::keywords::Gravity;
use crate::location::Metadata;

/// How a montage's tiles are arranged.
#[derive(Rex)]
pub enum MontageLayout {
    /// One page, near to a square.
    Automatic,
    /// One page of this many columns.
    Columns(u64),
    /// One page of this many rows.
    Rows(u64),
    /// As many pages as it takes, of these columns and rows.
    Grid(u64, u64),
}

/// How a montage looks. Of `Geometry` and `Spacing`, only the last counts.
#[derive(Rex)]
pub enum MontageOption {
    /// The size that images are fitted in and the space round them. The default is `"120x120>+4+3"`.
    Geometry(String),
    /// Where an image lies in its tile.
    Gravity(Gravity),
    /// The colour of the page.
    Background(Color),
    /// A border of this width and colour round each image.
    Border(u64, Color),
    /// A bevelled frame round each tile, such as `"6x6+2+2"`.
    Frame(String),
    Shadow,
    /// One text, as written, under every tile. `photo_sheet` gives each its own.
    Label(String),
    /// A stored TrueType or OpenType file.
    Font(Hash),
    /// One of `font_names`.
    FontName(String),
    /// The size of the label in points.
    PointSize(f64),
    /// Keeps the images at their own size, with this space on each side.
    Spacing(Size),
}

pub fn montage(
    command: &mut Command,
    images: &[Image],
    layout: &MontageLayout,
    options: &[MontageOption],
    encoding: &Encoding,
) -> Outcome<Output> {
    use MontageOption::*;
    let given = |option: &MontageOption| match option {
        Geometry(geometry) => Some(geometry.clone()),
        Spacing(Size { width, height }) => Some(format!("+{width}+{height}")),
        _ => None,
    };
    let geometry = options.iter().rev().find_map(given).unwrap_or("120x120>+4+3".into());
    command.metadata = Metadata::Stripped;
    for image in validate::nonempty("images", images)? {
        let path = command.words("(").path(*image);
        command.read_upright(*image, &path, &FrameSelection::All)?.remove_pdf_alpha(*image);
        command.job.option("-resize", tile_size(&geometry).map(|size| format!("{size}>")));
        command.settle(*image).words("+repage )");
    }

    command.then("montage");
    let mut label = "";
    for option in options {
        match option {
            Geometry(_) | Spacing(_) => {}
            Label(text) => label = text,
            Gravity(gravity) => _ = command.set("-gravity", gravity.keyword())?,
            // The page stays white, since a clear one would turn black.
            Background(color) if encoding.is_opaque() && color.is_clear() => {}
            Background(color) => _ = command.color("-background", color)?,
            Border(width, color) => _ = command.color("-bordercolor", color)?.set("-border", width)?,
            Frame(frame) => _ = command.set("-frame", frame)?,
            Shadow => _ = command.words("-shadow"),
            Font(font) => _ = command.font(*font),
            FontName(font) => _ = command.font_name(font)?,
            PointSize(size) => _ = command.set("-pointsize", size)?,
        }
    }
    let count = |count: &u64| validate::nonzero("a montage's columns and rows", *count);
    command.job.option(
        "-tile",
        match layout {
            MontageLayout::Automatic => None,
            MontageLayout::Columns(columns) => Some(format!("{}x", count(columns)?)),
            MontageLayout::Rows(rows) => Some(format!("x{}", count(rows)?)),
            MontageLayout::Grid(columns, rows) => Some(format!("{}x{}", count(columns)?, count(rows)?)),
        },
    );
    let label = command.prepare_text(label)?;
    command.set("-geometry", &geometry)?.words(PREPARED);
    match label.is_empty() {
        true => command.words("+set label"),
        false => command.words("-set").text("label", &label),
    };
    command.job.option("-compress", encoding.is_pdf().then_some("Zip"));
    encoding.write(command)
}

/// The box that a geometry fits images in. Shrinking each as it is read keeps one full image in memory at a time.
fn tile_size(geometry: &str) -> Option<Size> {
    let (width, height) = geometry.split(['+', '-', '>']).next()?.split_once('x')?;
    let size = Size { width: width.parse().ok()?, height: height.parse().ok()? };
    (size.nonzero().is_ok() && !geometry.contains(['^', '!', '%', '@', '<'])).then_some(size)
}
