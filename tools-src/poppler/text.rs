//! `pdftotext`.

use rex::prelude::*;

use crate::damage::{Damage, TEXT};
use crate::request::{PixelRectangle, opening, positive, select};

/// How text is arranged in the file.
#[derive(Clone, Copy, PartialEq, Rex)]
pub enum TextFormat {
    /// In reading order, with columns undone and hyphenated words joined.
    Plain,
    /// Spaced as on the page, which suits tables.
    #[rex(keyword = "-layout")]
    PhysicalLayout,
    /// In the order in which the page draws it.
    #[rex(keyword = "-raw")]
    ContentStreamOrder,
    /// Plain text inside HTML, whose head holds the metadata.
    #[rex(keyword = "-htmlmeta")]
    HtmlMetadata,
    /// XHTML with the position of each word.
    #[rex(keyword = "-bbox")]
    BoundingBox,
    /// XHTML with the position of each block, line and word.
    #[rex(keyword = "-bbox-layout")]
    BoundingBoxLayout,
    /// A table with the position of each block, line and word.
    #[rex(keyword = "-tsv")]
    TabSeparated,
}

/// What ends a line.
#[derive(Rex)]
pub enum EndOfLine {
    /// LF.
    Unix,
    /// CR and LF.
    Dos,
    /// CR.
    Mac,
}

/// What `pdftotext` reads and writes. The default is the plain text of every page.
#[derive(Rex)]
pub struct PdfToTextOptions {
    /// The first page to read.
    first_page: Option<u64>,
    /// The last page to read. It may lie past the end.
    last_page: Option<u64>,
    /// How the text is arranged.
    #[rex(default = TextFormat::Plain)]
    format: TextFormat,
    /// Pixels per inch, for `crop` and for the positions that are written. `None` is 72.
    resolution: Option<f64>,
    /// Reads only this part of each page. The formats with positions cannot do that.
    crop: Option<PixelRectangle>,
    /// Reads only the crop box, which is what a viewer shows, and measures from it. With false, the whole sheet.
    #[rex(default = true)]
    crop_box: bool,
    /// Leaves out slanted text, such as a watermark.
    discard_diagonal_text: bool,
    /// The gap that starts a new column, in font sizes: above 0 and at most 10. `None` is 0.7.
    column_spacing: Option<f64>,
    /// What ends a line.
    #[rex(default = EndOfLine::Unix)]
    end_of_line: EndOfLine,
    /// Leaves out the form feed that ends each page.
    no_page_breaks: bool,
    /// Opens the document as its owner.
    owner_password: Option<String>,
    /// Opens the document.
    user_password: Option<String>,
    /// Gives what is left of a document that has lost data, which is otherwise an `Err`.
    salvage: bool,
}

/// The text of a document.
#[derive(Rex)]
pub struct TextFile {
    /// The file, in UTF-8. `std.storage.get_string` reads it.
    pub content: Hash,
    /// The format that was asked for.
    format: TextFormat,
}

impl PdfToTextOptions {
    pub async fn run(self, state: &State, pdf: Pdf) -> Outcome<TextFile> {
        use TextFormat::{BoundingBox, BoundingBoxLayout, TabSeparated};
        let has_positions = matches!(self.format, BoundingBox | BoundingBoxLayout | TabSeparated);
        let mut job = opening("pdftotext", pdf, [&self.owner_password, &self.user_password])?;
        // pdftotext heeds its own option only where it writes positions.
        job.flag(if has_positions { "-cropbox" } else { "-hide-cropped" }, self.crop_box);
        select(&mut job, [self.first_page, self.last_page])?;
        positive(&mut job, "-r", "resolution", self.resolution)?;
        positive(&mut job, "-colspacing", "column_spacing", self.column_spacing)?;
        ensure!(
            self.column_spacing.is_none_or(|spacing| spacing <= 10.0),
            "column_spacing must be at most 10"
        );
        if let Some(crop) = &self.crop {
            ensure!(
                !has_positions,
                "pdftotext ignores crop in a format with positions: leave it out, and choose words by their positions"
            );
            crop.add_to(&mut job)?;
        }
        let output = job
            .flag(self.format.keyword(), self.format != TextFormat::Plain)
            .flag("-nodiag", self.discard_diagonal_text)
            .flag("-nopgbrk", self.no_page_breaks)
            .pair("-eol", self.end_of_line.keyword())
            .writes("txt");
        let run = Damage { pdf, needs: &[TEXT], salvage: self.salvage }.run(state, job).await?;
        Ok(TextFile { content: run.file(&output)?, format: self.format })
    }
}
