//! The loader that the checker is given: the host's, but with the editor's text, and with tools read only once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_lang::Goal;
use rex_lang::host::{Interface, Loader, ModuleSource, SourceFile, ToolLoader};

use crate::workspace::{Stamp, Workspace, has_extension};
use crate::{Editor, ToolFile, ToolKind};

/// The files that a result was made from, as they were then.
#[derive(Clone, Default)]
pub struct Inputs {
    files: Vec<(PathBuf, Stamp)>,
    /// An import failed, which a change to any file might mend.
    pub is_incomplete: bool,
}

impl Inputs {
    pub fn have_changed(&self, workspace: &Workspace<'_>) -> bool {
        self.files.iter().any(|(path, stamp)| workspace.stamp(path) != *stamp)
    }

    fn note(&mut self, workspace: &Workspace<'_>, path: &Path) {
        self.files.push((path.into(), workspace.stamp(path)));
    }

    /// Notes a file that was read from disk, and gives it as the editor has it. Messages call it by its real path.
    fn as_edited(&mut self, workspace: &Workspace<'_>, file: SourceFile) -> SourceFile {
        let path = Path::new(&file.identity);
        self.note(workspace, path);
        let text = workspace.open_at(path).map_or(file.text, |document| document.raw.clone());
        SourceFile { name: file.identity.clone(), identity: file.identity, text }
    }
}

/// By a tool's name and its file.
pub type ToolCache = HashMap<(String, Option<ToolFile>), CachedTool>;

pub struct CachedTool {
    interface: Result<Arc<Interface>, String>,
    inputs: Inputs,
    /// The editor's folders, which decided whether it could be started.
    folders: Vec<PathBuf>,
}

pub struct EditorLoader<'w> {
    workspace: &'w Workspace<'w>,
    /// The file that is checked.
    pub file: SourceFile,
    pub goal: Goal,
    inner: Box<dyn Loader>,
    pub inputs: Inputs,
    /// The file of each imported tool that has one, by module ID.
    pub tool_files: HashMap<String, ToolFile>,
}

impl<'w> EditorLoader<'w> {
    pub fn new(workspace: &'w Workspace<'w>, path: &Path, text: &str) -> Self {
        let name = path.to_string_lossy().into_owned();
        let file = SourceFile { identity: name.clone(), name, text: text.into() };
        let (goal, inner) = workspace.host.loader(&file);
        Self { workspace, file, goal, inner, inputs: Inputs::default(), tool_files: HashMap::new() }
    }

    fn tool_interface(&mut self, name: &str) -> Result<Arc<Interface>, String> {
        let workspace = self.workspace;
        let file = workspace.host.tool_file(&self.file, name);
        self.tool_files.extend(file.clone().map(|file| (format!("tools.{name}"), file)));
        let key = (name.to_owned(), file);
        let is_current = |cached: &CachedTool| {
            let may_mend = cached.interface.is_err()
                && (cached.inputs.is_incomplete || cached.folders != workspace.folders());
            !may_mend && !cached.inputs.have_changed(workspace)
        };
        let mut tools = workspace.tools.borrow_mut();
        let cached =
            tools.remove(&key).filter(is_current).unwrap_or_else(|| self.read_tool(name, key.1.as_ref()));
        self.inputs.files.extend(cached.inputs.files.iter().cloned());
        let interface = cached.interface.clone();
        // A name that is no tool is not kept, or each key typed into an import would be.
        if interface.is_ok() || key.1.is_some() {
            tools.insert(key, cached);
        }
        interface
    }

    fn read_tool(&self, name: &str, file: Option<&ToolFile>) -> CachedTool {
        let (workspace, mut inputs) = (self.workspace, Inputs::default());
        for file in file.into_iter().flat_map(files_of_tool) {
            inputs.note(workspace, &file);
        }
        let (inputs, folders) = (RefCell::new(inputs), workspace.folders());
        let as_edited = |file| inputs.borrow_mut().as_edited(workspace, file);
        let interface = workspace.host.tool_interface(
            &self.file,
            name,
            &Editor { folders: &folders, as_edited: &as_edited },
        );
        // Source is cheap to read again. An executable is not started again until it changes.
        let is_incomplete = interface.is_err() && file.is_none_or(|it| it.kind != ToolKind::Executable);
        CachedTool { interface, inputs: Inputs { is_incomplete, ..inputs.into_inner() }, folders }
    }
}

/// A tool's file, and for one in Python those beside it, which it may import.
fn files_of_tool(file: &ToolFile) -> Vec<PathBuf> {
    let folder = file.path.parent().filter(|_| has_extension(&file.path, "py"));
    let entries = folder.and_then(|folder| std::fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| has_extension(path, "py"))
        .chain([file.path.clone()])
        .collect()
}

impl Loader for EditorLoader<'_> {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        let tool = id
            .strip_prefix("tools.")
            .filter(|name| !name.contains('.') && self.goal == Goal::WorkflowOrModule);
        let module = match tool {
            Some(name) => self.tool_interface(name).map(|interface| Some(ModuleSource::Host(interface))),
            None => self.inner.module(id),
        };
        self.inputs.is_incomplete |= module.is_err();
        module
    }

    fn file(&mut self, importer: &SourceFile, relative: &str) -> Result<SourceFile, String> {
        let file = self.inner.file(importer, relative).or_else(|error| {
            // It may be open in the editor, and not saved yet.
            let path = crate::protocol::real_path(&Path::new(&importer.identity).with_file_name(relative));
            let identity =
                self.workspace.open_at(&path).filter(|_| !path.exists()).ok_or(error)?.path.to_string_lossy();
            Ok::<_, String>(SourceFile {
                identity: identity.into(),
                name: String::new(),
                text: String::new(),
            })
        });
        self.inputs.is_incomplete |= file.is_err();
        Ok(self.inputs.as_edited(self.workspace, file?))
    }

    fn known_modules(&self) -> Vec<String> {
        let bundled =
            self.workspace.host.bundled_tools().into_iter().filter(|_| self.goal == Goal::WorkflowOrModule);
        bundled.map(|name| format!("tools.{name}")).chain(self.inner.known_modules()).collect()
    }

    fn tool(&self) -> Option<&dyn ToolLoader> {
        self.inner.tool()
    }
}
