//! Tools, their jobs, and the running of workflows.

mod places;
mod tool;

pub use places::Places;
pub use rex_oci::Recipe;
pub use tool::Tool;
