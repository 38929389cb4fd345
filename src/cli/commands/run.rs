//! `rex run`.

use std::path::PathBuf;

use argh::FromArgs;
use rex::workflow::Places;

use crate::error::{Error, Result};

/// Run a workflow, and print its result as JSON.
#[derive(FromArgs)]
#[argh(subcommand, name = "run")]
pub struct Command {
    /// the workflow
    #[argh(positional)]
    file: PathBuf,
}

impl Command {
    pub fn run(self, _places: &Places) -> Result {
        Err(Error::failed(format!("cannot run {} yet", self.file.display())))
    }
}
