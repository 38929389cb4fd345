//! Trees: objects that list other objects by name.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufReader, Read};

use serde::{Deserialize, Serialize};

use crate::{Error, Hash, Result, Store};

/// How deep the folders of an import or export may nest.
pub const MAX_DEPTH: usize = 200;
const MAX_NAME: usize = 4096;
/// Room for the longest name with every character escaped.
const FIRST_ENTRY_WITHIN: u64 = 8 * MAX_NAME as u64;

/// The direct children of a folder. Its compact JSON is the object's bytes.
pub type Tree = BTreeMap<String, Entry>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(with = "crate::hex")]
    pub hash: Hash,
    pub kind: EntryKind,
    /// A blob's length, or the length of a tree's encoding plus the sizes of its entries.
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    Blob,
    Tree,
}

/// Accepts exactly the names that stay inside a folder.
pub fn check_name(name: &str) -> Result<()> {
    let reason = match name {
        "" => "it is empty",
        "." | ".." => "it stands for another folder",
        _ if name.contains('/') => "it holds a slash",
        _ if name.contains('\0') => "it holds a NUL character",
        _ if name.len() > MAX_NAME => "it is longer than 4096 bytes",
        _ => return Ok(()),
    };
    Err(Error::BadName { name: name.chars().take(100).collect(), reason })
}

/// Sorts `p9` before `p10`: a name as runs of digits and of other bytes.
/// Without leading zeroes, a longer number is larger.
pub fn numeric_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    runs.map(|run| {
        let digits: Vec<u8> = run.iter().copied().skip_while(|&byte| byte == b'0').collect();
        (if run[0].is_ascii_digit() { digits.len() } else { usize::MAX }, digits)
    })
    .collect()
}

/// The entry of a tree whose encoding has this hash and length.
pub(crate) fn tree_entry(hash: Hash, length: u64, tree: &Tree) -> Result<Entry> {
    let size = tree.values().try_fold(length, |size, entry| size.checked_add(entry.size));
    Ok(Entry { hash, kind: EntryKind::Tree, size: size.ok_or(Error::TooLarge)? })
}

/// `None` for any other bytes, of which it reads only enough to tell.
pub(crate) fn parse(mut bytes: impl Read) -> io::Result<Option<Tree>> {
    let mut head = Vec::with_capacity(64);
    (&mut bytes).take(64).read_to_end(&mut head)?;
    if head.trim_ascii_start().first().is_some_and(|first| *first != b'{') {
        return Ok(None);
    }
    // The parser holds a whole string before it can reject it, and in other JSON one may be huge.
    (&mut bytes).take(FIRST_ENTRY_WITHIN).read_to_end(&mut head)?;
    if head.len() < FIRST_ENTRY_WITHIN as usize {
        return Ok(serde_json::from_slice(&head).ok());
    } else if !head.windows(6).any(|word| word == b"\"blob\"" || word == b"\"tree\"") {
        return Ok(None);
    }
    match serde_json::from_reader(BufReader::new(head.chain(bytes))) {
        Err(error) if error.is_io() => Err(error.into()),
        parsed => Ok(parsed.ok()),
    }
}

impl Store {
    /// Stores a tree of objects that are already here, and works out their sizes.
    pub fn put_tree(&self, children: impl IntoIterator<Item = (String, EntryKind, Hash)>) -> Result<Entry> {
        let mut tree = Tree::new();
        for (name, kind, hash) in children {
            // rex 4.0.0 programs may end a name with a slash. It leads nowhere else, but cannot be exported.
            check_name(name.strip_suffix('/').unwrap_or(&name))?;
            let hash = self.as_listed(kind, hash)?;
            self.claim(&hash)?;
            tree.insert(name, self.entry(kind, &hash)?);
        }
        let batch = self.batch();
        let entry = batch.encode(&tree)?;
        batch.commit()?;
        self.note_folder(&entry.hash)?;
        Ok(entry)
    }

    /// The direct children of a tree. Their names are as they were written: see [`check_name`].
    pub fn get_tree(&self, hash: &Hash) -> Result<Tree> {
        match parse(self.open(hash)?)? {
            Some(tree) => Ok(tree),
            None => self.check(hash).and(Err(Error::NotATree(*hash))),
        }
    }

    /// How a parent would list this object.
    pub fn entry(&self, kind: EntryKind, hash: &Hash) -> Result<Entry> {
        let size = self.size(hash)?;
        match kind {
            EntryKind::Blob => Ok(Entry { hash: *hash, kind, size }),
            EntryKind::Tree => tree_entry(*hash, size, &self.get_tree(hash)?),
        }
    }

    /// Marks objects and all beneath them as used now, which keeps them from garbage collection
    /// while this store is open. False if any of them is missing, or is a damaged tree.
    pub fn retain(&self, objects: impl IntoIterator<Item = (EntryKind, Hash)>) -> Result<bool> {
        let entries = objects.into_iter().map(|(kind, hash)| Entry { hash, kind, size: 0 });
        self.retain_with(entries.collect(), Self::claim)
    }

    /// The same, with another way to claim each blob.
    pub(crate) fn retain_with(
        &self,
        mut pending: Vec<Entry>,
        claim_blob: fn(&Self, &Hash) -> Result<bool>,
    ) -> Result<bool> {
        let mut seen = HashSet::new();
        let mut complete = true;
        while let Some(entry) = pending.pop() {
            if !seen.insert((entry.kind, entry.hash)) {
                continue;
            }
            if entry.kind == EntryKind::Blob {
                complete &= claim_blob(self, &entry.hash)?;
            } else if !self.claim(&entry.hash)? {
                complete = false;
            } else {
                match self.get_tree(&entry.hash) {
                    Ok(tree) => pending.extend(tree.into_values()),
                    Err(Error::Damaged(_) | Error::NotATree(_)) => complete = false,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(complete)
    }
}
