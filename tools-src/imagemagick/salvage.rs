//! Mends a PNG file that is cut short or damaged. ImageMagick gives no pixels at all of such a one.

use std::io::{Read, Write};

use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

/// The samples are held in rex's own memory, and a header may claim any size.
const MOST_BYTES: u64 = 1 << 30;

/// The first column and row of each pass of an interlaced file, and the steps to the next.
const PASSES: [[u64; 4]; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

pub struct Mended {
    /// A sound file, in which the rows that were lost are all zeros.
    pub file: Vec<u8>,
    pub lost_rows: u64,
}

pub fn mend_png(png: &[u8]) -> Option<Mended> {
    let (mut file, compressed) = split(png)?;
    let passes = passes(png)?;
    let size =
        passes.iter().try_fold(0_u64, |size, (rows, length)| size.checked_add(rows.checked_mul(*length)?));
    let size = size.filter(|size| *size <= MOST_BYTES)?;

    let mut samples = vec![];
    // An error leaves what was read before it.
    _ = ZlibDecoder::new(&compressed[..]).take(size).read_to_end(&mut samples);
    let (mut sound, mut lost_rows) = (0, 0);
    for length in passes.iter().flat_map(|&(rows, length)| (0..rows).map(move |_| length as usize)) {
        // A row begins with the number of one of five filters.
        match samples.get(sound..sound + length) {
            Some([0..=4, ..]) if lost_rows == 0 => sound += length,
            _ => lost_rows += 1,
        }
    }
    samples.truncate(sound);
    samples.resize(size as usize, 0);

    let mut encoder = ZlibEncoder::new(vec![], Compression::fast());
    encoder.write_all(&samples).ok()?;
    for data in encoder.finish().ok()?.chunks(1 << 20) {
        add_chunk(&mut file, b"IDAT", data);
    }
    add_chunk(&mut file, b"IEND", &[]);
    (sound > 0).then_some(Mended { file, lost_rows })
}

/// All that comes before the pixels, and as much of their data as there is.
fn split(png: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (signature, mut rest) = png.split_at_checked(8)?;
    let (mut head, mut compressed) = (signature.to_vec(), vec![]);
    while let Some((start, body)) = rest.split_at_checked(8) {
        let length = u32::from_be_bytes(*start.first_chunk()?) as usize;
        // The length and the name come before the data, and a checksum after it.
        let (chunk, after) = rest.split_at(rest.len().min(length + 12));
        if start.ends_with(b"IDAT") {
            compressed.extend(&body[..length.min(body.len())]);
        } else if compressed.is_empty() {
            head.extend(chunk);
        }
        rest = after;
    }
    Some((head, compressed))
}

/// The number of rows in each pass, and the bytes in each of them.
fn passes(png: &[u8]) -> Option<Vec<(u64, u64)>> {
    let number = |offset: usize| Some(u64::from(u32::from_be_bytes(*png.get(offset..)?.first_chunk()?)));
    let (width, height) = (number(16)?, number(20)?);
    let &[depth, color_type, _, _, interlace] = png.get(24..)?.first_chunk()?;
    let channels = match color_type {
        2 => 3,
        4 => 2,
        6 => 4,
        _ => 1,
    };
    let pass = |&[column, row, across, down]: &[u64; 4]| {
        let columns = width.saturating_sub(column).div_ceil(across);
        let length = 1 + (columns * channels * u64::from(depth)).div_ceil(8);
        (columns > 0).then_some((height.saturating_sub(row).div_ceil(down), length))
    };
    let passes: &[_] = if interlace == 0 { &[[0, 0, 1, 1]] } else { &PASSES };
    Some(passes.iter().filter_map(pass).collect())
}

pub fn add_chunk(file: &mut Vec<u8>, name: &[u8; 4], data: &[u8]) {
    let mut checksum = Crc::new();
    checksum.update(name);
    checksum.update(data);
    file.extend((data.len() as u32).to_be_bytes());
    file.extend(name);
    file.extend(data);
    file.extend(checksum.sum().to_be_bytes());
}
