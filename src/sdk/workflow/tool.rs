//! All that a host needs to carry a tool inside its own binary.

use rex_image::Recipe;

use super::State;
use crate::engine::{EngineError, Module};

pub struct Tool {
    /// The `NAME` of `tools.NAME` and `rex-tool-NAME`.
    pub name: &'static str,
    pub module: fn() -> Result<Module<State>, EngineError>,
    pub recipe: BundledRecipe,
    /// The text of its execution policy, which an operator may override.
    pub policy: &'static str,
}

/// A [`Recipe`] as a constant.
///
/// `BundledRecipe::new(&["imagemagick"]).files(&[("/etc/ImageMagick-7/policy.xml", POLICY)])`
#[derive(Clone, Copy, Debug)]
pub struct BundledRecipe {
    packages: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
    setup: &'static str,
}

impl BundledRecipe {
    pub const fn new(packages: &'static [&'static str]) -> Self {
        Self { packages, files: &[], setup: "" }
    }

    #[must_use]
    pub const fn files(self, files: &'static [(&'static str, &'static str)]) -> Self {
        Self { files, ..self }
    }

    #[must_use]
    pub const fn setup(self, setup: &'static str) -> Self {
        Self { setup, ..self }
    }
}

impl From<BundledRecipe> for Recipe {
    fn from(BundledRecipe { packages, files, setup }: BundledRecipe) -> Self {
        let files = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        Self { files, setup: setup.into(), ..Self::of_packages(packages.iter().copied()) }
    }
}
