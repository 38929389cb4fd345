//! All that a job is given, apart from its image, its limits and its secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Deref;

use rex_store::{EntryKind, Hash};
use serde::{Deserialize, Serialize};

use crate::policy::is_variable_name;
use crate::{JobFailure, Result, Status};

/// A job whose parts have been checked. There is no other way to make one, so all who hold one may rely on it.
/// It is also the form in which a job travels between processes, and is checked again on arrival.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "JobParts")]
pub struct JobSpec(JobParts);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobParts {
    /// The program and its arguments. With a script, these are what messages call it, and its `$1` and so on.
    pub command: Vec<Argument>,
    /// Run by bash with `-euo pipefail`, or by `sh -eu` in an image without bash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// Variables that are no secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
}

/// An argument, which shows `<secret>` in the place of each secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Argument {
    Plain(String),
    /// The job's next secret goes between each text and the one after it.
    Secret {
        around_secrets: Vec<String>,
    },
}

/// A stored object, which appears at `/bundle/inputs/NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// A relative path.
    pub name: String,
    #[serde(with = "rex_store::hex")]
    pub hash: Hash,
    pub kind: EntryKind,
}

/// Something that the program writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub name: String,
    pub kind: OutputKind,
    /// Its path in the working folder, or its pattern there. Without one it is `/tmp/outputs/NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// One file: one hash, or none if the program did not write it.
    Single,
    /// A folder of files: a hash for each, ordered by name with numbers compared by value.
    Numbered,
    /// A folder: the hash of one tree, which may be empty.
    Tree,
    /// The program's standard output as one file, bounded by scratch and not by the stream limit.
    Stdout,
    /// A file or a folder, whichever the program makes at the path: one hash, or none.
    Any,
    /// All that a pattern matches in the working folder: the hash of one tree, with each match at its path.
    Glob,
}

impl Output {
    pub fn new(name: impl Into<String>, kind: OutputKind) -> Self {
        Self { name: name.into(), kind, path: None }
    }
}

impl TryFrom<JobParts> for JobSpec {
    type Error = JobFailure;

    fn try_from(parts: JobParts) -> Result<Self> {
        parts.check().map_err(|fault| Status::InvalidInput.because(fault))?;
        Ok(Self(parts))
    }
}

impl Deref for JobSpec {
    type Target = JobParts;

    fn deref(&self) -> &JobParts {
        &self.0
    }
}

impl JobSpec {
    /// What messages call the program.
    pub fn program(&self) -> &Argument {
        &self.command[0]
    }

    /// The command as the program receives it.
    pub fn revealed_command(&self, secrets: &[String]) -> Vec<String> {
        let mut secrets = secrets.iter().map(String::as_str);
        let reveal = |argument: &Argument| match argument {
            Argument::Plain(text) => text.clone(),
            Argument::Secret { around_secrets } => (around_secrets.iter().cloned())
                .reduce(|joined, text| joined + secrets.next().unwrap_or_default() + &text)
                .unwrap_or_default(),
        };
        self.command.iter().map(reveal).collect()
    }
}

impl JobParts {
    fn check(&self) -> Result<(), String> {
        if self.command.first().is_none_or(|program| program.to_string().is_empty()) {
            return Err("the job has no program".into());
        }
        let arguments = self.command.iter().flat_map(Argument::texts);
        let mut texts = arguments.chain(self.variables.values());
        if let Some(reason) = texts.find_map(|text| unpassable(text)) {
            return Err(reason.into());
        }
        if let Some(name) = self.variables.keys().find(|name| !is_variable_name(name)) {
            return Err(format!("{name:?} is not a variable's name"));
        }
        self.check_inputs()?;
        self.check_outputs()
    }

    fn check_inputs(&self) -> Result<(), String> {
        let mut names = BTreeSet::new();
        for Input { name, .. } in &self.inputs {
            if !is_relative_path(name) {
                return Err(format!("the input {name:?} is not a plain file name, or a path of such names"));
            }
            if !names.insert(name.as_str()) {
                return Err(format!("two inputs are named {name:?}"));
            }
        }
        for name in &names {
            let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
            if let Some(folder) = folders.find(|folder| names.contains(folder)) {
                return Err(format!("the input {name:?} lies inside the input {folder:?}"));
            }
        }
        Ok(())
    }

    fn check_outputs(&self) -> Result<(), String> {
        if self.outputs.iter().filter(|output| output.kind == OutputKind::Stdout).count() > 1 {
            return Err("two outputs ask for standard output".into());
        }
        let mut names = BTreeSet::new();
        for Output { name, kind, path } in &self.outputs {
            if !is_file_name(name) {
                return Err(format!("the output {name:?} is not a plain file name"));
            }
            if !names.insert(name) {
                return Err(format!("two outputs are named {name:?}"));
            }
            match path {
                Some(path) if !is_relative_path(path) => {
                    return Err(format!("the output {name:?} is at {path:?}, outside the working folder"));
                }
                None if *kind == OutputKind::Glob => {
                    return Err(format!("the output {name:?} has no pattern"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Argument {
    fn texts(&self) -> &[String] {
        match self {
            Self::Plain(text) => std::slice::from_ref(text),
            Self::Secret { around_secrets } => around_secrets,
        }
    }
}

impl<T: Into<String>> From<T> for Argument {
    fn from(text: T) -> Self {
        Self::Plain(text.into())
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.texts().join("<secret>"))
    }
}

/// Why no program can be given `argument`, if that is so.
pub fn unpassable(argument: &str) -> Option<&'static str> {
    /// Linux's `MAX_ARG_STRLEN`, less the final NUL.
    const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;
    if argument.contains('\0') {
        return Some("an argument holds a NUL character, which no program can receive");
    }
    (argument.len() > LONGEST_ARGUMENT).then_some("an argument is longer than the 128 KiB that Linux allows")
}

/// Whether `name` is exactly one step down from a folder.
pub fn is_file_name(name: &str) -> bool {
    rex_store::check_name(name).is_ok() && name.len() <= 255
}

fn is_relative_path(path: &str) -> bool {
    path.split('/').all(is_file_name)
}
