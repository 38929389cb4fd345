//! A recursive-descent parser. This file holds the cursor and the forms that every rule shares.

mod declarations;
mod expressions;
mod patterns;
mod types;

use bumpalo::Bump;

use super::ast::{File, Ident, Literal, Path};
use super::escape::unescape;
use super::lexer::{Token, tokenize};
use crate::diagnostic::{Diagnostic, Kind};
use crate::limits;
use crate::source::Span;

/// Parses a file whose first byte has the address `base`. Each declaration can give one error.
pub fn parse<'a>(text: &'a str, base: u32, arena: &'a Bump) -> Result<File<'a>, Vec<Diagnostic>> {
    let tokens = tokenize(text, base).map_err(|error| vec![error])?;
    let mut parser = Parser { text, base, arena, tokens, at: 0, nesting: 0, links: 0 };
    let (mut declarations, mut result, mut errors) = (vec![], None, vec![]);
    while parser.peek() != Token::End && errors.len() < limits::ERRORS {
        let start = parser.at;
        (parser.nesting, parser.links) = (0, 0);
        let parsed = match parser.at_declaration() {
            true => parser.declaration().map(|declaration| declarations.push(declaration)),
            false => parser.final_expression().map(|expr| result = Some(&*arena.alloc(expr))),
        };
        if let Err(error) = parsed {
            errors.push(*error);
            parser.at = parser.at.max(start + 1);
            while parser.peek() != Token::End && !parser.at_declaration() {
                parser.at += 1;
            }
        }
    }
    if errors.is_empty() {
        Ok(File { declarations: parser.slice(&declarations), result })
    } else {
        Err(errors)
    }
}

type Parsed<T> = Result<T, Box<Diagnostic>>;

struct Parser<'a> {
    text: &'a str,
    base: u32,
    arena: &'a Bump,
    tokens: Vec<(Token, Span)>,
    at: usize,
    nesting: usize,
    links: usize,
}

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Kind::Parse, span, message)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token {
        self.tokens[self.at].0
    }

    fn peek_at(&self, ahead: usize) -> Token {
        self.tokens.get(self.at + ahead).map_or(Token::End, |(token, _)| *token)
    }

    fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].1)
    }

    fn current(&self) -> Ident<'a> {
        let span = self.span();
        Ident { text: &self.text[(span.start - self.base) as usize..(span.end - self.base) as usize], span }
    }

    fn advance(&mut self) -> Ident<'a> {
        let taken = self.current();
        self.at += usize::from(self.peek() != Token::End);
        taken
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        // Not `at += usize::from(found)`, which rustc 1.95 miscompiles (rust-lang/rust#158206).
        if found {
            self.at += 1;
        }
        found
    }

    fn at_operator(&self, operator: &str) -> bool {
        self.peek() == Token::Operator && self.current().text == operator
    }

    fn eat_operator(&mut self, operator: &str) -> bool {
        self.at_operator(operator) && self.eat(Token::Operator)
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Parsed<Ident<'a>> {
        if self.peek() == token { Ok(self.advance()) } else { Err(self.unexpected(wanted).into()) }
    }

    fn name(&mut self, wanted: &str) -> Parsed<Ident<'a>> {
        if self.peek().is_keyword() {
            let keyword = self.advance();
            let message = format!("expected {wanted}, but `{}` is a reserved word", keyword.text);
            return Err(error(keyword.span, message).into());
        }
        self.expect(Token::Name, wanted)
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.peek() {
            Token::End => "the end of the file".into(),
            Token::String => "a string".into(),
            Token::Reserved => format!("the reserved word `{}`", self.current().text),
            _ => format!("`{:.40}`", self.current().text),
        };
        error(self.span(), format!("expected {wanted}, found {found}"))
    }

    /// The `;` that ends `what`. When it is missing, the place to mend is the end of the last token.
    fn semicolon(&mut self, what: &str) -> Parsed<()> {
        if self.eat(Token::Semicolon) {
            return Ok(());
        }
        let end = self.tokens[self.at - 1].1.end;
        let message = self.unexpected(&format!("`;` after {what}")).message;
        Err(error(Span { start: end, end }, message).into())
    }

    /// The bracket that closes the one at `open`.
    fn close(&mut self, token: Token, open: Ident<'a>) -> Parsed<()> {
        let wanted = match token {
            _ if self.eat(token) => return Ok(()),
            Token::CloseParen => "`,` or `)`",
            Token::CloseBracket => "`,` or `]`",
            _ => "`,` or `}`",
        };
        Err(self.unexpected(wanted).label(open.span, format!("this `{}` is still open", open.text)).into())
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// Items for as long as `more` says so.
    fn repeated<T: Copy>(
        &mut self,
        more: impl Fn(&mut Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let mut items = vec![];
        while more(self) {
            items.push(item(self)?);
        }
        self.narrow(&items)
    }

    /// One item or more, with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// From an opening bracket to `close`, items with commas between them and perhaps after the last.
    fn bracketed<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (open, mut items) = (self.advance(), vec![]);
        while self.peek() != close {
            items.push(item(self)?);
            if !self.eat(Token::Comma) {
                break;
            }
        }
        self.close(close, open).map(|()| items)
    }

    /// Stores items that end up side by side in one value or frame.
    fn narrow<T: Copy>(&self, items: &[T]) -> Parsed<&'a [T]> {
        if items.len() > limits::WIDTH {
            let message = format!("too many items here: the limit is {}", limits::WIDTH);
            return Err(error(self.tokens[self.at - 1].1, message).help("use a list".to_string()).into());
        }
        Ok(self.slice(items))
    }

    /// Parses something that stands inside something else.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting > limits::NESTING {
            return Err(
                error(self.span(), format!("this is nested more than {} deep", limits::NESTING)).into()
            );
        }
        self.nesting += 1;
        let parsed = crate::grow_stack(|| rule(self));
        self.nesting -= 1;
        parsed
    }

    /// Counts one link of a chain, which deepens the tree but does not look like nesting.
    fn link(&mut self) -> Parsed<()> {
        self.links += 1;
        if self.links > limits::CHAIN_LINKS {
            let message =
                format!("more than {} operators and branches in one declaration", limits::CHAIN_LINKS);
            return Err(error(self.span(), message).into());
        }
        Ok(())
    }

    fn path(&mut self, wanted: &str) -> Parsed<Path<'a>> {
        let first = self.name(wanted)?;
        if self.peek() != Token::Dot {
            return Ok(self.slice(&[first]));
        }
        let mut parts = vec![first];
        while self.eat(Token::Dot) {
            parts.push(self.name("a name")?);
        }
        self.narrow(&parts)
    }

    fn at_literal(&self) -> bool {
        use Token::{Char, False, Float, Integer, String, True};
        matches!(self.peek(), Integer | Float | String | Char | True | False)
    }

    fn literal(&mut self) -> Parsed<Literal<'a>> {
        let (token, Ident { text, span }) = (self.peek(), self.advance());
        Ok(match token {
            Token::True | Token::False => Literal::Bool(token == Token::True),
            Token::Integer => Literal::Integer(
                text.parse().map_err(|_| error(span, "this number is too large for any integer type"))?,
            ),
            Token::Float => Literal::Float(text.parse().map_err(|_| error(span, "this is not a number"))?),
            _ => {
                let inside = unescape(&text[1..text.len() - 1]).map_err(|(place, fault)| {
                    let (start, end) =
                        (span.start + 1 + place.start as u32, span.start + 1 + place.end as u32);
                    error(Span { start, end }, fault)
                })?;
                match (token, inside) {
                    (Token::Char, inside) => Literal::Char(inside.parse().map_err(|_| {
                        error(span, "a character literal holds exactly one character")
                            .help("strings take double quotes: \"text\"".to_string())
                    })?),
                    (_, std::borrow::Cow::Borrowed(plain)) => Literal::String(plain),
                    (_, owned) => Literal::String(self.arena.alloc_str(&owned)),
                }
            }
        })
    }
}
