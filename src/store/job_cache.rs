//! The job cache: what a job gave, under the key of what it was given.
//!
//! A record is a line with the BLAKE3 hash of the rest, then JSON. It is written after its outputs
//! are durable but is not synced itself: one that a crash tears fails its hash, and the job runs again.

use std::io::{self, Read, Write};

use cap_std::fs::{FileExt, OpenOptions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::layout::{self, CALLS, RUNNING, SALT};
use crate::{Entry, Hash, Ownership, Result, Store, stamp};

#[derive(Clone, Debug)]
pub struct JobCache {
    store: Store,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<T> {
    pub outputs: Vec<Entry>,
    result: T,
}

pub enum Lookup<T> {
    Hit(T),
    /// There is a record, but one of its outputs is gone or damaged.
    OutputLost,
    Miss,
}

/// The right to run the job with some key. It ends when dropped, or when its process dies.
#[derive(Debug)]
pub struct KeyLock {
    store: Store,
    path: String,
}

impl Store {
    pub fn job_cache(&self) -> JobCache {
        JobCache { store: self.clone() }
    }
}

impl JobCache {
    /// Records the result of a job, whose `outputs` are already stored.
    pub fn put(&self, key: &Hash, outputs: Vec<Entry>, result: &impl Serialize) -> Result<()> {
        let body = serde_json::to_vec(&Record { outputs, result }).map_err(io::Error::from)?;
        let bytes = [blake3::hash(&body).to_hex().as_bytes(), b"\n", &body].concat();
        let path = format!("{CALLS}/{key}");
        // A job that is run again mostly gives the same, and ext4 writes a file out at once if it replaces another.
        let is_kept = self.store.read_note(&path)?.is_some_and(|old| old == bytes) && self.touch(&path)?;
        if is_kept { Ok(()) } else { self.store.write_note(&path, &bytes) }
    }

    /// Marks a record as used just now. False if it is gone.
    fn touch(&self, path: &str) -> Result<bool> {
        let lease = self.store.lease()?;
        self.store.adding(|| lease.touch(path)).cannot("write to the store", self.store.path())
    }

    /// The result under `key`, if all its outputs are here and sound, nested ones too. They are then claimed.
    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Result<Lookup<T>> {
        let Some(record) = self.record::<T>(key)? else { return Ok(Lookup::Miss) };
        self.touch(&format!("{CALLS}/{key}"))?;
        let is_whole = self.store.retain_with(record.outputs, Store::has_sound)?;
        Ok(if is_whole { Lookup::Hit(record.result) } else { Lookup::OutputLost })
    }

    /// The result under `key`, whatever has become of its outputs. It does not count as a use.
    pub fn peek<T: DeserializeOwned>(&self, key: &Hash) -> Result<Option<T>> {
        Ok(self.record(key)?.map(|record| record.result))
    }

    /// Whether there is a record under `key`, whatever has become of its outputs.
    pub fn contains(&self, key: &Hash) -> Result<bool> {
        Ok(self.record::<serde::de::IgnoredAny>(key)?.is_some())
    }

    /// `None` if it is absent, torn or of another shape.
    pub(crate) fn record<T: DeserializeOwned>(&self, key: &Hash) -> Result<Option<Record<T>>> {
        let bytes = self.store.read_note(&format!("{CALLS}/{key}"))?;
        let parts = bytes.as_ref().and_then(|bytes| bytes.split_at_checked(65));
        let whole = parts.filter(|(sum, body)| sum.starts_with(blake3::hash(body).to_hex().as_bytes()));
        Ok(whole.and_then(|(_, body)| serde_json::from_slice(body).ok()))
    }

    /// `None` while a live process, this one included, holds the lock of `key`. A caller that keeps
    /// trying counts as waiting, for [`Store::on_wait`].
    pub fn try_lock(&self, key: &Hash) -> Result<Option<KeyLock>> {
        let (lease, path) = (self.store.lease()?, format!("{RUNNING}/{key}"));
        // The file names the lease of its holder, so a thousand locks need no open file.
        let take = || {
            let mut options = OpenOptions::new();
            options.read(true).write(true).create(true);
            let mut file = layout::in_folder(&lease.root, RUNNING, || lease.root.open_with(&path, &options))?;
            let mut holder = Vec::new();
            file.read_to_end(&mut holder)?;
            if holder == lease.name.as_bytes() {
                return Ok(Attempt::HeldHere);
            } else if let Ownership::Held(owner) = lease.inspect(&String::from_utf8_lossy(&holder))? {
                return Ok(Attempt::HeldBy(owner));
            } else if !holder.is_empty() {
                file.set_len(0)?;
            }
            file.write_all_at(lease.name.as_bytes(), 0).map(|()| Attempt::Taken)
        };
        let waits = &self.store.shared.waits;
        match self.store.alone(take).cannot("write to the store", self.store.path())? {
            Attempt::Taken => {
                waits.ended(Some(*key));
                return Ok(Some(KeyLock { store: self.store.clone(), path }));
            }
            Attempt::HeldBy(owner) => waits.refused(Some(*key), || owner),
            Attempt::HeldHere => {}
        }
        Ok(None)
    }

    /// A stand-in for a secret. It tells two values apart, and cannot be used to test a guess
    /// without the random salt that this store keeps.
    pub fn fingerprint(&self, secret: &[u8]) -> Result<Hash> {
        let root = &self.store.lease()?.root;
        let read = || <[u8; 32]>::try_from(stamp::look_up(root, SALT, || root.read(SALT)).ok()??).ok();
        let create = || {
            if let Some(salt) = read() {
                return Ok(salt);
            }
            let salt = layout::random()?;
            let _ = root.remove_file(SALT);
            let mut file = layout::create_file(root, SALT, 0o600)?;
            file.write_all(&salt).and_then(|()| file.sync_all()).map(|()| salt)
        };
        let salt = read().map_or_else(|| self.store.alone(create), Ok);
        Ok(blake3::keyed_hash(&salt.cannot("write to the store", self.store.path())?, secret))
    }
}

enum Attempt {
    Taken,
    HeldHere,
    HeldBy(Option<crate::Owner>),
}

impl Drop for KeyLock {
    fn drop(&mut self) {
        let _ = self.store.remove_note(&self.path);
    }
}
