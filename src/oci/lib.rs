//! The container runtime of rex.
