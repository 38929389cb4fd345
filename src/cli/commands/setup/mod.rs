//! `rex setup`: everything between dropping the binary on a host and running a workflow.

mod lock;
mod plan;
mod project;

use std::path::{Path, PathBuf};

use argh::FromArgs;
use rex_builder::PackReader;
use rex_cli_common::Config;
use rex_image::Source;
use rex_sandbox::ProviderKind;

use super::doctor;
use super::pack::unpack::Unpack;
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
    /// a workflow, a project's folder such as `.`, a file from `rex pack`, installed or bundled tools, `python` or `base` (default: all tools)
    #[argh(positional, arg_name = "what")]
    names: Vec<String>,

    /// stop trusting the tools beside the workflow, and build nothing
    #[argh(switch)]
    distrust: bool,

    /// build the project's images from today's versions, and record those in tools/rex.lock
    #[argh(switch)]
    update: bool,

    /// the folder for the project in a pack (default: the file's name, up to its first dot)
    #[argh(option, arg_name = "dir")]
    into: Option<PathBuf>,

    /// take the cached results in a pack, which only their author can vouch for
    #[argh(switch)]
    trust_results: bool,

    /// the Debian image to install packages in: HOST/NAME:TAG in a registry, ./FILE, or a name in Docker
    #[argh(option, arg_name = "image")]
    base: Option<String>,

    /// the Debian mirror to fetch packages from
    #[argh(option, arg_name = "url")]
    mirror: Option<String>,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(mut self, config: &Config) -> Result {
        let config = &config.with_provider(self.provider);
        let mut unpacked = None;
        match &mut self.names[..] {
            [file] if PackReader::is_pack(Path::new(file)) && !self.distrust => {
                let (into, trust_results) = (self.into.as_deref(), self.trust_results);
                *file = Unpack { file: Path::new(file), into, trust_results }.run(config)?;
                unpacked = Some(rex_job::shell_word(file));
            }
            _ if self.into.is_some() || self.trust_results => {
                return Err(Error::rejected("--into and --trust-results are for a file from `rex pack`"));
            }
            _ => {}
        }
        let plan = match &self.names[..] {
            [path] if is_path(path) && self.distrust => return project::distrust(config, path),
            _ if self.distrust => return Err(Error::rejected("--distrust takes one workflow or folder")),
            [path] if is_path(path) => {
                let plan = Plan::for_project(config, path)?;
                project::trust(&plan)?;
                plan
            }
            _ if self.update => return Err(Error::rejected("--update takes one workflow or folder")),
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
        let source = Source { mirror: self.mirror.as_deref(), base: self.base.as_deref() };
        lock::ensure_images(&plan, &work, source, self.update)?;
        let only = (!self.names.is_empty()).then_some(&plan.tools[..]);
        // A cluster has the native provider's images, but is examined as itself.
        let named = config.with_provider(self.provider).provider().ok().flatten();
        let status =
            doctor::examine(&config.with_provider(named.or(Some(work.provider()))), &plan.toolbox, only)?;
        if let Some(workflow) = unpacked {
            output::say(format_args!("the workflow is {workflow}"));
        }
        Ok(status)
    }
}
