//! `rex pack`: one file that holds all that a workflow needs on another host.

mod files;
pub mod unpack;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use argh::FromArgs;
use rex_builder::PackWriter;
use rex_cli_common::Config;
use rex_engine::history::Results;
use rex_image::{Build, Images};
use rex_job::{ImageId, OciImage};
use rex_sandbox::ProviderKind;
use rex_store::Store;
use serde::{Deserialize, Serialize};

use self::files::ProjectFiles;
use super::setup::Plan;
use crate::engine::{self, ImageWork, parse_provider};
use crate::error::{Error, Result};
use crate::{bundled, output};

/// Write a workflow, its tools, lock and images to one file, for `rex setup FILE` on a host with no network.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "pack",
    help_triggers("-h", "--help"),
    example = "{command_name} variants.rex variants.rexpack"
)]
pub struct Command {
    /// the workflow, which must be set up
    #[argh(positional)]
    workflow: String,

    /// the file to write
    #[argh(positional)]
    file: PathBuf,

    /// add the cached results of the workflow's last run, and their history
    #[argh(switch)]
    results: bool,

    /// replace the file if it exists
    #[argh(switch)]
    force: bool,

    /// docker, runc or native (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

/// What a pack holds. The project's files are its members `project/PATH`, and the results' are `objects/HASH`.
#[derive(Serialize, Deserialize)]
struct Contents {
    /// One of `files`.
    workflow: String,
    /// The BLAKE3 hash of each.
    files: BTreeMap<String, String>,
    images: BTreeMap<String, ImageId>,
    results: Option<Results>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let config = &config.with_provider(self.provider);
        if !Path::new(&self.workflow).is_file() {
            return Err(Error::rejected(format!("{} is not a workflow's file", self.workflow)));
        }
        output::check_replaceable(&self.file, self.force)?;
        let plan = Plan::for_project(config, &self.workflow)?;
        check_portable(&plan)?;
        let project = ProjectFiles::of(config, &self.workflow, &plan, &self.file)?;
        let store = engine::store(config)?;
        let results = self.results.then(|| self.last_results(&store)).transpose()?;

        let work = ImageWork::new(config, None)?;
        for image in &plan.images {
            if !work.run("pack", |images| images.is_current(&Build::new(&image.name, &image.recipe)))? {
                let error =
                    Error::failed(format!("the image of `{}` is missing or out of date", image.subject));
                return Err(error.hint(format!("run `rex setup {}`", rex_job::shell_word(&self.workflow))));
            }
        }
        work.run("pack", |images| {
            let names = plan.images.iter().map(|image| &*image.name);
            rex_image::write_whole(&self.file, |file| {
                write(PackWriter::new(file, images), images, &project, names, results, &store)
            })
        })?;
        let size = self.file.metadata()?.len().div_ceil(1_000_000);
        output::say(format_args!("wrote {}, of {size} MB", self.file.display()));
        Ok(ExitCode::SUCCESS)
    }

    fn last_results(&self, store: &Store) -> Result<Results> {
        let real = Path::new(&self.workflow).canonicalize()?;
        Results::gather(store, &real.to_string_lossy())?.ok_or_else(|| {
            let error = Error::rejected(format!("the store has no run of {}", self.workflow));
            error.hint("run it first, or leave out --results".to_owned())
        })
    }
}

/// The other host has only the bundled tools and what the pack brings.
fn check_portable(plan: &Plan) -> Result<()> {
    let is_in_project =
        |name: &String| plan.scripts.iter().any(|(it, _)| it.name == *name && it.project.is_some());
    if let Some(name) = plan.tools.iter().find(|name| !is_in_project(name) && bundled::find(name).is_err()) {
        let error = Error::rejected(format!("the tool `{name}` is installed here, and is not the project's"));
        return Err(error.hint("move its source to the folder `tools` beside the workflow".to_owned()));
    }
    let is_built = |image: &OciImage| {
        plan.images.iter().any(|it| OciImage::local(&it.name).reference == image.reference)
    };
    match plan.scripts.iter().find(|(_, image)| !is_built(image)) {
        Some((script, _)) => {
            Err(Error::rejected(format!("{} runs in an image that is named by its ID", script.file))
                .hint("describe the image with comments, such as `rex-image:`".to_owned()))
        }
        None => Ok(()),
    }
}

fn write<'a>(
    mut pack: PackWriter,
    images: &Images,
    project: &ProjectFiles,
    image_names: impl Iterator<Item = &'a str>,
    results: Option<Results>,
    store: &Store,
) -> io::Result<()> {
    let mut contents = Contents {
        workflow: project.workflow.clone(),
        files: BTreeMap::new(),
        images: BTreeMap::new(),
        results,
    };
    for (path, bytes) in &project.files {
        pack.add(&format!("project/{path}"), bytes.len() as u64, &bytes[..])?;
        contents.files.insert(path.clone(), blake3::hash(bytes).to_string());
    }
    for name in image_names {
        let image = images.save(name).map_err(|failure| io::Error::other(failure.message))?;
        pack.add_image(&image)?;
        contents.images.insert(image.name, image.facts.id);
    }
    if let Some(results) = &contents.results {
        (images.progress)(&format!("compressing the results of {} jobs", results.jobs.len()));
        for object in &results.objects {
            let reader = store.open(&object.hash).map_err(io::Error::other)?;
            pack.add(&format!("objects/{}", object.hash), reader.size(), reader)?;
        }
    }
    pack.finish(&contents)
}
