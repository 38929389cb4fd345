//! The natives that are directed by a whole type, and so work on `Data`.

use super::table;
use crate::host::{Data, Type, json};
use crate::value::{Reason, Result, Stop, Value};
use crate::vm::convert::{Signature, TypedNative, to_value};

pub fn typed_native(name: &str) -> Option<TypedNative> {
    Some(match name {
        "describe" => describe,
        "decode" => |signature, args| {
            read(signature, args, |text, ty| {
                json::decode(text, ty, &signature.adts).map_err(|it| it.to_string())
            })
        },
        "encode" => |signature, args| {
            write(signature, args, |data, ty| {
                json::encode(data, ty, &signature.adts).map_err(|it| it.to_string())
            })
        },
        "encode_pretty" => |signature, args| {
            write(signature, args, |data, ty| {
                json::encode_pretty(data, ty, &signature.adts).map_err(|it| it.to_string())
            })
        },
        "read_csv" => {
            |signature, args| read(signature, args, |text, ty| table::read(text, b',', ty, &signature.adts))
        }
        "read_tsv" => {
            |signature, args| read(signature, args, |text, ty| table::read(text, b'\t', ty, &signature.adts))
        }
        "write_csv" => {
            |signature, args| write(signature, args, |data, ty| table::write(data, b',', ty, &signature.adts))
        }
        "write_tsv" => |signature, args| {
            write(signature, args, |data, ty| table::write(data, b'\t', ty, &signature.adts))
        },
        _ => return None,
    })
}

type Outcome<T> = std::result::Result<T, String>;

/// Text to a `Result` of the type that the caller wants.
fn read(
    signature: &Signature,
    args: &[Value],
    reader: impl Fn(&str, &Type) -> Outcome<Data>,
) -> Result<Value> {
    let (Type::Result(wanted, _), [text]) = (&signature.result, args) else { return Err(Stop::ill_typed()) };
    let outcome =
        reader(text.as_text()?, wanted).map(Box::new).map_err(|message| Box::new(Data::String(message)));
    to_value(Data::Result(outcome), &signature.result, &signature.adts)
}

fn write(
    signature: &Signature,
    args: &[Value],
    writer: impl Fn(&Data, &Type) -> Outcome<String>,
) -> Result<Value> {
    Value::text(&writer(&signature.arguments(args)?[0], &signature.params[0]).map_err(Stop::failed)?)
}

/// Any value as text for an error message: a string as it is, and anything else as JSON.
fn describe(signature: &Signature, args: &[Value]) -> Result<Value> {
    let text = match signature.arguments(args).map(|mut data| data.swap_remove(0)) {
        Ok(Data::String(text)) => Some(text),
        Ok(data) => json::encode_pretty(&data, &signature.params[0], &signature.adts).ok(),
        Err(stop) if matches!(*stop.0, Reason::Failed(_)) => None,
        Err(stop) => return Err(stop),
    };
    Value::text(text.as_deref().unwrap_or("(the error cannot be shown as JSON)"))
}
