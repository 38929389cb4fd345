//! Reading objects, always checked against their names.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use blake3::Hasher;
use cap_std::fs::File;

use crate::error::Context;
use crate::hashing::{self, Pass};
use crate::stamp::Stamp;
use crate::{Error, Hash, Meter, Result, Store, layout, stamp};

/// The unit of copying: large enough to hide system calls, small enough to stay in the CPU's cache.
pub(crate) const CHUNK: usize = 256 << 10;

impl Store {
    pub fn contains(&self, hash: &Hash) -> Result<bool> {
        match self.size(hash) {
            Err(Error::Missing { .. }) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// An object's own length in bytes.
    pub fn size(&self, hash: &Hash) -> Result<u64> {
        self.open(hash).map(|reader| reader.size)
    }

    pub fn open(&self, hash: &Hash) -> Result<BlobReader> {
        let (file, Stamp { size, .. }) = self.open_object(hash)?;
        Ok(BlobReader { file, hash: *hash, size, left: size, hasher: Hasher::new(), store: self.clone() })
    }

    /// For reading a few parts of a large object. It is checked first, unless it is known to be sound.
    pub fn open_seekable(&self, hash: &Hash) -> Result<impl Read + Seek + use<>> {
        self.guard(hash)?.claim_sound()?;
        Ok(self.open_object(hash)?.0)
    }

    pub(crate) fn missing(&self, hash: &Hash) -> Error {
        Error::Missing { hash: *hash, store: self.path().into() }
    }

    /// An object's file, unchecked.
    pub(crate) fn open_object(&self, hash: &Hash) -> Result<(File, Stamp)> {
        let missing = || self.missing(hash);
        let (root, name) = (self.root()?.ok_or_else(missing)?, hash.to_hex());
        let opened = stamp::look_up(root, name.as_str(), || layout::open_file(root, name.as_str()));
        if opened
            .as_ref()
            .is_err_and(|error| error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()))
        {
            return Err(Error::Damaged(*hash));
        }
        let file = opened.cannot("read from the store", self.path())?.ok_or_else(missing)?;
        let stamp = Stamp::of(&file).cannot("read from the store", self.path())?;
        if stamp.is_file() { Ok((file, stamp)) } else { Err(Error::Damaged(*hash)) }
    }

    /// A whole object, in memory.
    pub fn get_bytes(&self, hash: &Hash) -> Result<Vec<u8>> {
        let reader = self.open(hash)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(reader.size as usize).cannot("read from the store", self.path())?;
        reader.copy_to(&mut bytes)?;
        Ok(bytes)
    }

    /// Fails unless the object is here and matches its name.
    pub fn check(&self, hash: &Hash) -> Result<()> {
        self.check_metered(hash, None)
    }

    pub(crate) fn check_metered(&self, hash: &Hash, meter: Option<&Meter>) -> Result<()> {
        let (file, stamp) = self.open_object(hash)?;
        self.confirm(hash, self.hash_file(&file, stamp.size, Pass { meter, ..Pass::default() }), self.path())
    }

    /// Fills the empty file `copy`, which is called `shown`, with an object's checked bytes.
    pub(crate) fn copy_out(
        &self,
        hash: &Hash,
        copy: &File,
        shown: &Path,
        meter: Option<&Meter>,
    ) -> Result<()> {
        let (file, stamp) = self.open_object(hash)?;
        let pass = Pass { meter, ..Pass::default() };
        let found = if !hashing::clone_file(&file, stamp.size, copy) {
            self.hash_file(&file, stamp.size, Pass { copy_to: Some(copy), ..pass })
        } else if Stamp::of(&file).is_ok_and(|after| self.is_known_sound(hash, &after)) {
            meter.inspect(|meter| meter.advance(0, stamp.size));
            return Ok(());
        } else {
            self.hash_file(copy, stamp.size, pass)
        };
        self.confirm(hash, found, shown)?;
        // NFS reports a full disk or quota late, and closing the file would lose the error.
        if stamp::is_nfs(copy) {
            copy.sync_data().cannot("write", shown)?;
        }
        Ok(())
    }

    /// Fails unless hashing an object, or copying it to `shown`, gave its name.
    pub(crate) fn confirm(&self, hash: &Hash, found: io::Result<Hash>, shown: &Path) -> Result<()> {
        match found {
            Ok(found) if found == *hash => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Err(error).cannot(if shown == self.path() { "read from the store" } else { "write" }, shown)
            }
            _ => Err(self.found_damaged(hash)),
        }
    }
}

/// An object's bytes. If they are damaged, the read that would give the last of them fails instead.
pub struct BlobReader {
    file: File,
    hash: Hash,
    size: u64,
    left: u64,
    hasher: Hasher,
    store: Store,
}

impl BlobReader {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn copy_to(mut self, out: &mut impl Write) -> Result<()> {
        let size = self.left;
        Ok(for_each_chunk(&mut self, size, |chunk| out.write_all(chunk))?)
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.store.check_stop()?;
        let count = self.left.min(buffer.len() as u64) as usize;
        match self.file.read_exact(&mut buffer[..count]) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.store.found_damaged(&self.hash))
            }
            other => other.cannot("read from the store", self.store.path()),
        }?;
        self.hasher.update(&buffer[..count]);
        self.left -= count as u64;
        if self.left == 0 && self.hasher.finalize() != self.hash {
            return Err(self.store.found_damaged(&self.hash).into());
        }
        Ok(count)
    }
}

/// Reads to the end, with a buffer no larger than `expected` bytes call for.
pub(crate) fn for_each_chunk(
    reader: &mut impl Read,
    expected: u64,
    mut visit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; expected.clamp(4096, CHUNK as u64) as usize];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => visit(&buffer[..count])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
