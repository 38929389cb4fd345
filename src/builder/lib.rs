//! Makes the files of images, from registries, archives and package managers. Every call here blocks.
//!
//! It is the only crate that uses the network, and no run calls it.

#![forbid(unsafe_code)]

mod background;
mod bootstrap;
mod container;
mod install;
mod oci;
mod origin;
mod pack;
mod settings;
mod tree;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

pub use pack::{PackReader, PackWriter};
use rex_image::{Build, Builder, Contents, Images, Source, Versions};
use rex_job::{Cause, Context, ImageId, JobFailure, OciPlatform, Result, Status};
pub use settings::Settings;

use self::origin::Origin;
use self::tree::Tree;

/// An image while it is being made.
#[derive(Default)]
struct Draft {
    tree: Tree,
    variables: BTreeMap<String, String>,
    /// What pins the image that it came from: the digest of a registry's manifest, or else of the configuration.
    digest: Option<ImageId>,
}

/// One build's surroundings.
#[derive(Clone, Copy)]
struct Work<'a> {
    images: &'a Images<'a>,
    settings: &'a Settings,
}

impl Builder for Settings {
    fn build(&self, images: &Images, build: &Build) -> Result<Contents> {
        let work = Work { images, settings: self };
        let source = Source {
            mirror: build.source.mirror.or(self.mirror.as_deref()),
            base: build.source.base.or(self.base.as_deref()),
        };
        let built = work.build(&Build { source, ..*build });
        let Some(locked) = &build.recipe.locked else { return built };
        let contents = built.map_err(|failure| match failure.cause() {
            Some(Cause::PackagesFailed) => JobFailure {
                message: "cannot install the versions that rex.lock names".into(),
                ..failure.caused_by(Cause::LockNotMet)
            },
            _ => failure,
        })?;
        if let Some((name, wanted, found)) = locked.differences(&contents.versions).into_iter().next() {
            return Err(lock_not_met(&format!("{name} {wanted}"), found));
        }
        if contents.versions.base != locked.base {
            work.say("warning: rex.lock was made from another base image. The packages agree, but other files may not");
        }
        Ok(Contents { versions: locked.clone(), ..contents })
    }

    fn check_archive(&self, images: &Images, recipe: &rex_image::Recipe) -> Result<()> {
        let pinned = recipe.locked.as_ref().and_then(|locked| locked.image.as_ref());
        let (Some(image), Some(_)) = (&recipe.image, pinned) else { return Ok(()) };
        // A project from a pack has the image, and not the archive.
        if !recipe.archive().is_some_and(|archive| archive.exists()) {
            return Ok(());
        }
        Work { images, settings: self }.fetch_pinned(image, recipe.folder.as_deref(), pinned).map(drop)
    }

    fn copy(&self, images: &Images, origin: &str) -> Result<Contents> {
        let work = Work { images, settings: self };
        work.finish(work.fetch(&Origin::of_option(origin)?)?, Versions::default())
    }
}

impl Work<'_> {
    fn say(&self, step: impl AsRef<str>) {
        (self.images.progress)(step.as_ref());
    }

    fn build(&self, Build { recipe, source, .. }: &Build) -> Result<Contents> {
        let mut versions = Versions::default();
        let base = match (&recipe.image, source.base) {
            (Some(image), _) => {
                let pinned = recipe.locked.as_ref().and_then(|locked| locked.image.as_ref());
                let base = self.fetch_pinned(image, recipe.folder.as_deref(), pinned)?;
                versions.image = base.digest.clone();
                Some(base)
            }
            (None, Some(base)) => {
                let base =
                    self.fetch_base(base, recipe.locked.as_ref().and_then(|locked| locked.base.as_ref()))?;
                versions.base = base.digest.clone();
                Some(base)
            }
            (None, None) => None,
        };
        match base {
            Some(base) if recipe.image.is_some() && !install::is_needed(recipe, &base) => {
                self.finish(base, versions)
            }
            base => {
                // By the clock of the file system, which on a file server is not this host's.
                let start =
                    self.images.unpacked.temporary_file()?.metadata().cannot("read the time")?.mtime();
                let folder = self.images.unpacked.build_folder()?;
                let mut draft = self.install(recipe, source.mirror, base, folder.path(), &mut versions)?;
                draft.tree.forget_build(start).cannot("tidy the image")?;
                self.finish(draft, versions)
            }
        }
    }

    fn finish(&self, Draft { mut tree, variables, .. }: Draft, versions: Versions) -> Result<Contents> {
        Ok(Contents { layer: self.layer_of(&mut tree)?, variables, versions })
    }

    fn layer_of(&self, tree: &mut Tree) -> Result<std::fs::File> {
        let layer = self.images.unpacked.temporary_file()?;
        tree.empty_mount_points().and_then(|()| tree.write(&layer)).cannot("write the image's files")?;
        Ok(layer)
    }

    fn tree_of(&self, layer: std::fs::File) -> Result<Tree> {
        let mut tree = Tree::default();
        let layer = rex_image::Section::whole(layer, self.images.cancel);
        layer.and_then(|layer| tree.add_layer(&layer)).cannot("read the image's files")?;
        Ok(tree)
    }
}

fn lock_not_met(wanted: &str, found: Option<String>) -> JobFailure {
    let instead = found.map_or("which is gone".into(), |found| format!("but what was found is {found}"));
    let failure = Status::BackendUnavailable.because(format!("rex.lock names {wanted}, {instead}"));
    failure.caused_by(Cause::LockNotMet)
}

fn host_architecture() -> &'static str {
    OciPlatform::native_linux().architecture()
}
