//! Tools, their jobs, and the running of workflows.

mod places;
mod tool;

pub use places::Places;
pub use tool::{Recipe, Tool};
