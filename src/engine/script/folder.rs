//! Tools that are kept as source in a folder: `NAME.rex`, `NAME.py` and the Python package `NAME/`.

use std::path::{Path, PathBuf};

use rex::engine::EngineError;

use super::{Language, Script};
use crate::Toolbox;
use crate::source::{LARGEST_SOURCE, read_text, require_source_file};

/// What follows a tool's name in the path of its source.
const FORMS: [(&str, Language); 3] =
    [(".rex", Language::Rex), (".py", Language::Python), ("/__init__.py", Language::Python)];

impl Script {
    /// The files in `folder` that would be the tool `name`. None of them is opened.
    pub(crate) fn files_in(folder: &Path, name: &str) -> Vec<(PathBuf, Language)> {
        let files = FORMS.into_iter().map(|(end, language)| (folder.join(format!("{name}{end}")), language));
        files.filter(|(file, _)| Toolbox::is_name(name) && file.symlink_metadata().is_ok()).collect()
    }

    /// The name of the tool that an entry of a folder is, if it is one.
    pub(crate) fn name_of(entry: &Path) -> Option<&str> {
        let name = entry.file_stem()?.to_str()?;
        (!Self::files_in(entry.parent()?, name).is_empty()).then_some(name)
    }

    /// The tool `name` in `folder`, if it is there. Nothing is run.
    pub(crate) fn in_folder(folder: &Path, name: &str) -> Result<Option<Self>, EngineError> {
        let (file, language) = match &Self::files_in(folder, name)[..] {
            [] => return Ok(None),
            [only] => only.clone(),
            [(first, _), (second, _), ..] => {
                let (first, second) = (first.display(), second.display());
                return Err(EngineError::new(format!("{first} and {second} are both the tool `{name}`"))
                    .hint("rename one of them; a file whose name begins with `_` is no tool"));
            }
        };
        require_source_file(&file)?;
        let mut script = match Self::read(name, &file)? {
            Some(marked) if marked.language == language => marked,
            _ => Self::new(name, language, file.display().to_string(), read_text(&file, LARGEST_SOURCE)?),
        };
        script.package = file.ends_with("__init__.py").then(|| folder.join(name));
        Ok(Some(script))
    }
}
