//! Type inference for one body at a time.
//!
//! Inference runs left to right. An expected type is pushed into branches, lambdas and literals when
//! there is one, so that an error points at the part that is wrong.

mod apply;
mod bindings;
mod coverage;
mod defaulting;
mod expressions;
mod generalise;
mod mismatch;
mod names;
mod numbers;
mod patterns;
mod projections;
mod records;
mod solve;

use rustc_hash::FxHashMap;

use self::mismatch::{Expect, Why};
use super::{Checker, error};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;
use crate::typed::{Body, Constraint, Define, Expr, ExprId, ExprKind, FunctionId, Local, LocalId, MethodId};
use crate::types::{Bound, Node, Ty};

/// The most subexpressions that an inline body has.
const INLINE_SIZE: usize = 32;

/// An expression that has been checked.
#[derive(Clone, Copy)]
struct Typed {
    id: ExprId,
    ty: Ty,
    /// The variant that it is known to be, which allows projection and update.
    variant: Option<u16>,
}

#[derive(Clone, Copy)]
struct Binding {
    local: LocalId,
    variant: Option<u16>,
}

/// What is known, and what is still to be decided, in the body being checked.
#[derive(Default)]
pub struct State<'a> {
    /// How many `let` definitions enclose this point, plus one.
    level: u32,
    scope: FxHashMap<&'a str, Binding>,
    /// What each binding hid, for when it goes out of scope.
    hidden: Vec<(&'a str, Option<Binding>)>,
    /// Every mention of a local, for the order rule of `let rec`.
    mentions: Vec<(LocalId, Span)>,
    givens: Vec<Constraint>,
    wanted: Vec<solve::Wanted>,
    projections: Vec<projections::OpenProjection>,
    overloads: Vec<names::Overload>,
    /// The type of each subexpression: the candidates for defaulting.
    seen: Vec<(Span, Ty)>,
    literals: Vec<(crate::typed::Literal, Span)>,
    large: numbers::LargeLiterals,
    braces: Vec<(Ty, Span)>,
    holes: Vec<(Ty, Span)>,
}

impl<'a> State<'a> {
    pub fn names_in_scope(&self) -> impl Iterator<Item = &'a str> {
        self.scope.keys().copied()
    }
}

impl<'a> Checker<'a> {
    /// Checks the program's own bodies, and the built-in ones that they reach.
    pub(super) fn check_bodies(&mut self) {
        self.unchecked.reverse();
        while let Some(id) = self.unchecked.pop() {
            let Some(source) = self.declared.bodies.remove(&id) else { continue };
            (self.module, self.type_variables) = (source.module, source.type_variables);
            let why = if source.is_method {
                Why::Method(source.declared_at)
            } else {
                Why::Result(id, source.declared_at)
            };
            let expect = Expect { ty: self.definitions[id].scheme.ty, why };
            let first = self.definitions.exprs.len();
            let body =
                self.body(source.givens, source.expr.span, |checker| checker.check(source.expr, expect));
            let exprs = &self.definitions.exprs[first..];
            let is_inline = self.definitions[id].built_in
                && exprs.len() <= INLINE_SIZE
                && !exprs.iter().any(|it| matches!(it.kind, ExprKind::Function(callee, _) if callee == id));
            self.definitions[id].body = if is_inline { Body::Inline(body.id) } else { Body::Expr(body.id) };
        }
    }

    pub(super) fn check_final_expression(&mut self, expr: &'a ast::Expr<'a>) -> (ExprId, Ty) {
        self.type_variables.clear();
        let errors = self.errors;
        let Typed { id, ty, .. } = self.body(vec![], expr.span, |checker| checker.infer(expr));
        let is_open = self.types.any_variable(ty, |_, node| matches!(node, Node::Var { .. }));
        if is_open && self.errors == errors && self.types.as_function(ty).is_none() {
            let message = format!("the result's type is not fully known: `{}`", self.print(ty));
            self.report(error(expr.span, message).help("say what it is, as in `[] is List i32`".to_string()));
        }
        (id, ty)
    }

    fn body(&mut self, givens: Vec<Constraint>, span: Span, check: impl FnOnce(&mut Self) -> Typed) -> Typed {
        let (mark, errors, had_steps) = (self.types.mark(), self.errors, !self.types.exhausted());
        self.body.level = 1;
        self.body.givens = self.with_superclasses(givens);
        let typed = check(self);
        self.settle_body(mark, errors);
        self.body.seen.clear();
        self.body.mentions.clear();
        if self.types.exhausted() && (had_steps || self.diagnostics.is_empty()) {
            let message = "the types here grow too large to check";
            let help = "look for a chain of bindings that each double a type, as `b = (a, a)` does";
            self.diagnostics.push(Diagnostic::help(error(span, message), help.to_string()));
            self.errors += 1;
        }
        typed
    }

    fn reach_function(&mut self, id: FunctionId) {
        if self.definitions[id].built_in && matches!(self.definitions[id].body, Body::Unchecked) {
            self.unchecked.push(id);
        }
    }

    /// Queues a method's bodies in the built-in instances.
    fn reach_method(&mut self, method: MethodId) {
        // Derived code calls a class's first method on the parts, whichever the program names.
        for method in [method, self.definitions[self.definitions[method].class].methods[0]] {
            self.unchecked.extend(self.declared.built_in_bodies.remove(&method).into_iter().flatten());
        }
    }

    fn fresh(&mut self) -> Ty {
        self.types.var(self.body.level, Bound::Free)
    }

    fn node(&mut self, span: Span, kind: ExprKind, ty: Ty) -> Typed {
        Typed { id: self.definitions.add(Expr { span, kind }), ty, variant: None }
    }

    fn invalid(&mut self, span: Span) -> Typed {
        self.node(span, ExprKind::Invalid, Ty::ERROR)
    }

    fn new_local(&mut self, span: Span, ty: Ty) -> LocalId {
        self.definitions.add(Local { span, ty, scheme: None, mentions: 0 })
    }

    fn bind(&mut self, name: &'a str, local: LocalId, variant: Option<u16>) {
        let hidden = self.body.scope.insert(name, Binding { local, variant });
        self.body.hidden.push((name, hidden));
    }

    /// Runs `inner`, and then forgets the names that it bound.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.hidden.len();
        let result = inner(self);
        for (name, hidden) in self.body.hidden.drain(outer..).rev() {
            match hidden {
                Some(binding) => self.body.scope.insert(name, binding),
                None => self.body.scope.remove(name),
            };
        }
        result
    }
}
