//! What the first bytes of a stored file tell, with no program run.

use std::io::{self, BufReader, Read, Seek};

use rex::prelude::*;
use serde_json::Value;

use crate::basics::NO_MEDIA;
use crate::log::damaged;
use crate::tiff;

/// Enough for three packets of MPEG-TS.
const LENGTH: usize = 400;
const MATROSKA: &[u8] = b"\x1a\x45\xdf\xa3";
const MATROSKA_SEGMENT: &[u8] = b"\x18\x53\x80\x67";
/// The brands of HEIC and AVIF photos.
const HEIF: [&[u8]; 6] = [b"heic", b"heix", b"heim", b"heis", b"mif1", b"avif"];
/// A program that writes to a pipe cannot know the length, and gives about 2 or 4 GiB.
const RIFF_UNKNOWN: u32 = 0x7fff_0000;

pub struct Header {
    file: Hash,
    /// Followed by zeros if the file is shorter.
    bytes: [u8; LENGTH],
    pub size: u64,
    tiff_orientation: Option<u16>,
}

impl Header {
    pub async fn read(state: &State, file: Hash) -> Outcome<Self> {
        ensure!(file != NO_MEDIA.content, "{}", crate::process::NO_FILE);
        let store = state.store.clone();
        let read = move || {
            let reader = store.open(&file)?;
            let size = reader.size();
            let bytes = next(&mut reader.chain(io::repeat(0))).map_err(unreadable)?;
            let mut header = Self { file, size, bytes, tiff_orientation: None };
            if header.is_tiff() {
                // Tags that cannot be read are left for FFmpeg to report.
                header.tiff_orientation = tiff::orientation(store.open_seekable(&file)?).unwrap_or_default();
            }
            Ok(header)
        };
        rex::unblock(read).await
    }

    fn has(&self, at: usize, mark: &[u8]) -> bool {
        self.bytes[at..].starts_with(mark)
    }

    /// Enough to tell formats of images apart.
    pub fn magic(&self) -> [u8; 2] {
        [self.bytes[0], self.bytes[1]]
    }

    pub fn is_mp4(&self) -> bool {
        self.has(4, b"ftyp")
    }

    /// MP4 and Matroska list their keyframes. In MPEG-TS and the like, `-ss` before an input can land after
    /// the keyframe that it needs, so those are read from the beginning.
    pub fn has_index(&self) -> bool {
        self.is_mp4() || self.has(0, MATROSKA)
    }

    pub fn is_heif(&self) -> bool {
        self.is_mp4() && HEIF.iter().any(|brand| self.has(8, brand))
    }

    pub fn is_webp(&self) -> bool {
        self.has(0, b"RIFF") && self.has(8, b"WEBP")
    }

    pub fn is_animated_webp(&self) -> bool {
        self.is_webp() && self.has(12, b"VP8X") && self.bytes[20] & 2 != 0
    }

    pub fn is_jpeg(&self) -> bool {
        self.has(0, b"\xff\xd8")
    }

    /// Width and height, if it is a GIF.
    pub fn gif_size(&self) -> Option<(u64, u64)> {
        let side = |at: usize| u16::from_le_bytes([self.bytes[at], self.bytes[at + 1]]).into();
        self.is_gif().then(|| (side(6), side(8)))
    }

    pub fn is_gif(&self) -> bool {
        self.has(0, b"GIF8")
    }

    pub fn is_avif(&self) -> bool {
        self.is_mp4() && self.has(8, b"avif")
    }

    /// A JPEG with a camera's data. Raw Motion JPEG begins alike, but has none.
    pub fn is_jpeg_photo(&self) -> bool {
        let marks = [&b"Exif\0"[..], b"MPF\0", b"ns.adobe.com"];
        self.is_jpeg() && (0..LENGTH).any(|at| marks.iter().any(|mark| self.has(at, mark)))
    }

    /// JPEG, WebP or TIFF, whose EXIF data may say to turn it.
    pub fn has_exif(&self) -> bool {
        self.is_jpeg() || self.is_webp() || self.is_tiff()
    }

    fn is_tiff(&self) -> bool {
        self.has(0, b"II*\0") || self.has(0, b"MM\0*")
    }

    /// FFmpeg 7.1 turns a JPEG by itself, but not these.
    pub fn must_be_turned(&self) -> bool {
        self.is_webp() || self.is_tiff()
    }

    /// Adds what ffprobe leaves out of its description of this file's frame.
    pub fn complete(&self, frame: &mut Value) {
        if let Some(code) = self.tiff_orientation {
            frame["tags"]["Orientation"] = code.to_string().into();
        }
    }

    /// Refuses a file that is shorter than its container says. FFmpeg notices only if it reads that far,
    /// and in some formats not even then.
    pub async fn check_whole(&self, state: &State) -> Outcome {
        let (file, size, store) = (self.file, self.size, state.store.clone());
        let end = if self.is_mp4() {
            let walk = move || end_of_boxes(store.open_seekable(&file)?, size).map_err(unreadable);
            rex::unblock(walk).await?
        } else if self.has(0, b"OggS") {
            let walk =
                move || end_of_pages(&mut BufReader::new(store.open(&file)?), size).map_err(unreadable);
            rex::unblock(walk).await?
        } else {
            self.stated_size().unwrap_or_default()
        };
        if end > size {
            return Err(damaged(&format!("the file is cut off after {size} bytes of at least {end}")));
        }
        Ok(())
    }

    fn stated_size(&self) -> Option<u64> {
        let length: [u8; 4] = self.bytes[4..8].try_into().ok()?;
        let has_packets =
            |first: usize, size: usize| (0..3).all(|packet| self.has(first + packet * size, b"G"));
        // These two lengths leave out the first 8 bytes. Some programs count them, so that much may be missing.
        if self.has(0, b"RIFF") {
            Some(u32::from_le_bytes(length)).filter(|it| *it < RIFF_UNKNOWN).map(u64::from)
        } else if self.has(0, b"FORM") {
            Some(u32::from_be_bytes(length)).filter(|it| *it < RIFF_UNKNOWN).map(u64::from)
        } else if self.has(0, MATROSKA) {
            self.end_of_segment()
        } else if self.is_gif() {
            None
        } else if has_packets(0, 188) {
            Some(self.size.next_multiple_of(188))
        } else {
            // A camcorder puts a time before each packet.
            has_packets(4, 192).then(|| self.size.next_multiple_of(192))
        }
    }

    /// In Matroska, the one segment follows the header. A live recording gives it no length.
    fn end_of_segment(&self) -> Option<u64> {
        let segment = usize::try_from(self.end_of_element(0)?).ok().filter(|at| *at < LENGTH)?;
        self.has(segment, MATROSKA_SEGMENT).then(|| self.end_of_element(segment))?
    }

    /// For an element with an ID of four bytes. The leading zeros of its length say how many bytes that has.
    fn end_of_element(&self, at: usize) -> Option<u64> {
        let width = self.bytes.get(at + 4)?.leading_zeros() as usize + 1;
        let digits = self.bytes.get(at + 4..at + 4 + width).filter(|_| width <= 8)?;
        let unknown = (1 << (7 * width)) - 1;
        let length = digits.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)) & unknown;
        (length != unknown).then_some((at + 4 + width) as u64 + length)
    }
}

/// Where an MP4's boxes end. Cut off within its index, it would lose whole tracks.
fn end_of_boxes(file: impl Read + Seek, size: u64) -> io::Result<u64> {
    let file = &mut BufReader::new(file);
    let (mut at, mut previous, mut has_index) = (0, [0; 4], false);
    while at + 16 <= size {
        let (short, kind) = (u32::from_be_bytes(next(file)?), next::<4>(file)?);
        let (length, read) =
            if short == 1 { (u64::from_be_bytes(next(file)?), 16) } else { (short.into(), 8) };
        let end = at.saturating_add(length);
        if end > size && matches!(&kind, b"mdat" | b"moov" | b"moof") {
            return Ok(end);
        }
        has_index |= &kind == b"moov";
        // Only a file in fragments has more that matters after its index and its data.
        if &kind == b"mdat" && has_index && &previous != b"moof" {
            return Ok(end);
        }
        // A camera may append data of its own, which is no box.
        if length < read || end > size {
            break;
        }
        file.seek_relative((length - read) as i64)?;
        (at, previous) = (end, kind);
    }
    Ok(at)
}

/// Where the last page of an Ogg file ends.
fn end_of_pages(file: &mut dyn Read, size: u64) -> io::Result<u64> {
    let mut file = file.chain(io::repeat(0));
    let mut at = 0;
    while at < size {
        let page: [u8; 27] = next(&mut file)?;
        if !page.starts_with(b"OggS") {
            break;
        }
        let mut lengths = vec![0; page[26].into()];
        file.read_exact(&mut lengths)?;
        let body = lengths.iter().copied().map(u64::from).sum();
        io::copy(&mut file.by_ref().take(body), &mut io::sink())?;
        at += (page.len() + lengths.len()) as u64 + body;
    }
    Ok(at)
}

pub fn next<const N: usize>(file: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn unreadable(error: io::Error) -> Fault {
    EngineError::new(error.to_string()).into()
}
