//! Builds one run of a program.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::time::Duration;

use rex_job::{Argument, JobParts, Limit, Secrets, Wants, layout};

use super::{Fault, Message, Outcome, Run};
use crate::storage::{EntryKind, Hash, Store};
use crate::workflow::State;
use crate::workflow::executor::{CasInput, ExpectedOutput};

/// A program with its arguments, inputs and outputs. No shell reads the arguments.
///
/// ```text
/// let mut job = Job::new("pdftotext");
/// job.flag("-layout", options.layout).option("-f", options.first_page).reads(pdf.content, "pdf");
/// let text = job.writes("txt");
/// job.run(&state).await?.file(&text)
/// ```
pub struct Job {
    program: String,
    parts: JobParts,
    secrets: Secrets,
    wants: Wants,
    is_clock_frozen: bool,
    accepted: Vec<i32>,
    message: Message,
    /// Whether a workflow may get the outputs as bare hashes.
    gives_hashes: bool,
    /// The path of each object that is already an input, by its hash and extension.
    paths: HashMap<(Hash, Option<String>), String>,
    unstored: Vec<Vec<u8>>,
    /// Why an argument cannot be passed.
    refusal: Option<&'static str>,
}

/// An output of a job. It displays as its path in the container.
#[derive(Clone, Debug)]
pub struct Output {
    pub(super) slot: usize,
    path: String,
}

impl Job {
    /// `program` is looked for on the image's `PATH`.
    pub fn new(program: &str) -> Self {
        Self {
            program: program.into(),
            parts: JobParts { command: vec![program.into()], ..JobParts::default() },
            secrets: Secrets::default(),
            wants: Wants::new(),
            is_clock_frozen: false,
            accepted: vec![0],
            message: Message::default(),
            gives_hashes: true,
            paths: HashMap::new(),
            unstored: vec![],
            refusal: None,
        }
    }

    /// The exit codes that count as good, in place of 0 alone. Only such runs are cached.
    pub fn accept(&mut self, exit_codes: &[i32]) -> &mut Self {
        self.accepted = exit_codes.into();
        self
    }

    /// Which streams make up [`Run::message`], and so the message of a failure.
    pub fn message(&mut self, streams: Message) -> &mut Self {
        self.message = streams;
        self
    }

    /// Shows the program a clock stopped at the start of 2000, so that the dates it stamps into its output
    /// never change. The image needs the package `libfaketime`.
    pub fn freeze_clock(&mut self) -> &mut Self {
        let preload = "LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1";
        // Timeouts must still end, and the font cache must still match the times of its folders.
        let rest = ["FAKETIME=2000-01-01 00:00:00", "FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"];
        if !std::mem::replace(&mut self.is_clock_frozen, true) {
            self.parts.command.splice(..0, ["env", preload].into_iter().chain(rest).map(Argument::from));
        }
        self
    }

    /// Asks for this many CPUs, in place of the tool's own number. What a job asks for is no part of its key.
    pub fn cpus(&mut self, cpus: f64) -> &mut Self {
        self.want(Limit::Cpu, (cpus * 1000.0) as u64)
    }

    pub fn memory(&mut self, bytes: u64) -> &mut Self {
        self.want(Limit::Memory, bytes)
    }

    /// Asks for a scratch space of this size, on disk.
    pub fn disk(&mut self, bytes: u64) -> &mut Self {
        self.want(Limit::Disk, bytes)
    }

    pub fn time(&mut self, time: Duration) -> &mut Self {
        self.want(Limit::Time, time.as_millis().try_into().unwrap_or(u64::MAX))
    }

    /// Asks for any of those four, in the unit of its key in a policy.
    pub fn want(&mut self, limit: Limit, value: u64) -> &mut Self {
        self.wants.insert(limit, value);
        self
    }

    pub fn arg(&mut self, argument: impl Display) -> &mut Self {
        self.push(&argument)
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item: Display>) -> &mut Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// `name`, if it is wanted.
    pub fn flag(&mut self, name: &str, wanted: bool) -> &mut Self {
        self.args(wanted.then_some(name))
    }

    /// `name` and `value` as two arguments.
    pub fn pair(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.push(&name).push(&value)
    }

    /// `name` and `value` as two arguments, if there is a value.
    pub fn option(&mut self, name: &str, value: Option<impl Display>) -> &mut Self {
        value.into_iter().fold(self, |job, value| job.pair(name, value))
    }

    /// `prefix` joined to each value: `joined("--to=", Some(3))` is the one argument `--to=3`.
    pub fn joined(&mut self, prefix: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        values.into_iter().fold(self, |job, value| job.push(&format_args!("{prefix}{value}")))
    }

    /// As `joined`, for a value that must appear in no record or log. The prefix may be empty.
    /// The host's process list shows it while the program runs, so prefer [`private_file`](Self::private_file).
    pub fn secret(&mut self, prefix: &str, value: Option<&str>) -> &mut Self {
        if let Some(value) = value {
            self.check(&format!("{prefix}{value}"));
            self.parts.command.push(Argument::Secret { around_secrets: vec![prefix.into(), String::new()] });
            self.secrets.arguments.push(value.into());
        }
        self
    }

    /// Makes a file of this text, and gives its path. The text is in no record, log or process list, nor on any disk.
    pub fn private_file(&mut self, text: impl Into<String>) -> String {
        self.secrets.files.push(text.into());
        layout::private_file(self.secrets.files.len() - 1)
    }

    /// Masks a password inside a private file, wherever what the program prints is logged, cached or quoted.
    pub fn conceal(&mut self, secret: impl Into<String>) -> &mut Self {
        self.secrets.concealed.push(secret.into());
        self
    }

    fn push(&mut self, argument: &dyn Display) -> &mut Self {
        let argument = argument.to_string();
        self.check(&argument);
        self.parts.command.push(argument.into());
        self
    }

    /// Such text comes from the workflow, so it is an invalid request and not a fault of the runtime.
    fn check(&mut self, argument: &str) {
        self.refusal = self.refusal.or_else(|| rex_job::unpassable(argument));
    }

    /// Makes a stored file readable, and gives its path. The same file always has the same path.
    pub fn input(&mut self, content: Hash, extension: &str) -> String {
        self.add_input(CasInput::blob(content, extension), Some(extension.into()))
    }

    /// Makes a stored folder readable, and gives its path.
    pub fn input_tree(&mut self, content: Hash) -> String {
        self.add_input(CasInput::tree(content), None)
    }

    /// `input` or `input_tree`, whichever the object was stored as.
    pub fn input_object(&mut self, store: &Store, content: Hash, extension: &str) -> Outcome<String> {
        Ok(match store.kind_of(&content)? {
            EntryKind::Blob => self.input(content, extension),
            EntryKind::Tree => self.input_tree(content),
        })
    }

    /// Makes a file of these bytes, such as a script, and gives its path. They are kept in the store.
    pub fn input_bytes(&mut self, bytes: impl Into<Vec<u8>>, extension: &str) -> String {
        let bytes = bytes.into();
        let path = self.input(blake3::hash(&bytes), extension);
        self.unstored.push(bytes);
        path
    }

    /// Adds inputs at paths of their own beneath `/bundle/inputs`. No such path may begin with a digit.
    pub fn named_inputs(&mut self, inputs: impl IntoIterator<Item = rex_job::Input>) -> &mut Self {
        self.parts.inputs.extend(inputs);
        self
    }

    fn add_input(&mut self, input: CasInput, extension: Option<String>) -> String {
        let inputs = &mut self.parts.inputs;
        let path = self.paths.entry((input.hash, extension)).or_insert_with(|| {
            let path = input.path(inputs.len());
            inputs.push(input.in_slot(inputs.len()));
            path
        });
        path.clone()
    }

    /// `input`, with its path as the next argument.
    pub fn reads(&mut self, content: Hash, extension: &str) -> &mut Self {
        let path = self.input(content, extension);
        self.push(&path)
    }

    /// A file for the program to write. See [`Run::file`].
    pub fn output(&mut self, extension: &str) -> Output {
        self.add_output(ExpectedOutput::single(extension))
    }

    /// `output`, with its path as the next argument.
    pub fn writes(&mut self, extension: &str) -> Output {
        let output = self.output(extension);
        self.push(&output);
        output
    }

    /// An empty folder, whose files come back in the order of the numbers in their names. See [`Run::files`].
    pub fn output_numbered(&mut self) -> Output {
        self.add_output(ExpectedOutput::numbered())
    }

    /// An empty folder that comes back whole, as one tree. See [`Run::file`].
    pub fn output_tree(&mut self) -> Output {
        self.add_output(ExpectedOutput::tree())
    }

    /// Standard output as a stored file, which `limits.max_output_bytes` does not bound. See [`Run::file`].
    pub fn output_stdout(&mut self) -> Output {
        self.add_output(ExpectedOutput::stdout())
    }

    pub fn add_output(&mut self, expected: ExpectedOutput) -> Output {
        let slot = self.parts.outputs.len();
        let path = expected.path(slot);
        self.parts.outputs.push(expected.in_slot(slot));
        Output { slot, path }
    }

    /// Says that no output reaches the workflow as a bare hash, so the run need not keep their kinds apart.
    pub fn outputs_stay_in_the_tool(&mut self) -> &mut Self {
        self.gives_hashes = false;
        self
    }

    /// Runs the program in a container. An exit code that is not accepted is a `ProcessFailed`.
    pub async fn run(self, state: &State) -> Outcome<Run> {
        let accepted = self.accepted.clone();
        let run = self.attempt(state).await?;
        if run.exit_code().is_some_and(|code| accepted.contains(&code)) {
            Ok(run)
        } else {
            Err(run.failure())
        }
    }

    /// As `run`, but gives the run however it ended, for a tool that explains failures itself.
    pub async fn attempt(self, state: &State) -> Outcome<Run> {
        if let Some(reason) = self.refusal {
            return Err(Fault::invalid(reason));
        }
        for bytes in self.unstored {
            let store = state.store.clone();
            rex_process::unblock(move || store.put_bytes(&bytes)).await?;
        }
        let mask = self.secrets.mask();
        let mut execution =
            state.run(self.parts.try_into()?, self.secrets, self.wants, self.accepted).await?;
        if self.gives_hashes {
            execution.mean(&state.store)?;
        }
        Ok(Run { program: self.program, execution, message: self.message, mask })
    }
}

impl Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.path)
    }
}
