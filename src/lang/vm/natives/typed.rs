//! The natives that are directed by a whole type, and so work on `Data`.

use crate::host::table::{self, Layout};
use crate::host::{Adts, Data, Primitive, Type, json};
use crate::value::{Reason, Result, Stop, Value};
use crate::vm::convert::{Signature, Target, TypedNative, to_data, to_value};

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
        "read_with" => read_table,
        "write_with" => write_table,
        _ => return None,
    })
}

/// `parse` for a `Hash`. Unlike the plain native, it has a signature, and so the host learns of what it gives.
pub fn parse_hash() -> Signature {
    let parse: TypedNative = |signature, args| {
        let text = args.first().ok_or_else(Stop::ill_typed)?.as_text()?;
        let hash = Data::parse(Primitive::Hash, text).map(Box::new);
        to_value(Data::Option(hash), &signature.result, &signature.adts)
    };
    let result = Type::Option(Type::Primitive(Primitive::Hash).into());
    Signature::new(Target::BuiltIn(parse), vec![Type::Primitive(Primitive::String)], result, Adts::default())
}

type Outcome<T> = std::result::Result<T, String>;

/// Text to a `Result` of the type that the caller wants.
fn read(
    signature: &Signature,
    args: &[Value],
    reader: impl Fn(&str, &Type) -> Outcome<Data>,
) -> Result<Value> {
    let (Type::Result(wanted, _), [.., text]) = (&signature.result, args) else {
        return Err(Stop::ill_typed());
    };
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

fn read_table(signature: &Signature, args: &[Value]) -> Result<Value> {
    let layout = layout(to_data(&args[0], &signature.params[0], &signature.adts)?)?;
    read(signature, args, |text, list| {
        table::read(text, &layout, list.parts()[0], &signature.adts)
            .map(|rows| Data::List(rows.into_iter().map(|(_, row)| row).collect()))
    })
}

fn write_table(signature: &Signature, args: &[Value]) -> Result<Value> {
    let Ok([given, rows]) = <[Data; 2]>::try_from(signature.arguments(args)?) else {
        return Err(Stop::ill_typed());
    };
    let (rows, row) = (rows.into_list().unwrap_or_default(), signature.params[1].parts()[0]);
    Value::text(&table::write(&rows, &layout(given)?, row, &signature.adts).map_err(Stop::failed)?)
}

fn layout(data: Data) -> Result<Layout> {
    let Data::Variant(_, mut args) = data else { return Err(Stop::ill_typed()) };
    let Some(Data::Record(fields)) = args.pop() else { return Err(Stop::ill_typed()) };
    let mut layout = Layout::default();
    for (name, value) in fields {
        match (&*name, if let Data::Option(Some(inner)) = value { *inner } else { value }) {
            ("separator", Data::Char(it)) if it.is_ascii() && !"\"\r\n".contains(it) => {
                layout.separator = it as u8
            }
            ("decimal_mark", Data::Char(it @ ('.' | ','))) => layout.decimal_mark = Some(it),
            (_, Data::Char(it)) => return Err(Stop::failed(format!("a layout's `{name}` cannot be {it:?}"))),
            ("plain", Data::Bool(it)) => layout.plain = it,
            ("all_rows", Data::Bool(it)) => layout.all_rows = it,
            ("day_first", Data::Bool(it)) => layout.day_first = Some(it),
            ("section", Data::String(it)) => layout.section = Some(it),
            ("headings", Data::Dict(it)) => {
                layout.headings =
                    it.into_iter().filter_map(|(field, it)| Some((field, it.to_text()?))).collect();
            }
            _ => {}
        }
    }
    Ok(layout)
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
