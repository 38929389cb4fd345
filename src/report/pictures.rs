//! Previews of the pictures in a result. They are embedded as they are: nothing here decodes one.

use std::collections::HashSet;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use rex_store::Store;
use serde::Serialize;

use crate::files::File;

const MOST_PICTURES: usize = 24;
const LARGEST_BYTES: u64 = 2 << 20;
const ALL_BYTES: u64 = 8 << 20;
/// A small file can unpack to gigabytes in a browser.
const LARGEST_PIXELS: usize = 25_000_000;
const SVG: &str = "image/svg+xml";

#[derive(Default, Serialize)]
pub struct Pictures {
    shown: Vec<Picture>,
    left_out: usize,
}

#[derive(Serialize)]
struct Picture {
    name: String,
    r#type: &'static str,
    base64: String,
}

impl Pictures {
    pub fn among(files: &[File], store: &Store) -> Self {
        let (mut pictures, mut room, mut seen) = (Self::default(), ALL_BYTES, HashSet::new());
        for file in files.iter().filter(|file| seen.insert(file.hash)) {
            let (Some(size), Some(media_type)) = (file.bytes, media_type(file, store)) else { continue };
            let fits = pictures.shown.len() < MOST_PICTURES && size <= LARGEST_BYTES.min(room);
            let bytes = if fits { store.get_bytes(&file.hash).ok() } else { None };
            match bytes.filter(|bytes| media_type == SVG || has_few_pixels(bytes)) {
                Some(bytes) => {
                    room -= size;
                    let (name, base64) = (file.name.clone(), BASE64_STANDARD.encode(bytes));
                    pictures.shown.push(Picture { name, r#type: media_type, base64 });
                }
                None => pictures.left_out += 1,
            }
        }
        pictures
    }
}

/// That of a picture which browsers show. An SVG has no signature, so its name must say what it is.
fn media_type(file: &File, store: &Store) -> Option<&'static str> {
    if file.name.to_ascii_lowercase().ends_with(".svg") {
        return Some(SVG);
    }
    let mut head = [0; 12];
    store.open(&file.hash).ok()?.read_exact(&mut head).ok()?;
    match imagesize::image_type(&head).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

fn has_few_pixels(bytes: &[u8]) -> bool {
    imagesize::blob_size(bytes).is_ok_and(|size| size.width.saturating_mul(size.height) <= LARGEST_PIXELS)
}
