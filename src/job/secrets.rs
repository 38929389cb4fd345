//! What a job is given that no record may hold, and the masking of it in what a program prints.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What people see in the place of a secret.
pub(crate) const HIDDEN: &str = "<secret>";

/// It is serialised only on the way to the job: to its host, and to its worker.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    /// For the gaps in the command, in order. The host's process list shows these while the program runs.
    pub arguments: Vec<String>,
    /// The text of each private file.
    pub files: Vec<String>,
    /// Passwords inside those texts, which a program might print by themselves.
    pub concealed: Vec<String>,
    /// The allowed variables that are set.
    pub variables: BTreeMap<String, String>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("<secrets>")
    }
}

impl Secrets {
    /// All but the variables.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.arguments.iter().chain(&self.files).chain(&self.concealed)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn mask(&self) -> Mask {
        let mut texts: Vec<_> = self.texts().chain(self.variables.values()).cloned().collect();
        texts.retain(|text| !text.is_empty());
        // One may hold another.
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        // Cached streams name a secret by its place, so the other spellings must come after all of these.
        let escaped: Vec<_> = texts.iter().flat_map(|text| escaped_spellings(text)).collect();
        texts.extend(escaped);
        Mask(texts)
    }
}

/// How a program may print `text` between quotes: as JSON does, with or without `\u`, or as Python does.
fn escaped_spellings(text: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(text).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let to_ascii = |unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    };
    let python = json.replace("\\\"", "\"");
    let mut spellings =
        vec![json.into(), json.encode_utf16().map(to_ascii).collect(), python.replace('\'', "\\'"), python];
    spellings.retain(|spelling| spelling != text);
    spellings.dedup();
    spellings
}

/// Finds a job's secrets in its streams. They are part of its key, so a job that is answered from the
/// cache has the same ones, and can put them back where the program printed them.
#[derive(Clone, Default)]
pub struct Mask(pub(crate) Vec<String>);

impl fmt::Debug for Mask {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("<mask>")
    }
}

/// A stretch of a stream.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Piece {
    Text(String),
    /// Not UTF-8.
    Bytes(Vec<u8>),
    /// Its place in the mask.
    Secret(usize),
}

impl Mask {
    /// For people: `<secret>` in the place of each.
    pub fn hide(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(&join(self.split(bytes), |_| HIDDEN)).into()
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.0.is_empty() && self.split(bytes).iter().any(|piece| matches!(piece, Piece::Secret(_)))
    }

    /// The stream with a gap for each secret.
    pub fn split(&self, bytes: &[u8]) -> Vec<Piece> {
        // Binary data would make a piece of every other byte.
        if self.0.is_empty() {
            return match str::from_utf8(bytes) {
                Ok(text) => vec![Piece::Text(text.into())],
                Err(_) => vec![Piece::Bytes(bytes.into())],
            };
        }
        let mut pieces = Vec::new();
        for chunk in bytes.utf8_chunks() {
            self.split_text(chunk.valid(), 0, &mut pieces);
            if !chunk.invalid().is_empty() {
                pieces.push(Piece::Bytes(chunk.invalid().into()));
            }
        }
        pieces
    }

    /// The stream that `split` was given.
    pub fn restore(&self, pieces: Vec<Piece>) -> Vec<u8> {
        join(pieces, |index| self.0.get(index).map_or("", String::as_str))
    }

    /// Looks for the secrets from number `first` on.
    fn split_text(&self, text: &str, first: usize, pieces: &mut Vec<Piece>) {
        let Some(secret) = (first..self.0.len()).find(|&secret| text.contains(&self.0[secret])) else {
            return pieces.push(Piece::Text(text.into()));
        };
        for (index, between) in text.split(&self.0[secret]).enumerate() {
            if index > 0 {
                pieces.push(Piece::Secret(secret));
            }
            self.split_text(between, secret + 1, pieces);
        }
    }
}

pub(crate) fn join<'a>(pieces: Vec<Piece>, fill: impl Fn(usize) -> &'a str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => bytes.extend(text.as_bytes()),
            Piece::Bytes(more) => bytes.extend(more),
            Piece::Secret(index) => bytes.extend(fill(index).as_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_quoted() {
        let mask = Secrets { concealed: vec!["pä'\"\\\n".into()], ..Secrets::default() }.mask();
        for printed in ["pä'\"\\\n", r#"pä'\"\\\n"#, r#"p\u00e4'\"\\\n"#, r#"pä\'"\\\n"#] {
            let stream = [b"\xff ", printed.as_bytes(), b"!"].concat();
            assert_eq!(mask.hide(&stream), "\u{fffd} <secret>!");
            assert_eq!(mask.restore(mask.split(&stream)), stream);
        }
    }
}
