//! Knowing that an object is sound without reading it again.
//!
//! An object whose bytes have just been hashed is *sealed*: its modification time is set a millisecond
//! ahead of its change time. Whatever then touches the file breaks the seal. A write makes the two times
//! equal, and anything else, such as setting the old time back, moves the change time past the other.
//!
//! rex itself claims and links objects, which would break the seal too, so it renews a seal that it found
//! whole. The seal lies in the file's own times: all processes and hosts see it, and it leaves nothing to tidy.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cap_std::fs::Dir;

use crate::error::Context;
use crate::hashing::Pass;
use crate::stamp::{self, MILLISECOND, Nanos, SECOND, Stamp};
use crate::{Error, Hash, Result, Store};

/// How far ahead a seal is set. Setting it must take less time than that, so a slow server gets a longer lead.
const LEADS: [Nanos; 5] = [MILLISECOND, MILLISECOND, MILLISECOND, 8 * MILLISECOND, 64 * MILLISECOND];
/// The last three digits of a seal's nanoseconds, which tell it from a clock that is merely ahead.
const MARK: Nanos = 777;
/// An object that this process claimed so recently is not claimed again.
const CLAIM_LASTS: Nanos = 60 * SECOND;

#[derive(Default)]
pub(crate) struct Seals {
    /// The objects that some thread is working on.
    busy: Mutex<HashSet<Hash>>,
    freed: Condvar,
    /// Sound objects that cannot be sealed: another user owns them, or their file system keeps only whole seconds.
    unsealable: Mutex<HashMap<Hash, Stamp>>,
}

/// One thread's turn with an object. Threads that ask at once wait for the first, and so read it once.
pub(crate) struct ObjectGuard<'a> {
    store: &'a Store,
    root: &'a Dir,
    hash: Hash,
    name: String,
}

impl Store {
    /// Marks an object as used now, which keeps it from garbage collection, and tells whether it is there.
    pub(crate) fn claim(&self, hash: &Hash) -> Result<bool> {
        self.guard(hash)?.claim()
    }

    /// Claims an object, and tells whether it is here and undamaged.
    pub(crate) fn has_sound(&self, hash: &Hash) -> Result<bool> {
        match self.guard(hash)?.claim_sound() {
            Err(Error::Damaged(_) | Error::Missing { .. }) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Whether an object with this stamp has been hashed since anything else touched it.
    pub(crate) fn is_known_sound(&self, hash: &Hash, stamp: &Stamp) -> bool {
        is_sealed(stamp) || lock(&self.shared.seals.unsealable).get(hash) == Some(stamp)
    }

    /// The error for an object whose bytes were found wrong. A failing disk breaks no seal, so this does:
    /// the next import then replaces the object, and the next run repeats the job that made it.
    pub(crate) fn found_damaged(&self, hash: &Hash) -> Error {
        lock(&self.shared.seals.unsealable).remove(hash);
        let name = hash.to_hex();
        if let Ok(Some(root)) = self.root()
            && let Ok(Some(stamp)) = Stamp::at(root, name.as_str())
            && is_sealed(&stamp)
        {
            let _ = stamp::set_modified(root, &name, Some(stamp.modified - 1));
        }
        Error::Damaged(*hash)
    }

    pub(crate) fn guard(&self, hash: &Hash) -> Result<ObjectGuard<'_>> {
        let (root, seals) = (&self.lease()?.root, &self.shared.seals);
        let mut busy = lock(&seals.busy);
        while !busy.insert(*hash) {
            self.check_stop()?;
            let woken = seals.freed.wait_timeout(busy, Duration::from_millis(50));
            busy = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(ObjectGuard { store: self, root, hash: *hash, name: hash.to_string() })
    }
}

impl<'a> ObjectGuard<'a> {
    /// Turns to a copy of the object that has its name in another folder.
    pub fn on_copy_in(mut self, folder: &'a Dir) -> Self {
        self.root = folder;
        self
    }

    /// Claims the object, and fails unless it is here and sound. It is read only if its seal is broken.
    pub fn claim_sound(&self) -> Result<()> {
        let store = self.store;
        if !self.claim()? {
            return Err(store.missing(&self.hash));
        }
        if self.stamp()?.is_some_and(|stamp| store.is_known_sound(&self.hash, &stamp)) {
            return Ok(());
        }
        let (file, before) = store.open_object(&self.hash)?;
        store.confirm(&self.hash, store.hash_file(&file, before.size, Pass::default()), store.path())?;
        self.seal(&before);
        Ok(())
    }

    /// Does something that leaves the object's bytes alone, such as linking it, and keeps its seal.
    pub fn keeping_seal<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let sound = self.stamp()?.filter(|stamp| self.store.is_known_sound(&self.hash, stamp));
        let done = work()?;
        if let Some(sound) = sound {
            self.seal(&sound);
        }
        Ok(done)
    }

    /// Seals the object, unless it has been written or replaced since it was `sound`.
    pub fn seal(&self, sound: &Stamp) {
        let is_remote = self.store.lease().is_ok_and(|lease| lease.is_remote);
        let mut expected = *sound;
        let mut leads = LEADS.iter();
        while let Ok(Some(stamp)) = self.stamp()
            && !is_sealed(&stamp)
            && stamp.has_content_of(&expected)
        {
            // A change time may lag the clock by a tick. On a server, it is all that is known of the clock.
            let now = if is_remote { stamp.changed } else { stamp.changed.max(stamp::now()) };
            let wanted = leads.next().map(|lead| (now + lead) / 1000 * 1000 + MARK);
            let is_kept = stamp.changed % SECOND != 0;
            match wanted {
                Some(time) if is_kept && stamp::set_modified(self.root, &self.name, Some(time)).is_ok() => {
                    expected.modified = time;
                }
                _ => {
                    lock(&self.store.shared.seals.unsealable).insert(self.hash, stamp);
                    return;
                }
            }
        }
    }

    fn claim(&self) -> Result<bool> {
        let (store, lease) = (self.store, self.store.lease()?);
        let fresh_from = (lease.now() - CLAIM_LASTS).max(*lock(&lease.claims_from));
        let is_claimed = |stamp: Stamp| stamp.modified >= fresh_from;
        match self.stamp()? {
            None => return Ok(false),
            Some(stamp) if is_claimed(stamp) => return Ok(true),
            Some(_) => {}
        }
        let claim = || {
            // The stamp is taken behind the gate, since waiting for the gate can take long.
            let sound = self.stamp()?.filter(|stamp| store.is_known_sound(&self.hash, stamp));
            let is_there = lease.touch(&self.name)?;
            if let (Some(sound), Some(touched)) = (sound, self.stamp()?) {
                self.seal(&Stamp { modified: touched.modified, ..sound });
            }
            Ok(is_there)
        };
        store.adding(claim).cannot("write to the store", store.path())
    }

    fn stamp(&self) -> Result<Option<Stamp>> {
        Stamp::at(self.root, &self.name).cannot("read from the store", self.store.path())
    }
}

impl Drop for ObjectGuard<'_> {
    fn drop(&mut self) {
        let seals = &self.store.shared.seals;
        lock(&seals.busy).remove(&self.hash);
        seals.freed.notify_all();
    }
}

fn is_sealed(stamp: &Stamp) -> bool {
    let lead = stamp.modified - stamp.changed;
    stamp.is_file() && stamp.modified % 1000 == MARK && lead > 0 && lead < SECOND
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
