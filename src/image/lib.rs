//! Images: how they are described, found, built and carried between hosts. Every call here blocks.

#![forbid(unsafe_code)]

mod archive;
pub mod docker;
mod facts;
mod library;
mod lock;
mod long_command;
mod order;
mod recipe;
pub mod split;
mod store;

pub use archive::{ImageArchive, Section};
pub use facts::ImageFacts;
pub use library::{Images, Listing, write_whole};
pub use lock::{Lock, Package, Versions};
pub use long_command::LongCommand;
pub use order::{Build, Builder, Contents, Source};
pub use recipe::{DPKG_OPTIONS, Recipe};
pub use store::{BuildFolder, DockerImages, ImageStore, UnpackedImages, unpack};
