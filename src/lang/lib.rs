//! The Rex language: source, syntax, types, bytecode and values.
//!
//! Nothing here touches a file, a process or a clock. The host supplies modules through a
//! [`host::Loader`], and answers the calls that a [`Machine`] stops to make.

mod check;
mod compile;
mod diagnostic;
pub mod host;
mod limits;
mod program;
mod source;
mod syntax;
mod typed;
mod types;
mod value;
mod vm;

pub use check::{ItemDocs, ModuleDocs, Subject, document, standard_modules};
pub use diagnostic::{Report, did_you_mean};
pub use program::{Goal, Program, compile};
pub use source::{Location, Span};
pub use syntax::is_reserved;
pub use vm::{Call, CallId, Machine, Step};

/// Runs one level of a recursion whose depth the user's input decides, on a new stack if this one is short.
///
/// musl's main thread always looks short, so a host that calls in often should do so from inside this.
#[inline]
pub fn grow_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
