// Draws each page of a PDF as a PNG file. A corrupt PDF gives an `Err`, and the exit status 3.
//
//     rex setup poppler
//     rex run examples/pdf-pages.rex --input pdf=@paper.pdf --out pages
//
// Add `--input dpi=300` for sharper pages than the usual 150 pixels per inch.
import std.artifacts (Image, Pdf);
import tools.poppler as P;

fn main (pdf: Pdf) -> (dpi: Option f64) -> Result (List Image) P.PopplerError =
    P.page_images pdf P.PdfToCairoOptions { resolution = dpi, crop_box = true };
