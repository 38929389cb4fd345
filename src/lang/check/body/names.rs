//! Names used as values, and variant names that several types share.

use super::{Expect, Typed, Why};
use crate::analysis::Symbol;
use crate::check::scope::Value;
use crate::check::{Checker, error, listed};
use crate::source::Span;
use crate::typed::{Body, Constructor, ExprId, ExprKind, Projection, Scheme};
use crate::types::{Args, Bound, Node, Ty};
use rex_syntax::ast::{Expr, ExprKind as Syntax, Ident, Path};

/// A variant's name whose type the context has yet to decide.
pub struct Overload {
    pub expr: ExprId,
    pub ty: Ty,
    pub candidates: Vec<Constructor>,
}

impl<'a> Checker<'a> {
    pub(super) fn name(&mut self, name: Ident<'a>) -> Typed {
        let span = name.span;
        let Some(binding) = self.body.scope.get(name.text).copied() else {
            let value = self.look_up(name).or_else(|| self.primitive_alias(name.text));
            let value = value.or_else(|| self.report_unknown(name));
            return self.value(value, span);
        };
        self.body.mentions.push((binding.local, span));
        self.note_mention(name, Symbol::Local(binding.local));
        let local = &mut self.definitions[binding.local];
        local.mentions += 1;
        let (ty, args) = match local.scheme.clone() {
            Some(scheme) => self.instantiate(&scheme, span),
            None => (local.ty, Args::default()),
        };
        Typed { variant: binding.variant, ..self.node(span, ExprKind::Local(binding.local, args), ty) }
    }

    /// The parts of `a`, `a.b` or `a.b.c`, unless `a` is a local variable.
    pub(super) fn global_path(&self, mut expr: &'a Expr<'a>) -> Option<Path<'a>> {
        let mut labels = [None; 2];
        for label in &mut labels {
            if let Syntax::Project(base, last) = expr.kind {
                (*label, expr) = (Some(*last), base);
            }
        }
        let Syntax::Name(text) = expr.kind else { return None };
        let root = (!self.body.scope.contains_key(text)).then_some(Ident { text, span: expr.span })?;
        Some(match labels {
            [Some(last), Some(middle)] => self.arena.alloc([root, middle, last]),
            [Some(last), None] => self.arena.alloc([root, last]),
            _ => self.arena.alloc([root]),
        })
    }

    /// `M.name`, `Type.Variant` or `M.Type.Variant`. `None` if `expr` is a projection instead.
    pub(super) fn qualified(&mut self, expr: &'a Expr<'a>) -> Option<Typed> {
        let path = self.global_path(expr)?;
        let value = match self.typed_variant(path) {
            Some(variant) => variant,
            None if path.len() == 2 && self.alias(path[0].text).is_some() => self.resolve(path),
            None => return None,
        };
        Some(self.value(value, expr.span))
    }

    pub(super) fn value(&mut self, value: Option<Value<'a>>, span: Span) -> Typed {
        let (kind, ty) = match value {
            None => return self.invalid(span),
            Some(Value::Function(id)) => {
                if let Body::Absent = self.definitions[id].body {
                    let function = &self.definitions[id];
                    let message = format!("`{}` is declared, but has no body", function.name);
                    self.report(error(span, message).label(function.span, "declared here"));
                }
                if self.definitions[id].scheme.ty == Ty::ERROR {
                    self.note_damage();
                }
                self.note_if_asset(id, span);
                self.reach_function(id);
                let (ty, args) = self.instantiate(&self.definitions[id].scheme.clone(), span);
                (ExprKind::Function(id, args), ty)
            }
            Some(Value::Method(id)) => {
                self.reach_method(id);
                let (ty, args) = self.instantiate(&self.definitions[id].scheme.clone(), span);
                (ExprKind::Method(id, args), ty)
            }
            Some(Value::Constructors([only])) => (ExprKind::Constructor(*only), self.constructor_type(*only)),
            Some(Value::Constructors(candidates)) => {
                let ty = self.fresh();
                let typed = self.node(span, ExprKind::Invalid, ty);
                self.body.overloads.push(Overload { expr: typed.id, ty, candidates: candidates.to_vec() });
                return typed;
            }
        };
        self.node(span, kind, ty)
    }

    fn instantiate(&mut self, scheme: &Scheme, span: Span) -> (Ty, Args) {
        let vars = self.types.instantiate(&scheme.params, self.body.level);
        self.body.large.instantiate(&scheme.params, &vars);
        for var in &vars {
            if let Node::Var { bound: Bound::Braces(_), .. } = self.types.node(*var) {
                self.body.braces.push((*var, span));
            }
        }
        for constraint in &scheme.constraints {
            let ty = self.types.substitute(constraint.ty, &scheme.params, &vars);
            self.want(constraint.class, ty, span);
        }
        for Projection { base, label, result } in &scheme.projections {
            let [base, result] = [base, result].map(|ty| self.types.substitute(*ty, &scheme.params, &vars));
            self.defer_projection(Projection { base, label: label.clone(), result }, span, false);
        }
        (self.types.substitute(scheme.ty, &scheme.params, &vars), self.types.list(&vars))
    }

    /// A variant's argument types and its own type, with fresh variables.
    pub(super) fn constructor_parts(&mut self, constructor: Constructor) -> (Vec<Ty>, Ty) {
        let params = &self.definitions[constructor.adt].params;
        let vars = self.types.instantiate(params, self.body.level);
        let args =
            self.definitions[constructor].args.iter().map(|arg| self.types.substitute(*arg, params, &vars));
        (args.collect(), self.types.adt(constructor.adt, &vars))
    }

    fn constructor_type(&mut self, constructor: Constructor) -> Ty {
        let (args, ty) = self.constructor_parts(constructor);
        self.types.function(&args, ty)
    }

    /// Drops the candidates that no longer fit, among the overloads from `first` on. True if one was decided.
    pub(super) fn narrow_overloads(&mut self, first: usize) -> bool {
        let (before, mut still_open) = (self.body.overloads.len(), vec![]);
        if first >= before {
            return false;
        }
        for mut overload in self.body.overloads.split_off(first) {
            let (all, span) = (overload.candidates.clone(), self.definitions[overload.expr].span);
            overload.candidates.retain(|candidate| {
                let (variant, params) =
                    (&self.definitions[*candidate], &self.definitions[candidate.adt].params);
                let result = self.types.adt(candidate.adt, params);
                let ty = self.types.function(&variant.args, result);
                self.types.step() && self.types.may_unify(ty, overload.ty)
            });
            match overload.candidates[..] {
                _ if self.types.resolve(overload.ty).0 == Ty::ERROR => {}
                [] => {
                    let message = format!(
                        "no {} has the type `{}`",
                        self.quote(span, "such variant"),
                        self.print(overload.ty)
                    );
                    self.report(
                        error(span, message).note(format!("there are {}", self.qualified_names(&all))),
                    );
                    let _ = self.types.spread_error(overload.ty);
                }
                [only] => {
                    self.definitions[overload.expr].kind = ExprKind::Constructor(only);
                    self.note_chosen_variant(span, only);
                    let ty = self.constructor_type(only);
                    self.require(Expect { ty: overload.ty, why: Why::Recursive(span) }, ty, span, None);
                }
                _ => still_open.push(overload),
            }
        }
        self.body.overloads.append(&mut still_open);
        self.body.overloads.len() < before
    }

    pub(super) fn report_shared_name(&mut self, span: Span, candidates: &[Constructor]) {
        let message = format!("{} could belong to more than one type", self.quote(span, "this variant"));
        self.report(error(span, message).help(format!("choose among {}", self.qualified_names(candidates))));
    }

    fn qualified_names(&self, constructors: &[Constructor]) -> String {
        let name = |it: &Constructor| {
            format!("{}.{}", self.definitions[it.adt].name.name, self.definitions[*it].name)
        };
        listed(constructors.iter().map(name).collect::<Vec<_>>().iter().map(String::as_str))
    }
}
