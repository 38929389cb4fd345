//! `rex setup`: everything between dropping the binary on a host and running a workflow.

mod plan;
mod project;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_image::{Build, Source};
use rex_sandbox::ProviderKind;

use super::doctor;
use super::tools::Installer;
use crate::engine::{ImageWork, parse_provider};
use crate::error::{Error, Result};
use crate::{bundled, output};
pub use plan::Plan;
pub use project::is_path;

/// Trust a workflow's tools, link the bundled ones, build the images that are missing, and run `rex doctor`.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "setup",
    help_triggers("-h", "--help", "help"),
    example = "{command_name} variants.rex",
    example = "{command_name} qpdf poppler"
)]
pub struct Command {
    /// a workflow, a project's folder such as `.`, installed or bundled tools, `python` or `base` (default: all tools)
    #[argh(positional, arg_name = "what")]
    names: Vec<String>,

    /// stop trusting the tools beside the workflow, and build nothing
    #[argh(switch)]
    distrust: bool,

    /// the Debian mirror to fetch packages from
    #[argh(option, arg_name = "url")]
    mirror: Option<String>,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let config = &config.with_provider(self.provider);
        let plan = match &self.names[..] {
            [path] if is_path(path) && self.distrust => return project::distrust(config, path),
            _ if self.distrust => return Err(Error::rejected("--distrust takes one workflow or folder")),
            [path] if is_path(path) => {
                let plan = Plan::for_project(config, path)?;
                project::trust(&plan)?;
                plan
            }
            names if names.iter().any(|name| is_path(name)) => {
                return Err(Error::rejected("a workflow or a folder is set up by itself")
                    .hint("run `rex setup` once for each".to_owned()));
            }
            [] => {
                if let Some(project) = bundled::toolbox_here(config).project() {
                    let folder = project.folder.display();
                    output::tell(
                        "note",
                        format!("this leaves out {folder}; `rex setup WORKFLOW.rex` sets that up"),
                    );
                }
                Plan::for_all_tools(config)?
            }
            names => Plan::for_tools(config, names)?,
        };
        let installer = Installer::new(config, false)?;
        // What is already there under a bundled tool's name is the operator's choice.
        for tool in plan.bundled.iter().filter(|tool| !installer.toolbox.has(tool.name)) {
            installer.link(tool)?;
        }

        let work = ImageWork::new(config, None)?;
        for image in &plan.images {
            let source = Source { mirror: self.mirror.as_deref(), base: None };
            let build = Build { source, ..Build::new(&image.name, &image.recipe) };
            work.run(&image.subject, |images| images.ensure(&build))?;
        }
        let only = (!self.names.is_empty()).then_some(&plan.tools[..]);
        // A cluster has the native provider's images, but is examined as itself.
        let named = config.with_provider(self.provider).provider().ok().flatten();
        doctor::examine(&config.with_provider(named.or(Some(work.provider()))), &plan.toolbox, only)
    }
}
