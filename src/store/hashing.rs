//! Hashing a whole file.

use std::io;

use cap_std::fs::{File, FileExt};

use crate::read::CHUNK;
use crate::{Hash, Store};

impl Store {
    /// The hash and length of a file, whose position stays as it is.
    pub(crate) fn hash_file(&self, file: &File) -> io::Result<(Hash, u64)> {
        let mut hasher = blake3::Hasher::new();
        let mut buffer = vec![0; CHUNK];
        loop {
            self.check_stop()?;
            match file.read_at(&mut buffer, hasher.count())? {
                0 => return Ok((hasher.finalize(), hasher.count())),
                count => hasher.update(&buffer[..count]),
            };
        }
    }
}
