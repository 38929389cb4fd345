//! Thumbnails and contact sheets, made as photos need them.

use rex::prelude::*;

use crate::basics::{Color, FrameSelection, Size};
use crate::command::Command;
use crate::location::Metadata;
use crate::text::TextImageOptions;

/// Adds the first frame, upright, in sRGB, without metadata, and shrunk to fit `size`.
pub fn thumbnail<'a>(command: &'a mut Command, image: Image, size: &Size) -> Outcome<&'a mut Command> {
    command.metadata = Metadata::Stripped;
    // A JPEG decodes much faster at a fraction of its size. Asked for more than it has, the decoder would enlarge it.
    let enough = size.nonzero()?.width.max(size.height).saturating_mul(2);
    let wanted = format!("%[fx:min(%[rex:width],{enough})]x%[fx:min(%[rex:height],{enough})]");
    command.words("( -ping").read(image, "[0]").words("-set option:rex:width %w -set option:rex:height %h");
    command.words("+delete +ping xc: -set option:jpeg:size").words(&wanted);
    let path = command.words("+delete").path(image);
    command.read_upright(image, &path, &FrameSelection::Frame(0))?.words("+define jpeg:size +repage");
    command.remove_pdf_alpha(image).set("-resize", format!("{size}>"))?.settle(image);
    Ok(command.words("-colorspace sRGB -strip -depth 8 )"))
}

/// How `photo_sheet` lays out its page.
#[derive(Rex)]
pub struct PhotoSheetOptions {
    /// The pictures in a row.
    #[rex(default = 5)]
    columns: u64,
    /// The box that each is shrunk to fit.
    #[rex(default = Size { width: 240, height: 240 })]
    tile: Size,
    /// The pixels on each side of a picture and its caption.
    #[rex(default = 8)]
    margin: u64,
    /// The size of the captions' letters in pixels.
    #[rex(default = 14.0)]
    point_size: f64,
    /// The colour of the captions.
    #[rex(default = Color::named("black"))]
    color: Color,
    /// The colour of the page.
    #[rex(default = Color::named("white"))]
    background: Color,
}

pub fn sheet(command: &mut Command, pictures: &[(String, Image)], sheet: &PhotoSheetOptions) -> Outcome {
    let columns = validate::nonzero("columns", sheet.columns)?.try_into().unwrap_or(usize::MAX);
    let (color, background) = (sheet.color.clone(), sheet.background.clone());
    let style =
        TextImageOptions { point_size: sheet.point_size, color, background, width: Some(sheet.tile.width) };
    command.color("-background", &sheet.background)?.color("-bordercolor", &sheet.background)?;
    for row in validate::nonempty("pictures", pictures)?.chunks(columns) {
        command.words("(");
        for (caption, image) in row {
            thumbnail(command.words("("), *image, &sheet.tile)?;
            command
                .color("-background", &sheet.background)?
                .words("-gravity center")
                .set("-extent", &sheet.tile)?;
            command
                .words("+gravity -border 0x2")
                .typeset(caption, &style)?
                .words("-append")
                .set("-border", sheet.margin)?
                .words(")");
        }
        command.words("+append )");
    }
    command.words("-append +repage -strip -depth 8");
    if command.writes_pdf {
        // The first photo's JPEG would smear the captions.
        command.words("-set compress Zip");
    }
    Ok(())
}
