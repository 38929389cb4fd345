//! How the checker asks its host for modules.

use std::sync::Arc;

use super::Interface;

/// Finds imported modules. An `Err` is shown at the import, and may end in a line `help: ...`.
pub trait Loader {
    /// The module with an ID such as `std.storage` or `tools.qpdf`, or `None` if there is none.
    /// Modules that are written in Rex and built in, such as `std.list`, are not asked for.
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String>;

    /// The file that `import ./lib/stats;` means, given the importing file and `./lib/stats.rex`.
    fn file(&mut self, importer: &SourceFile, relative: &str) -> Result<SourceFile, String>;

    /// The IDs to choose from when an import is misspelt. Asked for only after a failure.
    fn known_modules(&self) -> Vec<String>;

    /// Only a host that is compiling a tool has one, so only there can a `step` stand.
    fn tool(&self) -> Option<&dyn ToolLoader> {
        None
    }
}

/// What the checker asks about the steps of a tool. An `Err` is as a `Loader`'s.
pub trait ToolLoader {
    /// The `NAME` of `tools.NAME`.
    fn name(&self) -> &str;

    /// The path that the host is to be given for `asset "RELATIVE"` in the file `user`.
    fn find_asset(&self, user: &SourceFile, relative: &str) -> Result<String, String>;

    /// Checks a literal that stands for `cpus`, `memory`, `disk` or `time`.
    fn check_request(&self, field: &str, text: &str) -> Result<(), String>;
}

/// Gives a file the text that it has in an editor, saved or not.
pub type AsEdited<'a> = &'a dyn Fn(SourceFile) -> SourceFile;

/// Another loader, with each file as an editor has it.
pub struct EditedLoader<'a> {
    pub saved: &'a mut dyn Loader,
    pub as_edited: AsEdited<'a>,
}

impl Loader for EditedLoader<'_> {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        self.saved.module(id)
    }

    fn file(&mut self, importer: &SourceFile, relative: &str) -> Result<SourceFile, String> {
        self.saved.file(importer, relative).map(self.as_edited)
    }

    fn known_modules(&self) -> Vec<String> {
        self.saved.known_modules()
    }

    fn tool(&self) -> Option<&dyn ToolLoader> {
        self.saved.tool()
    }
}

pub enum ModuleSource {
    /// Functions that the host runs when the machine asks it to.
    Host(Arc<Interface>),
    Rex(SourceFile),
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The same for every way of reaching one file, such as its canonical path.
    pub identity: String,
    /// What messages call the file.
    pub name: String,
    pub text: String,
}
