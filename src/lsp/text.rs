//! Positions. The protocol counts lines and UTF-16 units, and all else here counts bytes.

use std::ops::Range;

use memchr::{memchr_iter, memchr2_iter, memmem};
use rex_syntax::Span;
use serde_json::{Value, json};

use crate::protocol::Refusal;

/// A file as the checker sees it. It has the editor's lines, though their ends may differ.
pub struct Text {
    content: String,
    line_starts: Vec<u32>,
    /// The units of a byte-order mark, which the editor counts in the first line.
    margin: usize,
    line_end: &'static str,
}

impl Text {
    pub fn new(raw: &str) -> Self {
        let content = rex_syntax::unify_line_ends(raw);
        let line_starts =
            [0].into_iter().chain(memchr_iter(b'\n', content.as_bytes()).map(|at| at as u32 + 1)).collect();
        let line_end = if memmem::find(raw.as_bytes(), b"\r\n").is_some() { "\r\n" } else { "\n" };
        Self {
            content,
            line_starts,
            line_end,
            margin: raw.chars().take_while(|it| *it == '\u{feff}').count(),
        }
    }

    pub fn all(&self) -> &str {
        &self.content
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.content[span.start as usize..span.end as usize]
    }

    /// A place past the end of its line, or of the file, means that end.
    pub fn offset(&self, position: &Value) -> Result<u32, Refusal> {
        let (line, units) = line_and_units(position).ok_or_else(|| Refusal::lacks("a position"))?;
        let Some(&start) = self.line_starts.get(line) else { return Ok(self.content.len() as u32) };
        let units = if line == 0 { units.saturating_sub(self.margin) } else { units };
        Ok(start + bytes_in(&self.content[start as usize..], units) as u32)
    }

    pub fn span(&self, range: &Value) -> Result<Span, Refusal> {
        Ok(Span::at(self.offset(&range["start"])?).to(Span::at(self.offset(&range["end"])?)))
    }

    /// The line of `offset`, and the units before it there.
    pub fn line_and_column(&self, offset: u32) -> (usize, usize) {
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let margin = if line == 0 { self.margin } else { 0 };
        (line, margin + units_in(self.slice(Span { start: self.line_starts[line], end: offset })))
    }

    pub fn range(&self, span: Span) -> Value {
        let position = |offset| {
            let (line, character) = self.line_and_column(offset);
            json!({ "line": line, "character": character })
        };
        json!({ "start": position(span.start), "end": position(span.end) })
    }

    pub fn edit(&self, span: Span, new: &str) -> Value {
        json!({ "range": self.range(span), "newText": new.replace("\r\n", "\n").replace('\n', self.line_end) })
    }

    /// The line of `offset`, without its end.
    pub fn line_around(&self, offset: u32) -> Span {
        let next = self.line_starts.partition_point(|start| *start <= offset);
        let end = self.line_starts.get(next).map_or(self.content.len() as u32, |start| start - 1);
        Span { start: self.line_starts[next - 1], end }
    }

    /// The letters, digits and `_` on both sides of `offset`.
    pub fn word_around(&self, offset: u32) -> Span {
        let (before, after) = self.content.split_at(offset as usize);
        let end = self.content.len() - after.trim_start_matches(is_in_name).len();
        Span { start: before.trim_end_matches(is_in_name).len() as u32, end: end as u32 }
    }
}

pub fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn units_in(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The bytes that `range` covers in a text with the editor's own line ends.
pub fn raw_range(raw: &str, range: &Value) -> Option<Range<usize>> {
    let offset = |position| {
        let (line, units) = line_and_units(position)?;
        let bytes = raw.as_bytes();
        let ends_line = |at: &usize| bytes[*at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let mut starts =
            [0].into_iter().chain(memchr2_iter(b'\n', b'\r', bytes).filter(ends_line).map(|at| at + 1));
        Some(starts.nth(line).map_or(raw.len(), |start| start + bytes_in(&raw[start..], units)))
    };
    let (start, end) = (offset(&range["start"])?, offset(&range["end"])?);
    Some(start.min(end)..start.max(end))
}

fn line_and_units(position: &Value) -> Option<(usize, usize)> {
    Some((position["line"].as_u64()? as usize, position["character"].as_u64()? as usize))
}

/// The length of the first `units` of the first line of `text`.
fn bytes_in(text: &str, units: usize) -> usize {
    let mut passed = 0;
    let is_beyond = |character: char| {
        passed += character.len_utf16();
        passed > units || matches!(character, '\n' | '\r')
    };
    text.find(is_beyond).unwrap_or(text.len())
}
