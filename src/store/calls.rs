//! Call records: what a job gave, under the key of what it was given.
//!
//! A record is a line with the BLAKE3 hash of the rest, then JSON. It is written after its outputs
//! are durable but is not synced itself: one that a crash tears fails its hash, and the job runs again.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::layout::{self, CALLS, RUNNING, SALT};
use crate::{Entry, Hash, Result, Store};

/// On a hit, outputs up to this size are verified. Larger ones are verified when something reads them.
const VERIFIED_ON_RECALL: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<T> {
    pub outputs: Vec<Entry>,
    result: T,
}

pub enum Recalled<T> {
    Found(T),
    /// There is a record, but one of its outputs is gone or damaged.
    OutputLost,
    Unknown,
}

/// The right to run the job with some key. It ends when dropped, or when its process dies.
pub struct Turn {
    store: Store,
    path: String,
}

impl Store {
    /// Records the result of a job, whose `outputs` are already stored.
    pub fn remember(&self, key: &Hash, outputs: Vec<Entry>, result: &impl Serialize) -> Result<()> {
        let lease = self.lease()?;
        let name = lease.temporary_name();
        let write = || {
            let body = serde_json::to_vec(&Record { outputs, result })?;
            let mut file = layout::create_file(lease.temporary()?, &name, 0o600)?;
            file.write_all(&[blake3::hash(&body).to_hex().as_bytes(), b"\n", &body].concat())?;
            let rename = || lease.temporary()?.rename(&name, &lease.root, format!("{CALLS}/{key}"));
            lease.adding(|| layout::in_folder(&lease.root, CALLS, rename))
        };
        write().cannot("write to the store", self.path())
    }

    pub fn forget(&self, key: &Hash) -> Result<()> {
        let removed = self.lease()?.root.remove_file(format!("{CALLS}/{key}"));
        removed.if_found("write to the store", self.path()).map(drop)
    }

    /// The result under `key`, if all its outputs are here, nested ones too. They are then claimed.
    pub fn recall<T: DeserializeOwned>(&self, key: &Hash) -> Result<Recalled<T>> {
        let Some(record) = self.record::<T>(key)? else { return Ok(Recalled::Unknown) };
        let lease = self.lease()?;
        let touched = lease.root.open_dir(CALLS).and_then(|calls| lease.touch(&calls, &key.to_hex()));
        touched.cannot("write to the store", self.path())?;
        let sound = |blob: &Entry| match self.open(&blob.hash) {
            Ok(reader) if reader.size() > VERIFIED_ON_RECALL => reader.size() == blob.size,
            opened => opened.and_then(|reader| reader.copy_to(&mut io::sink())).is_ok(),
        };
        Ok(if self.retain_if(record.outputs, sound)? {
            Recalled::Found(record.result)
        } else {
            Recalled::OutputLost
        })
    }

    /// `None` if it is absent, torn or of another shape.
    pub(crate) fn record<T: DeserializeOwned>(&self, key: &Hash) -> Result<Option<Record<T>>> {
        let Some(root) = self.root()? else { return Ok(None) };
        let bytes = root.read(format!("{CALLS}/{key}")).if_found("read from the store", self.path())?;
        let parts = bytes.as_ref().and_then(|bytes| bytes.split_at_checked(65));
        let whole = parts.filter(|(sum, body)| sum.starts_with(blake3::hash(body).to_hex().as_bytes()));
        Ok(whole.and_then(|(_, body)| serde_json::from_slice(body).ok()))
    }

    /// `None` while a live process, this one included, has the turn for `key`.
    pub fn take_turn(&self, key: &Hash) -> Result<Option<Turn>> {
        let (lease, path) = (self.lease()?, format!("{RUNNING}/{key}"));
        let take = || {
            if lease.root.read_to_string(&path).is_ok_and(|holder| lease.is_live(&holder)) {
                return Ok(None);
            }
            layout::in_folder(&lease.root, RUNNING, || lease.root.write(&path, &lease.name))?;
            Ok(Some(Turn { store: self.clone(), path }))
        };
        lease.alone(take).cannot("write to the store", self.path())
    }

    /// A stand-in for a secret. It tells two values apart, and cannot be used to test a guess
    /// without the random salt that this store keeps.
    pub fn fingerprint(&self, secret: &[u8]) -> Result<Hash> {
        let lease = self.lease()?;
        let read = || <[u8; 32]>::try_from(lease.root.read(SALT).ok()?).ok();
        let create = || {
            if let Some(salt) = read() {
                return Ok(salt);
            }
            let salt = layout::random()?;
            let _ = lease.root.remove_file(SALT);
            let mut file = layout::create_file(&lease.root, SALT, 0o600)?;
            file.write_all(&salt).and_then(|()| file.sync_all()).map(|()| salt)
        };
        let salt =
            read().map_or_else(|| lease.alone(create), Ok).cannot("write to the store", self.path())?;
        Ok(blake3::keyed_hash(&salt, secret))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Ok(lease) = self.store.lease() {
            let _ = lease.root.remove_file(&self.path);
        }
    }
}
