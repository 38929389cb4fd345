//! Sizes, times and counts as people write and read them.

pub use rex_job::units::{parse_size, parse_time, size, time};

/// `1 file`, `2 files`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
