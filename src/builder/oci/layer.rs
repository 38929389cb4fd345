//! Decompresses layers, and checks them on the way.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::bufread::MultiGzDecoder;
use rex_image::{Images, Section, UnpackedImages};
use rex_job::{Cancel, ImageId};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use sha2::{Digest, Sha256};

use crate::background::Meter;

const BUFFER: usize = 256 << 10;

/// Makes the nameless files that layers wait in.
pub struct Spool {
    unpacked: UnpackedImages,
    pub cancel: Cancel,
}

impl Spool {
    pub fn of(images: &Images) -> Self {
        Self { unpacked: images.unpacked.clone(), cancel: images.cancel.clone() }
    }

    pub fn file(&self) -> io::Result<File> {
        self.unpacked.temporary_file().map_err(|failure| io::Error::other(failure.message))
    }

    pub fn decompress(&self, file: Section, meter: &Meter) -> io::Result<Section> {
        meter.expect(file.length);
        self.keep(&mut decompressed(BufReader::with_capacity(BUFFER, meter.watch(file)))?)
    }

    fn keep(&self, reader: &mut impl Read) -> io::Result<Section> {
        let file = self.file()?;
        let mut writer = BufWriter::with_capacity(BUFFER, &file);
        io::copy(reader, &mut writer)?;
        writer.flush()?;
        drop(writer);
        Section::whole(file, &self.cancel)
    }

    /// `digest` is that of the blob as it is sent, where the format has one, and `diff_id` that of the plain tar.
    pub fn layer(
        &self,
        blob: impl Read,
        digest: Option<&ImageId>,
        diff_id: &ImageId,
        meter: &Meter,
    ) -> io::Result<Section> {
        let mut blob = BufReader::with_capacity(BUFFER, Hashing::new(meter.watch(blob)));
        let mut plain = Hashing::new(decompressed(&mut blob)?);
        let layer = self.keep(&mut plain)?;
        plain.check(diff_id)?;
        drop(plain);
        io::copy(&mut blob, &mut io::sink())?;
        digest.into_iter().try_for_each(|digest| blob.get_ref().check(digest))?;
        Ok(layer)
    }

    /// The same for a file that is here, which is copied only if it is compressed.
    pub fn local_layer(
        &self,
        blob: Section,
        digest: Option<&ImageId>,
        diff_id: &ImageId,
        meter: &Meter,
    ) -> io::Result<Section> {
        if is_compressed(&blob)? {
            return self.layer(blob, digest, diff_id, meter);
        }
        let mut plain = BufReader::with_capacity(BUFFER, Hashing::new(meter.watch(blob.clone())));
        io::copy(&mut plain, &mut io::sink())?;
        digest.into_iter().chain([diff_id]).try_for_each(|digest| plain.get_ref().check(digest))?;
        Ok(blob)
    }
}

enum Compression {
    Gzip,
    Zstd,
}

fn compression(start: &[u8]) -> Option<Compression> {
    match start {
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        // The second is a frame of notes, which a reader skips.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

fn first_bytes(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(4).read_to_end(&mut start).map(|_| start)
}

pub fn is_compressed(file: &Section) -> io::Result<bool> {
    Ok(compression(&first_bytes(file.clone())?).is_some())
}

/// Goes by the first bytes, since archives have no media types and those in manifests are often wrong.
fn decompressed<'a>(mut reader: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let start = first_bytes(&mut reader)?;
    let compression = compression(&start);
    let source = io::Cursor::new(start).chain(reader);
    Ok(match compression {
        Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(source)),
        Some(Compression::Zstd) => Box::new(ZstdFrames::new(source)?),
        None => Box::new(source),
    })
}

/// Any number of zstd frames. ruzstd's own reader ends with the first.
struct ZstdFrames<R> {
    source: R,
    frame: FrameDecoder,
}

impl<R: BufRead> ZstdFrames<R> {
    fn new(source: R) -> io::Result<Self> {
        // ruzstd limits the memory that a frame may ask for only from the second frame on. So the first is this empty one.
        let mut empty = &[0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0][..];
        let mut frame = FrameDecoder::new();
        frame.reset(&mut empty).map_err(io::Error::other)?;
        frame.decode_blocks(empty, BlockDecodingStrategy::All).map_err(io::Error::other)?;
        Ok(Self { source, frame })
    }
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.source, one_block).map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                match self.frame.reset(&mut self.source) {
                    Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                        length,
                        ..
                    })) => _ = io::copy(&mut (&mut self.source).take(length.into()), &mut io::sink())?,
                    started => started.map_err(io::Error::other)?,
                }
            }
        }
        self.frame.read(buffer)
    }
}

struct Hashing<R> {
    reader: R,
    hasher: Sha256,
}

impl<R> Hashing<R> {
    fn new(reader: R) -> Self {
        Self { reader, hasher: Sha256::new() }
    }

    fn check(&self, digest: &ImageId) -> io::Result<()> {
        match ImageId::from_digest(self.hasher.clone().finalize().into()) == *digest {
            true => Ok(()),
            false => Err(io::Error::other(format!("it does not match its digest, {digest}"))),
        }
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
