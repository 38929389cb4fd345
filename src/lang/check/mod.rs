//! Syntax to a typed program: modules, declarations, then each body.
//!
//! Checking goes on after an error. The faulty part gets `Ty::ERROR`, which agrees with everything. So
//! does a part with a syntax error, and a name that such a part may have declared.

mod annotation;
mod body;
mod declare;
mod defaults;
mod document;
mod entry;
mod exports;
mod imports;
mod index;
mod load;
mod outline;
mod scope;
mod steps;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

pub use document::{ItemDocs, ModuleDocs, Subject, document, standard_modules};
pub(crate) use document::{adt_source, alias_source, function_docs};
pub use entry::Entries;
pub use steps::Steps;

use crate::analysis::Index;
use crate::diagnostic::{Diagnostic, Kind};
use crate::host::{Loader, SourceFile};
use crate::limits;
use crate::program::Goal;
use crate::source::{Sources, Span};
use crate::typed::{AdtId, Define, Definitions, FunctionId, ShapeId};
use crate::types::{Printer, Ty, Types};
use rex_syntax::ast::Ident;

pub struct Checked {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub types: Types,
    pub definitions: Definitions,
    /// Absent after an error.
    pub entries: Option<Entries>,
    /// Some error can be found only by following generic code at the types it is used with.
    pub needs_specialising: bool,
    pub index: Option<Index>,
}

/// Fills in `index`, if there is one.
pub fn check(source: SourceFile, goal: Goal, loader: &mut dyn Loader, index: Option<Index>) -> Checked {
    let arena = Bump::with_capacity(64 << 10);
    let mut checker = Checker { index, ..Checker::new(&arena, loader) };
    let root = checker.add_file(source, Span::default());
    if let Some(index) = &mut checker.index {
        index.root = root;
    }
    checker.declare_all();
    let entries = checker.check_entries(root, goal).filter(|_| !checker.failed());
    checker.note_modules(root);
    let Checker { sources, diagnostics, types, definitions, needs_specialising, index, .. } = checker;
    Checked { sources, diagnostics, types, definitions, entries, needs_specialising, index }
}

struct Checker<'a> {
    arena: &'a Bump,
    loader: &'a mut dyn Loader,
    sources: Sources,
    diagnostics: Vec<Diagnostic>,
    /// Counts those that are not shown too.
    errors: usize,
    errors_shown: usize,
    /// What is found now would only follow from an error that is already reported.
    is_muted: bool,
    index: Option<Index>,
    types: Types,
    definitions: Definitions,
    needs_specialising: bool,

    modules: Vec<scope::Module<'a>>,
    /// By ID or file identity.
    loaded: FxHashMap<String, scope::ModuleId>,
    shapes: FxHashMap<Vec<&'a str>, ShapeId>,
    declared: declare::Declared<'a>,
    /// Functions whose bodies are to be checked.
    unchecked: Vec<FunctionId>,
    /// `std.result.Failure`, if that module is loaded.
    failure: Option<AdtId>,
    /// If `std.step` is loaded.
    steps: Option<steps::Library>,

    /// The module that names are looked up in, and the type variables in scope.
    module: scope::ModuleId,
    type_variables: Vec<(&'a str, Ty)>,
    body: body::State<'a>,
}

impl<'a> Checker<'a> {
    fn new(arena: &'a Bump, loader: &'a mut dyn Loader) -> Self {
        let mut checker = Self {
            arena,
            loader,
            sources: Sources::default(),
            diagnostics: vec![],
            errors: 0,
            errors_shown: 0,
            is_muted: false,
            index: None,
            types: Types::default(),
            definitions: Definitions::default(),
            needs_specialising: false,
            modules: vec![],
            loaded: FxHashMap::default(),
            shapes: FxHashMap::default(),
            declared: declare::Declared::default(),
            unchecked: vec![],
            failure: None,
            steps: None,
            module: scope::PRELUDE,
            type_variables: vec![],
            body: body::State::default(),
        };
        checker.add_built_in("std.prelude");
        checker
    }

    /// Loads and declares every module.
    fn declare_all(&mut self) {
        self.load_imports();
        let steps = limits::TYPE_STEPS + limits::TYPE_STEPS_PER_BYTE * u64::from(self.sources.end());
        self.types.allow_steps(steps);
        self.reserve_room();
        self.in_each_module(Self::declare_names);
        self.in_each_module(Self::import_names);
        self.failure = self.standard_type(load::RESULT_MODULE, "Failure");
        self.prepare_steps();
        self.declare_signatures();
    }

    /// Growing copies all that a table holds, so the large ones begin at about the size that they will reach.
    fn reserve_room(&mut self) {
        const MOST: usize = 200_000;
        let expressions = (self.sources.own_bytes() / 8).min(MOST);
        self.definitions.exprs.reserve(expressions);
        self.types.reserve(2 * expressions);
        if let Some(index) = &mut self.index {
            let names = self.modules.iter().map(|module| match &module.origin {
                scope::Origin::Host(it) => 2 * it.functions.len() + 8 * it.adts.len(),
                _ => 4 * module.file.declarations.len(),
            });
            index.defined.reserve(names.sum());
            index.types.reserve(expressions);
            index.mentions.reserve(expressions);
            index.slots.reserve(expressions / 2);
        }
    }

    fn in_each_module(&mut self, step: fn(&mut Self)) {
        for module in 0..self.modules.len() {
            self.module = module;
            step(self);
        }
    }

    fn failed(&self) -> bool {
        self.errors > 0
    }

    /// Whether a further diagnostic would be dropped, so that costly suggestions can be skipped.
    fn report_is_full(&self) -> bool {
        self.is_muted || self.errors_shown >= limits::ERRORS || self.types.exhausted()
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.kind != Kind::Warning;
        let has_room = is_error || self.diagnostics.len() < limits::ERRORS;
        if has_room && !self.report_is_full() {
            self.diagnostics.push(diagnostic);
            self.errors_shown += usize::from(is_error);
        }
        self.errors += usize::from(is_error);
    }

    /// Runs `step`, and shows nothing that it reports.
    fn muted<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_muted, true);
        let result = step(self);
        self.is_muted = outer;
        result
    }

    /// Notes that something here is missing because of an error that is reported elsewhere.
    fn note_damage(&mut self) {
        self.errors += 1;
        self.body.is_damaged = true;
    }

    /// Reports each name that repeats an earlier one.
    fn forbid_repeats(&mut self, what: &str, names: impl ExactSizeIterator<Item = Ident<'a>>) -> bool {
        let (mut seen, errors) = (FxHashMap::default(), self.errors);
        if names.len() > 1 {
            for name in names.filter(|name| name.text != "_") {
                if let Some(first) = seen.insert(name.text, name.span) {
                    self.report(repeated(what, name, first));
                }
            }
        }
        self.errors == errors
    }

    /// The shape with these field names, which are in order.
    fn shape(&mut self, names: Vec<&'a str>) -> ShapeId {
        let definitions = &mut self.definitions;
        let shape =
            |names: &Vec<&str>| definitions.add(names.iter().map(|name| (*name).into()).collect::<Box<_>>());
        *self.shapes.entry(names).or_insert_with_key(shape)
    }

    fn printer(&mut self) -> Printer<'_> {
        Printer::new(&mut self.types, &self.definitions)
    }

    fn print(&mut self, ty: Ty) -> String {
        self.printer().print(ty)
    }

    /// A short quotation of the source, or `otherwise` if that would not be short.
    fn quote(&self, span: Span, otherwise: &str) -> String {
        match self.sources.text(span) {
            text if text.len() <= 40 && !text.contains('\n') => format!("`{text}`"),
            _ => otherwise.into(),
        }
    }
}

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Kind::Type, span, message)
}

fn repeated(what: &str, name: Ident<'_>, first: Span) -> Diagnostic {
    error(name.span, format!("the {what} `{}` appears twice", name.text)).label(first, "first here")
}

/// "1 argument", "2 arguments".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "`a`, `b` and `c`", cut short if there are many.
fn listed<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > SHOWN {
        let more = format!("{} more", names.len() - SHOWN + 1);
        names.splice(SHOWN - 1.., [more]);
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}
