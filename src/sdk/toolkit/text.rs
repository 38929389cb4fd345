//! A program's bytes as text, with nothing replaced in silence.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use super::{Fault, Outcome};

/// Bytes that must be UTF-8. Anything else is an `UnexpectedOutput` that names `what` and the place.
pub fn utf8(what: impl Display, bytes: &[u8]) -> Outcome<&str> {
    str::from_utf8(bytes).map_err(|error| {
        let offset = error.valid_up_to();
        let line = bytes[..offset].split(|byte| *byte == b'\n').count();
        let byte = bytes[offset];
        Fault::unexpected(format!(
            "{what} is not UTF-8 text: line {line} has the byte 0x{byte:02X}, at offset {offset}"
        ))
    })
}

/// Text for a person to read, in which a byte that is not UTF-8 is spelled out as `\xFC`.
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02X}");
        }
    }
    text.into()
}

/// At most about 64 KiB of a message: its start and its end. A run may hold thousands of them.
pub fn shortened(message: String) -> String {
    const HALF: usize = 32 * 1024;
    if message.len() <= 2 * HALF {
        return message;
    }
    let head = &message[..message.floor_char_boundary(HALF)];
    let tail = &message[message.ceil_char_boundary(message.len() - HALF)..];
    format!("{head}\n[{} bytes left out]\n{tail}", message.len() - head.len() - tail.len())
}

/// UTF-8 as it is, or UTF-16 that begins with a byte-order mark. An error says where it is neither.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).or_else(|error| match encoding_rs::UTF_8.decode(error.as_bytes()) {
        (text, _, false) => Ok(text.into_owned()),
        (text, encoding, true) => {
            let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
            Err(format!("line {line} is not {}", encoding.name()))
        }
    })
}
