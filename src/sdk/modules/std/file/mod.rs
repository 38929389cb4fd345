//! `std.file`: a file or a whole folder, with its name.

mod functions;
mod search;

use rex_lang::host::{Adts, Data, Type};
use rex_store::{Entry, EntryKind as StoredKind, Error, Hash, Store};

use super::storage::EntryKind;
use crate::Rex;
use crate::engine::{EngineError, FromRex};
pub use functions::api::rex_module;

/// The most bytes that Linux allows in one component of a path.
const LONGEST_NAME: usize = 255;

/// A file or a whole folder, with its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Rex)]
#[rex(module = "std.file")]
pub struct File {
    /// One component of a path, such as `reads.fastq.gz`.
    pub name: String,
    /// The file's bytes, or the folder's listing, in the store.
    pub content: Hash,
    /// `Blob` for a file and `Tree` for a folder.
    pub kind: EntryKind,
}

impl File {
    pub fn new(name: impl Into<String>, kind: StoredKind, content: Hash) -> Self {
        Self { name: name.into(), content, kind: kind.into() }
    }

    /// The `File` for an entry that an import, a job or a folder gave.
    pub fn of_entry(store: &Store, name: impl Into<String>, entry: &Entry) -> Result<Self, EngineError> {
        Self::stored(store, name, entry.kind, &entry.hash)
    }

    /// A workflow may take the `content` out as a bare hash, so the store is told what that means. It blocks.
    pub fn stored(
        store: &Store,
        name: impl Into<String>,
        kind: StoredKind,
        hash: &Hash,
    ) -> Result<Self, EngineError> {
        Ok(Self::new(name, kind, store.mean_apart(kind, hash)?))
    }

    /// Its kind, as the store and jobs spell it.
    pub fn entry_kind(&self) -> StoredKind {
        self.kind.into()
    }

    pub fn is_folder(&self) -> bool {
        self.kind == EntryKind::Tree
    }

    /// Accepts exactly the names that are one component of a path.
    pub fn check_name(name: &str) -> Result<(), EngineError> {
        let reason = match rex_store::check_name(name) {
            _ if name.len() > LONGEST_NAME => "it is longer than 255 bytes",
            Err(Error::BadName { reason, .. }) => reason,
            other => return Ok(other?),
        };
        Err(EngineError::new(format!("{name:.100?} cannot be the name of a file: {reason}")))
    }

    /// Refuses a record that a workflow put together with a bad name, a wrong kind or missing content. It blocks.
    pub fn check(&self, store: &Store) -> Result<(), EngineError> {
        let Self { name, content, .. } = self;
        Self::check_name(name)?;
        store.restore_empty_folder(content);
        let wrong = |said: &str, found: &str| {
            EngineError::new(format!("the File {name:?} has the kind {said}, but its content is {found}"))
                .hint("make it with `from_hash` of std.file, which finds the kind")
        };
        let is_listing = self.is_folder()
            || match store.kind_of(content) {
                // Then it is a file too.
                Err(Error::Ambiguous(_)) => false,
                kind => kind? == StoredKind::Tree,
            };
        match is_listing.then(|| store.get_tree(content)) {
            Some(Err(Error::NotATree(_))) => Err(wrong("Tree", "a file")),
            Some(Err(error)) => Err(error.into()),
            // An empty folder and a file that holds `{}` are the same bytes, so either kind is right for them.
            Some(Ok(_)) if !self.is_folder() && store.get_bytes(content)? != b"{}" => {
                Err(wrong("Blob", "a folder"))
            }
            _ => Ok(()),
        }
    }

    /// Every `File` in a value of the type `ty`.
    pub fn all_in(data: &Data, ty: &Type, adts: &Adts) -> Vec<Self> {
        let mut files = vec![];
        collect(data, ty, adts, &mut files);
        files
    }
}

fn collect(data: &Data, ty: &Type, adts: &Adts, files: &mut Vec<File>) {
    if ty.is_file() {
        return files.extend(File::from_rex(data.clone()));
    }
    let Ok(()) = data.try_each_part(ty, adts, |part, ty| {
        rex_lang::grow_stack(|| collect(part, ty, adts, files));
        Ok::<_, std::convert::Infallible>(())
    });
}
