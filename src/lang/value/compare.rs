//! Comparing strings a word at a time. musl's `memcmp` takes a byte at a time.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Result, Value};

/// Ordered by code point, which for UTF-8 is by byte.
#[derive(Clone, Copy, Eq)]
pub struct Text<'a>(pub &'a str);

/// The first eight bytes as a number that is in the same order. Zeros stand for any that are missing.
#[inline]
pub fn first_word(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    // The two ends cover a short run, and agree where they overlap.
    let (length, half) = (bytes.len(), |it: &[u8; 4]| u64::from(u32::from_be_bytes(*it)));
    let byte = |at: usize| u64::from(bytes[at]) << (56 - 8 * at);
    match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((first, last)) => half(first) << 32 | half(last) << (64 - 8 * length),
        None if length == 0 => 0,
        None => byte(0) | byte(length / 2) | byte(length - 1),
    }
}

impl Ord for Text<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let (mut a, mut b) = (self.0.as_bytes(), other.0.as_bytes());
        loop {
            let order = first_word(a).cmp(&first_word(b));
            if order.is_ne() || a.len() <= 8 || b.len() <= 8 {
                return order.then(a.len().cmp(&b.len()));
            }
            (a, b) = (&a[8..], &b[8..]);
        }
    }
}

impl PartialOrd for Text<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Text<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.cmp(other).is_eq()
    }
}

impl Hash for Text<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self.0.as_bytes());
    }
}

/// A string with a copy of its start, so that a sort seldom has to fetch the string itself.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TextKey<'a>(u64, u64, Text<'a>);

impl<'a> TextKey<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Result<Self> {
        let text = value.as_text()?;
        let bytes = text.as_bytes();
        Ok(Self(first_word(bytes), first_word(bytes.get(8..).unwrap_or_default()), Text(text)))
    }
}
