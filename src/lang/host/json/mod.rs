//! The type-directed JSON mapping, used for `main`'s inputs and result, tool calls and `std.json`.

mod decode;
mod encode;
mod path;

use std::cell::{Cell, RefCell};
use std::fmt;

pub use decode::{
    Defaults, OnPath, absent, decode, decode_arguments, decode_input, decode_inputs, default_fields,
    default_of,
};
pub use encode::{encode, encode_pretty};

/// JSON that does not fit its type, or a value that JSON cannot hold.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct JsonError {
    /// Where in the value, such as `samples[3].name`. Empty for the whole value.
    pub path: String,
    pub message: String,
    /// The line and column in the JSON text, from 1.
    pub position: Option<(usize, usize)>,
}

impl fmt::Display for JsonError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(out, "at `{}`: ", self.path)?;
        }
        out.write_str(&self.message)?;
        match self.position {
            Some((line, column)) => write!(out, " (line {line}, column {column})"),
            None => Ok(()),
        }
    }
}

/// The way to a failure, gathered from the inside out as the error travels up.
#[derive(Default)]
struct Trail {
    steps: RefCell<Vec<String>>,
    /// The address at which a refused value ends, if the reader has gone past it.
    end: Cell<Option<usize>>,
}

impl Trail {
    fn at_index<T, E>(&self, index: usize, result: Result<T, E>) -> Result<T, E> {
        result.inspect_err(|_| self.steps.borrow_mut().push(format!("[{index}]")))
    }

    fn at_key<T, E>(&self, key: &str, result: Result<T, E>) -> Result<T, E> {
        result.inspect_err(|_| {
            let plain = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_');
            self.steps.borrow_mut().push(if plain { format!(".{key}") } else { format!("[{key:?}]") });
        })
    }

    /// `value` is a part of the text that is being read.
    fn end_with(&self, value: &str) {
        self.end.set(Some(value.as_ptr().addr() + value.len()));
    }

    fn error(&self, error: serde_json::Error, json: &str) -> JsonError {
        const SHOWN_STEPS: usize = 24;
        let steps = self.steps.take();
        let mut path: String = steps.iter().rev().take(SHOWN_STEPS).map(String::as_str).collect();
        if steps.len() > SHOWN_STEPS {
            path.push_str("...");
        }
        let (line, column, text) = (error.line(), error.column(), error.to_string());
        let read = self.end.get().and_then(|end| json.get(..end.checked_sub(json.as_ptr().addr())?));
        let end = read.map(|read| (read.lines().count(), read.lines().last().map_or(1, str::len)));
        JsonError {
            path: path.trim_start_matches('.').into(),
            message: text.trim_end_matches(&format!(" at line {line} column {column}")).into(),
            position: end.or((line > 0).then_some((line, column.max(1)))),
        }
    }
}
