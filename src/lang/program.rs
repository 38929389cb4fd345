//! A compiled program, and the machine that runs it.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Kind, Report};
use crate::host::{Adts, Data, Interface, Loader, SourceFile};
use crate::source::{Location, Sources, Span};

/// What a source file is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// One entry point, `main`. A final expression is a `main` without parameters.
    Workflow,
    /// Every `pub fn` with a concrete type is an entry point.
    Library,
}

/// Checks `source` and all that it imports, and compiles what its entry points reach.
pub fn compile(source: SourceFile, goal: Goal, loader: &mut dyn Loader) -> Result<Program, Report> {
    let mut sources = Sources::default();
    sources.add(source.name, source.text.into(), false);
    let diagnostics = vec![Diagnostic::new(Kind::Parse, Span::default(), "the compiler is not built yet")];
    Err(Report { diagnostics, sources: Arc::new(sources) })
}

pub struct Program(std::convert::Infallible);

impl Program {
    /// The entry points, and for a library its public types.
    pub fn interface(&self) -> &Interface {
        match self.0 {}
    }

    /// Every declared type that the entry points mention.
    pub fn adts(&self) -> &Adts {
        match self.0 {}
    }

    pub fn warnings(&self) -> &Report {
        match self.0 {}
    }

    pub fn locate(&self, span: Span) -> Location {
        match self.0 {}
    }

    /// A run-time error at `span`. Lines after the first of `message` become a note.
    pub fn error_at(&self, span: Span, message: &str, help: Option<&str>) -> Report {
        match self.0 {}
    }

    /// Prepares a call of `interface().functions[entry]`.
    pub fn start(&self, entry: usize, args: Vec<Data>) -> Machine<'_> {
        match self.0 {}
    }
}

/// One evaluation. It stays on its thread, and never waits: the host runs the calls.
pub struct Machine<'a>(&'a Program, std::marker::PhantomData<*const ()>);

impl Machine<'_> {
    /// Evaluates until there is something for the host to do.
    pub fn step(&mut self) -> Step {
        match self.0.0 {}
    }

    /// Gives a call its result. A call that is never answered holds up only what depends on it.
    pub fn answer(&mut self, call: CallId, result: Data) {
        match self.0.0 {}
    }
}

pub enum Step {
    /// Start this call, and step again whether or not it has been answered.
    Call(Call),
    /// Nothing can go on until a call is answered.
    Waiting,
    /// A run-time error. Stepping again goes on with whatever does not depend on it.
    Failed(Report),
    Done(Data),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId(u32);

/// A call of `module.functions[function]`.
pub struct Call {
    pub id: CallId,
    /// The very `Arc` that the loader gave.
    pub module: Arc<Interface>,
    pub function: usize,
    pub args: Vec<Data>,
    /// Where the workflow makes the call.
    pub site: Span,
}
