//! Numbers, characters and strings.

use std::borrow::Cow;

use super::Parser;
use crate::ast::{Expr, ExprKind, Ident, Literal, Piece};
use crate::escape::{unescape, unescape_block};
use crate::{NodeKind, Span, SyntaxError, Token, indentation};

impl<'a> Parser<'a> {
    /// A literal, or a string with insertions.
    pub(super) fn literal(&mut self) -> Expr<'a> {
        if self.peek() == Token::OpenQuote {
            return self.pieces();
        }
        let (token, Ident { text, span }) = (self.peek(), self.advance());
        let literal = match token {
            Token::True | Token::False => Ok(Literal::Bool(token == Token::True)),
            Token::Integer => text
                .parse()
                .map(Literal::Integer)
                .map_err(|_| SyntaxError::new(span, "this number is too large for any integer type")),
            Token::Float => {
                text.parse().map(Literal::Float).map_err(|_| SyntaxError::new(span, "this is not a number"))
            }
            Token::Char => self.unescaped(&text[1..text.len() - 1], span.start + 1).and_then(|inside| {
                inside.parse().map(Literal::Char).map_err(|_| {
                    SyntaxError::new(span, "a character literal holds exactly one character")
                        .help("strings take double quotes: \"text\"")
                })
            }),
            _ => self.unescaped(&text[1..text.len() - 1], span.start + 1).map(Literal::String),
        };
        let kind = literal.map(ExprKind::Literal).unwrap_or_else(|error| {
            self.reject(error);
            ExprKind::Damaged(None)
        });
        Expr { span: self.node(NodeKind::Literal, span), kind }
    }

    fn unescaped(&self, raw: &'a str, address: u32) -> Result<&'a str, SyntaxError> {
        match unescape(raw) {
            Ok(Cow::Borrowed(plain)) => Ok(plain),
            Ok(Cow::Owned(text)) => Ok(self.arena.alloc_str(&text)),
            Err((place, fault)) => {
                let span = Span { start: address + place.start as u32, end: address + place.end as u32 };
                Err(SyntaxError::new(span, fault))
            }
        }
    }

    fn pieces(&mut self) -> Expr<'a> {
        let quote = self.advance();
        let is_block = quote.text.len() > 1;
        let (mut texts, mut insertions) = (vec![self.text_piece(is_block)], vec![]);
        while self.peek() == Token::OpenInsertion {
            insertions.push(self.insertion());
            texts.push(self.text_piece(is_block));
        }
        self.expect(Token::CloseQuote, "the end of the string");
        if is_block {
            indentation::remove(&mut texts);
        }
        let kind = if insertions.is_empty() {
            ExprKind::Literal(Literal::String(self.arena.alloc_str(&texts[0])))
        } else {
            let (mut pieces, mut insertions) = (vec![], insertions.into_iter());
            for text in texts {
                pieces.extend((!text.is_empty()).then(|| Piece::Text(self.arena.alloc_str(&text))));
                pieces.extend(insertions.next());
            }
            ExprKind::Interpolated(self.slice(&pieces))
        };
        Expr { span: self.node(NodeKind::String, quote.span), kind }
    }

    fn text_piece(&mut self, is_block: bool) -> String {
        if self.peek() != Token::Text {
            return String::new();
        }
        let raw = self.advance();
        if is_block {
            return unescape_block(raw.text);
        }
        self.unescaped(raw.text, raw.span.start).map(String::from).unwrap_or_else(|error| {
            self.reject(error);
            String::new()
        })
    }

    fn insertion(&mut self) -> Piece<'a> {
        const HELP: &str = "`\\{` puts a value into a string; for a backslash and a brace, write `\\\\{`";
        let (open, first) = (self.advance().span, self.at);
        let value = self.contained(|parser| {
            if !parser.peek().starts_term() && !parser.at_operator("-") {
                parser.fail(parser.unexpected("an expression").help(HELP));
            }
            let value = parser.expr();
            if parser.peek() != Token::CloseInsertion {
                parser.fail(parser.unexpected("`}`").label(open, "this `\\{` is still open").help(HELP));
            }
            parser.resume(first - 1, first, |parser, index| parser.token(index) == Token::CloseInsertion);
            value
        });
        self.eat(Token::CloseInsertion);
        Piece::Insertion(self.node(NodeKind::Insertion, open), value)
    }

    /// A field's name, or any text in quotes.
    pub(super) fn key(&mut self) -> Ident<'a> {
        if !matches!(self.peek(), Token::String | Token::OpenQuote) {
            return self.name("a field name");
        }
        let Expr { span, kind } = self.literal();
        if let ExprKind::Interpolated(_) = kind {
            let help = "for a key that is worked out, use `dict_from_entries [(key, value)]`";
            self.reject(SyntaxError::new(span, "a key in braces cannot hold `\\{...}`").help(help));
        }
        Ident { text: if let ExprKind::Literal(Literal::String(text)) = kind { text } else { "" }, span }
    }
}
