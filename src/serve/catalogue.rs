//! What a server offers: only what its operator has named.

use std::path::PathBuf;
use std::sync::Arc;

use rex::engine::EngineError;
use rex::workflow::tool_protocol;
use rex_engine::{Link, Run, Toolbox, Workflow};
use rex_lang::Program;
use rex_lang::host::{Adts, Data, Field, Function, Interface, Type, json};

use crate::program::Task;

/// The longest name that MCP allows a tool.
const LONGEST_NAME: usize = 128;

#[derive(Default)]
pub struct Catalogue {
    pub(crate) operations: Vec<Arc<Operation>>,
    pub(crate) tools: Vec<Arc<Link>>,
    /// Tools that are not offered, but that declare types of those that are. They have no functions here.
    pub(crate) neighbours: Vec<Interface>,
    /// The types of all those.
    pub(crate) adts: Arc<Adts>,
    pub(crate) takes_programs: bool,
    /// Where its files are, which callers must not learn.
    pub(crate) folders: Vec<PathBuf>,
}

/// One thing that a caller can ask for.
pub(crate) struct Operation {
    /// As MCP calls it.
    pub name: String,
    /// As REST does.
    pub path: String,
    pub docs: String,
    pub target: Target,
}

pub(crate) enum Target {
    Function(Signature, Arc<Link>, usize),
    Workflow(Signature, Arc<Workflow>),
    Program(Task),
}

/// What is needed to read arguments, and to write a result.
pub(crate) struct Signature {
    pub function: Function,
    pub adts: Arc<Adts>,
    /// For each parameter, what it is when it is left out.
    pub defaults: Vec<Option<Data>>,
    /// They complete a record of options.
    pub type_defaults: Arc<json::Defaults>,
}

impl Signature {
    fn new(
        function: &Function,
        adts: Arc<Adts>,
        type_defaults: Arc<json::Defaults>,
        default: impl Fn(&Field) -> Option<Data>,
    ) -> Self {
        let default = |param: &Field| default(param).or_else(|| json::absent(&param.ty, &adts));
        let defaults = function.params.iter().map(default).collect();
        Self { function: function.clone(), defaults, adts, type_defaults }
    }

    fn of_tool(function: &Function, adts: Arc<Adts>, type_defaults: &Arc<json::Defaults>) -> Self {
        Self::new(function, adts, type_defaults.clone(), |param| {
            json::default_of(&param.ty, type_defaults).cloned()
        })
    }

    pub fn of_main(program: &Program) -> Self {
        let main = &program.interface().functions[0];
        Self::new(main, program.adts().clone().into(), [].into(), |param| {
            program.default_input(&param.name).cloned()
        })
    }
}

impl Catalogue {
    /// Offers each function of these tools.
    pub fn of_tools(toolbox: &Toolbox, names: &[String]) -> Result<Self, EngineError> {
        let mut catalogue = Self { folders: vec![toolbox.directory.clone()], ..Self::default() };
        for name in names {
            if !Toolbox::is_name(name) {
                return Err(EngineError::new(format!("{name:?} is not the name of a tool"))
                    .hint("`rex tools list` shows those that are installed"));
            }
            catalogue.tools.push(toolbox.link(name)?.into());
            let file = toolbox.source_file(name).and_then(|file| file.canonicalize().ok());
            catalogue.folders.extend(file.map(|file| file.with_file_name("")));
        }
        while let Some(name) = catalogue.undeclared_tool() {
            let interface = Interface::clone(&*toolbox.interface(&name)?);
            catalogue.neighbours.push(Interface { functions: vec![], ..interface });
        }
        catalogue.adts = adts_of(catalogue.interfaces()).into();
        let defaults = catalogue.interfaces().flat_map(|interface| interface.defaults.clone()).collect();
        for (name, link) in names.iter().zip(catalogue.tools.clone()) {
            for (index, function) in link.interface.functions.iter().enumerate() {
                let signature = Signature::of_tool(function, catalogue.adts.clone(), &defaults);
                catalogue.add(Operation {
                    name: format!("{name}_{}", function.name),
                    path: format!("/v1/tools/{name}/{}", function.name),
                    docs: described(function),
                    target: Target::Function(signature, link.clone(), index),
                })?;
            }
        }
        Ok(catalogue)
    }

    pub fn add_workflow(&mut self, name: &str, workflow: Workflow) -> Result<(), EngineError> {
        let (program, signature) = (&workflow.program, Signature::of_main(&workflow.program));
        let files = program.files().filter_map(|file| std::fs::canonicalize(file).ok());
        self.folders.extend(files.map(|file| file.with_file_name("")));
        let main = Function { name: name.into(), ..signature.function.clone() };
        self.add(Operation {
            name: name.into(),
            path: format!("/v1/workflows/{name}"),
            docs: described(&main),
            target: Target::Workflow(signature, workflow.into()),
        })
    }

    /// Lets callers read about the tools, and check and run programs that import them.
    pub fn allow_programs(&mut self) -> Result<(), EngineError> {
        self.takes_programs = true;
        Task::ALL.into_iter().try_for_each(|task| {
            let (name, docs) = (task.name().into(), task.docs().into());
            self.add(Operation {
                path: format!("/v1/programs/{name}"),
                name,
                docs,
                target: Target::Program(task),
            })
        })
    }

    fn add(&mut self, operation: Operation) -> Result<(), EngineError> {
        let name = &operation.name;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if !is_plain || name.starts_with('.') || name.len() > LONGEST_NAME {
            return Err(EngineError::new(format!("{name:?} cannot be served under that name"))
                .hint("rename it, with up to 128 ASCII letters, digits, `_`, `-` and `.`"));
        }
        if self.by_name(name).is_some() {
            return Err(EngineError::new(format!("two things would be served as `{name}`"))
                .hint("name each only once, or rename one of them"));
        }
        self.operations.push(operation.into());
        Ok(())
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<&Arc<Operation>> {
        self.operations.iter().find(|operation| operation.name == name)
    }

    pub(crate) fn by_path(&self, path: &str) -> Option<&Arc<Operation>> {
        self.operations.iter().find(|operation| operation.path == path)
    }

    /// The offered tools first.
    pub(crate) fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.tools.iter().map(|link| &*link.interface).chain(&self.neighbours)
    }

    /// A tool that is not here yet, although one of its types is mentioned.
    fn undeclared_tool(&self) -> Option<String> {
        let is_here = |module: &str| self.interfaces().any(|interface| *interface.name == *module);
        self.interfaces().flat_map(types_in).flat_map(Type::walk).find_map(|ty| match ty {
            Type::Adt(name, _) if !is_here(&name.module) => {
                name.module.strip_prefix("tools.").map(String::from)
            }
            _ => None,
        })
    }

    /// Gives the refusal that a call would, such as of a tool that is not trusted. It blocks.
    pub(crate) fn check_settings(&self, run: &Arc<Run>) -> Result<(), EngineError> {
        self.tools.iter().try_for_each(|link| link.connect_to(run).map(drop))?;
        self.operations.iter().try_for_each(|operation| match &operation.target {
            Target::Workflow(_, workflow) => workflow.check_settings(run),
            _ => Ok(()),
        })
    }
}

/// The types that these modules declare, and the standard ones.
pub(crate) fn adts_of<'a>(interfaces: impl Iterator<Item = &'a Interface>) -> Adts {
    let mut adts = tool_protocol::adts(&Interface::default());
    adts.extend(interfaces.flat_map(|interface| interface.adts.iter().cloned()));
    adts
}

fn types_in(interface: &Interface) -> impl Iterator<Item = &Type> {
    let functions = interface.functions.iter();
    let signatures = functions.flat_map(|it| it.params.iter().map(|param| &param.ty).chain([&it.result]));
    let variants = interface.adts.iter().flat_map(|adt| &adt.variants).flat_map(|variant| &variant.args);
    signatures.chain(variants).chain(interface.aliases.iter().map(|alias| &alias.ty))
}

/// What has no docs is described by its type.
fn described(function: &Function) -> String {
    let docs = &function.docs;
    if docs.trim().is_empty() { function.to_string() } else { docs.trim().into() }
}
