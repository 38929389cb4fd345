//! The one binary: `rex`, and every bundled tool.

fn main() {}
