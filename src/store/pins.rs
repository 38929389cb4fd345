//! Pins: objects that garbage collection never removes.

use crate::layout::PINS;
use crate::{Error, Hash, Result, Store};

impl Store {
    /// Keeps an object, and all beneath it, until it is unpinned.
    pub fn pin(&self, hash: &Hash) -> Result<()> {
        let kind = self.stored_kind(hash)?;
        if !self.retain([(kind, *hash)])? {
            return Err(Error::Incomplete(*hash));
        }
        self.mark(PINS, &hash.to_hex())
    }

    /// Tells whether the object was pinned.
    pub fn unpin(&self, hash: &Hash) -> Result<bool> {
        self.remove_note(&format!("{PINS}/{hash}"))
    }

    /// In the order of their names.
    pub fn pins(&self) -> Result<Vec<Hash>> {
        self.hashes_in(PINS)
    }
}
