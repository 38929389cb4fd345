//! The procedural macros of the rex library.
