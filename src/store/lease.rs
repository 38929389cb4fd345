//! What a process holds while it writes to a store.
//!
//! A lease is a locked file, so the kernel ends it however the process dies. Garbage collection
//! spares every object stored or claimed since the oldest live lease began, and the temporary
//! folder of a dead lease is swept by the next process to take one.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use rustix::fs::{AtFlags, Timespec, Timestamps, UTIME_NOW};

use crate::error::Context;
use crate::layout::{self, GATE, LEASES, TEMPORARY};
use crate::{Hash, Result, Store};

pub struct Lease {
    pub root: Dir,
    pub name: String,
    temporary: OnceLock<Dir>,
    /// The mode of new objects.
    pub object_mode: u32,
    names_given: AtomicU64,
    gate: Mutex<File>,
    lock: File,
}

impl Store {
    /// Creates the store if need be. From now until the last clone is dropped, garbage collection
    /// spares whatever any process stores or claims.
    pub fn hold(&self) -> Result<()> {
        self.lease().map(drop)
    }

    /// Tidies up as dropping the last clone would, for a process that is about to exit without doing so.
    pub fn abandon(self) {
        self.0.lease.get().into_iter().for_each(|lease| lease.remove(&lease.name));
    }

    pub(crate) fn lease(&self) -> Result<&Lease> {
        if let Some(lease) = self.0.lease.get() {
            return Ok(lease);
        }
        let lease = Lease::take(self.create()?).cannot("write to the store", self.path())?;
        Ok(self.0.lease.get_or_init(|| lease))
    }
}

impl Lease {
    fn take(root: Dir) -> io::Result<Self> {
        layout::create_private_dir(&root, LEASES)?;
        let (name, lock) = loop {
            let name = layout::unique_name()?;
            let lock = layout::create_file(&root, format!("{LEASES}/{name}"), 0o600)?.into_std();
            lock.lock()?;
            // A sweep may have taken it for dead just before it was locked.
            if root.exists(format!("{LEASES}/{name}")) {
                break (name, lock);
            }
        };
        // Inside a private folder an object can be readable by all, and so be linked into a container.
        let private = root.dir_metadata()?.mode() & 0o077 == 0;
        let gate = root.open_with(GATE, OpenOptions::new().read(true).write(true).create(true))?;
        let lease = Self {
            temporary: OnceLock::new(),
            object_mode: if private { 0o444 } else { 0o600 },
            names_given: AtomicU64::new(0),
            gate: Mutex::new(gate.into_std()),
            lock,
            root,
            name,
        };
        lease.sweep()?;
        Ok(lease)
    }

    /// Removes what dead processes left, and gives the start of the oldest live lease, which may be this one.
    pub fn sweep(&self) -> io::Result<SystemTime> {
        let mut oldest = self.lock.metadata()?.modified()?;
        for entry in self.root.read_dir(LEASES)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name == self.name {
                continue;
            }
            let lock = match entry.open_with(OpenOptions::new().write(true)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other?.into_std(),
            };
            match lock.try_lock() {
                Ok(()) => self.remove(&name),
                Err(_) => oldest = oldest.min(lock.metadata()?.modified()?),
            }
        }
        Ok(oldest)
    }

    /// The lease file goes last, so that a later sweep finishes whatever this cannot.
    fn remove(&self, name: &str) {
        let folder = format!("{TEMPORARY}/{name}");
        if self.root.remove_dir_all(&folder).is_ok() || !self.root.exists(&folder) {
            let _ = self.root.remove_file(format!("{LEASES}/{name}"));
        }
    }

    /// Created on first use: a folder takes a block, and garbage collection must work on a full disk.
    pub fn temporary(&self) -> io::Result<&Dir> {
        if let Some(folder) = self.temporary.get() {
            return Ok(folder);
        }
        let path = format!("{TEMPORARY}/{}", self.name);
        layout::create_private_dir(&self.root, &path)?;
        let folder = self.root.open_dir(path)?;
        Ok(self.temporary.get_or_init(|| folder))
    }

    /// A new name in the temporary folder.
    pub fn temporary_name(&self) -> String {
        self.names_given.fetch_add(1, Ordering::Relaxed).to_string()
    }

    /// Runs `work` while no object is being removed.
    pub fn adding<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.gated(File::lock_shared, work)
    }

    /// Runs `work` while no other process or thread adds, claims or removes anything.
    pub fn alone<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.gated(File::lock, work)
    }

    fn gated<T>(
        &self,
        lock: fn(&File) -> io::Result<()>,
        work: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        lock(&gate)?;
        let outcome = work();
        gate.unlock()?;
        outcome
    }

    /// Marks an object as used now, and tells whether it is there.
    pub fn claim(&self, hash: &Hash) -> io::Result<bool> {
        self.touch(&self.root, &hash.to_hex())
    }

    /// The same for any file directly in `folder`.
    pub fn touch(&self, folder: &Dir, name: &str) -> io::Result<bool> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        self.adding(|| match rustix::fs::utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW) {
            Err(rustix::io::Errno::NOENT) => Ok(false),
            other => other.map(|()| true).map_err(Into::into),
        })
    }

    pub fn is_live(&self, name: &str) -> bool {
        let lock = self.root.open(format!("{LEASES}/{name}"));
        lock.is_ok_and(|lock| lock.into_std().try_lock_shared().is_err())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.remove(&self.name);
    }
}
