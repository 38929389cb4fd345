//! The modules that are written in Rust and need no tool.

pub mod std {
    pub mod artifacts;
    pub mod file;
    pub mod result;
    pub mod storage;
}
