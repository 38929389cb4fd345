//! `pdfimages`.

use std::collections::BTreeMap;

use rex::prelude::*;
use rex::storage::get_tree;

use crate::damage::{Damage, PICTURES};
use crate::request::{opening, select};

/// How pictures are saved. Each `Native` format copies the pictures that are stored in it, byte for byte,
/// and saves the others as `Default` does.
#[derive(PartialEq, Rex)]
pub enum PdfImagesFormat {
    /// PBM for black and white, and PPM for the rest.
    Default,
    Png,
    Tiff,
    #[rex(keyword = "j")]
    JpegNative,
    #[rex(keyword = "jp2")]
    Jpeg2000Native,
    /// A `.jb2e` file, and a `.jb2g` file for any shared tables.
    #[rex(keyword = "jbig2")]
    Jbig2Native,
    /// A `.ccitt` file, with its parameters in a `.params` file.
    #[rex(keyword = "ccitt")]
    CcittNative,
    /// All four native formats, then TIFF for CMYK and PNG for the rest.
    All,
}

/// Which pictures are taken out, and how. The default is all of them, as PBM and PPM.
#[derive(Rex)]
pub struct PdfImagesOptions {
    /// The first page to look at.
    first_page: Option<u64>,
    /// The last page to look at. It may lie past the end.
    last_page: Option<u64>,
    /// How pictures are saved.
    #[rex(default = PdfImagesFormat::Default)]
    format: PdfImagesFormat,
    /// Puts the page in each name: `image-001-000.png` for `image-000.png`.
    include_page_numbers: bool,
    /// Opens the document as its owner.
    owner_password: Option<String>,
    /// Opens the document.
    user_password: Option<String>,
    /// Gives what is left of a document that has lost data, which is otherwise an `Err`.
    salvage: bool,
}

/// The pictures of a document. `extracted_images` makes artifacts of them.
#[derive(Rex)]
pub struct ExtractedImages {
    /// A folder of files such as `image-000.png`, which is empty if the document has no pictures.
    content: Hash,
}

/// One picture in a document.
#[derive(Rex)]
pub struct PdfImageInfo {
    /// The page that shows it.
    page: u64,
    /// Its number from 0, as in its file name.
    index: u64,
    /// `image`, `mask`, `smask` or `stencil`.
    image_type: String,
    /// Its own width in pixels.
    width: u64,
    /// Its own height in pixels.
    height: u64,
    /// The colour space, such as `gray`, `rgb`, `cmyk`, `icc` or `index`.
    color: String,
    /// The number of colour components.
    components: u64,
    /// The size of each component.
    bits_per_component: u64,
    /// `image`, `jpeg`, `jpx`, `jbig2` or `ccitt`.
    encoding: String,
    /// It asks to be smoothed when enlarged.
    interpolation: bool,
    /// Its object number, or 0 if it is not an object of its own.
    object: u64,
    /// That object's generation.
    generation: u64,
    /// Its resolution across, as shown on the page. 0 if it is shown with no width.
    x_pixels_per_inch: u64,
    /// Its resolution down, likewise.
    y_pixels_per_inch: u64,
    /// Its size in the file, such as `317B` or `12.5K`.
    size: String,
    /// That size as a share of the decoded size, such as `1.6%`.
    ratio: String,
}

impl PdfImagesOptions {
    fn job(&self, pdf: Pdf) -> Outcome<Job> {
        let mut job = opening("pdfimages", pdf, [&self.owner_password, &self.user_password])?;
        select(&mut job, [self.first_page, self.last_page])?;
        Ok(job)
    }

    pub async fn extract(self, state: &State, pdf: Pdf) -> Outcome<ExtractedImages> {
        let mut job = self.job(pdf)?;
        let output = job.output_tree();
        job.joined("-", (self.format != PdfImagesFormat::Default).then(|| self.format.keyword()))
            .flag("-p", self.include_page_numbers)
            .arg(format!("{output}/image"));
        // `All` copies such pictures as they are.
        let needs: &[_] = if self.format == PdfImagesFormat::All { &[] } else { &[PICTURES] };
        let run = Damage { pdf, needs, salvage: self.salvage }.run(state, job).await?;
        Ok(ExtractedImages { content: run.file(&output)? })
    }

    pub async fn list(self, state: &State, pdf: Pdf) -> Outcome<Vec<PdfImageInfo>> {
        let mut job = self.job(pdf)?;
        job.arg("-list");
        let run = Damage { pdf, needs: &[], salvage: self.salvage }.run(state, job).await?;
        let rows: Option<_> = run.stdout()?.lines().skip(2).map(PdfImageInfo::parse).collect();
        rows.ok_or_else(|| run.unreadable())
    }
}

impl ExtractedImages {
    pub async fn by_name(self, state: &State) -> Result<BTreeMap<String, Image>, EngineError> {
        let files = get_tree(&state.store, self.content).await?.into_iter();
        let pictures = files.filter(|(name, _)| !name.ends_with(".params") && !name.ends_with(".jb2g"));
        Ok(pictures.map(|(name, entry)| (name, Image { content: entry.hash })).collect())
    }
}

impl PdfImageInfo {
    fn parse(row: &str) -> Option<Self> {
        // Either word fills the two columns of an object's number.
        let row = row.replace("[inline]", "0 0").replace("[none]", "0 0");
        let columns: [&str; 16] = row.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
        let number = |column: usize| columns[column].parse().ok();
        Some(Self {
            page: number(0)?,
            index: number(1)?,
            image_type: columns[2].into(),
            width: number(3)?,
            height: number(4)?,
            color: columns[5].into(),
            components: number(6)?,
            bits_per_component: number(7)?,
            encoding: columns[8].into(),
            interpolation: columns[9] == "yes",
            object: number(10)?,
            generation: number(11)?,
            // A resolution is printed as `inf`, or below 1 as a fraction.
            x_pixels_per_inch: number(12).unwrap_or(0),
            y_pixels_per_inch: number(13).unwrap_or(0),
            size: columns[14].into(),
            ratio: columns[15].into(),
        })
    }
}
