//! Dictionaries.

use rustc_hash::FxHashMap;

use crate::value::{Dict, Kind, Result, Stop, Value, interrupt};

pub fn dict_length(dict: &mut Value) -> Result<Value> {
    Ok(Value::count(Dict::take(dict)?.len()))
}

pub fn dict_get(key: &mut Value, dict: &mut Value) -> Result<Value> {
    key.settle()?;
    Ok(Value::option(Dict::take(dict)?.get(key)?.cloned()))
}

pub fn dict_insert(key: &mut Value, value: &mut Value, dict: &mut Value) -> Result<Value> {
    key.settle()?;
    let mut dict = Dict::take(dict)?;
    dict.insert(key, std::mem::take(value)).map(|()| dict.into_value())
}

pub fn dict_remove(key: &mut Value, dict: &mut Value) -> Result<Value> {
    key.settle()?;
    let mut dict = Dict::take(dict)?;
    dict.remove(key).map(|()| dict.into_value())
}

pub fn dict_keys(dict: &mut Value) -> Result<Value> {
    Value::list(Dict::take(dict)?.entries()?.into_iter().map(|(key, _)| key.clone()))
}

pub fn dict_values(dict: &mut Value) -> Result<Value> {
    Value::list(Dict::take(dict)?.entries()?.into_iter().map(|(_, value)| value.clone()))
}

pub fn dict_entries(dict: &mut Value) -> Result<Value> {
    let pair = |(key, value): (&Value, &Value)| Value::of(Kind::TUPLE, [key.clone(), value.clone()]);
    Value::list(Dict::take(dict)?.entries()?.into_iter().map(pair))
}

pub fn dict_from_entries(entries: &mut Value) -> Result<Value> {
    let mut dict = Dict::default();
    for entry in entries.items()? {
        interrupt::check()?;
        let (key, value) = entry.as_pair()?;
        dict.insert(key, value.clone())?;
    }
    Ok(dict.into_value())
}

/// The entries `new`, each made from the one of `old` at its position. No two may have one key.
pub fn dict_from_renamed(old: &mut Value, new: &mut Value) -> Result<Value> {
    let dict = dict_from_entries(new)?;
    if Dict::of(&dict)?.len() == new.items()?.len() {
        return Ok(dict);
    }
    let mut sources = FxHashMap::default();
    for (old, new) in old.items()?.zip(new.items()?) {
        let (source, key) = (old.as_pair()?.0.as_text()?, new.as_pair()?.0.as_text()?);
        if let Some(earlier) = sources.insert(key, source) {
            return Err(Stop::failed(format!(
                "`dict_map` gives both {earlier:?} and {source:?} the key {key:?}\n\
                 one would be lost: give them different keys, or keep both with `group_by`"
            )));
        }
    }
    Err(Stop::ill_typed())
}
