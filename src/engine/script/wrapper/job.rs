//! `std.job`: the module through which a tool written in Rex runs programs.

use rex::storage::{Hash, Store};
use rex::toolkit::{self, Fault, Message, Outcome, Output, validate};
use rex::workflow::State;
use rex::workflow::executor::{ExpectedOutput, OutputKind};
use rex::{Rex, ensure};

/// One argument of a program. No shell reads it.
#[derive(Rex)]
pub enum Argument {
    /// Text as it is. Use it for the tool's own words, and for values that follow an option.
    Arg(String),
    /// A caller's text that stands alone. It is refused if it begins with `-` or `@`, like an option or a file of them.
    Operand(String),
    /// Text that appears in no record or log. The host's process list shows it while the program runs.
    Secret(String),
    /// The path of a file that holds this text, which appears in no record, log or process list.
    SecretFile(String),
    /// The path of a stored file or folder, which is read-only, and the extension for a file's name, such as `"bam"`.
    Input(Hash, String),
    /// The path of a file or folder for the program to make, with this extension.
    Output(String),
    /// The path of an empty folder, which comes back whole.
    OutputFolder,
    /// The parts as one argument: `Joined [Arg "--out=", Output "txt"]`.
    Joined(Vec<Argument>),
}

/// One run of a program.
#[derive(Rex)]
pub struct Job {
    /// The program, which is looked for on the image's `PATH`.
    program: String,
    /// Its arguments.
    arguments: Vec<Argument>,
    /// The exit codes that count as good.
    #[rex(default = vec![0])]
    accept: Vec<i32>,
    /// Store standard output as the last of the outputs, in place of giving it as text.
    stdout_as_output: bool,
    /// How many CPUs it asks for. Each of these four is the tool's own value if left out, and is no part of the key.
    cpus: Option<f64>,
    /// How much memory, such as `"6G"`.
    memory: Option<String>,
    /// How much it may write in `/tmp`.
    disk: Option<String>,
    /// How long it may run, such as `"12h"`.
    time: Option<String>,
}

impl Job {
    fn ask(&self, job: &mut toolkit::Job) -> Outcome {
        let cpus = self.cpus.map(|cpus| cpus.to_string());
        let requests =
            [("cpus", &cpus), ("memory", &self.memory), ("disk", &self.disk), ("time", &self.time)];
        for (field, text) in requests {
            if let Some(text) = text {
                let (limit, value) = rex_job::parse_want(field, text).map_err(Fault::invalid)?;
                job.want(limit, value);
            }
        }
        Ok(())
    }
}

/// What a program left behind.
#[derive(Rex)]
pub struct Finished {
    /// One of the accepted codes.
    exit_code: i32,
    /// Its standard output. One that is not UTF-8 makes the run an `Err`; `stdout_as_output` takes any bytes.
    stdout: String,
    /// Its standard error, in which a byte that is not UTF-8 is spelled out as `\xFC`.
    stderr: String,
    /// A file or folder for each `Output` and `OutputFolder`, in order.
    outputs: Vec<Hash>,
}

struct Builder<'a> {
    job: toolkit::Job,
    store: &'a Store,
    outputs: Vec<Output>,
}

impl Builder<'_> {
    /// The text of an argument, and whether any of it is secret.
    fn spell(&mut self, argument: Argument) -> Outcome<(String, bool)> {
        let expected = match argument {
            Argument::Arg(text) => return Ok((text, false)),
            Argument::Operand(text) => return Ok((validate::operand("an operand", &text)?.into(), false)),
            Argument::Secret(text) => return Ok((text, true)),
            Argument::SecretFile(text) => {
                // A program that reads one line of it would print it without its end.
                self.job.conceal(text.trim());
                return Ok((self.job.private_file(text), false));
            }
            Argument::Input(hash, end) => {
                return Ok((self.job.input_object(self.store, hash, extension(&end)?)?, false));
            }
            Argument::Joined(parts) => {
                // The whole argument is kept from records, but a program may print the secret part alone.
                for part in &parts {
                    if let Argument::Secret(text) = part {
                        self.job.conceal(text);
                    }
                }
                let parts: Vec<_> = parts.into_iter().map(|part| self.spell(part)).collect::<Outcome<_>>()?;
                return Ok((parts.iter().map(|part| &*part.0).collect(), parts.iter().any(|part| part.1)));
            }
            Argument::Output(end) => {
                ExpectedOutput { kind: OutputKind::Any, extension: extension(&end)?.into() }
            }
            Argument::OutputFolder => ExpectedOutput::tree(),
        };
        let output = self.job.add_output(expected);
        self.outputs.push(output.clone());
        Ok((output.to_string(), false))
    }
}

fn extension(text: &str) -> Outcome<&str> {
    ensure!(text.len() <= 100, "an extension is at most 100 characters long");
    if text.is_empty() { Ok(text) } else { validate::word("an extension", text, "._-") }
}

/// Runs programs in the tool's image. Only a tool file in the tool directory may import it.
#[rex::module(name = "std.job")]
mod api {
    use super::*;

    /// Runs a job. An exit code that it does not accept, or an output that is not made, is an `Err`.
    #[rex::export]
    async fn run(state: State, job: Job) -> Outcome<Finished> {
        ensure!(!job.program.is_empty(), "the job has no program");
        let mut builder =
            Builder { job: toolkit::Job::new(&job.program), store: &state.store, outputs: vec![] };
        job.ask(&mut builder.job)?;
        for argument in job.arguments {
            match builder.spell(argument)? {
                (text, true) => builder.job.secret("", Some(&text)),
                (text, false) => builder.job.arg(text),
            };
        }
        let Builder { job: mut built, mut outputs, .. } = builder;
        outputs.extend(job.stdout_as_output.then(|| built.output_stdout()));
        built.accept(&job.accept).message(Message::StderrElseStdout);
        let run = built.run(&state).await?;
        let outputs = outputs.iter().map(|output| run.file(output)).collect::<Outcome<_>>()?;
        let (stdout, stderr) = (run.stdout()?.into(), run.stderr().into());
        Ok(Finished { exit_code: run.exit_code().unwrap_or_default(), stdout, stderr, outputs })
    }

    /// Runs a program, and gives what it prints, which must be UTF-8. `run_for_file` takes any bytes.
    #[rex::export]
    async fn run_for_text(state: State, program: String, arguments: Vec<Argument>) -> Outcome<String> {
        Ok(run(state, Job { program, arguments, ..Job::default() }).await?.stdout)
    }

    /// Runs a program, and gives its first output. With none among the arguments, that is what it prints.
    #[rex::export]
    async fn run_for_file(state: State, program: String, arguments: Vec<Argument>) -> Outcome<Hash> {
        Ok(run(state, Job { program, arguments, stdout_as_output: true, ..Job::default() }).await?.outputs[0])
    }

    /// The error of a request that the tool refuses.
    #[rex::export]
    fn invalid_request(message: String) -> toolkit::ToolError {
        toolkit::ToolError { message, ..Default::default() }
    }
}

pub use api::rex_module;
