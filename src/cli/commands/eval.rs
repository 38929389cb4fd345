//! `rex eval`.

use argh::FromArgs;
use rex_cli_common::Config;
use rex_engine::{RunOptions, inline_source};

use crate::error::Result;
use crate::workflow;

/// Evaluate an expression, which may follow imports and declarations, and print it as JSON.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "eval",
    help_triggers("-h", "--help"),
    example = "{command_name} 'import std.list (range); sum (range 1 101)'",
    note = "Put `--` before an expression that begins with a minus sign."
)]
pub struct Command {
    /// the program's text
    #[argh(positional)]
    expression: String,

    /// print a result that is a JSON string without its quotes
    #[argh(switch)]
    raw_output: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let workflow = workflow::compile(config, inline_source("<eval>", self.expression))?;
        let (program, params) = (&workflow.program, &workflow.program.interface().functions[0].params);
        if let Some(first) = params.iter().find(|param| program.default_input(&param.name).is_none()) {
            let error = crate::error::Error::rejected(format!(
                "`rex eval` has no value for the input `{}`",
                first.name
            ));
            return Err(
                error.hint("put the program in a file, and use `rex run FILE --input NAME=VALUE`".to_owned())
            );
        }
        let defaults =
            params.iter().filter_map(|param| program.default_input(&param.name).cloned()).collect();
        let result = workflow::run(&workflow, &workflow::new_run(config, RunOptions::default())?, defaults)?;
        workflow::print(&workflow, &result, self.raw_output)
    }
}
