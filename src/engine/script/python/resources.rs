//! The comment with which a function asks for more: `# rex-resources: cpus=8 memory=6G`.

use std::collections::HashMap;

use rex_job::{Wants, parse_want};
use rex_lang::did_you_mean;
use ruff_python_ast::Stmt;
use ruff_text_size::{Ranged, TextRange};

use super::Flaw;
use super::code::Source;

pub const KEY: &str = "rex-resources";

/// What the comments of one file ask for.
#[derive(Default)]
pub struct Resources<'a> {
    pub whole_file: Wants,
    /// With the place of the function's comment.
    pub functions: HashMap<&'a str, (Wants, TextRange)>,
}

impl<'a> Resources<'a> {
    pub fn read(source: &'a Source) -> Result<Self, Flaw> {
        let mut found = Self::default();
        for (range, key, requests) in comments(source) {
            if key != KEY {
                let Some(hint) = did_you_mean(key, [KEY]) else { continue };
                return Err(Flaw::new(range, format!("there is no comment `{key}`; {hint}")));
            }
            let wants = match owner(source, range) {
                None => &mut found.whole_file,
                Some(Stmt::FunctionDef(def)) => {
                    &mut found.functions.entry(&def.name).or_insert((Wants::new(), range)).0
                }
                Some(_) => {
                    return Err(Flaw::new(range, format!("`{KEY}` belongs to a function or a whole file")));
                }
            };
            for request in requests.split([' ', '\t', ',']).filter(|request| !request.is_empty()) {
                let want = match request.split_once('=') {
                    Some((field @ ("cpus" | "memory" | "disk" | "time"), value)) => parse_want(field, value),
                    _ => Err(format!("{request:?} is not like cpus=8, memory=6G, disk=100G or time=12h")),
                };
                wants.extend([want.map_err(|fault| Flaw::new(range, fault))?]);
            }
        }
        Ok(found)
    }
}

/// The text that a job is given. What a job asks for is no part of its key, so those comments are left out.
pub fn without_comments(source: &Source) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (range, ..) in comments(source).filter(|(_, key, _)| *key == KEY) {
        kept += source.text[from..range.start().into()].trim_end_matches([' ', '\t']);
        from = range.end().into();
    }
    kept + &source.text[from..]
}

/// The place, key and value of each comment `rex-KEY: VALUE`.
fn comments(source: &Source) -> impl Iterator<Item = (TextRange, &str, &str)> {
    source.comments.iter().filter_map(|&range| {
        let (key, requests) = source.text[range].trim_start_matches('#').split_once(':')?;
        key.trim().starts_with("rex-").then_some((range, key.trim(), requests))
    })
}

/// The top-level statement that holds a comment or ends on its line, or the function that is directly below it.
fn owner(source: &Source, comment: TextRange) -> Option<&Stmt> {
    let body = &source.tree.body;
    let (before, after) =
        body.split_at(body.partition_point(|statement| statement.start() < comment.start()));
    let between = |start, end| &source.text[TextRange::new(start, end)];
    let line_start = source.text[..comment.start().into()].ends_with(['\n', '\r']);
    if let Some(last) = before.last().filter(|last| comment.start() < last.end() || !line_start) {
        return Some(last);
    }
    after.first().filter(|next| {
        let has_blank_line =
            between(comment.start(), next.start()).lines().any(|line| line.trim().is_empty());
        next.is_function_def_stmt() && !has_blank_line
    })
}
