//! Text that a spreadsheet would run as a formula is written with a `'` before it, and read without.

/// Where a cell may begin. A spreadsheet that expects another separator splits inside our quotes.
const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

/// A lone sign, such as a DNA strand, and a plain number are safe, and programs need them as they are.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(|it: char| it.is_whitespace() || it == '\'' || it == '"');
    match text.strip_prefix(['+', '-', '＋', '－']) {
        Some(rest) => !rest.bytes().all(|it| it.is_ascii_digit() || it == b'.'),
        None => text.starts_with(['=', '@', '＝', '＠']),
    }
}

pub fn disarm(text: &str) -> String {
    text.split_inclusive(BREAKS).flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}

pub fn restore(text: &str) -> String {
    let parts = text.split_inclusive(BREAKS);
    parts.map(|part| part.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(part)).collect()
}

/// In quotes, such text has one `'` more than it means. That tells `Some ""` from `None`.
pub fn is_only_guards(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it == b'\'')
}
