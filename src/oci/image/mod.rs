//! Images: how they are named, found, built and carried between hosts.

mod facts;
mod recipe;
mod reference;

pub(crate) use facts::ImageFacts;
pub use recipe::Recipe;
pub use reference::{ImageId, OciImage, OciPlatform, ResolvedImage};
