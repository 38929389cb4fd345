//! Images: how they are described, found, built and carried between hosts. Every call here blocks.

#![forbid(unsafe_code)]

mod archive;
pub mod docker;
mod facts;
mod library;
mod long_command;
mod recipe;
mod rootfs;
mod store;

pub use facts::ImageFacts;
pub use library::{Build, Images, Listing};
pub use recipe::Recipe;
pub use rootfs::Source;
pub use store::{DockerImages, ImageStore, UnpackedImages};
