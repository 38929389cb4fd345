//! `std.storage`: the store, as workflows see it.

use std::collections::BTreeMap;

use rex_store::{EntryKind as StoredKind, Hash, Store};

use crate::Rex;
use crate::engine::EngineError;

/// The most that is read into memory as one value.
const LARGEST_VALUE: u64 = 1 << 30;

/// What an entry of a tree is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Rex)]
#[rex(module = "std.storage")]
pub enum EntryKind {
    /// A file.
    Blob,
    /// A folder.
    Tree,
}

impl From<StoredKind> for EntryKind {
    fn from(kind: StoredKind) -> Self {
        if kind == StoredKind::Tree { Self::Tree } else { Self::Blob }
    }
}

impl From<EntryKind> for StoredKind {
    fn from(kind: EntryKind) -> Self {
        if kind == EntryKind::Tree { Self::Tree } else { Self::Blob }
    }
}

/// One child of a tree.
#[derive(Rex)]
#[rex(module = "std.storage")]
pub struct Entry {
    /// The child's own object.
    pub hash: Hash,
    /// Whether it is a file or a folder.
    pub kind: EntryKind,
    /// A file's length in bytes. For a folder, the length of its listing plus the sizes in it.
    pub size: u64,
}

/// Does blocking work away from the threads that run calls.
pub(super) async fn with<T: Send + 'static, E: Into<EngineError> + Send + 'static>(
    store: &Store,
    work: impl FnOnce(Store) -> Result<T, E> + Send + 'static,
) -> Result<T, EngineError> {
    let store = store.clone();
    rex_process::unblock(|| work(store)).await.map_err(Into::into)
}

/// Files and folders in the store, each named by the hash of its content.
#[crate::module(name = "std.storage", state = Store)]
pub(crate) mod api {
    use super::*;

    /// Stores text as UTF-8.
    #[crate::export]
    pub async fn put_string(store: &Store, text: String) -> Result<Hash, EngineError> {
        put_bytes(store, text.into_bytes()).await
    }

    /// Stores bytes. Storing them again changes nothing.
    #[crate::export]
    pub async fn put_bytes(store: &Store, bytes: Vec<u8>) -> Result<Hash, EngineError> {
        with(store, move |store| store.mean(StoredKind::Blob, &store.put_bytes(&bytes)?.hash)).await
    }

    /// Stores a folder of objects that are already stored. A name cannot be empty, `.` or `..`, or hold a `/`.
    #[crate::export]
    async fn put_tree(
        store: &Store,
        entries: BTreeMap<String, (EntryKind, Hash)>,
    ) -> Result<Hash, EngineError> {
        let children = entries.into_iter().map(|(name, (kind, hash))| (name, kind.into(), hash));
        with(store, |store| store.mean(StoredKind::Tree, &store.put_tree(children)?.hash)).await
    }

    /// Reads up to 1 GiB of text: UTF-8, or UTF-16 with a byte-order mark.
    #[crate::export]
    pub async fn get_string(store: &Store, hash: Hash) -> Result<String, EngineError> {
        crate::toolkit::text::decode(get_bytes(store, hash).await?).map_err(|why| {
            EngineError::new(format!("cannot read object {hash} as text: {why}")).hint(
                "save the file as UTF-8 (in a spreadsheet, as \"CSV UTF-8\"), or read it with `get_bytes`",
            )
        })
    }

    /// Reads up to 1 GiB of bytes. For a folder they are its listing.
    #[crate::export]
    pub async fn get_bytes(store: &Store, hash: Hash) -> Result<Vec<u8>, EngineError> {
        let read = move |store: Store| {
            (store.size(&hash)? <= LARGEST_VALUE).then(|| store.get_bytes(&hash)).transpose()
        };
        with(store, read).await?.ok_or_else(|| {
            EngineError::new(format!("object {hash} is larger than the 1 GiB that one value may hold"))
                .hint("pass its hash to a tool instead of reading it")
        })
    }

    /// Lists the direct children of a folder.
    #[crate::export]
    pub async fn get_tree(store: &Store, hash: Hash) -> Result<BTreeMap<String, Entry>, EngineError> {
        let child =
            |(name, rex_store::Entry { hash, kind, size })| (name, Entry { hash, kind: kind.into(), size });
        Ok(with(store, move |store| store.mean_children(&hash)).await?.into_iter().map(child).collect())
    }
}

pub use api::rex_module;
