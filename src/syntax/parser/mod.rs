//! A recursive-descent parser. This file holds the cursor and the forms that every rule shares.
//!
//! No rule fails. An error halts the cursor, which then shows `End`, so each rule under way returns what
//! it has. `recovery.rs` decides where reading goes on.

mod bindings;
mod declarations;
mod expressions;
mod functions;
mod literals;
mod patterns;
mod recovery;
mod types;

use bumpalo::Bump;

pub use expressions::precedence;

use crate::ast::{Expr, ExprKind, File, Ident, Lambda, Path};
use crate::lexer::{Tokens, tokenize};
use crate::{NodeKind, Span, SyntaxError, Token, limits};

/// Parses a file whose first byte has the address `base`.
pub fn parse<'a>(text: &'a str, base: u32, arena: &'a Bump) -> (File<'a>, Vec<SyntaxError>) {
    let mut parser = Parser::new(text, base, arena, tokenize(text, base, false).code);
    (parser.file(), parser.errors)
}

/// Like [`parse`], for a file that is known to have no errors, and is mostly unused. The bodies of its functions
/// and methods may be left as a `Hole`, for [`parse_body`].
pub fn parse_signatures<'a>(text: &'a str, base: u32, arena: &'a Bump) -> (File<'a>, Vec<SyntaxError>) {
    let mut parser =
        Parser { skips_bodies: true, ..Parser::new(text, base, arena, tokenize(text, base, false).code) };
    (parser.file(), parser.errors)
}

/// What `body` stands for, given the `text` and `base` that [`parse_signatures`] was given.
pub fn parse_body<'a>(body: &Expr<'a>, text: &'a str, base: u32, arena: &'a Bump) -> Expr<'a> {
    match body.kind {
        ExprKind::Hole => {
            let Span { start, end } = body.span;
            let text = &text[(start - base) as usize..(end - base) as usize];
            Parser::new(text, start, arena, tokenize(text, start, false).code).expr()
        }
        ExprKind::Lambda(lambda) => {
            let lambda = Lambda { body: parse_body(&lambda.body, text, base, arena), ..*lambda };
            Expr { kind: ExprKind::Lambda(arena.alloc(lambda)), ..*body }
        }
        _ => *body,
    }
}

/// What a `Tree` is made from.
pub struct Outline {
    /// With white space and comments.
    pub tokens: Vec<(Token, Span)>,
    /// Each comes after those inside it.
    pub nodes: Vec<(NodeKind, Span)>,
    pub errors: Vec<SyntaxError>,
}

pub fn outline(text: &str) -> Outline {
    let (Tokens { code, trivia }, arena) = (tokenize(text, 0, true), Bump::new());
    let mut parser = Parser { nodes: Some(vec![]), ..Parser::new(text, 0, &arena, code) };
    parser.file();
    let mut tokens = parser.tokens;
    tokens.pop();
    tokens.extend(trivia.unwrap_or_default());
    tokens.sort_by_key(|(_, span)| span.start);
    Outline { tokens, nodes: parser.nodes.unwrap_or_default(), errors: parser.errors }
}

struct Parser<'a> {
    text: &'a str,
    base: u32,
    arena: &'a Bump,
    tokens: Vec<(Token, Span)>,
    at: usize,
    /// The token at `at`, or `End` while the cursor is halted.
    next: Token,
    nesting: usize,
    links: usize,
    /// Kept only for a `Tree`.
    nodes: Option<Vec<(NodeKind, Span)>>,
    errors: Vec<SyntaxError>,
    recovery: recovery::State<'a>,
    has_fallible_let: bool,
    has_step: bool,
    skips_bodies: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, base: u32, arena: &'a Bump, tokens: Vec<(Token, Span)>) -> Self {
        Self {
            text,
            base,
            arena,
            next: tokens[0].0,
            tokens,
            at: 0,
            nesting: 0,
            links: 0,
            nodes: None,
            errors: vec![],
            recovery: recovery::State::default(),
            has_fallible_let: false,
            has_step: false,
            skips_bodies: false,
        }
    }

    fn file(&mut self) -> File<'a> {
        let (mut declarations, mut result) = (vec![], None);
        while self.peek() != Token::End {
            (self.nesting, self.links) = (0, 0);
            self.begin_declaration();
            if self.peek().starts_declaration() {
                declarations.extend(self.declaration());
            } else {
                result = Some(&*self.arena.alloc(self.final_expression()));
            }
        }
        let (declarations, lost_names) = (self.slice(&declarations), self.slice(&self.recovery.lost_names));
        File {
            declarations,
            result,
            lost_names,
            has_fallible_let: self.has_fallible_let,
            has_step: self.has_step,
        }
    }

    /// The expression after the `=` of a function or a method.
    fn body(&mut self) -> Expr<'a> {
        let ends = |index: &usize| matches!(self.token(*index), Token::Semicolon | Token::CloseBrace);
        let end = self.skips_bodies.then(|| self.outside_brackets(self.at..self.tokens.len()).find(ends));
        let Some(end) = end.flatten() else { return self.expr() };
        self.has_fallible_let |=
            self.tokens[self.at..end].iter().any(|(token, _)| *token == Token::LeftArrow);
        let start = self.span();
        (self.at, self.next) = (end, self.token(end));
        Expr { span: start.to(self.previous()), kind: ExprKind::Hole }
    }

    fn peek(&self) -> Token {
        self.next
    }

    fn peek_at(&self, ahead: usize) -> Token {
        if self.recovery.is_halted { Token::End } else { self.token(self.at + ahead) }
    }

    fn token(&self, index: usize) -> Token {
        self.tokens.get(index).map_or(Token::End, |(token, _)| *token)
    }

    fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// The span of the last token taken.
    fn previous(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].1
    }

    /// Ends a form that began at `start`, and gives its span.
    #[inline]
    fn node(&mut self, kind: NodeKind, start: Span) -> Span {
        let span = start.to(self.previous());
        if let Some(nodes) = &mut self.nodes
            && self.at > 0
            && span.start < span.end
        {
            nodes.push((kind, span));
        }
        span
    }

    fn ident(&self, index: usize) -> Ident<'a> {
        let span = self.tokens[index].1;
        Ident { text: &self.text[(span.start - self.base) as usize..(span.end - self.base) as usize], span }
    }

    fn current(&self) -> Ident<'a> {
        self.ident(self.at)
    }

    #[inline]
    fn step(&mut self) {
        if self.next != Token::End {
            self.at += 1;
            self.next = self.tokens[self.at].0;
        }
    }

    fn advance(&mut self) -> Ident<'a> {
        let taken = self.current();
        self.step();
        taken
    }

    #[inline]
    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.step();
        }
        found
    }

    fn at_operator(&self, operator: &str) -> bool {
        self.peek() == Token::Operator && self.current().text == operator
    }

    fn eat_operator(&mut self, operator: &str) -> bool {
        self.at_operator(operator) && self.eat(Token::Operator)
    }

    #[inline]
    fn expect(&mut self, token: Token, wanted: &str) {
        if !self.eat(token) {
            self.fail(self.unexpected(wanted));
        }
    }

    /// After an error, its text is empty.
    #[inline]
    fn name(&mut self, wanted: &str) -> Ident<'a> {
        if self.peek() == Token::Name { self.advance() } else { self.missing_name(wanted) }
    }

    #[cold]
    fn missing_name(&mut self, wanted: &str) -> Ident<'a> {
        let Ident { text, span } = self.current();
        self.fail(match self.peek().is_keyword() {
            true => SyntaxError::new(span, format!("expected {wanted}, but `{text}` is a reserved word")),
            false => self.unexpected(wanted),
        });
        Ident { text: "", span: Span::at(self.previous().end) }
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = match self.peek() {
            Token::End => "the end of the file".into(),
            Token::String | Token::OpenQuote => "a string".into(),
            Token::Reserved => format!("the reserved word `{}`", self.current().text),
            _ => format!("`{:.40}`", self.current().text),
        };
        let help = (self.peek() == Token::LeftArrow)
            .then_some("`<-` follows a name in a `let`; to compare with a negative, write `a < -b`");
        SyntaxError::new(self.span(), format!("expected {wanted}, found {found}")).help(help)
    }

    /// The `;` that ends `what`.
    fn semicolon(&mut self, what: &str) {
        if !self.eat(Token::Semicolon) {
            self.fail(self.missing_semicolon(what));
        }
    }

    /// The place to mend is the end of the last token.
    #[cold]
    fn missing_semicolon(&self, what: &str) -> SyntaxError {
        SyntaxError { span: Span::at(self.previous().end), ..self.unexpected(&format!("`;` after {what}")) }
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        // Most are short, and musl's `memcpy` is slow to start.
        match *items {
            [] => &[],
            [only] => self.arena.alloc([only]),
            [first, second] => self.arena.alloc([first, second]),
            _ => self.arena.alloc_slice_copy(items),
        }
    }

    /// Items for as long as `more` says so.
    fn repeated<T: Copy>(
        &mut self,
        more: impl Fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> T,
    ) -> &'a [T] {
        if !more(self) {
            return &[];
        }
        let mut items = vec![item(self)];
        while more(self) {
            items.push(item(self));
        }
        self.narrow(&items)
    }

    /// One item or more, with commas between them.
    fn separated<T: Copy>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> &'a [T] {
        let mut items = vec![item(self)];
        while self.eat(Token::Comma) {
            items.push(item(self));
        }
        self.narrow(&items)
    }

    /// From an opening bracket to `close`, items with commas between them and perhaps after the last.
    fn bracketed<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let (open, mut items) = (self.at, vec![]);
        self.step();
        while !self.eat(close) && !self.recovery.is_halted {
            let first = self.at;
            items.push(item(self));
            if self.peek() != close && !self.eat(Token::Comma) {
                self.leave_item(open, first, close);
            }
        }
        items
    }

    #[cold]
    fn leave_item(&mut self, open: usize, first: usize, close: Token) {
        let wanted = match close {
            Token::CloseParen => "`,` or `)`",
            Token::CloseBracket => "`,` or `]`",
            _ => "`,` or `}`",
        };
        let Ident { text, span } = self.ident(open);
        self.fail(self.unexpected(wanted).label(span, format!("this `{text}` is still open")));
        self.resume(open, first, |parser, index| [Token::Comma, close].contains(&parser.token(index)));
        self.eat(Token::Comma);
    }

    /// Stores items that end up side by side in one value or frame.
    fn narrow<T: Copy>(&mut self, items: &[T]) -> &'a [T] {
        if items.len() > limits::WIDTH {
            let message = format!("too many items here: the limit is {}", limits::WIDTH);
            self.give_up(SyntaxError::new(self.previous(), message).help("use a list"));
            return self.slice(&items[..1]);
        }
        self.slice(items)
    }

    /// Parses something that stands inside something else.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        if self.nesting > limits::NESTING {
            self.give_up(SyntaxError::new(
                self.span(),
                format!("this is nested more than {} deep", limits::NESTING),
            ));
        }
        self.nesting += 1;
        let parsed = crate::grow_stack(|| rule(self));
        self.nesting -= 1;
        parsed
    }

    /// Counts one link of a chain, which deepens the tree but does not look like nesting.
    fn link(&mut self) {
        self.links += 1;
        if self.links > limits::CHAIN_LINKS {
            let message =
                format!("more than {} operators and branches in one declaration", limits::CHAIN_LINKS);
            self.give_up(SyntaxError::new(self.span(), message));
        }
    }

    fn path(&mut self, wanted: &str) -> Path<'a> {
        let (start, first) = (self.span(), self.name(wanted));
        let path = if self.peek() == Token::Dot {
            let mut parts = vec![first];
            while self.eat(Token::Dot) {
                parts.push(self.name("a name"));
            }
            self.narrow(&parts)
        } else {
            self.slice(&[first])
        };
        self.node(NodeKind::Path, start);
        path
    }
}
