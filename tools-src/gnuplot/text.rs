//! Text for gnuplot: the one way to quote it, and a guess at the room that it needs.

use std::fmt::Write;

use rex::prelude::*;

/// A string that gnuplot reads back as `text`, in a command and in a row of data alike.
///
/// Whatever could mean something to it is an octal escape. Those are undone last, after backticks and
/// macros. They have four digits, since gnuplot reads that many after a leading zero.
pub fn quote(field: &str, text: &str) -> Outcome<String> {
    let mut quoted = String::from('"');
    ensure!(
        !text.contains(['\u{fffe}', '\u{ffff}']),
        "{field} holds U+FFFE or U+FFFF, which are not characters"
    );
    for letter in validate::lines(field, text)?.chars() {
        if !letter.is_ascii() || letter.is_ascii_alphanumeric() || " .,:-+_%/()".contains(letter) {
            quoted.push(letter);
        } else {
            let _ = write!(quoted, "\\{:04o}", u32::from(letter));
        }
    }
    Ok(quoted + "\"")
}

/// Mends the quoted text that gnuplot does not escape for SVG: `&#x`, which would become a character, and
/// `]]>`, which would break the file. Each gets one of its signs as a `&#x` reference, which gnuplot lets by.
pub fn escape_for_svg(script: &str) -> String {
    let script = script.replace(r"\0046\0043x", r"\0046\0043x26\0073\0043x");
    script.replace(r"\0135\0135\0076", r"\0135\0135\0046\0043x3e\0073")
}

/// The width of a digit in DejaVu Sans, a wide face, as a fraction of its size.
pub const DIGIT: f64 = 0.64;
/// The distance between lines, likewise.
pub const LINE: f64 = 1.5;

/// Chinese, Japanese and Korean: square letters, with a line break allowed after each.
fn is_square(letter: char) -> bool {
    letter >= '\u{2e80}'
}

/// The likely width of the widest line, as a multiple of the font's size.
pub fn width(text: &str) -> f64 {
    let advance = |letter: char| match letter {
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.0,
        ' ' | 'f' | 'i' | 'j' | 'l' | 'r' | 't' | 'I' | '.' | ',' | ':' | '-' | '(' | ')' => 0.4,
        _ if is_square(letter) => 1.0,
        _ if letter.is_uppercase() => 0.78,
        _ => DIGIT,
    };
    text.lines().map(|line| line.chars().map(advance).sum()).fold(0.0, f64::max)
}

pub fn line_count(text: &str) -> f64 {
    text.split('\n').count() as f64
}

/// Breaks lines that are wider than `room`, between words.
pub fn wrap(text: &str, room: f64) -> String {
    let (mut wrapped, mut used) = (String::new(), 0.0);
    for word in text.split_inclusive(|letter| matches!(letter, ' ' | '\n') || is_square(letter)) {
        let letters = word.trim_end();
        if used > 0.0 && !letters.is_empty() && used + width(letters) > room {
            wrapped.truncate(wrapped.trim_end_matches(' ').len());
            wrapped.push('\n');
            used = 0.0;
        }
        wrapped += word;
        used = if word.ends_with('\n') { 0.0 } else { used + width(word) };
    }
    wrapped
}
