//! Where things are in a store's folder, and opening it.

use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt as _;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, File, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::error::Context;
use crate::{Error, Hash, Result, Store, stamp};

/// The one folder that holds all but the objects.
pub const META: &str = ".rex";
const FORMAT_FILE: &str = ".rex/format";
const FORMAT: &str = "1";
/// Held shared to add or claim an object, and exclusively to remove one.
pub const GATE: &str = ".rex/gate";
/// A locked file for each process that is using the store.
pub const LEASES: &str = ".rex/leases";
/// A folder for each lease, with its unfinished objects.
pub const TEMPORARY: &str = ".rex/tmp";
/// An empty file for each object that was stored as a file although it reads as a tree.
pub const FILES: &str = ".rex/files";
/// An empty file for each listing of a folder that a file has ever held, which makes its hash ambiguous.
pub const LISTINGS: &str = ".rex/listings";
/// The hashes of files outside the store that were imported or written, by their stamps.
pub const KNOWN: &str = ".rex/known";
/// For each folder that results were written to, what was written.
pub const EXPORTS: &str = ".rex/exports";
/// An empty file for each pinned object.
pub const PINS: &str = ".rex/pins";
/// The record of each cached job.
pub const CALLS: &str = ".rex/calls";
/// For each job in flight, the name of the lease that runs it.
pub const RUNNING: &str = ".rex/running";
/// The log of each run.
pub const RUNS: &str = ".rex/runs";
/// For each run, what its jobs printed.
pub const PRINTED: &str = ".rex/printed";
/// The key under which secrets are hashed.
pub const SALT: &str = ".rex/salt";

impl Store {
    /// The store's folder, unless nothing has been written yet.
    pub(crate) fn root(&self) -> Result<Option<&Dir>> {
        if let Some(root) = self.shared.root.get() {
            return Ok(Some(root));
        }
        let open = || Dir::open_ambient_dir(self.path(), ambient_authority());
        let root = open().or_else(|_| {
            // Another host may have created it since this one last looked.
            if let Ok(path) = std::path::absolute(self.path()) {
                let folders =
                    path.ancestors().filter_map(|it| Dir::open_ambient_dir(it, ambient_authority()).ok());
                folders.take(1).for_each(|nearest| stamp::refresh(&nearest, Path::new("")));
            }
            open()
        });
        let Some(root) = root.if_found("open the store", self.path())? else { return Ok(None) };
        self.check_format(&root)?;
        Ok(Some(self.shared.root.get_or_init(|| root)))
    }

    /// Creates what is missing of the store.
    pub(crate) fn create(&self) -> Result<Dir> {
        let create = || -> io::Result<Dir> {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(self.path())?;
            let root = Dir::open_ambient_dir(self.path(), ambient_authority())?;
            if !self.check_format(&root)? {
                create_private_dir(&root, META)?;
                // Racing creators write the same bytes, and a crash leaves them whole or absent.
                let mut file = root.open_with(FORMAT_FILE, OpenOptions::new().write(true).create(true))?;
                file.write_all(format!("{FORMAT}\n").as_bytes())?;
                // The store's own name must survive a crash, or its objects would not.
                if let Ok(parent) = root.open_parent_dir(ambient_authority()).and_then(|it| it.open(".")) {
                    parent.sync_all()?;
                }
            }
            Ok(root)
        };
        create().cannot("create the store", self.path())
    }

    /// The names in one of the store's folders, sorted.
    pub(crate) fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let Some(root) = self.root()? else { return Ok(vec![]) };
        names_in(root, folder).cannot("read from the store", self.path())
    }

    /// The bytes of one of the store's own files.
    pub(crate) fn read_note(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(root) = self.root()? else { return Ok(None) };
        stamp::look_up(root, path, || root.read(path)).cannot("read from the store", self.path())
    }

    /// Replaces one of the store's own files at a stroke. It is not synced.
    pub(crate) fn write_note(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let lease = self.lease()?;
        let (folder, _) = path.rsplit_once('/').unwrap_or_default();
        let name = lease.temporary_name();
        let write = || {
            let temporary = lease.temporary()?;
            create_file(temporary, &name, 0o600)?.write_all(bytes)?;
            self.adding(|| in_folder(&lease.root, folder, || temporary.rename(&name, &lease.root, path)))
        };
        write().cannot("write to the store", self.path())
    }

    /// Tells whether it was there.
    pub(crate) fn remove_note(&self, path: &str) -> Result<bool> {
        let Some(root) = self.root()? else { return Ok(false) };
        let removed = stamp::look_up(root, path, || root.remove_file(path));
        Ok(removed.cannot("write to the store", self.path())?.is_some())
    }

    /// Those of the names that the store could have given. Other files are none of its business.
    pub(crate) fn hashes_in(&self, folder: &str) -> Result<Vec<Hash>> {
        let hash = |name: &String| Hash::from_hex(name).ok().filter(|hash| hash.to_hex().as_str() == name);
        Ok(self.names_in(folder)?.iter().filter_map(hash).collect())
    }

    /// Makes an empty file durable in one of the store's folders.
    pub(crate) fn mark(&self, folder: &str, name: &str) -> Result<()> {
        let (root, path) = (&self.lease()?.root, format!("{folder}/{name}"));
        if self.read_note(&path)?.is_some() {
            return Ok(());
        }
        let mark = || {
            // Another thread or process may remove the file at once, so it is not opened a second time.
            in_folder(root, folder, || root.create(&path))?.sync_all()?;
            [folder, META].iter().try_for_each(|it| root.open(it)?.sync_all())
        };
        mark().cannot("write to the store", self.path())
    }

    /// Refuses another format, and tells whether the store has one yet.
    fn check_format(&self, root: &Dir) -> Result<bool> {
        let found = stamp::look_up(root, FORMAT_FILE, || root.read(FORMAT_FILE));
        let found = found.cannot("read the format of", self.path())?.unwrap_or_default();
        match String::from_utf8_lossy(&found).trim() {
            "" => Ok(false),
            FORMAT => Ok(true),
            found => Err(Error::Format { found: found.into(), store: self.path().into() }),
        }
    }
}

/// Sorted, and without the `.nfs` files that stand for removed files which are still open.
pub fn names_in(root: &Dir, folder: &str) -> io::Result<Vec<String>> {
    stamp::refresh(root, folder.as_ref());
    let mut names = Vec::new();
    for entry in stamp::look_up(root, folder, || root.read_dir(folder))?.into_iter().flatten() {
        names.extend(entry?.file_name().into_string().ok().filter(|name| !name.starts_with(".nfs")));
    }
    names.sort_unstable();
    Ok(names)
}

/// The file in `folder` that holds a note about `path`, a place outside the store. `None` if there is no such place.
pub fn note_about(folder: &str, path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    Some(format!("{folder}/{}", blake3::hash(path.as_os_str().as_encoded_bytes())))
}

pub fn create_private_dir(parent: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    parent.create_dir_with(path, DirBuilder::new().recursive(true).mode(0o700))
}

/// Does work that needs `folder`, which is created when it is first missed.
pub fn in_folder<T>(root: &Dir, folder: &str, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match work() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(root, folder).and_then(|()| work())
        }
        other => other,
    }
}

pub fn create_file(parent: &Dir, path: impl AsRef<Path>, mode: u32) -> io::Result<File> {
    parent.open_with(path, OpenOptions::new().read(true).write(true).create_new(true).mode(mode))
}

/// Opens for reading without following a final link or waiting on a pipe.
pub fn open_file(parent: &Dir, path: impl AsRef<Path>) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
    parent.open_with(path, OpenOptions::new().read(true).custom_flags(flags.bits() as i32))
}

/// A name that no other process will choose.
pub fn unique_name() -> io::Result<String> {
    Ok(format!("{}-{:016x}", std::process::id(), u64::from_ne_bytes(random()?)))
}

/// The kernel never cuts a request of up to 256 bytes short.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    rustix::rand::getrandom(&mut bytes[..], rustix::rand::GetRandomFlags::empty())?;
    Ok(bytes)
}
