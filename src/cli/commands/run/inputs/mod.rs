//! The arguments of `main`, from `--inputs` and `--input`.

mod flag;
mod form;
mod listed;
mod sheet;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use rex::engine::EngineError;
use rex::modules::std::file::File;
use rex_engine::{Run, read_text};
use rex_lang::did_you_mean;
use rex_lang::host::{Adts, Data, Field, Type, json};

pub use self::form::{Form, flag};
use self::listed::Listed;
use super::redact;
use crate::error::{Error, Result};
use crate::progress::Progress;

const LARGEST_FILE: u64 = 1 << 30;

pub struct Inputs<'a> {
    pub program: &'a rex_lang::Program,
    pub params: &'a [Field],
    pub adts: &'a Adts,
    pub run: &'a Run,
    pub progress: &'a Progress,
    pub follow_links: bool,
    /// From `--input-root`.
    pub roots: &'a [PathBuf],
    pub listed: RefCell<Listed>,
    /// The files and folders that the arguments came from.
    pub read: RefCell<Vec<PathBuf>>,
}

impl Inputs<'_> {
    /// A flag wins over the file.
    pub fn gather(&self, file: Option<&Path>, flags: &[String]) -> Result<Vec<Data>> {
        let mut values =
            file.map_or_else(|| Ok(vec![None; self.params.len()]), |file| self.read_file(file))?;
        let given = self.group(flags)?;
        if let Some(file) = file {
            let origin = self.origin(Some(file).filter(|file| *file != "-"))?;
            for ((value, Field { name, ty, .. }), texts) in values.iter_mut().zip(self.params).zip(&given) {
                if let (Some(value), []) = (value, &texts[..]) {
                    self.note_paths(value, ty, &origin, |place| {
                        format!("{}, at `{}`", file.display(), within(name, place))
                    });
                }
            }
        }
        for (value, param) in values.iter_mut().zip(self.params) {
            if value.is_none() {
                *value = self.program.default_input(&param.name).cloned();
            }
            if value.is_none() && matches!(param.ty, Type::Option(_)) {
                *value = Some(Data::Option(None));
            }
        }
        let is_missing = |index: &usize| values[*index].is_none() && given[*index].is_empty();
        let missing: Vec<_> = (0..values.len()).filter(is_missing).map(|index| &self.params[index]).collect();
        if !missing.is_empty() {
            return Err(self.missing(&missing));
        }
        for (value, texts) in values.iter().zip(&given) {
            if let (Some(value), []) = (value, &texts[..]) {
                self.run.note_typed_hashes(value);
            }
        }
        // Imports come last, so that a slip in a plain value is not found after a long one.
        let imports = |index: &usize| {
            Form::of(&self.params[*index].ty, self.adts) == Form::Path
                && given[*index].iter().any(|text| text.starts_with('@'))
        };
        let (slow, quick): (Vec<_>, Vec<_>) =
            (0..values.len()).filter(|index| !given[*index].is_empty()).partition(imports);
        let mut arguments = Vec::new();
        for indexes in [quick, slow] {
            for index in indexes {
                let Field { name, ty, .. } = &self.params[index];
                let argument = self.argument(name, &given[index], ty);
                arguments.push((index, argument.map_err(|error| error.about(format!("--input {name}")))?));
            }
            self.check_listed()?;
        }
        for (index, argument) in arguments {
            values[index] = Some(self.finish(argument)?);
        }
        let mut values: Vec<_> = values.into_iter().flatten().collect();
        self.import_listed(&mut values)?;
        Ok(values)
    }

    fn read_file(&self, file: &Path) -> Result<Vec<Option<Data>>> {
        let text = read_text(if file == "-" { Path::new("/dev/stdin") } else { file }, LARGEST_FILE);
        let text = text.map_err(Error::rejecting)?;
        let text = if text.trim() == "null" { "{}" } else { &text };
        json::decode_inputs(text, self.params, self.adts).map_err(|error| {
            let (line, column) = error.position.unwrap_or((1, 1));
            Error::rejected(format!("{}\n --> {}:{line}:{column}", redact::describe(error), file.display()))
        })
    }

    /// The values that the flags give for each parameter.
    fn group<'f>(&self, flags: &'f [String]) -> Result<Vec<Vec<&'f str>>> {
        let mut given = vec![vec![]; self.params.len()];
        for (flag, number) in flags.iter().zip(1..) {
            let malformed = || {
                Error::rejected(format!(
                    "--input takes NAME=VALUE or NAME=@PATH, and --input number {number} has no `=`"
                ))
            };
            let (name, value) = flag.split_once('=').ok_or_else(malformed)?;
            let Some(index) = self.params.iter().position(|param| *param.name == *name) else {
                let names: Vec<_> = self.params.iter().map(|param| &*param.name).collect();
                let listed = (!names.is_empty()).then(|| format!("its inputs are {}", names.join(", ")));
                let hint = did_you_mean(name, names).or(listed);
                // In `token:c2VjcmV0==`, what comes before the first `=` holds the value.
                let word = name
                    .split(|it: char| !it.is_alphanumeric() && !"_-".contains(it))
                    .next()
                    .unwrap_or_default();
                let more = if word.len() < name.len() { "..." } else { "" };
                return Err(Error::rejected(format!("the workflow has no input `{word}{more}`")).hint(hint));
            };
            given[index].push(value);
        }
        Ok(given)
    }

    fn missing(&self, params: &[&Field]) -> Error {
        let described: Vec<_> =
            params.iter().map(|param| format!("`{}` ({})", param.name, param.ty)).collect();
        let flags = params.iter().map(|param| flag(param, self.adts));
        Error::rejected(format!("missing input: {}", described.join(", ")))
            .hint(format!("add {}, or give a JSON file with --inputs", flags.collect::<Vec<_>>().join(" ")))
    }
}

/// A place in an input, with the input's name before it.
fn within(name: &str, place: &str) -> String {
    let dot = if place.is_empty() || place.starts_with('[') { "" } else { "." };
    format!("{name}{dot}{place}")
}

/// The name of the `File` at a path. A link gives its own name, and `.` that of the folder.
fn name_of(path: &Path) -> std::result::Result<String, EngineError> {
    let real = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
    let name = real.as_deref().unwrap_or(path).file_name().unwrap_or_default();
    let name = name.to_str().ok_or_else(|| EngineError::new(format!("the name {name:?} is not UTF-8")))?;
    File::check_name(name).map(|()| name.into())
}

/// Shells leave a `~` alone after `=@`.
fn expand_home(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}
