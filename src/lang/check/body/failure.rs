//! Turning a `String`, or a tool's error, into a `std.result.Failure`.

use super::{Expect, Typed, Why};
use crate::check::Checker;
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{AdtId, Constructor, ExprId, ExprKind, Label, Pattern, Slot};
use crate::types::{Bound, Con, Node, Ty, Variance};

/// The `source` of a failure that no tool gave.
const WORKFLOW: &str = "workflow";

/// Where a tool's error keeps what a `Failure` needs.
struct ErrorSlots {
    kind: usize,
    kinds: AdtId,
    exit_code: usize,
    message: usize,
    source: Option<usize>,
}

impl Checker<'_> {
    pub(super) fn is_failure(&mut self, ty: Ty) -> bool {
        matches!(self.types.as_con(ty), Some((Con::Adt(adt), _)) if Some(adt) == self.failure)
    }

    /// The error type and the success type of a `Result`.
    pub(super) fn result_parts(&mut self, ty: Ty) -> Option<(Ty, Ty)> {
        let (Con::Adt(AdtId::RESULT), args) = self.types.as_con(ty)? else { return None };
        let [error, success] = *self.types.items(args) else { return None };
        Some((error, success))
    }

    /// `value` with its error as a `Failure`, if `expected` has one there and that error can become one.
    pub(super) fn with_failure(&mut self, value: Typed, expected: Ty) -> Option<Typed> {
        self.needs_failure(value.ty, expected).then(|| self.converted(value, expected))
    }

    /// The same for a value that is already part of an expression.
    pub(super) fn convert_in_place(&mut self, value: Typed, expected: Ty) {
        if self.needs_failure(value.ty, expected) {
            let span = self.definitions[value.id].span;
            let kind = std::mem::replace(&mut self.definitions[value.id].kind, ExprKind::Invalid);
            let moved = self.node(span, kind, value.ty);
            let converted = self.converted(moved, expected).id;
            self.definitions[value.id].kind =
                std::mem::replace(&mut self.definitions[converted].kind, ExprKind::Invalid);
        }
    }

    /// The error may be the value itself, or in a `Result`, or either of those in lists, options and the like.
    fn needs_failure(&mut self, mut found: Ty, mut expected: Ty) -> bool {
        while let Some((_, item, expected_item)) = self.same_container(found, expected) {
            (found, expected) = (item, expected_item);
        }
        if let (Some((error, _)), Some((expected_error, _))) =
            (self.result_parts(found), self.result_parts(expected))
        {
            (found, expected) = (error, expected_error);
        }
        self.is_failure(expected) && self.becomes_failure(found)
    }

    /// The `List`, `Dict` or `Option` that both types are, and the item type of each.
    fn same_container(&mut self, a: Ty, b: Ty) -> Option<(AdtId, Ty, Ty)> {
        let (Con::Adt(adt @ (AdtId::LIST | AdtId::DICT | AdtId::OPTION)), items) = self.types.as_con(b)?
        else {
            return None;
        };
        let (_, own) = self.types.as_con(a).filter(|(con, _)| *con == Con::Adt(adt) && self.types.step())?;
        Some((adt, *self.types.items(own).first()?, *self.types.items(items).first()?))
    }

    fn converted(&mut self, value: Typed, expected: Ty) -> Typed {
        let span = self.definitions[value.id].span;
        if let Some((container, item, expected_item)) = self.same_container(value.ty, expected) {
            let parameter = self.new_local(span, item);
            let mention = self.mention(parameter, span);
            let body = crate::grow_stack(|| self.converted(mention, expected_item));
            let (change_type, ty) =
                (self.types.function(&[item], body.ty), self.types.adt(container, &[body.ty]));
            let change = self.node(span, ExprKind::Lambda([parameter].into(), body.id), change_type);
            let (map, wanted) = (
                self.value(Some(self.prelude_value("map")), span),
                self.types.function(&[change_type, value.ty], ty),
            );
            self.require(Expect { ty: wanted, why: Why::Argument(span) }, map.ty, span, None);
            return self.node(span, ExprKind::Apply(map.id, [change.id, value.id].into()), ty);
        }
        let (Some((error, success)), Some((failure, _))) =
            (self.result_parts(value.ty), self.result_parts(expected))
        else {
            return self.as_failure(value, span);
        };
        let result = self.new_local(span, value.ty);
        let arms =
            [self.error_arm(error, failure, span), (Pattern::Bind(result), self.mention(result, span).id)];
        let ty = self.types.adt(AdtId::RESULT, &[failure, success]);
        self.node(span, ExprKind::Match(value.id, arms.into()), ty)
    }

    /// `case Err e -> Err e`, with the error converted if `to` is a `Failure` and `from` is not.
    pub(super) fn error_arm(&mut self, from: Ty, to: Ty, span: Span) -> (Pattern, ExprId) {
        let local = self.new_local(span, from);
        let mut error = self.mention(local, span);
        if self.is_failure(to) && self.becomes_failure(from) {
            error = self.as_failure(error, span);
        }
        let pattern = Pattern::Variant(Constructor::ERR, [Pattern::Bind(local)].into());
        (pattern, self.construct(Constructor::ERR, &[error.id], span))
    }

    /// False for a `Failure` itself, which needs no converting.
    pub(super) fn becomes_failure(&mut self, ty: Ty) -> bool {
        // Bare braces with the fields of a `Failure` are that record.
        if let (Some(adt), Node::Var { bound: Bound::Braces(_), .. }) = (self.failure, self.types.node(ty)) {
            let record = self.definitions[adt].variants[0].args[0];
            if self.types.may_unify(record, ty) {
                let _ = self.types.unify(record, ty, Variance::Flows);
            }
        }
        self.types.as_primitive(ty) == Some(Primitive::String)
            || (!self.is_failure(ty) && self.error_slots(ty).is_some())
    }

    fn error_slots(&mut self, ty: Ty) -> Option<ErrorSlots> {
        let mut field =
            |name: &str| self.types.slot_of(&self.definitions, ty, None, &Label::Name(name.into()));
        let (kind, exit_code, message, source) =
            (field("kind")?, field("exit_code")?, field("message")?, field("source"));
        let (Con::Adt(kinds), _) = self.types.as_con(kind.1)? else { return None };
        let (Con::Adt(AdtId::OPTION), code) = self.types.as_con(exit_code.1)? else { return None };
        let code = self.types.as_primitive(*self.types.items(code).first()?)?;
        let mut is_text = |ty| self.types.as_primitive(ty) == Some(Primitive::String);
        let source = source.filter(|(_, ty)| is_text(*ty)).map(|(at, _)| at);
        // Every integer type has the same representation, so one that fits an `i64` is one already.
        let fits = code.is_integer() && code != Primitive::U64 && is_text(message.1) && !kinds.is_container();
        fits.then_some(ErrorSlots { kind: kind.0, kinds, exit_code: exit_code.0, message: message.0, source })
    }

    fn as_failure(&mut self, error: Typed, span: Span) -> Typed {
        let Some(adt) = self.failure else { return error };
        let constructor = Constructor { adt, tag: 0 };
        let (Some(shape), record) =
            (self.definitions[constructor].shape, self.definitions[constructor].args[0])
        else {
            return error;
        };
        let local = self.new_local(span, error.ty);
        // In the order of the fields' names: exit_code, kind, message, source.
        let fields = match self.error_slots(error.ty) {
            None => [
                self.construct(Constructor::NONE, &[], span),
                self.failure_kind("InvalidRequest", span),
                self.mention(local, span).id,
                self.tool_name(error.ty, span),
            ],
            Some(slots) => {
                self.note_read_by_name(error.ty);
                let read = |checker: &mut Self, at| {
                    let error = checker.mention(local, span).id;
                    checker.node(span, ExprKind::Project(error, Slot::At(at)), Ty::UNKNOWN).id
                };
                let source = match slots.source {
                    Some(at) => read(self, at),
                    None => self.tool_name(error.ty, span),
                };
                let kind = read(self, slots.kind);
                [
                    read(self, slots.exit_code),
                    self.converted_kind(kind, slots.kinds, span),
                    read(self, slots.message),
                    source,
                ]
            }
        };
        let fields = self.node(span, ExprKind::Braces(shape, fields.into(), record), record);
        let (failure, ty) = (self.construct(constructor, &[fields.id], span), self.types.adt(adt, &[]));
        self.node(span, ExprKind::Let([(Pattern::Bind(local), error.id)].into(), failure), ty)
    }

    /// A tool's own kinds, such as `InvalidGraph`, are all ways of refusing a request.
    fn converted_kind(&mut self, kind: ExprId, kinds: AdtId, span: Span) -> ExprId {
        let mut arms = vec![];
        for name in ["ProcessFailed", "UnexpectedOutput"] {
            if let Some(own) = self.variant_named(kinds, name) {
                let args = self.definitions[own].args.iter().map(|_| Pattern::Wildcard).collect();
                arms.push((Pattern::Variant(own, args), self.failure_kind(name, span)));
            }
        }
        arms.push((Pattern::Wildcard, self.failure_kind("InvalidRequest", span)));
        self.node(span, ExprKind::Match(kind, arms.into()), Ty::UNKNOWN).id
    }

    fn failure_kind(&mut self, name: &str, span: Span) -> ExprId {
        let kinds = self.standard_type(crate::check::load::RESULT_MODULE, "FailureKind");
        match kinds.and_then(|kinds| self.variant_named(kinds, name)) {
            Some(kind) => self.construct(kind, &[], span),
            None => unreachable!("`FailureKind` has `{name}`"),
        }
    }

    pub(super) fn variant_named(&self, adt: AdtId, name: &str) -> Option<Constructor> {
        let tag = self.definitions[adt].variants.iter().position(|variant| *variant.name == *name)?;
        Some(Constructor { adt, tag: tag as u16 })
    }

    /// The tool that declares the type `error`, or else this one. A file's name is no use, since it depends on the current folder.
    fn tool_name(&mut self, error: Ty, span: Span) -> ExprId {
        let module = match self.types.as_con(error) {
            Some((Con::Adt(adt), _)) => &*self.definitions[adt].name.module,
            _ => WORKFLOW,
        };
        let name = if module.ends_with(".rex") { None } else { module.strip_prefix("tools.") };
        let name =
            self.arena.alloc_str(name.or(self.loader.tool().map(|tool| tool.name())).unwrap_or(WORKFLOW));
        self.text(name, span)
    }

    pub(super) fn construct(&mut self, constructor: Constructor, args: &[ExprId], span: Span) -> ExprId {
        let name = self.node(span, ExprKind::Constructor(constructor), Ty::UNKNOWN).id;
        if args.is_empty() {
            name
        } else {
            self.node(span, ExprKind::Apply(name, args.into()), Ty::UNKNOWN).id
        }
    }
}
