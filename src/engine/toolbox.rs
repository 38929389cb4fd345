//! The tool directory: what is installed there, and how each file is called.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_lang::did_you_mean;
use rex_lang::host::Interface;

use crate::link::Link;
use crate::{Script, ToolSetup, proxy};
use rex::engine::EngineError;
use rex::workflow::Tool;

const PREFIX: &str = "rex-tool-";

#[derive(Clone)]
pub struct Toolbox {
    pub directory: PathBuf,
    bundled: &'static [Tool],
}

/// What a file in the tool directory is.
pub enum Installed {
    /// The running executable, which holds this tool.
    Bundled(&'static Tool),
    /// One text file of Python or Rex, which runs in this process.
    Script(Script),
    /// Any other executable, which is called through `manifest` and `execute`.
    Outside,
}

impl Toolbox {
    /// `bundled` are the tools inside this executable. One is called in-process when its file is this executable.
    pub fn new(directory: &Path, bundled: &'static [Tool]) -> Self {
        // With a folder in its path, starting a tool never searches `PATH`.
        let directory = std::path::absolute(directory).unwrap_or_else(|_| Path::new(".").join(directory));
        Self { directory: directory.components().collect(), bundled }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{PREFIX}{name}"))
    }

    /// The installed tools, in order. None of them is opened.
    pub fn names(&self) -> Result<Vec<String>, EngineError> {
        let entries = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(vec![]),
            entries => entries.map_err(cannot_read(&self.directory))?,
        };
        let name = |entry: fs::DirEntry| Self::name_of(&entry.path()).map(String::from);
        let mut names: Vec<_> =
            entries.flatten().filter_map(name).filter(|name| !name.contains('.')).collect();
        names.sort();
        Ok(names)
    }

    /// Refuses a directory in which anyone could put a program for rex to run.
    pub fn check_directory(&self) -> Result<(), EngineError> {
        let metadata = fs::metadata(&self.directory).map_err(cannot_read(&self.directory))?;
        refuse_if_public(&self.directory, &metadata)
    }

    /// Finds a tool and checks that it may be trusted, without starting it.
    pub fn find(&self, name: &str) -> Result<Installed, EngineError> {
        let path = self.path(name);
        let metadata = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(self.missing(name)),
            metadata => metadata.map_err(cannot_read(&path))?,
        };
        self.check_directory()?;
        refuse_if_public(&path, &metadata)?;
        // Where a link leads, the sticky bit is enough: the file is there, and only its owner can replace it.
        let home = path.canonicalize().map_err(cannot_read(&path))?.with_file_name("");
        if let Some(metadata) = fs::metadata(&home).ok().filter(|home| home.mode() & 0o1000 == 0) {
            refuse_if_public(&home, &metadata)?;
        }
        if !metadata.is_file() || metadata.mode() & 0o111 == 0 {
            let error = EngineError::new(format!("{} is not an executable file", path.display()));
            return Err(if metadata.is_file() {
                error.hint(format!("run `chmod +x {}`", path.display()))
            } else {
                error
            });
        }
        let is_this = |own: Metadata| (own.dev(), own.ino()) == (metadata.dev(), metadata.ino());
        match self.bundled.iter().find(|tool| tool.name == name) {
            Some(tool) if fs::metadata("/proc/self/exe").is_ok_and(is_this) => Ok(Installed::Bundled(tool)),
            _ => Ok(Script::read(name, &path)?.map_or(Installed::Outside, Installed::Script)),
        }
    }

    /// The `NAME` of a file called `rex-tool-NAME`.
    pub fn name_of(path: &Path) -> Option<&str> {
        path.file_name()?.to_str()?.strip_prefix(PREFIX)
    }

    /// What a workflow would import. An outside tool is started, to ask it.
    pub fn interface(&self, name: &str) -> Result<Arc<Interface>, EngineError> {
        Ok(self.link(name)?.interface)
    }

    pub(crate) fn link(&self, name: &str) -> Result<Link, EngineError> {
        match self.find(name)? {
            Installed::Bundled(tool) => {
                Ok(Link::module((tool.module)()?, |run| ToolSetup::bundled(tool, run.variables())))
            }
            Installed::Script(script) => script.link(),
            Installed::Outside => proxy::link(name, self.path(name)),
        }
    }

    fn missing(&self, name: &str) -> EngineError {
        let path = self.path(name);
        if path.is_symlink() {
            return EngineError::new(format!("{} is a link to nothing", path.display()))
                .hint(format!("run `rex tools remove {name}`, and install it again"));
        }
        let installed = self.names().unwrap_or_default();
        let known = installed.iter().map(String::as_str).chain(self.bundled.iter().map(|tool| tool.name));
        let hint = match self.bundled.iter().any(|tool| tool.name == name) {
            true => format!("run `rex setup {name}`"),
            false => did_you_mean(name, known).unwrap_or_else(|| {
                "install it with `rex tools install FILE`, or name its folder with --tool-dir".into()
            }),
        };
        EngineError::new(format!("the tool `{name}` is not installed: there is no {}", path.display()))
            .hint(hint)
    }
}

fn refuse_if_public(path: &Path, metadata: &Metadata) -> Result<(), EngineError> {
    if metadata.mode() & 0o002 == 0 {
        return Ok(());
    }
    let path = path.display();
    let hint = match metadata.mode() & 0o1000 {
        0 => format!("run `chmod o-w {path}`"),
        _ => "keep tools in a folder of your own, and name it with --tool-dir or REX_TOOL_DIR".into(),
    };
    let reason = "a tool runs with your rights, so anyone could take them";
    Err(EngineError::new(format!("everyone can write to {path}; {reason}")).hint(hint))
}

fn cannot_read(path: &Path) -> impl Fn(std::io::Error) -> EngineError {
    move |error| EngineError::new(format!("cannot read {}: {error}", path.display()))
}
