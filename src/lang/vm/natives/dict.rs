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

pub fn dict_has(key: &mut Value, dict: &mut Value) -> Result<Value> {
    key.settle()?;
    Ok(Value::bool(Dict::take(dict)?.get(key)?.is_some()))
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
    Value::try_list(Dict::take(dict)?.entries()?.map(|(key, _)| key.to_value()))
}

pub fn dict_values(dict: &mut Value) -> Result<Value> {
    Value::list(Dict::take(dict)?.entries()?.map(|(_, value)| value.clone()))
}

pub fn dict_entries(dict: &mut Value) -> Result<Value> {
    let pair = |key: Value, value: &Value| Value::of(Kind::TUPLE, [key, value.clone()]);
    Value::try_list(Dict::take(dict)?.entries()?.map(|(key, value)| Ok(pair(key.to_value()?, value))))
}

pub fn dict_of_entries(entries: &mut Value) -> Result<Value> {
    let mut dict = Dict::default();
    let mut coming = entries.settled()?.run().iter();
    for entry in entries.items()? {
        interrupt::check()?;
        coming.next();
        if Dict::is_large(dict.as_value()) {
            Dict::look_ahead(dict.as_value(), coming.as_slice(), None);
        }
        let (key, value) = entry.as_pair()?;
        dict.insert(key, value.clone())?;
    }
    Ok(dict.into_value())
}

/// The first key whose value a later entry replaces with another.
pub fn overridden_key(entries: &mut Value) -> Result<Value> {
    let mut latest = FxHashMap::default();
    for entry in entries.items()? {
        let (key, value) = entry.as_pair()?;
        if let Some(earlier) = latest.insert(key.as_text()?, value)
            && !is_plainly_equal(earlier, value)?
        {
            return Ok(Value::option(Some(key.clone())));
        }
    }
    Ok(Value::NONE)
}

/// Compares values of any one type, part by part. It gives false if they have too many parts.
fn is_plainly_equal(a: &Value, b: &Value) -> Result<bool> {
    fn parts(value: &Value) -> Vec<&Value> {
        value.items().map_or_else(|_| value.slots().iter().collect(), Iterator::collect)
    }
    let mut unvisited = vec![(a, b)];
    for _ in 0..1000 {
        let Some((a, b)) = unvisited.pop() else { return Ok(true) };
        let (a, b) = (a.settled()?, b.settled()?);
        let is_equal = match (a.kind(), b.kind()) {
            _ if a.identity() == b.identity() => true,
            (None, _) | (_, None) => false,
            (Some(Kind::TEXT | Kind::TEXT_VIEW), _) => a.as_text().ok() == b.as_text().ok(),
            (own, other) => {
                let (left, right) = (parts(a), parts(b));
                let is_alike = left.len() == right.len() && (own == other || a.items().is_ok());
                unvisited.extend(left.into_iter().zip(right));
                is_alike
            }
        };
        if !is_equal {
            break;
        }
    }
    Ok(false)
}

/// The entries `new`, each made from the one of `old` at its position. No two may have one key.
pub fn dict_from_renamed(old: &mut Value, new: &mut Value) -> Result<Value> {
    let dict = dict_of_entries(new)?;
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
