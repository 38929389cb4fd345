//! Code at the cursor is seldom whole. This makes enough of it whole for the checker to say what belongs there.

use rex_syntax::{NodeKind, Span, Token, Tree};

use crate::features::cursor::{code_after, code_before, nodes_around, token_at};
use crate::snapshot::Snapshot;

/// Whether the cursor is in a comment, or in the text of a string.
pub fn is_in_prose(tree: &Tree, offset: u32) -> bool {
    match offset.checked_sub(1).and_then(|before| token_at(tree, before)) {
        Some((Token::Comment, span)) => offset < span.end || !tree.text(span).starts_with("/*"),
        Some((Token::String | Token::Char, span)) => offset < span.end,
        Some((Token::Unclosed, span)) => open_insertion(tree.text(Span { end: offset, ..span })).is_none(),
        Some((token, _)) => matches!(token, Token::Text | Token::OpenQuote | Token::CloseInsertion),
        None => false,
    }
}

/// If the start of a string ends inside a `\{`, the quotes that would close it.
fn open_insertion(start: &str) -> Option<&'static str> {
    let (_, code) = start.rsplit_once("\\{").filter(|_| start.starts_with('"'))?;
    (!code.contains('}')).then_some(if start.starts_with("\"\"\"") { "\"\"\"" } else { "\"" })
}

/// The text with a name at the cursor, and with what the parser needs after it. `None` if it has both.
pub fn repair(file: &Snapshot, word: Span) -> Option<String> {
    let (tree, text) = (file.tree(), file.text.slice(word));
    let mut addition = String::from(if text.is_empty() || rex_syntax::is_reserved(text) { "x_" } else { "" });
    let line = file.text.line_around(word.start);
    let (before, after) = (
        file.text.slice(Span { end: word.start, ..line }),
        file.text.slice(Span { start: word.end, ..line }),
    );
    let lacks_arrow = before.rsplit_once("case ").is_some_and(|(_, pattern)| !pattern.contains("->"))
        && !after.contains("->");
    let next = code_after(tree, word.end);
    match code_before(tree, word.start).next() {
        Some((Token::Unclosed, span)) if span.end >= word.start => {
            let quotes = open_insertion(tree.text(Span { end: word.start, ..span }))?;
            addition += if after.starts_with('}') { "" } else { "}" };
            addition += if tree.text(Span { start: word.start, ..span }).contains('"') { "" } else { quotes };
        }
        _ if lacks_arrow && matches!(after.trim(), "" | "}" | "};") => addition += " -> ?;",
        _ if begins_field(tree, word.start) => {
            use Token::{CloseBrace, Colon, Comma, Dot, Equals, With};
            addition +=
                if matches!(next, Some(Equals | Colon | Comma | CloseBrace | Dot | With)) { "" } else { "," };
        }
        _ => {}
    }
    let (head, tail) = file.text.all().split_at(word.end as usize);
    (!addition.is_empty()).then(|| [head, &addition, tail].concat())
}

/// Whether `offset` follows the `{` of a record, or a comma inside it.
fn begins_field(tree: &Tree, offset: u32) -> bool {
    let Some((Token::OpenBrace | Token::Comma, span)) = code_before(tree, offset).next() else {
        return false;
    };
    matches!(
        nodes_around(tree, span.start)[0].kind,
        NodeKind::Fields | NodeKind::Update | NodeKind::FieldsPattern
    )
}
