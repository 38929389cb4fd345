//! The dispatch over expressions, and the simpler forms.

use super::{Expect, Typed, Why};
use crate::check::Checker;
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{AdtId, Constructor, ExprId, ExprKind, Literal, Pattern};
use crate::types::{Bound, Con, Ty};
use rex_syntax::ast::{self, Expr, ExprKind as Syntax};

impl<'a> Checker<'a> {
    pub(super) fn infer(&mut self, expr: &'a Expr<'a>) -> Typed {
        self.expr(expr, None)
    }

    pub(super) fn check(&mut self, expr: &'a Expr<'a>, expect: Expect) -> Typed {
        let known = !self.types.is_open(expect.ty);
        let typed = self.expr(expr, known.then_some(expect));
        self.accept(typed, expr.span, expect)
    }

    /// Requires that a value can stand where `expect` applies, if need be as a `Failure`.
    #[inline]
    pub(super) fn accept(&mut self, typed: Typed, span: Span, expect: Expect) -> Typed {
        if self.body.endings.last().is_some_and(|endings| endings.ty == expect.ty) {
            return self.accept_ending(typed, span, expect);
        }
        if let Some(part) = self.steps.is_some().then(|| self.converted_part(typed, span, expect)).flatten() {
            return part;
        }
        let typed = self.failure.and_then(|_| self.with_failure(typed, expect.ty)).unwrap_or(typed);
        self.require(expect, typed.ty, span, Some(typed.id));
        Typed { ty: expect.ty, ..typed }
    }

    /// Like `check`, at a place where an integer may widen.
    pub(super) fn check_widening(&mut self, expr: &'a Expr<'a>, expect: Expect) -> Typed {
        if !self.types.as_primitive(expect.ty).is_some_and(Primitive::is_integer) {
            return self.check(expr, expect);
        }
        let typed = self.infer(expr);
        self.require_widening(typed, expr.span, expect)
    }

    /// Widening needs no code, since every integer type has the same representation.
    pub(super) fn require_widening(&mut self, typed: Typed, span: Span, expect: Expect) -> Typed {
        let mut range = |ty| self.types.as_primitive(ty)?.integer_range();
        match (range(typed.ty), range(expect.ty)) {
            (Some(from), Some(to)) if to.contains(from.start()) && to.contains(from.end()) => {
                Typed { ty: expect.ty, ..typed }
            }
            _ => self.accept(typed, span, expect),
        }
    }

    /// `expect` only guides. The caller compares it with the type that comes back.
    pub(super) fn expr(&mut self, expr: &'a Expr<'a>, expect: Option<Expect>) -> Typed {
        let span = expr.span;
        if self.index.is_some() {
            self.note_expectation(expr, expect.map(|it| it.ty));
        }
        let typed = crate::grow_stack(|| match expr.kind {
            _ if self.steps.is_some()
                && let Some(typed) = self.step_form(expr, expect) =>
            {
                typed
            }
            Syntax::Literal(literal) => self.literal_expr(literal, false, span),
            Syntax::Interpolated(pieces) => self.interpolation(pieces, span),
            Syntax::Name(text) => self.name(ast::Ident { text, span }),
            Syntax::Hole => self.hole(span),
            Syntax::Project(base, label) => {
                self.qualified(expr).unwrap_or_else(|| self.project(base, *label, span))
            }
            Syntax::Apply(callee, args, form) => self.apply(callee, args, form, None, span),
            Syntax::Pipe([value, function]) => self.pipe(value, function),
            Syntax::Accessor(labels) => self.accessor(labels, expect, span),
            Syntax::Damaged(part) => self.damaged(part, expect, span),
            Syntax::Negate(operand) => self.negate(operand, span),
            Syntax::Cons([head, tail]) => self.cons(head, tail, expect, span),
            Syntax::Tuple(items) => self.tuple(items, expect, span),
            Syntax::List(items) => self.list(items, expect, span),
            Syntax::Fields(fields) => self.braces(fields, expect, span),
            Syntax::Update(base, fields) => self.update(base, fields, expect, span),
            Syntax::Lambda(lambda) => self.scoped(|checker| checker.lambda(lambda, expect, span)),
            Syntax::Let(bindings, body) if bindings.iter().any(|it| it.is_fallible) => {
                self.scoped(|checker| checker.fallible_let(bindings, body, expect, span))
            }
            Syntax::Let(bindings, body) => {
                self.scoped(|checker| checker.let_in(bindings, body, expect, span))
            }
            Syntax::LetRec(bindings, body) => {
                self.scoped(|checker| checker.let_rec(bindings, body, expect, span))
            }
            Syntax::If(parts) => self.if_else(parts, expect, span),
            Syntax::Match(subject, arms) => self.match_with(subject, arms, expect, span),
            Syntax::Is(inner, written) => {
                let ty = self.written_type(written);
                self.check_widening(inner, Expect { ty, why: Why::Annotation(written.span) })
            }
        });
        self.body.seen.push((span, typed.ty));
        typed
    }

    /// Checks against `expect` if there is one. Otherwise this part sets it for those after it.
    pub(super) fn one_of_many(
        &mut self,
        expr: &'a Expr<'a>,
        expect: &mut Option<Expect>,
        why: fn(Span) -> Why,
    ) -> Typed {
        let typed = match *expect {
            Some(expect) => self.check(expr, expect),
            None => self.infer(expr),
        };
        expect.get_or_insert(Expect { ty: typed.ty, why: why(expr.span) });
        typed
    }

    fn hole(&mut self, span: Span) -> Typed {
        let ty = self.fresh();
        self.body.holes.push((ty, span));
        self.node(span, ExprKind::Invalid, ty)
    }

    pub(super) fn literal(&mut self, literal: ast::Literal<'a>, negative: bool, span: Span) -> (Literal, Ty) {
        let mut number = |bound| self.types.var(self.body.level, bound);
        let (literal, ty) = match literal {
            ast::Literal::Bool(value) => return (Literal::Bool(value), Ty::BOOL),
            ast::Literal::Char(value) => return (Literal::Char(value), Ty::of(Primitive::Char)),
            ast::Literal::String(text) => return (Literal::String(text.into()), Ty::STRING),
            ast::Literal::Integer(magnitude) => {
                let ty = number(Bound::Integer);
                (Literal::Integer(i128::from(magnitude) * if negative { -1 } else { 1 }, ty), ty)
            }
            ast::Literal::Float(magnitude) => {
                let ty = number(Bound::Float);
                (Literal::Float(if negative { -magnitude } else { magnitude }, ty), ty)
            }
        };
        if negative {
            self.want(self.prelude_class("AdditiveGroup"), ty, span);
        }
        self.body.large.note(&literal);
        self.body.literals.push((literal.clone(), span));
        (literal, ty)
    }

    pub(super) fn literal_expr(&mut self, literal: ast::Literal<'a>, negative: bool, span: Span) -> Typed {
        let (literal, ty) = self.literal(literal, negative, span);
        self.node(span, ExprKind::Literal(literal), ty)
    }

    /// What is expected of the items, if a container of this kind is expected and that says anything.
    pub(super) fn expected_item(&mut self, container: AdtId, expect: Option<Expect>) -> Option<Expect> {
        let (_, args) = self
            .types
            .as_con(expect?.ty)
            .filter(|(con, args)| *con == Con::Adt(container) && args.len() == 1)?;
        let item = self.types.item(args, 0);
        (!self.types.is_open(item)).then_some(expect?.part(item))
    }

    fn cons(&mut self, head: &'a Expr<'a>, tail: &'a Expr<'a>, expect: Option<Expect>, span: Span) -> Typed {
        let mut item = self.expected_item(AdtId::LIST, expect);
        let head = self.one_of_many(head, &mut item, Why::Item);
        let ty = self.types.adt(AdtId::LIST, &[head.ty]);
        let tail = self.check(tail, Expect { ty, why: Why::Tail });
        let cons = self.node(span, ExprKind::Constructor(Constructor::CONS), Ty::UNKNOWN);
        self.node(span, ExprKind::Apply(cons.id, [head.id, tail.id].into()), ty)
    }

    fn list(&mut self, items: &'a [Expr<'a>], expect: Option<Expect>, span: Span) -> Typed {
        let mut expect = self.expected_item(AdtId::LIST, expect);
        let items = items.iter().map(|item| self.one_of_many(item, &mut expect, Why::Item).id).collect();
        let item = expect.map_or_else(|| self.fresh(), |expect| expect.ty);
        let ty = self.types.adt(AdtId::LIST, &[item]);
        self.node(span, ExprKind::List(items), ty)
    }

    fn tuple(&mut self, items: &'a [Expr<'a>], expect: Option<Expect>, span: Span) -> Typed {
        let expected = expect
            .and_then(|it| self.types.as_con(it.ty))
            .filter(|it| it.0 == Con::Tuple && it.1.len() == items.len());
        let item = |(at, item)| match expect.zip(expected) {
            Some((expect, (_, types))) => self.check(item, expect.part(self.types.item(types, at))),
            None => self.infer(item),
        };
        let (ids, types): (Vec<_>, Vec<_>) =
            items.iter().enumerate().map(item).map(|it| (it.id, it.ty)).unzip();
        let ty = self.types.con(Con::Tuple, &types);
        self.node(span, ExprKind::Tuple(ids.into()), ty)
    }

    fn if_else(
        &mut self,
        [condition, yes, no]: &'a [Expr<'a>; 3],
        mut expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let condition = self.check(condition, Expect { ty: Ty::BOOL, why: Why::Condition });
        let yes = self.one_of_many(yes, &mut expect, Why::Branch);
        let no = self.one_of_many(no, &mut expect, Why::Branch);
        self.node(span, ExprKind::If([condition.id, yes.id, no.id]), yes.ty)
    }

    fn match_with(
        &mut self,
        subject: &'a Expr<'a>,
        arms: &'a [(ast::Pattern<'a>, Expr<'a>)],
        mut expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let (value, errors) = (self.infer(subject), self.errors);
        let arm = |(pattern, body): &'a (ast::Pattern<'a>, Expr<'a>)| {
            self.scoped(|checker| {
                let variable = if let Syntax::Name(name) = subject.kind {
                    checker.body.scope.get_key_value(name)
                } else {
                    None
                };
                let variable = variable.map(|(name, binding)| (*name, binding.local));
                let pattern = checker.whole_pattern(pattern, value.ty, subject.span);
                // Inside its arm, the matched variable is known to be that variant.
                if let Some((name, local)) =
                    variable.filter(|(name, it)| checker.body.scope[name].local == *it)
                {
                    checker.bind(
                        name,
                        local,
                        if let Pattern::Variant(it, _) = pattern { Some(it.tag) } else { None },
                    );
                }
                (pattern, checker.one_of_many(body, &mut expect, Why::Branch).id)
            })
        };
        let checked: Box<[(Pattern, ExprId)]> = arms.iter().map(arm).collect();
        if self.errors == errors && !self.types.is_error(value.ty) {
            let patterns =
                arms.iter().map(|(source, _)| source).zip(checked.iter().map(|(pattern, _)| pattern));
            self.check_coverage(
                &patterns.collect::<Vec<_>>(),
                "`match`",
                Span { end: subject.span.end, ..span },
            );
        }
        self.node(span, ExprKind::Match(value.id, checked), expect.map_or(Ty::ERROR, |expect| expect.ty))
    }

    /// What a function that is to have this type takes and gives. An error stands for both.
    pub(super) fn expected_function(&mut self, ty: Ty) -> Option<(Ty, Ty)> {
        self.types.as_function(ty).or_else(|| self.types.is_error(ty).then_some((Ty::ERROR, Ty::ERROR)))
    }

    fn lambda(&mut self, lambda: &'a ast::Lambda<'a>, mut expect: Option<Expect>, span: Span) -> Typed {
        let (mut locals, mut types, mut destructured) = (vec![], vec![], vec![]);
        for (pattern, written) in lambda.params {
            let given = expect.and_then(|it| self.expected_function(it.ty));
            expect = expect.zip(given).map(|(expect, (_, ty))| match expect.why {
                Why::Argument(callee) => Expect { ty, why: Why::Callback(callee) },
                why => Expect { ty, why },
            });
            let ty = match (written, given) {
                (Some(written), _) => self.written_type(written),
                (None, Some((from, _))) => from,
                (None, None) => self.fresh(),
            };
            if let (Some(written), Some((from, _))) = (written, given) {
                self.require(Expect { ty: from, why: Why::Parameter }, ty, written.span, None);
            }
            let local = self.new_local(pattern.span, ty);
            match pattern.kind {
                ast::PatternKind::Bind(name) => self.bind(name, local, None),
                _ => destructured.push((self.binding_pattern(pattern, ty, pattern.span), local)),
            }
            locals.push(local);
            types.push(given.map_or(ty, |(from, _)| from));
        }
        for constraint in lambda.constraints {
            if let Some(wanted) = self.written_constraint(constraint) {
                self.want(wanted.class, wanted.ty, constraint.ty.span);
            }
        }
        let mut expect = expect.filter(|expect| !self.types.is_open(expect.ty));
        let mut body = self.one_of_many(&lambda.body, &mut expect, Why::Branch);
        for (pattern, local) in destructured {
            let value = self.mention(local, self.definitions[local].span);
            body = self.node(span, ExprKind::Match(value.id, [(pattern, body.id)].into()), body.ty);
        }
        if locals.is_empty() {
            return body;
        }
        let ty = self.types.function(&types, body.ty);
        self.node(span, ExprKind::Lambda(locals.into(), body.id), ty)
    }
}
