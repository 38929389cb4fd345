//! Types, type variables and constraints.

use super::{Parsed, Parser};
use crate::syntax::ast::{Constraint, Ident, Type, TypeKind};
use crate::syntax::lexer::Token;

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Parsed<Type<'a>> {
        self.nested(|parser| {
            let from = parser.type_application()?;
            if !parser.eat(Token::Arrow) {
                return Ok(from);
            }
            let to = parser.ty()?;
            Ok(parser.arrow(from, to))
        })
    }

    pub(super) fn arrow(&self, from: Type<'a>, to: Type<'a>) -> Type<'a> {
        Type {
            span: from.span.to(to.span),
            kind: TypeKind::Function(self.arena.alloc(from), self.arena.alloc(to)),
        }
    }

    /// `: Type`, if it is there.
    pub(super) fn annotation(&mut self) -> Parsed<Option<&'a Type<'a>>> {
        Ok(if self.eat(Token::Colon) { Some(self.arena.alloc(self.ty()?)) } else { None })
    }

    pub(super) fn type_application(&mut self) -> Parsed<Type<'a>> {
        let head = self.type_atom()?;
        Ok(match self.type_atoms()? {
            [] => head,
            args => Type { span: self.since(head.span), kind: TypeKind::Apply(self.arena.alloc(head), args) },
        })
    }

    pub(super) fn type_atoms(&mut self) -> Parsed<&'a [Type<'a>]> {
        self.repeated(
            |it| matches!(it.peek(), Token::Name | Token::OpenParen | Token::OpenBrace),
            Self::type_atom,
        )
    }

    pub(super) fn type_atom(&mut self) -> Parsed<Type<'a>> {
        let start = self.span();
        let kind = match self.peek() {
            Token::OpenParen => match &self.bracketed(Token::CloseParen, Self::ty)?[..] {
                [grouped] => return Ok(*grouped),
                items => TypeKind::Tuple(self.narrow(items)?),
            },
            Token::OpenBrace => {
                let fields =
                    self.bracketed(Token::CloseBrace, |it| it.typed_name("a field name", Self::ty))?;
                TypeKind::Record(self.narrow(&fields)?)
            }
            Token::OpenBracket => {
                return Err(self
                    .unexpected("a type")
                    .help("a list type is written `List a`".to_string())
                    .into());
            }
            Token::Name => TypeKind::Name(self.path("a type")?),
            _ => return Err(self.unexpected("a type").into()),
        };
        Ok(Type { span: self.since(start), kind })
    }

    /// `name: Type`.
    pub(super) fn typed_name(
        &mut self,
        wanted: &str,
        ty: fn(&mut Self) -> Parsed<Type<'a>>,
    ) -> Parsed<(Ident<'a>, Type<'a>)> {
        let name = self.name(wanted)?;
        self.expect(Token::Colon, "`:` and a type")?;
        Ok((name, ty(self)?))
    }

    /// `<a, b>`, if it is there.
    pub(super) fn type_params(&mut self) -> Parsed<&'a [Ident<'a>]> {
        if !self.eat_operator("<") {
            return Ok(&[]);
        }
        let names = self.separated(|it| it.name("a type variable"))?;
        if !self.eat_operator(">") {
            let help = self.at_operator(">=").then(|| "put a space between `>` and `=`".to_string());
            return Err(self.unexpected("`,` or `>`").help(help).into());
        }
        self.narrow(&names)
    }

    pub(super) fn constraint(&mut self) -> Parsed<Constraint<'a>> {
        Ok(Constraint { class: self.path("a class")?, ty: self.type_application()? })
    }

    /// The constraints after `where` or `<=`, if that was there.
    pub(super) fn constraints_if(&mut self, introduced: bool) -> Parsed<&'a [Constraint<'a>]> {
        if !introduced {
            return Ok(&[]);
        }
        let constraints = self.separated(Self::constraint)?;
        self.narrow(&constraints)
    }

    pub(super) fn where_clause(&mut self) -> Parsed<&'a [Constraint<'a>]> {
        let introduced = self.eat(Token::Where);
        self.constraints_if(introduced)
    }
}
