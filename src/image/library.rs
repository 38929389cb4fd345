//! What an operator does with one provider's images. None of it ever happens during a run.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rex_job::layout::WORKER_PROTOCOL;
use rex_job::{Cancel, Cause, Context, ImageId, OciImage, OciPlatform, Result, Status};
use serde::Serialize;
use serde_json::{Value, json};

use crate::archive::{self, ImageArchive, Section};
use crate::facts::{CUSTOM_LABEL, ImageFacts, NAME_LABEL, PROTOCOL_LABEL, RECIPE_LABEL};
use crate::rootfs::Builder;
use crate::{DockerImages, ImageStore, Recipe, Source, UnpackedImages};

pub struct Images<'a> {
    /// The provider's name, for `progress`.
    pub provider: &'a str,
    pub store: &'a dyn ImageStore,
    /// It holds locks and temporary files, whichever store the provider has.
    pub unpacked: &'a UnpackedImages,
    /// Is told of each step as it begins.
    pub progress: &'a dyn Fn(&str),
    pub cancel: &'a Cancel,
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

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    /// `None` for an image that has been replaced, or was never named.
    pub name: Option<String>,
    pub id: ImageId,
    pub platform: String,
    pub bytes: u64,
    pub custom: bool,
}

impl<'a> Build<'a> {
    pub fn new(name: &'a str, recipe: &'a Recipe) -> Self {
        Self { name, recipe, source: Source::default(), custom: false }
    }

    fn is_met_by(&self, image: &ImageFacts) -> bool {
        image.label(RECIPE_LABEL) == Some(&self.recipe.digest())
            || (!self.custom && image.label(CUSTOM_LABEL).is_some())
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
            return Ok(image.id);
        }
        let (other, holder): (&dyn ImageStore, _) = if self.store.is_unpacked() {
            (&DockerImages, "docker")
        } else {
            (self.unpacked, "runc and native")
        };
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

    /// Builds the image from today's packages.
    pub fn build(&self, build: &Build) -> Result<ImageId> {
        OciImage::check_name(build.name)?;
        build.recipe.validate()?;
        let layer = self.builder().build(build.recipe, build.source)?;
        let mut labels = json!({ RECIPE_LABEL: build.recipe.digest() });
        if build.custom {
            labels[CUSTOM_LABEL] = "true".into();
        }
        self.make(build.name, layer, OciPlatform::native_linux().architecture(), labels)
    }

    /// Copies the files of a local Docker image, leaving out its volumes, entry point and environment.
    pub fn adopt(&self, name: &str, image: &str) -> Result<ImageId> {
        OciImage::check_name(name)?;
        (self.progress)(&format!("copying the files of {image}"));
        let (layer, architecture) = self.builder().copy(image)?;
        self.make(name, layer, &architecture, json!({ CUSTOM_LABEL: "true" }))
    }

    fn builder(&self) -> Builder<'_> {
        Builder { unpacked: self.unpacked, progress: self.progress, cancel: self.cancel }
    }

    fn make(&self, name: &str, layer: File, architecture: &str, mut labels: Value) -> Result<ImageId> {
        labels[NAME_LABEL] = name.into();
        labels[PROTOCOL_LABEL] = WORKER_PROTOCOL.into();
        let archive = Section::whole(layer, self.cancel)
            .and_then(|layer| ImageArchive::new(layer, architecture, labels));
        let archive = archive.cannot("pack the image")?;
        archive.facts.accept(&OciImage::local(name))?;
        self.load(&archive)
    }

    fn load(&self, archive: &ImageArchive) -> Result<ImageId> {
        (self.progress)(&format!("loading {} into {}", archive.name, self.provider));
        self.store.load(archive, self.unpacked.temporary_file()?, self.cancel)?;
        // Docker's containerd store gives an image another ID than the one that it came with.
        Ok(self.get(&archive.name)?.id)
    }

    fn get(&self, name: &str) -> Result<ImageFacts> {
        find(self.store, name)?.ok_or_else(|| self.store.missing(&OciImage::local(name)))
    }

    /// In order of name, with a row for each name.
    pub fn list(&self) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        for image in self.store.list()? {
            let tags = image.repo_tags.iter().flatten();
            let names = tags.filter_map(|tag| OciImage::local_name(tag));
            let mut names: Vec<_> = names.map(|name| Some(name.to_owned())).collect();
            names.resize(names.len().max(1), None);
            listings.extend(names.into_iter().map(|name| Listing {
                name,
                id: image.id.clone(),
                platform: format!("{}/{}", image.os, image.architecture),
                bytes: image.size,
                custom: image.label(CUSTOM_LABEL).is_some(),
            }));
        }
        listings.sort_by_key(|listing| (listing.name.is_none(), listing.name.clone()));
        Ok(listings)
    }

    /// Removes an image by name or by full ID, if it is one of ours.
    pub fn remove(&self, which: &str) -> Result<()> {
        let listings = self.list()?;
        let listing = listings.iter().find(|it| it.name.as_deref() == Some(which) || it.id.as_str() == which);
        let missing = || self.store.missing(&OciImage::new("", which, OciPlatform::native_linux()));
        let Listing { name, id, .. } = listing.ok_or_else(missing)?;
        let reference = name.as_ref().map_or_else(|| id.to_string(), |name| OciImage::local(name).reference);
        self.store.remove(&reference, self.cancel)
    }

    /// Writes the images to one file, which has its name only once it is whole, checked and on disk.
    pub fn export(&self, names: &[&str], path: &Path) -> Result<()> {
        let mut archives = Vec::new();
        for &name in names {
            (self.progress)(&format!("reading {name}"));
            let archive = self.store.save(&self.get(name)?, self.unpacked.temporary_file()?, self.cancel)?;
            if archive.name != name {
                let error =
                    Status::InvalidInput.because(format!("the image {name} was built as {}", archive.name));
                return Err(error.caused_by(Cause::ImageNotOurs(OciImage::local(name))));
            }
            archives.push(archive);
        }
        (self.progress)(&format!("writing and checking {}", path.display()));
        let write = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            let file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
            archive::write(&Vec::from_iter(&archives), file.as_file())?;
            file.as_file().sync_all()?;
            archive::read(file.reopen()?, self.cancel)?;
            file.persist(path)?;
            File::open(folder)?.sync_all()
        };
        write().cannot(format!("write {}", path.display()))
    }

    /// Loads every image in a file, after checking them all.
    pub fn import(&self, path: &Path) -> Result<Vec<(String, ImageId)>> {
        (self.progress)(&format!("checking {}", path.display()));
        let read = || match path.metadata()?.is_file() {
            true => archive::read(File::open(path)?, self.cancel),
            false => Err(io::Error::other("it is not a regular file")),
        };
        let archives = read().map_err(|error| {
            let error = Status::InvalidInput.because(format!("cannot import {}: {error}", path.display()));
            error.caused_by(Cause::NotAnImageArchive)
        })?;
        archives
            .iter()
            .try_for_each(|archive| archive.facts.accept(&OciImage::local(&archive.name)).map(drop))?;
        archives.iter().map(|archive| Ok((archive.name.clone(), self.load(archive)?))).collect()
    }
}

fn find(store: &dyn ImageStore, name: &str) -> Result<Option<ImageFacts>> {
    OciImage::check_name(name)?;
    store.inspect(&OciImage::local(name).reference)
}
