//! Checks of a request. Each names the field in its refusal, and gives the value back for use.

use std::fmt::{Debug, Display};
use std::ops::RangeBounds;

use super::Outcome;
use crate::ensure;

pub fn finite(field: &str, value: f64) -> Outcome<f64> {
    ensure!(value.is_finite(), "{field} must be a finite number, and is {value}");
    Ok(value)
}

/// Finite and above 0.
pub fn positive(field: &str, value: f64) -> Outcome<f64> {
    ensure!(value.is_finite() && value > 0.0, "{field} must be a finite number above 0, and is {value}");
    Ok(value)
}

pub fn nonzero(field: &str, count: u64) -> Outcome<u64> {
    ensure!(count > 0, "{field} must be at least 1");
    Ok(count)
}

pub fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: impl RangeBounds<T> + Debug,
) -> Outcome<T> {
    ensure!(range.contains(&value), "{field} must be in the range {range:?}, and is {value}");
    Ok(value)
}

pub fn nonempty<'a, T>(field: &str, items: &'a [T]) -> Outcome<&'a [T]> {
    ensure!(!items.is_empty(), "{field} must not be empty");
    Ok(items)
}

/// One or more ASCII letters, digits and characters of `others`.
pub fn word<'a>(field: &str, text: &'a str, others: &str) -> Outcome<&'a str> {
    made_of(field, text, "ASCII letters, digits", char::is_ascii_alphanumeric, others)
}

/// One or more digits and characters of `others`.
pub fn digits<'a>(field: &str, text: &'a str, others: &str) -> Outcome<&'a str> {
    made_of(field, text, "digits", char::is_ascii_digit, others)
}

fn made_of<'a>(
    field: &str,
    text: &'a str,
    class: &str,
    is: fn(&char) -> bool,
    others: &str,
) -> Outcome<&'a str> {
    nonempty(field, text.as_bytes())?;
    let others_named = if others.is_empty() { String::new() } else { format!(" and any of `{others}`") };
    let fits = text.chars().all(|it| is(&it) || others.contains(it));
    ensure!(fits, "{field} may hold only {class}{others_named}, and is {text:?}");
    Ok(text)
}

/// Text with no control characters but those in `allowed`.
pub fn printable<'a>(field: &str, text: &'a str, allowed: &str) -> Outcome<&'a str> {
    let control = text.chars().find(|it| it.is_control() && !allowed.contains(*it));
    ensure!(control.is_none(), "{field} holds the control character {:?}", control.unwrap_or_default());
    Ok(text)
}

/// Text to draw: `printable` but for tabs and line breaks, of which CRLF becomes LF.
pub fn lines(field: &str, text: &str) -> Outcome<String> {
    let text = text.replace("\r\n", "\n");
    printable(field, &text, "\t\n")?;
    Ok(text)
}

/// Text that stands as an argument of its own, where a program could take it for an option or an `@file`.
pub fn operand<'a>(field: &str, text: &'a str) -> Outcome<&'a str> {
    ensure!(!text.starts_with(['-', '@']), "{field} must not begin with `-` or `@`, and is {text:?}");
    Ok(text)
}
