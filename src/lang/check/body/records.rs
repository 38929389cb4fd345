//! Brace literals, partial construction and update.

use super::{Expect, Typed, Why};
use crate::check::scope::Value;
use crate::check::{Checker, error, listed};
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Span;
use crate::typed::{AdtId, ExprId, ExprKind, Label, ShapeId};
use crate::types::{Args, Bound, Con, Ty};
use rex_syntax::ast::{Expr, ExprKind as Syntax, Fields, Ident};

/// With more fields than this, braces that are not expected to be a record are a `Dict` at once.
const UNDECIDED_FIELDS: usize = 256;

impl<'a> Checker<'a> {
    pub(super) fn braces(&mut self, fields: Fields<'a>, expect: Option<Expect>, span: Span) -> Typed {
        if !self.forbid_repeats("field", fields.iter().map(|(name, _)| *name)) {
            return self.invalid(span);
        }
        let expected = expect.and_then(|expect| self.types.as_con(expect.ty));
        let (values, ty): (Vec<ExprId>, Ty) = match (expect, expected) {
            (Some(expect), Some((Con::Record(shape), types))) => {
                (self.record_values(fields, shape, types, span), expect.ty)
            }
            _ if fields.is_empty()
                || fields.len() > UNDECIDED_FIELDS
                || matches!(expected, Some((Con::Adt(AdtId::DICT), _))) =>
            {
                let mut item = self.expected_item(AdtId::DICT, expect);
                let values = fields
                    .iter()
                    .map(|(_, value)| self.one_of_many(value, &mut item, Why::Item).id)
                    .collect();
                let item = item.map_or_else(|| self.fresh(), |item| item.ty);
                (values, self.types.adt(AdtId::DICT, &[item]))
            }
            _ => {
                let values: Vec<_> = fields.iter().map(|(_, value)| self.infer(value)).collect();
                let record = self.record_type(
                    fields.iter().zip(&values).map(|((name, _), it)| (name.text, it.ty)).collect(),
                );
                let ty = self.types.var(self.body.level, Bound::Braces(record));
                self.body.braces.push((ty, span));
                (values.iter().map(|value| value.id).collect(), ty)
            }
        };
        self.note_fields(fields.iter().map(|it| it.0), ty, None);
        let mut entries: Vec<_> = fields.iter().map(|(name, _)| name.text).zip(values).collect();
        entries.sort_unstable_by_key(|(name, _)| *name);
        let (names, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let shape = self.shape(names);
        self.node(span, ExprKind::Braces(shape, values.into(), ty), ty)
    }

    fn record_values(&mut self, fields: Fields<'a>, shape: ShapeId, types: Args, span: Span) -> Vec<ExprId> {
        let errors = self.errors;
        let positions: Vec<_> =
            fields.iter().map(|(name, _)| self.field_position(shape, *name, "this record")).collect();
        if self.errors == errors && fields.len() < types.len() {
            let missing =
                self.definitions[shape].iter().enumerate().filter(|(at, _)| !positions.contains(&Some(*at)));
            let message = format!("this record lacks {}", listed(missing.map(|(_, name)| &**name)));
            self.report(error(span, message));
        }
        let value = |((name, value), position): (&'a (Ident<'a>, Expr<'a>), Option<usize>)| {
            let ty = position.map_or(Ty::ERROR, |at| self.types.item(types, at));
            self.check_widening(value, Expect { ty, why: Why::Field(name.span) }).id
        };
        fields.iter().zip(positions).map(value).collect()
    }

    pub(super) fn field_position(&mut self, shape: ShapeId, name: Ident<'_>, owner: &str) -> Option<usize> {
        let position = self.definitions[shape].binary_search_by(|field| (**field).cmp(name.text)).ok();
        if position.is_none() {
            self.report(self.no_such_field(shape, name.text, name.span, owner));
        }
        position
    }

    pub(super) fn no_such_field(&self, shape: ShapeId, name: &str, span: Span, owner: &str) -> Diagnostic {
        let names = || self.definitions[shape].iter().map(|name| &**name);
        let all = || names().next().map(|_| format!("it has {}", listed(names())));
        error(span, format!("{owner} has no field `{name}`"))
            .help(all())
            .respell(span, nearest(name, names()))
    }

    /// `C { some fields }`, which takes the others from the type's default.
    pub(super) fn partial_construction(
        &mut self,
        function: Typed,
        args: &'a [Expr<'a>],
        span: Span,
    ) -> Option<Typed> {
        let ExprKind::Constructor(constructor) = self.definitions[function.id].kind else { return None };
        let (shape, [Expr { kind: Syntax::Fields(fields), .. }]) =
            (self.definitions[constructor].shape?, args)
        else {
            return None;
        };
        let mut defaults =
            self.definitions[self.prelude_class("Default")].instances_for(Some(Con::Adt(constructor.adt)));
        let is_only_variant = self.definitions[constructor.adt].variants.len() == 1;
        let has_default = defaults.next().is_some() || self.may_have_lost_instance("Default");
        if fields.len() >= self.definitions[shape].len() || !is_only_variant || !has_default {
            return None;
        }
        drop(defaults);
        let (_, ty) = self.types.as_function(function.ty)?;
        let callee = self.definitions[function.id].span;
        let default = self.value(Some(Value::Method(self.definitions.prelude_method("default"))), callee);
        self.require(Expect { ty, why: Why::Argument(callee) }, default.ty, callee, None);
        Some(self.update_fields(Typed { ty, ..default }, fields, span))
    }

    pub(super) fn update(
        &mut self,
        base: &'a Expr<'a>,
        fields: Fields<'a>,
        expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let has_fields =
            |con| matches!(con, Con::Record(_)) || matches!(con, Con::Adt(adt) if !AdtId::is_container(adt));
        let base = match expect.filter(|it| self.types.as_con(it.ty).is_some_and(|(con, _)| has_fields(con)))
        {
            Some(expect) => self.check(base, expect),
            None => self.infer(base),
        };
        self.update_fields(base, fields, span)
    }

    fn update_fields(&mut self, base: Typed, fields: Fields<'a>, span: Span) -> Typed {
        self.forbid_repeats("field", fields.iter().map(|(name, _)| *name));
        self.note_fields(fields.iter().map(|it| it.0), base.ty, base.variant);
        let labels: Vec<_> = fields.iter().map(|(name, _)| Label::Name(name.text.into())).collect();
        let base_type =
            if fields.is_empty() { base.ty } else { self.guess_owner(base.ty, &labels, fields[0].0.span) };
        let field = |((name, value), label): (&'a (Ident<'a>, Expr<'a>), Label)| {
            let (slot, ty) = self.slot(Typed { ty: base_type, ..base }, label, name.span, true);
            (slot, self.check_widening(value, Expect { ty, why: Why::Field(name.span) }).id)
        };
        let fields = fields.iter().zip(labels).map(field).collect();
        Typed { variant: base.variant, ..self.node(span, ExprKind::Update(base.id, fields), base.ty) }
    }
}
