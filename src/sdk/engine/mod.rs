//! Modules written in Rust: their types, their functions, and values on the way in and out.

mod convert;
mod error;
mod module;
mod types;

pub use convert::{FromRex, IllTyped, IntoRex, Parts, record, variant};
pub use error::EngineError;
pub use module::{Answer, Module, ModuleBuilder, Reply};
pub use rex_lang::host::{Data, DateTime, Interface, Type};
pub use types::{AdtBuilder, RexType, Types};
