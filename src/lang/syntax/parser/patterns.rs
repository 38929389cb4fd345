//! Patterns.

use super::{Parsed, Parser, error};
use crate::syntax::ast::{Ident, Literal, Pattern, PatternKind, is_capitalised};
use crate::syntax::lexer::Token;

impl<'a> Parser<'a> {
    pub(super) fn pattern(&mut self) -> Parsed<Pattern<'a>> {
        self.nested(|parser| {
            let head = parser.variant_pattern()?;
            if !parser.eat(Token::Cons) {
                return Ok(head);
            }
            let kind = PatternKind::Cons(parser.arena.alloc([head, parser.pattern()?]));
            Ok(Pattern { span: parser.since(head.span), kind })
        })
    }

    fn variant_pattern(&mut self) -> Parsed<Pattern<'a>> {
        let is_variant = is_capitalised(self.current().text) || self.peek_at(1) == Token::Dot;
        if self.peek() != Token::Name || !is_variant {
            return self.pattern_atom();
        }
        let path = self.path("a pattern")?;
        let more = |it: &mut Self| {
            use Token::{Name, OpenBrace, OpenBracket, OpenParen};
            it.at_literal()
                || it.at_operator("-")
                || matches!(it.peek(), Name | OpenParen | OpenBracket | OpenBrace)
        };
        let args = self.repeated(more, Self::pattern_atom)?;
        if self.peek() == Token::Dot {
            let help = "put a qualified name in parentheses: `Some (Type.Variant)`".to_string();
            return Err(self.unexpected("the end of the pattern").help(help).into());
        }
        Ok(Pattern { span: self.since(path[0].span), kind: PatternKind::Variant(path, args) })
    }

    pub(super) fn pattern_atom(&mut self) -> Parsed<Pattern<'a>> {
        let start = self.span();
        let kind = match self.peek() {
            Token::Name => match self.advance() {
                Ident { text: "_", .. } => PatternKind::Wildcard,
                name if is_capitalised(name.text) => PatternKind::Variant(self.slice(&[name]), &[]),
                name => PatternKind::Bind(name.text),
            },
            Token::OpenParen => match &self.bracketed(Token::CloseParen, Self::pattern)?[..] {
                [grouped] => return Ok(*grouped),
                items => PatternKind::Tuple(self.narrow(items)?),
            },
            Token::OpenBracket => {
                // Each item stands in the tail of the one before.
                let outer = self.nesting;
                let items =
                    self.bracketed(Token::CloseBracket, |it| it.pattern().inspect(|_| it.nesting += 1))?;
                self.nesting = outer;
                PatternKind::List(self.narrow(&items)?)
            }
            Token::OpenBrace => {
                let fields = self.bracketed(Token::CloseBrace, Self::field_pattern)?;
                PatternKind::Fields(self.narrow(&fields)?)
            }
            _ => self.literal_pattern()?,
        };
        Ok(Pattern { span: self.since(start), kind })
    }

    fn literal_pattern(&mut self) -> Parsed<PatternKind<'a>> {
        let (start, negative) = (self.span(), self.peek_at(1) == Token::Integer && self.eat_operator("-"));
        if !self.at_literal() {
            return Err(self.unexpected("a pattern").into());
        }
        match self.literal()? {
            Literal::Float(_) => {
                let help = "bind a name, and compare it with `if`".to_string();
                Err(error(start, "a float cannot be a pattern").help(help).into())
            }
            Literal::Integer(magnitude) if negative => Ok(PatternKind::NegativeInteger(magnitude)),
            literal => Ok(PatternKind::Literal(literal)),
        }
    }

    fn field_pattern(&mut self) -> Parsed<(Ident<'a>, Pattern<'a>)> {
        let name = self.name("a field name")?;
        Ok((name, if self.eat(Token::Colon) { self.pattern()? } else { binder(name) }))
    }
}

/// A pattern that binds `name`, whatever its first letter.
pub(super) fn binder(name: Ident<'_>) -> Pattern<'_> {
    Pattern { span: name.span, kind: PatternKind::Bind(name.text) }
}
