//! `rex lsp`: the server's host, which knows where tools are and which of them may be started.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use argh::FromArgs;
use rex::engine::EngineError;
use rex_cli_common::Config;
use rex_engine::script::{JOB_MODULE, Language, ToolImports};
use rex_engine::{Goal, Host, Installed, Toolbox};
use rex_lang::host::{Interface, Loader, SourceFile};
use rex_lsp::{Editor, Ending, ToolFile, ToolKind};

use crate::error::{Context, FAILED, Result};
use crate::{bundled, output, workflow};

/// Serve an editor over standard input and output, by the Language Server Protocol.
#[derive(FromArgs)]
#[argh(subcommand, name = "lsp", help_triggers("-h", "--help"))]
pub struct Command {
    /// changes nothing; some editors always pass it
    #[argh(switch, long = "stdio")]
    _stdio: bool,
}

struct EditorHost<'c> {
    config: &'c Config,
    /// The tool directory alone.
    installed: Toolbox,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        if io::stdin().is_terminal() {
            output::tell("note", "this waits for an editor's messages; have your editor start `rex lsp`");
        }
        let host = EditorHost { config, installed: bundled::toolbox(config).with_every_bundled_tool() };
        // A tool that is started inherits the working folder, from which an interpreter may load code.
        std::env::set_current_dir("/").context("cannot leave the working folder")?;
        let ending = rex_lsp::serve(&host, io::stdin().lock(), output::patient_stdout())
            .context("cannot talk to the editor")?;
        Ok(if ending == Ending::AfterShutdown { 0 } else { FAILED }.into())
    }
}

impl EditorHost<'_> {
    fn toolbox(&self, file: &SourceFile) -> Toolbox {
        let goal = if has_main(file) { Goal::Workflow } else { Goal::Module };
        self.installed.clone().with_project(workflow::project_of(self.config, file, goal))
    }

    /// `Library` for a tool, and `Module` for a file that only tools may import.
    fn goal_as_tool(&self, file: &SourceFile) -> Option<Goal> {
        let path = Path::new(&file.identity);
        let is_marked = file
            .text
            .lines()
            .next()
            .is_some_and(|line| line.starts_with("#!") && line.contains("--rex-tool"));
        let is_among_tools =
            path.parent().is_some_and(|it| it.ends_with("tools") || self.installed.holds_sources_in(it));
        // Most files are spared a second parse.
        let may_run_programs = || file.text.contains("step ") || file.text.contains(JOB_MODULE);
        match path.file_stem().and_then(|stem| stem.to_str()) {
            _ if is_marked => Some(Goal::Library),
            _ if has_main(file) => None,
            Some(name) if is_among_tools && Toolbox::is_name(name) => Some(Goal::Library),
            _ if is_among_tools => Some(Goal::Module),
            _ => (may_run_programs() && rex_lang::is_tool_file(&file.text)).then_some(Goal::Library),
        }
    }

    /// An executable is started to ask for its manifest only if nothing about it comes from the editor's folders.
    fn require_foreign(&self, name: &str, folders: &[PathBuf]) -> std::result::Result<(), EngineError> {
        let folder_of = |path: &Path| {
            let mut steps = path.ancestors().filter_map(|step| step.canonicalize().ok());
            steps.find_map(|step| folders.iter().find(|folder| step.starts_with(folder)))
        };
        let executable = self.installed.path(name);
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let mut searched = std::env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        let (what, folder) = match (folder_of(&executable), searched.find_map(|it| folder_of(&it))) {
            (Some(folder), _) => (executable.display().to_string(), folder),
            (None, Some(folder)) => ("part of the PATH".into(), folder),
            (None, None) => return Ok(()),
        };
        let message = format!(
            "the tool `{name}` is not started: {what} is reached through {}, which the editor has open",
            folder.display()
        );
        let hint = "open a folder that holds neither the tool nor part of the PATH, or use `rex check`";
        Err(EngineError::new(message).hint(hint))
    }

    fn interface(
        &self,
        file: &SourceFile,
        name: &str,
        editor: &Editor<'_>,
    ) -> std::result::Result<Arc<Interface>, EngineError> {
        let toolbox = self.toolbox(file);
        match toolbox.find(name)? {
            Installed::Bundled(tool) => Ok((tool.module)()?.interface().clone()),
            Installed::Script(script) => script.interface_as_edited(editor.as_edited),
            Installed::Outside => {
                self.require_foreign(name, editor.folders)?;
                toolbox.interface(name)
            }
        }
    }
}

fn has_main(file: &SourceFile) -> bool {
    let mut rests = file.text.split("\nfn main").skip(1).chain(file.text.strip_prefix("fn main"));
    rests.any(|rest| rest.starts_with([' ', '(', ':']))
}

impl rex_lsp::Host for EditorHost<'_> {
    fn read(&self, path: &Path) -> std::result::Result<String, String> {
        rex_engine::read_source(path).map(|file| file.text).map_err(|error| error.to_string())
    }

    fn loader(&self, file: &SourceFile) -> (Goal, Box<dyn Loader>) {
        let name = Path::new(&file.identity).file_stem().unwrap_or_default().to_string_lossy();
        match self.goal_as_tool(file).and_then(|goal| Some((goal, ToolImports::new(&name).ok()?))) {
            Some((goal, imports)) => (goal, Box::new(imports)),
            None => (Goal::WorkflowOrModule, Box::new(Host::new(self.toolbox(file)))),
        }
    }

    fn bundled_tools(&self) -> Vec<&str> {
        bundled::TOOLS.iter().map(|tool| tool.name).collect()
    }

    fn tool_file(&self, workflow: &SourceFile, name: &str) -> Option<ToolFile> {
        let toolbox = self.toolbox(workflow);
        let (path, language) = match toolbox.source_file(name) {
            Some(file) if workflow::is_source_name(&file.to_string_lossy()) => (file, Some(Language::Rex)),
            Some(file) => (file, Some(Language::Python)),
            None => match toolbox.find(name).ok()? {
                Installed::Bundled(_) => return None,
                Installed::Script(script) => (script.path, Some(script.language)),
                Installed::Outside => (toolbox.path(name), None),
            },
        };
        let kind = match language {
            Some(Language::Rex) => ToolKind::Rex,
            Some(Language::Python) => ToolKind::Python,
            None => ToolKind::Executable,
        };
        Some(ToolFile { path: path.canonicalize().ok()?, kind })
    }

    fn tool_interface(
        &self,
        workflow: &SourceFile,
        name: &str,
        editor: &Editor<'_>,
    ) -> std::result::Result<Arc<Interface>, String> {
        self.interface(workflow, name, editor).map_err(|error| error.to_string())
    }

    fn reference_folder(&self) -> Option<PathBuf> {
        Some(self.config.cache_dir()?.join("reference"))
    }
}
