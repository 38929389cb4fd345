//! Write rex tools and embed rex workflows.
//!
//! | Module | Holds |
//! |---|---|
//! | [`engine`] | modules written in Rust, and the conversion of their values |
//! | [`toolkit`] | what tools share: jobs, faults, validation and option spelling |
//! | [`storage`] | the content-addressed store |
//! | [`history`] | the events of a run, its log, and where an object came from |
//! | [`modules`] | `std.artifacts`, `std.file` and `std.storage` |
//! | [`workflow`] | tool state, the tool protocol, containers, and the running of workflows |

#![forbid(unsafe_code)]

mod embedding;
mod standalone;

pub use rex_engine::history;
pub use rex_sdk::*;

/// Tools, their jobs, and the running of workflows.
pub mod workflow {
    pub use rex_cli_common::Paths as Places;
    /// A program that embeds workflows with tools calls this first in `main`, unless `REX_WORKER` names a `rex`.
    pub use rex_cli_common::run_if_requested as run_worker_if_requested;
    pub use rex_engine::{
        Goal, Host, Observer, RunError, RunOptions, Script, Workflow, inline_source, json, read_source,
        script,
    };
    pub use rex_job::Cancel;
    pub use rex_sdk::workflow::*;

    pub use crate::embedding::Session;

    /// Container jobs: what a tool asks for, and what it gets back.
    pub mod executor {
        pub use rex_sdk::workflow::executor::*;

        pub use crate::standalone::DockerOciJobExecutor;
    }

    /// The two commands of a tool's executable: `manifest`, and `execute FUNCTION [JSON]`.
    pub mod tool_protocol {
        pub use rex_sdk::workflow::tool_protocol::*;

        pub use crate::standalone::{default_tool_state, run_tool_cli};
    }
}
