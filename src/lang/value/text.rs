//! Strings. Up to seven ASCII bytes are always a small integer, so equal short strings are one word.
//!
//! Appending writes into the left string's spare room even when that is shared, and gives a longer
//! view of the same object. So building a string in a loop is linear, wherever the string is kept.

use std::cmp::Ordering;

use super::{Kind, Result, Stop, Value};

impl Value {
    #[inline]
    pub fn text(text: &str) -> Result<Self> {
        Self::short(text, "").map_or_else(|| Self::stored([text].into_iter(), text.len()), Ok)
    }

    /// The `parts` end to end, which come to `length` bytes.
    pub fn joined<'a>(parts: impl Iterator<Item = &'a str>, length: usize) -> Result<Self> {
        if length < 8 { Self::text(&parts.collect::<String>()) } else { Self::stored(parts, length) }
    }

    #[inline]
    fn short(first: &str, second: &str) -> Option<Self> {
        let length = first.len() + second.len();
        if length >= 8 {
            return None;
        }
        let bytes = first.bytes().chain(second.bytes()).rfold(0, |word, byte| word << 8 | i64::from(byte));
        (bytes & 0x0080_8080_8080_8080 == 0).then(|| Self::small(bytes << 7 | length as i64))
    }

    #[inline]
    fn stored<'a>(parts: impl Iterator<Item = &'a str>, capacity: usize) -> Result<Self> {
        let (mut text, mut length) = (Self::text_with_room(capacity)?, 0);
        for part in parts {
            text.text_push(length, part);
            length += part.len();
        }
        text.text_claim();
        Ok(text)
    }

    #[inline]
    pub fn as_text(&self) -> Result<&str> {
        Ok(self.text_and_ascii()?.0)
    }

    /// With a promise, when true, that bytes and characters are the same thing in it.
    #[inline]
    pub fn text_and_ascii(&self) -> Result<(&str, bool)> {
        if let Some(text) = self.small_text() {
            return Ok((text, true));
        }
        match self.stored_text() {
            Some((all, length, is_ascii)) => Ok((all.get(..length).ok_or_else(Stop::ill_typed)?, is_ascii)),
            None => self.indirect_text(),
        }
    }

    fn indirect_text(&self) -> Result<(&str, bool)> {
        match (self.kind(), self.slots()) {
            (Some(Kind::TEXT_VIEW), [base, length]) => {
                let (all, _, is_ascii) = base.stored_text().ok_or_else(Stop::ill_typed)?;
                Ok((all.get(..length.as_count()?).ok_or_else(Stop::ill_typed)?, is_ascii))
            }
            (Some(Kind::PENDING | Kind::FINISHED), _) => self.settled()?.text_and_ascii(),
            _ => Err(Stop::ill_typed()),
        }
    }

    /// `self` and then `more`. Leaves `self` as it was only if it fails.
    #[inline]
    pub fn append_text(&mut self, more: &Self) -> Result<Self> {
        self.settle()?;
        let (left, right) = (self.as_text()?, more.as_text()?);
        if left.is_empty() || right.is_empty() {
            return Ok(if left.is_empty() { more.clone() } else { std::mem::take(self) });
        }
        if let Some(short) = Self::short(left, right) {
            return Ok(short);
        }
        let length = left.len() + right.len();
        let base = self.slots().first().unwrap_or(self);
        if !base.text_push(left.len(), right) {
            return Self::stored([left, right].into_iter(), (length + left.len()).max(40));
        }
        let mut text = std::mem::take(self);
        if text.kind() == Some(Kind::TEXT_VIEW) {
            text.own_slots()[1] = Self::count(length);
        } else if !text.text_claim() {
            text = Self::of(Kind::TEXT_VIEW, [text, Self::count(length)]);
        }
        Ok(text)
    }

    /// By code point, which for UTF-8 is by byte.
    #[inline]
    pub fn compare_text(&self, other: &Self) -> Result<Ordering> {
        if self.as_small().is_some() && other.as_small().is_some() {
            // Reversed, the first character is the highest byte, and the length breaks a tie.
            let key = |word: usize| (word >> 8).swap_bytes() | word & 0xff;
            return Ok(key(self.identity()).cmp(&key(other.identity())));
        }
        Ok(self.as_text()?.cmp(other.as_text()?))
    }
}
