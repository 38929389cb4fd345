//! The image that a tool of Python or Rex runs in.

use rex::engine::EngineError;
use rex_image::Recipe;
use rex_job::OciImage;

use super::{Language, Script};
use crate::Run;

impl Language {
    /// The name of the image that tools share, unless they have their own.
    pub fn shared_image(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Rex => "base",
        }
    }

    /// The language whose tools share the image `name`.
    pub fn sharing(name: &str) -> Option<Self> {
        [Self::Python, Self::Rex].into_iter().find(|language| language.shared_image() == name)
    }

    /// What every tool in this language needs. Debian always has bash, coreutils, grep, sed, awk, gzip and tar.
    pub fn shared_recipe(self) -> Recipe {
        match self {
            Self::Python => Recipe::of_packages(["python3"]),
            Self::Rex => Recipe::default(),
        }
    }
}

impl Script {
    /// The name and recipe of the image that `rex setup` builds for it.
    pub fn stock_image(&self) -> Result<(String, Recipe), EngineError> {
        Ok(match self.recipe()? {
            Some(recipe) => (recipe.image_name(), recipe),
            None => (self.language.shared_image().into(), self.language.shared_recipe()),
        })
    }

    /// The first of: `REX_TOOL_NAME_IMAGE`, the ID in the first line, the image of its recipe,
    /// `rex-tool-NAME:local` and the shared image. A project's tool gets nothing by its name. It blocks.
    pub fn find_image(&self, run: &Run) -> Result<OciImage, EngineError> {
        let by_name = OciImage::local(&self.name);
        let own = match (&self.image, self.recipe()?) {
            (Some(id), _) => Some(id.to_string()),
            (None, Some(recipe)) => Some(OciImage::local(&recipe.image_name()).reference),
            (None, None) => None,
        };
        if self.project.is_some() {
            return own
                .map_or_else(|| self.shared_image(run), |reference| Ok(OciImage { reference, ..by_name }));
        }
        let image = run.variables().tool_image(&self.name, own.as_ref().unwrap_or(&by_name.reference))?;
        if image != by_name {
            return Ok(image);
        }
        // Both at once: the run remembers the answers, so the choice adds no wait to the first call.
        let shared = self.shared_image(run)?;
        let (found, _) = smol::future::block_on(smol::future::zip(run.resolve(&image), run.resolve(&shared)));
        Ok(if found.is_err_and(|failure| failure.is_missing_image()) { shared } else { image })
    }

    fn shared_image(&self, run: &Run) -> Result<OciImage, EngineError> {
        let name = self.language.shared_image();
        let image = run.variables().tool_image(name, &OciImage::local(name).reference)?;
        Ok(OciImage { name: self.name.clone(), ..image })
    }
}
