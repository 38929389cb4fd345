//! A lock that tells whether the process behind some live work still runs, and which process that is.
//!
//! It is `flock` on a regular file that is open for writing. That is the one form which NFS shares
//! between hosts: a lock on a folder holds on one host only, and one on a file open for reading fails.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::{fmt, io};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::stamp::{self, Stamp};

/// A process, on this host or another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub pid: u32,
    pub host: String,
}

impl Owner {
    pub fn this_process() -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self { pid: std::process::id(), host }
    }

    pub fn is_on_this_host(&self) -> bool {
        self.host == Self::this_process().host
    }

    /// Names this process in a locked file. A lock must work on a full disk, so a failure only leaves it unnamed.
    pub(crate) fn sign(file: &File) {
        let Self { pid, host } = Self::this_process();
        let _ = file.write_all_at(format!("{pid} {host}\n").as_bytes(), 0);
        // NFS would keep the name from other hosts, and later move the file's time.
        if stamp::is_remote(file) {
            let _ = file.sync_data();
        }
    }

    pub(crate) fn erase(file: &File) {
        let _ = file.set_len(0);
    }

    pub(crate) fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; 128];
        let length = file.read_at(&mut bytes, 0).ok()?;
        let (line, _) = str::from_utf8(&bytes[..length]).ok()?.split_once('\n')?;
        let (pid, host) = line.split_once(' ')?;
        Some(Self { pid: pid.parse().ok()?, host: host.into() })
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "process {} on {}", self.pid, self.host)
    }
}

/// Held until it is dropped or its process dies. Dropping it leaves its file, which then reads as abandoned.
///
/// To guard a folder, put the lock's file beside it. Create the lock before the folder and remove it
/// after: a sweep then never meets a folder without its lock, and NFS has no open file in the folder.
#[derive(Debug)]
pub struct OwnerLock {
    file: File,
    name: String,
}

/// What [`OwnerLock::inspect`] found. An owner is `None` if it has not been able to write its name.
#[derive(Debug)]
pub enum Ownership {
    /// Its owner is alive.
    Held(Option<Owner>),
    /// Its owner is gone. The caller holds the lock now, so that no other process tidies up at the same time.
    Abandoned(OwnerLock, Option<Owner>),
    Absent,
}

impl OwnerLock {
    /// Creates and locks the file `name`, which no other process may choose.
    pub fn create(folder: &Dir, name: &str) -> io::Result<Self> {
        loop {
            let file = folder.open_with(name, options().create_new(true))?.into_std();
            file.lock().inspect_err(|_| drop(folder.remove_file(name)))?;
            let lock = Self { file, name: name.into() };
            // Before it was locked, a sweep may have taken it for abandoned and removed it.
            if lock.has_its_name(folder)? {
                Owner::sign(&lock.file);
                return Ok(lock);
            }
        }
    }

    /// Never waits.
    pub fn inspect(folder: &Dir, name: &str) -> io::Result<Ownership> {
        let Some(file) = Self::open(folder, name)? else { return Ok(Ownership::Absent) };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(Ownership::Held(Owner::read(&file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Ok(()) => {}
        }
        let owner = Owner::read(&file);
        let lock = Self { file, name: name.into() };
        Ok(if lock.has_its_name(folder)? { Ownership::Abandoned(lock, owner) } else { Ownership::Absent })
    }

    /// Removes the lock's file from the folder in which it was created or found.
    pub fn remove(&self, folder: &Dir) -> io::Result<()> {
        folder.remove_file(&self.name)
    }

    fn open(folder: &Dir, name: &str) -> io::Result<Option<File>> {
        let file = stamp::look_up(folder, name, || folder.open_with(name, &options()))?;
        Ok(file.map(cap_std::fs::File::into_std))
    }

    fn has_its_name(&self, folder: &Dir) -> io::Result<bool> {
        let named = Stamp::at(folder, &self.name)?;
        Ok(named.is_some_and(|named| Stamp::of(&self.file).is_ok_and(|open| open.inode == named.inode)))
    }
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
    options.read(true).write(true).mode(0o600).custom_flags(flags.bits() as i32);
    options
}
