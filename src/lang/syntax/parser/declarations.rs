//! Declarations.

use super::expressions::named;
use super::patterns::binder;
use super::{Parsed, Parser, error};
use crate::syntax::ast::{
    CallForm, Class, Constraint, Declaration, DeclarationKind, Expr, ExprKind, Function, Ident, Import,
    ImportedNames, Instance, Lambda, MethodBody, MethodSignature, PatternKind, Type, TypeBody,
    TypeDeclaration, TypeKind,
};
use crate::syntax::lexer::Token;

impl<'a> Parser<'a> {
    pub(super) fn at_declaration(&self) -> bool {
        use Token::{Class, Declare, Fn, Import, Instance, Pub, Type};
        matches!(self.peek(), Pub | Import | Type | Fn | Declare | Class | Instance)
    }

    pub(super) fn declaration(&mut self) -> Parsed<Declaration<'a>> {
        let (start, public) = (self.span(), self.eat(Token::Pub));
        let arena = self.arena;
        let kind = match self.peek() {
            Token::Import => DeclarationKind::Import(arena.alloc(self.import()?)),
            Token::Type => DeclarationKind::Type(arena.alloc(self.type_declaration()?)),
            Token::Fn | Token::Declare => DeclarationKind::Function(arena.alloc(self.function()?)),
            Token::Class => DeclarationKind::Class(arena.alloc(self.class()?)),
            Token::Instance => DeclarationKind::Instance(arena.alloc(self.instance()?)),
            _ => return Err(self.unexpected("a declaration").into()),
        };
        Ok(Declaration { public, span: self.since(start), kind })
    }

    fn import(&mut self) -> Parsed<Import<'a>> {
        self.advance();
        let (start, mut steps) = (self.span(), String::new());
        while matches!(self.peek(), Token::Dot | Token::DotDot) {
            steps += self.advance().text;
            if !self.eat_operator("/") {
                return Err(self.unexpected("`/`").into());
            }
            steps.push('/');
        }
        let mut path = vec![self.name("a module such as `std.list` or `./lib/stats`")?];
        while self.eat(Token::Dot) || (!steps.is_empty() && self.eat_operator("/")) {
            path.push(self.name("a name")?);
        }
        let span = self.since(start);
        let names = match self.peek() {
            Token::OpenParen => self.import_clause()?,
            _ if self.eat(Token::As) => ImportedNames::Alias(self.name("an alias")?),
            _ => ImportedNames::Alias(path[path.len() - 1]),
        };
        self.semicolon("the import")?;
        Ok(Import { steps: self.arena.alloc_str(&steps), path: self.slice(&path), span, names })
    }

    fn import_clause(&mut self) -> Parsed<ImportedNames<'a>> {
        let start = self.span();
        let items = self.bracketed(Token::CloseParen, |parser| {
            let name = parser.name_or_operator()?;
            Ok((name, if parser.eat(Token::As) { parser.name("a name")? } else { name }))
        })?;
        match items[..] {
            [] => Err(error(self.since(start), "list the names to import, or `*` for all").into()),
            [(_, Ident { text: "*", .. })] => Ok(ImportedNames::All),
            _ => Ok(ImportedNames::Items(self.narrow(&items)?)),
        }
    }

    fn name_or_operator(&mut self) -> Parsed<Ident<'a>> {
        if self.peek() == Token::Operator { Ok(self.advance()) } else { self.name("a name") }
    }

    /// The bare type variables after the name of a type or class.
    fn bare_params(&mut self) -> Parsed<&'a [Ident<'a>]> {
        self.repeated(|it| it.peek() == Token::Name, |it| Ok(it.advance()))
    }

    fn type_declaration(&mut self) -> Parsed<TypeDeclaration<'a>> {
        self.advance();
        let (name, params) = (self.name("the type's name")?, self.bare_params()?);
        self.expect(Token::Equals, "`=`")?;
        let body = if self.peek() == Token::OpenBrace {
            TypeBody::Alias(self.type_atom()?)
        } else {
            let mut variants = vec![];
            while variants.is_empty() || self.eat(Token::Bar) {
                variants.push((self.name("a variant's name or a record")?, self.type_atoms()?));
            }
            TypeBody::Variants(self.narrow(&variants)?)
        };
        self.semicolon("the type")?;
        Ok(TypeDeclaration { name, params, body })
    }

    fn function(&mut self) -> Parsed<Function<'a>> {
        let only_declared = self.eat(Token::Declare);
        self.expect(Token::Fn, "`fn`")?;
        let (name, type_params) = (self.name("the function's name")?, self.type_params()?);
        let colon = self.eat(Token::Colon);
        let lists_params = if only_declared { self.at_param() || self.at_no_params() } else { !colon };
        let (params, ty) = if lists_params { self.params_and_result()? } else { (&[][..], self.ty()?) };
        let constraints = self.where_clause()?;
        let signature = self.since(name.span);
        let mut function = Function { name, type_params, params, ty, constraints, signature, body: None };
        if !only_declared {
            self.expect(Token::Equals, "`=` and the function's body")?;
            let body = self.expr()?;
            match lists_params {
                true => function.body = Some(self.lambda_over(params, body)),
                false => self.take_params_from_body(&mut function, body)?,
            }
        }
        self.semicolon("the function").map(|()| function)
    }

    fn at_param(&self) -> bool {
        let name = usize::from(self.peek() == Token::OpenParen);
        (self.peek_at(name), self.peek_at(name + 1)) == (Token::Name, Token::Colon)
    }

    fn at_no_params(&self) -> bool {
        [0, 1, 2].map(|ahead| self.peek_at(ahead)) == [Token::OpenParen, Token::CloseParen, Token::Arrow]
    }

    fn params_and_result(&mut self) -> Parsed<(&'a [Ident<'a>], Type<'a>)> {
        let mut params = vec![];
        loop {
            if self.peek() == Token::OpenParen {
                params
                    .extend(self.bracketed(Token::CloseParen, |it| it.typed_name("a parameter", Self::ty))?);
            } else {
                params.push(self.typed_name("a parameter", Self::type_application)?);
            }
            if self.peek() == Token::Equals {
                let help = "a `fn` states what it gives. If you write `-> ()`, the error shows the type";
                return Err(self.unexpected("`->` and the result's type").help(help.to_string()).into());
            }
            self.expect(Token::Arrow, "`->` and the next parameter or the result's type")?;
            if !self.at_param() {
                break;
            }
        }
        let names = self.narrow(&params.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
        let result = self.ty()?;
        Ok((names, params.iter().rfold(result, |to, (_, from)| self.arrow(*from, to))))
    }

    fn lambda_over(&self, params: &[Ident<'a>], body: Expr<'a>) -> Expr<'a> {
        if params.is_empty() {
            return body;
        }
        let params = self.arena.alloc_slice_fill_iter(params.iter().map(|name| (binder(*name), None)));
        Expr {
            span: body.span,
            kind: ExprKind::Lambda(self.arena.alloc(Lambda { params, constraints: &[], body })),
        }
    }

    /// Completes `fn name: Type = body`, whose parameters are those of its lambda, or else made up.
    fn take_params_from_body(&self, function: &mut Function<'a>, body: Expr<'a>) -> Parsed<()> {
        let next = |ty: &&'a Type<'a>| if let TypeKind::Function(_, to) = ty.kind { Some(to) } else { None };
        let arrows = std::iter::successors(Some(&*self.arena.alloc(function.ty)), next).count() - 1;
        if arrows == 0 {
            let help = format!("write a constant as `fn {}() -> Type = ...;`", function.name.text);
            return Err(error(function.ty.span, "this is not a function type").help(help).into());
        }
        let made_up = |index| Ident { text: self.arena.alloc_str(&format!("_arg{index}")), span: body.span };
        let (mut names, mut constraints, mut inner) = (vec![], function.constraints.to_vec(), body);
        while let ExprKind::Lambda(lambda) = inner.kind {
            for (pattern, _) in lambda.params {
                names.push(match pattern.kind {
                    PatternKind::Bind(text) => Ident { text, span: pattern.span },
                    _ => made_up(names.len()),
                });
            }
            constraints.extend(lambda.constraints);
            inner = lambda.body;
        }
        function.constraints = self.slice(&constraints);
        function.body = Some(body);
        if names.is_empty() {
            names.extend((0..arrows).map(made_up));
            let args = self.arena.alloc_slice_fill_iter(names.iter().copied().map(named));
            let call = Expr { kind: ExprKind::Apply(self.arena.alloc(body), args, CallForm::Prefix), ..body };
            function.body = Some(self.lambda_over(&names, call));
        } else if names.len() != arrows {
            let message = format!("the type has {arrows} parameter(s), but the lambda has {}", names.len());
            return Err(error(body.span, message).label(function.ty.span, "the type").into());
        }
        function.params = self.slice(&names);
        Ok(())
    }

    fn context(&mut self) -> Parsed<&'a [Constraint<'a>]> {
        let introduced = self.eat_operator("<=");
        self.constraints_if(introduced)
    }

    fn class(&mut self) -> Parsed<Class<'a>> {
        self.advance();
        let (name, params, supers) = (self.name("the class's name")?, self.bare_params()?, self.context()?);
        let methods = self.methods(|parser| {
            let (name, type_params) = (parser.name_or_operator()?, parser.type_params()?);
            parser.expect(Token::Colon, "`:` and the method's type")?;
            Ok(MethodSignature { name, type_params, ty: parser.ty()? })
        })?;
        Ok(Class { name, params, supers, methods })
    }

    fn instance(&mut self) -> Parsed<Instance<'a>> {
        self.advance();
        let (type_params, head, context) = (self.type_params()?, self.constraint()?, self.context()?);
        let methods = self.methods(|parser| {
            let (name, type_params, ty) =
                (parser.name_or_operator()?, parser.type_params()?, parser.annotation()?);
            parser.expect(Token::Equals, "`=` and the method's body")?;
            Ok(MethodBody { name, type_params, ty, body: parser.expr()? })
        })?;
        Ok(Instance { type_params, head, context, methods })
    }

    fn methods<T: Copy>(&mut self, method: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        if self.eat(Token::Semicolon) {
            return Ok(&[]);
        }
        self.expect(Token::Where, "`where { ... }` or `;`")?;
        self.expect(Token::OpenBrace, "`{`")?;
        let methods = self.repeated(
            |parser| !parser.eat(Token::CloseBrace),
            |parser| {
                let parsed = method(parser)?;
                if parser.peek() != Token::CloseBrace {
                    parser.semicolon("the method")?;
                }
                Ok(parsed)
            },
        )?;
        if self.peek() == Token::Semicolon {
            return Err(error(self.advance().span, "no `;` follows the `}` of a class or instance").into());
        }
        Ok(methods)
    }
}
