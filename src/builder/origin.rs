//! Where a ready-made image comes from.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rex_image::{DockerImages, ImageStore, LongCommand, Recipe, Section, docker};
use rex_job::{Cause, Context, ImageId, Result, Status, is_image_name};

use crate::background::in_background;
use crate::oci::{self, Reference, Registry, Spool};
use crate::{Draft, Work, lock_not_met};

pub enum Origin {
    Registry(Reference),
    /// An OCI layout or a `docker save` file, and which of its images.
    Archive(PathBuf, Option<String>),
    Docker(String),
}

impl Origin {
    /// No registry is a default: a name with no host is one of the local Docker's.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let (path, name) = text.rsplit_once('#').map_or((text, None), |(path, name)| (path, Some(name)));
        if Recipe::is_path(text) {
            return Ok(match folder.join(text).exists() {
                true => Self::Archive(folder.join(text), None),
                false => Self::Archive(folder.join(path), name.map(Into::into)),
            });
        }
        let remote = text.strip_prefix("docker://");
        let origin = match remote.is_some() || Reference::has_host(text) {
            true => Reference::parse(remote.unwrap_or(text)).map(Self::Registry),
            false => is_image_name(text).then(|| Self::Docker(text.into())),
        };
        origin.ok_or_else(|| {
            Status::InvalidInput
                .because(format!("{text:?} names no image"))
                .caused_by(Cause::BaseImageMissing)
        })
    }

    /// For `--from` and `--base`, which take Docker's own copy of a registry's image if it has one.
    pub fn of_option(text: &str) -> Result<Self> {
        let is_local = || !text.starts_with("docker://") && matches!(DockerImages.inspect(text), Ok(Some(_)));
        Ok(match Self::parse(text, Path::new(""))? {
            Self::Registry(_) if is_local() => Self::Docker(text.into()),
            origin => origin,
        })
    }
}

impl Work<'_> {
    /// The image of a recipe. `folder` holds its tool, and `pinned` is what the lock says of it.
    pub fn fetch_pinned(
        &self,
        image: &str,
        folder: Option<&Path>,
        pinned: Option<&ImageId>,
    ) -> Result<Draft> {
        let mut origin = Origin::parse(image, folder.unwrap_or(Path::new("")))?;
        let Some(pinned) = pinned else { return self.fetch(&origin) };
        if let Origin::Registry(reference) = &mut origin {
            reference.digest.get_or_insert(pinned.clone());
        }
        let not_met = |found| lock_not_met(&format!("{image} with the digest {pinned}"), found);
        match self.fetch(&origin) {
            Ok(Draft { digest, .. }) if digest.as_ref() != Some(pinned) => {
                Err(not_met(digest.map(|digest| digest.to_string())))
            }
            Err(failure) if failure.cause() == Some(&Cause::NotInRegistry) => Err(not_met(None)),
            fetched => fetched,
        }
    }

    /// The user's own choice of a base. Its tag may have moved, so a registry is first asked for the lock's digest.
    /// It need not have that, since each user of a project names a base from wherever they can reach.
    pub fn fetch_base(&self, image: &str, pinned: Option<&ImageId>) -> Result<Draft> {
        let origin = Origin::of_option(image)?;
        if let (Origin::Registry(reference), Some(pinned)) = (&origin, pinned)
            && reference.digest.is_none()
        {
            let mut reference = reference.clone();
            reference.digest = Some(pinned.clone());
            match self.fetch(&Origin::Registry(reference)) {
                Err(failure) if failure.cause() == Some(&Cause::NotInRegistry) => {}
                fetched => return fetched,
            }
        }
        self.fetch(&origin)
    }

    pub fn fetch(&self, origin: &Origin) -> Result<Draft> {
        let spool = Spool::of(self.images);
        let fetched = match origin {
            Origin::Registry(reference) => {
                self.say(format!("pulling {reference}"));
                let registry = Registry::new(reference.clone(), self.settings.clone());
                let pulled = in_background(self.images, move |meter| registry.pull(&spool, meter));
                let is_absent = pulled.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
                let pulled = pulled.cannot(format!("pull {reference}"));
                pulled.map_err(
                    |failure| if is_absent { failure.caused_by(Cause::NotInRegistry) } else { failure },
                )
            }
            Origin::Archive(path, name) => {
                self.say(format!("reading {}", path.display()));
                let (owned, name) = (path.clone(), name.clone());
                in_background(self.images, move |meter| {
                    oci::Archive::open(&owned, &spool, meter)?.image(name.as_deref(), &spool, meter)
                })
                .map_err(|error| {
                    Status::InvalidInput.because(format!("cannot use {}: {error}", path.display()))
                })
            }
            Origin::Docker(name) => {
                let saved = self.save_from_docker(name)?;
                in_background(self.images, move |meter| {
                    oci::Archive::of_tar(&saved)?.image(None, &spool, meter)
                })
                .cannot(format!("use what Docker saved of {name}"))
            }
        };
        self.images.cancel.check()?;
        fetched
    }

    fn save_from_docker(&self, name: &str) -> Result<Section> {
        let missing = |why: &str| {
            let failure =
                Status::RuntimeImageUnavailable.because(format!("Docker has no image {name:?}{why}"));
            failure.caused_by(Cause::BaseImageMissing)
        };
        let image = match DockerImages.inspect(name) {
            Ok(image) => image.ok_or_else(|| missing(""))?,
            Err(failure) => return Err(missing(&format!(", as {}", failure.message))),
        };
        self.say(format!("copying the files of {name}"));
        let file = self.images.unpacked.temporary_file()?;
        let save = LongCommand { stdout: Some(&file), ..LongCommand::default() };
        save.run(
            docker::command(["image", "save", image.id.as_str()]),
            "save the image",
            self.images.cancel,
        )?;
        Section::whole(file, self.images.cancel).cannot("save the image")
    }
}
