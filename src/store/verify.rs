//! Checking a whole store.

use crate::error::Context;
use crate::stamp::Stamp;
use crate::{EntryKind, Error, Hash, Meter, Result, Store, parallel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Defect {
    /// The object's bytes do not match its name.
    Damaged(Hash),
    /// A tree lists an object that is not here.
    Incomplete { tree: Hash, name: String, child: Hash },
    /// A pinned object is not here.
    LostPin(Hash),
}

impl Store {
    /// Reads every object, and lists all that is wrong. It removes nothing.
    pub fn verify(&self, meter: &Meter) -> Result<Vec<Defect>> {
        let mut defects =
            parallel::try_map(&self.hashes_in(".")?, |hash| self.defects(hash, meter))?.concat();
        for pin in self.pins()? {
            if self.is_missing(&pin) {
                defects.push(Defect::LostPin(pin));
            }
        }
        Ok(defects)
    }

    fn defects(&self, hash: &Hash, meter: &Meter) -> Result<Vec<Defect>> {
        let children = || {
            self.check_metered(hash, Some(meter))?;
            meter.advance(1, 0);
            match self.stored_kind(hash)? {
                EntryKind::Tree => self.get_tree(hash),
                EntryKind::Blob => Ok(Default::default()),
            }
        };
        // Meanwhile the tree and its children may be collected, and even stored again.
        let lacks = |child: &Hash| self.is_missing(child) && !self.is_missing(hash) && self.is_missing(child);
        match children() {
            Ok(tree) => Ok((tree.into_iter())
                .filter(|(_, child)| lacks(&child.hash))
                .map(|(name, child)| Defect::Incomplete { tree: *hash, name, child: child.hash })
                .collect()),
            Err(Error::Missing { .. }) => Ok(vec![]),
            Err(Error::Damaged(_)) => Ok(vec![Defect::Damaged(*hash)]),
            Err(error) => Err(error),
        }
    }

    fn is_missing(&self, hash: &Hash) -> bool {
        matches!(self.contains(hash), Ok(false))
    }

    /// Removes an object if it is damaged, but not a good copy that has just taken its place.
    pub fn remove_damaged(&self, hash: &Hash) -> Result<()> {
        let (lease, name) = (self.lease()?, hash.to_hex());
        let inode = || Stamp::at(&lease.root, name.as_str()).ok().flatten().map(|it| it.inode);
        let damaged = inode();
        if !matches!(self.check(hash), Err(Error::Damaged(_))) {
            return Ok(());
        }
        let remove = || if inode() == damaged { lease.root.remove_file(name.as_str()) } else { Ok(()) };
        self.alone(remove).cannot("remove", &self.path().join(name.as_str()))
    }
}
