//! `tools.imagemagick`: every function and variant, judged by the pixels and bytes that come out.

/// Rows of `NAME: ARGUMENTS => |frames| CONDITION;`. `$case` makes a case of a name, JSON and a condition.
macro_rules! rows {
    ($case:expr; $($name:ident: $($argument:tt),+ => |$frames:pat_param| $holds:expr;)*) => {
        vec![$($case(
            stringify!($name),
            serde_json::json!([$($argument),+]),
            |frames: &[$crate::tools::imagemagick::pixels::Pixels]| match frames {
                $frames => $holds,
                #[allow(unreachable_patterns)]
                _ => false,
            },
        )),*]
    };
}

mod combining;
mod example;
mod files;
mod fixtures;
mod keywords;
mod location;
mod operations;
mod pixels;
mod reading;
mod refusals;
mod steps;
mod text;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::tools::{Case, table};
use pixels::Pixels;

pub fn trials() -> Vec<Trial> {
    let cases = [
        operations::cases(),
        keywords::cases(),
        steps::cases(),
        text::cases(),
        combining::cases(),
        files::cases(),
        reading::cases(),
        location::cases(),
        refusals::cases(),
    ];
    let mut trials = table("imagemagick", fixtures::make, cases.into_iter().flatten().collect());
    trials.extend(example::trials());
    trials
}

type Condition = fn(&[Pixels]) -> bool;

/// A call whose last argument, the encoding, is added here, and whose frames must meet a condition.
fn drawn(function: &'static str, name: &str, mut arguments: Value, holds: Condition) -> Case {
    let mode = if function == "transform_many" { "Adjoin" } else { "Separate" };
    let encoding = json!({ "format": { "name": "pam" }, "mode": mode, "options": [{ "Depth": 8 }] });
    arguments.as_array_mut().unwrap().push(encoding);
    Case::ok(format!("{function}_{name}"), function, arguments, move |bench, output| {
        let frames = Pixels::all(bench, &output);
        assert!(holds(&frames), "{frames:?}");
    })
}

/// `render`, where a string stands for reading that fixture.
fn rendered(name: &str, steps: Value, holds: Condition) -> Case {
    let step = |step: &Value| step.as_str().map_or(step.clone(), read);
    drawn("render", name, json!([steps.as_array().unwrap().iter().map(step).collect::<Value>()]), holds)
}

fn stored(fixture: &str) -> Value {
    json!({ "Stored": [format!("@{fixture}"), "All", []] })
}

fn read(fixture: &str) -> Value {
    json!({ "Read": stored(fixture) })
}

fn color(value: &str) -> Value {
    json!({ "value": value })
}

fn size(width: u64, height: u64) -> Value {
    json!({ "width": width, "height": height })
}

fn area(width: u64, height: u64, x: i64, y: i64) -> Value {
    json!({ "width": width, "height": height, "x": x, "y": y })
}

fn at(x: i32, y: i32) -> Value {
    json!({ "x": x, "y": y })
}

fn define(namespace: &str, name: &str, value: &str) -> Value {
    json!({ "Define": { "namespace": namespace, "name": name, "value": value } })
}

fn other(keyword: &str) -> Value {
    json!({ "Other": keyword })
}

fn encoding(format: &str, options: Value) -> Value {
    json!({ "format": { "name": format }, "options": options })
}
