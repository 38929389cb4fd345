//! `std.artifacts`: stored files, told apart by type.

use crate::Rex;
use crate::storage::Hash;

macro_rules! artifacts {
    ($(#[$docs:meta] $name:ident)*) => {$(
        #[$docs]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Rex)]
        #[rex(module = "std.artifacts")]
        pub struct $name {
            /// The file's bytes in the store.
            pub content: Hash,
        }
    )*};
}

artifacts! {
    /// A PDF file.
    Pdf
    /// An image file.
    Image
    /// An audio, video or subtitle file.
    Media
    /// A JSON file.
    JsonFile
}

/// Stored files, told apart by type. Making one checks nothing about its content.
#[crate::module(name = "std.artifacts", state = (), types(Pdf, Image, Media, JsonFile))]
mod api {
    use super::*;
}

pub use api::rex_module;
