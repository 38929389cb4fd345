//! `fn`, `declare fn` and `step`, in each of their forms.

use super::Parser;
use super::expressions::named;
use super::patterns::binder;
use crate::ast::{CallForm, Expr, ExprKind, Function, Ident, Lambda, PatternKind, Type, TypeKind};
use crate::{NodeKind, SyntaxError, Token};

#[derive(Clone, Copy)]
struct Parameter<'a> {
    name: Ident<'a>,
    ty: Type<'a>,
    default: Option<&'a Expr<'a>>,
}

impl<'a> Parser<'a> {
    /// `None` if an error leaves it without a name.
    pub(super) fn function(&mut self) -> Option<Function<'a>> {
        let only_declared = self.eat(Token::Declare);
        let is_step = !only_declared && self.eat(Token::Step);
        if !is_step {
            self.expect(Token::Fn, "`fn`");
        }
        self.has_step |= is_step;
        let name = self.name(if is_step { "the step's name" } else { "the function's name" });
        if is_step && self.peek() != Token::OpenParen {
            let help = "a step has plain types, and lists its parameters: `step sort (bam: File) -> File`";
            self.fail(self.unexpected("`(` and the step's parameters").help(help));
        }
        let type_params = self.type_params();
        let colon = self.eat(Token::Colon);
        let lists_params = if only_declared { self.at_param() || self.at_no_params() } else { !colon };
        let listed = if lists_params {
            self.params(name.text == "main" && !only_declared && !is_step)
        } else {
            vec![]
        };
        let result = self.ty();
        let ty = listed.iter().rfold(result, |to, from| self.arrow(from.ty, to));
        let params = self.narrow(&listed.iter().map(|it| it.name).collect::<Vec<_>>());
        let defaults: Vec<_> =
            listed.iter().enumerate().filter_map(|(at, it)| Some((at, *it.default?))).collect();
        let (defaults, constraints) = (self.slice(&defaults), self.where_clause());
        let signature = name.span.to(self.previous());
        let mut function =
            Function { name, type_params, params, defaults, ty, constraints, signature, is_step, body: None };
        if only_declared {
            self.last_semicolon("the function");
            return (!self.recovery.is_tainted).then_some(function);
        }
        self.expect(Token::Equals, "`=` and the function's body");
        let mut has_signature = !self.recovery.is_tainted;
        let body = self.contained(|parser| {
            // Without a list of parameters, it is the body that names them.
            let body = if lists_params { parser.body() } else { parser.expr() };
            parser.last_semicolon(if is_step { "the step" } else { "the function" });
            body
        });
        function.body = Some(self.lambda_over(params, body));
        if has_signature
            && !lists_params
            && let Err(error) = self.take_params_from_body(&mut function, body)
        {
            self.report(error);
            has_signature = false;
        }
        if !has_signature {
            let ty = Type { span: ty.span, kind: TypeKind::Damaged };
            let body =
                function.body.map(|it| Expr { kind: ExprKind::Damaged(Some(self.arena.alloc(it))), ..it });
            function = Function {
                type_params: &[],
                params: &[],
                defaults: &[],
                ty,
                constraints: &[],
                body,
                ..function
            };
        }
        (!name.text.is_empty()).then_some(function)
    }

    fn at_param(&self) -> bool {
        let name = usize::from(self.peek() == Token::OpenParen);
        (self.peek_at(name), self.peek_at(name + 1)) == (Token::Name, Token::Colon)
    }

    fn at_no_params(&self) -> bool {
        [0, 1, 2].map(|ahead| self.peek_at(ahead)) == [Token::OpenParen, Token::CloseParen, Token::Arrow]
    }

    /// The parameters, and the arrow before the result.
    fn params(&mut self, takes_defaults: bool) -> Vec<Parameter<'a>> {
        let mut params = vec![];
        loop {
            let start = self.span();
            if self.peek() == Token::OpenParen {
                params.extend(self.bracketed(Token::CloseParen, |it| it.enclosed_param(takes_defaults)));
                self.node(NodeKind::Parameters, start);
            } else {
                let (name, ty) = self.typed_name("a parameter", Self::type_application);
                params.push(Parameter { name, ty, default: None });
                self.node(NodeKind::Parameter, start);
            }
            if self.peek() == Token::Equals {
                let help = match takes_defaults && self.peek_at(2) == Token::Arrow {
                    true => "a parameter with a default stands in parentheses: `(count: i64 = 20)`",
                    false => "a `fn` states what it gives. If you write `-> ()`, the error shows the type",
                };
                self.fail(self.unexpected("`->` and the result's type").help(help));
            }
            self.expect(Token::Arrow, "`->` and the next parameter or the result's type");
            if !self.at_param() {
                return params;
            }
        }
    }

    fn enclosed_param(&mut self, takes_default: bool) -> Parameter<'a> {
        let (start, (name, ty)) = (self.span(), self.typed_name("a parameter", Self::ty));
        let (sign, mut default) = (self.span(), None);
        if self.eat(Token::Equals) {
            let value = &*self.arena.alloc(self.expr());
            default = takes_default.then_some(value);
            if !takes_default && matches!(self.peek(), Token::Comma | Token::CloseParen) {
                let help = "a call gives every argument: take an `Option`, or a record with a `Default`";
                let error =
                    SyntaxError::new(sign.to(value.span), "only a parameter of `main` can have a default");
                self.report(error.help(help));
            }
        }
        self.node(NodeKind::Parameter, start);
        Parameter { name, ty, default }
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
    fn take_params_from_body(&self, function: &mut Function<'a>, body: Expr<'a>) -> Result<(), SyntaxError> {
        let next = |ty: &&'a Type<'a>| if let TypeKind::Function(_, to) = ty.kind { Some(to) } else { None };
        let arrows = std::iter::successors(Some(&*self.arena.alloc(function.ty)), next).count() - 1;
        if arrows == 0 {
            let help = format!("write a constant as `fn {}() -> Type = ...;`", function.name.text);
            return Err(SyntaxError::new(function.ty.span, "this is not a function type").help(&*help));
        }
        if let ExprKind::Damaged(_) = body.kind {
            return Ok(());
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
        if names.is_empty() {
            names.extend((0..arrows).map(made_up));
            let args = self.arena.alloc_slice_fill_iter(names.iter().copied().map(named));
            let call = Expr { kind: ExprKind::Apply(self.arena.alloc(body), args, CallForm::Prefix), ..body };
            function.body = Some(self.lambda_over(&names, call));
        } else if names.len() != arrows && !matches!(inner.kind, ExprKind::Damaged(_)) {
            let message = format!("the type has {arrows} parameter(s), but the lambda has {}", names.len());
            return Err(SyntaxError::new(body.span, message).label(function.ty.span, "the type"));
        }
        function.params = self.slice(&names);
        Ok(())
    }
}
