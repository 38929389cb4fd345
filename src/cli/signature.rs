//! The signature of a workflow's `main` with its defaults, as source would have it.

use rex_lang::Program;
use rex_lang::host::{Data, Field, Function};

pub fn of(program: &Program, main: &Function) -> String {
    if main.params.is_empty() {
        return main.to_string();
    }
    let params = main.params.iter().map(|param| format!("({}) -> ", parameter(program, param)));
    format!("fn {} {}{}", main.name, String::from_iter(params), main.result)
}

/// Such as `mapq: i64 = 20`.
pub fn parameter(program: &Program, Field { name, ty, .. }: &Field) -> String {
    match program.default_input(name) {
        Some(default) => format!("{name}: {ty} = {}", literal(default)),
        None => format!("{name}: {ty}"),
    }
}

fn literal(data: &Data) -> String {
    let joined = |items: &[Data]| Vec::from_iter(items.iter().map(literal)).join(", ");
    rex_lang::grow_stack(|| match data {
        Data::String(text) => format!("{text:?}"),
        Data::Char(character) => format!("{character:?}"),
        Data::F32(number) => format!("{number:?}"),
        Data::F64(number) => format!("{number:?}"),
        Data::List(items) => format!("[{}]", joined(items)),
        Data::Tuple(items) => format!("({})", joined(items)),
        Data::Dict(entries) => braces(entries.iter().map(|(key, value)| (format!("{key:?}"), value))),
        Data::Record(fields) => braces(fields.iter().map(|(name, value)| (name.to_string(), value))),
        Data::Option(None) => "None".into(),
        Data::Option(Some(inner)) => format!("Some{}", argument(inner)),
        Data::Result(Ok(inner)) => format!("Ok{}", argument(inner)),
        Data::Result(Err(inner)) => format!("Err{}", argument(inner)),
        Data::Variant(name, values) => format!("{name}{}", String::from_iter(values.iter().map(argument))),
        other => other.to_text().unwrap_or_default(),
    })
}

fn braces<'a>(entries: impl Iterator<Item = (String, &'a Data)>) -> String {
    let entries = Vec::from_iter(entries.map(|(key, value)| format!("{key} = {}", literal(value))));
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) }
}

fn argument(data: &Data) -> String {
    let text = literal(data);
    let is_applied = text.starts_with(char::is_alphabetic) && text.contains(' ');
    if is_applied || text.starts_with('-') { format!(" ({text})") } else { format!(" {text}") }
}
