//! `rex tools cleanup`.

use argh::FromArgs;
use rex_cli_common::Config;
use rex_exec::Swept;

use crate::error::{Context, Error, Result};
use crate::output;

/// Remove the containers and staging folders that killed runs left. A live run is never touched.
#[derive(FromArgs)]
#[argh(subcommand, name = "cleanup", help_triggers("-h", "--help"))]
pub struct Cleanup {}

impl Cleanup {
    pub fn run(self, config: &Config) -> Result<()> {
        let Swept { runs, removed, remaining } =
            crate::engine::executor(config, &config.store()?)?.sweep().context("cannot clean up")?;
        output::line(format_args!("dead runs: {runs}, containers removed: {removed}"))?;
        match remaining {
            0 => Ok(()),
            _ => Err(Error::failed(format!("containers that could not be removed: {remaining}"))
                .hint("run `rex doctor`, then this command again".to_owned())),
        }
    }
}
