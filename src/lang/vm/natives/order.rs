//! Sorting, and finding repeats, for the types whose order the machine knows by itself.

use super::{primitive, tuple_parts};
use crate::host::Primitive;
use crate::value::{Result, Text, TextKey, Value, interrupt, memory};
use crate::vm::arithmetic::unordered;

/// The positions of some keys in a stable ascending order, each with whether its key equals the one before.
type Order = Vec<(usize, bool)>;

fn is_number(ty: Primitive) -> bool {
    ty.is_integer() || ty.is_float() || ty == Primitive::Char
}

/// A word that is in the same order as the number.
#[inline]
fn number_key(ty: Primitive, number: &Value) -> Result<u64> {
    let signed = match ty {
        Primitive::U64 => return Ok(number.as_integer()? as u64),
        Primitive::F32 | Primitive::F64 => match number.as_float()? {
            float if float.is_nan() => return Err(unordered()),
            // As an integer, a magnitude's bits are in the same order as the magnitude.
            float => float.abs().to_bits() as i64 * if float < 0.0 { -1 } else { 1 },
        },
        _ => number.as_integer()? as i64,
    };
    Ok(signed.abs_diff(i64::MIN))
}

fn order_by<K: Ord>(keys: impl ExactSizeIterator<Item = Result<K>>) -> Result<Order> {
    memory::check(keys.len() * (size_of::<K>() + 32))?;
    let mut keyed = Vec::with_capacity(keys.len());
    for (at, key) in keys.enumerate() {
        keyed.push((key?, at));
    }
    interrupt::sort(&mut keyed, Ord::cmp)?;
    Ok((0..keyed.len()).map(|at| (keyed[at].1, at > 0 && keyed[at - 1].0 == keyed[at].0)).collect())
}

/// Each part of each tuple as a word that is in the same order. A string's is its rank among the others.
fn order_of_tuples(types: &[Primitive], tuples: &Value) -> Result<Option<Order>> {
    let (width, count) = (types.len(), tuples.items()?.len());
    memory::check(8 * width * count)?;
    let mut words = vec![0; width * count];
    for (column, ty) in types.iter().enumerate() {
        let parts = tuples.items()?.map(|tuple| Ok(&tuple.settled()?.slots()[column]));
        if *ty == Primitive::String {
            let mut rank = 0;
            for (row, repeats) in order_by(parts.map(|part| TextKey::of(part?)))? {
                if !repeats {
                    rank += 1;
                }
                words[row * width + column] = rank;
            }
        } else if is_number(*ty) {
            for (row, part) in parts.enumerate() {
                words[row * width + column] = number_key(*ty, part?)?;
            }
        } else {
            return Ok(None);
        }
    }
    // Most comparisons end in the first two words, so those are kept at hand.
    order_by(words.chunks(width).map(|row| Ok((row[0], row[1], &row[2..])))).map(Some)
}

/// `None` for keys that only the program's own `cmp` can order.
fn order(ty: &Value, keys: &Value) -> Result<Option<Order>> {
    let items = keys.items()?;
    match (primitive(ty), &tuple_parts(ty)[..]) {
        (Some(Primitive::String), _) => order_by(items.map(TextKey::of)).map(Some),
        (Some(ty), _) if is_number(ty) => order_by(items.map(|key| number_key(ty, key))).map(Some),
        // `cmp` reads a later part only after a tie, so a NaN or an unfinished call there may do no harm.
        (_, types @ [_, _, ..]) => Ok(order_of_tuples(types, keys).ok().flatten()),
        _ => Ok(None),
    }
}

pub fn sorted_by_primitive(ty: &mut Value, keys: &mut Value, list: &mut Value) -> Result<Value> {
    let (order, items) = (order(ty, keys)?, list.items()?.collect::<Vec<_>>());
    let sorted = order.map(|order| Value::list(order.into_iter().map(|(at, _)| items[at].clone())));
    Ok(Value::option(sorted.transpose()?))
}

/// For each item, whether no earlier one equals it.
pub fn first_of_each(ty: &mut Value, list: &mut Value) -> Result<Value> {
    if primitive(ty) == Some(Primitive::String) {
        memory::check(48 * list.items()?.len())?;
        let mut seen = std::collections::HashSet::with_hasher(foldhash::fast::FixedState::default());
        let is_first = list.items()?.map(|item| Ok(Value::bool(seen.insert(Text(item.as_text()?)))));
        return Ok(Value::option(Some(Value::try_list(is_first)?)));
    }
    // A NaN has no place in an order, but it does have equality.
    let has_nan = primitive(ty).is_some_and(Primitive::is_float)
        && list.items()?.any(|it| it.as_float().is_ok_and(f64::is_nan));
    let Some(order) = (if has_nan { None } else { order(ty, list)? }) else { return Ok(Value::NONE) };
    let mut is_first = vec![false; order.len()];
    order.into_iter().for_each(|(at, repeats)| is_first[at] = !repeats);
    Ok(Value::option(Some(Value::list(is_first.into_iter().map(Value::bool))?)))
}
