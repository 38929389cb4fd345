//! What a process holds while it writes to a store.
//!
//! A lease is an [`OwnerLock`], so the kernel ends it however the process dies. Garbage collection
//! spares every object stored or claimed since the oldest live lease began, and the temporary
//! folder of a dead lease is swept by the next process to take one.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use cap_std::fs::{Dir, MetadataExt, OpenOptions};

use crate::error::Context;
use crate::layout::{self, GATE, LEASES, TEMPORARY};
use crate::stamp::{self, Nanos, Stamp};
use crate::{Error, Owner, OwnerLock, Ownership, Result, Store, sharing};

pub struct Lease {
    pub root: Dir,
    pub name: String,
    /// The mode of new objects.
    pub object_mode: u32,
    pub gate: Mutex<File>,
    /// When it began, by the file system's clock.
    pub start: Nanos,
    /// A claim that was made before this no longer counts as fresh.
    pub claims_from: Mutex<Nanos>,
    /// Whether other hosts may use the store.
    pub is_remote: bool,
    /// How far the file system's clock is ahead of this host's.
    skew: Nanos,
    temporary: OnceLock<Dir>,
    names_given: AtomicU64,
    lock: OwnerLock,
}

/// A time up to which a process that lives long can later give up what it has used.
#[derive(Clone, Copy, Debug)]
pub struct Moment(Nanos);

impl Store {
    /// Creates the store if need be. From now until the last clone is dropped, garbage collection
    /// spares whatever any process stores or claims.
    pub fn hold(&self) -> Result<()> {
        self.lease().map(drop)
    }

    /// The present. Whatever is used after it is claimed afresh.
    pub fn moment(&self) -> Result<Moment> {
        let lease = self.lease()?;
        let now = lease.now();
        *lease.claims_from.lock().unwrap_or_else(PoisonError::into_inner) = now;
        Ok(Moment(now))
    }

    /// Lets garbage collection have what this process last used before `moment`.
    pub fn let_go_before(&self, moment: Moment) -> Result<()> {
        /// A file's time can lag the clock by this much, on the coarsest file systems.
        const LAG: Nanos = 2 * stamp::SECOND;
        let lease = self.lease()?;
        let start = lease.start.max(moment.0 - LAG);
        stamp::set_modified(&lease.root, &format!("{LEASES}/{}", lease.name), Some(start))
            .cannot("write to the store", self.path())
    }

    /// Removes the unfinished files of processes that have died.
    pub fn sweep(&self) -> Result<()> {
        self.lease()?.sweep().map(drop).cannot("write to the store", self.path())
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
}

impl Lease {
    fn take(root: Dir) -> io::Result<Self> {
        layout::create_private_dir(&root, LEASES)?;
        let name = layout::unique_name()?;
        let lock = OwnerLock::create(&root, &format!("{LEASES}/{name}"))?;
        // Inside a private folder an object can be readable by all, and so be linked into a container.
        let private = root.dir_metadata()?.mode() & 0o077 == 0;
        let gate = root.open_with(GATE, OpenOptions::new().read(true).write(true).create(true))?;
        let start = Stamp::at(&root, format!("{LEASES}/{name}"))?.ok_or(io::ErrorKind::NotFound)?.modified;
        let is_remote = stamp::is_remote(&root);
        let lease = Self {
            start,
            claims_from: start.into(),
            is_remote,
            skew: if is_remote { start - stamp::now() } else { 0 },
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
        let mut oldest = self.start;
        for name in layout::names_in(&self.root, LEASES)? {
            let path = format!("{LEASES}/{name}");
            if name != self.name
                && let Ownership::Abandoned(lock, owner) = OwnerLock::inspect(&self.root, &path)?
            {
                // A lock that is free here says nothing of a process elsewhere, unless the hosts share locks.
                if let Some(owner) = owner.filter(|owner| !owner.is_on_this_host())
                    && let Some(option) = sharing::local_locks(&self.root)?
                {
                    return Err(Error::OtherHost { owner, option, lease: path }.into());
                }
                self.remove(&name, &lock);
            } else if let Some(stamp) = Stamp::at(&self.root, &path)? {
                oldest = oldest.min(stamp.modified);
            }
        }
        Ok(oldest)
    }

    /// The present, by the file system's clock.
    pub fn now(&self) -> Nanos {
        stamp::now() + self.skew
    }

    /// Marks a file of the store as used now, and tells whether it is there. The caller holds the gate.
    pub fn touch(&self, path: &str) -> io::Result<bool> {
        if self.is_remote {
            // The name may be gone while the file, which is what NFS would touch, lives on under another.
            stamp::refresh(&self.root, Path::new(path).parent().unwrap_or(Path::new("")));
        }
        Ok(stamp::look_up(&self.root, path, || stamp::set_modified(&self.root, path, None))?.is_some())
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

    /// The process that keeps this one from the gate: one that has signed it, or else the only other that is live.
    pub fn gate_owner(&self) -> Option<Owner> {
        if let Some(owner) = Owner::read(&self.root.open(GATE).ok()?.into_std()) {
            return Some(owner);
        }
        let names = layout::names_in(&self.root, LEASES).ok()?;
        let mut live =
            names.iter().filter(|name| **name != self.name).filter_map(|name| match self.inspect(name) {
                Ok(Ownership::Held(owner)) => Some(owner),
                _ => None,
            });
        live.next().filter(|_| live.next().is_none())?
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.remove(&self.name, &self.lock);
    }
}
