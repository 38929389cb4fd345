//! Whether patterns cover every value.
//!
//! A variant that heads no arm is an error. A gap further in is a warning that shows a value which
//! would fall through, found by Maranget's algorithm.

use std::rc::Rc;

use crate::check::{Checker, error, listed};
use crate::diagnostic::{Diagnostic, Kind, Remedy};
use crate::gap::{Form, Gap};
use crate::source::Span;
use crate::typed::{AdtId, Constructor, Definitions, Literal, Pattern};
use rex_syntax::ast;

impl Checker<'_> {
    pub(super) fn check_coverage(&mut self, arms: &[(&ast::Pattern<'_>, &Pattern)], what: &str, span: Span) {
        if arms.iter().any(|(_, pattern)| matches!(pattern, Pattern::Wildcard | Pattern::Bind(_))) {
            return;
        }
        if let (_, Pattern::Variant(Constructor { adt, .. }, _)) = arms[0] {
            let variants = &self.definitions[*adt].variants;
            let mut covered = vec![false; variants.len()];
            for (source, pattern) in arms {
                match (source.kind, pattern) {
                    (ast::PatternKind::List([_, ..]), _) => {}
                    (_, Pattern::Variant(it, _)) if it.adt == *adt => covered[usize::from(it.tag)] = true,
                    _ => {}
                }
            }
            let names = variants.iter().map(|it| &*it.name).zip(["[]", "_ :: _"].into_iter().cycle());
            let names = names.map(|(name, as_list)| if *adt == AdtId::LIST { as_list } else { name });
            let missing: Vec<_> =
                names.zip(&covered).filter(|(_, covered)| !**covered).map(|(name, _)| name).collect();
            if !missing.is_empty() {
                let help = if what == "pattern" {
                    "use `match`"
                } else {
                    "add an arm for each, or `case _ -> ...;`"
                };
                let message = format!("this {what} does not cover {}", listed(missing));
                let arms = (0..variants.len()).filter(|tag| !covered[*tag]).map(|tag| {
                    let mut forms = vec![Form::Any; variants[tag].args.len()];
                    forms.push(Form::Variant(Constructor { adt: *adt, tag: tag as u16 }));
                    Gap(forms)
                });
                let remedy = Remedy::AddArms(arms.collect());
                return self.report(error(span, message).help(help.to_string()).remedy(remedy));
            }
        }
        if self.modules[self.module].is_built_in() {
            return;
        }
        let rows =
            arms.iter().map(|(_, pattern)| Row::default().with(std::iter::once(Some(*pattern)))).collect();
        let mut search = Search { definitions: &self.definitions, steps_left: 20_000 + 20 * arms.len() };
        if let Some(gap) = search.unmatched(rows, 1).map(Gap) {
            let value = gap.clone().write(&self.definitions, &|it| self.definitions[it].name.to_string());
            let message = format!("this {what} does not cover `{value}`");
            let warning =
                Diagnostic::new(Kind::Warning, span, message).note("such a value would stop the run");
            self.report(warning.remedy(Remedy::AddArms(vec![gap])));
        }
    }
}

/// The patterns that one arm still has to match, first on top. `None` matches anything.
#[derive(Clone, Default)]
struct Row<'p>(Option<Rc<(Option<&'p Pattern>, Row<'p>)>>);

impl<'p> Row<'p> {
    fn with(&self, first: impl DoubleEndedIterator<Item = Option<&'p Pattern>>) -> Self {
        let useful = |it: &&Pattern| !matches!(it, Pattern::Wildcard | Pattern::Bind(_));
        first.rfold(self.clone(), |rest, pattern| Self(Some(Rc::new((pattern.filter(useful), rest)))))
    }

    fn split(&self) -> (Option<&'p Pattern>, Self) {
        self.0.as_deref().cloned().unwrap_or_default()
    }
}

struct Search<'d> {
    definitions: &'d Definitions,
    /// The search is exponential at worst. It only warns, so it may give up.
    steps_left: usize,
}

impl Search<'_> {
    /// Values for the `width` columns, last first, that no row matches.
    fn unmatched(&mut self, rows: Vec<Row<'_>>, width: usize) -> Option<Vec<Form>> {
        self.steps_left = self.steps_left.checked_sub(rows.len() + 1)?;
        if rows.is_empty() || width == 0 {
            return rows.is_empty().then(|| vec![Form::Any; width]);
        }
        let first = rows.iter().find_map(|row| row.split().0);
        let forms = match first {
            Some(Pattern::Variant(Constructor { adt, .. }, _)) => {
                let tags = 0..self.definitions[*adt].variants.len() as u16;
                tags.map(|tag| Form::Variant(Constructor { adt: *adt, tag })).collect()
            }
            Some(Pattern::Tuple(items)) => vec![Form::Tuple(items.len())],
            Some(Pattern::Record(shape, _)) => vec![Form::Record(*shape)],
            Some(Pattern::Literal(Literal::Bool(_))) => vec![Form::Bool(true), Form::Bool(false)],
            // There are too many numbers, strings and dictionaries for patterns to cover them.
            _ => {
                let catches_all = |it: &Option<&Pattern>| {
                    it.is_none_or(|it| matches!(it, Pattern::Dict(keys) if keys.is_empty()))
                };
                let rest =
                    rows.iter().map(Row::split).filter(|(first, _)| catches_all(first)).map(|(_, rest)| rest);
                let mut values = crate::grow_stack(|| self.unmatched(rest.collect(), width - 1))?;
                values.push(if let Some(Pattern::Dict(_)) = first { Form::EmptyDict } else { Form::Any });
                return Some(values);
            }
        };
        forms.into_iter().find_map(|form| crate::grow_stack(|| self.unmatched_as(form, &rows, width)))
    }

    fn unmatched_as(&mut self, form: Form, rows: &[Row<'_>], width: usize) -> Option<Vec<Form>> {
        let parts = form.parts(self.definitions);
        self.steps_left = self.steps_left.checked_sub(rows.len() * (parts + 1))?;
        let opened = rows.iter().map(Row::split).filter_map(|(first, rest)| match (first, form) {
            (None, _) => Some(rest.with(std::iter::repeat_n(None, parts))),
            (Some(Pattern::Variant(own, args)), Form::Variant(it)) if *own == it => {
                Some(rest.with(args.iter().map(Some)))
            }
            (Some(Pattern::Tuple(items)), _) => Some(rest.with(items.iter().map(Some))),
            (Some(Pattern::Record(_, fields)), _) => {
                Some(rest.with((0..parts).map(|at| fields.iter().find(|it| it.0 == at).map(|it| &it.1))))
            }
            (Some(Pattern::Literal(Literal::Bool(own))), Form::Bool(value)) if *own == value => Some(rest),
            _ => None,
        });
        let mut values = self.unmatched(opened.collect(), width - 1 + parts)?;
        values.push(form);
        Some(values)
    }
}
