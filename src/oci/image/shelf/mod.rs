//! Where each provider keeps its images.

mod daemon;
mod unpacked;

use std::fs::File;

pub(crate) use unpacked::Unpacked;

use super::archive::Parcel;
use super::facts::ImageFacts;
use crate::error::{Context, Result};
use crate::provider::ProviderKind;

pub trait Shelf {
    /// Every image that carries the worker's label.
    fn list(&self) -> Result<Vec<ImageFacts>>;

    /// Adds an image as `rex-tool-NAME:local`. One that had that name stays, for runs that are using it.
    fn load(&self, parcel: &Parcel) -> Result<()>;

    fn save(&self, image: &ImageFacts) -> Result<Parcel>;

    fn remove(&self, reference: &str) -> Result<()>;
}

pub fn of(provider: ProviderKind) -> Result<Box<dyn Shelf>> {
    Ok(match provider {
        ProviderKind::Docker => Box::new(daemon::Daemon),
        ProviderKind::Runc => Box::new(Unpacked::locate()?),
    })
}

/// A file with no name, so that nothing is left however we end. It is on disk, where `/tmp` may not be.
pub fn temporary_file() -> Result<File> {
    let folder = Unpacked::locate()?.created()?;
    tempfile::tempfile_in(&folder).cannot(format!("write in {}", folder.display()))
}
