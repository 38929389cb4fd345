//! `tools.poppler`: describes PDF files, and takes their text, pages and pictures out, with Poppler.

#![forbid(unsafe_code)]

mod cairo;
mod damage;
mod images;
mod info;
mod recipe;
mod request;
mod text;

use std::collections::BTreeMap;

use rex::prelude::*;
use rex::storage::get_bytes;
use rex::toolkit::text::utf8;
use rex::toolkit::{Failure, VersionInfo};
use rex::workflow::Tool;

use cairo::{CairoFormat, CairoOutput, PdfToCairoOptions};
use images::{ExtractedImages, PdfImageInfo, PdfImagesOptions};
use info::{PdfInfo, PdfInfoOptions};
use text::{PdfToTextOptions, TextFile};

pub const TOOL: Tool = Tool {
    name: "poppler",
    module: api::rex_module,
    recipe: recipe::RECIPE,
    policy: include_str!("../../policies/poppler.json"),
};

const WRONG_PASSWORD: &str = "Command Line Error: Incorrect password";

rex::tool_error! {
    PopplerError(i64), PopplerErrorKind(InvalidRequest),
    /// The password was wrong or missing. The file itself may well be sound.
    wrong_password: bool = |failure: &Failure| failure.message.lines().any(|line| line == WRONG_PASSWORD),
}

/// Describes PDF files, and takes their text, pages and pictures out, with Poppler.
///
/// `plain_text` and `page_images` serve the common cases. A corrupt file or a wrong password is an `Err` of
/// the kind `ProcessFailed`, and so is one that can be read only in part, unless `salvage` is set. Pages count from 1.
#[rex::module(name = "tools.poppler", error = PopplerError)]
mod api {
    use super::*;

    /// Reads the document's metadata, and the size and boxes of each selected page.
    #[rex::export]
    async fn pdfinfo(state: State, pdf: Pdf, options: PdfInfoOptions) -> Outcome<PdfInfo> {
        options.run(&state, pdf).await
    }

    /// Writes the document's text to a file. A scanned page has none: this is not OCR.
    #[rex::export]
    async fn pdftotext(state: State, pdf: Pdf, options: PdfToTextOptions) -> Outcome<TextFile> {
        options.run(&state, pdf).await
    }

    /// The text of the whole document, with a form feed after each page. It is `pdftotext` for the common case.
    #[rex::export]
    async fn plain_text(state: State, pdf: Pdf) -> Outcome<String> {
        let file = PdfToTextOptions::default().run(&state, pdf).await?;
        let bytes = get_bytes(&state.store, file.content).await?;
        Ok(utf8("the document's text", &bytes)?.into())
    }

    /// Draws pages as pictures, or redraws them as PDF, PostScript or SVG.
    #[rex::export]
    async fn pdftocairo(
        state: State,
        pdf: Pdf,
        format: CairoFormat,
        options: PdfToCairoOptions,
    ) -> Outcome<CairoOutput> {
        options.run(&state, pdf, format).await
    }

    /// Draws each selected page as a PNG image, in order. It is `pdftocairo` for the common case.
    #[rex::export]
    async fn page_images(state: State, pdf: Pdf, options: PdfToCairoOptions) -> Outcome<Vec<Image>> {
        Ok(cairo_images(options.run(&state, pdf, CairoFormat::Png).await?))
    }

    /// The files of a `pdftocairo` result as images, in page order.
    #[rex::export]
    fn cairo_images(output: CairoOutput) -> Vec<Image> {
        let files = match output {
            CairoOutput::SingleFile(file) => vec![file],
            CairoOutput::PageFiles(files) => files,
        };
        files.into_iter().map(|file| Image { content: file.content }).collect()
    }

    /// The file that `pdftocairo` wrote in the format `Pdf`. `PageFiles` is an `Err`.
    #[rex::export]
    fn cairo_pdf(output: CairoOutput) -> Outcome<Pdf> {
        match output {
            CairoOutput::SingleFile(file) => Ok(Pdf { content: file.content }),
            CairoOutput::PageFiles(_) => Err(Fault::invalid("these are page images: ask for the format Pdf")),
        }
    }

    /// Takes out the pictures that the document holds, at their own size.
    #[rex::export]
    async fn pdfimages(state: State, pdf: Pdf, options: PdfImagesOptions) -> Outcome<ExtractedImages> {
        options.extract(&state, pdf).await
    }

    /// The pictures of a `pdfimages` result, by file name. Decoding parameters and JBIG2 tables are left out.
    #[rex::export]
    async fn extracted_images(
        state: State,
        extracted: ExtractedImages,
    ) -> Result<BTreeMap<String, Image>, EngineError> {
        extracted.by_name(&state).await
    }

    /// Describes the pictures that the document holds. The format and names of `options` do not matter.
    #[rex::export]
    async fn pdfimages_list(state: State, pdf: Pdf, options: PdfImagesOptions) -> Outcome<Vec<PdfImageInfo>> {
        options.list(&state, pdf).await
    }

    /// The version of Poppler in the image.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        let mut job = Job::new("pdfinfo");
        job.arg("-v");
        job.run(&state).await?.version("pdfinfo version ")
    }
}
