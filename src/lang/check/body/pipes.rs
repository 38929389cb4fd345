//! `value |> function`, where the value's type guides the function that follows it.

use rex_syntax::ast::{CallForm, Expr, ExprKind as Syntax};

use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::host::Primitive;
use crate::typed::ExprKind;
use crate::types::{Ty, Variance};

impl<'a> Checker<'a> {
    pub(super) fn pipe(&mut self, value: &'a Expr<'a>, function: &'a Expr<'a>) -> Typed {
        // Braces have no type yet to pass on. They take theirs from the function, as its argument.
        if let (Syntax::Fields(_), Syntax::Name(_) | Syntax::Project(..)) = (value.kind, function.kind) {
            return self.apply(function, std::slice::from_ref(value), CallForm::Prefix, None, function.span);
        }
        let (overloads, projections) = (self.body.overloads.len(), self.body.projections.len());
        let (given, span) = (self.infer(value), function.span);
        let stage = self.stage(function, given.ty);
        let (from, to) = (self.fresh(), self.fresh());
        let wanted = self.types.function(&[from], to);
        if self.types.unify(wanted, stage.ty, Variance::Equal).is_err() {
            let help = match function.kind {
                Syntax::Apply(.., CallForm::Infix) => Some("`|>` binds loosest: write `(x |> f) == y`"),
                Syntax::Apply(..) => {
                    Some("the value on the left becomes the last argument, so leave that out here")
                }
                _ => None,
            };
            let message =
                format!("`|>` needs a function on its right, but this is {}", self.printer().noun(stage.ty));
            self.report(error(span, message).help(help.map(String::from)));
            let _ = self.types.spread_error(given.ty);
            return self.invalid(span);
        }
        // In a chain, the value comes from the stage before.
        let source = if let Syntax::Pipe([_, last]) = value.kind { last.span } else { value.span };
        let given = self.require_widening(given, source, Expect { ty: from, why: Why::Piped(span) });
        self.revisit(overloads, projections);
        // It becomes one call with every argument, which the compiler can inline, at the place of this stage.
        let call = match &self.definitions[stage.id].kind {
            ExprKind::Apply(callee, args) => {
                ExprKind::Apply(*callee, args.iter().copied().chain([given.id]).collect())
            }
            _ => ExprKind::Apply(stage.id, [given.id].into()),
        };
        self.node(span, call, to)
    }

    /// A function that is about to be given a value of type `next`.
    fn stage(&mut self, function: &'a Expr<'a>, next: Ty) -> Typed {
        let may_widen = self.types.as_primitive(next).is_some_and(Primitive::is_integer);
        match function.kind {
            Syntax::Apply(callee, args, CallForm::Prefix) => {
                let typed = crate::grow_stack(|| {
                    self.apply(callee, args, CallForm::Prefix, Some(next), function.span)
                });
                self.body.seen.push((function.span, typed.ty));
                typed
            }
            _ if may_widen => self.infer(function),
            _ => {
                let result = self.fresh();
                let ty = self.types.function(&[next], result);
                self.expr(function, Some(Expect { ty, why: Why::Branch(function.span) }))
            }
        }
    }

    /// An argument of a stage. One that is itself a function learns its parameter's type in turn, as the
    /// inner `map` does in `groups |> map (map (\row -> row.name))`.
    pub(super) fn argument_in_pipe(&mut self, arg: &'a Expr<'a>, expect: Expect) -> Typed {
        match (arg.kind, self.types.as_function(expect.ty)) {
            (Syntax::Apply(..), Some((next, _))) => {
                let typed = self.stage(arg, next);
                self.accept(typed, arg.span, expect)
            }
            _ => self.check_widening(arg, expect),
        }
    }

    /// The parameter that a function of type `ty` takes after its first `skipped`, if it is known to have one.
    pub(super) fn later_parameter(&mut self, mut ty: Ty, skipped: usize) -> Option<Ty> {
        for _ in 0..skipped {
            ty = self.types.as_function(ty)?.1;
        }
        self.types.as_function(ty).map(|(from, _)| from)
    }

    /// Lets a parameter learn from the argument that is coming. A mismatch is reported when that is passed.
    pub(super) fn anticipate(&mut self, parameter: Ty, argument: Ty) {
        let _ = self.types.unify(parameter, argument, Variance::Flows);
    }
}
