//! Whether a bare hash stands for a file or a folder.
//!
//! A tree is only JSON, so an empty folder and a file that holds `{}` have one hash. A run remembers which
//! it meant, whatever other runs store meanwhile. Outside a run, it is whichever was stored last.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Context;
use crate::layout::FILES;
use crate::{EntryKind, Hash, Result, Store, tree};

pub(crate) type Meanings = Arc<Mutex<HashMap<Hash, EntryKind>>>;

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
        if kind == EntryKind::Tree && meanings.get(hash) == Some(&EntryKind::Blob) {
            drop(meanings);
            return self.mean(kind, &self.respell(hash)?);
        }
        meanings.insert(*hash, kind);
        Ok(*hash)
    }

    /// What a bare hash stands for: a tree if it reads as one, unless it is meant or was last stored as a file.
    pub fn kind_of(&self, hash: &Hash) -> Result<EntryKind> {
        let reader = self.open(hash)?;
        if let Some(kind) = self.meanings().get(hash) {
            return Ok(*kind);
        }
        let is_tree = tree::parse(reader)?.is_some() && self.read_note(&format!("{FILES}/{hash}"))?.is_none();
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

    fn meanings(&self) -> MutexGuard<'_, HashMap<Hash, EntryKind>> {
        self.meanings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
