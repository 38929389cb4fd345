//! `pdftocairo`.

use rex::prelude::*;

use crate::damage::{Damage, PAINT, PICTURES, TEXT};
use crate::request::{PixelRectangle, opening, positive, select};

/// The longest side of a picture that cairo draws.
const LONGEST_SIDE: u64 = 32767;

/// Given any other name, pdftocairo compresses nothing or fails.
const TIFF_COMPRESSIONS: [&str; 6] = ["none", "packbits", "lzw", "jpeg", "deflate", "adeflate"];

/// What `pdftocairo` writes. `Png`, `Jpeg` and `Tiff` are the raster formats.
#[derive(Clone, Copy, PartialEq, Rex)]
pub enum CairoFormat {
    Png,
    Jpeg,
    Tiff,
    Pdf,
    #[rex(keyword = "ps")]
    PostScript,
    /// One page, so `first_page` and `last_page` must both name it.
    #[rex(keyword = "eps")]
    EncapsulatedPostScript,
    /// One page, so `first_page` and `last_page` must both name it.
    Svg,
}

impl CairoFormat {
    fn is_raster(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Tiff)
    }
}

/// Which pages of the range are drawn, by their numbers in the document.
#[derive(PartialEq, Rex)]
pub enum PageSelection {
    All,
    Odd,
    Even,
}

/// The colours of a picture.
#[derive(PartialEq, Rex)]
pub enum CairoColorMode {
    Color,
    /// For `Png` and `Jpeg`.
    Grayscale,
    /// Black and white only, for `Png`.
    Monochrome,
}

/// How edges are smoothed.
#[derive(Rex)]
pub enum CairoAntialias {
    Default,
    /// Not at all.
    None,
    /// With shades of one colour.
    Gray,
    /// With the colour stripes of a screen.
    Subpixel,
    Fast,
    Good,
    Best,
}

/// What `pdftocairo` draws. The default is every page, in colour, at 150 pixels per inch.
#[derive(Rex)]
pub struct PdfToCairoOptions {
    /// The first page to draw.
    first_page: Option<u64>,
    /// The last page to draw. It may lie past the end.
    last_page: Option<u64>,
    /// Which of those pages are drawn.
    #[rex(default = PageSelection::All)]
    page_selection: PageSelection,
    /// Draws only the first selected page, as a `SingleFile`. For raster formats.
    single_file: bool,
    /// Pixels per inch. `None` is 150.
    resolution: Option<f64>,
    /// Pixels per inch across, in place of `resolution`.
    resolution_x: Option<f64>,
    /// Pixels per inch down, in place of `resolution`.
    resolution_y: Option<f64>,
    /// The longer side in pixels, whatever the resolution. For raster formats.
    scale_to: Option<u64>,
    /// The width in pixels, in place of `scale_to`. With -1 it follows `scale_to_y` in proportion.
    scale_to_x: Option<i64>,
    /// The height in pixels, in place of `scale_to`. With -1 it follows `scale_to_x` in proportion.
    scale_to_y: Option<i64>,
    /// Draws only this part of each page. It is in points for a format that is not raster.
    crop: Option<PixelRectangle>,
    /// Draws the crop box, which is what a viewer shows. With false, a raster format has the whole media box.
    #[rex(default = true)]
    crop_box: bool,
    /// The colours.
    #[rex(default = CairoColorMode::Color)]
    color: CairoColorMode,
    /// Leaves the paper clear, and not white. For `Png`.
    transparent: bool,
    /// How edges are smoothed.
    #[rex(default = CairoAntialias::Default)]
    antialias: CairoAntialias,
    /// For `Jpeg`: any of `"quality=80"` (0 to 100), `"progressive=y"` and `"optimize=y"`.
    jpeg_options: Vec<String>,
    /// For `Tiff`: `"none"`, `"packbits"`, `"lzw"`, `"jpeg"`, `"deflate"` or `"adeflate"`.
    tiff_compression: Option<String>,
    /// Opens the document as its owner.
    owner_password: Option<String>,
    /// Opens the document.
    user_password: Option<String>,
    /// Gives what is left of a document that has lost data, which is otherwise an `Err`.
    salvage: bool,
}

/// One file that `pdftocairo` wrote.
#[derive(Rex)]
pub struct OutputFile {
    /// The file's bytes in the store.
    pub content: Hash,
}

/// What `pdftocairo` wrote. `cairo_images` and `cairo_pdf` make artifacts of it.
#[derive(Rex)]
pub enum CairoOutput {
    /// With `single_file`, and for a format that is not raster.
    SingleFile(OutputFile),
    /// A picture of each page, in order.
    PageFiles(Vec<OutputFile>),
}

impl PdfToCairoOptions {
    pub async fn run(self, state: &State, pdf: Pdf, format: CairoFormat) -> Outcome<CairoOutput> {
        self.suits(format)?;
        let mut job = opening("pdftocairo", pdf, [&self.owner_password, &self.user_password])?;
        select(&mut job, self.pages()?)?;
        job.joined("-", [format.keyword()])
            .flag("-o", self.page_selection == PageSelection::Odd)
            .flag("-e", self.page_selection == PageSelection::Even)
            // The other formats keep to the crop box by themselves, and refuse the option.
            .flag("-cropbox", self.crop_box && format.is_raster());
        self.add_size(&mut job)?;
        self.add_look(&mut job)?;

        let output = job.output_numbered();
        job.arg(format!("{output}/page"));
        if !format.is_raster() {
            job.freeze_clock();
        }
        let run =
            Damage { pdf, needs: &[TEXT, PICTURES, PAINT], salvage: self.salvage }.run(state, job).await?;
        let file = |content: &Hash| OutputFile { content: *content };
        Ok(match format.is_raster() && !self.single_file {
            true => CairoOutput::PageFiles(run.files(&output)?.iter().map(file).collect()),
            false => CairoOutput::SingleFile(file(&run.file(&output)?)),
        })
    }

    /// Refuses the options that the format cannot take.
    fn suits(&self, format: CairoFormat) -> Outcome {
        use CairoFormat::{EncapsulatedPostScript, Jpeg, Png, Svg, Tiff};
        let scales = self.scale_to.is_some() || self.scale_to_x.is_some() || self.scale_to_y.is_some();
        let rules = [
            ("single_file", self.single_file, format.is_raster(), "Png, Jpeg or Tiff"),
            ("scaling", scales, format.is_raster(), "Png, Jpeg or Tiff"),
            (
                "Grayscale",
                self.color == CairoColorMode::Grayscale,
                matches!(format, Png | Jpeg),
                "Png or Jpeg",
            ),
            ("Monochrome", self.color == CairoColorMode::Monochrome, format == Png, "Png"),
            ("transparent", self.transparent, format == Png, "Png"),
            ("jpeg_options", !self.jpeg_options.is_empty(), format == Jpeg, "Jpeg"),
            ("tiff_compression", self.tiff_compression.is_some(), format == Tiff, "Tiff"),
        ];
        for (option, used, suits, formats) in rules {
            ensure!(!used || suits, "{option} needs the format {formats}");
        }
        ensure!(
            !matches!(format, Svg | EncapsulatedPostScript)
                || self.first_page.is_some() && self.first_page == self.last_page,
            "Svg and EncapsulatedPostScript hold one page: give first_page and last_page the same number"
        );
        ensure!(
            !self.transparent || self.color == CairoColorMode::Color,
            "pdftocairo ignores color when the page is transparent: choose one of the two"
        );
        Ok(())
    }

    /// pdftocairo's own `-singlefile` takes the first page of the range even when that is not selected.
    fn pages(&self) -> Outcome<[Option<u64>; 2]> {
        let first = validate::nonzero("first_page", self.first_page.unwrap_or(1))?;
        let passed_over = if first % 2 == 0 { PageSelection::Odd } else { PageSelection::Even };
        let skips = self.page_selection == passed_over;
        let selection = self.page_selection.keyword();
        ensure!(
            !skips || self.last_page != Some(first),
            "page {first} is the whole range, and is not {selection}"
        );
        if !self.single_file || self.last_page.is_some_and(|last| last < first) {
            return Ok([self.first_page, self.last_page]);
        }
        Ok([Some(if skips { first.saturating_add(1) } else { first }); 2])
    }

    fn add_size(&self, job: &mut Job) -> Outcome {
        ensure!(
            self.resolution.is_none() || self.resolution_x.or(self.resolution_y).is_none(),
            "give resolution, or resolution_x and resolution_y, but not both"
        );
        ensure!(
            self.scale_to.is_none() || self.scale_to_x.or(self.scale_to_y).is_none(),
            "give scale_to, or scale_to_x and scale_to_y, but not both"
        );
        positive(job, "-r", "resolution", self.resolution)?;
        positive(job, "-rx", "resolution_x", self.resolution_x)?;
        positive(job, "-ry", "resolution_y", self.resolution_y)?;
        let side = |pixels| validate::within("scale_to", pixels, 1..=LONGEST_SIDE);
        job.option("-scale-to", self.scale_to.map(side).transpose()?);
        for (axis, pixels) in [('x', self.scale_to_x), ('y', self.scale_to_y)] {
            let Some(pixels) = pixels else { continue };
            ensure!(
                pixels == -1 || (1..=LONGEST_SIDE as i64).contains(&pixels),
                "scale_to_{axis} must be -1, or from 1 to {LONGEST_SIDE}, and is {pixels}"
            );
            job.pair(&format!("-scale-to-{axis}"), pixels);
        }
        self.crop.iter().try_for_each(|crop| crop.add_to(job))
    }

    fn add_look(&self, job: &mut Job) -> Outcome {
        for option in &self.jpeg_options {
            validate::word("an item of jpeg_options", option, "-_.=")?;
        }
        if let Some(name) = self.tiff_compression.as_deref() {
            let known = TIFF_COMPRESSIONS.join(", ");
            ensure!(
                TIFF_COMPRESSIONS.contains(&name),
                "tiff_compression must be one of {known}, and is {name:?}"
            );
        }
        job.flag("-gray", self.color == CairoColorMode::Grayscale)
            .flag("-mono", self.color == CairoColorMode::Monochrome)
            .flag("-transp", self.transparent)
            .pair("-antialias", self.antialias.keyword())
            .option("-jpegopt", Some(self.jpeg_options.join(",")).filter(|all| !all.is_empty()))
            .option("-tiffcompression", self.tiff_compression.as_ref());
        Ok(())
    }
}
