//! Strings. Up to seven ASCII bytes are always a small integer, so equal short strings are one word.
//!
//! Appending writes into the left string's spare room. A long string that grows while it is shared becomes a view of
//! the start of a text that only views hold, so that text may grow under it. Building a string in a loop is then
//! linear, wherever the string is kept.

use std::cmp::Ordering;

use super::compare::first_word;
use super::{Kind, Result, Stop, Text, Value};

impl Value {
    #[inline(always)]
    pub fn text(text: &str) -> Result<Self> {
        Self::text_part(text, false)
    }

    /// `is_ascii` spares a search, when it is known.
    #[inline(always)]
    pub fn text_part(text: &str, is_ascii: bool) -> Result<Self> {
        if text.len() < 8 {
            let word = first_word(text.as_bytes()).swap_bytes();
            if word & 0x8080_8080_8080_8080 == 0 {
                return Ok(Self::packed(word as i64, text.len() as i64));
            }
        }
        Self::stored_copy(text, is_ascii)
    }

    #[inline(never)]
    fn stored_copy(part: &str, is_ascii: bool) -> Result<Self> {
        let text = Self::text_with_room(part.len())?;
        text.text_write(part, is_ascii);
        Ok(text)
    }

    /// `first`, and then each of `more` after a `separator`. They come to `length` bytes.
    #[inline(always)]
    pub fn concatenated(
        first: &Self,
        separator: Option<&Self>,
        more: &[Self],
        length: usize,
        capacity: usize,
    ) -> Result<Self> {
        if length < 8 {
            let add = |(word, count): (i64, i64), part: &Self| {
                let small = part.settled().ok()?.as_small()?;
                Some((word | (small >> 7) << (8 * count), count + (small & 7)))
            };
            let add_next = |sum, part| add(separator.map_or(Some(sum), |it| add(sum, it))?, part);
            if let Some((word, count)) =
                add((0, 0), first).and_then(|sum| more.iter().try_fold(sum, add_next))
            {
                return Ok(Self::packed(word, count));
            }
        }
        let text = Self::text_with_room(capacity)?;
        text.text_push(first, separator, more);
        Ok(text)
    }

    /// The length of a string in bytes.
    #[inline(always)]
    pub fn text_bytes(&self) -> Result<usize> {
        match (self.as_small(), self.stored_text()) {
            (Some(small), _) => Ok(small as usize & 7),
            (_, Some((text, _))) => Ok(text.len()),
            _ => Ok(self.indirect_text()?.0.len()),
        }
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
        (seen < 0x80).then(|| Self::packed(word, count))
    }

    /// `count` ASCII characters, of which the first is the lowest byte of `word`.
    #[inline(always)]
    pub fn packed(word: i64, count: i64) -> Self {
        Self::small(word << 7 | count)
    }

    #[inline]
    fn stored<'a>(parts: impl Iterator<Item = &'a str>, capacity: usize) -> Result<Self> {
        let text = Self::text_with_room(capacity)?;
        parts.for_each(|part| text.text_write(part, false));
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
        self.stored_text().map_or_else(|| self.indirect_text(), Ok)
    }

    #[inline(never)]
    fn indirect_text(&self) -> Result<(&str, bool)> {
        match (self.kind(), self.slots()) {
            (Some(Kind::TEXT_VIEW), [base, length]) => {
                let (all, is_ascii) = base.stored_text().ok_or_else(Stop::ill_typed)?;
                Ok((all.get(..length.as_count()?).ok_or_else(Stop::ill_typed)?, is_ascii))
            }
            (Some(Kind::PENDING | Kind::FINISHED), _) => self.settled()?.text_and_ascii(),
            _ => Err(Stop::ill_typed()),
        }
    }

    /// `self` and then all of `more`. Leaves `self` as it was only if it fails.
    #[inline(always)]
    pub fn append_texts(&mut self, more: &[Self]) -> Result<Self> {
        if let [second] = more
            && let Some((first, second)) = self.as_small().zip(second.as_small())
            && (first & 7) + (second & 7) < 8
        {
            return Ok(Self::packed(
                first >> 7 | (second >> 7) << (8 * (first & 7)),
                (first & 7) + (second & 7),
            ));
        }
        self.append_stored_texts(more)
    }

    #[inline(never)]
    fn append_stored_texts(&mut self, more: &[Self]) -> Result<Self> {
        self.settle()?;
        let own = self.text_bytes()?;
        let length = more.iter().try_fold(own, |length, part| Ok(length + part.text_bytes()?))?;
        let base = self.slots().first().unwrap_or(self);
        let is_view = self.kind() == Some(Kind::TEXT_VIEW);
        let is_shared = !is_view && !self.is_unique();
        if is_shared || !base.text_has_room(own, length) {
            // Spare room is for a string that is long, and growing a little at a time. A shared one is mostly a
            // prefix of many, such as the folder of some paths.
            let long = if is_shared { 256 } else { 64 };
            let room = if length > long && own >= length / 2 { own } else { 0 };
            let text = Self::concatenated(self, None, more, length, length + room)?;
            let needs_view = room > 0 && (is_view || is_shared);
            return Ok(if needs_view {
                Self::of(Kind::TEXT_VIEW, [text, Self::count(length)])
            } else {
                text
            });
        }
        base.text_push(&Self::packed(0, 0), None, more);
        let mut text = std::mem::take(self);
        if is_view {
            text.own_slots()[1] = Self::count(length);
        }
        Ok(text)
    }

    /// By code point, which for UTF-8 is by byte.
    #[inline(always)]
    pub fn compare_text(&self, other: &Self) -> Result<Ordering> {
        if self.as_small().is_some() && other.as_small().is_some() {
            // Reversed, the first character is the highest byte, and the length breaks a tie.
            let key = |word: usize| (word >> 8).swap_bytes() | word & 0xff;
            return Ok(key(self.identity()).cmp(&key(other.identity())));
        }
        self.compare_stored_text(other)
    }

    #[inline(never)]
    fn compare_stored_text(&self, other: &Self) -> Result<Ordering> {
        Ok(Text(self.as_text()?).cmp(&Text(other.as_text()?)))
    }
}
