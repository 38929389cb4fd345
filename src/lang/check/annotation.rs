//! Written types and constraints, turned into the checker's own.
//!
//! Kinds are never written. A type variable's kind is the number of arguments at its first use.

use super::scope::TypeName;
use super::{Checker, counted, error};
use crate::analysis::Symbol;
use crate::source::Span;
use crate::typed::{AdtId, ClassId, Constraint, Definitions};
use crate::types::{Con, Ty};
use rex_syntax::ast::{self, Ident, Path, TypeKind, path_span};

/// How many more arguments a type must be able to take, where that is known.
pub type Arity = Option<usize>;

impl<'a> Checker<'a> {
    /// Brings type variables into scope, numbered from `first`. Level 0 is a declaration's own.
    pub(super) fn declare_type_variables(
        &mut self,
        names: &[Ident<'a>],
        first: usize,
        level: u32,
    ) -> Vec<Ty> {
        let declare = |(index, name): (usize, &Ident<'a>)| {
            if self.type_variables.iter().any(|(known, _)| *known == name.text) {
                self.report(error(
                    name.span,
                    format!("the type variable `{}` is already declared", name.text),
                ));
            }
            let param = self.types.param(first + index, level);
            self.definitions.param_names.insert(param, name.text.into());
            self.type_variables.push((name.text, param));
            self.note_definition(*name, Symbol::TypeVariable(param));
            param
        };
        names.iter().enumerate().map(declare).collect()
    }

    /// Brings type variables that were declared before back into scope, in place of all others.
    pub(super) fn restore_type_variables(&mut self, names: &[Ident<'a>], params: &[Ty]) {
        self.type_variables = names.iter().map(|name| name.text).zip(params.iter().copied()).collect();
    }

    /// The type of a value.
    pub(super) fn written_type(&mut self, ty: &ast::Type<'a>) -> Ty {
        self.written_with(ty, Some(0))
    }

    fn written_with(&mut self, ty: &ast::Type<'a>, arity: Arity) -> Ty {
        let lowered = match ty.kind {
            TypeKind::Damaged => return Ty::ERROR,
            TypeKind::Name(path) => return self.named_type(path, &[], ty.span, arity),
            TypeKind::Apply(ast::Type { kind: TypeKind::Name(path), .. }, args) => {
                return crate::grow_stack(|| self.named_type(path, args, ty.span, arity));
            }
            TypeKind::Apply(head, args) => {
                let head = self.written_with(head, arity.map(|arity| arity + args.len()));
                let args: Vec<_> = args.iter().map(|arg| self.written_with(arg, None)).collect();
                return self.types.apply(head, &args);
            }
            TypeKind::Function(from, to) => {
                let parts = crate::grow_stack(|| [self.written_type(from), self.written_type(to)]);
                self.types.con(Con::Function, &parts)
            }
            TypeKind::Tuple(items) => {
                let items: Vec<_> =
                    crate::grow_stack(|| items.iter().map(|it| self.written_type(it)).collect());
                self.types.con(Con::Tuple, &items)
            }
            TypeKind::Record(fields) if !self.forbid_repeats("field", fields.iter().map(|it| it.0)) => {
                Ty::ERROR
            }
            TypeKind::Record(fields) => {
                let typed = fields.iter().map(|(name, ty)| (name.text, self.written_type(ty)));
                let typed = crate::grow_stack(|| typed.collect());
                let record = self.record_type(typed);
                if let Some((Con::Record(shape), _)) = self.types.as_con(record) {
                    let written = || fields.iter().map(|(name, _)| name.text.into()).collect();
                    let Definitions { written_orders, provisional_orders, .. } = &mut self.definitions;
                    if provisional_orders.remove(&shape) {
                        written_orders.remove(&shape);
                    }
                    written_orders.entry(shape).or_insert_with(written);
                }
                self.note_field_definitions(fields.iter().map(|it| it.0), record);
                record
            }
        };
        if self.has_arity(ty.span, ty.span, 0, 0, arity) { lowered } else { Ty::ERROR }
    }

    pub(super) fn record_type(&mut self, mut fields: Vec<(&'a str, Ty)>) -> Ty {
        fields.sort_unstable_by_key(|(name, _)| *name);
        let (names, types): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let shape = self.shape(names);
        self.types.con(Con::Record(shape), &types)
    }

    fn named_type(&mut self, path: Path<'a>, args: &[ast::Type<'a>], span: Span, arity: Arity) -> Ty {
        let name = path_span(path);
        if let Some(&(_, variable)) =
            self.type_variables.iter().rfind(|it| path.len() == 1 && it.0 == path[0].text)
        {
            self.note_mention(path[0], Symbol::TypeVariable(variable));
            if let Some(arity) = arity {
                let takes = *self.declared.arities.entry(variable).or_insert(args.len() + arity);
                if !self.has_arity(span, name, takes, args.len(), Some(arity)) {
                    return Ty::ERROR;
                }
            }
            let args: Vec<_> = args.iter().map(|arg| self.written_type(arg)).collect();
            return self.types.apply(variable, &args);
        }
        let Some(target) = self.resolve::<TypeName>(path) else { return Ty::ERROR };
        let (params, body) = match target {
            TypeName::Primitive(primitive) => (vec![], Ty::of(primitive)),
            TypeName::Alias(alias) => self.alias_type(alias, name),
            TypeName::Adt(adt) => (self.adt_params(adt), Ty::UNKNOWN),
        };
        // An alias is not a constructor, so it cannot be applied in part.
        let alias_is_whole = !matches!(target, TypeName::Alias(_))
            || self.has_arity(span, name, params.len(), args.len(), Some(0));
        if !alias_is_whole || !self.has_arity(span, name, params.len(), args.len(), arity) {
            return Ty::ERROR;
        }
        let mut args: Vec<_> =
            args.iter().zip(&params).map(|(arg, param)| self.argument_type(arg, *param)).collect();
        match target {
            TypeName::Adt(adt) => {
                if adt == AdtId::RESULT {
                    args.reverse();
                }
                self.types.adt(adt, &args)
            }
            _ => self.types.substitute(body, &params, &args),
        }
    }

    fn argument_type(&mut self, arg: &ast::Type<'a>, param: Ty) -> Ty {
        self.written_with(arg, self.declared.arities.get(&param).copied())
    }

    fn has_arity(&mut self, span: Span, name: Span, takes: usize, given: usize, arity: Arity) -> bool {
        let left = takes.checked_sub(given);
        if left.is_some() && (arity.is_none() || arity == left) {
            return true;
        }
        let message = match arity {
            Some(arity @ 1..) if left.is_some() => {
                let this = self.quote(span, "this");
                format!(
                    "this place needs a type that still takes {}, unlike {this}",
                    counted(arity, "argument")
                )
            }
            _ => format!(
                "{} takes {}, but has {given}",
                self.quote(name, "this type"),
                counted(takes, "type argument")
            ),
        };
        let nested =
            (given > takes && takes > 0).then(|| "a nested type needs parentheses: `List (Option a)`".into());
        self.report(error(span, message).help(nested));
        false
    }

    pub(super) fn written_constraint(&mut self, constraint: &ast::Constraint<'a>) -> Option<Constraint> {
        let class = self.resolve::<ClassId>(constraint.class)?;
        let ty = match (&self.definitions[class].params.clone()[..], constraint.ty.kind) {
            ([], _) => return None,
            ([param], _) => self.argument_type(&constraint.ty, *param),
            (params, TypeKind::Tuple(items)) if items.len() == params.len() => {
                let items: Vec<_> =
                    items.iter().zip(params).map(|(it, param)| self.argument_type(it, *param)).collect();
                self.types.con(Con::Tuple, &items)
            }
            (params, _) => {
                let name = &self.definitions[class].name;
                let message =
                    format!("`{name}` has {} parameters, which are written as one tuple", params.len());
                self.report(error(constraint.ty.span, message));
                return None;
            }
        };
        Some(Constraint { class, ty })
    }

    /// Constraints that may mention only the type variables that occur in `subject`.
    pub(super) fn constraints_on(&mut self, subject: Ty, written: &[ast::Constraint<'a>]) -> Vec<Constraint> {
        if written.is_empty() {
            return vec![];
        }
        let mut occurring = vec![];
        self.types.each_variable(subject, &mut |_, variable, _| occurring.push(variable));
        let (mut constraints, sound) = (vec![], !self.failed());
        for source in written {
            let Some(constraint) = self.written_constraint(source) else { continue };
            if sound && self.types.any_variable(constraint.ty, |variable, _| !occurring.contains(&variable)) {
                let message = "this constraint is on a type variable that the signature does not use";
                self.report(error(source.ty.span, message).note("no use could ever decide that variable"));
            } else {
                constraints.push(constraint);
            }
        }
        constraints
    }
}
