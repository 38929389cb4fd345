//! Strings. Up to seven ASCII bytes are always a small integer, so equal short strings are one word.
//!
//! Appending writes into the left string's spare room even when that is shared, and gives a longer
//! view of the same object. So building a string in a loop is linear, wherever the string is kept.

use std::cmp::Ordering;

use super::{Kind, Result, Stop, Value};

impl Value {
    #[inline]
    pub fn text(text: &str) -> Result<Self> {
        Self::joined([text].into_iter(), text.len())
    }

    /// The `parts` end to end, which come to `length` bytes.
    #[inline(always)]
    pub fn joined<'a>(parts: impl Iterator<Item = &'a str> + Clone, length: usize) -> Result<Self> {
        let short =
            (length < 8).then(|| Self::short(parts.clone().flat_map(str::bytes).map(char::from))).flatten();
        short.map_or_else(|| Self::stored(parts, length), Ok)
    }

    /// The small integer for up to seven characters, if they are ASCII.
    #[inline(always)]
    pub fn short(characters: impl Iterator<Item = char>) -> Option<Self> {
        let pack = |(word, count, seen): (i64, i64, u32), it: char| {
            (word | (it as i64) << (8 * count), count + 1, seen | it as u32)
        };
        let (word, count, seen) = characters.fold((0, 0, 0), pack);
        (seen < 0x80).then(|| Self::small(word << 7 | count))
    }

    #[inline]
    fn stored<'a>(parts: impl Iterator<Item = &'a str>, capacity: usize) -> Result<Self> {
        let mut text = Self::text_with_room(capacity)?;
        text.text_extend(parts);
        text.text_claim();
        Ok(text)
    }

    #[inline(always)]
    pub fn as_text(&self) -> Result<&str> {
        Ok(self.text_and_ascii()?.0)
    }

    /// With a promise, when true, that bytes and characters are the same thing in it.
    #[inline(always)]
    pub fn text_and_ascii(&self) -> Result<(&str, bool)> {
        if let Some(text) = self.small_text() {
            return Ok((text, true));
        }
        match self.stored_text() {
            Some((all, length, is_ascii)) => Ok((all.get(..length).ok_or_else(Stop::ill_typed)?, is_ascii)),
            None => self.indirect_text(),
        }
    }

    #[inline(never)]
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

    /// `self` and then all of `more`. Leaves `self` as it was only if it fails.
    pub fn append_texts(&mut self, more: &[Self]) -> Result<Self> {
        self.settle()?;
        let own = self.as_text()?;
        let length = more.iter().try_fold(own.len(), |length, part| Ok(length + part.as_text()?.len()))?;
        let (base, parts) =
            (self.slots().first().unwrap_or(self), more.iter().map(|it| it.as_text().unwrap_or_default()));
        if !base.text_has_room(own.len(), length) {
            // Spare room is for a string that is long, and growing a little at a time.
            let is_growing = length > 64 && own.len() >= length / 2;
            let parts = [own].into_iter().chain(parts);
            return if is_growing {
                Self::stored(parts, length + own.len())
            } else {
                Self::joined(parts, length)
            };
        }
        base.text_extend(parts);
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
