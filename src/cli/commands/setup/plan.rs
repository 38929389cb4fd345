//! The links and images that some tools need.

use std::sync::Arc;

use rex::workflow::Tool;
use rex_cli_common::Config;
use rex_engine::script::Language;
use rex_engine::{Installed, Run, RunOptions, Script, Toolbox};
use rex_image::Recipe;
use rex_job::OciImage;

use crate::error::{Error, Result};
use crate::{bundled, workflow};

pub struct Plan {
    pub toolbox: Toolbox,
    pub tools: Vec<String>,
    pub bundled: Vec<&'static Tool>,
    /// Each tool of Python or Rex, with the image that it runs in.
    pub scripts: Vec<(Script, OciImage)>,
    pub images: Vec<Image>,
    run: Arc<Run>,
}

pub struct Image {
    /// The `NAME` of `rex-tool-NAME:local`.
    pub name: String,
    pub recipe: Recipe,
    /// What messages call it: the first tool that needs it.
    pub subject: String,
    /// Whether the recipe is that of a project's tool, and so belongs in its lock.
    pub is_of_project: bool,
}

impl Plan {
    pub(super) fn new(config: &Config, toolbox: Toolbox) -> Result<Self> {
        let run = workflow::new_run(config, RunOptions::default())?;
        Ok(Self { toolbox, tools: vec![], bundled: vec![], scripts: vec![], images: vec![], run })
    }

    /// Every bundled and installed tool. One that is broken is left for `rex doctor` to report.
    pub fn for_all_tools(config: &Config) -> Result<Self> {
        let mut plan = Self::new(config, bundled::toolbox(config))?;
        bundled::TOOLS.iter().for_each(|tool| plan.add_bundled(tool));
        plan.add_shared(Language::Python);
        for name in plan.toolbox.names()? {
            if let Ok(Installed::Script(script)) = plan.toolbox.find(&name) {
                let _ = plan.add_script(script);
            }
        }
        Ok(plan)
    }

    pub fn for_tools(config: &Config, names: &[String]) -> Result<Self> {
        let mut plan = Self::new(config, bundled::toolbox(config))?;
        for name in names {
            match (plan.toolbox.find(name), bundled::find(name), Language::sharing(name)) {
                (Ok(Installed::Script(script)), ..) => plan.add_script(script)?,
                (_, Ok(tool), _) => plan.add_bundled(tool),
                (.., Some(language)) => plan.add_shared(language),
                (Ok(_), ..) => {
                    return Err(Error::rejected(format!(
                        "the tool `{name}` does not say what its image holds"
                    ))
                    .hint(format!("run `rex image build {name} --package PACKAGE`")));
                }
                (Err(error), ..) if plan.toolbox.has(name) => return Err(Error::rejecting(error)),
                _ if bundled::toolbox_here(config).has(name) => {
                    return Err(Error::rejected(format!("`{name}` is a project's tool"))
                        .hint("name its workflow: `rex setup WORKFLOW.rex`".to_owned()));
                }
                (_, Err(unknown), _) => return Err(unknown),
            }
            plan.tools.push(name.clone());
        }
        Ok(plan)
    }

    /// Adds a tool that a workflow imports. An executable sees to its own image.
    pub(super) fn add_imported(&mut self, name: &str) -> Result<()> {
        match (self.toolbox.find(name), bundled::find(name)) {
            (Ok(Installed::Script(script)), _) => self.add_script(script)?,
            (_, Ok(tool)) => self.add_bundled(tool),
            (found, _) => _ = found.map_err(Error::rejecting)?,
        }
        Ok(())
    }

    fn add_bundled(&mut self, tool: &'static Tool) {
        self.bundled.push(tool);
        self.add_image(tool.name, tool.recipe.into(), tool.name);
    }

    fn add_shared(&mut self, language: Language) {
        self.add_image(language.shared_image(), language.shared_recipe(), language.shared_image());
    }

    fn add_script(&mut self, script: Script) -> Result<()> {
        let image = script.find_image(&self.run).map_err(Error::rejecting)?;
        let (name, recipe) = script.stock_image().map_err(Error::rejecting)?;
        // Any other image is one that the user chose, and is not ours to build.
        if image.reference == OciImage::local(&name).reference {
            self.add_image(&name, recipe, &script.name);
            for image in self.images.iter_mut().filter(|image| image.name == name) {
                image.is_of_project |= script.project.is_some() && Recipe::is_image_name(&name);
            }
        }
        self.scripts.push((script, image));
        Ok(())
    }

    fn add_image(&mut self, name: &str, recipe: Recipe, subject: &str) {
        if self.images.iter().all(|image| image.name != name) {
            self.images.push(Image {
                name: name.into(),
                recipe,
                subject: subject.into(),
                is_of_project: false,
            });
        }
    }
}
