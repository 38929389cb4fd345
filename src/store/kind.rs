//! Whether a bare hash stands for a file or a folder.
//!
//! A tree is only JSON, so an empty folder and a file that holds `{}` have one hash. A run remembers which
//! it meant, whatever other runs store meanwhile. Outside a run, it is whichever was stored last.
//!
//! A folder that comes second can be given another hash. A file cannot, so then the hash stands for both, and
//! whatever must know which is refused.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Context;
use crate::layout::FILES;
use crate::{EntryKind, Error, Hash, Result, Store, Tree, tree};

pub(crate) type Meanings = Arc<Mutex<HashMap<Hash, Meaning>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    Only(EntryKind),
    Both,
}

impl Store {
    /// A handle on the same store that knows nothing of what [`mean`](Self::mean) was told on this one.
    pub fn for_new_run(&self) -> Self {
        Self { meanings: Meanings::default(), ..self.clone() }
    }

    /// Says that a run is about to hold this object as a bare hash, and gives the hash that it should hold.
    ///
    /// That is the same hash, except for a folder whose hash the run already holds as a file.
    /// Such a folder is stored again with a tab after its JSON, which gives it a hash of its own.
    pub fn mean(&self, kind: EntryKind, hash: &Hash) -> Result<Hash> {
        let mut meanings = self.meanings();
        let is_taken = meanings.get(hash).is_some_and(|meaning| *meaning != Meaning::Only(kind));
        if kind == EntryKind::Tree && is_taken {
            drop(meanings);
            return self.mean(kind, &self.respell(hash)?);
        }
        add(&mut meanings, kind, hash);
        Ok(*hash)
    }

    /// The same for several objects. The files go first, so that a folder among them gives way.
    pub fn mean_all<'a>(&self, objects: impl IntoIterator<Item = (EntryKind, &'a mut Hash)>) -> Result<()> {
        let mut objects = Vec::from_iter(objects);
        objects.sort_by_key(|(kind, _)| *kind == EntryKind::Tree);
        for (kind, hash) in objects {
            *hash = self.mean(kind, hash)?;
        }
        Ok(())
    }

    /// The children of a folder, for a run that is about to hold them as bare hashes.
    pub fn mean_children(&self, folder: &Hash) -> Result<Tree> {
        let mut children = self.get_tree(folder)?;
        self.mean_all(children.values_mut().map(|child| (child.kind, &mut child.hash)))?;
        Ok(children)
    }

    /// Says that a run holds this very hash already, as an object of this kind.
    pub fn meant(&self, kind: EntryKind, hash: &Hash) {
        add(&mut self.meanings(), kind, hash);
    }

    /// What a bare hash stands for: what the run means by it, or else what it was last stored as.
    pub fn kind_of(&self, hash: &Hash) -> Result<EntryKind> {
        let meaning = self.meanings().get(hash).copied();
        match meaning {
            Some(Meaning::Only(kind)) => self.open(hash).map(|_| kind),
            Some(Meaning::Both) => Err(Error::Ambiguous(*hash)),
            None => self.stored_kind(hash),
        }
    }

    /// A tree if it reads as one, unless it was last stored as a file.
    pub fn stored_kind(&self, hash: &Hash) -> Result<EntryKind> {
        let reads_as_tree = tree::parse(self.open(hash)?)?.is_some();
        let is_tree = reads_as_tree && self.read_note(&format!("{FILES}/{hash}"))?.is_none();
        Ok(if is_tree { EntryKind::Tree } else { EntryKind::Blob })
    }

    /// Notes that `bytes` are stored as a file, if they could be taken for a tree.
    pub(crate) fn note_file(&self, hash: &Hash, bytes: impl Read) -> Result<()> {
        match tree::parse(bytes).cannot("read from the store", self.path())? {
            Some(_) => self.mark(FILES, &hash.to_hex()),
            None => Ok(()),
        }
    }

    pub(crate) fn note_folder(&self, hash: &Hash) -> Result<()> {
        self.remove_note(&format!("{FILES}/{hash}")).map(drop)
    }

    fn respell(&self, tree: &Hash) -> Result<Hash> {
        let mut writer = self.writer();
        self.open(tree)?.copy_to(&mut writer)?;
        writer.write_all(b"\t")?;
        let batch = self.batch();
        let entry = batch.add_listed(writer.entry(), writer)?;
        batch.commit().map(|()| entry.hash)
    }

    fn meanings(&self) -> MutexGuard<'_, HashMap<Hash, Meaning>> {
        self.meanings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn add(meanings: &mut HashMap<Hash, Meaning>, kind: EntryKind, hash: &Hash) {
    let meaning = meanings.entry(*hash).or_insert(Meaning::Only(kind));
    if *meaning != Meaning::Only(kind) {
        *meaning = Meaning::Both;
    }
}
