//! Strings, whose insertions hold code and so further strings, and characters.

use super::{Lexer, line_length};
use crate::Token;

const BLOCK_QUOTE: &str = "\"\"\"";

pub struct OpenString {
    pub start: usize,
    is_block: bool,
    /// Where its `\{` is, while that is open.
    pub insertion: Option<usize>,
    /// The braces that are open inside that.
    braces: usize,
}

impl Lexer<'_> {
    pub(super) fn string(&mut self) {
        let (start, rest) = (self.at, &self.text[self.at..]);
        if self.unclosed == Some(start) {
            return self.take(Token::Unclosed, unclosed_length(rest));
        }
        let is_block = rest.starts_with(BLOCK_QUOTE);
        if !is_block && let (length, Token::CloseQuote) = text_length(&rest.as_bytes()[1..], false) {
            self.take(Token::String, length + 2);
            return self.note_if_long(start);
        }
        self.take(Token::OpenQuote, quote_length(is_block));
        self.open.push(OpenString { start, is_block, insertion: None, braces: 0 });
        self.text_of_string();
    }

    pub(super) fn brace(&mut self, brace: Token) {
        match self.open.last_mut() {
            Some(string) if brace == Token::OpenBrace => string.braces += 1,
            Some(string) if string.braces > 0 => string.braces -= 1,
            Some(_) => {
                self.take(Token::CloseInsertion, 1);
                return self.text_of_string();
            }
            None => {}
        }
        self.take(brace, 1);
    }

    /// Reads on in the innermost string, up to its next insertion or past its end.
    fn text_of_string(&mut self) {
        let Some(mut string) = self.open.pop() else { return };
        let (length, next) = text_length(&self.text.as_bytes()[self.at..], string.is_block);
        if length > 0 {
            self.take(Token::Text, length);
        }
        if next == Token::CloseQuote {
            self.take(next, quote_length(string.is_block));
            if !string.is_block {
                self.note_if_long(string.start);
            }
            return;
        }
        string.insertion = (next == Token::OpenInsertion).then_some(self.at);
        if next == Token::OpenInsertion {
            self.take(next, 2);
        }
        self.open.push(string);
    }

    fn note_if_long(&mut self, start: usize) {
        if self.open.is_empty() && self.text.as_bytes()[start..self.at].contains(&b'\n') {
            self.long_strings.push(start);
        }
    }

    /// One missing quote turns every later string inside out, so the string that is open at the end of
    /// the file is seldom the faulty one. That is the one which, if cut short, leaves the rest tidiest.
    #[cold]
    pub(super) fn blame_one_string(self) -> Self {
        const SUSPECTS: usize = 16;
        let suspects = self.long_strings.iter().copied().take(SUSPECTS).chain([self.open[0].start]);
        let untidiness = |lexer: &Self| {
            let faults =
                lexer.tokens.code.iter().filter(|(it, _)| matches!(it, Token::Stray | Token::Unclosed));
            (lexer.open.len(), lexer.long_strings.len() + faults.count(), std::cmp::Reverse(lexer.unclosed))
        };
        let attempts =
            suspects.map(|start| Self::run(self.text, self.base, self.tokens.trivia.is_some(), Some(start)));
        let mut best = attempts.min_by_key(untidiness).unwrap_or(self);
        if let Some(string) = best.open.first() {
            best.at = string.start;
            let address = best.base + best.at as u32;
            for tokens in best.tokens.trivia.iter_mut().chain([&mut best.tokens.code]) {
                tokens.retain(|(_, span)| span.start < address);
            }
            best.take(Token::Unclosed, best.text.len() - best.at);
        }
        best
    }
}

fn quote_length(is_block: bool) -> usize {
    if is_block { BLOCK_QUOTE.len() } else { 1 }
}

/// How much of `bytes` is a string's text, and what follows that: `CloseQuote`, `OpenInsertion` or `End`.
fn text_length(bytes: &[u8], is_block: bool) -> (usize, Token) {
    let mut at = 0;
    while at < bytes.len() {
        at += match (&bytes[at..], is_block) {
            ([b'\\', b'{', ..], _) => return (at, Token::OpenInsertion),
            ([b'\\', ..], false) => 2,
            ([b'\\', b'\\', b'{', ..], true) => 3,
            // The last three quotes of a run close the string, so its text may end in a quote.
            ([b'"', b'"', b'"', b'"', ..], true) => 1,
            ([b'"', ..], false) | ([b'"', b'"', b'"', ..], true) => return (at, Token::CloseQuote),
            _ => 1,
        };
    }
    (bytes.len(), Token::End)
}

/// How much to give up on, from the start of a string that never ends.
fn unclosed_length(rest: &str) -> usize {
    match rest.strip_prefix(BLOCK_QUOTE) {
        Some(inside) => inside.find(BLOCK_QUOTE).map_or(rest.len(), |length| length + 2 * BLOCK_QUOTE.len()),
        None => line_length(rest),
    }
}

pub fn character(rest: &str) -> (Token, usize) {
    // The one character may itself be a line break.
    let limit = rest.ceil_char_boundary(4);
    let limit = limit + line_length(&rest[limit..]);
    let mut at = 1;
    while at < limit {
        match rest.as_bytes()[at] {
            b'\'' => return (Token::Char, at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    (Token::Unclosed, line_length(rest))
}
