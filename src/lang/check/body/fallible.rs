//! The types of a `let` with `<-`. `guards.rs` turns it into plain bindings and matches.

use rex_syntax::ast::{self, Expr};

use super::guards::CheckedBinding;
use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::source::Span;
use crate::typed::{AdtId, ExprId, Pattern};
use crate::types::{Bound, Con, Mismatch, Node, Ty, Variance};

/// A value on the right of `<-`.
#[derive(Clone, Copy)]
struct Attempt {
    span: Span,
    ty: Ty,
    /// What its `Ok` or `Some` holds.
    success: Ty,
}

/// The branches that a body may end in. Each may have its own error type, until all are known.
pub struct Endings {
    /// What the body is expected to be. Only the branches of that very body are checked against it.
    pub ty: Ty,
    branches: Vec<(Typed, Span)>,
}

impl<'a> Checker<'a> {
    pub(super) fn fallible_let(
        &mut self,
        bindings: &'a [ast::Binding<'a>],
        body: &'a Expr<'a>,
        expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let (mut checked, mut attempts, errors) = (vec![], vec![], self.errors);
        for binding in bindings {
            let first_mention = self.body.mentions.len();
            let (pattern, value) = if binding.is_fallible {
                self.attempt(binding, &mut attempts)
            } else {
                self.binding(binding)
            };
            let mentions = first_mention..self.body.mentions.len();
            checked.push(CheckedBinding { pattern, value, is_fallible: binding.is_fallible, mentions });
        }
        let Some((body, error_types)) = self.outcome(&attempts, body, expect, errors) else {
            return self.invalid(span);
        };
        if self.errors > errors {
            return body;
        }
        Typed { id: self.guarded_let(checked, body, &error_types, span), ty: body.ty, variant: None }
    }

    fn attempt(&mut self, binding: &'a ast::Binding<'a>, attempts: &mut Vec<Attempt>) -> (Pattern, ExprId) {
        let (value, span) = (self.infer(&binding.value), binding.value.span);
        let success = match self.types.node(value.ty) {
            Node::Con { con: Con::Adt(AdtId::OPTION | AdtId::RESULT), args, .. } => {
                self.types.items(args).last().copied()
            }
            Node::Var { bound: Bound::Free, .. } | Node::Apply(..) => Some(self.fresh()),
            _ => None,
        };
        match success {
            Some(success) => attempts.push(Attempt { span, ty: value.ty, success }),
            None if self.types.is_error(value.ty) => self.note_damage(),
            None => self.report_infallible(value.ty, span),
        }
        let mut held = Typed { ty: success.unwrap_or(Ty::ERROR), variant: None, ..value };
        if let Some(written) = binding.ty {
            let expect = Expect { ty: self.written_type(written), why: Why::Annotation(written.span) };
            match self.types.as_primitive(expect.ty) {
                Some(_) => drop(self.require_widening(held, span, expect)),
                None => self.require(expect, held.ty, span, None),
            }
            held.ty = expect.ty;
        }
        (self.binding_pattern(&binding.pattern, held.ty, span), value.id)
    }

    #[cold]
    fn report_infallible(&mut self, ty: Ty, span: Span) {
        let help = match self.types.as_con(ty) {
            Some((Con::Function, _)) => "is an argument missing?",
            Some((Con::Adt(AdtId::LIST | AdtId::DICT), args))
                if args.len() == 1 && self.result_parts(self.types.item(args, 0)).is_some() =>
            {
                "`collect`, from `std.result`, makes one `Result` of many"
            }
            _ => "a value that cannot fail is bound with `=`",
        };
        let message = format!("`<-` needs a Result or an Option, but this is {}", self.printer().noun(ty));
        self.report(error(span, message).help(help.to_string()));
    }

    fn wrapper_of(&mut self, ty: Ty) -> Option<AdtId> {
        match self.types.as_con(ty)? {
            (Con::Adt(adt @ (AdtId::OPTION | AdtId::RESULT)), _) => Some(adt),
            _ => None,
        }
    }

    /// The body, with the type of the whole `let`, and for a `Result` the error type of each attempt.
    fn outcome(
        &mut self,
        attempts: &[Attempt],
        body: &'a Expr<'a>,
        expect: Option<Expect>,
        errors: usize,
    ) -> Option<(Typed, Vec<Ty>)> {
        let Some(first) = attempts.iter().find(|it| self.wrapper_of(it.ty).is_some()).or(attempts.first())
        else {
            self.infer(body);
            return None;
        };
        let known = self.wrapper_of(first.ty).or_else(|| self.wrapper_of(expect?.ty));
        // If nothing before the body says whether these are options or results, the body must.
        let early = known.is_none().then(|| self.infer(body));
        let Some(wrapper) = known.or_else(|| self.wrapper_of(early?.ty)) else {
            if self.errors == errors {
                let message = "it is not clear whether this is a Result or an Option";
                self.report(
                    error(first.span, message).help("annotate it, or the function's result".to_string()),
                );
            }
            return None;
        };
        let error_types: Vec<_> =
            attempts.iter().filter_map(|it| self.require_wrapper(it, wrapper, first)).collect();
        let own = expect.filter(|it| self.wrapper_of(it.ty) == Some(wrapper));
        if let Some(expect) = expect.filter(|it| own.is_none() && !self.types.may_unify(it.ty, first.ty)) {
            let fault = self.explain(expect, first.ty, first.span, Mismatch::Different);
            let kind = if wrapper == AdtId::OPTION { "an Option" } else { "a Result" };
            let help = format!(
                "`<-` passes a failure on, so its `let` is {kind} too; `match` or `unwrap` deals with one here"
            );
            self.report(fault.help(help));
            early.unwrap_or_else(|| self.infer(body));
            return None;
        }
        let expect = own.unwrap_or_else(|| {
            let parts = [self.fresh(), self.fresh()];
            let ty = self.types.adt(wrapper, if wrapper == AdtId::OPTION { &parts[1..] } else { &parts });
            Expect { ty, why: Why::Fallible(first.span) }
        });
        let check_body = |checker: &mut Self, expect| match early {
            Some(typed) => checker.accept(typed, body.span, expect),
            None => checker.check(body, expect),
        };
        let Some((expected_error, success)) = self.result_parts(expect.ty) else {
            return Some((check_body(self, expect), vec![]));
        };
        let mut failing: Vec<_> =
            error_types.iter().copied().zip(attempts.iter().map(|it| it.span)).collect();
        if !self.types.is_open(expected_error) {
            let body = check_body(self, expect);
            self.require_errors(&failing, expected_error, true);
            return Some((body, error_types));
        }
        let undecided = self.fresh();
        let ty = self.types.adt(AdtId::RESULT, &[undecided, success]);
        self.body.endings.push(Endings { ty, branches: vec![] });
        let typed = check_body(self, Expect { ty, ..expect });
        let branches = self.body.endings.pop()?.branches;
        failing.extend(branches.iter().filter_map(|(it, span)| Some((self.result_parts(it.ty)?.0, *span))));
        let common = self.common_error(&failing);
        self.require_errors(&failing, common, false);
        self.require(Expect { ty: undecided, ..expect }, common, body.span, None);
        branches.into_iter().for_each(|(branch, _)| self.convert_in_place(branch, ty));
        Some((typed, error_types))
    }

    /// Requires of one branch of a body only that it is a `Result` with the right success.
    pub(super) fn accept_ending(&mut self, typed: Typed, span: Span, expect: Expect) -> Typed {
        // With this very type, it is an `if` or the like whose own branches were just accepted.
        if let Some((_, success)) = self.result_parts(expect.ty).filter(|_| typed.ty != expect.ty) {
            let own_error = self.fresh();
            let ty = self.types.adt(AdtId::RESULT, &[own_error, success]);
            self.require(Expect { ty, ..expect }, typed.ty, span, Some(typed.id));
            if let Some(endings) = self.body.endings.last_mut() {
                endings.branches.push((Typed { ty, ..typed }, span));
            }
        }
        Typed { ty: expect.ty, ..typed }
    }

    /// Makes one attempt the same kind as the first. For a `Result`, gives its error type.
    fn require_wrapper(&mut self, attempt: &Attempt, wrapper: AdtId, first: &Attempt) -> Option<Ty> {
        let error_type = (wrapper == AdtId::RESULT).then(|| self.fresh());
        let parts: Vec<_> = error_type.into_iter().chain([attempt.success]).collect();
        let ty = self.types.adt(wrapper, &parts);
        if self.wrapper_of(attempt.ty).is_none_or(|own| own == wrapper) {
            self.require(Expect { ty, why: Why::Fallible(first.span) }, attempt.ty, attempt.span, None);
            return error_type;
        }
        let [this, other] = [attempt.ty, first.ty].map(|ty| format!("this is {}", self.printer().noun(ty)));
        let help =
            "from `std.result`, `from_option \"what is missing\"` makes a Result, and `to_option` an Option";
        let fault = error(attempt.span, "one `let` cannot take both Results and Options with `<-`");
        self.report(fault.here(this).label(first.span, other).help(help.to_string()));
        error_type
    }

    /// The one type that these errors have, or else `Failure`.
    fn common_error(&mut self, failing: &[(Ty, Span)]) -> Ty {
        let types = || failing.iter().map(|(ty, _)| *ty);
        let first = types().find(|ty| !self.types.is_open(*ty)).unwrap_or(failing[0].0);
        match self.failure {
            Some(failure) if !types().all(|ty| self.types.may_unify(first, ty)) => {
                self.types.adt(failure, &[])
            }
            _ => first,
        }
    }

    /// Requires that each error is a `target`, or becomes one.
    fn require_errors(&mut self, failing: &[(Ty, Span)], target: Ty, is_stated: bool) {
        let is_failure = self.is_failure(target);
        for &(ty, span) in failing {
            if (is_failure && self.becomes_failure(ty))
                || self.types.unify(target, ty, Variance::Flows).is_ok()
            {
                continue;
            }
            let other =
                failing.iter().find(|(other, _)| !is_stated && !self.types.may_unify(*other, ty)).copied();
            let [own, wanted] = [ty, other.map_or(target, |(ty, _)| ty)].map(|ty| self.printer().noun(ty));
            let mut fault = match other {
                Some((_, place)) => {
                    error(span, format!("this fails with {own}, but another part of the `let` with {wanted}"))
                        .label(place, format!("this fails with {wanted}"))
                }
                None => error(span, format!("this fails with {own}, but the `let` must fail with {wanted}")),
            };
            if is_failure {
                fault = fault.note("only a tool's error or a `String` becomes a `Failure`");
            }
            let help = match self.becomes_failure(ty) && self.becomes_failure(target) {
                true => "state the error type as `Failure`, from `std.result`, which both can become",
                false => "change the error with `map_err` from `std.result`, as in `|> map_err show`",
            };
            self.report(fault.help(help.to_string()));
            // Errors that cannot be joined are one mistake, whichever is blamed.
            if other.is_some() {
                return;
            }
        }
    }
}
