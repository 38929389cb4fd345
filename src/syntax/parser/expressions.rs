//! Expressions.

use super::Parser;
use super::patterns::binder;
use crate::ast::{
    CallForm, Expr, ExprKind, Fields, Ident, Lambda, Pattern, PatternKind, Type, is_capitalised,
};
use crate::{NodeKind, Span, SyntaxError, Token};

const LOOSEST: u8 = 0;

impl<'a> Parser<'a> {
    pub(super) fn final_expression(&mut self) -> Expr<'a> {
        let expr = self.contained(|parser| {
            let expr = parser.expr();
            let help = match parser.peek() {
                Token::End => return expr,
                Token::Semicolon => Some("the final expression takes no `;`"),
                Token::Equals => Some("bind a value with `let x = ... in ...`, and compare with `==`"),
                next if next.starts_declaration() => Some("declarations come before the final expression"),
                _ => None,
            };
            parser.fail(parser.unexpected("the end of the program").help(help));
            expr
        });
        // It may be a declaration whose keyword is misspelt.
        self.end_declaration(true);
        expr
    }

    pub(super) fn expr(&mut self) -> Expr<'a> {
        self.nested(|parser| parser.operators(LOOSEST))
    }

    /// The rest of a chain, such as an `else` branch.
    pub(super) fn continuation(&mut self) -> Expr<'a> {
        self.linked(LOOSEST)
    }

    fn linked(&mut self, level: u8) -> Expr<'a> {
        self.link();
        crate::grow_stack(|| self.operators(level))
    }

    fn precedence(&self) -> Option<(u8, u8)> {
        let is_operator = matches!(self.peek(), Token::Pipe | Token::Cons | Token::Operator);
        is_operator.then(|| precedence(self.current().text))
    }

    fn operators(&mut self, loosest: u8) -> Expr<'a> {
        let start = self.span();
        let mut left = self.operand();
        while let Some((_, right_level)) = self.precedence().filter(|(level, _)| *level >= loosest) {
            let (token, operator) = (self.peek(), self.advance());
            let operands = self.arena.alloc([left, self.linked(right_level)]);
            let kind = match token {
                Token::Cons => ExprKind::Cons(operands),
                Token::Pipe => ExprKind::Pipe(operands),
                _ => ExprKind::Apply(self.arena.alloc(named(operator)), operands, CallForm::Infix),
            };
            left = Expr { span: self.node(NodeKind::Infix, start), kind };
        }
        left
    }

    fn operand(&mut self) -> Expr<'a> {
        let start = self.span();
        let mut expr = if self.eat_operator("-") {
            // In `-128 is i8` the sign belongs to the number, which alone is out of range.
            let signs_literal = self.peek() == Token::Integer && self.peek_at(1) == Token::Is;
            let negated = if signs_literal { self.term() } else { self.nested(Self::operand) };
            Expr {
                span: self.node(NodeKind::Negate, start),
                kind: ExprKind::Negate(self.arena.alloc(negated)),
            }
        } else {
            self.application()
        };
        while self.eat(Token::Is) {
            self.link();
            let kind = ExprKind::Is(self.arena.alloc(expr), self.arena.alloc(self.ty()));
            expr = Expr { span: self.node(NodeKind::Is, start), kind };
        }
        expr
    }

    fn application(&mut self) -> Expr<'a> {
        let (start, head) = (self.span(), self.term());
        if !self.peek().starts_term() {
            return head;
        }
        let mut args: Vec<Expr<'a>> = vec![];
        while self.peek().starts_term() {
            let follows_name = self.peek() == Token::OpenBrace && self.token(self.at - 1) == Token::Name;
            let term = self.term();
            match args.last_mut() {
                Some(last) if follows_name && is_constructor(last) && may_be_fields(&term) => {
                    let kind =
                        ExprKind::Apply(self.arena.alloc(*last), self.slice(&[term]), CallForm::Grouped);
                    *last = Expr { span: last.span.to(term.span), kind };
                }
                _ => args.push(term),
            }
        }
        let kind = ExprKind::Apply(self.arena.alloc(head), self.narrow(&args), CallForm::Prefix);
        Expr { span: self.node(NodeKind::Apply, start), kind }
    }

    fn term(&mut self) -> Expr<'a> {
        let start = self.span();
        let mut expr = match self.peek() {
            Token::Name => {
                let name = self.advance();
                self.node(NodeKind::Name, start);
                named(name)
            }
            Token::Let => self.let_in(),
            _ => self.contained(Self::atom),
        };
        while self.peek() == Token::Dot {
            let kind = ExprKind::Project(self.arena.alloc(expr), self.arena.alloc(self.label()));
            expr = Expr { span: self.node(NodeKind::Project, start), kind };
        }
        expr
    }

    /// A dot, and what follows it.
    fn label(&mut self) -> Ident<'a> {
        self.step();
        self.link();
        match self.peek() {
            Token::Integer => self.advance(),
            _ => self.name("a field name or tuple position"),
        }
    }

    fn atom(&mut self) -> Expr<'a> {
        let start = self.span();
        let (node, kind) = match self.peek() {
            Token::OpenParen => return self.parenthesised(),
            Token::OpenBracket => {
                let items = self.bracketed(Token::CloseBracket, Self::expr);
                (NodeKind::List, ExprKind::List(self.slice(&items)))
            }
            Token::OpenBrace if self.at_fields() => {
                let kind = ExprKind::Fields(self.fields());
                return Expr { span: start.to(self.previous()), kind };
            }
            Token::OpenBrace => (NodeKind::Update, self.update()),
            Token::Backslash => (NodeKind::Lambda, self.lambda()),
            Token::If => (NodeKind::If, self.if_else()),
            Token::Match => (NodeKind::Match, self.match_with()),
            _ if self.eat(Token::Question) => (NodeKind::Hole, ExprKind::Hole),
            next if next.starts_literal() => return self.literal(),
            next => {
                let is_accessor = next == Token::Dot && self.peek_at(1) == Token::Name;
                let help = is_accessor.then_some("a function that reads a field is written `(.name)`");
                self.fail(self.unexpected("an expression").help(help));
                return Expr { span: Span::at(self.previous().end), kind: ExprKind::Damaged(None) };
            }
        };
        Expr { span: self.node(node, start), kind }
    }

    fn parenthesised(&mut self) -> Expr<'a> {
        let start = self.span();
        if self.peek_at(1) == Token::Dot {
            self.step();
            let labels = self.repeated(|it| it.peek() == Token::Dot, Self::label);
            if !self.eat(Token::CloseParen) {
                let help = "`(.a.b)` only reads fields; for anything more, write `\\x -> ...`";
                self.fail(self.unexpected("`.` or `)`").help(help));
            }
            return Expr { span: self.node(NodeKind::Accessor, start), kind: ExprKind::Accessor(labels) };
        }
        if (self.peek_at(1), self.peek_at(2)) == (Token::Operator, Token::CloseParen) {
            let [_, operator, _] = [(); 3].map(|()| self.advance());
            return Expr { span: self.node(NodeKind::Parenthesised, start), ..named(operator) };
        }
        let items = self.bracketed(Token::CloseParen, Self::expr);
        let span = self.node(NodeKind::Parenthesised, start);
        match items[..] {
            [grouped] if self.token(self.at.saturating_sub(2)) != Token::Comma => grouped,
            _ => Expr { span, kind: ExprKind::Tuple(self.narrow(&items)) },
        }
    }

    /// Whether the brace here begins fields, rather than an update.
    fn at_fields(&self) -> bool {
        use Token::{CloseBrace, Colon, Comma, Equals, OpenQuote};
        matches!(self.peek_at(1), CloseBrace | OpenQuote)
            || matches!(self.peek_at(2), Equals | Colon | Comma | CloseBrace)
    }

    fn update(&mut self) -> ExprKind<'a> {
        self.step();
        let base = self.expr();
        self.expect(Token::With, "`=` after a field's name, or `with` after a record");
        if self.peek() != Token::OpenBrace {
            self.fail(
                self.unexpected("`{`").help("an update is written `{ record with { field = value } }`"),
            );
        }
        let fields = self.fields();
        self.expect(Token::CloseBrace, "`}` to end the update");
        ExprKind::Update(self.arena.alloc(base), fields)
    }

    fn fields(&mut self) -> Fields<'a> {
        let start = self.span();
        let fields = self.bracketed(Token::CloseBrace, |parser| {
            let (start, is_name, key) = (parser.span(), parser.peek() == Token::Name, parser.key());
            let value = if is_name && matches!(parser.peek(), Token::Comma | Token::CloseBrace) {
                named(key)
            } else {
                parser.expect(Token::Equals, "`=` and the field's value");
                parser.expr()
            };
            parser.node(NodeKind::Field, start);
            (key, value)
        });
        self.node(NodeKind::Fields, start);
        self.slice(&fields)
    }

    fn lambda(&mut self) -> ExprKind<'a> {
        self.step();
        let params =
            self.repeated(|it| matches!(it.peek(), Token::Name | Token::OpenParen), Self::lambda_param);
        let constraints = self.where_clause();
        if !self.eat(Token::Arrow) {
            let annotated = params.last().is_some_and(|(_, ty)| ty.is_some());
            let help = annotated.then_some("put an annotated parameter in parentheses: `\\(x: i32) -> ...`");
            self.fail(self.unexpected("a parameter or `->`").help(help));
        }
        ExprKind::Lambda(self.arena.alloc(Lambda { params, constraints, body: self.expr() }))
    }

    fn lambda_param(&mut self) -> (Pattern<'a>, Option<&'a Type<'a>>) {
        let start = self.span();
        let param = if self.peek() == Token::Name {
            (binder(self.advance()), self.annotation())
        } else if self.peek_at(2) == Token::Colon {
            self.step();
            let param = (binder(self.name("a parameter")), self.annotation());
            self.expect(Token::CloseParen, "`)`");
            param
        } else {
            (self.pattern_atom(), None)
        };
        self.node(NodeKind::Parameter, start);
        param
    }

    fn if_else(&mut self) -> ExprKind<'a> {
        let (keyword, condition) = (self.advance(), self.expr());
        self.expect(Token::Then, "`then`");
        let yes = self.expr();
        if !self.eat(Token::Else) {
            self.fail(self.unexpected("`else`").label(keyword.span, "every `if` needs an `else`"));
        }
        ExprKind::If(self.arena.alloc([condition, yes, self.continuation()]))
    }

    fn match_with(&mut self) -> ExprKind<'a> {
        let (keyword, subject) = (self.advance(), &*self.arena.alloc(self.expr()));
        self.expect(Token::With, "`with`");
        let opener = self.at;
        self.expect(Token::OpenBrace, "`{`");
        let mut arms = vec![];
        while !self.eat(Token::CloseBrace) && !self.recovery.is_halted {
            arms.push(self.arm(opener));
        }
        if arms.is_empty() {
            self.reject(SyntaxError::new(
                keyword.span.to(self.previous()),
                "a `match` needs at least one `case`",
            ));
            return ExprKind::Damaged(Some(subject));
        }
        ExprKind::Match(subject, self.slice(&arms))
    }

    fn arm(&mut self, opener: usize) -> (Pattern<'a>, Expr<'a>) {
        let (start, first) = (self.span(), self.at);
        let ((pattern, pattern_is_damaged, body), is_damaged) = self.isolated(|parser| {
            parser.expect(Token::Case, "`case` or `}`");
            let pattern = parser.pattern();
            parser.expect(Token::Arrow, "`->`");
            let (pattern_is_damaged, body) = (parser.recovery.is_tainted, parser.expr());
            parser.semicolon("this arm");
            parser.resume(opener, first, |it, index| {
                index > first && matches!(it.token(index), Token::Case | Token::CloseBrace)
            });
            (pattern, pattern_is_damaged, body)
        });
        self.node(NodeKind::Arm, start);
        match (pattern_is_damaged, is_damaged) {
            (true, _) => (
                Pattern { kind: PatternKind::Wildcard, ..pattern },
                Expr { kind: ExprKind::Damaged(None), ..body },
            ),
            (_, true) => (pattern, self.damaged(body)),
            _ => (pattern, body),
        }
    }
}

/// How tightly an operator binds, and how tightly its right operand must.
pub fn precedence(operator: &str) -> (u8, u8) {
    match operator {
        "|>" => (0, 1),
        "::" => (1, 1),
        "||" => (2, 3),
        "&&" => (3, 4),
        "+" | "-" => (5, 6),
        "*" | "/" | "%" => (6, 7),
        _ => (4, 4),
    }
}

pub(super) fn named(name: Ident<'_>) -> Expr<'_> {
    Expr { span: name.span, kind: ExprKind::Name(name.text) }
}

fn is_constructor(expr: &Expr<'_>) -> bool {
    match expr.kind {
        ExprKind::Name(text) | ExprKind::Project(_, &Ident { text, .. }) => is_capitalised(text),
        _ => false,
    }
}

fn may_be_fields(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, ExprKind::Fields(_) | ExprKind::Damaged(_))
}
