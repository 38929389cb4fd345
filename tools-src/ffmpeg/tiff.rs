//! The orientation of a TIFF, which FFmpeg 7.1 neither applies nor reports.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::header::next;

const ORIENTATION: u16 = 274;

/// The code that the first page has, as in EXIF. Its tags may lie after the pixels, which are not read.
pub fn orientation(file: impl Read + Seek) -> io::Result<Option<u16>> {
    let file = &mut BufReader::new(file);
    let is_big_endian = next::<4>(file)?.starts_with(b"MM");
    let short = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    let long = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let directory = long(next(file)?);
    file.seek(SeekFrom::Start(directory.into()))?;
    for _ in 0..short(next(file)?) {
        // A tag, a type, a count and a value.
        let entry: [u8; 12] = next(file)?;
        if short([entry[0], entry[1]]) == ORIENTATION {
            return Ok(Some(short([entry[8], entry[9]])));
        }
    }
    Ok(None)
}
