//! Semantic tokens. They cover keywords, strings and comments too, so that an editor needs no grammar for Rex.

use rex_lang::SymbolKind;
use rex_syntax::{Span, Token};
use serde_json::{Value, json};

use super::Request;
use crate::protocol::Answer;
use crate::snapshot::Snapshot;
use crate::text::units_in;

const TYPES: [&str; 14] = [
    "keyword",
    "comment",
    "string",
    "number",
    "operator",
    "variable",
    "function",
    "method",
    "enumMember",
    "property",
    "type",
    "typeParameter",
    "interface",
    "namespace",
];
const MODIFIERS: [&str; 3] = ["declaration", "defaultLibrary", "documentation"];
const DECLARATION: usize = 1;
const DEFAULT_LIBRARY: usize = 2;
const DOCUMENTATION: usize = 4;

pub fn legend() -> Value {
    json!({ "tokenTypes": TYPES, "tokenModifiers": MODIFIERS })
}

pub fn semantic_tokens(request: Request<'_>) -> Answer {
    let file = &*request.file;
    let wanted =
        request.params.get("range").map_or(Ok(file.tree().root().span), |range| file.text.span(range))?;
    let (mut data, mut previous) = (vec![], (0, 0));
    // The place is carried from token to token, since finding each anew would be slow on a long line.
    let (mut line, mut column) = file.text.line_and_column(0);
    for (token, span) in file.tree().root().tokens().take_while(|(_, span)| span.start < wanted.end) {
        let class = classify(file, token, span).filter(|_| span.end > wanted.start);
        let class =
            class.and_then(|(name, modifiers)| Some((TYPES.iter().position(|it| *it == name)?, modifiers)));
        // Few editors take a token of several lines.
        for (index, piece) in file.text.slice(span).split('\n').enumerate() {
            if index > 0 {
                (line, column) = (line + 1, 0);
            }
            let length = units_in(piece);
            if let Some((ty, modifiers)) = class.filter(|_| length > 0) {
                let start = if line == previous.0 { column - previous.1 } else { column };
                data.extend([line - previous.0, start, length, ty, modifiers]);
                previous = (line, column);
            }
            column += length;
        }
    }
    Ok(json!({ "data": data }))
}

/// The type of a token, and its modifiers.
fn classify(file: &Snapshot, token: Token, span: Span) -> Option<(&'static str, usize)> {
    let ty = match token {
        Token::Name => return name(file, span),
        Token::Comment if matches!(file.text.slice(span).get(..3), Some("///" | "//!")) => {
            return Some(("comment", DOCUMENTATION));
        }
        Token::Comment => "comment",
        Token::String | Token::OpenQuote | Token::Text | Token::CloseQuote | Token::Char => "string",
        Token::Unclosed if file.text.slice(span).starts_with('/') => "comment",
        Token::Unclosed => "string",
        Token::Integer | Token::Float => "number",
        Token::Operator | Token::Cons | Token::Pipe | Token::Arrow | Token::LeftArrow | Token::Backslash => {
            "operator"
        }
        Token::OpenInsertion | Token::CloseInsertion | Token::Question => "operator",
        _ if token.is_keyword() => "keyword",
        _ => return None,
    };
    Some((ty, 0))
}

fn name(file: &Snapshot, span: Span) -> Option<(&'static str, usize)> {
    let (_, item) = file.analysis.names_at(span.start).next()?;
    let ty = match item.kind() {
        SymbolKind::Local => "variable",
        SymbolKind::Function => "function",
        SymbolKind::Method => "method",
        SymbolKind::Variant => "enumMember",
        SymbolKind::Field => "property",
        SymbolKind::Type => "type",
        SymbolKind::TypeVariable => "typeParameter",
        SymbolKind::Class => "interface",
        SymbolKind::Module => "namespace",
    };
    let definition = file.analysis.definition(item)?;
    let is_declaration = definition.site.is_some_and(|site| site.span == span && file.path == *site.file);
    let is_standard = definition.module.starts_with("std.");
    Some((
        ty,
        if is_declaration {
            DECLARATION
        } else if is_standard {
            DEFAULT_LIBRARY
        } else {
            0
        },
    ))
}
