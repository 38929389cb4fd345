//! Keeps the place where a picture was taken out of what is made of it.
//!
//! ImageMagick cannot edit EXIF data. So every profile but that of the colours is removed as an image is read, and rex
//! gives it back the EXIF tags that tell no place.

use std::collections::BTreeMap;
use std::io::{BufReader, Cursor};

use exif::{Context, Field, In, Tag};
use rex::prelude::*;
use rex::toolkit::location::{LAST_WORDS, WORDS, is_location};

use crate::command::Command;
use crate::kind::Kind;
use crate::salvage::add_chunk;
use crate::{findings, syntax};

/// A JPEG has 64 KiB for all its EXIF data.
const MOST_EXIF_BYTES: usize = 65_000;

/// What an image keeps of its metadata as it is read.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Metadata {
    All,
    #[default]
    WithoutLocation,
    /// The result has none anyway, so no EXIF tags are given back.
    Stripped,
}

impl Command {
    /// For the frames of `image`, which have just been read.
    pub fn hide_location(&mut self, image: Image) -> &mut Self {
        if self.metadata == Metadata::All {
            return self;
        }
        self.words("+profile !icc,!icm,*");
        let fields = self.exif_fields(image);
        if self.metadata == Metadata::WithoutLocation
            && let Some(exif) = without_location(&fields)
        {
            let carrier = self.job.input_bytes(png_with(&exif), "png");
            self.apply_profile(&carrier);
        }
        if self.writes_properties {
            self.delete_properties(image, &fields);
        }
        self
    }

    /// The standard tags of the main picture. Any other may hold anything, such as XMP data.
    fn exif_fields(&self, image: Image) -> Vec<Field> {
        let read = || {
            // ImageMagick takes no EXIF profile from these, and a TIFF file would be read whole.
            if matches!(self.kind(image), Kind::Tiff | Kind::Pdf) {
                return None;
            }
            let mut file = BufReader::new(self.store.open_seekable(&image.content).ok()?);
            let read = exif::Reader::new().continue_on_error(true).read_from_container(&mut file);
            read.or_else(|error| error.distill_partial_result(|_| {})).ok()
        };
        let Some(data) = read().filter(|data| data.buf().len() <= 2 * MOST_EXIF_BYTES) else { return vec![] };
        let known = data.fields().filter(|it| it.ifd_num == In::PRIMARY && it.tag.description().is_some());
        let by_tag: BTreeMap<_, _> = known.map(|field| (field.tag, field)).collect();
        by_tag.into_values().cloned().collect()
    }

    /// ImageMagick has copied the profiles' tags into properties, and deletes a property only by its exact name.
    /// Those of the EXIF data are known. Any that is left is printed, for `Findings`.
    fn delete_properties(&mut self, image: Image, fields: &[Field]) {
        let of_exif = fields.iter().map(|field| format!("exif:{}", field.tag));
        let mut names: Vec<_> = of_exif.filter(|name| is_location(name)).collect();
        names.push("exif:GPSInfo".into());
        let key = image.content.to_string();
        names.extend(self.findings.locations.get(&key).into_iter().flatten().cloned());
        for name in names {
            self.job.pair("+set", syntax::literal(&name));
        }
        let patterns: String = WORDS.iter().chain(&LAST_WORDS).map(|word| format!("%[*{word}*]")).collect();
        let boundary = format!(r"\n{} {key}\n", findings::PROPERTIES);
        self.job.pair("-format", format!("{boundary}{patterns}{boundary}"));
        self.words("-write info: +format");
    }
}

/// EXIF data of the fields that tell no place, if there are any.
fn without_location(fields: &[Field]) -> Option<Vec<u8>> {
    let mut writer = exif::experimental::Writer::new();
    for field in fields {
        let is_readable = !matches!(field.value, exif::Value::Unknown(..));
        if is_readable && field.tag.context() != Context::Gps && field.tag != Tag::MakerNote {
            writer.push_field(field);
        }
    }
    let mut data = Cursor::new(vec![]);
    writer.write(&mut data, false).ok()?;
    Some(data.into_inner()).filter(|data| data.len() <= MOST_EXIF_BYTES)
}

/// A PNG file of one pixel. `-profile` takes EXIF data only from an image.
fn png_with(exif: &[u8]) -> Vec<u8> {
    const ONE_GRAY_PIXEL: [u8; 13] = [0, 0, 0, 1, 0, 0, 0, 1, 8, 0, 0, 0, 0];
    const COMPRESSED_ROW: [u8; 10] = [120, 156, 99, 96, 0, 0, 0, 2, 0, 1];
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    add_chunk(&mut file, b"IHDR", &ONE_GRAY_PIXEL);
    add_chunk(&mut file, b"eXIf", exif);
    add_chunk(&mut file, b"IDAT", &COMPRESSED_ROW);
    add_chunk(&mut file, b"IEND", &[]);
    file
}
