//! Expressions.

use super::patterns::binder;
use super::{Parsed, Parser, error};
use crate::syntax::ast::{
    Binding, CallForm, Expr, ExprKind, Fields, Ident, Lambda, Pattern, Type, is_capitalised,
};
use crate::syntax::lexer::Token;

const LOOSEST: u8 = 1;

impl<'a> Parser<'a> {
    pub(super) fn final_expression(&mut self) -> Parsed<Expr<'a>> {
        let expr = self.expr()?;
        let help = match self.peek() {
            Token::End => return Ok(expr),
            Token::Semicolon => Some("the final expression takes no `;`"),
            Token::Equals => Some("bind a value with `let x = ... in ...`, and compare with `==`"),
            _ if self.at_declaration() => Some("declarations come before the final expression"),
            _ => None,
        };
        Err(self.unexpected("the end of the program").help(help.map(String::from)).into())
    }

    pub(super) fn expr(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|parser| parser.operators(LOOSEST))
    }

    /// The continuation of a chain, such as an `else` branch.
    fn linked(&mut self, level: u8) -> Parsed<Expr<'a>> {
        self.link()?;
        crate::grow_stack(|| self.operators(level))
    }

    /// How tightly the next token binds as an operator, and how tightly its right operand must.
    fn precedence(&self) -> Option<(u8, u8)> {
        match self.peek() {
            Token::Cons => Some((1, 1)),
            Token::Operator => Some(match self.current().text {
                "||" => (2, 3),
                "&&" => (3, 4),
                "+" | "-" => (5, 6),
                "*" | "/" | "%" => (6, 7),
                _ => (4, 4),
            }),
            _ => None,
        }
    }

    fn operators(&mut self, loosest: u8) -> Parsed<Expr<'a>> {
        let start = self.span();
        let mut left = self.operand()?;
        while let Some((_, right_level)) = self.precedence().filter(|(level, _)| *level >= loosest) {
            let operator = self.advance();
            let operands = self.arena.alloc([left, self.linked(right_level)?]);
            let kind = match operator.text {
                "::" => ExprKind::Cons(operands),
                _ => ExprKind::Apply(self.arena.alloc(named(operator)), operands, CallForm::Infix),
            };
            left = Expr { span: self.since(start), kind };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let mut expr = if self.eat_operator("-") {
            // In `-128 is i8` the sign belongs to the number, which alone is out of range.
            let signs_literal = self.peek() == Token::Integer && self.peek_at(1) == Token::Is;
            let negated = if signs_literal { self.term()? } else { self.nested(Self::operand)? };
            Expr { span: self.since(start), kind: ExprKind::Negate(self.arena.alloc(negated)) }
        } else {
            self.application()?
        };
        while self.eat(Token::Is) {
            self.link()?;
            let kind = ExprKind::Is(self.arena.alloc(expr), self.arena.alloc(self.ty()?));
            expr = Expr { span: self.since(start), kind };
        }
        Ok(expr)
    }

    fn at_term(&self) -> bool {
        use Token::{Backslash, If, Let, Match, Name, OpenBrace, OpenBracket, OpenParen, Question};
        let starts = matches!(self.peek(), Name | OpenParen | OpenBracket | OpenBrace | Question);
        starts || self.at_literal() || matches!(self.peek(), Backslash | Let | If | Match)
    }

    fn application(&mut self) -> Parsed<Expr<'a>> {
        let (start, head) = (self.span(), self.term()?);
        let mut args: Vec<Expr<'a>> = vec![];
        while self.at_term() {
            let follows_name = self.tokens[self.at - 1].0 == Token::Name && self.peek() == Token::OpenBrace;
            let term = self.term()?;
            match args.last_mut() {
                Some(last)
                    if follows_name && is_constructor(last) && matches!(term.kind, ExprKind::Fields(_)) =>
                {
                    let kind =
                        ExprKind::Apply(self.arena.alloc(*last), self.slice(&[term]), CallForm::Grouped);
                    *last = Expr { span: last.span.to(term.span), kind };
                }
                _ => args.push(term),
            }
        }
        if args.is_empty() {
            return Ok(head);
        }
        let kind = ExprKind::Apply(self.arena.alloc(head), self.narrow(&args)?, CallForm::Prefix);
        Ok(Expr { span: self.since(start), kind })
    }

    fn term(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let mut expr = self.atom()?;
        while self.eat(Token::Dot) {
            self.link()?;
            let label = match self.peek() {
                Token::Integer => self.advance(),
                _ => self.name("a field name or tuple position")?,
            };
            let kind = ExprKind::Project(self.arena.alloc(expr), self.arena.alloc(label));
            expr = Expr { span: self.since(start), kind };
        }
        Ok(expr)
    }

    fn atom(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let kind = match self.peek() {
            Token::Name => ExprKind::Name(self.advance().text),
            Token::OpenParen => return self.parenthesised(),
            Token::OpenBracket => {
                let items = self.bracketed(Token::CloseBracket, Self::expr)?;
                ExprKind::List(self.slice(&items))
            }
            Token::OpenBrace => self.braces()?,
            Token::Backslash => self.lambda()?,
            Token::Let => self.let_in()?,
            Token::If => self.if_else()?,
            Token::Match => self.match_with()?,
            _ if self.eat(Token::Question) => ExprKind::Hole,
            _ if self.at_literal() => ExprKind::Literal(self.literal()?),
            _ => return Err(self.unexpected("an expression").into()),
        };
        Ok(Expr { span: self.since(start), kind })
    }

    fn parenthesised(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        if (self.peek_at(1), self.peek_at(2)) == (Token::Operator, Token::CloseParen) {
            let [_, operator, _] = [(); 3].map(|()| self.advance());
            return Ok(Expr { span: self.since(start), ..named(operator) });
        }
        let items = self.bracketed(Token::CloseParen, Self::expr)?;
        match items[..] {
            [grouped] if self.tokens[self.at - 2].0 != Token::Comma => Ok(grouped),
            _ => Ok(Expr { span: self.since(start), kind: ExprKind::Tuple(self.narrow(&items)?) }),
        }
    }

    fn braces(&mut self) -> Parsed<ExprKind<'a>> {
        let (first, second) = (self.peek_at(1), self.peek_at(2));
        if first == Token::CloseBrace || matches!(second, Token::Equals | Token::Colon) {
            return Ok(ExprKind::Fields(self.fields()?));
        }
        self.advance();
        let base = self.expr()?;
        self.expect(Token::With, "`=` after a field's name, or `with` after a record")?;
        if self.peek() != Token::OpenBrace {
            let help = "an update is written `{ record with { field = value } }`".to_string();
            return Err(self.unexpected("`{`").help(help).into());
        }
        let fields = self.fields()?;
        self.expect(Token::CloseBrace, "`}` to end the update")?;
        Ok(ExprKind::Update(self.arena.alloc(base), fields))
    }

    fn fields(&mut self) -> Parsed<Fields<'a>> {
        let fields = self.bracketed(Token::CloseBrace, |parser| {
            if parser.peek() == Token::String {
                let help = "for any other key, use `dict_from_entries [(\"key\", value)]`".to_string();
                return Err(parser.unexpected("a field name").help(help).into());
            }
            let name = parser.name("a field name")?;
            parser.expect(Token::Equals, "`=` and the field's value")?;
            Ok((name, parser.expr()?))
        })?;
        Ok(self.slice(&fields))
    }

    fn lambda(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance();
        let params =
            self.repeated(|it| matches!(it.peek(), Token::Name | Token::OpenParen), Self::lambda_param)?;
        let constraints = self.where_clause()?;
        if !self.eat(Token::Arrow) {
            let annotated = params.last().is_some_and(|(_, ty)| ty.is_some());
            let help =
                annotated.then(|| "put an annotated parameter in parentheses: `\\(x: i32) -> ...`".into());
            return Err(self.unexpected("a parameter or `->`").help(help).into());
        }
        Ok(ExprKind::Lambda(self.arena.alloc(Lambda { params, constraints, body: self.expr()? })))
    }

    fn lambda_param(&mut self) -> Parsed<(Pattern<'a>, Option<&'a Type<'a>>)> {
        if self.peek() == Token::Name {
            return Ok((binder(self.advance()), self.annotation()?));
        }
        if self.peek_at(2) != Token::Colon {
            return Ok((self.pattern_atom()?, None));
        }
        self.advance();
        let (name, ty) = (self.name("a parameter")?, self.annotation()?);
        self.expect(Token::CloseParen, "`)`")?;
        Ok((binder(name), ty))
    }

    fn let_in(&mut self) -> Parsed<ExprKind<'a>> {
        let keyword = self.advance();
        let recursive = self.eat(Token::Rec);
        let bindings = self.separated(|parser| parser.binding(recursive))?;
        if !self.eat(Token::In) {
            return Err(self
                .unexpected("`,` or `in`")
                .label(keyword.span, "this `let` has no `in` yet")
                .into());
        }
        let body = self.arena.alloc(self.linked(LOOSEST)?);
        Ok(match recursive {
            true => ExprKind::LetRec(self.narrow(&bindings)?, body),
            false => ExprKind::Let(self.slice(&bindings), body),
        })
    }

    fn binding(&mut self, recursive: bool) -> Parsed<Binding<'a>> {
        let annotated = matches!(self.peek_at(1), Token::Colon | Token::Operator);
        let pattern = match recursive || self.peek().is_keyword() || (self.peek() == Token::Name && annotated)
        {
            true => binder(self.name("a name")?),
            false => self.pattern()?,
        };
        let (type_params, ty) = (self.type_params()?, self.annotation()?);
        if !self.eat(Token::Equals) {
            let help =
                (self.peek() == Token::Name).then(|| "a local function is `let f = \\x -> ...`".into());
            return Err(self.unexpected("`=`").help(help).into());
        }
        Ok(Binding { pattern, type_params, ty, value: self.expr()? })
    }

    fn if_else(&mut self) -> Parsed<ExprKind<'a>> {
        let (keyword, condition) = (self.advance(), self.expr()?);
        self.expect(Token::Then, "`then`")?;
        let yes = self.expr()?;
        if !self.eat(Token::Else) {
            return Err(self.unexpected("`else`").label(keyword.span, "every `if` needs an `else`").into());
        }
        Ok(ExprKind::If(self.arena.alloc([condition, yes, self.linked(LOOSEST)?])))
    }

    fn match_with(&mut self) -> Parsed<ExprKind<'a>> {
        let (keyword, subject) = (self.advance(), self.expr()?);
        self.expect(Token::With, "`with`")?;
        self.expect(Token::OpenBrace, "`{`")?;
        let mut arms = vec![];
        while !self.eat(Token::CloseBrace) {
            self.expect(Token::Case, "`case` or `}`")?;
            let pattern = self.pattern()?;
            self.expect(Token::Arrow, "`->`")?;
            arms.push((pattern, self.expr()?));
            self.semicolon("this arm")?;
        }
        if arms.is_empty() {
            return Err(error(self.since(keyword.span), "a `match` needs at least one `case`").into());
        }
        Ok(ExprKind::Match(self.arena.alloc(subject), self.slice(&arms)))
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
