//! Which arguments of a step or a Python function are secrets. Neither has a type for one, so names decide.

use rex_lang::host::Data;

pub fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let name = name.strip_suffix('s').unwrap_or(&name);
    ["password", "passphrase", "secret", "token", "api_key"].iter().any(|end| name.ends_with(end))
}

/// The text in each argument that is marked as a secret, and in each such field. `None` if there is none.
pub fn texts(mut pending: Vec<(&Data, bool)>, is_secret_field: impl Fn(&str) -> bool) -> Option<Vec<String>> {
    let mut secrets: Option<Vec<String>> = None;
    while let Some((data, is_secret)) = pending.pop() {
        match data {
            Data::String(text) if is_secret => secrets.get_or_insert_default().push(text.to_string()),
            Data::List(items) | Data::Tuple(items) | Data::Variant(_, items) => {
                pending.extend(items.iter().map(|item| (item, is_secret)));
            }
            Data::Dict(entries) => pending.extend(entries.values().map(|item| (item, is_secret))),
            Data::Record(fields) => {
                pending.extend(fields.iter().map(|(name, item)| (item, is_secret || is_secret_field(name))));
            }
            Data::Option(Some(item)) => pending.push((item, is_secret)),
            _ => {}
        }
    }
    // The order of a record's fields must not change a job's key.
    secrets.as_mut()?.sort();
    secrets
}
