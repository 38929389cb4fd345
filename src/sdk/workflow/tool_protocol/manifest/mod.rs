//! The manifest of protocol version 1, to and from an `Interface`.

mod read;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use read::read;
pub use write::write;

const VERSION: u64 = 1;

/// How manifests name the types of the standard modules. These prefixes are part of the protocol.
const STANDARD_PREFIXES: [(&str, &str); 4] = [
    ("std.artifacts", "@m83b813fb751d7c5b."),
    ("std.file", "std.file."),
    ("std.result", "std.result."),
    ("std.storage", "@m21e9733b3f3727f9."),
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    protocol_version: u64,
    module: String,
    type_bundle: Bundle,
    #[serde(default)]
    defaults: Vec<WireDefault>,
}

#[derive(Serialize, Deserialize)]
struct Bundle {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    docs: Option<String>,
    #[serde(default)]
    values: BTreeMap<String, Vec<WireFunction>>,
    #[serde(default)]
    adts: Vec<WireAdt>,
}

#[derive(Serialize, Deserialize)]
struct WireFunction {
    scheme: Scheme,
    #[serde(default)]
    params: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    docs: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Scheme {
    r#type: WireType,
}

#[derive(Serialize, Deserialize)]
struct WireAdt {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    params: Vec<WireParam>,
    #[serde(default)]
    variants: Vec<WireVariant>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    docs: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct WireParam {
    name: String,
}

#[derive(Serialize, Deserialize)]
struct WireVariant {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<WireArgument>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    docs: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum WireArgument {
    Positional { r#type: WireType },
    Record { fields: Vec<WireField> },
}

#[derive(Serialize, Deserialize)]
struct WireField {
    name: String,
    r#type: WireType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    docs: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum WireType {
    Var {
        name: String,
    },
    Named {
        name: String,
        #[serde(default)]
        arity: usize,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<WireType>,
    },
    Builtin {
        name: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<WireType>,
    },
    Fun {
        params: Vec<WireType>,
        ret: Box<WireType>,
    },
    Tuple {
        #[serde(default)]
        items: Vec<WireType>,
    },
    Record {
        #[serde(default)]
        fields: Vec<WireField>,
    },
}

#[derive(Serialize, Deserialize)]
struct WireDefault {
    r#type: WireType,
    value: Box<RawValue>,
}

fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Result<U, String>,
) -> Result<Vec<U>, String> {
    items.into_iter().map(convert).collect()
}

fn within(name: &str) -> impl Fn(String) -> String {
    move |fault| format!("in `{name}`: {fault}")
}
