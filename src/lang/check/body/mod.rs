//! Type inference for one body at a time.
//!
//! Inference runs left to right. An expected type is pushed into branches, lambdas and literals when
//! there is one, so that an error points at the part that is wrong.

mod apply;
mod bindings;
mod coverage;
mod defaulting;
mod expressions;
mod failure;
mod fallible;
mod generalise;
mod guards;
mod interpolation;
mod mismatch;
mod names;
mod numbers;
mod patterns;
mod pipes;
mod projections;
mod records;
mod scripts;
mod solve;
mod steps;

use rustc_hash::FxHashMap;

use self::mismatch::{Expect, Why};
use super::{Checker, error};
use crate::analysis::{BindingId, Symbol};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::typed::{Body, Constraint, Define, Expr, ExprId, ExprKind, FunctionId, Local, LocalId, MethodId};
use crate::types::{Bound, Node, Ty};
use rex_syntax::ast;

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
    /// The type of each value that is put into a string.
    insertions: Vec<(Ty, Span)>,
    steps: steps::State<'a>,
    /// For each `let` with `<-` around this point whose error type is still to be decided.
    endings: Vec<fallible::Endings>,
    /// Part of the body is missing, so what it leaves undecided is no fault.
    pub is_damaged: bool,
    /// These two are kept only for an `Analysis`.
    pub innermost: Option<BindingId>,
    damaged_parts: Vec<DamagedPart<'a>>,
}

/// What could be read of an expression with a syntax error, and the names that it sees.
struct DamagedPart<'a> {
    expr: &'a ast::Expr<'a>,
    expect: Option<Expect>,
    scope: FxHashMap<&'a str, Binding>,
    innermost: Option<BindingId>,
    type_variables: Vec<(&'a str, Ty)>,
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
            let Some(mut source) = self.declared.bodies.remove(&id) else { continue };
            if self.is_out_of_focus(source.expr.span) {
                // A program with a body that was never checked must not be compiled.
                self.note_damage();
                continue;
            }
            source.expr = self.read_body(source.module, source.expr);
            (self.module, self.type_variables) = (source.module, source.type_variables);
            let why = if source.is_method {
                Why::Method(source.declared_at)
            } else {
                Why::Result(id, source.declared_at)
            };
            let expect = Expect { ty: self.definitions[id].scheme.ty, why };
            let first = self.definitions.exprs.len();
            let body = self.body(source.givens, source.expr.span, |checker| match checker.step_index(id) {
                Some(index) => checker.step_body(index, source.expr, expect),
                None => checker.check(source.expr, expect),
            });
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

    /// An expression outside any function, whose type is written at `annotation`.
    pub(super) fn check_constant(&mut self, expr: &'a ast::Expr<'a>, ty: Ty, annotation: Span) -> ExprId {
        self.type_variables.clear();
        let expect = Expect { ty, why: Why::Annotation(annotation) };
        self.body(vec![], expr.span, |checker| checker.check(expr, expect)).id
    }

    fn body(&mut self, givens: Vec<Constraint>, span: Span, check: impl FnOnce(&mut Self) -> Typed) -> Typed {
        let (mark, errors, had_steps) = (self.types.mark(), self.errors, !self.types.exhausted());
        self.body.level = 1;
        self.body.givens = self.with_superclasses(givens);
        self.body.is_damaged = false;
        let typed = check(self);
        match self.body.is_damaged {
            true => self.muted(|checker| checker.settle_body(mark, errors)),
            false => self.settle_body(mark, errors),
        }
        self.forbid_files_in_text();
        self.settle_steps();
        if let Some(index) = self.index.as_mut().filter(|_| !self.modules[self.module].is_built_in()) {
            index.types.extend(&self.body.seen);
        }
        self.body.seen.clear();
        self.body.mentions.clear();
        if self.types.exhausted() && (had_steps || self.diagnostics.is_empty()) {
            let message = "the types here grow too large to check";
            let help = "look for a chain of bindings that each double a type, as `b = (a, a)` does";
            self.diagnostics.push(Diagnostic::help(error(span, message), help.to_string()));
            self.errors += 1;
        }
        self.explore_damaged_parts();
        typed
    }

    fn damaged(&mut self, part: Option<&'a ast::Expr<'a>>, expect: Option<Expect>, span: Span) -> Typed {
        // Each keeps a copy of the scope, so their number is limited.
        if let Some(expr) =
            part.filter(|_| self.index.is_some() && self.body.damaged_parts.len() < limits::ERRORS)
        {
            let (scope, type_variables) = (self.body.scope.clone(), self.type_variables.clone());
            let innermost = self.body.innermost;
            self.body.damaged_parts.push(DamagedPart { expr, expect, scope, innermost, type_variables });
        }
        self.note_damage();
        self.invalid(span)
    }

    /// Finds types and names inside the damaged parts. That comes last, so that it misleads nothing else.
    fn explore_damaged_parts(&mut self) {
        for DamagedPart { expr, expect, scope, innermost, type_variables } in
            std::mem::take(&mut self.body.damaged_parts)
        {
            (self.body.scope, self.body.innermost, self.type_variables) = (scope, innermost, type_variables);
            let explore = |checker: &mut Self| checker.body(vec![], expr.span, |it| it.expr(expr, expect));
            crate::grow_stack(|| self.muted(explore));
            self.body.scope.clear();
            self.body.innermost = None;
        }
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

    /// A mention of a local that the source does not write.
    fn mention(&mut self, local: LocalId, span: Span) -> Typed {
        self.definitions[local].mentions += 1;
        self.node(span, ExprKind::Local(local, Default::default()), self.definitions[local].ty)
    }

    fn bind(&mut self, name: &'a str, local: LocalId, variant: Option<u16>) {
        if self.index.is_some() {
            let Local { span, ty, .. } = self.definitions[local];
            self.note_definition(ast::Ident { text: name, span }, Symbol::Local(local));
            self.note_type(span, ty);
            self.note_binding(local);
        }
        let hidden = self.body.scope.insert(name, Binding { local, variant });
        self.body.hidden.push((name, hidden));
    }

    /// Runs `inner`, and then forgets the names that it bound.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, innermost) = (self.body.hidden.len(), self.body.innermost);
        let result = inner(self);
        self.body.innermost = innermost;
        for (name, hidden) in self.body.hidden.drain(outer..).rev() {
            match hidden {
                Some(binding) => self.body.scope.insert(name, binding),
                None => self.body.scope.remove(name),
            };
        }
        result
    }
}
