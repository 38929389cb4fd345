//! What a stored file is, as far as reading it must know. A command line has no conditions, so rex looks first.

use std::io::Read;

use rex::prelude::*;
use rex::storage::Store;

/// Enough to reach past the colour profile of a WebP file, to its pixels.
const HEAD: u64 = 16 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// GIF or animated WebP, whose frames may hold only what has changed.
    Animation,
    Jpeg,
    /// HEIC, AVIF or lossy WebP.
    OtherLossy,
    Pdf,
    Png,
    Tiff,
    Other,
}

impl Kind {
    pub fn of(store: &Store, image: Image) -> Self {
        let mut head = vec![];
        // What is wrong with an object that cannot be read is for the job to report.
        if let Ok(file) = store.open(&image.content) {
            _ = file.take(HEAD).read_to_end(&mut head);
        }
        let has = |offset: usize, word: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(word));
        match head[..] {
            _ if has(0, b"GIF8") => Self::Animation,
            _ if has(0, b"%PDF-") => Self::Pdf,
            _ if has(0, b"\x89PNG") => Self::Png,
            _ if has(4, b"ftyp") => Self::OtherLossy,
            _ if has(0, b"RIFF") && has(8, b"WEBP") => Self::of_webp(&head),
            [0xff, 0xd8, ..] => Self::Jpeg,
            [b'I', b'I', b'*' | b'+', 0, ..] | [b'M', b'M', 0, b'*' | b'+', ..] => Self::Tiff,
            _ => Self::Other,
        }
    }

    fn of_webp(head: &[u8]) -> Self {
        const ANIMATED: u8 = 0x02;
        match head.get(12..21) {
            Some([b'V', b'P', b'8', b'X', .., flags]) if flags & ANIMATED != 0 => Self::Animation,
            _ if head.windows(4).any(|word| word == b"VP8L") => Self::Other,
            _ => Self::OtherLossy,
        }
    }
}
