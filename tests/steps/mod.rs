//! Steps, run in real containers. What the checker says of them is in `language/transcripts/steps.txt`.

mod example;
mod limits;
mod reruns;
mod values;

use std::process::Command;

use libtest_mimic::Trial;

use crate::language::transcripts;
use crate::support::tools::quickest_provider;
use crate::support::{Outcome, REX, Sandbox, images};

pub fn trials() -> Vec<Trial> {
    let cases = transcripts::in_folder("steps", |command| {
        with_provider(command).args(["--progress", "none"]);
    });
    images::needed(
        [cases, example::trials(), limits::trials(), reruns::trials(), values::trials()]
            .into_iter()
            .flatten()
            .collect(),
    )
}

pub fn with_provider(command: &mut Command) -> &mut Command {
    command.env("REX_PROVIDER", quickest_provider(&["base"]))
}

/// Runs `workflow`, which has `tool` as `T`.
pub fn run(sandbox: &Sandbox, tool: &str, workflow: &str, arguments: &[&str]) -> Outcome {
    sandbox.write("tools/t.rex", format!("import std.file (File);\n{tool}"));
    sandbox.write("main.rex", format!("import std.file (*);\nimport tools.t as T;\n{workflow}"));
    Outcome::of(with_provider(&mut sandbox.command(REX)).args(["run", "main.rex"]).args(arguments))
}
