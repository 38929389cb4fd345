//! Brace literals, projection and update.

use super::{Expect, Typed, Why};
use crate::check::scope::{TypeName, Value};
use crate::check::{Checker, counted, error, listed};
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::host::Name;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind as Syntax, Fields, Ident};
use crate::typed::{AdtId, Constructor, ExprId, ExprKind, Label, Projection, ShapeId, Slot};
use crate::types::{Args, Bound, Con, Node, Ty};

/// A projection, or one field of an update, on a value whose type is not known yet.
pub struct OpenProjection {
    pub projection: Projection,
    pub span: Span,
    /// The field is given a value, rather than read.
    pub is_update: bool,
}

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

    fn no_such_field(&self, shape: ShapeId, name: &str, span: Span, owner: &str) -> Diagnostic {
        let names = || self.definitions[shape].iter().map(|name| &**name);
        let all = || names().next().map(|_| format!("it has {}", listed(names())));
        error(span, format!("{owner} has no field `{name}`")).help(did_you_mean(name, names()).or_else(all))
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
        if fields.len() >= self.definitions[shape].len() || !is_only_variant || defaults.next().is_none() {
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

    pub(super) fn project(&mut self, base: &'a Expr<'a>, name: Ident<'a>, span: Span) -> Typed {
        let base = self.infer(base);
        let label = match name.text.starts_with(|first: char| first.is_ascii_digit()) {
            true => Label::Position(name.text.parse().unwrap_or(usize::MAX)),
            false => Label::Name(name.text.into()),
        };
        let base_type = self.guess_owner(base.ty, std::slice::from_ref(&label), name.span);
        let (slot, ty) = self.slot(Typed { ty: base_type, ..base }, label, name.span, false);
        self.node(span, ExprKind::Project(base.id, slot), ty)
    }

    fn is_unknown(&mut self, ty: Ty) -> bool {
        matches!(self.types.node(ty), Node::Var { bound: Bound::Free, .. })
    }

    fn slot(&mut self, base: Typed, label: Label, span: Span, is_update: bool) -> (Slot, Ty) {
        if !self.is_unknown(base.ty) {
            let (at, ty) = self.known_slot(base.ty, base.variant, &label, span).unwrap_or((0, Ty::ERROR));
            return (Slot::At(at), ty);
        }
        let result = self.fresh();
        self.defer_projection(Projection { base: base.ty, label: label.clone(), result }, span, is_update);
        (Slot::In(base.ty, label), result)
    }

    pub(super) fn defer_projection(&mut self, projection: Projection, span: Span, is_update: bool) {
        self.body.projections.push(OpenProjection { projection, span, is_update });
    }

    fn known_slot(
        &mut self,
        base: Ty,
        variant: Option<u16>,
        label: &Label,
        span: Span,
    ) -> Option<(usize, Ty)> {
        if let Some(found) = self.types.slot_of(&self.definitions, base, variant, label) {
            return Some(found);
        }
        let node = self.types.node(base);
        let noun = if let Node::Var { bound: Bound::Braces(_), .. } = node {
            "a Dict".into()
        } else {
            self.printer().noun(base)
        };
        let shape = match node {
            Node::Con { con: Con::Error, .. } => return None,
            Node::Con { con: Con::Record(shape), .. } => Some(shape),
            Node::Con { con: Con::Adt(adt), .. } => {
                self.definitions.record_variant(adt, variant).and_then(|it| it.shape)
            }
            _ => None,
        };
        let fault = match (label, shape) {
            (Label::Name(name), Some(shape)) => self.no_such_field(shape, name, span, &noun),
            (Label::Name(name), None) => {
                error(span, format!("{noun} has no field `{name}`")).help(self.field_advice(node, name))
            }
            (Label::Position(_), _) => {
                let size =
                    if let Node::Con { con: Con::Tuple, args, .. } = node { Some(args.len()) } else { None };
                let help = size.map(|size| format!("it has {}, counted from 0", counted(size, "item")));
                error(span, format!("{noun} has no item {}", self.sources.text(span))).help(help)
            }
        };
        self.report(fault);
        None
    }

    fn field_advice(&self, node: Node, name: &str) -> Option<String> {
        Some(match node {
            Node::Con { con: Con::Adt(AdtId::DICT), .. } | Node::Var { bound: Bound::Braces(_), .. } => {
                format!(
                    "braces make a `Dict` unless a record type is expected: annotate them, or use `dict_get \"{name}\"`"
                )
            }
            Node::Con { con: Con::Adt(AdtId::OPTION | AdtId::RESULT), .. } => {
                "take the value out first, with `match`, `map`, `bind` or `unwrap`".into()
            }
            Node::Con { con: Con::Adt(adt), .. }
                if self.definitions[adt].variants.iter().any(|it| it.shape.is_some()) =>
            {
                "it has several variants: use `match` to find out which this is".into()
            }
            Node::Con { con: Con::Function, .. } => {
                "`f x.y` means `f (x.y)`; write `(f x).y` for the other".into()
            }
            _ => return None,
        })
    }

    /// The single-variant record types among `names` that have all these fields.
    fn owners(&self, names: impl Iterator<Item = TypeName>, labels: &[Label]) -> Vec<AdtId> {
        let has = |shape: &[Name], label: &Label| matches!(label, Label::Name(name) if shape.contains(name));
        let mut owners: Vec<_> =
            names.filter_map(|it| if let TypeName::Adt(adt) = it { Some(adt) } else { None }).collect();
        owners.retain(|adt| {
            let shape = self.definitions.record_variant(*adt, None).and_then(|variant| variant.shape);
            shape.is_some_and(|shape| labels.iter().all(|label| has(&self.definitions[shape], label)))
        });
        owners.sort_unstable();
        owners
    }

    /// A value of unknown type gets the one type of this module that has these fields.
    fn guess_owner(&mut self, base: Ty, labels: &[Label], span: Span) -> Ty {
        let (true, Label::Name(first)) = (self.is_unknown(base), &labels[0]) else { return base };
        let named = self.declared.field_owners.get(&(self.module, first.clone())).into_iter().flatten();
        let owners = self.owners(named.map(|adt| TypeName::Adt(*adt)), labels);
        if owners.is_empty() || self.take_owner(base, &owners, span) { base } else { Ty::ERROR }
    }

    fn take_owner(&mut self, base: Ty, owners: &[AdtId], span: Span) -> bool {
        if let [adt] = *owners {
            let (_, ty) = self.constructor_parts(Constructor { adt, tag: 0 });
            self.require(Expect { ty, why: Why::Field(span) }, base, span, None);
            return true;
        }
        let names = || owners.iter().map(|adt| &*self.definitions[*adt].name.name);
        let mut fault =
            error(span, format!("the type that {} belongs to is not known here", self.quote(span, "this")));
        fault.notes.extend(names().next().map(|_| format!("it could be any of {}", listed(names()))));
        self.report(
            fault.help(format!(
                "annotate the value, as in `\\(x: {}) -> ...`",
                names().next().unwrap_or("Type")
            )),
        );
        let _ = self.types.spread_error(base);
        false
    }

    /// Settles the open projections from `first` on whose bases are now known. True if there was one.
    pub(super) fn resolve_projections(&mut self, first: usize) -> bool {
        let before = self.body.projections.len();
        for open in self.body.projections.split_off(first.min(before)) {
            let Projection { base, label, result } = &open.projection;
            if self.is_unknown(*base) && self.types.step() {
                self.body.projections.push(open);
                continue;
            }
            let ty = self.known_slot(*base, None, label, open.span).map_or(Ty::ERROR, |(_, ty)| ty);
            match open.is_update {
                true => self.require(Expect { ty, why: Why::Field(open.span) }, *result, open.span, None),
                false => {
                    self.require(Expect { ty: *result, why: Why::Recursive(open.span) }, ty, open.span, None)
                }
            }
        }
        self.body.projections.len() < before
    }

    /// Nothing more will be learnt about the first open projection, so its labels must decide its base.
    pub(super) fn force_projection(&mut self) -> bool {
        let Some(OpenProjection { projection, span, .. }) = self.body.projections.first() else {
            return false;
        };
        let (base, span) = (self.types.resolve(projection.base).0, *span);
        let on_base =
            self.body.projections.iter().filter(|it| self.types.resolve(it.projection.base).0 == base);
        let labels: Vec<_> = on_base.map(|it| it.projection.label.clone()).collect();
        let last =
            labels.iter().filter_map(|it| if let Label::Position(at) = it { Some(*at) } else { None }).max();
        if let Some(last) = last {
            let items: Vec<_> = (0..=last.min(crate::limits::WIDTH)).map(|_| self.fresh()).collect();
            let ty = self.types.con(Con::Tuple, &items);
            self.require(Expect { ty, why: Why::Field(span) }, base, span, None);
        } else {
            let exported = self.modules.iter().flat_map(|it| it.own.types.values()).filter(|it| it.public);
            let owners = self.owners(exported.map(|item| item.target), &labels);
            self.take_owner(base, &owners, span);
        }
        self.resolve_projections(0)
    }
}
