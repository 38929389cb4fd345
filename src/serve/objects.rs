//! Objects into and out of the store, in constant memory.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use rex_process::unblock;
use rex_store::{BlobReader, BlobWriter, Entry, EntryKind, Error, Hash, Store, Tree};
use serde::Deserialize;
use smol::stream::Stream;

use crate::Service;
use crate::fault::{Fault, Result, Status};
use crate::limits::LISTING_BYTES;

pub const CHUNK: u64 = 256 << 10;
/// As much as the store reads before it decides to read an object whole as a listing.
const LISTING_HEAD: usize = 32 << 10;

pub fn no_object(hash: &Hash) -> Fault {
    Status::NotFound.because(format!("the server has no object {hash}"))
}

/// The first digits of a hash would let a caller find objects by guessing, so only a whole one will do.
pub fn parse_hash(text: &str) -> Result<Hash> {
    Hash::from_hex(text)
        .map_err(|_| Status::InvalidInput.because("an object is named by all 64 hex digits of its hash"))
}

/// A file on its way in. Dropped, it leaves nothing.
pub struct Upload<'a> {
    service: &'a Service,
    writer: BlobWriter,
    size: u64,
    is_listing: bool,
}

impl<'a> Upload<'a> {
    pub fn new(service: &'a Service) -> Self {
        Self { service, writer: service.engine.store.writer(), size: 0, is_listing: false }
    }

    /// Each chunk but the last has `CHUNK` bytes.
    pub async fn add(self, chunk: Vec<u8>) -> Result<Self> {
        let Self { service, mut writer, size, is_listing } = self;
        let is_listing = is_listing || (size == 0 && begins_as_listing(&chunk));
        let size = size + chunk.len() as u64;
        if size > service.limits.max_upload {
            return Err(Fault::too_large("the body", service.limits.max_upload));
        }
        if is_listing && size > LISTING_BYTES {
            return Err(Fault::too_large("the listing of a folder", LISTING_BYTES));
        }
        let writer = service.with_store(move |_| Ok(writer.write_all(&chunk).map(|()| writer)?)).await?;
        Ok(Self { service, writer, size, is_listing })
    }

    pub async fn finish(self) -> Result<Entry> {
        let writer = self.writer;
        self.service.with_store(move |_| writer.finish()).await
    }
}

/// An object that a new folder is to hold.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a hash, or an object with a `hash` and a `kind` that is \"blob\" or \"tree\"")]
enum Child {
    Bare(String),
    /// As the server gave it when the object was stored.
    WithKind {
        hash: String,
        kind: EntryKind,
    },
}

impl Service {
    /// Stores a folder of objects that are here, given a JSON object from names to children.
    pub(crate) async fn make_folder(&self, text: &str) -> Result<Entry> {
        let children: BTreeMap<String, Child> =
            serde_json::from_str(text).map_err(|error| Status::InvalidInput.because(error.to_string()))?;
        let children = children.into_iter().map(|(name, child)| match child {
            Child::Bare(hash) => Ok((name, parse_hash(&hash)?, None)),
            Child::WithKind { hash, kind } => Ok((name, parse_hash(&hash)?, Some(kind))),
        });
        let children = children.collect::<Result<Vec<_>>>()?;
        self.with_store(move |store| {
            let mut entries = Vec::new();
            for (name, hash, kind) in children {
                rex_store::check_name(&name)?;
                entries.push((name, kind.map_or_else(|| store.certain_kind(&hash), Ok)?, hash));
            }
            store.retain(entries.iter().map(|(_, kind, hash)| (*kind, *hash)))?;
            store.put_tree(entries)
        })
        .await
    }

    pub(crate) async fn open(&self, hash: Hash) -> Result<BlobReader> {
        self.with_store(move |store| store.retain([(EntryKind::Blob, hash)]).and_then(|_| store.open(&hash)))
            .await
    }

    /// Does work that blocks.
    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> rex_store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (store, _hold) = (self.engine.store.clone(), self.holds.take());
        unblock(move || work(&store)).await.map_err(|error| match error {
            Error::Missing { hash, .. } => no_object(&hash),
            Error::TooLarge | Error::NotATree(_) => Status::InvalidInput.because(error.to_string()),
            Error::Ambiguous(_) => {
                Status::InvalidInput.because(format!("{error}. Give its `hash` with its `kind`"))
            }
            other => self.fault_of(&rex_job::JobFailure::from(other).into()),
        })
    }
}

/// An object's bytes. A damaged one ends in an error, before its last bytes.
pub fn chunks(reader: BlobReader) -> impl Stream<Item = io::Result<Vec<u8>>> {
    smol::stream::try_unfold(reader, |mut reader| {
        unblock(move || {
            let mut chunk = vec![0; CHUNK.min(reader.size()) as usize];
            let count = reader.read(&mut chunk)?;
            chunk.truncate(count);
            Ok((count > 0).then_some((chunk, reader)))
        })
    })
}

fn begins_as_listing(chunk: &[u8]) -> bool {
    let Some(head) = chunk.get(..LISTING_HEAD).filter(|head| head.trim_ascii_start().starts_with(b"{"))
    else {
        return false;
    };
    serde_json::from_slice::<Tree>(head).is_err_and(|error| error.is_eof())
}
