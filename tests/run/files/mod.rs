//! `std.file.File`: the module, inputs and sheets, `--out` and `--help`.

mod help;
mod inputs;
mod module;
mod out;

use libtest_mimic::Trial;

use crate::support::{Outcome, Sandbox};

pub fn trials() -> Vec<Trial> {
    [module::trials(), inputs::trials(), out::trials(), help::trials()].into_iter().flatten().collect()
}

const HEAD: &str =
    "import std.artifacts (*); import std.file (*); import std.result (*); import std.storage (*);";

fn run(sandbox: &Sandbox, source: &str, arguments: &str) -> Outcome {
    sandbox.run(&format!("{HEAD} {source}"), &Vec::from_iter(arguments.split_whitespace()))
}

fn shell(sandbox: &Sandbox, line: &str) -> Outcome {
    Outcome::of(&mut sandbox.shell(line))
}
