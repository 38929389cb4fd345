//! Reading objects, always checked against their names.

use std::io::{self, Read, Write};

use blake3::Hasher;
use cap_std::fs::File;

use crate::error::Context;
use crate::{Error, Hash, Result, Store, layout, stamp};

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
        let missing = || Error::Missing { hash: *hash, store: self.path().into() };
        let (root, name) = (self.root()?.ok_or_else(missing)?, hash.to_hex());
        let opened = stamp::look_up(root, name.as_str(), || layout::open_file(root, name.as_str()));
        if opened
            .as_ref()
            .is_err_and(|error| error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()))
        {
            return Err(Error::Damaged(*hash));
        }
        let file = opened.cannot("read from the store", self.path())?.ok_or_else(missing)?;
        let metadata = file.metadata().cannot("read from the store", self.path())?;
        if !metadata.is_file() {
            return Err(Error::Damaged(*hash));
        }
        let size = metadata.len();
        Ok(BlobReader { file, hash: *hash, size, left: size, hasher: Hasher::new(), store: self.clone() })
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
        self.open(hash)?.copy_to(&mut io::sink())
    }
}

/// An object's bytes. If they are damaged, the read that would give the last of them fails instead.
pub struct BlobReader {
    pub(crate) file: File,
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
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Error::Damaged(self.hash)),
            other => other.cannot("read from the store", self.store.path()),
        }?;
        self.hasher.update(&buffer[..count]);
        self.left -= count as u64;
        if self.left == 0 && self.hasher.finalize() != self.hash {
            return Err(Error::Damaged(self.hash).into());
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
