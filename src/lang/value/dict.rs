//! Dictionaries: a hash trie that changes in place while it is unshared, and copies one path when not.
//!
//! A node is `[occupied places, entries below, key, value, key, value, ...]`. The key `BRANCH` marks a
//! value that is the next node down. The empty dictionary is a small integer.

use std::hash::{BuildHasher, Hasher};

use super::{Kind, Result, Stop, Text, TextKey, Value, interrupt};

const PREFIX: usize = 2;
const BITS: u32 = 5;
const LEVELS_PER_HASH: u32 = u64::BITS / BITS;
/// No string is this small integer.
const BRANCH: i64 = -1;

#[derive(Clone, Default)]
pub struct Dict(Value);

/// A key on its way down the trie.
struct Probe<'a> {
    key: &'a Value,
    hash: u64,
    level: u32,
}

impl<'a> Probe<'a> {
    #[inline(always)]
    fn at(key: &'a Value, level: u32) -> Self {
        // Keys that agree in a whole hash part under the next seed, so there are no collision lists.
        let mut hasher =
            foldhash::quality::FixedState::with_seed((level / LEVELS_PER_HASH).into()).build_hasher();
        match key.as_small() {
            Some(word) => hasher.write_i64(word),
            None => hasher.write(key.as_text().unwrap_or_default().as_bytes()),
        }
        Self { key, hash: hasher.finish() >> (level % LEVELS_PER_HASH * BITS), level }
    }

    #[inline]
    fn deeper(self) -> Self {
        match self.level + 1 {
            level if level % LEVELS_PER_HASH == 0 => Self::at(self.key, level),
            level => Self { hash: self.hash >> BITS, level, ..self },
        }
    }

    #[inline]
    fn place(&self) -> i64 {
        1 << (self.hash % (1 << BITS))
    }

    /// The slot that has, or else would get, this place's key.
    #[inline]
    fn slot(&self, node: &Value) -> std::result::Result<usize, usize> {
        let occupied = field(node, 0);
        let slot = PREFIX + 2 * (occupied & (self.place() - 1)).count_ones() as usize;
        if occupied & self.place() == 0 { Err(slot) } else { Ok(slot) }
    }

    #[inline(always)]
    fn matches(&self, other: &Value) -> bool {
        let both_stored = self.key.as_small().is_none() && other.as_small().is_none();
        self.key.identity() == other.identity() || (both_stored && have_same_text(self.key, other))
    }
}

#[inline(never)]
fn have_same_text(a: &Value, b: &Value) -> bool {
    a.as_text().ok().map(Text) == b.as_text().ok().map(Text)
}

#[inline]
fn field(node: &Value, at: usize) -> i64 {
    node.slots().get(at).and_then(Value::as_small).unwrap_or(0)
}

#[inline]
fn is_branch(key: &Value) -> bool {
    key.as_small() == Some(BRANCH)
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
        Self::prepare(value).map(|()| Self(std::mem::take(value)))
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    pub fn len(&self) -> usize {
        field(&self.0, 1) as usize
    }

    #[inline]
    pub fn get(&self, key: &Value) -> Result<Option<&Value>> {
        let (mut node, mut probe) = (&self.0, Probe::at(key.settled()?, 0));
        while let Ok(slot) = probe.slot(node) {
            let (found, value) = (&node.slots()[slot], &node.slots()[slot + 1]);
            if !is_branch(found) {
                return Ok(probe.matches(found).then_some(value));
            }
            (node, probe) = (value, probe.deeper());
        }
        Ok(None)
    }

    #[inline]
    pub fn insert(&mut self, key: &Value, value: Value) -> Result<()> {
        insert(&mut self.0, Probe::at(key.settled()?, 0), value);
        Ok(())
    }

    pub fn remove(&mut self, key: &Value) -> Result<()> {
        if self.get(key)?.is_some() {
            remove(&mut self.0, Probe::at(key.settled()?, 0));
        }
        Ok(())
    }

    /// In ascending order of key.
    pub fn entries(&self) -> Result<Vec<(&Value, &Value)>> {
        let (mut entries, mut nodes) = (Vec::with_capacity(self.len()), vec![&self.0]);
        while let Some(node) = nodes.pop() {
            for pair in node.slots().chunks_exact(2).skip(PREFIX / 2) {
                if is_branch(&pair[0]) {
                    nodes.push(&pair[1])
                } else {
                    entries.push((TextKey::of(&pair[0])?, pair))
                }
            }
        }
        interrupt::sort(&mut entries, |(a, _), (b, _)| a.cmp(b))?;
        Ok(entries.iter().map(|(_, pair)| (&pair[0], &pair[1])).collect())
    }
}

/// True if the key is new.
fn insert(node: &mut Value, probe: Probe<'_>, value: Value) -> bool {
    let slot = match probe.slot(node) {
        Ok(slot) => slot,
        Err(slot) => {
            splice(node, probe.place(), slot, Some([probe.key.clone(), value]));
            return true;
        }
    };
    let slots = node.own_slots();
    if probe.matches(&slots[slot]) {
        slots[slot + 1] = value;
        return false;
    }
    if !is_branch(&slots[slot]) {
        let (key, displaced) =
            (std::mem::replace(&mut slots[slot], Value::small(BRANCH)), std::mem::take(&mut slots[slot + 1]));
        insert(&mut slots[slot + 1], Probe::at(&key, probe.level + 1), displaced);
    }
    let is_new = insert(&mut slots[slot + 1], probe.deeper(), value);
    slots[1] = Value::small(slots[1].tag() + i64::from(is_new));
    is_new
}

/// The key must be there.
fn remove(node: &mut Value, probe: Probe<'_>) {
    let Ok(slot) = probe.slot(node) else { return };
    if is_branch(&node.slots()[slot]) && field(&node.slots()[slot + 1], 1) > 1 {
        let slots = node.own_slots();
        slots[1] = Value::small(slots[1].tag() - 1);
        remove(&mut slots[slot + 1], probe.deeper());
    } else {
        splice(node, probe.place(), slot, None);
    }
}

/// Rebuilds `node` with `pair` put in at `slot`, or else without the pair that is there.
fn splice(node: &mut Value, place: i64, slot: usize, mut pair: Option<[Value; 2]>) {
    let change = if pair.is_some() { 1 } else { -1 };
    let prefix = [field(node, 0) ^ place, field(node, 1) + change];
    let (mut old, size) = (std::mem::take(node), PREFIX + 2 * prefix[0].count_ones() as usize);
    if size == PREFIX {
        return;
    }
    *node = Value::block(Kind::DICT, size as u16, |at| Value::small(*prefix.get(at).unwrap_or(&0)));
    let (new, rest) = (node.own_slots(), if pair.is_some() { slot } else { slot + 2 });
    if let Some(pair) = &mut pair {
        new[slot..slot + 2].swap_with_slice(pair);
    }
    // The empty dictionary has no slots at all.
    if let old @ [_, ..] = old.own_slots() {
        new[PREFIX..slot].swap_with_slice(&mut old[PREFIX..slot]);
        new[size - (old.len() - rest)..].swap_with_slice(&mut old[rest..]);
    }
}
