//! How messages point into a value.

use std::fmt::Write;

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Index(usize),
    /// Of a dictionary or a record.
    Key(&'a str),
}

/// A path such as `scans["b.pdf"].pages[1]`. It is empty for the whole value.
pub fn place(steps: &[Step<'_>]) -> String {
    let is_word = |key: &str| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_');
    let mut place = String::new();
    for step in steps {
        let _ = match step {
            Step::Index(index) => write!(place, "[{index}]"),
            Step::Key(key) if !is_word(key) => write!(place, "[{key:?}]"),
            Step::Key(key) if place.is_empty() => write!(place, "{key}"),
            Step::Key(key) => write!(place, ".{key}"),
        };
    }
    place
}
