//! Tools that are source text, of Python or of Rex.
//!
//! They are read from a folder as they are, or installed as one file. The first line of that is `#!REX --python-tool` or `#!REX --rex-tool`, with `=IMAGE_ID` after it if the tool
//! has an image of its own choosing. So the file is an executable like any other tool, and a host that
//! knows the line needs no second process for it.

mod folder;
mod image;
mod python;
mod recipe;
mod secrets;
mod staging;
pub(crate) mod step;
mod wrapper;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_job::{ImageId, Policy};
use rex_lang::host::{AsEdited, Interface, SourceFile};

use crate::source::{LARGEST_SOURCE, read_text};
use crate::{Link, Project, Run, ToolSetup};
use rex::engine::EngineError;
pub use wrapper::{JOB_MODULE, ToolImports, job_module};

/// Linux reads no more of a `#!` line.
const LONGEST_FIRST_LINE: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Rex,
}

impl Language {
    /// The language that an argument such as `--python-tool=ID` asks for, and the rest of that argument.
    pub fn of_marker(argument: &str) -> Option<(Self, &str)> {
        let (marker, image) = argument.trim_end().split_once('=').unwrap_or((argument.trim_end(), ""));
        [Self::Python, Self::Rex]
            .into_iter()
            .find(|it| it.marker() == marker)
            .map(|language| (language, image))
    }

    fn marker(self) -> &'static str {
        match self {
            Self::Python => "--python-tool",
            Self::Rex => "--rex-tool",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Script {
    /// The `NAME` of `tools.NAME`.
    pub name: String,
    pub language: Language,
    pub image: Option<ImageId>,
    /// What messages call the file.
    pub file: String,
    /// Where the file really is, with its links followed.
    pub path: PathBuf,
    /// The folder of a Python package, whose `__init__.py` is the file.
    pub package: Option<PathBuf>,
    /// The project that it came with. Such a tool needs trust, and gets no image or policy by its name.
    pub project: Option<Box<Project>>,
    /// All but the `#!` line.
    pub source: String,
    /// The lines of the file that come before `source`.
    skipped: usize,
}

impl Script {
    /// Source that is not yet installed.
    pub fn new(name: &str, language: Language, file: String, source: String) -> Self {
        let path = Path::new(&file).canonicalize().unwrap_or_else(|_| file.clone().into());
        Self {
            name: name.into(),
            language,
            image: None,
            file,
            path,
            package: None,
            project: None,
            source,
            skipped: 0,
        }
    }

    /// The tool in a file, or `None` if the file is of any other kind. Nothing is run.
    pub fn read(name: &str, path: &Path) -> Result<Option<Self>, EngineError> {
        let mut head = vec![];
        // An executable that may be run but not read is no script.
        let _ = File::open(path).and_then(|file| file.take(8192).read_to_end(&mut head));
        let head = String::from_utf8_lossy(&head);
        let first = head.trim_start_matches('\u{feff}').lines().next().filter(|line| line.starts_with("#!"));
        let Some((language, image)) =
            first.and_then(|line| Language::of_marker(line.split_whitespace().last()?))
        else {
            return Ok(None);
        };
        let image = (!image.is_empty()).then(|| image.parse()).transpose()?;
        let source = read_text(path, LARGEST_SOURCE)?.split_once('\n').map_or("", |(_, rest)| rest).into();
        Ok(Some(Self { image, skipped: 1, ..Self::new(name, language, path.display().to_string(), source) }))
    }

    /// The whole executable, given the `rex` that is to interpret it.
    pub fn text(&self, rex: &Path) -> String {
        let image = self.image.as_ref().map_or(String::new(), |image| format!("={image}"));
        let (rex, marker) = (rex.to_string_lossy(), self.language.marker());
        let interpreter = match rex.contains(char::is_whitespace) {
            true => format!("/usr/bin/env -S '{}'", rex.replace('\\', r"\\").replace('\'', r"\'")),
            false => rex.to_string(),
        };
        let mut line = format!("#!{interpreter} {marker}{image}");
        if line.len() > LONGEST_FIRST_LINE || line.contains('\n') {
            line = format!("#!/usr/bin/env -S rex {marker}{image}");
        }
        format!("{line}\n{}", self.source)
    }

    /// Checks the source, and gives its functions.
    pub fn link(&self) -> Result<Link, EngineError> {
        self.recipe()?;
        let script = self.clone();
        let setup = move |run: &Run| script.setup(run);
        match self.language {
            Language::Python => Ok(Link::module(python::module(self)?, setup)),
            Language::Rex => wrapper::link(self, setup),
        }
    }

    /// What a workflow would import, if each file had the text that `as_edited` gives it. Nothing is run.
    pub fn interface_as_edited(&self, as_edited: AsEdited<'_>) -> Result<Arc<Interface>, EngineError> {
        let script = Self { source: as_edited(self.source_file()).text, skipped: 0, ..self.clone() };
        script.recipe()?;
        match self.language {
            Language::Python => Ok(python::module(&script)?.interface().clone()),
            Language::Rex => wrapper::interface(&script, as_edited).map(Arc::new),
        }
    }

    fn source_file(&self) -> SourceFile {
        // A blank line stands for the `#!` line, so that line numbers are the file's.
        let text = "\n".repeat(self.skipped) + &self.source;
        SourceFile { identity: self.path.to_string_lossy().into(), name: self.file.clone(), text }
    }

    /// Refuses a tool that is not trusted. It blocks.
    pub fn setup(&self, run: &Run) -> Result<ToolSetup, EngineError> {
        if let Some(project) = &self.project {
            project.require_trust()?;
            run.note_project(&self.name, project);
        }
        Ok(ToolSetup { image: self.find_image(run)?.into(), policy: Policy::tool_default().into() })
    }
}
