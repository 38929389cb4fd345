//! How a workflow's strings become arguments, so that none is read as an escape or a file's name.

use std::fmt::Display;

use rex::prelude::*;

/// Spells text for an option that expands `%w`, `\n`, `&lt;` and `@file`, and drops leading space.
pub fn literal(text: &str) -> String {
    let mut spelled = String::new();
    for (index, character) in text.char_indices() {
        // A backslash before a line break would remove it.
        match character {
            '\n' => spelled.push_str(r"\n"),
            '\r' => spelled.push_str(r"\r"),
            '\\' | '%' | '&' | '@' => spelled.extend(['\\', character]),
            _ if index == 0 && (character.is_whitespace() || character == '-') => {
                spelled.extend(['\\', character])
            }
            _ => spelled.push(character),
        }
    }
    spelled
}

/// Checks a number, keyword or geometry. A `%` is a percent sign only after a number.
pub fn value<'a>(field: &str, text: &'a str) -> Outcome<&'a str> {
    validate::word(field, finite(field, text)?, " \n.,:;+-*/=%!<>^~@#()")?;
    let after_number = |(at, _)| text[..at].ends_with(|it: char| it.is_ascii_digit() || it == '.');
    let is_plain = text.match_indices('%').all(after_number) && !text.trim_start().starts_with('@');
    ensure!(is_plain, "{field} may hold `%` and `@` only after a number, and is {text:?}");
    Ok(text)
}

/// Checks numbers that have been spelled already.
pub fn finite<'a>(field: &str, text: &'a str) -> Outcome<&'a str> {
    ensure!(!text.contains("NaN") && !text.contains("inf"), "{field} must be finite, and is {text:?}");
    Ok(text)
}

pub fn joined(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A square matrix, given row by row.
pub fn matrix(field: &str, values: &[f64], largest: usize) -> Outcome<String> {
    let (count, side) = (values.len(), values.len().isqrt());
    ensure!(count > 0 && side * side == count, "{field} must be square, and has {count} numbers");
    ensure!(side <= largest, "{field} may have at most {largest} rows, and has {side}");
    Ok(format!("{side}x{side}:{}", joined(values, ",")))
}
