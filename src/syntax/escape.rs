//! The escapes of string and character literals.

use std::borrow::Cow;
use std::ops::Range;

/// The text that the inside of a literal stands for, or the place of a bad escape and what is wrong.
pub fn unescape(raw: &str) -> Result<Cow<'_, str>, (Range<usize>, &'static str)> {
    if !raw.contains(['\\', '\r']) {
        return Ok(Cow::Borrowed(raw));
    }
    let (mut text, mut rest) = (String::with_capacity(raw.len()), raw);
    while let Some((plain, after)) = rest.split_once('\\') {
        text.push_str(&with_line_feeds(plain));
        let start = raw.len() - after.len() - 1;
        let (length, meaning) = escape(after);
        text.extend(meaning.map_err(|fault| (start..start + 1 + length, fault))?);
        rest = &after[length..];
    }
    Ok(Cow::Owned(text + &with_line_feeds(rest)))
}

/// The text that a piece of a `"""` string stands for.
pub fn unescape_block(raw: &str) -> String {
    with_line_feeds(raw).replace(r"\\{", r"\{")
}

/// Every line end becomes LF, so that a program means the same whichever editor saved it.
fn with_line_feeds(raw: &str) -> String {
    raw.replace("\r\n", "\n").replace('\r', "\n")
}

/// How much of what follows a backslash belongs to it, and the character that it means.
fn escape(text: &str) -> (usize, Result<Option<char>, &'static str>) {
    let first = text.chars().next().unwrap_or_default();
    let character = match first {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        '\\' | '\'' | '"' | '?' => first,
        '\n' | '\r' => return (if text.starts_with("\r\n") { 2 } else { 1 }, Ok(None)),
        '0'..='7' => return code_point(text, 0, 8, 1..=3),
        'x' => return code_point(text, 1, 16, 1..=usize::MAX),
        'u' => return code_point(text, 1, 16, 4..=4),
        'U' => return code_point(text, 1, 16, 8..=8),
        _ => return (first.len_utf8().min(text.len()), Err("unknown escape; a backslash is written `\\\\`")),
    };
    (1, Ok(Some(character)))
}

fn code_point(
    text: &str,
    start: usize,
    radix: u32,
    digits: std::ops::RangeInclusive<usize>,
) -> (usize, Result<Option<char>, &'static str>) {
    let count = text[start..].chars().take(*digits.end()).take_while(|it| it.is_digit(radix)).count();
    let character = u32::from_str_radix(&text[start..start + count], radix).ok().and_then(char::from_u32);
    let meaning = match character {
        _ if count < *digits.start() => Err("too few hex digits: write `\\xH`, `\\uHHHH` or `\\UHHHHHHHH`"),
        None => Err("this escape is not a Unicode scalar value"),
        some => Ok(some),
    };
    (start + count, meaning)
}
