//! The tool directory and a project's `tools/`: what is there, and how each file is called.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_job::OciImage;
use rex_lang::did_you_mean;
use rex_lang::host::Interface;

use crate::link::Link;
use crate::{Project, Script, ToolSetup, proxy};
use rex::engine::EngineError;
use rex::workflow::Tool;

const PREFIX: &str = "rex-tool-";

#[derive(Clone)]
pub struct Toolbox {
    pub directory: PathBuf,
    bundled: &'static [Tool],
    /// Whether source files in the directory are tools.
    has_sources: bool,
    /// Whether a bundled tool is found without its link.
    has_every_bundled: bool,
    project: Option<Project>,
}

/// What a file in the tool directory is.
pub enum Installed {
    /// The running executable, which holds this tool.
    Bundled(&'static Tool),
    /// Source text of Python or Rex, which runs in this process.
    Script(Script),
    /// Any other executable, which is called through `manifest` and `execute`.
    Outside,
}

impl Toolbox {
    /// `bundled` are the tools inside this executable. One is called in-process when its file is this executable.
    pub fn new(directory: &Path, bundled: &'static [Tool]) -> Self {
        // With a folder in its path, starting a tool never searches `PATH`.
        let directory = std::path::absolute(directory).unwrap_or_else(|_| Path::new(".").join(directory));
        let directory = directory.components().collect();
        Self { directory, bundled, has_sources: false, has_every_bundled: false, project: None }
    }

    /// Also takes `NAME.rex`, `NAME.py` and the package `NAME/` in the directory as tools, and trusts them.
    #[must_use]
    pub fn with_sources(self) -> Self {
        Self { has_sources: true, ..self }
    }

    /// As it will be once `rex setup` has linked the bundled tools.
    #[must_use]
    pub fn with_every_bundled_tool(self) -> Self {
        Self { has_every_bundled: true, ..self }
    }

    /// Adds a project's tools, unless the user has named that same folder as the tool directory.
    #[must_use]
    pub fn with_project(self, project: Option<Project>) -> Self {
        Self { project: project.filter(|project| !self.holds_sources_in(&project.folder)), ..self }
    }

    /// Whether `folder` is the tool directory, and source files there are tools.
    pub fn holds_sources_in(&self, folder: &Path) -> bool {
        self.has_sources
            && folder.canonicalize().is_ok_and(|real| self.directory.canonicalize().ok() == Some(real))
    }

    pub fn project(&self) -> Option<&Project> {
        self.project.as_ref()
    }

    /// A name must do for a module, an image and an environment variable.
    pub fn is_name(name: &str) -> bool {
        let is_word = name.starts_with(|it: char| it.is_ascii_lowercase()) && !name.contains('-');
        is_word && OciImage::check_name(name).is_ok() && !rex_lang::is_reserved(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{PREFIX}{name}"))
    }

    /// The installed tools and the project's, in order. None of them is opened.
    pub fn names(&self) -> Result<Vec<String>, EngineError> {
        let mut names = names_in(&self.directory, |entry| match Self::name_of(entry) {
            Some(name) => (!name.contains('.')).then_some(name),
            None => Script::name_of(entry).filter(|_| self.has_sources),
        })?;
        names.extend(self.project_names()?);
        Ok(names.into_iter().collect())
    }

    pub fn project_names(&self) -> Result<Vec<String>, EngineError> {
        let Some(project) = &self.project else { return Ok(vec![]) };
        Ok(names_in(&project.folder, Script::name_of)?.into_iter().collect())
    }

    /// Whether any file is the tool `name`, be it good or not.
    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists() || self.source_file(name).is_some()
    }

    /// The file of a tool that is kept as source.
    pub fn source_file(&self, name: &str) -> Option<PathBuf> {
        self.source_folders()
            .flat_map(|(folder, _)| Script::files_in(folder, name))
            .map(|(file, _)| file)
            .next()
    }

    fn source_folders(&self) -> impl Iterator<Item = (&Path, Option<&Project>)> {
        let own = self.has_sources.then_some((&*self.directory, None));
        own.into_iter().chain(self.project.iter().map(|project| (&*project.folder, Some(project))))
    }

    /// Refuses a directory in which anyone could put a program for rex to run.
    pub fn check_directory(&self) -> Result<(), EngineError> {
        refuse_if_public(&self.directory)
    }

    /// Finds a tool and checks that no stranger can have changed it, without starting it.
    pub fn find(&self, name: &str) -> Result<Installed, EngineError> {
        let (executable, bundled) = (self.find_executable(name)?, self.bundled_tool(name));
        let mut source: Option<Script> = None;
        for (folder, project) in self.source_folders() {
            let Some(mut script) = Script::in_folder(folder, name)? else { continue };
            // A copy that was installed from this very text is the same tool.
            if matches!(&executable, Some(Installed::Script(copy)) if copy.source == script.source) {
                continue;
            }
            let taken = |holder: &str, hint: String| {
                EngineError::new(format!("{} may not take the name of {holder}", script.file)).hint(hint)
            };
            if project.is_some() && bundled.is_some() {
                return Err(taken("a bundled tool", "rename it".into()));
            }
            if executable.is_some() {
                let holder = format!("the installed tool {}", self.path(name).display());
                return Err(taken(&holder, format!("rename it, or run `rex tools remove {name}`")));
            }
            if let Some(other) = &source {
                return Err(taken(&format!("the installed tool {}", other.file), "rename it".into()));
            }
            refuse_if_changeable(folder, Path::new(&script.file))?;
            script.project = project.cloned().map(Box::new);
            source = Some(script);
        }
        let unlinked = bundled.filter(|_| self.has_every_bundled).map(Installed::Bundled);
        executable.or(source.map(Installed::Script)).or(unlinked).ok_or_else(|| self.missing(name))
    }

    fn bundled_tool(&self, name: &str) -> Option<&'static Tool> {
        self.bundled.iter().find(|tool| tool.name == name)
    }

    fn find_executable(&self, name: &str) -> Result<Option<Installed>, EngineError> {
        let path = self.path(name);
        let metadata = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            metadata => metadata.map_err(cannot_read(&path))?,
        };
        refuse_if_changeable(&self.directory, &path)?;
        if !metadata.is_file() || metadata.mode() & 0o111 == 0 {
            let error = EngineError::new(format!("{} is not an executable file", path.display()));
            return Err(if metadata.is_file() {
                error.hint(format!("run `chmod +x {}`", path.display()))
            } else {
                error
            });
        }
        let is_this = |own: Metadata| (own.dev(), own.ino()) == (metadata.dev(), metadata.ino());
        Ok(Some(match self.bundled_tool(name) {
            Some(tool) if fs::metadata("/proc/self/exe").is_ok_and(is_this) => Installed::Bundled(tool),
            _ => Script::read(name, &path)?.map_or(Installed::Outside, Installed::Script),
        }))
    }

    /// The `NAME` of a file called `rex-tool-NAME`.
    pub fn name_of(path: &Path) -> Option<&str> {
        path.file_name()?.to_str()?.strip_prefix(PREFIX)
    }

    /// What a workflow would import. An outside tool is started, to ask it.
    pub fn interface(&self, name: &str) -> Result<Arc<Interface>, EngineError> {
        Ok(self.link(name)?.interface)
    }

    /// The tool, ready to be connected to any number of runs.
    pub fn link(&self, name: &str) -> Result<Link, EngineError> {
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
        let hint = match (&self.project, self.bundled_tool(name), did_you_mean(name, known)) {
            (Some(project), Some(_), _) if project.has_workflow() => {
                format!("run `rex setup {name}`, or `{}` for all that it needs", project.setup_command())
            }
            (_, Some(_), _) => format!("run `rex setup {name}`"),
            (.., Some(hint)) => hint,
            (Some(project), ..) => {
                let folder = project.folder.display();
                format!(
                    "write it as {folder}/{name}.rex or {folder}/{name}.py; only source files count there"
                )
            }
            (None, ..) => format!(
                "write it as tools/{name}.rex or tools/{name}.py beside the workflow, install it with \
                 `rex tools install FILE`, or name its folder with --tool-dir"
            ),
        };
        EngineError::new(format!("the tool `{name}` is not installed: there is no {}", path.display()))
            .hint(hint)
    }
}

fn names_in(folder: &Path, name_of: impl Fn(&Path) -> Option<&str>) -> Result<BTreeSet<String>, EngineError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        entries => entries.map_err(cannot_read(folder))?,
    };
    Ok(entries.flatten().filter_map(|entry| name_of(&entry.path()).map(String::from)).collect())
}

/// Refuses a tool in `folder` that anyone could replace.
fn refuse_if_changeable(folder: &Path, tool: &Path) -> Result<(), EngineError> {
    refuse_if_public(folder)?;
    refuse_if_public(tool)?;
    // Where a link leads, the sticky bit is enough: the file is there, and only its owner can replace it.
    let home = tool.canonicalize().map_err(cannot_read(tool))?.with_file_name("");
    if fs::metadata(&home).is_ok_and(|home| home.mode() & 0o1000 == 0) {
        refuse_if_public(&home)?;
    }
    Ok(())
}

pub(crate) fn refuse_if_public(path: &Path) -> Result<(), EngineError> {
    let metadata = fs::metadata(path).map_err(cannot_read(path))?;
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

pub(crate) fn cannot_read(path: &Path) -> impl Fn(std::io::Error) -> EngineError {
    move |error| EngineError::new(format!("cannot read {}: {error}", path.display()))
}
