//! Runs workflows.
//!
//! An [`Engine`] serves a whole process, and starts a [`Run`] for each workflow. A [`Host`] finds the modules
//! that a workflow imports. The driver steps its machine, and makes each call of a tool. The tool's jobs come
//! back through `jobs`: the cache, one flight for each key, retries, and then the executor.

#![forbid(unsafe_code)]

pub mod artifact;
mod call;
mod driver;
mod engine;
mod findings;
pub mod history;
mod host;
pub mod huge_pages;
pub mod inputs;
mod jobs;
mod journal;
mod labels;
mod link;
mod objects;
pub mod outputs;
mod project;
mod proxy;
mod run;
pub mod script;
mod source;
mod toolbox;
mod variables;

pub use driver::{RunError, Workflow};
pub use engine::{Engine, Settings};
pub use host::Host;
pub use journal::Observer;
pub use link::{Connection, Link, ToolSetup};
pub use objects::all_hashes_in;
pub use project::Project;
pub use proxy::{CHANNEL_GREETING, CHANNEL_VARIABLE, HostChannel, POLICY_VARIABLE};
pub use rex_lang::Goal;
pub use rex_lang::host::json;
pub use run::{Review, Run, RunOptions};
pub use script::Script;
pub use source::{inline_source, read_source, read_text};
pub use toolbox::{Installed, Toolbox};
pub use variables::Variables;
