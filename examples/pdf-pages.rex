// Draws each page of a PDF as a PNG file. A corrupt PDF gives an `Err`, and the exit status 3.
//
//     rex setup poppler
//     rex run examples/pdf-pages.rex --input pdf=@paper.pdf --out pages
import std.artifacts (Image, Pdf);
import tools.poppler as P;

fn main (
    pdf: Pdf,
    /// Pixels per inch. More gives sharper pages.
    dpi: f64 = 150.0,
) -> Result (List Image) P.PopplerError =
    P.page_images pdf P.PdfToCairoOptions { resolution = Some dpi, crop_box = true };
