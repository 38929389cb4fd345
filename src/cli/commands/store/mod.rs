//! `rex store`.

mod browse;
mod transfer;
mod upkeep;

use argh::FromArgs;
use rex::workflow::Places;
use rex_store::Store;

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

/// A handle on the store whose long work ends on a signal.
pub fn interruptible(store: &Store) -> Store {
    store.with_stop(|| rex_oci::signals::received().is_some())
}

impl Command {
    pub fn run(self, places: &Places) -> Result {
        let store = &interruptible(&Store::new(places.store_path()?));
        store.on_wait(|wait| crate::output::tell("note", wait));
        match self.action {
            Action::Import(action) => action.run(store),
            Action::Export(action) => action.run(store),
            Action::Cat(action) => action.run(store),
            Action::Ls(action) => action.run(store),
            Action::ResolvePath(action) => action.run(store),
            Action::Verify(action) => action.run(store),
            Action::Gc(action) => action.run(store),
            Action::Pin(action) => action.run(store),
            Action::Unpin(action) => action.run(store),
        }
        .map(|()| 0.into())
    }
}
