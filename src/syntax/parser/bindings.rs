//! `let` and its bindings.

use super::Parser;
use super::patterns::binder;
use crate::ast::{Binding, Expr, ExprKind, Pattern, PatternKind, is_capitalised};
use crate::{NodeKind, SyntaxError, Token};

impl<'a> Parser<'a> {
    pub(super) fn let_in(&mut self) -> Expr<'a> {
        let (opener, keyword) = (self.at, self.advance().span);
        let is_recursive = self.eat(Token::Rec);
        let mut bindings = vec![];
        while bindings.is_empty() || self.eat(Token::Comma) {
            let (start, first) = (self.span(), self.at);
            let (binding, is_damaged) = self.isolated(|parser| {
                let binding = parser.binding(is_recursive);
                if !matches!(parser.peek(), Token::Comma | Token::In) {
                    parser
                        .fail(parser.unexpected("`,` or `in`").label(keyword, "this `let` has no `in` yet"));
                }
                parser.resume(opener, first, Self::ends_binding);
                binding
            });
            self.node(NodeKind::Binding, start);
            match is_damaged {
                true => self.salvage(binding, first, &mut bindings),
                false => bindings.push(binding),
            }
        }
        self.eat(Token::In);
        let body = self.arena.alloc(self.contained(Self::continuation));
        let kind = match is_recursive {
            true => ExprKind::LetRec(self.narrow(&bindings), body),
            // All of them are kept until the last has ended.
            false if bindings.iter().any(|it| it.is_fallible) => ExprKind::Let(self.narrow(&bindings), body),
            false => ExprKind::Let(self.slice(&bindings), body),
        };
        Expr { span: self.node(NodeKind::Let, keyword), kind }
    }

    fn binding(&mut self, is_recursive: bool) -> Binding<'a> {
        let is_annotated =
            self.peek() == Token::Name && matches!(self.peek_at(1), Token::Colon | Token::Operator);
        let pattern = match is_recursive || is_annotated || self.peek().is_keyword() {
            true => {
                let (start, name) = (self.span(), self.name("a name"));
                self.node(NodeKind::NamePattern, start);
                binder(name)
            }
            false => self.pattern(),
        };
        let (type_params, ty) = (self.type_params(), self.annotation());
        let (arrow, is_fallible) = (self.span(), self.eat(Token::LeftArrow));
        self.has_fallible_let |= is_fallible;
        if is_fallible && is_recursive {
            let help = "bind it in a plain `let` around this one";
            self.reject(SyntaxError::new(arrow, "`<-` cannot stand in a `let rec`").help(help));
        } else if is_fallible && !type_params.is_empty() {
            self.reject(SyntaxError::new(type_params[0].span, "a name that `<-` binds cannot be generic"));
        } else if !is_fallible && !self.eat(Token::Equals) {
            let help = (self.peek() == Token::Name).then_some("a local function is `let f = \\x -> ...`");
            self.fail(self.unexpected("`=`").help(help));
        }
        Binding { pattern, type_params, ty, is_fallible, value: self.expr() }
    }

    fn ends_binding(&self, index: usize) -> bool {
        match [0, 1, 2].map(|ahead| self.token(index + ahead)) {
            [Token::In, ..] | [Token::Comma, Token::OpenParen | Token::OpenBrace, _] => true,
            [Token::Comma, Token::Name, next] => follows_bound_name(next),
            _ => false,
        }
    }

    /// Keeps what is sure of a binding with an error, which began at the token `first`. It may have
    /// swallowed others, so every name that it seems to bind is bound, to a value of no known type.
    #[cold]
    fn salvage(&mut self, binding: Binding<'a>, first: usize, bindings: &mut Vec<Binding<'a>>) {
        let bare =
            |pattern, value| Binding { pattern, type_params: &[], ty: None, is_fallible: false, value };
        let parts: Vec<_> = self.outside_brackets(first..self.at).chain([self.at]).collect();
        // With no `=`, this is most likely the rest of the binding before it.
        if !parts.iter().any(|it| matches!(self.token(*it), Token::Equals | Token::LeftArrow))
            && let Some(last) = bindings.last_mut()
        {
            last.value = self.damaged(last.value);
        }
        bindings.push(bare(
            Pattern { kind: PatternKind::Wildcard, ..binding.pattern },
            self.damaged(binding.value),
        ));
        let mut in_head = true;
        for pair in parts.windows(2) {
            let is_before_sign = follows_bound_name(self.token(pair[1]));
            // In `Some x = ...` the names come later, but in `f x = ...` only the first is bound.
            if in_head || is_before_sign {
                for name in
                    (pair[0]..pair[1]).filter(|it| self.token(*it) == Token::Name).map(|it| self.ident(it))
                {
                    bindings
                        .push(bare(binder(name), Expr { span: name.span, kind: ExprKind::Damaged(None) }));
                }
            }
            in_head &= !is_before_sign && is_capitalised(self.ident(first).text);
        }
    }
}

fn follows_bound_name(token: Token) -> bool {
    matches!(token, Token::Equals | Token::LeftArrow | Token::Colon)
}
