//! String literals that are a script, or a path in `out`. Their text becomes code, and their insertions values.

use rex_syntax::ast::{Expr, ExprKind as Syntax, Literal as Written, Piece};

use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::host::Primitive;
use crate::script::{self, Hole, Part, ScriptError};
use crate::source::Span;
use crate::typed::{AdtId, ExprId, ExprKind, Literal};
use crate::types::{Con, Ty};

/// A script whose holes cannot be judged until their types are known.
pub struct UnsettledScript<'a> {
    pieces: &'a [Piece<'a>],
    span: Span,
    /// `None` for a hole where anything may stand.
    holes: Vec<Option<Ty>>,
}

/// What is expected, as the types of `std.step` tell it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Script,
    /// A hole among a command's words. A literal there is more script, and anything else is a value.
    Words,
    Path,
}

impl<'a> Checker<'a> {
    fn role(&mut self, ty: Ty) -> Option<Role> {
        let library = self.steps.as_ref().filter(|library| library.module != self.module)?;
        let (Con::Adt(adt), _) = self.types.as_con(ty)? else { return None };
        let roles = [(library.script, Role::Script), (library.part, Role::Words), (library.path, Role::Path)];
        roles.into_iter().find(|(known, _)| *known == adt).map(|(_, role)| role)
    }

    pub(super) fn is_script(&mut self, ty: Ty) -> bool {
        self.role(ty) == Some(Role::Script)
    }

    pub(super) fn script_literal(&mut self, expr: &'a Expr<'a>, expected: Ty) -> Option<Typed> {
        let pieces = match expr.kind {
            Syntax::Literal(Written::String(text)) => self.arena.alloc([Piece::Text(text)]),
            Syntax::Interpolated(pieces) => pieces,
            _ => return None,
        };
        let (role, span) = (self.role(expected)?, expr.span);
        let mut values = match role {
            Role::Path => self.path_values(pieces),
            _ => self.script_values(pieces, span),
        }
        .into_iter();
        let source = self.sources.text(span).trim_start_matches(['(', ' ']);
        let opening_line =
            source.strip_prefix("\"\"\"").map(|rest| rest.split('\n').next().unwrap_or_default());
        let is_block = opening_line.is_some();
        let start = self.sources.locate(span);
        let mut line = start.line + usize::from(opening_line.is_some_and(|line| line.trim().is_empty()));
        let file = &*self.arena.alloc_str(&start.file);
        let mut parts = vec![];
        for piece in pieces {
            match piece {
                Piece::Text(text) => {
                    let literals =
                        [Literal::Integer(line as i128, Ty::of(Primitive::I64)), Literal::Bool(is_block)];
                    let [line, is_block] =
                        literals.map(|it| self.node(span, ExprKind::Literal(it), Ty::UNKNOWN).id);
                    let args = [self.text(text, span), self.text(file, span), line, is_block];
                    parts.push(self.step_variant("Code", &args, span));
                }
                Piece::Insertion(place, _) => {
                    line = self.sources.locate(Span::at(place.end)).line;
                    parts.extend(values.next());
                }
            }
        }
        let wrapper = match role {
            Role::Script => "Script",
            Role::Words => "Nested",
            Role::Path => "Path",
        };
        Some(self.wrap_parts(wrapper, parts, expected, span))
    }

    fn path_values(&mut self, pieces: &'a [Piece<'a>]) -> Vec<ExprId> {
        let value = |(place, value)| {
            let text = self.shown(value, place);
            self.step_variant("Text", &[text], place)
        };
        insertions(pieces).map(value).collect()
    }

    fn script_values(&mut self, pieces: &'a [Piece<'a>], span: Span) -> Vec<ExprId> {
        let open = script::open_holes(&with_holes(pieces, std::iter::repeat(()))).unwrap_or_default();
        let Some(words) = self.steps.as_ref().map(|library| library.part) else { return vec![] };
        let words = self.types.adt(words, &[]);
        let (mut values, mut holes) = (vec![], vec![]);
        for (index, (place, value)) in insertions(pieces).enumerate() {
            // If the script cannot be read, that is the one error to report.
            if open.get(index).is_none_or(|is_open| *is_open) {
                values.push(self.check(value, Expect { ty: words, why: Why::Argument(place) }).id);
                holes.push(None);
            } else {
                let typed = self.infer(value);
                values.push(self.value_part(typed, value.span));
                holes.push(Some(typed.ty));
            }
        }
        self.body.steps.scripts.push(UnsettledScript { pieces, span, holes });
        values
    }

    /// A value that stands where a path or some words of a script are expected.
    pub(super) fn converted_part(&mut self, typed: Typed, span: Span, expect: Expect) -> Option<Typed> {
        let role = self.role(expect.ty).filter(|role| self.role(typed.ty) != Some(*role))?;
        match role {
            Role::Script => None,
            Role::Words => Some(Typed { id: self.value_part(typed, span), ty: expect.ty, variant: None }),
            Role::Path => {
                self.require(Expect { ty: Ty::STRING, ..expect }, typed.ty, span, Some(typed.id));
                let text = self.step_variant("Text", &[typed.id], span);
                Some(self.wrap_parts("Path", vec![text], expect.ty, span))
            }
        }
    }

    fn value_part(&mut self, value: Typed, span: Span) -> ExprId {
        let method =
            self.steps.as_ref().map(|library| self.modules[library.module].own.values["part"].target);
        let method = self.value(method, span);
        let (ty, _) = self.types.as_function(method.ty).unwrap_or((Ty::ERROR, Ty::ERROR));
        self.require(Expect { ty, why: Why::Argument(span) }, value.ty, span, None);
        self.node(span, ExprKind::Apply(method.id, [value.id].into()), Ty::UNKNOWN).id
    }

    fn wrap_parts(&mut self, variant: &str, parts: Vec<ExprId>, ty: Ty, span: Span) -> Typed {
        let list = self.node(span, ExprKind::List(parts.into()), Ty::UNKNOWN).id;
        Typed { id: self.step_variant(variant, &[list], span), ty, variant: None }
    }

    fn step_variant(&mut self, name: &str, args: &[ExprId], span: Span) -> ExprId {
        let mut types = self.steps.iter().flat_map(|library| [library.part, library.script, library.path]);
        match types.find_map(|adt| self.variant_named(adt, name)) {
            Some(variant) => self.construct(variant, args, span),
            None => unreachable!("`std.step` has `{name}`"),
        }
    }

    pub(super) fn settle_script(&mut self, UnsettledScript { pieces, span, holes }: UnsettledScript<'a>) {
        let holes: Vec<_> =
            holes.into_iter().map(|ty| ty.map_or(Hole::Text, |ty| self.hole_for(ty))).collect();
        if let Err(ScriptError { hole, message, help }) = script::check(&with_holes(pieces, holes)) {
            let place = hole.and_then(|hole| insertions(pieces).nth(hole)).map_or(span, |(place, _)| place);
            self.report(error(place, message).help(help.map(String::from)));
        }
    }

    fn hole_for(&mut self, mut ty: Ty) -> Hole {
        while let Some((Con::Adt(AdtId::LIST | AdtId::OPTION), args)) = self.types.as_con(ty)
            && args.len() == 1
        {
            ty = self.types.item(args, 0);
        }
        match ty {
            _ if self.is_number(ty) => Hole::Number,
            _ if self.is_script(ty) => Hole::Script,
            _ => Hole::Text,
        }
    }
}

fn insertions<'a>(pieces: &'a [Piece<'a>]) -> impl Iterator<Item = (Span, &'a Expr<'a>)> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Insertion(place, value) => Some((*place, value)),
        Piece::Text(_) => None,
    })
}

fn with_holes<'a, H>(pieces: &[Piece<'a>], holes: impl IntoIterator<Item = H>) -> Vec<Part<'a, H>> {
    let mut holes = holes.into_iter();
    let part = |piece: &Piece<'a>| match piece {
        Piece::Text(text) => Some(Part::Code(text)),
        Piece::Insertion(..) => holes.next().map(Part::Hole),
    };
    pieces.iter().filter_map(part).collect()
}
