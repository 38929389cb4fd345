//! A checked program, ready to run any number of times on any thread.

use std::sync::Arc;

use crate::check::{Checked, Entries, check};
use crate::diagnostic::{Diagnostic, Kind, Report};
use crate::host::{Adts, Data, Interface, Loader, SourceFile};
use crate::source::{Location, Span};
use crate::typed::Definitions;
use crate::types::Types;
use crate::vm::Machine;

/// What a source file is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// One entry point, `main`. A final expression is a `main` without parameters.
    Workflow,
    /// Every `pub fn` without type variables is an entry point. The types that the file itself declares
    /// belong to a module with the file's name.
    Library,
    /// No entry point: a file that is only imported.
    Module,
}

/// Checks `source` and all that it imports.
pub fn compile(source: SourceFile, goal: Goal, loader: &mut dyn Loader) -> Result<Program, Report> {
    let Checked { sources, mut diagnostics, types, definitions, entries, needs_specialising } =
        crate::grow_stack(|| check(source, goal, loader));
    diagnostics.sort_by_key(Diagnostic::span);
    let report = Report { diagnostics, sources: Arc::new(sources) };
    let Some(entries) = entries else { return Err(report) };
    let program = Program { types, definitions, entries, warnings: report };
    match needs_specialising.then(|| crate::compile::latent_errors(&program)) {
        Some(diagnostics) if !diagnostics.is_empty() => Err(Report { diagnostics, ..program.warnings }),
        _ => Ok(program),
    }
}

pub struct Program {
    pub(crate) types: Types,
    pub(crate) definitions: Definitions,
    pub(crate) entries: Entries,
    warnings: Report,
}

impl Program {
    /// The entry points, and for a library the types of its own that they mention.
    pub fn interface(&self) -> &Interface {
        &self.entries.interface
    }

    /// Every declared type that the entry points mention.
    pub fn adts(&self) -> &Adts {
        &self.entries.adts
    }

    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    pub fn locate(&self, span: Span) -> Location {
        self.warnings.sources.locate(span)
    }

    /// Where an entry point is declared, for errors about its inputs or result.
    pub fn entry_site(&self, entry: usize) -> Span {
        self.definitions[self.entries.functions[entry]].span
    }

    /// A run-time error at `span`. Lines after the first of `message` become a note.
    pub fn error_at(&self, span: Span, message: &str, help: Option<&str>) -> Report {
        self.report(Diagnostic::new(Kind::Runtime, span, message).help(help.map(String::from)))
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) -> Report {
        Report { diagnostics: vec![diagnostic], sources: self.warnings.sources.clone() }
    }

    /// Prepares a call of `interface().functions[entry]`.
    pub fn start(&self, entry: usize, args: Vec<Data>) -> Machine<'_> {
        Machine::new(self, entry, args)
    }
}
