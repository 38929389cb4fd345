//! `rex image`: build, list, remove, export and import the images that tools run in.

mod gc;

use std::path::PathBuf;
use std::process::ExitCode;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_engine::Installed;
use rex_engine::script::Language;
use rex_image::{self as image, Listing, Recipe, Source};
use rex_sandbox::ProviderKind;

use super::setup::{Plan, is_path};
use crate::engine::{ImageWork, parse_provider};
use crate::error::{Error, Result};
use crate::{bundled, output, workflow};

/// Build the images that tools run in, and carry them to hosts with no network.
#[derive(FromArgs)]
#[argh(subcommand, name = "image", help_triggers("-h", "--help", "help"))]
pub struct Command {
    #[argh(subcommand)]
    action: Action,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Action {
    Build(Build),
    List(List),
    Remove(Remove),
    Gc(gc::Gc),
    Export(Export),
    Import(Import),
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        match self.action {
            Action::Build(action) => action.run(config),
            Action::List(action) => action.run(config),
            Action::Remove(action) => action.run(config),
            Action::Gc(action) => action.run(config),
            Action::Export(action) => action.run(config),
            Action::Import(action) => action.run(config),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Build rex-tool-NAME:local from Debian 13 packages, and print its ID.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "build",
    help_triggers("-h", "--help"),
    example = "{command_name} qpdf poppler",
    example = "{command_name} samtools --package samtools",
    example = "{command_name} mytool --from registry.example.org/mylab/mytool:1.2"
)]
struct Build {
    /// a bundled tool, a tool with a recipe, a workflow, or any name with --package or --from
    #[argh(positional, arg_name = "name")]
    names: Vec<String>,

    /// a Debian package to add
    #[argh(option)]
    package: Vec<String>,

    /// copy a ready-made image: HOST/NAME:TAG in a registry, ./FILE, or a name in Docker
    #[argh(option, arg_name = "image")]
    from: Option<String>,

    /// install the packages in this image, named as for --from, instead of with mmdebstrap
    #[argh(option, arg_name = "image")]
    base: Option<String>,

    /// the Debian mirror to fetch packages from
    #[argh(option, arg_name = "url")]
    mirror: Option<String>,

    /// keep an image that was built from the same recipe
    #[argh(switch)]
    if_changed: bool,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Build {
    fn run(self, config: &Config) -> Result<()> {
        if self.names.is_empty() {
            return Err(Error::rejected("no image was named").hint("`rex setup` builds them all".to_owned()));
        }
        let builds =
            !self.package.is_empty() || self.base.is_some() || self.mirror.is_some() || self.if_changed;
        if self.from.is_some() && builds {
            let hint = "to add packages to an image, give it as --base".to_owned();
            return Err(
                Error::rejected("--from copies an image as it is, and takes no build options").hint(hint)
            );
        }
        let mut recipes = Vec::new();
        for name in &self.names {
            recipes.extend(self.recipes(config, name)?);
        }
        let work = ImageWork::new(config, self.provider)?;
        for (name, mut recipe) in recipes {
            recipe.packages.extend(self.package.iter().cloned());
            let name = &name;
            let build = image::Build {
                name,
                recipe: &recipe,
                source: Source { mirror: self.mirror.as_deref(), base: self.base.as_deref() },
                custom: !self.package.is_empty(),
            };
            output::line(work.run(name, |images| match &self.from {
                Some(image) => images.adopt(name, image),
                None if self.if_changed => images.ensure(&build),
                None => images.build(&build),
            })?)?;
        }
        Ok(())
    }

    /// The name and stock recipe of each image that `name` stands for.
    fn recipes(&self, config: &Config, name: &str) -> Result<Vec<(String, Recipe)>> {
        let is_custom = self.from.is_some() || !self.package.is_empty();
        if workflow::is_source_name(name) && !is_custom {
            let plan = Plan::for_project(config, name)?;
            // Installing a package runs its code, so a recipe needs the same trust as its tool.
            plan.toolbox
                .project()
                .map_or(Ok(()), |project| project.require_trust())
                .map_err(Error::rejecting)?;
            return Ok(plan.images.into_iter().map(|image| (image.name, image.recipe)).collect());
        }
        let recipe = match (own_recipe(config, name), bundled::find(name), Language::sharing(name)) {
            (Some(_), ..) if is_custom => {
                return Err(Error::rejected(format!(
                    "the tool `{name}` runs in the image of its own recipe"
                ))
                .hint(
                    "change its comments, such as `rex-packages:`, or remove them to use an image by name"
                        .to_owned(),
                ));
            }
            (Some(recipe), ..) => return Ok(vec![(recipe.image_name(), recipe)]),
            (_, Ok(tool), _) => tool.recipe.into(),
            (.., Some(language)) => language.shared_recipe(),
            _ if is_custom => Recipe::default(),
            (_, Err(error), _) => {
                return Err(error.hint("for an image of your own, add --package or --from".to_owned()));
            }
        };
        Ok(vec![(name.into(), recipe)])
    }
}

/// What the comments of an installed tool ask for.
fn own_recipe(config: &Config, name: &str) -> Option<Recipe> {
    let Ok(Installed::Script(script)) = bundled::toolbox(config).find(name) else { return None };
    script.recipe().ok()?
}

/// The names of the images that an argument stands for: a workflow's, that of a tool's recipe, or itself.
fn image_names(config: &Config, name: &str) -> Result<Vec<String>> {
    if is_path(name) {
        return Ok(Plan::for_project(config, name)?.images.into_iter().map(|image| image.name).collect());
    }
    Ok(vec![own_recipe(config, name).map_or(name.into(), |recipe| recipe.image_name())])
}

/// List the images that rex can run jobs in.
#[derive(FromArgs)]
#[argh(subcommand, name = "list", help_triggers("-h", "--help"))]
struct List {
    /// print JSON
    #[argh(switch)]
    json: bool,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl List {
    fn run(self, config: &Config) -> Result<()> {
        let listings = ImageWork::new(config, self.provider)?.run("list", |images| images.list())?;
        if self.json {
            return output::line(serde_json::json!(listings));
        }
        if listings.is_empty() {
            output::say("there are no images; `rex setup` builds them");
        }
        let width =
            listings.iter().filter_map(|listing| listing.name.as_ref()).map(String::len).max().unwrap_or(1);
        listings.iter().try_for_each(|Listing { name, id, platform, bytes, .. }| {
            let name = name.as_deref().unwrap_or("-");
            output::line(format_args!("{name:width$}  {id}  {platform}  {:5} MB", bytes.div_ceil(1_000_000)))
        })
    }
}

/// Remove images, by name or by full ID.
#[derive(FromArgs)]
#[argh(subcommand, name = "remove", help_triggers("-h", "--help"))]
struct Remove {
    /// as `rex image list` shows them
    #[argh(positional, arg_name = "name")]
    names: Vec<String>,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Remove {
    fn run(self, config: &Config) -> Result<()> {
        if self.names.is_empty() {
            return Err(Error::rejected("no image was named").hint("see `rex image list`".to_owned()));
        }
        let work = ImageWork::new(config, self.provider)?;
        self.names.iter().try_for_each(|name| work.run(name, |images| images.remove(name)))
    }
}

/// Write images to one verified file, for `rex image import`.
#[derive(FromArgs)]
#[argh(subcommand, name = "export", help_triggers("-h", "--help"))]
struct Export {
    /// the file to write
    #[argh(positional)]
    file: PathBuf,

    /// images, tools or workflows (default: every image that has a name)
    #[argh(positional, arg_name = "name")]
    names: Vec<String>,

    /// replace the file if it exists
    #[argh(switch)]
    force: bool,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Export {
    fn run(mut self, config: &Config) -> Result<()> {
        output::check_replaceable(&self.file, self.force)?;
        let work = ImageWork::new(config, self.provider)?;
        if self.names.is_empty() {
            let listings = work.run("export", |images| images.list())?;
            self.names = listings.into_iter().filter_map(|listing| listing.name).collect();
        } else {
            let names = self.names.iter().map(|name| image_names(config, name));
            self.names = names.collect::<Result<Vec<_>>>()?.concat();
        }
        if self.names.is_empty() {
            return Err(Error::failed("there are no images to export").hint("run `rex setup`".to_owned()));
        }
        self.names.sort();
        self.names.dedup();
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        work.run("export", |images| images.export(&names, &self.file))
    }
}

/// Check and load the images in a file from `rex image export`. Needs no network.
#[derive(FromArgs)]
#[argh(subcommand, name = "import", help_triggers("-h", "--help"))]
struct Import {
    /// the file to read
    #[argh(positional)]
    file: PathBuf,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Import {
    fn run(self, config: &Config) -> Result<()> {
        let loaded =
            ImageWork::new(config, self.provider)?.run("import", |images| images.import(&self.file))?;
        loaded.iter().try_for_each(|(name, id)| output::line(format_args!("{name}  {id}")))
    }
}
