//! What a process holds while it writes to a store.
//!
//! A lease is an [`OwnerLock`], so the kernel ends it however the process dies. Garbage collection
//! spares every object stored or claimed since the oldest live lease began, and the temporary
//! folder of a dead lease is swept by the next process to take one.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use rustix::fs::{AtFlags, Timespec, Timestamps, UTIME_NOW};

use crate::error::Context;
use crate::layout::{self, GATE, LEASES, TEMPORARY};
use crate::stamp::{self, Nanos, Stamp};
use crate::{Hash, Owner, OwnerLock, Ownership, Result, Store};

pub struct Lease {
    pub root: Dir,
    pub name: String,
    /// The mode of new objects.
    pub object_mode: u32,
    pub gate: Mutex<File>,
    temporary: OnceLock<Dir>,
    names_given: AtomicU64,
    lock: OwnerLock,
}

impl Store {
    /// Creates the store if need be. From now until the last clone is dropped, garbage collection
    /// spares whatever any process stores or claims.
    pub fn hold(&self) -> Result<()> {
        self.lease().map(drop)
    }

    /// Tidies up as dropping the last clone would, for a process that is about to exit without doing so.
    pub fn abandon(self) {
        if let Some(lease) = self.shared.lease.get() {
            lease.remove(&lease.name, &lease.lock);
        }
    }

    pub(crate) fn lease(&self) -> Result<&Lease> {
        if let Some(lease) = self.shared.lease.get() {
            return Ok(lease);
        }
        let lease = Lease::take(self.create()?).cannot("write to the store", self.path())?;
        Ok(self.shared.lease.get_or_init(|| lease))
    }

    /// Marks an object as used now, and tells whether it is there.
    pub(crate) fn claim(&self, hash: &Hash) -> Result<bool> {
        self.touch(&hash.to_hex())
    }

    /// The same for any file of the store.
    pub(crate) fn touch(&self, path: &str) -> Result<bool> {
        let root = &self.lease()?.root;
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        let touch = || Ok(rustix::fs::utimensat(root, path, &times, AtFlags::SYMLINK_NOFOLLOW)?);
        let touched = self.adding(|| stamp::look_up(root, path, touch));
        Ok(touched.cannot("write to the store", self.path())?.is_some())
    }
}

impl Lease {
    fn take(root: Dir) -> io::Result<Self> {
        layout::create_private_dir(&root, LEASES)?;
        let name = layout::unique_name()?;
        let lock = OwnerLock::create(&root, &format!("{LEASES}/{name}"))?;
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
    pub fn sweep(&self) -> io::Result<Nanos> {
        let mut oldest = Nanos::MAX;
        for name in layout::names_in(&self.root, LEASES)? {
            let path = format!("{LEASES}/{name}");
            if name != self.name
                && let Ownership::Abandoned(lock, _) = OwnerLock::inspect(&self.root, &path)?
            {
                self.remove(&name, &lock);
            } else if let Some(stamp) = Stamp::at(&self.root, &path)? {
                oldest = oldest.min(stamp.modified);
            }
        }
        Ok(oldest)
    }

    /// The lease file goes last, so that a later sweep finishes whatever this cannot.
    fn remove(&self, name: &str, lock: &OwnerLock) {
        let folder = format!("{TEMPORARY}/{name}");
        if stamp::look_up(&self.root, &folder, || self.root.remove_dir_all(&folder)).is_ok() {
            let _ = lock.remove(&self.root);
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

    /// The state of the lease of this name.
    pub fn inspect(&self, name: &str) -> io::Result<Ownership> {
        if crate::check_name(name).is_err() {
            return Ok(Ownership::Absent);
        }
        OwnerLock::inspect(&self.root, &format!("{LEASES}/{name}"))
    }

    /// The process that has the gate to itself, if one has.
    pub fn gate_owner(&self) -> Option<Owner> {
        Owner::read(&self.root.open(GATE).ok()?.into_std())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.remove(&self.name, &self.lock);
    }
}
