//! Errors and warnings as an editor shows them, with what would mend each.

use super::{Analysis, Place};
use crate::diagnostic::{Diagnostic, Kind, Remedy};
use crate::source::Span;

pub struct Problem<'a> {
    pub is_error: bool,
    /// For a fault in another file, the import that leads there.
    pub span: Span,
    /// With its notes and its help, each on a line.
    pub message: String,
    /// The other places that explain it.
    pub related: Vec<(Place<'a>, &'a str)>,
}

pub enum Fix {
    /// What a misspelt name was meant to be.
    Respell(Span, String),
    /// A name that some module may export, or that may be a module.
    Import(String),
    /// Patterns that the `match` at the problem lacks.
    AddArms(Vec<String>),
    /// An expression that could stand for the `?` at the problem.
    Fill(String),
}

impl Analysis {
    pub fn problems(&self) -> impl Iterator<Item = Problem<'_>> {
        self.report.diagnostics.iter().map(|diagnostic| self.problem(diagnostic))
    }

    fn problem<'a>(&'a self, diagnostic: &'a Diagnostic) -> Problem<'a> {
        let Diagnostic { kind, message, labels, notes, help, .. } = diagnostic;
        let (span, here) = &labels[0];
        let mut lines = vec![message.clone()];
        lines.extend((!here.is_empty()).then(|| here.clone()));
        lines.extend(notes.iter().map(|note| format!("note: {note}")));
        lines.extend(help.iter().map(|help| format!("help: {help}")));
        let mut related: Vec<_> =
            labels[1..].iter().map(|(span, text)| (self.place(*span), &**text)).collect();
        let mut span = *span;
        if !self.file.contains(span) {
            let (file, place) = (self.report.sources.file(span), self.report.sources.locate(span));
            lines[0] = format!("{place}: {message}");
            related.insert(0, (self.place(span), message));
            let module =
                self.index.modules.iter().find(|it| it.span.start == file.base && it.interface.is_none());
            span = module.and_then(|it| it.reached_by).unwrap_or(Span::at(self.file.start));
        }
        related.retain(|(place, _)| !place.is_built_in);
        Problem {
            is_error: *kind != Kind::Warning,
            span: self.relative(span),
            message: lines.join("\n"),
            related,
        }
    }

    /// The ways to mend the problem at this position among `problems`.
    pub fn fixes(&mut self, problem: usize) -> Vec<Fix> {
        let diagnostic = &self.report.diagnostics[problem];
        let (span, mut fixes) = (diagnostic.span(), vec![]);
        if !self.file.contains(span) {
            return fixes;
        }
        for remedy in diagnostic.remedies.clone() {
            match remedy {
                Remedy::Respell(span, name) => fixes.push(Fix::Respell(self.relative(span), name)),
                Remedy::Import(name) => fixes.push(Fix::Import(name)),
                Remedy::AddArms(gaps) => {
                    let patterns =
                        gaps.into_iter().map(|gap| gap.write(&self.definitions, &|it| self.spelling(it)));
                    fixes.push(Fix::AddArms(patterns.collect()));
                }
                Remedy::Fill(ty) => {
                    fixes.extend(self.fillings(self.relative(span).start, ty).into_iter().map(Fix::Fill))
                }
            }
        }
        fixes
    }
}
