//! `rex setup`: everything between dropping the binary on a host and running a workflow.

use argh::FromArgs;
use rex::workflow::{Places, Tool};
use rex_oci::ProviderKind;
use rex_oci::image::{Build, Source};

use super::doctor;
use crate::bundled;
use crate::engine::{self, parse_provider, with_images};
use crate::error::{Context, Result};

/// Link the bundled tools, build the images that are missing or out of date, and run `rex doctor`.
#[derive(FromArgs)]
#[argh(subcommand, name = "setup", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// the tools (default: all)
    #[argh(positional, arg_name = "tool")]
    names: Vec<String>,

    /// the Debian mirror to fetch packages from
    #[argh(option, arg_name = "url")]
    mirror: Option<String>,

    /// docker or runc (default: $REX_PROVIDER, or docker if it answers)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, places: &Places) -> Result {
        let tools: Vec<&Tool> = match self.names.is_empty() {
            true => bundled::TOOLS.iter().collect(),
            false => self.names.iter().map(|name| bundled::find(name)).collect::<Result<_>>()?,
        };
        for tool in &tools {
            let link = places.tool_dir()?.join(format!("rex-tool-{}", tool.name));
            if link.symlink_metadata().is_err() {
                std::fs::create_dir_all(places.tool_dir()?)?;
                std::os::unix::fs::symlink(std::env::current_exe()?, &link).context("cannot link the tool")?;
            }
        }
        let provider = engine::provider(self.provider)?;
        for tool in &tools {
            let source = Source { mirror: self.mirror.as_deref(), base: None };
            let build = Build { source, ..Build::new(tool.name, tool.recipe) };
            with_images(provider, tool.name, |images| images.ensure(&build))?;
        }
        doctor::examine(places, Some(provider), &tools)
    }
}
