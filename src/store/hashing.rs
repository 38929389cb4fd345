//! Hashing a whole file on several cores, and copying it in the same pass.

use std::io;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use blake3::Hasher;
use blake3::hazmat::{ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root};
use cap_std::fs::{File, FileExt};

use crate::read::CHUNK;
use crate::{Hash, Meter, Store, parallel};

/// What one thread takes at a time. A power of two, so that it is a whole subtree of the BLAKE3 hash.
pub(crate) const PIECE: u64 = 8 << 20;

/// What is done with the bytes of a file, besides hashing them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pass<'a> {
    pub copy_to: Option<&'a File>,
    /// The copy will be synced, so each piece is sent on its way to the disk as soon as it is written.
    pub write_back: bool,
    pub meter: Option<&'a Meter>,
}

impl Store {
    /// The hash of the first `size` bytes of a file. A shorter file gives `UnexpectedEof`.
    pub(crate) fn hash_file(&self, file: &File, size: u64, pass: Pass) -> io::Result<Hash> {
        if size <= PIECE {
            return Ok(self.hash_piece(file, 0, size, pass)?.finalize());
        }
        let count = size.div_ceil(PIECE) as usize;
        let pieces = Mutex::new(vec![ChainingValue::default(); count]);
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        parallel::on_each_core(|| {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
                && failure.get().is_none()
            {
                let start = index as u64 * PIECE;
                match self.hash_piece(file, start, PIECE.min(size - start), pass) {
                    Ok(hasher) => {
                        pieces.lock().unwrap_or_else(PoisonError::into_inner)[index] =
                            hasher.finalize_non_root();
                    }
                    Err(error) => drop(failure.set(error)),
                }
            }
        });
        if let Some(error) = failure.into_inner() {
            return Err(error);
        }
        let (left, right) = merge_halves(&pieces.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(merge_subtrees_root(&left, &right, Mode::Hash))
    }

    /// Makes the empty file `copy` hold the first `size` bytes of `file`, and gives the hash of what it holds.
    /// Where the file system can, the two share their blocks.
    pub(crate) fn copy_file(&self, file: &File, size: u64, copy: &File, pass: Pass) -> io::Result<Hash> {
        if clone_file(file, size, copy) {
            return self.hash_file(copy, size, pass);
        }
        self.hash_file(file, size, Pass { copy_to: Some(copy), ..pass })
    }

    fn hash_piece(&self, file: &File, start: u64, length: u64, pass: Pass) -> io::Result<Hasher> {
        let mut hasher = Hasher::new();
        hasher.set_input_offset(start);
        let mut buffer = vec![0; length.min(CHUNK as u64) as usize];
        for done in (0..length).step_by(CHUNK) {
            self.check_stop()?;
            let chunk = &mut buffer[..(length - done).min(CHUNK as u64) as usize];
            file.read_exact_at(chunk, start + done)?;
            hasher.update(chunk);
            if let Some(copy) = pass.copy_to {
                copy.write_all_at(chunk, start + done)?;
            }
            if let Some(meter) = pass.meter {
                meter.advance(0, chunk.len() as u64);
            }
        }
        if let (Some(copy), true, PIECE) = (pass.copy_to, pass.write_back, length) {
            start_write_back(copy, start, length);
        }
        Ok(hasher)
    }
}

/// Tries to make the empty file `copy` share all `size` bytes of `file`, as Btrfs, XFS and ZFS can.
pub(crate) fn clone_file(file: &File, size: u64, copy: &File) -> bool {
    if rustix::fs::ioctl_ficlone(copy, file).is_ok() && copy.metadata().is_ok_and(|it| it.len() == size) {
        return true;
    }
    // A clone that failed may have got part of the way.
    if copy.metadata().is_ok_and(|it| it.len() > 0) {
        let _ = copy.set_len(0);
    }
    false
}

/// On dirty pages this advice starts the write and keeps them. It is only advice.
pub(crate) fn start_write_back(file: &File, start: u64, length: u64) {
    let _ = rustix::fs::fadvise(file, start, NonZeroU64::new(length), rustix::fs::Advice::DontNeed);
}

/// The two children of the node above these pieces. BLAKE3's left child is the largest power of two that leaves some.
fn merge_halves(pieces: &[ChainingValue]) -> (ChainingValue, ChainingValue) {
    let merge = |pieces: &[ChainingValue]| match pieces {
        [only] => *only,
        several => {
            let (left, right) = merge_halves(several);
            merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    };
    let (left, right) = pieces.split_at(pieces.len().next_power_of_two() / 2);
    (merge(left), merge(right))
}
