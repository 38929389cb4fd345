//! Types, type variables and constraints.

use super::Parser;
use crate::ast::{Constraint, Ident, Type, TypeKind, path_span};
use crate::{NodeKind, Token};

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Type<'a> {
        self.nested(|parser| {
            let (start, from) = (parser.span(), parser.type_application());
            if !parser.eat(Token::Arrow) {
                return from;
            }
            let to = parser.ty();
            parser.node(NodeKind::FunctionType, start);
            parser.arrow(from, to)
        })
    }

    pub(super) fn arrow(&self, from: Type<'a>, to: Type<'a>) -> Type<'a> {
        Type {
            span: from.span.to(to.span),
            kind: TypeKind::Function(self.arena.alloc(from), self.arena.alloc(to)),
        }
    }

    /// `: Type`, if it is there.
    pub(super) fn annotation(&mut self) -> Option<&'a Type<'a>> {
        if self.eat(Token::Colon) { Some(self.arena.alloc(self.ty())) } else { None }
    }

    pub(super) fn type_application(&mut self) -> Type<'a> {
        let (start, head) = (self.span(), self.type_atom());
        match self.type_atoms() {
            [] => head,
            args => {
                let kind = TypeKind::Apply(self.arena.alloc(head), args);
                Type { span: self.node(NodeKind::AppliedType, start), kind }
            }
        }
    }

    pub(super) fn type_atoms(&mut self) -> &'a [Type<'a>] {
        self.repeated(
            |it| matches!(it.peek(), Token::Name | Token::OpenParen | Token::OpenBrace),
            Self::type_atom,
        )
    }

    pub(super) fn type_atom(&mut self) -> Type<'a> {
        let start = self.span();
        match self.peek() {
            Token::Name => {
                let path = self.path("a type");
                Type { span: path_span(path), kind: TypeKind::Name(path) }
            }
            Token::OpenParen => {
                let items = self.bracketed(Token::CloseParen, Self::ty);
                let span = self.node(NodeKind::ParenthesisedType, start);
                match items[..] {
                    [grouped] => grouped,
                    _ => Type { span, kind: TypeKind::Tuple(self.narrow(&items)) },
                }
            }
            Token::OpenBrace => {
                let fields = self.bracketed(Token::CloseBrace, |parser| {
                    let (start, field) = (parser.span(), parser.typed_name("a field name", Self::ty));
                    parser.node(NodeKind::FieldType, start);
                    field
                });
                Type {
                    span: self.node(NodeKind::RecordType, start),
                    kind: TypeKind::Record(self.narrow(&fields)),
                }
            }
            next => {
                let help = (next == Token::OpenBracket).then_some("a list type is written `List a`");
                self.fail(self.unexpected("a type").help(help));
                Type { span: start, kind: TypeKind::Damaged }
            }
        }
    }

    /// `name: Type`.
    pub(super) fn typed_name(
        &mut self,
        wanted: &str,
        ty: fn(&mut Self) -> Type<'a>,
    ) -> (Ident<'a>, Type<'a>) {
        let name = self.name(wanted);
        self.expect(Token::Colon, "`:` and a type");
        (name, ty(self))
    }

    /// `<a, b>`, if it is there.
    pub(super) fn type_params(&mut self) -> &'a [Ident<'a>] {
        let start = self.span();
        if !self.eat_operator("<") {
            return &[];
        }
        let names = self.separated(|it| it.name("a type variable"));
        if !self.eat_operator(">") {
            let help = self.at_operator(">=").then_some("put a space between `>` and `=`");
            self.fail(self.unexpected("`,` or `>`").help(help));
        }
        self.node(NodeKind::TypeParameters, start);
        names
    }

    pub(super) fn constraint(&mut self) -> Constraint<'a> {
        let start = self.span();
        let constraint = Constraint { class: self.path("a class"), ty: self.type_application() };
        self.node(NodeKind::Constraint, start);
        constraint
    }

    pub(super) fn where_clause(&mut self) -> &'a [Constraint<'a>] {
        if self.eat(Token::Where) { self.separated(Self::constraint) } else { &[] }
    }

    /// The constraints after `<=`, if that is there.
    pub(super) fn context(&mut self) -> &'a [Constraint<'a>] {
        if self.eat_operator("<=") { self.separated(Self::constraint) } else { &[] }
    }
}
