//! The hashes of files outside the store, so that one which has not changed is not read again.
//!
//! There is a note for each path that was imported or written to. It pairs a digest of each file's name and
//! [`Stamp`] with the file's hash. A note is only a shortcut: one that is lost or torn matches nothing.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cap_std::fs::File;

use crate::layout::{self, KNOWN};
use crate::stamp::{self, MILLISECOND, Nanos, SECOND, Stamp};
use crate::{Hash, Store};

/// Files that add up to less are read sooner than a note is written.
const WORTH_A_NOTE: u64 = 64 << 10;
/// Linux moves file times in ticks of up to 10 ms. Some file systems keep only whole seconds.
const TICK: Nanos = 20 * MILLISECOND;
const COARSE_TICK: Nanos = 2 * SECOND;

type Pairs = BTreeMap<[u8; 32], [u8; 32]>;

pub(crate) struct KnownFiles {
    before: Pairs,
    now: Mutex<Pairs>,
    bytes: AtomicU64,
}

impl KnownFiles {
    pub fn load(store: &Store, path: &Path) -> Self {
        let before = layout::note_about(KNOWN, path).map(|note| read_pairs(store, &note)).unwrap_or_default();
        Self { before, now: Mutex::default(), bytes: AtomicU64::new(0) }
    }

    pub fn get(&self, name: &OsStr, stamp: &Stamp) -> Option<Hash> {
        let hash = Hash::from(*self.before.get(&digest(name, stamp))?);
        self.learn(name, stamp, &hash);
        Some(hash)
    }

    /// `stamp` must have been [settled](is_settled) before the file was read, and be the same after it.
    pub fn learn(&self, name: &OsStr, stamp: &Stamp, hash: &Hash) {
        self.bytes.fetch_add(stamp.size.max(4096), Ordering::Relaxed);
        self.now.lock().unwrap_or_else(PoisonError::into_inner).insert(digest(name, stamp), (*hash).into());
    }

    /// Keeps what was asked for or learnt since the note was loaded.
    pub fn save(&self, store: &Store, path: &Path) {
        let now = self.now.lock().unwrap_or_else(PoisonError::into_inner);
        if *now != self.before
            && self.bytes.load(Ordering::Relaxed) >= WORTH_A_NOTE
            && let Some(note) = layout::note_about(KNOWN, path)
        {
            write_pairs(store, &note, &now);
        }
    }
}

/// Whether any change to the file from now on will change its stamp.
///
/// A second write within the tick of the first would not. With `may_wait`, a short tick is waited out.
pub(crate) fn is_settled(file: &File, stamp: &Stamp, may_wait: bool) -> bool {
    let tick = if stamp.changed % SECOND == 0 { COARSE_TICK } else { TICK };
    if !stamp.is_file() || !stamp::keeps_change_times(file) {
        return false;
    } else if stamp::now() - stamp.changed > tick {
        return true;
    } else if !may_wait || tick == COARSE_TICK {
        return false;
    }
    std::thread::sleep(Duration::from_nanos(tick as u64));
    true
}

/// A guess at a large file's hash from a few samples of it: the hash of the last import that had the same.
/// It tells a copy or a renamed file, which need only be hashed, from a new file, which is copied as it is hashed.
pub(crate) struct Likeness([u8; 32]);

impl Likeness {
    pub fn of(file: &File, size: u64) -> std::io::Result<Self> {
        const SAMPLES: u64 = 16;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&size.to_le_bytes());
        let mut sample = [0; 1024];
        for index in 0..=SAMPLES {
            let start = (size - sample.len() as u64) / SAMPLES * index;
            let count = cap_std::fs::FileExt::read_at(file, &mut sample, start)?;
            hasher.update(&sample[..count]);
        }
        Ok(Self(hasher.finalize().into()))
    }

    pub fn guess(&self, store: &Store) -> Option<Hash> {
        read_pairs(store, &self.note()).remove(&self.0).map(Hash::from)
    }

    pub fn save(&self, store: &Store, hash: &Hash) {
        write_pairs(store, &self.note(), &Pairs::from([(self.0, (*hash).into())]));
    }

    fn note(&self) -> String {
        format!("{KNOWN}/{}", Hash::from(self.0))
    }
}

/// The objects that a note speaks of.
pub(crate) fn hashes_in(store: &Store, note: &str) -> impl Iterator<Item = Hash> + use<> {
    read_pairs(store, note).into_values().map(Hash::from)
}

fn read_pairs(store: &Store, note: &str) -> Pairs {
    let bytes = store.read_note(note).ok().flatten().unwrap_or_default();
    let (halves, _) = bytes.as_chunks::<32>();
    halves.as_chunks::<2>().0.iter().map(|[digest, hash]| (*digest, *hash)).collect()
}

fn write_pairs(store: &Store, note: &str, pairs: &Pairs) {
    let bytes: Vec<u8> = pairs.iter().flat_map(|(digest, hash)| [*digest, *hash]).flatten().collect();
    let _ = store.write_note(note, &bytes);
}

/// It leaves out the device, whose number differs between hosts and between boots.
fn digest(name: &OsStr, stamp: &Stamp) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    for number in [stamp.inode.into(), stamp.size.into(), stamp.modified, stamp.changed] {
        hasher.update(&number.to_le_bytes());
    }
    hasher.update(name.as_encoded_bytes()).finalize().into()
}
