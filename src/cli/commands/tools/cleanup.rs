//! `rex tools cleanup`.

use argh::FromArgs;
use rex::workflow::Places;
use rex_oci::Swept;
use rex_store::Store;

use crate::error::{Context, Error, Result};
use crate::output;

/// Remove the containers and staging folders that killed runs left. A live run is never touched.
#[derive(FromArgs)]
#[argh(subcommand, name = "cleanup", help_triggers("-h", "--help"))]
pub struct Cleanup {}

impl Cleanup {
    pub fn run(self, places: &Places) -> Result<()> {
        let Swept { runs, containers, remaining } =
            rex_oci::sweep(&Store::new(places.store_path()?)).context("cannot clean up")?;
        output::line(format_args!("dead runs: {runs}, containers removed: {containers}"))?;
        match remaining {
            0 => Ok(()),
            _ => Err(Error::failed(format!("containers that could not be removed: {remaining}"))
                .hint("run `rex doctor`, then this command again".to_owned())),
        }
    }
}
