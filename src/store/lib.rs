//! The content-addressed store of rex.
