//! What must hold before a tree becomes a folder. A few small trees can stand for petabytes.

use std::collections::{HashMap, hash_map};
use std::io;

use cap_std::fs::Dir;
use rustix::io::Errno;

use crate::{EntryKind, Error, Hash, MAX_DEPTH, Result, Store, Tree, check_name};

/// How many files and folders a tree may gain by listing the same subtree more than once.
pub(crate) const MOST_REPEATED: usize = 1_000_000;

impl Store {
    /// The children of a tree that is to become a folder `depth` levels down.
    pub(crate) fn safe_children(&self, hash: &Hash, depth: usize) -> Result<Tree> {
        if depth >= MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let tree = self.get_tree(hash)?;
        tree.keys().try_for_each(|name| check_name(name))?;
        Ok(tree)
    }

    /// The bytes in all but the first copy of each file. They are measured, since a tree may misstate its sizes.
    pub(crate) fn repeated_bytes(&self, tops: impl IntoIterator<Item = (EntryKind, Hash)>) -> Result<u64> {
        let mut pending: Vec<_> = tops.into_iter().map(|(kind, hash)| (kind, hash, 0)).collect();
        let (mut trees, mut copies, mut repeated) = (HashMap::new(), HashMap::<_, u64>::new(), 0);
        while let Some((kind, hash, depth)) = pending.pop() {
            if kind == EntryKind::Blob {
                *copies.entry(hash).or_default() += 1;
                continue;
            }
            let tree: &Tree = match trees.entry(hash) {
                hash_map::Entry::Vacant(new) => new.insert(self.safe_children(&hash, depth)?),
                hash_map::Entry::Occupied(known) => {
                    repeated += known.get().len();
                    known.into_mut()
                }
            };
            if repeated > MOST_REPEATED {
                return Err(Error::TooRepetitive);
            }
            pending.extend(tree.values().map(|child| (child.kind, child.hash, depth + 1)));
        }
        copies.iter().filter(|(_, count)| **count > 1).try_fold(0, |sum: u64, (hash, count)| {
            Ok(sum.saturating_add(self.size(hash)?.saturating_mul(count - 1)))
        })
    }
}

/// Refuses at once what can never fit.
pub(crate) fn check_space(folder: &Dir, needed: u64) -> io::Result<()> {
    let disk = rustix::fs::fstatvfs(folder)?;
    // Against the capacity, not the free space, which compressing file systems only estimate.
    match disk.f_blocks.saturating_mul(disk.f_frsize) {
        capacity if capacity > 0 && needed > capacity => Err(Errno::NOSPC.into()),
        _ => Ok(()),
    }
}
