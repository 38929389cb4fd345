//! A checked program, ready to run any number of times on any thread.

use std::sync::Arc;

use rex_syntax::ast::DeclarationKind;

use crate::analysis::{Analysis, Index};
use crate::check::{Checked, Entries, Steps, check};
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
    /// A workflow if it has a `main` or a final expression, and otherwise a module. An editor cannot know which.
    WorkflowOrModule,
}

/// Whether a file can only be meant as a tool: it has nothing to run, and has a step or imports `std.job`.
pub fn is_tool_file(text: &str) -> bool {
    let arena = bumpalo::Bump::new();
    let (file, _) = crate::grow_stack(|| rex_syntax::parse(text, 0, &arena));
    let (mut has_main, mut runs_programs) = (false, file.has_step);
    for declaration in file.declarations {
        match declaration.kind {
            DeclarationKind::Function(function) => has_main |= function.name.text == "main",
            DeclarationKind::Import(import) => {
                runs_programs |= import.path.iter().map(|part| part.text).eq(["std", "job"]);
            }
            _ => {}
        }
    }
    runs_programs && !has_main && file.result.is_none()
}

/// Checks `source` and all that it imports.
pub fn compile(source: SourceFile, goal: Goal, loader: &mut dyn Loader) -> Result<Program, Report> {
    let (outcome, _) = verify(source, goal, loader, None);
    outcome.map_err(|rejected| rejected.report)
}

/// Checks as `compile` does, and keeps what it learns of each place, whatever errors there are.
/// With a `focus`, which is an offset in `source`, no body is checked but the one around that.
pub fn analyse(source: SourceFile, goal: Goal, loader: &mut dyn Loader, focus: Option<u32>) -> Analysis {
    let (outcome, index) = verify(source, goal, loader, Some(Index { focus, ..Index::default() }));
    let (Ok(Program { warnings: report, types, definitions, .. })
    | Err(Rejected { report, types, definitions })) = outcome;
    Analysis::new(report, types, definitions, index.unwrap_or_default())
}

struct Rejected {
    report: Report,
    types: Types,
    definitions: Definitions,
}

fn verify(
    source: SourceFile,
    goal: Goal,
    loader: &mut dyn Loader,
    index: Option<Index>,
) -> (Result<Program, Rejected>, Option<Index>) {
    let Checked { sources, mut diagnostics, mut types, definitions, entries, needs_specialising, index } =
        crate::grow_stack(|| check(source, goal, loader, index));
    diagnostics.sort_by_key(Diagnostic::span);
    let report = Report { diagnostics, sources: Arc::new(sources) };
    let Some(entries) = entries else { return (Err(Rejected { report, types, definitions }), index) };
    types.share();
    let program = Program { types, definitions, entries, warnings: report };
    let diagnostics = if needs_specialising { crate::compile::latent_errors(&program) } else { vec![] };
    if diagnostics.is_empty() {
        return (Ok(program), index);
    }
    let Program { types, definitions, warnings, .. } = program;
    (Err(Rejected { report: Report { diagnostics, ..warnings }, types, definitions }), index)
}

pub struct Program {
    pub(crate) types: Types,
    pub(crate) definitions: Definitions,
    pub(crate) entries: Entries,
    warnings: Report,
}

impl Program {
    /// The entry points.
    pub fn interface(&self) -> &Interface {
        &self.entries.interface
    }

    /// A library as its importers see it: the entry points, its `pub` types, and every type that those mention.
    pub fn exports(&self) -> &Interface {
        &self.entries.exports
    }

    pub fn steps(&self) -> Option<&Arc<Steps>> {
        self.entries.steps.as_ref()
    }

    /// Every declared type that the entry points mention.
    pub fn adts(&self) -> &Adts {
        &self.entries.adts
    }

    /// The value that a parameter of a workflow's `main` takes when it is given none.
    pub fn default_input(&self, name: &str) -> Option<&Data> {
        self.entries.defaults.iter().find(|(param, _)| **param == *name).map(|(_, value)| value)
    }

    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// The names of the files that it was compiled from.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.warnings.sources.own_names()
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
