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

/// A copy of the file that is whole at `word`, and where that word begins in it. `None` if the file is whole there.
///
/// The copy lacks the bodies of distant functions, which would only take time to read.
pub fn repair(file: &Snapshot, tree: &Tree, word: Span) -> Option<(String, u32)> {
    let addition = addition(file, tree, word)?;
    let near = file.analysis.neighbourhood(word.start);
    let abridge = |part: Span, copy: &mut String| {
        let mut start = part.start;
        for body in file.analysis.bodies().filter(|body| part.contains(*body) && !near.contains(*body)) {
            copy.extend([file.text.slice(Span { start, end: body.start }), " = ?;"]);
            start = body.end;
        }
        copy.push_str(file.text.slice(Span { start, ..part }));
    };
    let mut copy = String::with_capacity(file.text.all().len());
    abridge(Span { start: 0, end: word.start }, &mut copy);
    let at = copy.len() as u32;
    copy.extend([file.text.slice(word), &addition]);
    abridge(Span { start: word.end, end: file.text.all().len() as u32 }, &mut copy);
    Some((copy, at))
}

/// A name, if `word` is none, and what the parser needs after it.
fn addition(file: &Snapshot, tree: &Tree, word: Span) -> Option<String> {
    let text = file.text.slice(word);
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
    (!addition.is_empty()).then_some(addition)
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
