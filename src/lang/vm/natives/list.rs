//! Lists. None of these waits for an item that it only moves.

use crate::value::{Kind, ListBuilder, Result, Value, interrupt, memory};

/// Of any number of arguments.
pub fn list_of(items: &mut [Value]) -> Result<Value> {
    Value::list(items.iter_mut().map(std::mem::take))
}

pub fn list_length(list: &mut Value) -> Result<Value> {
    Ok(Value::count(list.items()?.len()))
}

pub fn list_append(left: &mut Value, right: &mut Value) -> Result<Value> {
    left.append_list(right)
}

pub fn list_room_for(list: &mut Value) -> Result<Value> {
    match list.items()?.len() {
        0 => Ok(Value::EMPTY),
        length => Value::list_with_room(length),
    }
}

pub fn list_take(count: &mut Value, list: &mut Value) -> Result<Value> {
    list.sublist(0, count.as_count()?)
}

/// Readies `list` for being entered at `index`.
///
/// # Safety
/// Nothing may be borrowed from any list.
unsafe fn position(index: &Value, list: &Value) -> Result<usize> {
    let index = index.as_count()?;
    // SAFETY: the caller's promise is the same.
    unsafe { list.prepare_to_index(index) }.map(|()| index)
}

pub fn list_skip(count: &mut Value, list: &mut Value) -> Result<Value> {
    // SAFETY: a native's arguments are registers, and nothing is borrowed from inside one yet.
    let start = unsafe { position(count, list) }?;
    list.sublist(start, usize::MAX)
}

pub fn list_get(index: &mut Value, list: &mut Value) -> Result<Value> {
    // SAFETY: as in `list_skip`.
    let index = unsafe { position(index, list) }?;
    Ok(Value::option(if index < list.items()?.len() { list.item(index)?.cloned() } else { None }))
}

pub fn list_slice(start: &mut Value, end: &mut Value, list: &mut Value) -> Result<Value> {
    // SAFETY: as in `list_skip`.
    let start = unsafe { position(start, list) }?;
    let end = end.as_count()?;
    let fits = start <= end && end <= list.items()?.len();
    Ok(Value::option(fits.then(|| list.sublist(start, end - start)).transpose()?))
}

pub fn list_zip(left: &mut Value, right: &mut Value) -> Result<Value> {
    let pairs = left.items()?.zip(right.items()?);
    memory::check(pairs.len() * 32)?;
    Value::list(pairs.map(|(a, b)| Value::of(Kind::TUPLE, [a.clone(), b.clone()])))
}

pub fn list_unzip(pairs: &mut Value) -> Result<Value> {
    let firsts = Value::try_list(pairs.items()?.map(|pair| Ok(pair.as_pair()?.0.clone())))?;
    let seconds = Value::try_list(pairs.items()?.map(|pair| Ok(pair.as_pair()?.1.clone())))?;
    Ok(Value::of(Kind::TUPLE, [firsts, seconds]))
}

pub fn list_reverse(list: &mut Value) -> Result<Value> {
    Value::list(list.items()?.collect::<Vec<_>>().into_iter().rev().cloned())
}

pub fn list_concat(lists: &mut Value) -> Result<Value> {
    let length = lists.items()?.map(|list| Ok(list.items()?.len())).sum::<Result<_>>()?;
    // Each list is given away below, so others who hold them must not see that.
    if lists.unique_run().is_none() {
        *lists = Value::list(lists.items()?.cloned())?;
    }
    let lists = lists.unique_run().unwrap_or_default();
    if let [only] = lists {
        return Ok(std::mem::take(only));
    }
    let mut all = ListBuilder::with_room(length)?;
    for at in 0..lists.len() {
        interrupt::check()?;
        Value::prefetch_lists(&lists[at..]);
        all.append(std::mem::take(&mut lists[at]))?;
    }
    Ok(all.finish())
}

/// Adds `piece` to some lists that are to be put end to end. A short one that was made just for this joins the last of
/// them, so that its memory serves the next piece while it is still in the processor's cache.
pub fn list_gather(lists: &mut Value, piece: &mut Value) -> Result<Value> {
    // Growing a longer list would copy it more often than the one `list_concat` at the end does.
    const LONGEST: usize = 1024;
    lists.settle()?;
    match lists.unique_run().and_then(<[_]>::last_mut) {
        Some(last)
            if let (Ok(before), Ok(added)) = (last.items(), piece.items())
                && before.len() + added.len() <= LONGEST
                && piece.references() <= 1 =>
        {
            *last = last.append_list(piece)?;
        }
        _ => lists.push(std::mem::take(piece))?,
    }
    Ok(std::mem::take(lists))
}

pub fn list_repeat(count: &mut Value, item: &mut Value) -> Result<Value> {
    Value::list(std::iter::repeat_n(item.clone(), count.as_count()?))
}

fn trues(verdicts: &[Value]) -> Result<usize> {
    verdicts.iter().map(|it| Ok(usize::from(it.as_bool()?))).sum()
}

pub fn list_trues(verdicts: &mut Value) -> Result<Value> {
    trues(&verdicts.item_slice()?).map(Value::count)
}

pub fn list_select(verdicts: &mut Value, list: &mut Value) -> Result<Value> {
    let verdicts = verdicts.item_slice()?;
    let mut kept = ListBuilder::with_room(trues(&verdicts)?)?;
    for (verdict, item) in verdicts.iter().zip(list.items()?) {
        if verdict.as_bool()? {
            kept.push(item.clone());
        }
    }
    Ok(kept.finish())
}

pub fn list_split(verdicts: &mut Value, list: &mut Value) -> Result<Value> {
    let verdicts = verdicts.item_slice()?;
    let passing = trues(&verdicts)?;
    let mut sides = [ListBuilder::with_room(passing)?, ListBuilder::with_room(verdicts.len() - passing)?];
    for (verdict, item) in verdicts.iter().zip(list.items()?) {
        sides[usize::from(!verdict.as_bool()?)].push(item.clone());
    }
    Ok(Value::of(Kind::TUPLE, sides.map(ListBuilder::finish)))
}

pub fn list_somes(options: &mut Value) -> Result<Value> {
    let somes =
        options.items()?.filter_map(|option| option.as_option().transpose()).collect::<Result<Vec<_>>>()?;
    Value::list(somes.into_iter().cloned())
}

pub fn range(_: &mut Value, start: &mut Value, end: &mut Value) -> Result<Value> {
    let (start, end) = (start.as_integer()?, end.as_integer()?);
    let length = usize::try_from((end - start).max(0)).unwrap_or(usize::MAX);
    Value::list((0..length).map(|offset| Value::integer(start + offset as i128)))
}
