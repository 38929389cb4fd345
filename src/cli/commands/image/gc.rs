//! `rex image gc`: removes the images that nothing uses.

use std::collections::HashSet;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_engine::{Installed, Project, RunOptions};
use rex_image::{Listing, Recipe};
use rex_job::OciImage;
use rex_sandbox::ProviderKind;

use crate::engine::{ImageWork, parse_provider};
use crate::error::{Context, Error, Result};
use crate::{bundled, output, workflow};

/// Remove the images that were replaced, and those of recipes that no installed tool or trusted project has.
#[derive(FromArgs)]
#[argh(subcommand, name = "gc", help_triggers("-h", "--help"))]
pub struct Gc {
    /// only list what would be removed
    #[argh(switch)]
    dry_run: bool,

    /// docker, runc or native (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Gc {
    pub fn run(self, config: &Config) -> Result<()> {
        let config = &config.with_provider(self.provider);
        let logs = crate::engine::store(config)?.run_logs();
        if let Some(run) = logs.list()?.iter().find(|run| !self.dry_run && logs.is_live(run)) {
            let error = Error::failed(format!("the run {run} may be using an image that has been replaced"));
            return Err(error.hint("wait for it to end".to_owned()));
        }
        let used = references_in_use(config)?;
        let unused = ImageWork::new(config, None)?.run("gc", |images| {
            let mut unused = images.list()?;
            unused.retain(|Listing { name, id, .. }| {
                let is_unused = |name: &String| {
                    Recipe::is_image_name(name) && !used.contains(&OciImage::local(name).reference)
                };
                name.as_ref().is_none_or(is_unused) && !used.contains(id.as_str()) && images.is_own(id)
            });
            for Listing { name, id, .. } in unused.iter().filter(|_| !self.dry_run) {
                images.remove(name.as_deref().unwrap_or(id.as_str()))?;
            }
            Ok(unused)
        })?;
        for Listing { name, id, .. } in &unused {
            output::line(format_args!("{}  {id}", name.as_deref().unwrap_or("-")))?;
        }
        let verb = if self.dry_run { "would remove" } else { "removed" };
        let images = crate::units::count(unused.len(), "image");
        output::say(format_args!("{verb} {images} that no installed tool and no trusted project uses"));
        Ok(())
    }
}

/// A tool that cannot be read is an error, since its image would pass for unused.
fn references_in_use(config: &Config) -> Result<HashSet<String>> {
    let run = workflow::new_run(config, RunOptions::default())?;
    // Such as `REX_TOOL_QPDF_IMAGE`.
    let pinned = config.variables.all().into_iter().filter(|(name, _)| name.starts_with("REX_"));
    let mut used: HashSet<_> = pinned.map(|(_, value)| value).collect();
    let projects = config.trust_dir().map(Project::all_trusted).transpose();
    let projects = projects.context("cannot list the trusted projects")?.into_iter().flatten();
    for project in projects.map(Some).chain([None]) {
        let toolbox = bundled::toolbox(config).with_project(project);
        for name in toolbox.names()? {
            if let Installed::Script(script) = toolbox.find(&name)? {
                used.insert(script.find_image(&run)?.reference);
            }
        }
    }
    Ok(used)
}
