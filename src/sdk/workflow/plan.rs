//! The specification's way to describe a job: a program, arguments, and numbered slots.

use std::fmt;

use rex_job::{Argument, Input, JobFailure, JobParts, JobSpec, Output, OutputKind, Secrets, Status, layout};
use rex_store::{EntryKind as InputKind, Hash};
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

    /// Names the slots by number, spells their paths out, and sets the secrets apart.
    pub(crate) fn into_job(self) -> Result<(JobSpec, Secrets), JobFailure> {
        let mut secrets = Secrets::default();
        let mut command: Vec<Argument> = self.program.0.iter().map(Argument::from).collect();
        if command.is_empty() {
            return Err(Status::InvalidInput.because("the job has no program"));
        }
        for argument in &self.arguments {
            command.push(self.spell(argument, &mut secrets)?);
        }
        let inputs = self.inputs.iter().enumerate().map(|(slot, input)| input.in_slot(slot)).collect();
        let outputs = self.outputs.iter().enumerate().map(|(slot, output)| output.in_slot(slot)).collect();
        Ok((JobParts { command, inputs, outputs, ..JobParts::default() }.try_into()?, secrets))
    }

    fn spell(&self, argument: &ToolArgument, secrets: &mut Secrets) -> Result<Argument, JobFailure> {
        let missing = |side, slot| {
            Status::InvalidInput
                .because(format!("an argument names {side} {slot}, which the job does not have"))
        };
        let (mut around_secrets, mut text) = (Vec::new(), String::new());
        for piece in &argument.0 {
            match *piece {
                Piece::Text(ref more) => text += more,
                Piece::Input(slot) => {
                    text += &self.inputs.get(slot).ok_or_else(|| missing("input", slot))?.path(slot)
                }
                Piece::Output(slot) => {
                    text += &self.outputs.get(slot).ok_or_else(|| missing("output", slot))?.path(slot)
                }
                Piece::Secret(Secret(ref secret)) => {
                    if let Some(reason) = rex_job::unpassable(secret) {
                        return Err(Status::InvalidInput.because(reason));
                    }
                    around_secrets.push(std::mem::take(&mut text));
                    secrets.arguments.push(secret.clone());
                }
            }
        }
        if around_secrets.is_empty() {
            return Ok(Argument::Plain(text));
        }
        around_secrets.push(text);
        Ok(Argument::Secret { around_secrets })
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
pub struct ToolArgument(Vec<Piece>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Piece {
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
struct Secret(String);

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

    pub(crate) fn in_slot(&self, slot: usize) -> Input {
        Input { name: slot_name(slot, &self.extension), hash: self.hash, kind: self.kind }
    }

    /// Where this input appears as slot number `slot`, for scripts that must spell the path.
    pub fn path(&self, slot: usize) -> String {
        format!("{}/{}", layout::INPUTS, slot_name(slot, &self.extension))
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

    pub(crate) fn in_slot(&self, slot: usize) -> Output {
        Output::new(slot_name(slot, &self.extension), self.kind)
    }

    /// Where this output is collected as slot number `slot`, for scripts that must spell the path.
    pub fn path(&self, slot: usize) -> String {
        format!("{}/{}", layout::OUTPUTS, slot_name(slot, &self.extension))
    }
}

fn slot_name(slot: usize, extension: &str) -> String {
    if extension.is_empty() { slot.to_string() } else { format!("{slot}.{extension}") }
}
