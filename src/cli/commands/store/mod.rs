//! `rex store`.

mod browse;
mod transfer;
mod upkeep;

use argh::FromArgs;
use rex_cli_common::Config;

use crate::error::Result;

/// Put files into the store, get them out, and look after it.
#[derive(FromArgs)]
#[argh(subcommand, name = "store", help_triggers("-h", "--help", "help"))]
pub struct Command {
    #[argh(subcommand)]
    action: Action,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Action {
    Import(transfer::Import),
    Export(transfer::Export),
    Cat(browse::Cat),
    Ls(browse::Ls),
    ResolvePath(browse::ResolvePath),
    Verify(upkeep::Verify),
    Gc(upkeep::Gc),
    Pin(upkeep::Pin),
    Unpin(upkeep::Unpin),
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = &crate::engine::store(config)?;
        match self.action {
            Action::Import(action) => action.run(store),
            Action::Export(action) => action.run(store),
            Action::Cat(action) => action.run(store),
            Action::Ls(action) => action.run(store),
            Action::ResolvePath(action) => action.run(store),
            Action::Verify(action) => action.run(store),
            Action::Gc(action) => action.run(store, config),
            Action::Pin(action) => action.run(store),
            Action::Unpin(action) => action.run(store),
        }
        .map(|()| 0.into())
    }
}
