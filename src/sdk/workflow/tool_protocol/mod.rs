//! The manifest, in which a tool's executable tells its host what it offers.

pub mod manifest;

use std::sync::LazyLock;

use rex_lang::host::{Adt, Adts, Interface};

use crate::modules::std::{artifacts, file, result, storage};

/// The types that a tool's values can have: its own, and those of the standard modules.
pub fn adts(interface: &Interface) -> Adts {
    static STANDARD: LazyLock<Vec<Adt>> = LazyLock::new(|| {
        let artifacts = artifacts::rex_module().map(|module| module.interface().adts.clone());
        let storage = storage::rex_module().map(|module| module.interface().adts.clone());
        let file = file::rex_module().map(|module| module.interface().adts.clone());
        let result = result::rex_module().map(|module| module.interface().adts.clone());
        [artifacts, file, result, storage].into_iter().flatten().flatten().collect()
    });
    interface.adts.iter().chain(&*STANDARD).cloned().collect()
}
