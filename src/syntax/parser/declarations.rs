//! Declarations, but for functions.

use super::Parser;
use crate::ast::{
    Class, Declaration, DeclarationKind, Ident, Import, ImportedNames, Instance, MethodBody, MethodSignature,
    TypeBody, TypeDeclaration,
};
use crate::{NodeKind, SyntaxError, Token};

impl<'a> Parser<'a> {
    /// `None` if an error leaves nothing of it that is sure.
    pub(super) fn declaration(&mut self) -> Option<Declaration<'a>> {
        let (start, public, arena) = (self.span(), self.eat(Token::Pub), self.arena);
        let (node, kind) = match self.peek() {
            Token::Import => (NodeKind::Import, Some(DeclarationKind::Import(arena.alloc(self.import())))),
            Token::Type => {
                (NodeKind::TypeDeclaration, Some(DeclarationKind::Type(arena.alloc(self.type_declaration()))))
            }
            Token::Fn | Token::Declare | Token::Step => {
                (NodeKind::Function, self.function().map(|it| DeclarationKind::Function(arena.alloc(it))))
            }
            Token::Class => (NodeKind::Class, Some(DeclarationKind::Class(arena.alloc(self.class())))),
            Token::Instance => {
                (NodeKind::Instance, Some(DeclarationKind::Instance(arena.alloc(self.instance()))))
            }
            _ => {
                self.fail(self.unexpected("a declaration"));
                (NodeKind::Skipped, None)
            }
        };
        // A function marks its own damaged parts.
        let kind = kind.filter(|_| node == NodeKind::Function || !self.recovery.is_tainted);
        self.end_declaration(node == NodeKind::Import);
        let span = self.node(node, start);
        Some(Declaration { public, span, kind: kind? })
    }

    /// The `;` that ends a declaration. If another follows, this one is whole even without it.
    pub(super) fn last_semicolon(&mut self, what: &str) {
        match self.peek().starts_declaration() && self.surely_starts_declaration(self.at) {
            true => self.report(self.missing_semicolon(what)),
            false => self.semicolon(what),
        }
    }

    fn import(&mut self) -> Import<'a> {
        self.step();
        let (start, mut steps) = (self.span(), String::new());
        while matches!(self.peek(), Token::Dot | Token::DotDot) {
            steps += self.advance().text;
            if !self.eat_operator("/") {
                self.fail(self.unexpected("`/`"));
            }
            steps.push('/');
        }
        let mut path = vec![self.name("a module such as `std.list` or `./lib/stats`")];
        while self.eat(Token::Dot) || (!steps.is_empty() && self.eat_operator("/")) {
            path.push(self.name("a name"));
        }
        let span = self.node(NodeKind::Path, start);
        let names = match self.peek() {
            Token::OpenParen => self.import_list(),
            _ if self.eat(Token::As) => ImportedNames::Alias(self.name("an alias")),
            _ => ImportedNames::Alias(path[path.len() - 1]),
        };
        self.last_semicolon("the import");
        Import { steps: self.arena.alloc_str(&steps), path: self.slice(&path), span, names }
    }

    fn import_list(&mut self) -> ImportedNames<'a> {
        let start = self.span();
        let items = self.bracketed(Token::CloseParen, |parser| {
            let name = parser.name_or_operator();
            (name, if parser.eat(Token::As) { parser.name("a name") } else { name })
        });
        let span = self.node(NodeKind::ImportList, start);
        if items.is_empty() {
            self.reject(SyntaxError::new(span, "list the names to import, or `*` for all"));
        }
        match items[..] {
            [(_, Ident { text: "*", .. })] => ImportedNames::All,
            _ => ImportedNames::Items(self.narrow(&items)),
        }
    }

    fn name_or_operator(&mut self) -> Ident<'a> {
        if self.peek() == Token::Operator { self.advance() } else { self.name("a name") }
    }

    /// The bare type variables after the name of a type or class.
    fn bare_params(&mut self) -> &'a [Ident<'a>] {
        self.repeated(|it| it.peek() == Token::Name, Self::advance)
    }

    fn type_declaration(&mut self) -> TypeDeclaration<'a> {
        self.step();
        let (name, params) = (self.name("the type's name"), self.bare_params());
        self.expect(Token::Equals, "`=`");
        let body = if self.peek() == Token::OpenBrace {
            TypeBody::Alias(self.type_atom())
        } else {
            let mut variants = vec![];
            while variants.is_empty() || self.eat(Token::Bar) {
                let start = self.span();
                variants.push((self.name("a variant's name or a record"), self.type_atoms()));
                self.node(NodeKind::Variant, start);
            }
            TypeBody::Variants(self.narrow(&variants))
        };
        self.last_semicolon("the type");
        TypeDeclaration { name, params, body }
    }

    fn class(&mut self) -> Class<'a> {
        self.step();
        let (name, params, supers) = (self.name("the class's name"), self.bare_params(), self.context());
        let methods = self.methods(|parser| {
            let (first, name, type_params) = (parser.at, parser.name_or_operator(), parser.type_params());
            parser.expect(Token::Colon, "`:` and the method's type");
            let (ty, span) = (parser.ty(), name.span.to(parser.previous()));
            parser.end_method(first);
            Some(MethodSignature { span, name, type_params, ty })
        });
        Class { name, params, supers, methods }
    }

    fn instance(&mut self) -> Instance<'a> {
        self.step();
        let (type_params, head, context) = (self.type_params(), self.constraint(), self.context());
        let mut is_damaged = false;
        let methods = self.methods(|parser| {
            let ((mut method, has_head), has_error) = parser.isolated(Self::method_body);
            if has_error {
                (method.body, is_damaged) = (parser.damaged(method.body), true);
            }
            has_head.then_some(method)
        });
        Instance { type_params, head, context, methods, is_damaged }
    }

    /// With whether all before its `=` is sound.
    fn method_body(&mut self) -> (MethodBody<'a>, bool) {
        let (first, name, type_params, ty) =
            (self.at, self.name_or_operator(), self.type_params(), self.annotation());
        self.expect(Token::Equals, "`=` and the method's body");
        let (has_head, body) = (!self.recovery.is_tainted, self.body());
        self.end_method(first);
        (MethodBody { name, type_params, ty, body }, has_head)
    }

    /// The `;` after a method that began at the token `first`, which the last may leave out.
    fn end_method(&mut self, first: usize) {
        if !matches!(self.peek(), Token::Semicolon | Token::CloseBrace) {
            self.fail(self.missing_semicolon("the method"));
            self.resume(first, first, |it, index| {
                matches!(it.token(index), Token::Semicolon | Token::CloseBrace)
            });
        }
        self.eat(Token::Semicolon);
    }

    fn methods<T: Copy>(&mut self, mut method: impl FnMut(&mut Self) -> Option<T>) -> &'a [T] {
        if self.eat(Token::Semicolon) {
            return &[];
        }
        self.expect(Token::Where, "`where { ... }` or `;`");
        self.expect(Token::OpenBrace, "`{`");
        let mut methods = vec![];
        while !self.eat(Token::CloseBrace) && !self.recovery.is_halted {
            let start = self.span();
            methods.extend(method(self));
            self.node(NodeKind::Method, start);
        }
        if self.peek() == Token::Semicolon {
            let error = SyntaxError::new(self.span(), "no `;` follows the `}` of a class or instance");
            // If the brackets do not pair up, that `}` was one too many, and methods may follow.
            match self.is_balanced() {
                true => self.report(error),
                false => self.fail(error),
            }
            self.step();
        }
        self.narrow(&methods)
    }
}
