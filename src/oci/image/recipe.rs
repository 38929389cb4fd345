//! What goes into an image.

use serde::Serialize;

/// Debian 13 packages, files to add, and shell commands to run once as root.
/// The font cache of an image that has `fontconfig` is built without being asked for.
///
/// `Recipe::new(&["imagemagick"]).files(&[("/etc/ImageMagick-7/policy.xml", POLICY)])`
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Recipe<'a> {
    pub packages: &'a [&'a str],
    /// Absolute paths and their text, written after the packages are installed.
    pub files: &'a [(&'a str, &'a str)],
    /// Run by `sh -e` inside the image, after the files are written.
    pub setup: &'a str,
}

impl<'a> Recipe<'a> {
    pub const fn new(packages: &'a [&'a str]) -> Self {
        Self { packages, files: &[], setup: "" }
    }

    #[must_use]
    pub const fn files(self, files: &'a [(&'a str, &'a str)]) -> Self {
        Self { files, ..self }
    }

    #[must_use]
    pub const fn setup(self, setup: &'a str) -> Self {
        Self { setup, ..self }
    }
}
