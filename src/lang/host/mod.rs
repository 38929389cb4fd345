//! The border between Rex and the program that hosts it: plain, `Send` descriptions of types and
//! values, and their JSON form.

mod data;
mod interface;
pub mod json;
mod loader;
mod time;

pub use data::Data;
pub use interface::{Adt, Adts, Field, Function, Interface, Name, Primitive, Type, TypeName, Variant};
pub use loader::{Loader, ModuleSource, SourceFile};
pub use time::DateTime;
