//! Calls and operators.

use super::{Expect, Typed, Why};
use crate::check::scope::Value;
use crate::check::{Checker, counted, error};
use crate::source::Span;
use crate::typed::{AdtId, ExprKind, Literal};
use crate::types::{Bound, Con, Node, Ty, Variance};
use rex_syntax::ast::{CallForm, Expr, ExprKind as Syntax, Literal as Written};

impl<'a> Checker<'a> {
    /// `next` is the type of one more argument that is known to be coming, as after `|>`.
    pub(super) fn apply(
        &mut self,
        callee: &'a Expr<'a>,
        args: &'a [Expr<'a>],
        form: CallForm,
        next: Option<Ty>,
        span: Span,
    ) -> Typed {
        if let (Syntax::Name(operator @ ("&&" | "||")), CallForm::Infix, [left, right]) =
            (callee.kind, form, args)
        {
            return self.short_circuit(operator == "&&", callee.span, [left, right], span);
        }
        let args = self.ungroup(args);
        let (overloads, projections) = (self.body.overloads.len(), self.body.projections.len());
        // The language infers a last argument that is itself a call before anything else.
        let is_early =
            |last: &&Expr<'a>| next.is_none() && matches!(last.kind, Syntax::Apply(..) | Syntax::Pipe(_));
        let mut early = args.last().filter(is_early).map(|it| self.infer(it));
        let own_overload = self.body.overloads.len();
        let function = self.infer(callee);
        let is_overloaded = self.body.overloads.get(own_overload).is_some_and(|it| it.expr == function.id);
        if is_overloaded {
            self.narrow_by_form(own_overload, args);
        }
        if let Some(asset) = self.asset(function, args, span) {
            return asset;
        }
        if let Some(partial) = self.partial_construction(function, args, span) {
            return partial;
        }
        let (mut ty, mut checked) = (function.ty, Vec::with_capacity(args.len()));
        let mut coming = next.and_then(|next| Some((self.later_parameter(ty, args.len())?, next)));
        for (at, arg) in args.iter().enumerate() {
            let is_undecided = is_overloaded && self.types.is_open(ty);
            let (from, to) = self.parameter(ty, callee.span, at, arg.span);
            // Of two arguments that must have one type, the earlier still decides it, as it does without `|>`.
            if let Some((parameter, next)) =
                coming.take_if(|(parameter, _)| !self.types.same(*parameter, from))
            {
                self.anticipate(parameter, next);
            }
            let why = match (form, at) {
                (CallForm::Infix, 1) => Why::Operand(callee.span, args[0].span),
                _ => Why::Argument(callee.span),
            };
            let typed = match early.take_if(|_| at + 1 == args.len()) {
                Some(typed) => self.require_widening(typed, arg.span, Expect { ty: from, why }),
                None if next.is_some() => self.argument_in_pipe(arg, Expect { ty: from, why }),
                None => self.check_widening(arg, Expect { ty: from, why }),
            };
            if is_undecided {
                self.forbid_mixed_braces(typed.ty, arg.span);
                self.narrow_overloads(own_overload);
            }
            checked.push(typed.id);
            ty = to;
        }
        self.revisit(overloads, projections);
        let variant = match self.definitions[function.id].kind {
            ExprKind::Constructor(it) if self.definitions[it].shape.is_some() => Some(it.tag),
            _ => None,
        };
        Typed { variant, ..self.node(span, ExprKind::Apply(function.id, checked.into()), ty) }
    }

    /// After a call, looks again at the overloads and projections that were opened from these on.
    pub(super) fn revisit(&mut self, overloads: usize, projections: usize) {
        self.narrow_overloads(overloads.max(self.body.overloads.len().saturating_sub(RECENT)));
        self.resolve_projections(projections.max(self.body.projections.len().saturating_sub(RECENT)));
    }

    /// The next parameter of something of type `ty` that has had `taken` arguments, and what is left.
    fn parameter(&mut self, ty: Ty, callee: Span, taken: usize, arg: Span) -> (Ty, Ty) {
        if let Some(parts) = self.types.as_function(ty) {
            return parts;
        }
        let (from, to) = (self.fresh(), self.fresh());
        let function = self.types.function(&[from], to);
        if self.types.unify(function, ty, Variance::Equal).is_ok() {
            return (from, to);
        }
        let (name, noun) = (self.quote(callee, "this"), self.printer().noun(ty));
        self.report(match taken {
            0 => error(callee, format!("{name} is {noun}, not a function"))
                .label(arg, "so it cannot take this argument")
                .help("is a comma or an operator missing?".to_string()),
            _ => error(arg, format!("{name} takes {}, but is given more", counted(taken, "argument")))
                .here("one too many")
                .label(callee, format!("with {} this gives {noun}", counted(taken, "argument")))
                .help("a nested call needs parentheses: `f (g x)`".to_string()),
        });
        (Ty::ERROR, Ty::ERROR)
    }

    fn short_circuit(
        &mut self,
        is_and: bool,
        operator: Span,
        operands: [&'a Expr<'a>; 2],
        span: Span,
    ) -> Typed {
        let [left, right] =
            operands.map(|it| self.check(it, Expect { ty: Ty::BOOL, why: Why::Argument(operator) }).id);
        let decided = self.node(operator, ExprKind::Literal(Literal::Bool(!is_and)), Ty::BOOL).id;
        self.node(
            span,
            ExprKind::If(if is_and { [left, right, decided] } else { [left, decided, right] }),
            Ty::BOOL,
        )
    }

    pub(super) fn negate(&mut self, operand: &'a Expr<'a>, span: Span) -> Typed {
        if let (Syntax::Literal(number @ (Written::Integer(_) | Written::Float(_))), true) =
            (operand.kind, self.negate_is_built_in())
        {
            return self.literal_expr(number, true, span);
        }
        let negate = self
            .arena
            .alloc(Expr { span: Span { end: span.start + 1, ..span }, kind: Syntax::Name("negate") });
        self.apply(negate, std::slice::from_ref(operand), CallForm::Prefix, None, span)
    }

    fn negate_is_built_in(&self) -> bool {
        let built_in = self.prelude_value("negate");
        let same =
            matches!((self.find("negate"), built_in), (Some(Value::Method(a)), Value::Method(b)) if a == b);
        same && !self.body.scope.contains_key("negate")
    }

    /// Undoes `Upper { ... }` grouping where `Upper` takes no argument, as in `f None { k = 1 }`.
    fn ungroup(&mut self, args: &'a [Expr<'a>]) -> &'a [Expr<'a>] {
        if !args.iter().any(|arg| matches!(arg.kind, Syntax::Apply(.., CallForm::Grouped))) {
            return args;
        }
        let mut parts = vec![];
        for arg in args {
            match arg.kind {
                Syntax::Apply(name, [fields], CallForm::Grouped) if self.is_bare_variant(name) => {
                    parts.extend([*name, *fields])
                }
                _ => parts.push(*arg),
            }
        }
        self.arena.alloc_slice_copy(&parts)
    }

    fn is_bare_variant(&mut self, name: &'a Expr<'a>) -> bool {
        let Some(path) = self.global_path(name) else { return false };
        // Whatever is wrong with the name is reported when it is checked.
        let errors = self.errors;
        let value = self.muted(|it| it.typed_variant(path).unwrap_or_else(|| it.resolve(path)));
        self.errors = errors;
        matches!(value, Some(Value::Constructors(all)) if all.iter().all(|it| self.definitions[*it].args.is_empty()))
    }

    /// Drops the candidates that cannot take this many arguments, or braces as their first.
    fn narrow_by_form(&mut self, overload: usize, args: &[Expr<'a>]) {
        let given_braces = matches!(args[0].kind, Syntax::Fields(_));
        let mut fitting = self.body.overloads[overload].candidates.clone();
        fitting.retain(|candidate| {
            let wanted = &self.definitions[*candidate].args;
            let takes_braces = |con| matches!(con, Con::Record(_) | Con::Adt(AdtId::DICT));
            wanted.len() >= args.len()
                && (!given_braces || self.types.as_con(wanted[0]).is_none_or(|it| takes_braces(it.0)))
        });
        if !fitting.is_empty() {
            self.body.overloads[overload].candidates = fitting;
            self.narrow_overloads(overload);
        }
    }

    /// A shared variant name gives its argument no record type, so braces there must be a valid `Dict`.
    fn forbid_mixed_braces(&mut self, ty: Ty, span: Span) {
        if let Node::Var { bound: Bound::Braces(record), level } = self.types.node(ty)
            && self.types.record_as_dict(record, level).is_err()
        {
            let help = "several types have this variant: name the type, as in `Type.Variant { ... }`";
            self.report(error(span, "it is not clear which record this is").help(help.to_string()));
            let _ = self.types.spread_error(ty);
        }
    }
}

/// How many open questions a call looks at again. The rest wait, which keeps long chains linear.
const RECENT: usize = 64;
