//! The tools.poppler module of rex.
