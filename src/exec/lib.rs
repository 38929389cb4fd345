//! Executors: each takes a job that has been decided on, and runs it somewhere.

#![forbid(unsafe_code)]

mod local;
mod memory;
mod slurm;

pub use local::{LocalExecutor, LocalSettings, Swept};
pub use memory::usable_memory;
pub use slurm::{
    AGENT_FLAG, AgentSignals, ClusterConfig, Node, Slurm, SlurmExecutor, SlurmSettings, serve_as_agent,
};
