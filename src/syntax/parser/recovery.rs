//! Going on after an error, without reporting what only follows from it.
//!
//! Reading resumes at the next item, binding, arm or method. If the declaration's brackets pair up, they
//! show where that is. If not, the layout may. Otherwise reading resumes at the next declaration.

use super::Parser;
use crate::ast::{Expr, ExprKind};
use crate::{NodeKind, SyntaxError, Token, lexer, limits};

/// An error this few tokens after reading resumed is taken to be the same mistake.
const QUIET_TOKENS: usize = 3;

#[derive(Default)]
pub struct State<'a> {
    pub is_halted: bool,
    /// The part being read has an error that no smaller part has taken upon itself.
    pub is_tainted: bool,
    pub lost_names: Vec<&'a str>,
    /// The first token of the declaration, or of the final expression.
    first: usize,
    /// Worked out at the declaration's first error.
    extent: Option<Extent>,
    quiet_until: usize,
}

#[derive(Clone, Copy)]
struct Extent {
    /// The token after its last.
    end: usize,
    is_balanced: bool,
    /// It passes a limit, so no more of it is read.
    is_abandoned: bool,
}

impl<'a> Parser<'a> {
    /// Reports an error that leaves no doubt about what surrounds it.
    #[cold]
    pub(super) fn report(&mut self, error: SyntaxError) {
        let is_new = !self.recovery.is_halted && self.at >= self.recovery.quiet_until;
        if is_new && self.errors.len() < limits::ERRORS {
            self.errors.push(error);
        }
    }

    /// Reports an error that spoils the part being read, though reading can go on.
    #[cold]
    pub(super) fn reject(&mut self, error: SyntaxError) {
        self.report(error);
        self.recovery.is_tainted = true;
    }

    /// Reports an error, and halts the cursor.
    #[cold]
    pub(super) fn fail(&mut self, error: SyntaxError) {
        if !self.recovery.is_halted {
            self.reject(self.lexical_cause().unwrap_or(error));
            (self.recovery.is_halted, self.next) = (true, Token::End);
        }
        self.recovery.is_tainted = true;
    }

    /// Fails, and reads no more of this declaration.
    #[cold]
    pub(super) fn give_up(&mut self, error: SyntaxError) {
        self.fail(error);
        self.recovery.extent = Some(Extent { is_abandoned: true, ..self.extent() });
    }

    /// A stray character here, or a string on this line that never ends, is the real mistake.
    fn lexical_cause(&self) -> Option<SyntaxError> {
        if self.errors.len() >= limits::ERRORS {
            return None;
        }
        let mut line =
            (self.at..self.tokens.len()).take_while(|it| *it == self.at || self.column(*it).is_none());
        let index = match self.peek() {
            Token::Stray => self.at,
            _ => line.find(|it| self.token(*it) == Token::Unclosed)?,
        };
        let token = self.ident(index);
        Some(lexer::explain(token.text, token.span.start))
    }

    /// Runs `rule`, and tells whether it met an error. That taints nothing further unless it is still halted.
    #[inline]
    pub(super) fn isolated<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let outer = std::mem::take(&mut self.recovery.is_tainted);
        let parsed = rule(self);
        let is_damaged = self.recovery.is_tainted || self.recovery.is_halted;
        self.recovery.is_tainted = outer || self.recovery.is_halted;
        (parsed, is_damaged)
    }

    /// An expression that takes its errors upon itself.
    #[inline]
    pub(super) fn contained(&mut self, rule: impl FnOnce(&mut Self) -> Expr<'a>) -> Expr<'a> {
        match self.isolated(rule) {
            (expr, false) => expr,
            (expr, true) => self.damaged(expr),
        }
    }

    #[cold]
    pub(super) fn damaged(&self, expr: Expr<'a>) -> Expr<'a> {
        // A `let` marks its own damaged bindings, so the others still count.
        let mark = |expr: Expr<'a>| match expr.kind {
            ExprKind::Damaged(_) => expr,
            _ => Expr { kind: ExprKind::Damaged(Some(self.arena.alloc(expr))), ..expr },
        };
        match expr.kind {
            ExprKind::Let(bindings, body) => {
                Expr { kind: ExprKind::Let(bindings, self.arena.alloc(mark(*body))), ..expr }
            }
            _ => mark(expr),
        }
    }

    /// If halted in an item that began at the token `first`, inside a form that began at `opener`, goes on
    /// at the next token after that item at which `stops` holds.
    pub(super) fn resume(&mut self, opener: usize, first: usize, stops: impl Fn(&Self, usize) -> bool) {
        if !self.recovery.is_halted || self.errors.len() >= limits::ERRORS {
            return;
        }
        let found = match self.extent() {
            Extent { is_abandoned: true, .. } => None,
            Extent { is_balanced: true, end, .. } => {
                self.outside_brackets(first..end).find(|it| *it >= self.at && stops(self, *it))
            }
            Extent { end, .. } => {
                self.end_by_layout(opener, first, end).filter(|it| *it >= self.at && stops(self, *it))
            }
        };
        if let Some(index) = found {
            self.skip_to(index);
            self.recovery.quiet_until = index + QUIET_TOKENS;
        }
    }

    /// The token after the item at `first`, if the next item is aligned with the form's first, or its closer with it.
    fn end_by_layout(&self, opener: usize, first: usize, end: usize) -> Option<usize> {
        let leader = if self.token(opener + 1) == Token::Rec { opener + 2 } else { opener + 1 };
        let margin = self.line_before(leader.min(first)).chars().count();
        let (next, column) = (first + 1..end)
            .find_map(|it| Some((it, self.column(it).filter(|column| *column <= margin)?)))?;
        let opening_line = self.line_before(opener);
        match self.token(next).is_closer() {
            true => (column >= opening_line.len() - opening_line.trim_start().len()).then_some(next),
            false if column < margin => None,
            false if self.token(next - 1) == Token::Comma => Some(next - 1),
            false => Some(next),
        }
    }

    fn line_before(&self, index: usize) -> &str {
        let before = &self.text[..(self.tokens[index].1.start - self.base) as usize];
        before.rsplit(['\n', '\r']).next().unwrap_or_default()
    }

    /// The tokens of `range` that stand in no bracket of its own, up to one that closes an earlier bracket.
    pub(super) fn outside_brackets(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        let depths = range.scan(0, |depth: &mut isize, index| {
            let (token, before) = (self.token(index), *depth);
            if token.closer().is_some() {
                *depth += 1;
            } else if token.is_closer() {
                *depth -= 1;
            }
            (before >= 0).then_some((index, before))
        });
        depths.filter_map(|(index, depth)| (depth == 0).then_some(index))
    }

    fn skip_to(&mut self, index: usize) {
        let start = self.span();
        (self.at, self.next, self.recovery.is_halted) = (index, self.token(index), false);
        self.node(NodeKind::Skipped, start);
    }

    pub(super) fn begin_declaration(&mut self) {
        let state = &mut self.recovery;
        (state.first, state.extent, state.is_tainted, state.quiet_until) = (self.at, None, false, 0);
    }

    /// Passes over what is left of a declaration with an error, and notes the names that it may have declared.
    pub(super) fn end_declaration(&mut self, may_import: bool) {
        if !self.recovery.is_tainted {
            return;
        }
        if self.recovery.is_halted {
            let end = self.extent().end.max(self.at);
            self.skip_to(end);
        }
        for index in self.recovery.first..self.at {
            let (text, lost) = (self.ident(index).text, &mut self.recovery.lost_names);
            match self.tokens[index].0 {
                Token::Name => lost.push(text),
                Token::Operator if may_import && text == "*" => lost.push(text),
                Token::Unclosed => {
                    lost.extend(text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'))
                }
                _ => {}
            }
        }
    }

    pub(super) fn is_balanced(&mut self) -> bool {
        self.extent().is_balanced
    }

    fn extent(&mut self) -> Extent {
        let extent = self.recovery.extent.unwrap_or_else(|| self.find_extent());
        *self.recovery.extent.insert(extent)
    }

    fn find_extent(&self) -> Extent {
        let (first, last) = (self.recovery.first, self.tokens.len() - 1);
        let from = self.at.max(first + 1);
        let end = match (from..last).find(|it| self.surely_starts_declaration(*it)) {
            Some(next) => next,
            None if self.token(first).starts_declaration() => {
                self.final_expression_after(from).unwrap_or(last)
            }
            None => last,
        };
        let mut open = vec![];
        let pairs_up = (first..end).map(|index| self.token(index)).all(|token| {
            open.extend(token.closer());
            token != Token::Unclosed && (!token.is_closer() || open.pop() == Some(token))
        });
        Extent { end, is_balanced: pairs_up && open.is_empty(), is_abandoned: false }
    }

    /// Where the final expression begins after the last declaration, if its layout or a `;` shows that.
    fn final_expression_after(&self, from: usize) -> Option<usize> {
        let (first, last) = (self.recovery.first, self.tokens.len() - 1);
        let margin = self.column(first).unwrap_or(0);
        let by_layout = (from..last).find(|it| {
            matches!(self.token(it - 1), Token::Semicolon | Token::CloseBrace | Token::Unclosed)
                && self.token(*it).starts_term()
                && self.column(*it).is_some_and(|column| column <= margin)
        });
        let semicolon =
            || self.outside_brackets(first..last).filter(|it| self.token(*it) == Token::Semicolon).last();
        by_layout.or_else(|| {
            semicolon().map(|it| it + 1).filter(|it| *it >= from && self.token(*it).starts_term())
        })
    }

    /// Unlike a keyword that is misused as a name, as in `{ type = "pdf" }`.
    pub(super) fn surely_starts_declaration(&self, index: usize) -> bool {
        let next = self.token(index + 1);
        let goes_on = match self.token(index) {
            Token::Pub | Token::Declare => next.starts_declaration(),
            Token::Fn | Token::Step | Token::Type | Token::Class => next == Token::Name,
            Token::Import => matches!(next, Token::Name | Token::Dot | Token::DotDot),
            Token::Instance => matches!(next, Token::Name | Token::Operator),
            _ => return false,
        };
        let follows_end = index > 0 && matches!(self.token(index - 1), Token::Semicolon | Token::CloseBrace);
        goes_on && (follows_end || self.column(index).is_some())
    }

    /// How far a token is indented, if it is the first of its line.
    fn column(&self, index: usize) -> Option<usize> {
        let before = &self.text[..(self.tokens[index].1.start - self.base) as usize];
        let unindented = before.trim_end_matches([' ', '\t']);
        let starts_line =
            unindented.ends_with(['\n', '\r']) || unindented.trim_start_matches('\u{feff}').is_empty();
        starts_line.then_some(before.len() - unindented.len())
    }
}
