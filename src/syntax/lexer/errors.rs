//! What to say of text that makes no token.

use super::{Lexer, line_length};
use crate::{Span, SyntaxError};

/// What is wrong with a `Stray` or `Unclosed` token, whose `text` begins at the address `start`.
#[cold]
pub fn explain(text: &str, start: u32) -> SyntaxError {
    let error = |offset: usize, length: usize, message: &str| {
        let start = start + offset as u32;
        SyntaxError::new(Span { start, end: start + length as u32 }, message)
    };
    match text.chars().next().unwrap_or_default() {
        '/' => error(0, 2, "this comment is never closed").help("end it with `*/`"),
        '*' => error(0, 2, "`*/` closes no comment").help("comments do not nest"),
        '\'' => error(0, 1, "this character is never closed"),
        '"' => match Lexer::run(text, 0, false, None).open.iter().find_map(|string| string.insertion) {
            Some(offset) => error(offset, 2, "this `\\{` is never closed")
                .help("end it with `}`, or write `\\\\{` for a backslash and a brace"),
            None if text.starts_with("\"\"\"") => error(0, 3, "this string is never closed"),
            None => error(0, 1, "this string is never closed"),
        },
        stray => {
            let message = format!("unexpected character {stray:?} (U+{:04X})", stray as u32);
            error(0, stray.len_utf8(), &message).help(advice(stray))
        }
    }
}

fn advice(stray: char) -> Option<&'static str> {
    Some(match stray {
        '!' => "write `not x`",
        '#' => "a comment begins with `//`",
        '“' | '”' | '‘' | '’' | '`' => "strings take straight double quotes: \"text\"",
        '\0' => "save the file as UTF-8",
        _ if stray.is_whitespace() => "replace it with an ordinary space",
        _ if stray.is_alphabetic() => "names are made of ASCII letters, digits and `_`",
        _ => return None,
    })
}

/// A stray character takes with it the comment or string that it would begin in another language.
#[cold]
pub fn stray_length(rest: &str) -> usize {
    let stray = rest.chars().next().unwrap_or_default();
    let closer = match stray {
        '#' => return line_length(rest),
        '“' => '”',
        '‘' => '’',
        '`' => '`',
        _ => return stray.len_utf8(),
    };
    let after = &rest[stray.len_utf8()..];
    match after.find([closer, stray, '\n']) {
        Some(inside) if after[inside..].starts_with(closer) => stray.len_utf8() + inside + closer.len_utf8(),
        _ => stray.len_utf8(),
    }
}
