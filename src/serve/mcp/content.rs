//! Objects as MCP content: pictures, links and resources.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use rex_store::{Hash, Store};
use serde_json::{Value, json};

use super::OBJECT_URI;
use crate::Service;
use crate::fault::{Fault, Result, Status};
use crate::limits::INLINE_BYTES;
use crate::objects::parse_hash;
use crate::reply::Named;

/// Those that models can look at.
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const SNIFFED_BYTES: u64 = 4096;

/// A picture for each object that is one, while they fit in `room` bytes, and a link for each other. It blocks.
pub fn shown(store: &Store, objects: &[Named], mut room: u64) -> Vec<Value> {
    let mut show = |Named { hash, name }: &Named| {
        let (mut reader, mut bytes) = (store.open(hash).ok()?, Vec::new());
        (&mut reader).take(SNIFFED_BYTES).read_to_end(&mut bytes).ok()?;
        let (kind, size) = (media_type(&bytes), reader.size());
        if PICTURES.contains(&kind) && size <= room {
            room -= size;
            reader.read_to_end(&mut bytes).ok()?;
            return Some(json!({"type": "image", "mimeType": kind, "data": BASE64_STANDARD.encode(bytes)}));
        }
        let name = name.clone().unwrap_or_else(|| hash.to_string());
        Some(json!({"type": "resource_link", "uri": uri(hash), "name": name, "mimeType": kind, "size": size}))
    };
    objects.iter().filter_map(&mut show).collect()
}

pub async fn read(service: &Service, written: &str) -> Result<Value> {
    let no_such = || Status::NotFound.because(format!("the only resources are {OBJECT_URI}HASH"));
    let hash = parse_hash(written.strip_prefix(OBJECT_URI).ok_or_else(no_such)?)?;
    if service.open(hash).await?.size() > INLINE_BYTES {
        return Err(Fault::too_large("the object", INLINE_BYTES));
    }
    let read = move |store: &Store| {
        let bytes = store.get_bytes(&hash)?;
        let kind = media_type(&bytes[..bytes.len().min(SNIFFED_BYTES as usize)]);
        Ok(match str::from_utf8(&bytes) {
            Ok(text) if is_text(kind) => json!({"uri": uri(&hash), "mimeType": kind, "text": text}),
            _ => json!({"uri": uri(&hash), "mimeType": kind, "blob": BASE64_STANDARD.encode(bytes)}),
        })
    };
    service.with_store(read).await
}

fn uri(hash: &Hash) -> String {
    format!("{OBJECT_URI}{hash}")
}

fn is_text(media_type: &str) -> bool {
    matches!(media_type, "text/plain" | "image/svg+xml")
}

/// Signatures are short, and prose can begin with one, so text is looked for first.
fn media_type(head: &[u8]) -> &'static str {
    let is_utf8 = str::from_utf8(head).map_or_else(|error| error.error_len().is_none(), |_| true);
    if !is_utf8 || head.contains(&0) || head.starts_with(b"%PDF-") {
        return infer::get(head).map_or("application/octet-stream", |kind| kind.mime_type());
    }
    let is_svg = head.trim_ascii_start().starts_with(b"<") && head.windows(4).any(|word| word == b"<svg");
    if is_svg { "image/svg+xml" } else { "text/plain" }
}
