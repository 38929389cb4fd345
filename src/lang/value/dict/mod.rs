//! Dictionaries: a hash trie that changes in place while it is unshared, and copies one path when not.
//!
//! A node is a run of entries of three words, and some room for more. An entry is a [`Key`] and its value, or else a
//! branch: `[NO_KEY, occupied places, node]`. Since the branch says which places its node has, a search goes straight to
//! the entry, and waits for memory once at each level.
//!
//! The dictionary itself is a branch whose first word is its length. The empty one is a small integer.

mod ahead;
mod key;

use std::mem::{replace, swap, take};

use self::key::{Key, NO_KEY};
use super::{Kind, Result, Stop, Value, interrupt};

const BITS: u32 = 5;
/// A long key keeps 61 bits of its hash.
const LEVELS_PER_HASH: u32 = 12;

type Entry = [Value; 3];

#[derive(Clone, Default)]
pub struct Dict(Value);

/// A key on its way down the trie.
struct Probe<'a> {
    key: Key<'a>,
    hash: u64,
    level: u32,
}

impl<'a> Probe<'a> {
    #[inline(always)]
    fn at(key: Key<'a>, level: u32) -> Self {
        // Keys that agree in a whole hash part under the next seed, so there are no collision lists.
        Self { key, hash: key.hash(level / LEVELS_PER_HASH) >> (level % LEVELS_PER_HASH * BITS), level }
    }

    #[inline(always)]
    fn deeper(self) -> Self {
        match self.level + 1 {
            level if level % LEVELS_PER_HASH == 0 => self.rehashed(),
            level => Self { hash: self.hash >> BITS, level, ..self },
        }
    }

    #[cold]
    fn rehashed(self) -> Self {
        Self::at(self.key, self.level + 1)
    }

    #[inline(always)]
    fn place(&self) -> u32 {
        1 << (self.hash % (1 << BITS))
    }

    /// Where the node of a branch has, or else would get, the entry for this place.
    #[inline(always)]
    fn position(&self, branch: &Entry) -> std::result::Result<usize, usize> {
        let occupied = occupied(branch);
        // The upper nodes of a large dictionary are full, and the oldest x86-64 has no instruction to count bits.
        if occupied == u32::MAX {
            return Ok(self.place().trailing_zeros() as usize);
        }
        let position = (occupied & (self.place() - 1)).count_ones() as usize;
        if occupied & self.place() == 0 { Err(position) } else { Ok(position) }
    }
}

#[inline(always)]
fn occupied(branch: &Entry) -> u32 {
    (branch[1].identity() >> 1) as u32
}

#[inline(always)]
fn is_branch(entry: &Entry) -> bool {
    entry[0].as_small() == Some(NO_KEY)
}

#[inline(always)]
fn key_of(entry: &Entry) -> Key<'_> {
    Key::stored(&entry[0], &entry[1])
}

/// With the room after them.
#[inline(always)]
fn entries_of(branch: &Entry) -> &[Entry] {
    branch[2].slots().as_chunks().0
}

#[inline(always)]
fn own_entries_of(branch: &mut Entry) -> &mut [Entry] {
    branch[2].own_slots().as_chunks_mut().0
}

impl Dict {
    /// Settles `value` in place. A record that passes for a dictionary becomes one.
    #[inline]
    fn prepare(value: &mut Value) -> Result<()> {
        if !matches!(value.kind(), None | Some(Kind::DICT)) {
            *value = Self::of(value)?.0;
        }
        Ok(())
    }

    pub fn of(value: &Value) -> Result<Self> {
        let value = value.settled()?;
        match (value.kind(), value.slots()) {
            (None | Some(Kind::DICT), _) => Ok(Self(value.clone())),
            (Some(Kind::RECORD), [fields @ .., names]) => {
                let mut dict = Self::default();
                names.items()?.zip(fields).try_for_each(|(name, field)| dict.insert(name, field.clone()))?;
                Ok(dict)
            }
            _ => Err(Stop::ill_typed()),
        }
    }

    /// Moves the dictionary out of `value`, so that it can change in place.
    #[inline]
    pub fn take(value: &mut Value) -> Result<Self> {
        Self::prepare(value).map(|()| Self(take(value)))
    }

    pub fn as_value(&self) -> &Value {
        &self.0
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    pub fn len(&self) -> usize {
        self.0.slots().first().map_or(0, |length| length.tag() as usize)
    }

    #[inline(always)]
    pub fn get(&self, key: &Value) -> Result<Option<&Value>> {
        let mut probe = Probe::at(Key::of(key)?, 0);
        let Some(mut branch) = self.0.slots().first_chunk() else { return Ok(None) };
        while let Ok(position) = probe.position(branch) {
            let entry = &entries_of(branch)[position];
            if !is_branch(entry) {
                return Ok(probe.key.is(&entry[0], &entry[1]).then_some(&entry[2]));
            }
            (branch, probe) = (entry, probe.deeper());
        }
        Ok(None)
    }

    #[inline(always)]
    fn own_root(&mut self) -> Result<&mut Entry> {
        if self.0.kind().is_none() {
            self.0 = Value::of(Kind::DICT, Entry::default());
        }
        self.0.own_slots().first_chunk_mut().ok_or_else(Stop::ill_typed)
    }

    pub fn insert(&mut self, key: &Value, value: Value) -> Result<()> {
        let (probe, length) = (Probe::at(Key::of(key)?, 0), self.len());
        let root = self.own_root()?;
        if insert(root, probe, value) {
            root[0] = Value::count(length + 1);
        }
        Ok(())
    }

    pub fn remove(&mut self, key: &Value) -> Result<()> {
        match (self.get(key)?, self.len()) {
            (None, _) => {}
            (Some(_), 1) => *self = Self::default(),
            (Some(_), length) => {
                let root = self.own_root()?;
                root[0] = Value::count(length - 1);
                remove(root, Probe::at(Key::of(key)?, 0));
            }
        }
        Ok(())
    }

    /// In ascending order of key.
    pub fn entries(&self) -> Result<impl ExactSizeIterator<Item = (Key<'_>, &Value)>> {
        let mut entries = Vec::with_capacity(self.len());
        let mut branches = Vec::from_iter(self.0.slots().first_chunk());
        while let Some(branch) = branches.pop() {
            for entry in &entries_of(branch)[..occupied(branch).count_ones() as usize] {
                if is_branch(entry) {
                    entry[2].prefetch();
                    branches.push(entry);
                } else {
                    entries.push((key_of(entry).start(), entry));
                }
            }
        }
        interrupt::sort(&mut entries, |(a_start, a), (b_start, b)| {
            a_start.cmp(b_start).then_with(|| key_of(a).compare_rest(key_of(b)))
        })?;
        Ok(entries.into_iter().map(|(_, entry)| (key_of(entry), &entry[2])))
    }
}

/// True if the key is new.
#[inline(always)]
fn insert(mut branch: &mut Entry, mut probe: Probe<'_>, value: Value) -> bool {
    loop {
        let position = match probe.position(branch) {
            Ok(position) => position,
            Err(position) => {
                let [first, second] = probe.key.words();
                add_entry(branch, probe.place(), position, [first, second, value]);
                return true;
            }
        };
        let entry = &mut own_entries_of(branch)[position];
        if !is_branch(entry) {
            if probe.key.is(&entry[0], &entry[1]) {
                entry[2] = value;
                return false;
            }
            let displaced = replace(entry, [Value::small(NO_KEY), Value::UNIT, Value::UNIT]);
            add_entry(entry, Probe::at(key_of(&displaced), probe.level + 1).place(), 0, displaced);
        }
        (branch, probe) = (entry, probe.deeper());
    }
}

fn add_entry(branch: &mut Entry, place: u32, position: usize, mut entry: Entry) {
    let count = set_places(branch, occupied(branch) | place);
    for later in &mut own_entries_of(branch)[position..count] {
        swap(later, &mut entry);
    }
}

/// The key must be there.
fn remove(branch: &mut Entry, probe: Probe<'_>) {
    let Ok(position) = probe.position(branch) else { return };
    let (place, entries) = (probe.place(), own_entries_of(branch));
    if is_branch(&entries[position]) {
        remove(&mut entries[position], probe.deeper());
        if occupied(&entries[position]) != 0 {
            return;
        }
    }
    let mut carried = Entry::default();
    for later in entries[position..].iter_mut().rev() {
        swap(later, &mut carried);
    }
    set_places(branch, occupied(branch) & !place);
}

/// Gives the branch's node the size for that many entries, and tells how many.
#[inline(always)]
fn set_places(branch: &mut Entry, occupied: u32) -> usize {
    let count = occupied.count_ones() as usize;
    let room = if count <= 2 { 2 } else { count.next_multiple_of(4) };
    branch[1] = Value::small(occupied.into());
    if entries_of(branch).len() != room {
        let mut old = take(&mut branch[2]);
        let slots = old.own_slots();
        branch[2] =
            Value::block(Kind::DICT, 3 * room as u16, |at| slots.get_mut(at).map(take).unwrap_or_default());
    }
    count
}
