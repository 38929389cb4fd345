//! The border between Rex and the program that hosts it: plain, `Send` descriptions of types and
//! values, and their forms as JSON and as tables.

mod data;
mod files;
mod glob;
mod interface;
pub mod json;
mod loader;
mod place;
pub mod table;
mod time;

pub use self::glob::Glob;
pub use data::Data;
pub use interface::{Adt, Adts, Alias, Field, Function, Interface, Name, Primitive, Type, TypeName, Variant};
pub use loader::{AsEdited, EditedLoader, Loader, ModuleSource, SourceFile, ToolLoader};
pub use place::{Step, place};
pub use time::DateTime;
