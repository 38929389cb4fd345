//! `rex graph`.

use argh::{FromArgValue, FromArgs};
use rex_cli_common::Config;
use rex_report::{Graph, TracedRun};

use super::log::latest_run;
use crate::error::Result;
use crate::output;

/// Print the steps of a run, from its inputs to its results, for Graphviz or Mermaid.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "graph",
    help_triggers("-h", "--help", "help"),
    example = "{command_name} | dot -Tsvg -o steps.svg"
)]
pub struct Command {
    /// the latest run whose ID starts so (default: the latest of all)
    #[argh(positional)]
    run: Option<String>,

    /// dot or mermaid (default: dot)
    #[argh(option, default = "Format::Dot")]
    format: Format,
}

#[derive(FromArgValue)]
enum Format {
    Dot,
    Mermaid,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = config.store()?;
        let run = latest_run(&store, self.run.as_deref())?;
        let graph = Graph::of(&TracedRun::new(&store, &run));
        let text = match self.format {
            Format::Dot => graph.dot(),
            Format::Mermaid => graph.mermaid(),
        };
        output::line(text).map(|()| 0.into())
    }
}
