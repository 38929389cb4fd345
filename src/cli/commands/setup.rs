//! `rex setup`: everything between dropping the binary on a host and running a workflow.

use argh::FromArgs;
use rex::workflow::script::{Language, PYTHON_IMAGE, PYTHON_RECIPE};
use rex::workflow::{Recipe, Tool};
use rex_cli_common::Config;
use rex_engine::Installed;
use rex_image::{Build, Source};
use rex_sandbox::ProviderKind;

use super::doctor;
use super::tools::Installer;
use crate::bundled;
use crate::engine::{ImageWork, parse_provider};
use crate::error::{Error, Result};

/// Link the bundled tools, build the images that are missing or out of date, and run `rex doctor`.
#[derive(FromArgs)]
#[argh(subcommand, name = "setup", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// bundled tools, `python`, or tools of your own that list their packages (default: all)
    #[argh(positional, arg_name = "tool")]
    names: Vec<String>,

    /// the Debian mirror to fetch packages from
    #[argh(option, arg_name = "url")]
    mirror: Option<String>,

    /// docker, runc or native (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let installer = Installer::new(config, false)?;
        let toolbox = &installer.toolbox;
        let script = |name: &str| match toolbox.find(name) {
            Ok(Installed::Script(script)) => Some(script),
            _ => None,
        };
        let (mut tools, mut scripts, mut python) = (Vec::<&Tool>::new(), Vec::new(), self.names.is_empty());
        if self.names.is_empty() {
            tools.extend(bundled::TOOLS);
            scripts.extend(toolbox.names()?.iter().filter_map(|name| script(name)));
        }
        for name in &self.names {
            match (script(name), bundled::find(name)) {
                (Some(script), _) if !script.packages().is_empty() => scripts.push(script),
                (Some(script), _) if script.language == Language::Python => python = true,
                (None, Ok(tool)) => tools.push(tool),
                _ if name == PYTHON_IMAGE => python = true,
                (None, Err(unknown)) if !toolbox.path(name).exists() => return Err(unknown),
                _ => {
                    return Err(Error::rejected(format!(
                        "the tool `{name}` does not say what its image holds"
                    ))
                    .hint(format!("run `rex image build {name} --package PACKAGE`")));
                }
            }
        }
        // What is already there under a bundled tool's name is the operator's choice.
        tools
            .iter()
            .filter(|tool| !toolbox.path(tool.name).exists())
            .try_for_each(|tool| installer.link(tool))?;

        let work = ImageWork::new(config, self.provider)?;
        let ensure = |name: &str, recipe: Recipe| {
            let build = Build {
                source: Source { mirror: self.mirror.as_deref(), base: None },
                ..Build::new(name, recipe)
            };
            work.run(name, |images| images.ensure(&build)).map(drop)
        };
        tools.iter().try_for_each(|tool| ensure(tool.name, tool.recipe))?;
        python.then(|| ensure(PYTHON_IMAGE, PYTHON_RECIPE)).transpose()?;
        for script in scripts.iter().filter(|script| !script.packages().is_empty()) {
            let interpreter = if script.language == Language::Python { PYTHON_RECIPE.packages } else { &[] };
            ensure(&script.name, Recipe::new(&[interpreter, &script.packages()].concat()))?;
        }
        doctor::examine(&config.with_provider(Some(work.provider())), &self.names)
    }
}
