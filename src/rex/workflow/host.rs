//! Finds the modules that a workflow imports, and compiles it.

use std::path::Path;

use rex_lang::host::{Loader, ModuleSource, SourceFile};
use rex_lang::{Goal, Report};

use super::link::Link;
use super::script::{JOB_MODULE, job_module};
use super::{Places, Tool, Toolbox, Workflow, source};
use crate::engine::{EngineError, Module};
use crate::modules::std::{artifacts, storage};

/// The modules that workflows may import. It inspects a tool only when one is imported.
///
/// ```text
/// let workflow = Host::new(Places::default()).compile(read_source(path)?, Goal::Workflow)?;
/// let result = workflow.run(&session, arguments)?;
/// ```
pub struct Host {
    places: Places,
    bundled: &'static [Tool],
    /// The embedder's modules, until they are imported.
    offered: Vec<Link>,
    imported: Vec<Link>,
}

impl Host {
    pub fn new(places: Places) -> Self {
        Self { places, bundled: &[], offered: vec![], imported: vec![] }
    }

    /// The tools inside this executable. One is called in-process when its file in the tool directory is this executable.
    #[must_use]
    pub fn bundling(self, bundled: &'static [Tool]) -> Self {
        Self { bundled, ..self }
    }

    /// Offers a module under its own name. Each call gets a clone of `state`.
    #[must_use]
    pub fn with_module<S: Clone + Send + Sync + 'static>(mut self, module: Module<S>, state: S) -> Self {
        self.offered.push(Link::plain(module, move |_| state.clone()));
        self
    }

    /// Also offers the module that only tools may import, to be read about but never run.
    pub fn for_documentation(mut self) -> Result<Self, EngineError> {
        let connect = Box::new(|_: &_| Err(EngineError::new(format!("only a tool may run {JOB_MODULE}"))));
        self.offered.push(Link { interface: job_module()?.interface().clone(), connect });
        Ok(self)
    }

    pub fn compile(mut self, source: SourceFile, goal: Goal) -> Result<Workflow, Report> {
        let program = rex_lang::compile(source, goal, &mut self)?;
        Ok(Workflow { program, links: self.imported })
    }

    fn link(&mut self, id: &str) -> Result<Option<Link>, EngineError> {
        if let Some(at) = self.offered.iter().position(|link| *link.interface.name == *id) {
            return Ok(Some(self.offered.swap_remove(at)));
        }
        match id.strip_prefix("tools.") {
            Some(name) if !name.contains('.') => {
                Toolbox::new(&self.places, self.bundled)?.link(name).map(Some)
            }
            _ if id == JOB_MODULE => Err(EngineError::new(format!(
                "only a tool may import {id}: a workflow cannot choose a program"
            ))
            .hint("an operator can wrap the program with `rex tools new NAME --program PROGRAM`")),
            _ => standard(id),
        }
    }
}

pub(super) const STANDARD: [&str; 2] = ["std.artifacts", "std.storage"];

pub(super) fn standard(id: &str) -> Result<Option<Link>, EngineError> {
    Ok(match id {
        "std.artifacts" => Some(Link::plain(artifacts::rex_module()?, |_| ())),
        "std.storage" => Some(Link::plain(storage::rex_module()?, |session| session.store.clone())),
        _ => None,
    })
}

impl Loader for Host {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        if !self.imported.iter().any(|link| *link.interface.name == *id) {
            let link = self.link(id).map_err(|error| error.to_string())?;
            self.imported.extend(link);
        }
        let link = self.imported.iter().find(|link| *link.interface.name == *id);
        Ok(link.map(|link| ModuleSource::Host(link.interface.clone())))
    }

    fn file(&mut self, importer: &SourceFile, relative: &str) -> Result<SourceFile, String> {
        source::read_import(importer, Path::new(relative)).map_err(|error| error.to_string())
    }

    fn known_modules(&self) -> Vec<String> {
        let tools =
            Toolbox::new(&self.places, self.bundled).and_then(|toolbox| toolbox.names()).unwrap_or_default();
        let own = self.offered.iter().chain(&self.imported).map(|link| link.interface.name.to_string());
        tools.iter().map(|name| format!("tools.{name}")).chain(own).chain(STANDARD.map(Into::into)).collect()
    }
}
