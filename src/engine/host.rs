//! Finds the modules that a workflow imports, and compiles it.

use std::path::Path;

use rex_lang::host::{Loader, ModuleSource, SourceFile};
use rex_lang::{Goal, Report};

use crate::link::Link;
use crate::script::{JOB_MODULE, job_module};
use crate::{Toolbox, Workflow, source};
use rex::engine::{EngineError, Module};
use rex::modules::std::{artifacts, file, storage};

/// The modules that workflows may import. It inspects a tool only when one is imported.
///
/// ```text
/// let workflow = Host::new(toolbox).compile(read_source(path)?, Goal::Workflow)?;
/// let result = workflow.run(&run, arguments)?;
/// ```
pub struct Host {
    /// Without one, no file is read either.
    toolbox: Option<Toolbox>,
    /// The embedder's modules, until they are imported.
    offered: Vec<Link>,
    imported: Vec<Link>,
}

impl Host {
    pub fn new(toolbox: impl Into<Toolbox>) -> Self {
        Self { toolbox: Some(toolbox.into()), ..Self::confined() }
    }

    /// For a stranger's program: it has the standard modules and those that it is offered, and reads no file.
    pub fn confined() -> Self {
        Self { toolbox: None, offered: vec![], imported: vec![] }
    }

    /// Offers a module under its own name. Each call gets a clone of `state`.
    #[must_use]
    pub fn with_module<S: Clone + Send + Sync + 'static>(mut self, module: Module<S>, state: S) -> Self {
        self.offered.push(Link::plain(module, move |_| state.clone()));
        self
    }

    /// Also offers the module that only tools may import, to be read about but never run.
    pub fn for_documentation(mut self) -> Result<Self, EngineError> {
        let connect = |_: &_, _| Err(EngineError::new(format!("only a tool may run {JOB_MODULE}")));
        self.offered.push(Link::new(job_module()?.interface().clone(), connect));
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
            Some(name) if !name.contains('.') => self.toolbox.as_ref().map(|it| it.link(name)).transpose(),
            _ if id == JOB_MODULE => Err(EngineError::new(format!(
                "only a tool may import {id}: a workflow cannot choose a program"
            ))
            .hint("an operator can wrap the program with `rex tools new NAME --program PROGRAM`")),
            _ => standard(id),
        }
    }
}

pub(crate) const STANDARD: [&str; 3] = ["std.artifacts", "std.file", "std.storage"];

pub(crate) fn standard(id: &str) -> Result<Option<Link>, EngineError> {
    Ok(match id {
        "std.artifacts" => Some(Link::plain(artifacts::rex_module()?, |_| ())),
        "std.file" => Some(Link::plain(file::rex_module()?, |run| run.store.clone())),
        "std.storage" => Some(Link::plain(storage::rex_module()?, |run| run.store.clone())),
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
        if self.toolbox.is_none() {
            return Err(
                "this program may import no file\nhelp: put the file's declarations in the program".into()
            );
        }
        source::read_import(importer, Path::new(relative)).map_err(|error| error.to_string())
    }

    fn known_modules(&self) -> Vec<String> {
        let tools = self.toolbox.as_ref().and_then(|it| it.names().ok()).unwrap_or_default();
        let own = self.offered.iter().chain(&self.imported).map(|link| link.interface.name.to_string());
        tools.iter().map(|name| format!("tools.{name}")).chain(own).chain(STANDARD.map(Into::into)).collect()
    }
}
