//! Regular expressions and globs.

use std::cell::RefCell;
use std::rc::Rc;

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::util::interpolate;
use rustc_hash::FxHashMap;

use super::text::text_list;
use crate::host::Glob;
use crate::value::{Dict, Result, Stop, Value, interrupt, memory};

const REMEMBERED_PATTERNS: usize = 64;

thread_local! {
    static COMPILED: RefCell<FxHashMap<String, Rc<Regex>>> = RefCell::default();
}

fn regex(pattern: &Value) -> Result<Rc<Regex>> {
    let pattern = pattern.as_text()?;
    if let Some(known) = COMPILED.with_borrow(|compiled| compiled.get(pattern).cloned()) {
        return Ok(known);
    }
    let regex =
        crate::grow_stack(|| Regex::new(pattern).map(Rc::new).map_err(Box::new)).map_err(|error| {
            let why = error.syntax_error().map_or("it is too large".into(), ToString::to_string);
            let why = why.trim_start_matches("regex parse error:\n");
            Stop::failed(format!("{pattern:.200?} is not a valid regular expression\n{why:.1000}"))
        })?;
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == REMEMBERED_PATTERNS {
            compiled.clear();
        }
        compiled.insert(pattern.into(), regex.clone());
    });
    Ok(regex)
}

fn first_match(pattern: &Value, text: &str) -> Result<Option<Captures>> {
    Ok(regex(pattern)?.captures_iter(text).next())
}

pub fn matches(pattern: &mut Value, text: &mut Value) -> Result<Value> {
    Ok(Value::bool(regex(pattern)?.is_match(text.as_text()?)))
}

pub fn find_all(pattern: &mut Value, text: &mut Value) -> Result<Value> {
    let text = text.as_text()?;
    text_list(regex(pattern)?.find_iter(text).map(|found| &text[found.range()]), false)
}

pub fn split(pattern: &mut Value, text: &mut Value) -> Result<Value> {
    let text = text.as_text()?;
    text_list(regex(pattern)?.split(text).map(|piece| &text[piece]), false)
}

pub fn groups(pattern: &mut Value, text: &mut Value) -> Result<Value> {
    let text = text.as_text()?;
    let Some(found) = first_match(pattern, text)? else { return Ok(Value::NONE) };
    Ok(Value::option(Some(text_list(found.iter().map(|group| group.map_or("", |span| &text[span])), false)?)))
}

pub fn named_captures(pattern: &mut Value, text: &mut Value) -> Result<Value> {
    let text = text.as_text()?;
    let Some(found) = first_match(pattern, text)? else { return Ok(Value::NONE) };
    let mut named = Dict::default();
    for ((_, _, name), group) in found.group_info().all_names().zip(found.iter()) {
        if let (Some(name), Some(span)) = (name, group) {
            named.insert(&Value::text(name)?, Value::text(&text[span])?)?;
        }
    }
    Ok(Value::option(Some(named.into_value())))
}

pub fn replace(pattern: &mut Value, replacement: &mut Value, text: &mut Value) -> Result<Value> {
    let (regex, replacement, text) = (regex(pattern)?, replacement.as_text()?, text.as_text()?);
    if let Some(group) = unknown_group(&regex, replacement) {
        return Err(Stop::failed(format!(
            "the replacement has `${group}`, but the pattern has no such group\n\
             write `${{1}}` where a letter, digit or `_` follows, and `$$` for a dollar sign"
        )));
    }
    let (mut replaced, mut end) = (String::new(), 0);
    for found in regex.captures_iter(text) {
        let Some(whole) = found.get_match() else { continue };
        interrupt::check()?;
        let most = replacement.matches('$').count().saturating_mul(whole.len()) + replacement.len();
        memory::check(2 * (replaced.len() + most))?;
        replaced += &text[end..whole.start()];
        found.interpolate_string_into(text, replacement, &mut replaced);
        end = whole.end();
    }
    Value::text(&(replaced + &text[end..]))
}

/// The library would put nothing in its place, so that `$1_x` loses both the group and the `_x`.
fn unknown_group(regex: &Regex, replacement: &str) -> Option<String> {
    let (groups, mut number, mut name) = (regex.group_info(), None, None);
    interpolate::string(
        replacement,
        |index, _| number = number.or((index >= groups.all_group_len()).then_some(index)),
        |wanted| {
            if groups.all_names().all(|(_, _, known)| known != Some(wanted)) {
                name = Some(wanted.to_owned());
            }
            None
        },
        &mut String::new(),
    );
    name.or(number.map(|index| index.to_string()))
}

pub fn escape(text: &mut Value) -> Result<Value> {
    Value::text(&regex_syntax::escape(text.as_text()?))
}

pub fn matches_glob(pattern: &mut Value, path: &mut Value) -> Result<Value> {
    Ok(Value::bool(Glob::new(pattern.as_text()?).map_err(Stop::failed)?.matches(path.as_text()?)))
}
