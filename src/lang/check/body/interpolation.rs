//! Strings with values in them: `"a \{e} b"` is `string_join "" ["a ", show e, " b"]`.

use rex_syntax::ast::{self, Piece};

use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::source::Span;
use crate::typed::{AdtId, ExprId, ExprKind};
use crate::types::{Con, Ty};

impl<'a> Checker<'a> {
    pub(super) fn interpolation(&mut self, pieces: &'a [Piece<'a>], span: Span) -> Typed {
        let part = |piece: &'a Piece<'a>| match piece {
            Piece::Text(text) => self.text(text, span),
            Piece::Insertion(place, value) => self.shown(value, *place),
        };
        let parts = pieces.iter().map(part).collect();
        let args = [self.text("", span), self.node(span, ExprKind::List(parts), Ty::UNKNOWN).id];
        let join = self.value(Some(self.prelude_value("string_join")), span);
        self.node(span, ExprKind::Apply(join.id, args.into()), Ty::STRING)
    }

    pub(super) fn text(&mut self, text: &'a str, span: Span) -> ExprId {
        self.literal_expr(ast::Literal::String(text), false, span).id
    }

    pub(super) fn shown(&mut self, expr: &'a ast::Expr<'a>, place: Span) -> ExprId {
        let (value, show) = (self.infer(expr), self.value(Some(self.prelude_value("show")), place));
        let (ty, _) = self.types.as_function(show.ty).unwrap_or((Ty::ERROR, Ty::ERROR));
        self.require(Expect { ty, why: Why::Argument(place) }, value.ty, expr.span, None);
        self.body.insertions.push((value.ty, expr.span));
        self.node(place, ExprKind::Apply(show.id, [value.id].into()), Ty::STRING).id
    }

    /// Whoever puts a file into text means its name or its path, and `show` would give its hash.
    pub(super) fn forbid_files_in_text(&mut self) {
        for (ty, span) in std::mem::take(&mut self.body.insertions) {
            let Some(file) = self.standard_type("std.file", "File") else { return };
            let Some(depth) = self.depth_of(file, ty) else { continue };
            let value = self.sources.text(span);
            let is_path =
                value.len() <= 40 && value.chars().all(|it| it.is_ascii_alphanumeric() || "._".contains(it));
            let value = if is_path { value } else { "(...)" };
            let help = match depth {
                0 => format!("for its name, write `\\{{{value}.name}}`"),
                _ => format!("for the names, write `\\{{map (.name) {value}}}`"),
            };
            let message = format!("{} cannot be put into text", self.printer().noun(ty));
            let mut fault = error(span, message).help(help);
            if self.modules[self.module].file.has_step {
                fault = fault.note("a script can hold its path: `(\"-I \\{file}\" is Script)`");
            }
            self.report(fault);
        }
    }

    /// How many lists, options and the like are around `wanted`, if `ty` is only that.
    fn depth_of(&mut self, wanted: AdtId, mut ty: Ty) -> Option<usize> {
        for depth in 0.. {
            match self.types.as_con(ty)? {
                (Con::Adt(adt), _) if adt == wanted => return Some(depth),
                (Con::Adt(adt), args) if adt.is_container() => ty = *self.types.items(args).last()?,
                _ => break,
            }
        }
        None
    }
}
