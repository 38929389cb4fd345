//! Where images are kept: in the Docker daemon, or unpacked in a folder for runc and native.

mod build_folder;
mod daemon;
mod shared_files;
mod unpack;
mod unpacked;

use std::fs::File;

pub use build_folder::BuildFolder;
pub use daemon::DockerImages;
use rex_job::{Cancel, Cause, JobFailure, OciImage, ResolvedImage, Result, Status};
pub use unpack::unpack;
pub use unpacked::UnpackedImages;

use crate::ImageFacts;
use crate::archive::ImageArchive;

pub trait ImageStore: Send + Sync {
    fn is_unpacked(&self) -> bool;

    /// Looks an image up by ID or name, and never fetches it.
    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>>;

    /// Every image that carries the worker's label.
    fn list(&self) -> Result<Vec<ImageFacts>>;

    /// Adds an image as `rex-tool-NAME:local`. One that had that name stays, for runs that are using it.
    /// `spare` is an empty file, for the store to use as it likes.
    fn load(&self, archive: &ImageArchive, spare: File, cancel: &Cancel) -> Result<()>;

    fn save(&self, image: &ImageFacts, spare: File, cancel: &Cancel) -> Result<ImageArchive>;

    fn remove(&self, reference: &str, cancel: &Cancel) -> Result<()>;

    /// Finds an image in which jobs may run.
    fn resolve(&self, image: &OciImage) -> Result<ResolvedImage> {
        image.check_reference()?;
        self.inspect(&image.reference)?.ok_or_else(|| self.missing(image))?.accept(image)
    }

    fn missing(&self, image: &OciImage) -> JobFailure {
        missing(image, self.is_unpacked())
    }
}

pub(crate) fn missing(image: &OciImage, unpacked: bool) -> JobFailure {
    // Docker may well have the image, so the message says where it was sought.
    let place = if unpacked { " for runc and native" } else { "" };
    // The name of a recipe's image means nothing to a reader, and the job that misses it may be another tool's.
    let is_recipes = OciImage::local_name(&image.reference).is_some_and(crate::Recipe::is_image_name);
    let owner =
        if is_recipes && !image.name.is_empty() { format!(" of `{}`", image.name) } else { "".into() };
    Status::RuntimeImageUnavailable
        .because(format!("the image {}{owner} is not on this host{place}", image.reference))
        .caused_by(Cause::ImageMissing { image: image.clone(), unpacked })
}
