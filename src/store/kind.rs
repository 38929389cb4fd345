//! Whether a bare hash stands for a file or a folder.
//!
//! A tree is only JSON, so an empty folder and a file that holds `{}` have one hash. A run remembers which
//! it meant, whatever other runs store meanwhile. If the hash came as text, it stands for both. Only `rex store` and
//! `rex job` take it for whichever was stored last.
//!
//! A folder can be given another hash, to make way for a file. That must not depend on which of two calls ends first,
//! so it is done only for a file among the run's inputs or in the same result. Otherwise the hash stands for both,
//! and whatever must know which is refused.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::sync::{Arc, LazyLock, MutexGuard, PoisonError};

use crate::error::Context;
use crate::layout::{FILES, LISTINGS};
use crate::{BlobWriter, EntryKind, Error, Hash, Result, Store, Tree, tree};

/// The hash of an empty folder, and of a file that holds `{}`.
static EMPTY_LISTING: LazyLock<Hash> = LazyLock::new(|| blake3::hash(b"{}"));
/// The hash of its own that an empty folder can be given.
static EMPTY_FOLDER: LazyLock<Hash> = LazyLock::new(|| blake3::hash(b"{}\t"));

/// What one run means by its bare hashes.
#[derive(Default)]
pub(crate) struct Meanings {
    by_hash: HashMap<Hash, Meaning>,
    input_files: HashSet<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Meaning {
    Only(EntryKind),
    Both,
}

impl Store {
    /// A handle on the same store that knows nothing of what [`mean`](Self::mean) was told on this one.
    pub fn for_new_run(&self) -> Self {
        Self { meanings: Arc::default(), ..self.clone() }
    }

    /// Says that a run is about to hold this object as a bare hash, and gives the hash that it should hold.
    ///
    /// That is the same hash, except for a folder whose hash is that of a file among the run's inputs.
    /// Such a folder is stored again with a tab after its JSON, which gives it a hash of its own.
    pub fn mean(&self, kind: EntryKind, hash: &Hash) -> Result<Hash> {
        self.mean_beside(kind, *hash, |_| false)
    }

    /// The same, but an empty folder always gets a hash of its own.
    pub fn mean_apart(&self, kind: EntryKind, hash: &Hash) -> Result<Hash> {
        self.mean_beside(kind, *hash, |hash| *hash == *EMPTY_LISTING)
    }

    /// The same for the objects that one call gives. A folder among them also gives way to a file among them.
    pub fn mean_all<'a>(&self, objects: impl IntoIterator<Item = (EntryKind, &'a mut Hash)>) -> Result<()> {
        let objects = Vec::from_iter(objects);
        let files = objects.iter().filter(|(kind, _)| *kind == EntryKind::Blob);
        let files: HashSet<_> = files.map(|(_, hash)| **hash).collect();
        for (kind, hash) in objects {
            *hash = self.mean_beside(kind, *hash, |hash| files.contains(hash))?;
        }
        Ok(())
    }

    fn mean_beside(&self, kind: EntryKind, mut hash: Hash, is_file: impl Fn(&Hash) -> bool) -> Result<Hash> {
        while kind == EntryKind::Tree && (is_file(&hash) || self.meanings().input_files.contains(&hash)) {
            hash = self.respell(&hash)?;
        }
        self.meant(kind, &hash);
        Ok(hash)
    }

    /// The children of a folder, for a run that is about to hold them as bare hashes.
    pub fn mean_children(&self, folder: &Hash) -> Result<Tree> {
        let mut children = self.get_tree(folder)?;
        self.mean_all(children.values_mut().map(|child| (child.kind, &mut child.hash)))?;
        Ok(children)
    }

    /// Says that a run holds this very hash already, as an object of this kind.
    pub fn meant(&self, kind: EntryKind, hash: &Hash) {
        let mut meanings = self.meanings();
        let meaning = meanings.by_hash.entry(*hash).or_insert(Meaning::Only(kind));
        if *meaning != Meaning::Only(kind) {
            *meaning = Meaning::Both;
        }
    }

    /// The same for an input, before the run has made any call.
    pub fn meant_input(&self, kind: EntryKind, hash: &Hash) {
        self.meant(kind, hash);
        self.meanings().input_files.extend((kind == EntryKind::Blob).then_some(hash));
    }

    /// Says that an input names this object in text, which does not tell its kind. A missing one is passed over.
    pub fn meant_in_text(&self, hash: &Hash) {
        match self.certain_kind(hash) {
            Ok(kind) => self.meant_input(kind, hash),
            Err(Error::Ambiguous(_)) => {
                self.meant_input(EntryKind::Blob, hash);
                self.meant_input(EntryKind::Tree, hash);
            }
            Err(_) => {}
        }
    }

    /// The same for text that a run reads as it goes, with the kind if that says one. It does not look in the store.
    pub fn meant_when_read(&self, kind: Option<EntryKind>, hash: &Hash) {
        // A kind that was stated for any other hash may be wrong, and is checked where it is used.
        if *hash == *EMPTY_LISTING {
            self.meant(kind.unwrap_or(EntryKind::Blob), hash);
            self.meant(kind.unwrap_or(EntryKind::Tree), hash);
        }
    }

    /// No parent lists the empty folder's own hash, so no import brings it and no pin keeps it. This stores it if
    /// `hash` is that. If it cannot, whatever needs the object says that it is missing.
    pub fn restore_empty_folder(&self, hash: &Hash) {
        if *hash == *EMPTY_FOLDER && !self.contains(hash).unwrap_or(true) {
            let _ = self.put_with_tab(|writer| Ok(writer.write_all(b"{}")?));
        }
    }

    /// Whether the run has said anything of this hash.
    pub fn has_meant(&self, hash: &Hash) -> bool {
        self.meanings().by_hash.contains_key(hash)
    }

    /// What a bare hash stands for: what the run means by it, or else the one thing that it can be.
    pub fn kind_of(&self, hash: &Hash) -> Result<EntryKind> {
        let meaning = self.meanings().by_hash.get(hash).copied();
        match meaning {
            Some(Meaning::Only(kind)) => self.open(hash).map(|_| kind),
            Some(Meaning::Both) => Err(Error::Ambiguous(*hash)),
            None => self.certain_kind(hash),
        }
    }

    /// A tree if it reads as one, unless it was last stored as a file.
    pub fn stored_kind(&self, hash: &Hash) -> Result<EntryKind> {
        let is_tree = self.may_be_folder(hash)? && !self.is_noted(FILES, hash)?;
        Ok(if is_tree { EntryKind::Tree } else { EntryKind::Blob })
    }

    /// The same, but it does not guess where a file and a folder may well share the hash.
    pub fn certain_kind(&self, hash: &Hash) -> Result<EntryKind> {
        if !self.may_be_folder(hash)? {
            Ok(EntryKind::Blob)
        } else if *hash == *EMPTY_LISTING || self.is_noted(FILES, hash)? || self.is_noted(LISTINGS, hash)? {
            Err(Error::Ambiguous(*hash))
        } else {
            Ok(EntryKind::Tree)
        }
    }

    fn may_be_folder(&self, hash: &Hash) -> Result<bool> {
        Ok(match tree::parse(self.open(hash)?)? {
            // Many a file holds `{}` and a line break, which no folder is stored as.
            Some(listing) if listing.is_empty() => {
                self.get_bytes(hash)?.iter().filter(|byte| **byte != b'\t').eq(b"{}")
            }
            listing => listing.is_some(),
        })
    }

    fn is_noted(&self, folder: &str, hash: &Hash) -> Result<bool> {
        Ok(self.read_note(&format!("{folder}/{hash}"))?.is_some())
    }

    /// Notes that `bytes` are stored as a file, if they could be taken for a tree.
    pub(crate) fn note_file(&self, hash: &Hash, bytes: impl Read) -> Result<()> {
        if self.note_listing(hash, bytes)? { self.mark(FILES, &hash.to_hex()) } else { Ok(()) }
    }

    /// Notes that some file holds `bytes`, if they list a folder that is not empty. Tells whether they read as a tree.
    pub(crate) fn note_listing(&self, hash: &Hash, bytes: impl Read) -> Result<bool> {
        let listing = tree::parse(bytes).cannot("read from the store", self.path())?;
        if listing.as_ref().is_some_and(|listing| !listing.is_empty()) {
            self.mark(LISTINGS, &hash.to_hex())?;
        }
        Ok(listing.is_some())
    }

    pub(crate) fn note_folder(&self, hash: &Hash) -> Result<()> {
        self.remove_note(&format!("{FILES}/{hash}")).map(drop)
    }

    /// The hash that a parent lists, so that a folder has one hash however it was put together.
    pub(crate) fn as_listed(&self, kind: EntryKind, hash: Hash) -> Result<Hash> {
        let is_respelled = kind == EntryKind::Tree && hash == *EMPTY_FOLDER;
        if is_respelled && !self.has_sound(&EMPTY_LISTING)? {
            let batch = self.batch();
            batch.put_tree(&Tree::new())?;
            batch.commit()?;
        }
        Ok(if is_respelled { *EMPTY_LISTING } else { hash })
    }

    fn respell(&self, tree: &Hash) -> Result<Hash> {
        // A run may meet thousands of empty folders, and storing waits for the disk.
        if *tree == *EMPTY_LISTING && self.has_meant(&EMPTY_FOLDER) {
            return Ok(*EMPTY_FOLDER);
        }
        self.put_with_tab(|writer| self.open(tree)?.copy_to(writer).map(drop))
    }

    fn put_with_tab(&self, write_listing: impl FnOnce(&mut BlobWriter) -> Result<()>) -> Result<Hash> {
        let mut writer = self.writer();
        write_listing(&mut writer)?;
        writer.write_all(b"\t")?;
        let batch = self.batch();
        let entry = batch.add_listed(writer.entry(), writer)?;
        batch.commit().map(|()| entry.hash)
    }

    fn meanings(&self) -> MutexGuard<'_, Meanings> {
        self.meanings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
