//! What a tool asks for and what it gets back: programs, arguments, and input and output slots.

use std::collections::BTreeMap;
use std::fmt;

pub use rex_store::EntryKind as InputKind;
use rex_store::{EntryKind, Hash};
use serde::{Deserialize, Serialize};

/// One run of a tool's program. Slots are numbered by their place in `inputs` and `outputs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolExecutionPlan {
    pub program: ToolProgram,
    pub arguments: Vec<ToolArgument>,
    pub inputs: Vec<CasInput>,
    pub outputs: Vec<ExpectedOutput>,
}

impl ToolExecutionPlan {
    /// A plan with no arguments or slots yet.
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: ToolProgram::new(program), arguments: vec![], inputs: vec![], outputs: vec![] }
    }

    pub fn arg(&mut self, argument: impl Into<ToolArgument>) -> &mut Self {
        self.arguments.push(argument.into());
        self
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item: Into<ToolArgument>>) -> &mut Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Adds an input slot and returns its path, to be placed among the arguments.
    #[must_use]
    pub fn input(&mut self, input: CasInput) -> ToolArgument {
        self.inputs.push(input);
        ToolArgument::input(self.inputs.len() - 1)
    }

    /// Adds an output slot and returns its path, to be placed among the arguments.
    pub fn output(&mut self, output: ExpectedOutput) -> ToolArgument {
        self.outputs.push(output);
        ToolArgument::output(self.outputs.len() - 1)
    }
}

/// The trusted command of a tool: a program on the image's `PATH`, and any fixed first arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolProgram(Vec<String>);

impl ToolProgram {
    pub fn new(program: impl Into<String>) -> Self {
        Self(vec![program.into()])
    }

    pub fn from_command(command: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(command.into_iter().map(Into::into).collect())
    }

    pub fn command(&self) -> &[String] {
        &self.0
    }
}

/// One argument of the program, joined from text, slot paths and secrets. No shell reads it.
///
/// `ToolArgument::literal("--file=").then(ToolArgument::input(0)).then("[0]")`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolArgument(pub(crate) Vec<Piece>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Piece {
    Text(String),
    Input(usize),
    Output(usize),
    #[serde(skip)]
    Secret(Secret),
}

impl ToolArgument {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![Piece::Text(text.into())])
    }

    /// The path of an input slot: a read-only file, or a folder for a tree.
    pub fn input(slot: usize) -> Self {
        Self(vec![Piece::Input(slot)])
    }

    /// The path of an output slot: a file to write, or an empty folder for `Numbered` and `Tree`.
    pub fn output(slot: usize) -> Self {
        Self(vec![Piece::Output(slot)])
    }

    /// Text that reaches the program and appears in no plan, record, log or engine argument.
    pub fn secret(text: impl Into<String>) -> Self {
        Self(vec![Piece::Secret(Secret(text.into()))])
    }

    /// This argument with `rest` joined to its end.
    #[must_use]
    pub fn then(mut self, rest: impl Into<Self>) -> Self {
        self.0.extend(rest.into().0);
        self
    }
}

impl From<&str> for ToolArgument {
    fn from(text: &str) -> Self {
        Self::literal(text)
    }
}

impl From<&String> for ToolArgument {
    fn from(text: &String) -> Self {
        Self::literal(text)
    }
}

impl From<String> for ToolArgument {
    fn from(text: String) -> Self {
        Self::literal(text)
    }
}

/// Text that cannot be printed or serialised by accident.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret(pub(crate) String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

/// A stored object that the program reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CasInput {
    #[serde(with = "rex_store::hex")]
    pub hash: Hash,
    /// The end of the file's name, without the dot. May be empty.
    pub extension: String,
    pub kind: InputKind,
}

impl CasInput {
    pub fn blob(hash: Hash, extension: impl Into<String>) -> Self {
        Self { hash, extension: extension.into(), kind: InputKind::Blob }
    }

    pub fn tree(hash: Hash) -> Self {
        Self { hash, extension: String::new(), kind: InputKind::Tree }
    }

    /// Where this input appears as slot number `slot`, for scripts that must spell the path.
    pub fn path(&self, slot: usize) -> String {
        format!("{}/{}", crate::layout::INPUTS, slot_name(slot, &self.extension))
    }
}

/// Something that the program writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExpectedOutput {
    pub kind: OutputKind,
    /// The end of the slot's name, without the dot. May be empty.
    pub extension: String,
}

impl ExpectedOutput {
    pub fn single(extension: impl Into<String>) -> Self {
        Self { kind: OutputKind::Single, extension: extension.into() }
    }

    pub fn numbered() -> Self {
        Self { kind: OutputKind::Numbered, extension: String::new() }
    }

    pub fn tree() -> Self {
        Self { kind: OutputKind::Tree, extension: String::new() }
    }

    pub fn stdout() -> Self {
        Self { kind: OutputKind::Stdout, extension: String::new() }
    }

    /// Where this output is collected as slot number `slot`, for scripts that must spell the path.
    pub fn path(&self, slot: usize) -> String {
        format!("{}/{}", crate::layout::OUTPUTS, slot_name(slot, &self.extension))
    }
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
}

pub(crate) fn slot_name(slot: usize, extension: &str) -> String {
    if extension.is_empty() { slot.to_string() } else { format!("{slot}.{extension}") }
}

/// A program that ran to its end, well or badly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolExecution {
    /// `None` if a signal ended the program.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What each output slot holds. Every slot has an entry.
    pub outputs: BTreeMap<usize, Vec<Hash>>,
    /// The slots whose one hash names a tree.
    pub trees: Vec<usize>,
}

impl ToolExecution {
    /// Every stored object that the outputs name.
    pub fn objects(&self) -> impl Iterator<Item = (EntryKind, Hash)> {
        self.outputs.iter().flat_map(|(slot, hashes)| {
            let kind = if self.trees.contains(slot) { EntryKind::Tree } else { EntryKind::Blob };
            hashes.iter().map(move |&hash| (kind, hash))
        })
    }
}
