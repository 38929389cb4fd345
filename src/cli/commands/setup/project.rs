//! Setting up a workflow, or the folder of a project: what it needs, and trust.

use std::path::Path;
use std::process::ExitCode;

use rex_cli_common::Config;
use rex_engine::{Goal, Host, Toolbox};
use rex_job::OciImage;
use rex_lang::host::SourceFile;

use super::Plan;
use crate::error::{Context, Error, REJECTED, Result};
use crate::{bundled, output, workflow};

/// Whether an argument is a workflow or a folder. No tool or image has such a name.
pub fn is_path(argument: &str) -> bool {
    argument.contains(['/', '.'])
}

/// The tools that are at hand at `path`, and the workflow if that is what it names.
fn open(config: &Config, path: &str) -> Result<(Toolbox, Option<SourceFile>)> {
    if Path::new(path).is_dir() {
        return Ok((bundled::toolbox_in(config, Path::new(path)), None));
    }
    let source = workflow::read(Path::new(path))?;
    Ok((bundled::toolbox_for(config, &source), Some(source)))
}

fn no_project(path: &str) -> Error {
    Error::rejected(format!("{path} has no folder `tools`, apart from the tool directory"))
}

impl Plan {
    /// For a workflow, the tools that it imports. For a folder, all that its `tools/` holds.
    pub fn for_project(config: &Config, path: &str) -> Result<Self> {
        let (toolbox, source) = open(config, path)?;
        let is_folder = source.is_none();
        let names = match source {
            Some(source) => {
                let compiled =
                    Host::new(toolbox.clone().with_every_bundled_tool()).compile(source, Goal::Workflow);
                compiled.map_err(|report| Error::in_source(REJECTED, report))?.tools()
            }
            None if toolbox.project().is_some() => toolbox.project_names()?,
            None => return Err(no_project(path).hint("name a workflow: `rex setup WORKFLOW.rex`".to_owned())),
        };
        let mut plan = Self::new(config, toolbox)?;
        for name in names {
            // A folder's other files, such as a step's script, need no image. `rex doctor` mentions them.
            if !is_folder || plan.toolbox.interface(&name).is_ok() {
                plan.add_imported(&name)?;
            }
            plan.tools.push(name);
        }
        Ok(plan)
    }
}

/// Shows what each tool's image will hold, and records that the project's tools may run.
pub fn trust(plan: &Plan) -> Result<()> {
    for (script, image) in &plan.scripts {
        let built =
            plan.images.iter().find(|built| OciImage::local(&built.name).reference == image.reference);
        let holds = built.map_or(format!("the image {}", image.reference), |built| built.recipe.to_string());
        output::say(output::one_line(&format!("{} runs in {holds}", script.file)));
    }
    if let Some(project) = plan.toolbox.project().filter(|project| !project.is_trusted()) {
        let folder = output::one_line(&project.folder.to_string_lossy());
        project.trust().context(format_args!("cannot record that {folder} is trusted"))?;
        output::say(format_args!("trusted the folder {folder}"));
    }
    Ok(())
}

pub fn distrust(config: &Config, path: &str) -> Result {
    let (toolbox, _) = open(config, path)?;
    let project = toolbox.project().ok_or_else(|| no_project(path))?;
    let folder = output::one_line(&project.folder.to_string_lossy());
    if project.is_trusted() {
        project.distrust().context(format_args!("cannot remove the record of {folder}"))?;
    }
    output::say(format_args!("the folder {folder} is not trusted"));
    Ok(ExitCode::SUCCESS)
}
