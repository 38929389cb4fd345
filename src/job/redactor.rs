//! Hides secrets in a stream that arrives in pieces, wherever the pieces are cut.

use memchr::memmem;

use crate::secrets::{HIDDEN, Mask};

pub struct Redactor {
    mask: Mask,
    /// The end of the stream so far, while it could be the start of a secret.
    held: Vec<u8>,
    /// How many of the held bytes belong to a secret that has been replaced already.
    replaced: usize,
}

impl Redactor {
    pub fn new(mask: Mask) -> Self {
        Self { mask, held: Vec::new(), replaced: 0 }
    }

    /// Adds to `shown` as much of the stream as is certain.
    pub fn push(&mut self, bytes: &[u8], shown: &mut Vec<u8>) {
        if self.mask.0.is_empty() {
            return shown.extend(bytes);
        }
        self.held.extend(bytes);
        let longest = self.mask.0.iter().map(String::len).max().unwrap_or(0);
        let may_begin_secret = |start: &usize| {
            let rest = &self.held[*start..];
            self.mask.0.iter().any(|secret| secret.len() > rest.len() && secret.as_bytes().starts_with(rest))
        };
        let length = self.held.len();
        let certain = (length.saturating_sub(longest)..length).find(may_begin_secret).unwrap_or(length);
        self.release(certain, shown);
    }

    /// The stream has ended.
    pub fn finish(&mut self, shown: &mut Vec<u8>) {
        self.release(self.held.len(), shown);
    }

    fn release(&mut self, count: usize, shown: &mut Vec<u8>) {
        let mut found = Vec::new();
        for secret in &self.mask.0 {
            let (finder, mut from) = (memmem::Finder::new(secret), 0);
            // Two occurrences may overlap.
            while let Some(start) =
                finder.find(&self.held[from..]).map(|at| from + at).filter(|at| *at < count)
            {
                found.push((start, start + secret.len()));
                from = start + 1;
            }
        }
        found.sort_unstable();
        let mut done = self.replaced;
        for (start, end) in found {
            if start >= done {
                shown.extend(&self.held[done..start]);
                shown.extend(HIDDEN.as_bytes());
            }
            done = done.max(end);
        }
        shown.extend(&self.held[done.min(count)..count]);
        self.replaced = done.saturating_sub(count);
        self.held.drain(..count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Secrets;

    fn shown<'a>(secrets: &[&str], pieces: impl Iterator<Item = &'a [u8]>) -> String {
        let concealed = secrets.iter().map(|&secret| secret.into()).collect();
        let mut redactor = Redactor::new(Secrets { concealed, ..Secrets::default() }.mask());
        let mut shown = Vec::new();
        pieces.for_each(|piece| redactor.push(piece, &mut shown));
        redactor.finish(&mut shown);
        String::from_utf8(shown).unwrap()
    }

    #[test]
    fn overlapping_secrets_are_hidden_whole() {
        let text = b"1abcd2 aaa abab ab".chunks(1);
        assert_eq!(shown(&["abc", "bcd", "aa"], text), "1<secret>2 <secret> abab ab");
    }

    #[test]
    fn the_cuts_make_no_difference() {
        let secrets = ["aba", "bb", "abaab"];
        for number in 0..3_usize.pow(7) {
            let text: Vec<u8> = (0..7).map(|place| b"ab."[number / 3_usize.pow(place) % 3]).collect();
            let whole = shown(&secrets, [&text[..]].into_iter());
            assert!(!secrets.iter().any(|secret| whole.contains(secret)), "{whole}");
            (1..5).for_each(|size| assert_eq!(shown(&secrets, text.chunks(size)), whole));
        }
    }
}
