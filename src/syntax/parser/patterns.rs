//! Patterns.

use super::Parser;
use crate::ast::{ExprKind, Ident, Literal, Pattern, PatternKind, is_capitalised};
use crate::{NodeKind, SyntaxError, Token};

impl<'a> Parser<'a> {
    pub(super) fn pattern(&mut self) -> Pattern<'a> {
        self.nested(|parser| {
            let (start, head) = (parser.span(), parser.variant_pattern());
            if !parser.eat(Token::Cons) {
                return head;
            }
            let kind = PatternKind::Cons(parser.arena.alloc([head, parser.pattern()]));
            Pattern { span: parser.node(NodeKind::ConsPattern, start), kind }
        })
    }

    fn variant_pattern(&mut self) -> Pattern<'a> {
        if self.peek() != Token::Name
            || !(is_capitalised(self.current().text) || self.peek_at(1) == Token::Dot)
        {
            return self.pattern_atom();
        }
        let path = self.path("a pattern");
        let more = |it: &Self| {
            use Token::{Name, OpenBrace, OpenBracket, OpenParen};
            it.peek().starts_literal()
                || it.at_operator("-")
                || matches!(it.peek(), Name | OpenParen | OpenBracket | OpenBrace)
        };
        let args = self.repeated(more, Self::pattern_atom);
        if self.peek() == Token::Dot {
            let help = "put a qualified name in parentheses: `Some (Type.Variant)`";
            self.fail(self.unexpected("the end of the pattern").help(help));
        }
        Pattern {
            span: self.node(NodeKind::VariantPattern, path[0].span),
            kind: PatternKind::Variant(path, args),
        }
    }

    pub(super) fn pattern_atom(&mut self) -> Pattern<'a> {
        let start = self.span();
        let (node, kind) = match self.peek() {
            Token::Name => match self.advance() {
                Ident { text: "_", .. } => (NodeKind::NamePattern, PatternKind::Wildcard),
                name if is_capitalised(name.text) => {
                    self.node(NodeKind::Path, start);
                    (NodeKind::VariantPattern, PatternKind::Variant(self.slice(&[name]), &[]))
                }
                name => (NodeKind::NamePattern, PatternKind::Bind(name.text)),
            },
            Token::OpenParen => match &self.bracketed(Token::CloseParen, Self::pattern)[..] {
                [grouped] => {
                    self.node(NodeKind::ParenthesisedPattern, start);
                    return *grouped;
                }
                items => (NodeKind::ParenthesisedPattern, PatternKind::Tuple(self.narrow(items))),
            },
            Token::OpenBracket => {
                // Each item stands in the tail of the one before.
                let outer = self.nesting;
                let items = self.bracketed(Token::CloseBracket, |parser| {
                    let item = parser.pattern();
                    parser.nesting += 1;
                    item
                });
                self.nesting = outer;
                (NodeKind::ListPattern, PatternKind::List(self.narrow(&items)))
            }
            Token::OpenBrace => {
                let fields = self.bracketed(Token::CloseBrace, Self::field_pattern);
                (NodeKind::FieldsPattern, PatternKind::Fields(self.narrow(&fields)))
            }
            _ => (NodeKind::LiteralPattern, self.literal_pattern()),
        };
        Pattern { span: self.node(node, start), kind }
    }

    fn literal_pattern(&mut self) -> PatternKind<'a> {
        let is_negative = self.peek_at(1) == Token::Integer && self.eat_operator("-");
        if !self.peek().starts_literal() {
            self.fail(self.unexpected("a pattern"));
            return PatternKind::Wildcard;
        }
        let literal = self.literal();
        let message = match literal.kind {
            ExprKind::Literal(Literal::Float(_)) => "a float cannot be a pattern",
            ExprKind::Literal(Literal::Integer(magnitude)) if is_negative => {
                return PatternKind::NegativeInteger(magnitude);
            }
            ExprKind::Literal(literal) => return PatternKind::Literal(literal),
            ExprKind::Interpolated(_) => "a string with `\\{...}` cannot be a pattern",
            _ => return PatternKind::Wildcard,
        };
        self.reject(SyntaxError::new(literal.span, message).help("bind a name, and compare it with `if`"));
        PatternKind::Wildcard
    }

    fn field_pattern(&mut self) -> (Ident<'a>, Pattern<'a>) {
        let (start, is_name, key) = (self.span(), self.peek() == Token::Name, self.key());
        let pattern = if is_name && self.peek() != Token::Colon {
            binder(key)
        } else {
            self.expect(Token::Colon, "`:` and a pattern");
            self.pattern()
        };
        self.node(NodeKind::FieldPattern, start);
        (key, pattern)
    }
}

/// A pattern that binds `name`, whatever its first letter.
pub(super) fn binder(name: Ident<'_>) -> Pattern<'_> {
    Pattern { span: name.span, kind: PatternKind::Bind(name.text) }
}
