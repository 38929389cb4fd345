//! Patterns, and the names that they bind.

use super::{Expect, Why};
use crate::check::scope::Value;
use crate::check::{Checker, counted, error};
use crate::source::Span;
use crate::typed::{AdtId, Constructor, Pattern};
use crate::types::{Con, Ty};
use rex_syntax::ast::{self, Ident, Path, PatternKind as Syntax, path_span};

impl<'a> Checker<'a> {
    /// Checks a pattern for the value at `subject`, and brings its names into scope.
    pub(super) fn whole_pattern(&mut self, pattern: &'a ast::Pattern<'a>, ty: Ty, subject: Span) -> Pattern {
        let outer = self.body.hidden.len();
        let checked = self.pattern(pattern, Expect { ty, why: Why::Pattern(subject) });
        if self.body.hidden.len() > outer + 1 {
            // A repeated name hides its own earlier binding, which lies inside the pattern.
            for at in outer..self.body.hidden.len() {
                let (text, hidden) = self.body.hidden[at];
                let first = hidden.map(|binding| self.definitions[binding.local].span);
                if let Some(first) =
                    first.filter(|it| (pattern.span.start..pattern.span.end).contains(&it.start))
                {
                    let span = self.definitions[self.body.scope[text].local].span;
                    self.report(crate::check::repeated("name", Ident { text, span }, first));
                }
            }
        }
        checked
    }

    /// A pattern with no other arm to fall back on.
    pub(super) fn binding_pattern(
        &mut self,
        pattern: &'a ast::Pattern<'a>,
        ty: Ty,
        subject: Span,
    ) -> Pattern {
        let errors = self.errors;
        let checked = self.whole_pattern(pattern, ty, subject);
        if self.errors == errors && !self.types.is_error(ty) {
            self.check_coverage(&[(pattern, &checked)], "pattern", pattern.span);
        }
        checked
    }

    fn pattern(&mut self, pattern: &'a ast::Pattern<'a>, expect: Expect) -> Pattern {
        let span = pattern.span;
        if self.index.is_some() && matches!(pattern.kind, Syntax::Bind(_) | Syntax::Variant(..)) {
            self.note_slot(span, Some(expect.ty));
        }
        crate::grow_stack(|| match pattern.kind {
            Syntax::Wildcard => Pattern::Wildcard,
            Syntax::Bind(name) => {
                let local = self.new_local(span, expect.ty);
                self.bind(name, local, None);
                Pattern::Bind(local)
            }
            Syntax::Literal(literal) => self.literal_pattern(literal, false, expect, span),
            Syntax::NegativeInteger(value) => {
                self.literal_pattern(ast::Literal::Integer(value), true, expect, span)
            }
            Syntax::Variant(path, args) => match self.pattern_constructor(path, expect.ty) {
                Some(constructor) => self.variant_pattern(constructor, args, expect, span),
                None => self.failed_pattern(args),
            },
            Syntax::Cons(parts) => self.variant_pattern(Constructor::CONS, parts, expect, span),
            Syntax::List(items) => {
                let (types, list) = self.constructor_parts(Constructor::CONS);
                self.require(expect, list, span, None);
                let items: Vec<_> = items.iter().map(|it| self.pattern(it, expect.part(types[0]))).collect();
                let empty = Pattern::Variant(Constructor::EMPTY, [].into());
                items
                    .into_iter()
                    .rfold(empty, |tail, head| Pattern::Variant(Constructor::CONS, [head, tail].into()))
            }
            Syntax::Tuple(items) => {
                let types: Vec<_> = items.iter().map(|_| self.fresh()).collect();
                let tuple = self.types.con(Con::Tuple, &types);
                self.require(expect, tuple, span, None);
                Pattern::Tuple(
                    items.iter().zip(types).map(|(it, ty)| self.pattern(it, expect.part(ty))).collect(),
                )
            }
            Syntax::Fields(fields) => self.fields_pattern(fields, expect, span),
        })
    }

    /// Still binds the names inside, so that their uses give no further errors.
    fn failed_pattern(&mut self, parts: impl IntoIterator<Item = &'a ast::Pattern<'a>>) -> Pattern {
        for part in parts {
            self.pattern(part, Expect { ty: Ty::ERROR, why: Why::Pattern(part.span) });
        }
        Pattern::Wildcard
    }

    fn literal_pattern(
        &mut self,
        literal: ast::Literal<'a>,
        negative: bool,
        expect: Expect,
        span: Span,
    ) -> Pattern {
        let (literal, ty) = self.literal(literal, negative, span);
        self.require(expect, ty, span, None);
        Pattern::Literal(literal)
    }

    fn pattern_constructor(&mut self, path: Path<'a>, ty: Ty) -> Option<Constructor> {
        let span = path_span(path);
        let wanted = if let Some((Con::Adt(adt), _)) = self.types.as_con(ty) { Some(adt) } else { None };
        let Value::Constructors(candidates) =
            self.typed_variant(path).unwrap_or_else(|| self.resolve(path))?
        else {
            self.report(error(span, format!("{} is not a variant", self.quote(span, "this"))));
            return None;
        };
        let decided = candidates.iter().find(|it| candidates.len() == 1 || Some(it.adt) == wanted).copied();
        if decided.is_none() && self.types.resolve(ty).0 != Ty::ERROR {
            self.report_shared_name(span, candidates);
        }
        decided.inspect(|it| self.note_chosen_variant(span, *it))
    }

    fn variant_pattern(
        &mut self,
        constructor: Constructor,
        args: &'a [ast::Pattern<'a>],
        expect: Expect,
        span: Span,
    ) -> Pattern {
        let (types, ty) = self.constructor_parts(constructor);
        self.require(expect, ty, span, None);
        if types.len() != args.len() {
            let (name, takes) = (&self.definitions[constructor].name, counted(types.len(), "argument"));
            self.report(error(span, format!("`{name}` has {takes}, but this pattern has {}", args.len())));
            return self.failed_pattern(args);
        }
        Pattern::Variant(
            constructor,
            args.iter().zip(types).map(|(it, ty)| self.pattern(it, expect.part(ty))).collect(),
        )
    }

    fn fields_pattern(
        &mut self,
        fields: &'a [(Ident<'a>, ast::Pattern<'a>)],
        expect: Expect,
        span: Span,
    ) -> Pattern {
        if !self.forbid_repeats("field", fields.iter().map(|(name, _)| *name)) {
            return self.failed_pattern(fields.iter().map(|(_, pattern)| pattern));
        }
        self.note_fields(fields.iter().map(|it| it.0), expect.ty, None);
        if let Some((Con::Record(shape), types)) = self.types.as_con(expect.ty) {
            let field = |(name, pattern): &'a (Ident<'a>, ast::Pattern<'a>)| {
                let position = self.field_position(shape, *name, "the record");
                let ty = position.map_or(Ty::ERROR, |at| self.types.item(types, at));
                (position.unwrap_or(0), self.pattern(pattern, expect.part(ty)))
            };
            return Pattern::Record(shape, fields.iter().map(field).collect());
        }
        let item = self.fresh();
        let dict = self.types.adt(AdtId::DICT, &[item]);
        self.require(expect, dict, span, None);
        Pattern::Dict(
            fields.iter().map(|(name, it)| (name.text.into(), self.pattern(it, expect.part(item)))).collect(),
        )
    }
}
