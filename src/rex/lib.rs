//! Write rex tools and embed rex workflows.

pub mod workflow;
