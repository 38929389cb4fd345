//! The container image.

use rex::workflow::BundledRecipe;

const PACKAGES: &[&str] = &[
    "poppler-utils",
    "poppler-data",
    "libfaketime",
    // For `wrapper.sh`.
    "qpdf",
    "jq",
    "mawk",
    // These stand in for the fonts that a document names but does not embed.
    "fontconfig",
    "fonts-dejavu-core",
    "fonts-liberation",
    "fonts-urw-base35",
    "fonts-wqy-microhei",
];

const SETUP: &str = r#"
chmod 755 /usr/local/lib/poppler-wrapper
for program in pdfinfo pdftotext pdftocairo pdfimages; do
    ln -s ../lib/poppler-wrapper "/usr/local/bin/$program"
done
"#;

pub const RECIPE: BundledRecipe = BundledRecipe::new(PACKAGES)
    .files(&[("/usr/local/lib/poppler-wrapper", include_str!("wrapper.sh"))])
    .setup(SETUP);
