//! The language server.
//!
//! It has one thread, and answers each message before it reads the next. Nothing is incremental: a file is checked
//! whole whenever it, or anything that it read, has changed. So no answer can come from an old version.

#![forbid(unsafe_code)]

mod features;
mod loading;
mod protocol;
mod server;
mod snapshot;
mod text;
mod transport;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_lang::Goal;
use rex_lang::host::{AsEdited, Interface, Loader, SourceFile};

pub use server::{Ending, serve};
pub use workspace::{is_rex_file, search};

/// What the server needs of the program around it, which knows where tools are and how to read them.
pub trait Host {
    /// A file as the checker would read it.
    fn read(&self, path: &Path) -> Result<String, String>;

    /// What `file` is checked as, and the loader of its imports. That is not asked for a workflow's tools.
    fn loader(&self, file: &SourceFile) -> (Goal, Box<dyn Loader>);

    /// The tools that an editor is offered even before they are set up.
    fn bundled_tools(&self) -> Vec<&str>;

    /// The file that is the tool `name` for `workflow`. A bundled tool has none.
    fn tool_file(&self, workflow: &SourceFile, name: &str) -> Option<ToolFile>;

    /// What `workflow` gets when it imports the tool `name`. An `Err` is as a `Loader`'s.
    fn tool_interface(
        &self,
        workflow: &SourceFile,
        name: &str,
        editor: &Editor<'_>,
    ) -> Result<Arc<Interface>, String>;

    /// Where to write the declarations of modules that have no file, for an editor to show them.
    fn reference_folder(&self) -> Option<PathBuf>;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ToolFile {
    /// With its links followed.
    pub path: PathBuf,
    pub kind: ToolKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ToolKind {
    Rex,
    Python,
    /// It must be started, to learn its interface.
    Executable,
}

/// What the host must know of the editor, to read a tool.
pub struct Editor<'a> {
    /// The real paths of the folders that it has open. Nothing in them may be run.
    pub folders: &'a [PathBuf],
    pub as_edited: AsEdited<'a>,
}
