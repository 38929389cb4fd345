//! A dictionary's keys, as the two words that an entry has for each.
//!
//! A key of up to 15 bytes is spelled out in them. A longer one has its hash in the first, and its string in the
//! second. So finding an entry, moving it and sorting it seldom has to fetch a string from memory.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;

use crate::value::compare::first_word;
use crate::value::{Result, Text, Value};

const LONGEST_SHORT: usize = 15;
/// The bits of a small integer that is not negative.
const HALF: u32 = 62;
/// A short key's first word is never negative, and a long one's is below this.
pub const NO_KEY: i64 = -1;

#[derive(Clone, Copy)]
pub struct Key<'a> {
    first: i64,
    rest: Rest<'a>,
}

#[derive(Clone, Copy)]
enum Rest<'a> {
    Short(i64),
    Long(&'a Value),
}

/// The first 15 bytes and then the length, as a number of 124 bits that is in the order of short keys.
#[inline(always)]
fn spelling(bytes: &[u8]) -> u128 {
    let (high, low) = (first_word(bytes), first_word(bytes.get(8..).unwrap_or_default()));
    (u128::from(high) << 64 | u128::from(low)) >> 8 << 4 | bytes.len().min(LONGEST_SHORT) as u128
}

#[inline]
fn hash_of_text(text: &str, seed: u64) -> u64 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    hasher.write(text.as_bytes());
    hasher.finish()
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(string: &'a Value) -> Result<Self> {
        if let Some(word) = string.as_small() {
            let bytes = (word as u64 >> 7).swap_bytes();
            return Ok(Self { first: (bytes >> (u64::BITS - HALF)) as i64, rest: Rest::Short(word & 7) });
        }
        let text = string.as_text()?;
        if text.len() > LONGEST_SHORT {
            let first = NO_KEY - 1 - (hash_of_text(text, 0) >> 3) as i64;
            return Ok(Self { first, rest: Rest::Long(string.settled()?) });
        }
        let spelled = spelling(text.as_bytes());
        Ok(Self { first: (spelled >> HALF) as i64, rest: Rest::Short((spelled % (1 << HALF)) as i64) })
    }

    #[inline(always)]
    pub fn stored(first: &Value, second: &'a Value) -> Self {
        Self { first: first.tag(), rest: second.as_small().map_or(Rest::Long(second), Rest::Short) }
    }

    #[inline(always)]
    pub fn words(self) -> [Value; 2] {
        let second = match self.rest {
            Rest::Short(second) => Value::small(second),
            Rest::Long(string) => string.clone(),
        };
        [Value::small(self.first), second]
    }

    #[inline(always)]
    pub fn is(self, first: &Value, second: &Value) -> bool {
        first.as_small() == Some(self.first)
            && match self.rest {
                Rest::Short(own) => second.as_small() == Some(own),
                Rest::Long(own) => own.identity() == second.identity() || have_same_text(own, second),
            }
    }

    /// Keys that differ have different hashes under some seed.
    #[inline(always)]
    pub fn hash(self, seed: u32) -> u64 {
        match self.rest {
            Rest::Short(second) => FixedState::with_seed(seed.into()).hash_one((self.first, second)),
            Rest::Long(_) if seed == 0 => self.first as u64,
            Rest::Long(string) => hash_of_text(text_of(string), seed.into()),
        }
    }

    /// In the order of the keys. Only where two are equal is [`Self::compare_rest`] needed.
    #[inline]
    pub fn start(self) -> u128 {
        match self.rest {
            Rest::Short(second) => (self.first as u128) << HALF | second as u128,
            Rest::Long(string) => spelling(text_of(string).as_bytes()),
        }
    }

    pub fn compare_rest(self, other: Self) -> Ordering {
        let rest = |key: Self| if let Rest::Long(string) = key.rest { text_of(string) } else { "" };
        Text(rest(self)).cmp(&Text(rest(other)))
    }

    pub fn to_value(self) -> Result<Value> {
        if let Rest::Long(string) = self.rest {
            return Ok(string.clone());
        }
        let spelled = self.start();
        let bytes = (spelled << 4).to_be_bytes();
        Value::text(str::from_utf8(&bytes[..spelled as usize % 16]).unwrap_or_default())
    }
}

#[inline(always)]
fn text_of(string: &Value) -> &str {
    string.as_text().unwrap_or_default()
}

#[inline(never)]
fn have_same_text(a: &Value, b: &Value) -> bool {
    Text(text_of(a)) == Text(text_of(b))
}
