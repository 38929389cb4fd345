//! Images: how they are named, found, built and carried between hosts.

mod archive;
mod chore;
mod facts;
mod library;
mod recipe;
mod reference;
mod rootfs;
mod shelf;

pub(crate) use facts::ImageFacts;
pub use library::{Build, Images, Listing};
pub use recipe::Recipe;
pub use reference::{ImageId, OciImage, OciPlatform, ResolvedImage};
pub use rootfs::Source;
pub(crate) use shelf::Unpacked;
