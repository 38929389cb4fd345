//! `HASH/NAME/NAME`: how a person names an object.

use crate::{EntryKind, Error, Hash, Result, Store};

/// The fewest digits that may stand for a hash.
const SHORTEST_PREFIX: usize = 6;

impl Store {
    /// The object at a hash, or at a path beneath one.
    pub fn resolve(&self, address: &str) -> Result<(EntryKind, Hash)> {
        let (top, path) = address.split_once('/').unwrap_or((address, ""));
        let mut hash = self.complete(top)?;
        let (mut kind, mut reached) = (None, top.to_owned());
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if kind == Some(EntryKind::Blob) {
                return Err(Error::NotAFolder(reached));
            }
            let entry = self.get_tree(&hash)?.remove(name);
            let entry = entry.ok_or_else(|| Error::NoEntry { tree: reached.clone(), name: name.into() })?;
            (kind, hash, reached) = (Some(entry.kind), entry.hash, format!("{reached}/{name}"));
        }
        Ok((kind.map_or_else(|| self.stored_kind(&hash), Ok)?, hash))
    }

    /// The hash at an address. A whole hash stands for itself, whether or not its object is here.
    pub fn hash_at(&self, address: &str) -> Result<Hash> {
        Hash::from_hex(address).or_else(|_| Ok(self.resolve(address)?.1))
    }

    /// A whole hash as it is, or the one object whose hash starts with these digits.
    fn complete(&self, digits: &str) -> Result<Hash> {
        if let Ok(hash) = Hash::from_hex(digits) {
            return Ok(hash);
        }
        let refuse = |reason| Err(Error::BadHash { text: digits.into(), reason });
        if !(SHORTEST_PREFIX..64).contains(&digits.len()) || !digits.bytes().all(|it| it.is_ascii_hexdigit())
        {
            return refuse("a hash is 64 hex digits, or at least the first 6 of them");
        }
        let prefix = digits.to_ascii_lowercase();
        let mut found = self.hashes_in(".")?;
        found.retain(|hash| hash.to_hex().starts_with(&prefix));
        match found[..] {
            [hash] => Ok(hash),
            [] => refuse("no hash in the store starts so"),
            _ => refuse("several hashes in the store start so"),
        }
    }
}
