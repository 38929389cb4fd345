//! The small parts of the protocol that several features share.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde::Serialize;
use serde_json::Value;

pub type Answer<T = Value> = Result<T, Refusal>;

/// `result` as the text of its JSON.
pub fn written(result: impl Serialize) -> Answer<String> {
    serde_json::to_string(&result).map_err(|error| Refusal::new(Refusal::INTERNAL_ERROR, error.to_string()))
}

/// The error of a response.
pub struct Refusal {
    pub code: i32,
    pub message: String,
}

impl Refusal {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL_ERROR: i32 = -32603;
    pub const NOT_INITIALIZED: i32 = -32002;
    pub const REQUEST_FAILED: i32 = -32803;

    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The request was understood, and cannot be done. Editors show the message.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Self::REQUEST_FAILED, message)
    }

    pub fn lacks(what: &str) -> Self {
        Self::new(Self::INVALID_PARAMS, format!("the request lacks {what}"))
    }
}

/// The real path of a `file:` URI, even if the file is not saved yet.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let rest = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let path = PathBuf::from(OsString::from_vec(percent_decode_str(rest).collect()));
    path.is_absolute().then(|| real_path(&path))
}

pub fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.into())
}

pub fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

#[derive(Serialize)]
pub struct Markdown {
    kind: &'static str,
    value: String,
}

impl Markdown {
    pub fn new(value: String) -> Self {
        Self { kind: "markdown", value }
    }
}
