//! The Rex language: source, syntax, types, bytecode and values.
//!
//! Nothing here touches a file, a process or a clock. The host supplies modules through a
//! [`host::Loader`], and answers the calls that a [`Machine`] stops to make.
#![allow(dead_code, unused_variables)]

mod diagnostic;
pub mod host;
mod program;
mod source;

pub use diagnostic::{Report, did_you_mean};
pub use program::{Call, CallId, Goal, Machine, Program, Step, compile};
pub use source::{Location, Span};

/// Runs one level of a recursion whose depth the user's input decides.
#[inline]
fn grow_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 8 << 20, level)
}
