//! Every limit of the language beyond its syntax. Each is far above real use, and passing one is a plain error.

pub use rex_syntax::limits::{ERRORS, SOURCE_BYTES, WIDTH};

/// Modules in one program.
pub const MODULES: usize = 10_000;
/// Types in one module that have a variant of one name.
pub const SHARED_NAME: usize = 1000;
/// Steps of work on types for a whole program, before `TYPE_STEPS_PER_BYTE` is added.
pub const TYPE_STEPS: u64 = 5_000_000;
pub const TYPE_STEPS_PER_BYTE: u64 = 50;
/// Instances that depend on instances.
pub const INSTANCE_DEPTH: usize = 2000;
/// Run-time errors after which a run that keeps going stops all the same.
pub const FAILURES: usize = 100_000;
/// Calls that have not returned.
pub const CALL_DEPTH: usize = 20_000_000;
/// Versions of generic functions, made for particular types while a program runs.
pub const SPECIALISATIONS: usize = 500_000;
/// Bytes of values and frames, unless the host sets less.
pub const MEMORY_BYTES: usize = 4 << 30;
