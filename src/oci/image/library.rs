//! What an operator does with one provider's images. None of it ever happens during a run.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::archive::{self, Parcel, Section};
use super::facts::{CUSTOM_LABEL, ImageFacts, NAME_LABEL, PROTOCOL_LABEL, RECIPE_LABEL};
use super::{ImageId, OciImage, OciPlatform, Recipe, Source, Unpacked, rootfs, shelf};
use crate::error::{Context, Result, Status};
use crate::plan::WORKER_PROTOCOL;
use crate::provider::ProviderKind;
use crate::signals;

/// Every method blocks. `progress` is told of each step as it begins.
pub struct Images<'a> {
    pub provider: ProviderKind,
    pub progress: &'a dyn Fn(&str),
}

/// An order for the image `rex-tool-NAME:local`.
#[derive(Clone, Copy, Debug)]
pub struct Build<'a> {
    pub name: &'a str,
    pub recipe: Recipe<'a>,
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
    pub fn new(name: &'a str, recipe: Recipe<'a>) -> Self {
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
        Ok(find(self.provider, build.name)?.is_some_and(|image| build.is_met_by(&image)))
    }

    /// Builds the image only if it is absent or its recipe has changed. If the other provider has it,
    /// that one is copied, so that the two share cached jobs.
    pub fn ensure(&self, build: &Build) -> Result<ImageId> {
        OciImage::check_name(build.name)?;
        let _one_builder = Unpacked::locate()?.lock(build.name)?;
        if let Some(image) = find(self.provider, build.name)?.filter(|image| build.is_met_by(image)) {
            return Ok(image.id);
        }
        for other in ProviderKind::ALL.into_iter().filter(|&other| other != self.provider) {
            if let Ok(Some(image)) = find(other, build.name)
                && build.is_met_by(&image)
            {
                (self.progress)(&format!("copying it from {other}"));
                return self.load(&shelf::of(other)?.save(&image)?);
            }
        }
        (self.progress)(match find(self.provider, build.name)? {
            Some(_) => "its image is from another recipe; building it again, which takes minutes",
            None => "building its image, which takes minutes",
        });
        self.build(build)
    }

    /// Builds the image from today's packages.
    pub fn build(&self, build: &Build) -> Result<ImageId> {
        OciImage::check_name(build.name)?;
        build.recipe.validate()?;
        let layer = rootfs::build(&build.recipe, build.source, self.progress)?;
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
        let (layer, architecture) = rootfs::copy(image)?;
        self.make(name, layer, &architecture, json!({ CUSTOM_LABEL: "true" }))
    }

    fn make(&self, name: &str, layer: File, architecture: &str, mut labels: Value) -> Result<ImageId> {
        labels[NAME_LABEL] = name.into();
        labels[PROTOCOL_LABEL] = WORKER_PROTOCOL.into();
        let parcel = Section::whole(layer).and_then(|layer| Parcel::new(layer, architecture, labels));
        let parcel = parcel.cannot("pack the image")?;
        parcel.facts.accept(&OciImage::local(name))?;
        self.load(&parcel)
    }

    fn load(&self, parcel: &Parcel) -> Result<ImageId> {
        (self.progress)(&format!("loading {} into {}", parcel.name, self.provider));
        shelf::of(self.provider)?.load(parcel)?;
        // Docker's containerd store gives an image another ID than the one that it came with.
        Ok(self.get(&parcel.name)?.id)
    }

    fn get(&self, name: &str) -> Result<ImageFacts> {
        find(self.provider, name)?.ok_or_else(|| OciImage::local(name).missing_from(self.provider))
    }

    /// In order of name, with a row for each name.
    pub fn list(&self) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        for image in shelf::of(self.provider)?.list()? {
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
        let missing = || OciImage::new("", which, OciPlatform::native_linux()).missing_from(self.provider);
        let Listing { name, id, .. } = listing.ok_or_else(missing)?;
        let reference = name.as_ref().map_or_else(|| id.to_string(), |name| OciImage::local(name).reference);
        shelf::of(self.provider)?.remove(&reference)
    }

    /// Writes the images to one file, which has its name only once it is whole, checked and on disk.
    pub fn export(&self, names: &[&str], path: &Path) -> Result<()> {
        let mut parcels = Vec::new();
        for &name in names {
            (self.progress)(&format!("reading {name}"));
            let parcel = shelf::of(self.provider)?.save(&self.get(name)?)?;
            if parcel.name != name {
                let error =
                    Status::InvalidInput.because(format!("the image {name} was built as {}", parcel.name));
                let from = OciImage::local(name).reference;
                return Err(error.hint(format!("make it anew with `rex image build {name} --from {from}`")));
            }
            parcels.push(parcel);
        }
        (self.progress)(&format!("writing and checking {}", path.display()));
        let _hold = signals::hold();
        let write = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            let file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
            archive::write(&Vec::from_iter(&parcels), file.as_file())?;
            file.as_file().sync_all()?;
            archive::read(file.reopen()?)?;
            file.persist(path)?;
            File::open(folder)?.sync_all()
        };
        write().cannot(format!("write {}", path.display()))
    }

    /// Loads every image in a file, after checking them all.
    pub fn import(&self, path: &Path) -> Result<Vec<(String, ImageId)>> {
        (self.progress)(&format!("checking {}", path.display()));
        let read = || match path.metadata()?.is_file() {
            true => archive::read(File::open(path)?),
            false => Err(io::Error::other("it is not a regular file")),
        };
        let parcels = read().map_err(|error| {
            let error = Status::InvalidInput.because(format!("cannot import {}: {error}", path.display()));
            error.hint("make the file with `rex image export FILE`, and copy it whole")
        })?;
        parcels
            .iter()
            .try_for_each(|parcel| parcel.facts.accept(&OciImage::local(&parcel.name)).map(drop))?;
        parcels.iter().map(|parcel| Ok((parcel.name.clone(), self.load(parcel)?))).collect()
    }
}

fn find(provider: ProviderKind, name: &str) -> Result<Option<ImageFacts>> {
    OciImage::check_name(name)?;
    provider.provider().inspect(&OciImage::local(name).reference)
}
