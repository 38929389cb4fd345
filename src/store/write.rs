//! Writing objects: to a temporary file, then to disk, and only then under their names.

use std::collections::HashSet;
use std::io::{self, Read, Seek, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use blake3::Hasher;
use cap_std::fs::{File, OpenOptions, OpenOptionsExt};

use crate::error::Context;
use crate::hashing::{PIECE, Pass, start_write_back};
use crate::lease::Lease;
use crate::read::{CHUNK, for_each_chunk};
use crate::stamp::{self, Stamp};
use crate::{Entry, EntryKind, Hash, Meter, Result, Store, Tree, check_name, tree};

/// Up to this many files are synced one by one. More share one sync of the whole file system,
/// which also waits for what other programs have written.
const SYNCED_SINGLY: usize = 16;

impl Store {
    /// Stores bytes durably. If a damaged copy of them is here, this repairs it.
    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Entry> {
        let mut writer = self.writer();
        writer.write_all(bytes)?;
        writer.finish()
    }

    /// Stores all that `reader` gives, durably and in constant memory.
    pub fn put_reader(&self, mut reader: impl Read) -> Result<Entry> {
        let mut writer = self.writer();
        for_each_chunk(&mut reader, u64::MAX, |chunk| writer.write_all(chunk))?;
        writer.finish()
    }

    pub fn writer(&self) -> BlobWriter {
        BlobWriter { store: self.clone(), hasher: Hasher::new(), buffer: Vec::new(), spill: None }
    }

    pub fn batch(&self) -> Batch {
        Batch { store: self.clone(), pending: Mutex::default() }
    }

    /// Copies the first `size` bytes of a regular file among the unfinished objects, and reads them once.
    pub(crate) fn copy_in(
        &self,
        file: &File,
        size: u64,
        meter: Option<&Meter>,
    ) -> io::Result<(Hash, Temporary)> {
        let spill = Spill::create(self)?;
        let hash =
            self.copy_file(file, size, &spill.file, Pass { write_back: true, meter, copy_to: None })?;
        Ok((hash, spill.close()?))
    }
}

/// A blob being written. End it with [`finish`](Self::finish) or [`Batch::add`]; dropped, it leaves nothing.
pub struct BlobWriter {
    store: Store,
    hasher: Hasher,
    /// Bytes not yet written. A small blob that the store already has never reaches a file.
    buffer: Vec<u8>,
    spill: Option<Spill>,
}

impl BlobWriter {
    /// Makes the blob durable, under its name.
    pub fn finish(self) -> Result<Entry> {
        let batch = self.store.batch();
        let entry = batch.add(self)?;
        batch.commit()?;
        Ok(entry)
    }

    pub(crate) fn entry(&self) -> Entry {
        Entry { hash: self.hasher.finalize(), kind: EntryKind::Blob, size: self.hasher.count() }
    }

    /// Writes out the buffer and then `more`.
    fn spill(&mut self, more: &[u8]) -> Result<&mut Spill> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::create(&self.store)?),
        };
        let written = spill.write(&self.buffer).and_then(|()| spill.write(more));
        written.cannot("write to the store", self.store.path())?;
        self.buffer.clear();
        Ok(spill)
    }

    fn into_file(mut self) -> Result<Temporary> {
        let mut spill = self.spill.take().map_or_else(|| Spill::create(&self.store), Ok)?;
        spill.write(&self.buffer).and_then(|()| spill.close()).cannot("write to the store", self.store.path())
    }

    /// Lets `note` read what has been written.
    pub(crate) fn note<T>(
        &mut self,
        note: impl FnOnce(&Store, &Hash, &mut dyn io::Read) -> Result<T>,
    ) -> Result<T> {
        let (store, hash) = (self.store.clone(), self.hasher.finalize());
        if self.spill.is_none() {
            return note(&store, &hash, &mut &self.buffer[..]);
        }
        let file = &mut self.spill(&[])?.file;
        file.rewind().cannot("read from the store", store.path())?;
        note(&store, &hash, file)
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.store.check_stop()?;
        if self.buffer.len() + bytes.len() < CHUNK {
            self.buffer.extend_from_slice(bytes);
        } else {
            self.spill(bytes)?;
        }
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The open temporary file of a blob.
struct Spill {
    file: File,
    temporary: Temporary,
    written: u64,
    written_back: u64,
}

impl Spill {
    fn create(store: &Store) -> Result<Self> {
        let lease = store.lease()?;
        let name = lease.temporary_name();
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true).mode(lease.object_mode);
        let file = lease.temporary().and_then(|folder| folder.open_with(&name, &options));
        let file = file.cannot("write to the store", store.path())?;
        let temporary = Temporary::new(store, name);
        Ok(Self { file, temporary, written: 0, written_back: 0 })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.written += bytes.len() as u64;
        let waiting = self.written - self.written_back;
        if waiting >= PIECE {
            start_write_back(&self.file, self.written_back, waiting);
            self.written_back = self.written;
        }
        Ok(())
    }

    fn close(self) -> io::Result<Temporary> {
        // NFS reports a full disk or quota late, and only to the descriptor that wrote.
        if self.temporary.store.lease()?.is_remote && stamp::is_nfs(&self.file) {
            self.file.sync_data()?;
        }
        Ok(self.temporary)
    }
}

/// A file in the lease's temporary folder, removed when dropped unless it has been renamed.
pub(crate) struct Temporary {
    store: Store,
    name: Option<String>,
}

impl Temporary {
    pub fn new(store: &Store, name: String) -> Self {
        Self { store: store.clone(), name: Some(name) }
    }

    fn sync(&self, lease: &Lease) -> io::Result<()> {
        self.name.iter().try_for_each(|name| lease.temporary()?.open(name)?.sync_data())
    }

    /// Gives the stamp that the file had before it got its name.
    fn publish(mut self, lease: &Lease, hash: &Hash) -> io::Result<Option<Stamp>> {
        let Some(name) = &self.name else { return Ok(None) };
        let stamp = Stamp::at(lease.temporary()?, name)?;
        lease.temporary()?.rename(name, &lease.root, hash.to_hex().as_str())?;
        self.name = None;
        Ok(stamp)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let (Some(name), Ok(lease)) = (&self.name, self.store.lease()) {
            let _ = lease.temporary().and_then(|folder| folder.remove_file(name));
        }
    }
}

/// Objects that become durable together, with few syncs. None can be read before [`commit`](Self::commit),
/// and a dropped batch leaves nothing. Threads may share one.
pub struct Batch {
    pub(crate) store: Store,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    seen: HashSet<Hash>,
    new: Vec<(Entry, Temporary)>,
}

impl Batch {
    /// Ends a writer from [`Store::writer`].
    pub fn add(&self, mut writer: BlobWriter) -> Result<Entry> {
        writer.note(|store, hash, bytes| store.note_file(hash, bytes))?;
        self.add_listed(writer.entry(), writer)
    }

    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Entry> {
        let mut writer = self.store.writer();
        writer.write_all(bytes)?;
        self.add(writer)
    }

    /// Adds a tree of entries that this batch or the store gave.
    pub fn put_tree(&self, tree: &Tree) -> Result<Entry> {
        tree.keys().try_for_each(|name| check_name(name))?;
        self.encode(tree)
    }

    pub(crate) fn encode(&self, tree: &Tree) -> Result<Entry> {
        let mut writer = self.store.writer();
        writer.write_all(&serde_json::to_vec(tree).map_err(io::Error::from)?)?;
        self.add_listed(tree::tree_entry(writer.hasher.finalize(), writer.hasher.count(), tree)?, writer)
    }

    /// Adds an object whose kind needs no remembering, because a tree will list it.
    pub(crate) fn add_listed(&self, entry: Entry, writer: BlobWriter) -> Result<Entry> {
        self.add_file(entry, || writer.into_file())
    }

    /// Asks for the file of an object only if the store lacks a sound copy.
    pub(crate) fn add_file(&self, entry: Entry, file: impl FnOnce() -> Result<Temporary>) -> Result<Entry> {
        if !self.pending().seen.insert(entry.hash) {
            return Ok(entry);
        }
        let add = || {
            if !self.store.has_sound(&entry.hash)? {
                let file = file()?;
                self.pending().new.push((entry, file));
            }
            Ok(entry)
        };
        add().inspect_err(|_| _ = self.pending().seen.remove(&entry.hash))
    }

    pub fn commit(self) -> Result<()> {
        let Pending { seen, mut new } = std::mem::take(&mut *self.pending());
        if seen.is_empty() {
            return Ok(());
        }
        // A tree is larger than each of its children, so none is named before all that it holds.
        new.sort_by_key(|(entry, _)| (entry.kind == EntryKind::Tree).then_some(entry.size));
        let lease = self.store.lease()?;
        let commit = || {
            let folder = lease.root.open(".")?;
            if new.len() > SYNCED_SINGLY {
                rustix::fs::syncfs(&folder)?;
            } else {
                new.iter().try_for_each(|(_, file)| file.sync(lease))?;
            }
            let publish =
                |(entry, file): (Entry, Temporary)| Ok((entry.hash, file.publish(lease, &entry.hash)?));
            let published: Vec<_> = self.store.adding(|| new.into_iter().map(publish).collect())?;
            for (hash, stamp) in published {
                if let (Some(stamp), Ok(object)) = (stamp, self.store.guard(&hash)) {
                    object.seal(&stamp);
                }
            }
            // Also when nothing was new: another process may have named an object and not synced yet.
            folder.sync_all()
        };
        commit().cannot("write to the store", self.store.path())
    }

    /// Whether the store has this object, undamaged. If so, it counts as added.
    pub(crate) fn add_stored(&self, hash: &Hash) -> Result<bool> {
        let sound = self.store.has_sound(hash)?;
        self.pending().seen.extend(sound.then_some(*hash));
        Ok(sound)
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
