//! `rex tools`: what is in the tool directory.

mod cleanup;
mod install;
mod list;
mod new;

use std::process::ExitCode;

use argh::FromArgs;
use rex_cli_common::Config;

use crate::error::Result;
pub use install::Installer;
pub use list::Row;

/// List, install and remove tools, and make your own.
#[derive(FromArgs)]
#[argh(subcommand, name = "tools", help_triggers("-h", "--help", "help"))]
pub struct Command {
    #[argh(subcommand)]
    action: Action,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Action {
    List(list::List),
    Install(install::Install),
    Remove(install::Remove),
    New(new::New),
    Cleanup(cleanup::Cleanup),
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        match self.action {
            Action::List(action) => action.run(config),
            Action::Install(action) => action.run(config),
            Action::Remove(action) => action.run(config),
            Action::New(action) => action.run(config),
            Action::Cleanup(action) => action.run(config),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
