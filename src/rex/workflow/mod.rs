//! Tools, their jobs, and the running of workflows.

mod cache;
mod driver;
pub mod executor;
mod host;
mod jobs;
mod journal;
mod link;
mod memory;
mod objects;
mod places;
mod proxy;
mod relay;
pub mod script;
mod session;
mod source;
pub mod state;
mod subjects;
mod tool;
pub mod tool_protocol;
mod toolbox;

pub use driver::{RunError, Workflow};
pub use host::Host;
pub use journal::Observer;
pub use places::Places;
pub use rex_lang::Goal;
pub use rex_lang::host::json;
pub use rex_oci::Recipe;
pub use script::Script;
pub use session::{RunOptions, Session};
pub(crate) use source::decode_text;
pub use source::{inline_source, read_source, read_text};
pub use state::{Origin, State};
pub use tool::Tool;
pub use toolbox::{Installed, Toolbox};
