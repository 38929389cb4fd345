//! Tools, their jobs, and the running of workflows.

mod cache;
pub mod executor;
mod jobs;
mod journal;
mod places;
mod relay;
mod session;
pub mod state;
mod tool;
pub mod tool_protocol;

pub use journal::Observer;
pub use places::Places;
pub use rex_oci::Recipe;
pub use session::{RunOptions, Session};
pub use state::{Origin, State};
pub use tool::Tool;
