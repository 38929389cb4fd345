//! The Rex language: source, types, bytecode and values.
//!
//! Nothing here touches a file, a process or a clock. The host supplies modules through a
//! [`host::Loader`], and answers the calls that a [`Machine`] stops to make.

mod analysis;
mod check;
mod compile;
mod diagnostic;
mod gap;
pub mod host;
mod limits;
mod program;
mod reach;
pub mod script;
mod source;
mod typed;
mod types;
mod value;
mod vm;

pub use analysis::{Analysis, Candidate, Definition, Description, Fix, Item, Place, Problem, SymbolKind};
pub use check::{ItemDocs, ModuleDocs, Steps, Subject, document, standard_modules};
pub use diagnostic::{Report, did_you_mean};
pub use program::{Goal, Program, analyse, compile, is_tool_file};
pub use rex_syntax::{grow_stack, is_reserved};
pub use source::{Location, Span};
pub use vm::{Call, CallId, Machine, Note, Step};
