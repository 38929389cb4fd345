//! Orders for images, and how they are met: by one that is here, by a copy, or by a [`Builder`].

use std::collections::BTreeMap;
use std::fs::File;

use rex_job::layout::WORKER_PROTOCOL;
use rex_job::{Context, ImageId, OciImage, OciPlatform, Result};
use serde_json::{Value, json};

use crate::archive::{ImageArchive, Section};
use crate::facts::{
    CUSTOM_LABEL, ImageFacts, NAME_LABEL, PROTOCOL_LABEL, RECIPE_LABEL, VARIABLES_LABEL, VERSIONS_LABEL,
};
use crate::library::find;
use crate::{DockerImages, ImageStore, Images, Recipe, Versions};

/// Makes the files of an image. That takes a network and containers, which lie above this crate.
pub trait Builder {
    fn build(&self, images: &Images, build: &Build) -> Result<Contents>;

    /// Fails if the recipe starts from an archive that is here, and is not the one that its lock names.
    fn check_archive(&self, images: &Images, recipe: &Recipe) -> Result<()>;

    /// Those of a ready-made image.
    fn copy(&self, images: &Images, origin: &str) -> Result<Contents>;
}

pub struct Contents {
    /// A plain tar of the whole root file system.
    pub layer: File,
    pub variables: BTreeMap<String, String>,
    pub versions: Versions,
}

/// An order for the image `rex-tool-NAME:local`.
#[derive(Clone, Copy, Debug)]
pub struct Build<'a> {
    pub name: &'a str,
    pub recipe: &'a Recipe,
    pub source: Source<'a>,
    /// The user shaped this image, so an order for the stock one is met by it too.
    pub custom: bool,
}

/// Where Debian comes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// The address of a mirror, instead of Debian's own.
    pub mirror: Option<&'a str>,
    /// An image with apt to add the packages to, for a recipe that names none of its own.
    pub base: Option<&'a str>,
}

impl<'a> Build<'a> {
    pub fn new(name: &'a str, recipe: &'a Recipe) -> Self {
        Self { name, recipe, source: Source::default(), custom: false }
    }

    fn is_met_by(&self, image: &ImageFacts) -> bool {
        image.label(RECIPE_LABEL) == Some(&self.recipe.digest())
            || (!self.custom && image.label(CUSTOM_LABEL).is_some())
    }

    fn labels(&self, versions: &Versions) -> Value {
        let mut labels = json!({ RECIPE_LABEL: self.recipe.digest() });
        if self.custom {
            labels[CUSTOM_LABEL] = "true".into();
        }
        if Recipe::is_image_name(self.name) {
            labels[VERSIONS_LABEL] = json!(versions).to_string().into();
        }
        labels
    }
}

impl Images<'_> {
    /// Whether the image is here and was built from this recipe.
    pub fn is_current(&self, build: &Build) -> Result<bool> {
        Ok(find(self.store, build.name)?.is_some_and(|image| build.is_met_by(&image)))
    }

    /// Builds the image only if it is absent or its recipe has changed. If the other provider has it,
    /// that one is copied, so that the two share cached jobs.
    pub fn ensure(&self, build: &Build) -> Result<ImageId> {
        OciImage::check_name(build.name)?;
        let _one_builder = self.unpacked.lock(build.name)?;
        if let Some(image) = find(self.store, build.name)?.filter(|image| build.is_met_by(image)) {
            self.builder.check_archive(self, build.recipe)?;
            return Ok(image.id);
        }
        let (other, holder) = self.other_store();
        if let Ok(Some(image)) = find(other, build.name)
            && build.is_met_by(&image)
        {
            (self.progress)(&format!("copying it from {holder}"));
            return self.load(&other.save(&image, self.unpacked.temporary_file()?, self.cancel)?);
        }
        (self.progress)(match find(self.store, build.name)? {
            Some(_) => "its image is from another recipe; building it again, which takes minutes",
            None => "building its image, which takes minutes",
        });
        self.build(build)
    }

    fn other_store(&self) -> (&dyn ImageStore, &'static str) {
        if self.store.is_unpacked() { (&DockerImages, "docker") } else { (self.unpacked, "runc and native") }
    }

    /// Builds the image, from the recipe's lock or else from today's packages.
    pub fn build(&self, build: &Build) -> Result<ImageId> {
        OciImage::check_name(build.name)?;
        build.recipe.validate()?;
        let Contents { layer, variables, versions } = self.builder.build(self, build)?;
        self.make(build.name, self.section(layer)?, &variables, build.labels(&versions))
    }

    /// Makes sure of an image for a recipe that has no lock yet, and gives the versions in it, which name it.
    /// Unless they are to be `fresh`, an image of the same recipe serves.
    pub fn pin(&self, build: &Build, fresh: bool) -> Result<Versions> {
        build.recipe.validate()?;
        let _one_builder = self.unpacked.lock(build.name)?;
        // The name of a base can mean another image in another project, or on another day.
        let may_reuse = !fresh && build.recipe.image.is_none();
        let (layer, variables, versions) = match may_reuse.then(|| self.with_recipe(build)).flatten() {
            Some((store, image, versions)) => {
                if self
                    .is_current(&Build::new(&build.recipe.locked_to(&versions).image_name(), build.recipe))?
                {
                    return Ok(versions);
                }
                (self.progress)("copying an image of the same recipe");
                let saved = store.save(&image, self.unpacked.temporary_file()?, self.cancel)?;
                (saved.layer, image.variables(), versions)
            }
            None => {
                (self.progress)("building its image, which takes minutes");
                let Contents { layer, variables, versions } = self.builder.build(self, build)?;
                (self.section(layer)?, variables, versions)
            }
        };
        self.make(
            &build.recipe.locked_to(&versions).image_name(),
            layer,
            &variables,
            build.labels(&versions),
        )?;
        Ok(versions)
    }

    /// An image that was built from this recipe, under any lock.
    fn with_recipe(&self, build: &Build) -> Option<(&dyn ImageStore, ImageFacts, Versions)> {
        let digest = build.recipe.digest();
        [self.store, self.other_store().0].into_iter().find_map(|store| {
            let images =
                store.list().ok()?.into_iter().filter(|image| image.label(RECIPE_LABEL) == Some(&digest));
            images.into_iter().find_map(|image| {
                let versions = image.versions()?;
                Some((store, image, versions))
            })
        })
    }

    /// Copies the files and variables of a ready-made image, leaving out its volumes and entry point.
    pub fn adopt(&self, name: &str, origin: &str) -> Result<ImageId> {
        OciImage::check_name(name)?;
        let Contents { layer, variables, .. } = self.builder.copy(self, origin)?;
        self.make(name, self.section(layer)?, &variables, json!({ CUSTOM_LABEL: "true" }))
    }

    fn section(&self, layer: File) -> Result<Section> {
        Section::whole(layer, self.cancel).cannot("pack the image")
    }

    fn make(
        &self,
        name: &str,
        layer: Section,
        variables: &BTreeMap<String, String>,
        mut labels: Value,
    ) -> Result<ImageId> {
        labels[NAME_LABEL] = name.into();
        labels[PROTOCOL_LABEL] = WORKER_PROTOCOL.into();
        if !variables.is_empty() {
            labels[VARIABLES_LABEL] = json!(variables).to_string().into();
        }
        let architecture = OciPlatform::native_linux().architecture();
        self.load(&ImageArchive::new(layer, architecture, labels).cannot("pack the image")?)
    }
}
