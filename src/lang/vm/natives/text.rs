//! Strings. Positions count characters.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::primitive;
use crate::host::{Data, Primitive};
use crate::value::{ListBuilder, Result, Stop, Value, interrupt};
use crate::vm::convert::{primitive_data, primitive_value};

/// Of any number of arguments.
pub fn append_texts(texts: &mut [Value]) -> Result<Value> {
    let (first, more) = texts.split_first_mut().ok_or_else(Stop::ill_typed)?;
    let joined = first.append_texts(more)?;
    texts.iter_mut().for_each(Value::release);
    Ok(joined)
}

pub fn string_length(text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    Ok(Value::count(if is_ascii { text.len() } else { text.chars().count() }))
}

/// `text` split before the character at `position`, which may be its end.
fn split_at(text: &str, is_ascii: bool, position: usize) -> Option<(&str, &str)> {
    let mut rest = text.chars();
    if is_ascii || position == 0 {
        return text.split_at_checked(position);
    }
    rest.nth(position - 1).map(|_| text.split_at(text.len() - rest.as_str().len()))
}

pub fn string_get(position: &mut Value, text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    let found = split_at(text, is_ascii, position.as_count()?).and_then(|(_, rest)| rest.chars().next());
    Ok(Value::option(found.map(|character| Value::small(character as i64))))
}

pub fn string_slice(start: &mut Value, end: &mut Value, text: &mut Value) -> Result<Value> {
    let (start, end, (text, is_ascii)) = (start.as_count()?, end.as_count()?, text.text_and_ascii()?);
    let part = split_at(text, is_ascii, start)
        .and_then(|(_, rest)| split_at(rest, is_ascii, end.checked_sub(start)?));
    Ok(Value::option(part.map(|(part, _)| Value::text(part)).transpose()?))
}

pub fn string_contains(part: &mut Value, text: &mut Value) -> Result<Value> {
    Ok(Value::bool(text.as_text()?.contains(part.as_text()?)))
}

pub fn string_starts_with(part: &mut Value, text: &mut Value) -> Result<Value> {
    Ok(Value::bool(text.as_text()?.starts_with(part.as_text()?)))
}

pub fn string_ends_with(part: &mut Value, text: &mut Value) -> Result<Value> {
    Ok(Value::bool(text.as_text()?.ends_with(part.as_text()?)))
}

pub fn string_find(part: &mut Value, text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    let found = memchr::memmem::find(text.as_bytes(), part.as_text()?.as_bytes());
    Ok(Value::option(found.map(|at| Value::count(if is_ascii { at } else { text[..at].chars().count() }))))
}

/// The pieces of `text` between separators of one byte.
#[inline]
fn pieces(text: &str, separator: u8) -> impl Iterator<Item = &str> + Clone {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        // The general search takes longer to set up than a short text takes to scan.
        let end = match rest? {
            short if short.len() < 16 => short.bytes().position(|byte| byte == separator),
            long => memchr::memchr(separator, long.as_bytes()),
        };
        let piece = end.map_or(rest, |end| rest?.get(..end));
        rest = end.and_then(|end| rest?.get(end + 1..));
        piece
    })
}

pub fn text_list<'a>(pieces: impl Iterator<Item = &'a str>, is_ascii: bool) -> Result<Value> {
    let mut list = Value::EMPTY;
    for piece in pieces {
        interrupt::check()?;
        list.push(Value::text_part(piece, is_ascii)?)?;
    }
    Ok(list)
}

pub fn string_split(separator: &mut Value, text: &mut Value) -> Result<Value> {
    let (separator, (text, is_ascii)) = (separator.as_text()?, text.text_and_ascii()?);
    let [byte] = *separator.as_bytes() else { return text_list(text.split(separator), is_ascii) };
    let mut list = ListBuilder::with_room(1 + memchr::memchr_iter(byte, text.as_bytes()).count())?;
    for piece in pieces(text, byte) {
        list.push(Value::text_part(piece, is_ascii)?);
    }
    Ok(list.finish())
}

fn join<'a>(separator: &'a str, pieces: impl Iterator<Item = &'a str> + Clone) -> Result<Value> {
    let length = pieces.clone().fold(0usize, |sum, it| sum.saturating_add(it.len() + separator.len()));
    let mut before = "";
    let parts = pieces.flat_map(move |piece| [std::mem::replace(&mut before, separator), piece]);
    Value::joined(parts, length.saturating_sub(separator.len()))
}

pub fn string_join(separator: &mut Value, list: &mut Value) -> Result<Value> {
    let (gap, items) = (separator.text_bytes()?, list.item_slice()?);
    let Some((first, more)) = items.split_first() else { return Value::text("") };
    let mut length = first.text_bytes()?;
    for item in more {
        length = length.saturating_add(gap + item.text_bytes()?);
    }
    Value::concatenated(first, Some(separator), more, length, length)
}

pub fn string_replace(old: &mut Value, new: &mut Value, text: &mut Value) -> Result<Value> {
    let (old, new, whole) = (old.as_text()?, new.as_text()?, text.as_text()?);
    match *old.as_bytes() {
        [byte] if memchr::memchr(byte, whole.as_bytes()).is_none() => Ok(text.clone()),
        [byte] => join(new, pieces(whole, byte)),
        _ => join(new, whole.split(old)),
    }
}

/// `text` itself if `part` is all of it.
fn part_of(text: &Value, part: fn(&str) -> &str) -> Result<Value> {
    let (whole, is_ascii) = text.text_and_ascii()?;
    let part = part(whole);
    if part.len() == whole.len() { Ok(text.clone()) } else { Value::text_part(part, is_ascii) }
}

pub fn string_trim(text: &mut Value) -> Result<Value> {
    part_of(text, str::trim)
}

pub fn string_trim_start(text: &mut Value) -> Result<Value> {
    part_of(text, str::trim_start)
}

pub fn string_trim_end(text: &mut Value) -> Result<Value> {
    part_of(text, str::trim_end)
}

/// With the case changed of each letter, which in ASCII are the 26 from `first` on.
#[inline(always)]
fn recased(text: &Value, first: u8, unicode: fn(&str) -> String) -> Result<Value> {
    if text.as_small().is_some() {
        // No byte has its top bit set, so adding sets it in just those that reach a bound. The length reaches none.
        let word = text.identity() as u64;
        let reaching =
            |bound: u8| (word + u64::from_ne_bytes([0x80 - bound; 8])) & u64::from_ne_bytes([0x80; 8]);
        let letters = reaching(first) ^ reaching(first + 26);
        return Ok(Value::small((word ^ letters >> 2) as i64 >> 1));
    }
    match text.text_and_ascii()? {
        (whole, true) if !whole.bytes().any(|byte| (first..first + 26).contains(&byte)) => Ok(text.clone()),
        (whole, true) if whole.len() >= 8 => {
            let mut copy = Value::text_part(whole, true)?;
            copy.text_map_ascii(|byte| if (first..first + 26).contains(&byte) { byte ^ 0x20 } else { byte });
            Ok(copy)
        }
        (whole, _) => Value::text(&unicode(whole)),
    }
}

pub fn string_to_lower(text: &mut Value) -> Result<Value> {
    recased(text, b'A', str::to_lowercase)
}

pub fn string_to_upper(text: &mut Value) -> Result<Value> {
    recased(text, b'a', str::to_uppercase)
}

pub fn string_to_chars(text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    if is_ascii {
        return Value::list(text.bytes().map(|byte| Value::small(byte.into())));
    }
    let mut list = ListBuilder::with_room(text.chars().count())?;
    text.chars().for_each(|character| list.push(Value::small(character as i64)));
    Ok(list.finish())
}

pub fn chars_to_string(list: &mut Value) -> Result<Value> {
    let items = list.items()?;
    if items.len() < 8 {
        // An unfinished character is no small integer, and takes the long way.
        let add = |(word, count, seen): (i64, i64, i64), item: &Value| {
            let code = item.as_small().unwrap_or(0x80);
            (word | code << (8 * count), count + 1, seen | code)
        };
        if let (word, count, ..0x80) = items.clone().fold((0, 0, 0), add) {
            return Ok(Value::packed(word, count));
        }
    }
    Value::text(&items.map(Value::as_char).collect::<Result<String>>()?)
}

pub fn string_to_utf8(text: &mut Value) -> Result<Value> {
    Value::list(text.as_text()?.bytes().map(|byte| Value::small(byte.into())))
}

pub fn utf8_to_string(list: &mut Value) -> Result<Value> {
    let bytes = list.items()?.map(|byte| Ok(byte.as_integer()? as u8)).collect::<Result<Vec<_>>>()?;
    Ok(Value::option(str::from_utf8(&bytes).ok().map(Value::text).transpose()?))
}

pub fn lines(text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    text_list(text.trim_start_matches('\u{feff}').lines(), is_ascii)
}

pub fn words(text: &mut Value) -> Result<Value> {
    let (text, is_ascii) = text.text_and_ascii()?;
    // Unicode counts a vertical tab as white space, and Rust's ASCII functions do not.
    if is_ascii && memchr::memchr(0x0b, text.as_bytes()).is_none() {
        return text_list(text.split_ascii_whitespace(), true);
    }
    text_list(text.split_whitespace(), is_ascii)
}

/// A number of up to seven digits, written straight into the word of a short string.
#[inline]
fn few_digits(mut number: u32) -> Value {
    let (mut word, mut count) = (0, 0);
    while number > 0 || count == 0 {
        (word, count) = (word << 8 | i64::from(b'0' + (number % 10) as u8), count + 1);
        number /= 10;
    }
    Value::packed(word, count)
}

pub fn encode_url_path(path: &mut Value) -> Result<Value> {
    // All but the slash and what RFC 3986 calls unreserved.
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let pieces = utf8_percent_encode(path.as_text()?, ENCODED);
    Value::joined(pieces.clone(), pieces.map(str::len).sum())
}

pub fn show_primitive(ty: &mut Value, value: &mut Value) -> Result<Value> {
    let primitive = primitive(ty).ok_or_else(Stop::ill_typed)?;
    match value.as_small() {
        Some(small @ 0..10_000_000) if primitive.is_integer() => Ok(few_digits(small as u32)),
        Some(small) if primitive.is_integer() => Value::text(itoa::Buffer::new().format(small)),
        _ => Value::text(&primitive_data(value, primitive)?.to_text().ok_or_else(Stop::ill_typed)?),
    }
}

pub fn parse_primitive(ty: &mut Value, text: &mut Value) -> Result<Value> {
    let primitive = primitive(ty).ok_or_else(Stop::ill_typed)?;
    // A few digits are the usual case, and a small integer of any type but the narrowest.
    if let (Some(digits), Primitive::I32 | Primitive::I64 | Primitive::U32 | Primitive::U64) =
        (text.small_text(), primitive)
        && let Ok(number) = digits.parse::<u32>()
    {
        return Ok(Value::option(Some(Value::small(number.into()))));
    }
    let data = Data::parse(primitive, text.as_text()?);
    Ok(Value::option(data.map_or(Ok(None), |data| primitive_value(&data, primitive))?))
}

pub fn fail(message: &mut Value) -> Result<Value> {
    const LONGEST: usize = 4000;
    let message = message.as_text()?;
    let shown = &message[..message.floor_char_boundary(LONGEST)];
    Err(Stop::failed(format!("{shown}{}", if shown.len() < message.len() { "..." } else { "" })))
}
