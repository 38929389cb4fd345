//! Finding a field, now or once the type of the value that has it is known.

use super::{Expect, Typed, Why};
use crate::check::scope::TypeName;
use crate::check::{Checker, counted, error, listed};
use crate::host::Name;
use crate::source::Span;
use crate::typed::{AdtId, Constructor, ExprKind, Label, Projection, Slot};
use crate::types::{Bound, Con, Node, Ty};
use rex_syntax::ast::{Expr, Ident, Path};

/// A projection, or one field of an update, on a value whose type is not known yet.
pub struct OpenProjection {
    pub projection: Projection,
    pub span: Span,
    /// The field is given a value, rather than read.
    pub is_update: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn project(&mut self, base: &'a Expr<'a>, name: Ident<'a>, span: Span) -> Typed {
        let (base, label) = (self.infer(base), label_of(name));
        let base_type = self.guess_owner(base.ty, std::slice::from_ref(&label), name.span);
        self.read_field(Typed { ty: base_type, ..base }, name, label, span)
    }

    fn read_field(&mut self, base: Typed, name: Ident<'a>, label: Label, span: Span) -> Typed {
        self.note_fields([name].into_iter(), base.ty, base.variant);
        let (slot, ty) = self.slot(base, label, name.span, false);
        self.node(span, ExprKind::Project(base.id, slot), ty)
    }

    /// `(.a.b)`. It has no parameter to annotate, so it waits for its argument's type and does not guess.
    pub(super) fn accessor(&mut self, labels: Path<'a>, expect: Option<Expect>, span: Span) -> Typed {
        let given = expect.and_then(|it| self.expected_function(it.ty));
        let from = given.map_or_else(|| self.fresh(), |(from, _)| from);
        let parameter = self.new_local(span, from);
        let mut value = self.mention(parameter, span);
        for name in labels {
            value = self.read_field(value, *name, label_of(*name), span);
            self.note_type(name.span, value.ty);
        }
        let ty = self.types.function(&[from], value.ty);
        self.node(span, ExprKind::Lambda([parameter].into(), value.id), ty)
    }

    fn is_unknown(&mut self, ty: Ty) -> bool {
        matches!(self.types.node(ty), Node::Var { bound: Bound::Free, .. })
    }

    pub(super) fn slot(&mut self, base: Typed, label: Label, span: Span, is_update: bool) -> (Slot, Ty) {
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
                "take the value out first, with `<-`, `match`, `map` or `unwrap`".into()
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
    pub(super) fn guess_owner(&mut self, base: Ty, labels: &[Label], span: Span) -> Ty {
        let (true, Label::Name(first)) = (self.is_unknown(base), &labels[0]) else { return base };
        // The type that has this field may be one that a syntax error spoilt.
        if self.modules[self.module].lost_names.contains(&**first) {
            self.note_damage();
            return base;
        }
        let owners = self.own_owners(labels);
        if owners.is_empty() || self.take_owner(base, &owners, span) { base } else { Ty::ERROR }
    }

    fn own_owners(&self, labels: &[Label]) -> Vec<AdtId> {
        let Some(Label::Name(first)) = labels.first() else { return vec![] };
        let named = self.declared.field_owners.get(&(self.module, first.clone())).into_iter().flatten();
        self.owners(named.map(|adt| TypeName::Adt(*adt)), labels)
    }

    /// Of those with these fields, this module's own types, or else those that any module exports.
    fn likely_owners(&self, labels: &[Label]) -> Vec<AdtId> {
        let own = self.own_owners(labels);
        if !own.is_empty() {
            return own;
        }
        let exported = self.modules.iter().flat_map(|it| it.own.types.values()).filter(|it| it.public);
        let mut owners = self.owners(exported.map(|item| item.target), labels);
        // `Failure` has the fields of every tool's error, and is loaded by many programs that never name it.
        if owners.len() > 1 {
            owners.retain(|adt| Some(*adt) != self.failure);
        }
        owners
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
        if first >= before {
            return false;
        }
        for open in self.body.projections.split_off(first) {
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
            let owners = self.likely_owners(&labels);
            self.take_owner(base, &owners, span);
        }
        self.resolve_projections(0)
    }
}

fn label_of(name: Ident<'_>) -> Label {
    match name.text.starts_with(|first: char| first.is_ascii_digit()) {
        true => Label::Position(name.text.parse().unwrap_or(usize::MAX)),
        false => Label::Name(name.text.into()),
    }
}
