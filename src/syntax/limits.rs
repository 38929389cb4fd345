//! The limits of the syntax. Each is far above real use, and passing one is a plain error.

/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Brackets, lambdas and the like, inside one another.
pub const NESTING: usize = 1000;
/// Operators, `else` branches, `let`s and the like, in one declaration.
pub const CHAIN_LINKS: usize = 500_000;
/// Items of a tuple, fields of a record, variants of a type, or parameters or arguments of a function.
pub const WIDTH: usize = 10_000;
/// Errors in one report.
pub const ERRORS: usize = 50;
