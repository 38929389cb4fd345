//! The syntax of Rex. One parser reads any text to its end, whatever errors it has, and gives two views:
//!
//! - [`parse`] gives what the text means, as the [`ast`] that the checker reads.
//! - [`Tree`] gives how it is written: every byte, comments and mistakes included.

#![forbid(unsafe_code)]

pub mod ast;
mod docs;
mod escape;
mod indentation;
mod lexer;
pub mod limits;
mod parser;
mod span;
mod token;
mod tree;

pub use docs::{docs_above, module_docs};
pub use indentation::common_indentation;
pub use lexer::{is_reserved, unify_line_ends};
pub use parser::{parse, parse_body, parse_signatures, precedence};
pub use span::{Span, SyntaxError};
pub use token::Token;
pub use tree::{Element, Node, NodeKind, Tree};

/// Runs one level of a recursion whose depth the user's input decides, on a new stack if this one is short.
///
/// musl's main thread always looks short, so a host that calls in often should do so from inside this.
#[inline]
pub fn grow_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
