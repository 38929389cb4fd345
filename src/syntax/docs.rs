//! Documentation comments.

/// The `///` lines that stand directly above `offset`.
pub fn docs_above(text: &str, offset: usize) -> String {
    let above = text[..offset].trim_end_matches([' ', '\t']).lines().rev();
    let mut lines: Vec<_> = above.map_while(|line| comment_text(line, "///")).collect();
    lines.reverse();
    lines.join("\n")
}

/// The first run of `//!` lines.
pub fn module_docs(text: &str) -> String {
    let lines = text.lines().map(|line| comment_text(line, "//!")).skip_while(Option::is_none);
    lines.map_while(|line| line).collect::<Vec<_>>().join("\n")
}

fn comment_text<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    let text = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix(marker)?;
    Some(text.strip_prefix(' ').unwrap_or(text))
}
