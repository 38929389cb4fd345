//! Quoting for the DOT language.

use rex::prelude::*;

/// Graphviz's scanner fails on a token of 16 KiB, so a longer string is written in pieces.
const LONGEST_PIECE: usize = 8000;

/// A string that Graphviz draws exactly as `text`.
pub fn text(field: &str, text: &str) -> Outcome<String> {
    quoted(field, &escaped(text))
}

/// The name of a node, a subgraph or a graph, which is drawn as `name`. Different names stay different.
pub fn id(name: &str) -> Outcome<String> {
    let name = escaped(name);
    // Graphviz takes a name that begins with `%` for one of its own, and replaces it.
    quoted("a key or id", &name.strip_prefix('%').map(|rest| format!("&#37;{rest}")).unwrap_or(name))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '\\' => escaped += r"\\",
            '\n' => escaped += r"\n",
            '&' if is_entity(&text[at + 1..]) => escaped += "&amp;",
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Whether what follows an `&` would make an entity of it, such as `&lt;` or `&#38;`.
fn is_entity(rest: &str) -> bool {
    rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '#').starts_with(';')
}

/// A string in which Graphviz's own escapes keep their meaning, but which nothing in `value` can end.
pub fn quoted(field: &str, value: &str) -> Outcome<String> {
    validate::printable(field, value, "\t\n\r")?;
    let (mut quoted, mut piece_start) = (String::from('"'), 0);
    let mut characters = value.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted += "\\\"",
            // With nothing of its own to escape, a backslash would take the quote or the line break after it.
            '\\' => {
                quoted.extend(['\\', characters.next_if(|next| !matches!(next, '"' | '\n')).unwrap_or('\\')])
            }
            _ => quoted.push(character),
        }
        if quoted.len() - piece_start > LONGEST_PIECE {
            quoted += "\" + \"";
            piece_start = quoted.len();
        }
    }
    Ok(quoted + "\"")
}

/// An HTML-like string. The scanner finds its end by counting angle brackets, whatever stands round them.
pub fn html(field: &str, markup: &str) -> Outcome<String> {
    validate::printable(field, markup, "\t\n\r")?;
    let (mut depth, mut quote, mut in_comment) = (0_i64, None, false);
    for (at, character) in markup.char_indices() {
        match character {
            '<' => {
                in_comment |= depth == 0 && markup[at..].starts_with("<!--");
                depth += 1;
            }
            '>' => depth -= 1,
            '"' | '\'' if depth > 0 && !in_comment => {
                quote = if quote == Some(character) { None } else { quote.or(Some(character)) };
            }
            _ => {}
        }
        in_comment &= depth > 0;
        ensure!(depth >= 0, "{field} has a `>` that closes nothing: write `&gt;`");
        ensure!(depth > 0 || quote.is_none(), "{field} has a tag whose quotes do not pair up");
    }
    ensure!(depth == 0, "{field} has a `<` that is never closed: write `&lt;`");
    // Graphviz keeps one copy of equal strings, and with it whether they are HTML. A line break draws
    // nothing here, and is never left in escaped text.
    Ok(format!("<{markup}\n>"))
}

/// A string that Graphviz copies, as it is, into an attribute of an SVG file.
pub fn xml(field: &str, text: &str) -> Outcome<String> {
    let entity = |it: char| if "\"<>&\\".contains(it) { format!("&#{};", u32::from(it)) } else { it.into() };
    quoted(field, &text.chars().map(entity).collect::<String>())
}
