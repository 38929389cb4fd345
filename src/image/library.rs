//! What an operator does with one provider's images. None of it ever happens during a run.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rex_job::{Cancel, Cause, Context, ImageId, OciImage, OciPlatform, Result, Status};
use serde::Serialize;

use crate::archive::{self, ImageArchive};
use crate::facts::{CUSTOM_LABEL, ImageFacts};
use crate::{Builder, ImageStore, UnpackedImages};

pub struct Images<'a> {
    /// The provider's name, for `progress`.
    pub provider: &'a str,
    pub store: &'a dyn ImageStore,
    /// It holds locks and temporary files, whichever store the provider has.
    pub unpacked: &'a UnpackedImages,
    pub builder: &'a dyn Builder,
    /// Is told of each step as it begins.
    pub progress: &'a dyn Fn(&str),
    pub cancel: &'a Cancel,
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

impl Images<'_> {
    pub fn load(&self, archive: &ImageArchive) -> Result<ImageId> {
        archive.facts.accept(&OciImage::local(&archive.name))?;
        (self.progress)(&format!("loading {} into {}", archive.name, self.provider));
        self.store.load(archive, self.unpacked.temporary_file()?, self.cancel)?;
        // Docker's containerd store gives an image another ID than the one that it came with.
        let id = self.get(&archive.name)?.id;
        if !self.store.is_unpacked() {
            self.unpacked.note_in_docker(&id)?;
        }
        Ok(id)
    }

    /// Whether this user brought the image here. Others may share the Docker daemon.
    pub fn is_own(&self, id: &ImageId) -> bool {
        self.store.is_unpacked() || self.unpacked.is_noted_in_docker(id)
    }

    /// The image called `name`, checked against its digests.
    pub fn save(&self, name: &str) -> Result<ImageArchive> {
        (self.progress)(&format!("reading {name}"));
        let archive = self.store.save(&self.get(name)?, self.unpacked.temporary_file()?, self.cancel)?;
        if archive.name != name {
            let error =
                Status::InvalidInput.because(format!("the image {name} was built as {}", archive.name));
            return Err(error.caused_by(Cause::ImageNotOurs(OciImage::local(name))));
        }
        Ok(archive)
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
        let archives = names.iter().map(|name| self.save(name)).collect::<Result<Vec<_>>>()?;
        (self.progress)(&format!("writing and checking {}", path.display()));
        write_whole(path, |file| {
            archive::write(&Vec::from_iter(&archives), file)?;
            archive::read(file.try_clone()?, self.cancel).map(drop)
        })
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

/// Has `write` fill a file, which takes the place of `path` only once it is whole and on disk.
pub fn write_whole(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let replace = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        let file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
        write(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace().cannot(format!("write {}", path.display()))
}

pub(crate) fn find(store: &dyn ImageStore, name: &str) -> Result<Option<ImageFacts>> {
    OciImage::check_name(name)?;
    store.inspect(&OciImage::local(name).reference)
}
