//! `rex shell`.

mod terminal;

use std::collections::BTreeMap;
use std::sync::Arc;

use argh::FromArgs;
use rex::history::{History, Identity, JobReport};
use rex_cli_common::{Config, signals};
use rex_exec::LocalExecutor;
use rex_job::{
    Argument, Attempt, Executor, Grant, Input, JobParts, Limit, Limits, Observation, OciImage, Placement,
    Policy, ResolvedImage, Wants, layout,
};
use rex_sandbox::ProviderKind;
use rex_sandbox::protocol::Session;
use rex_store::{EntryKind, Store};

use self::terminal::{Screen, Terminal};
use super::log;
use crate::engine::{self, for_operator, parse_provider};
use crate::error::{Error, Result};
use crate::output::{self, one_line};
use crate::units::{self, count};

/// Open a shell in a fresh container like a job's, with its inputs and what its failure left.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "shell",
    help_triggers("-h", "--help"),
    example = "{command_name} 3f9c02ab -- ls -l",
    note = "In the container, `rex-job` runs the job's own script or command. The exit status is that of the shell or the command."
)]
pub struct Command {
    /// the job's ID, which `rex log` shows
    #[argh(positional)]
    id: String,

    /// after `--`, a command to run in place of the shell
    #[argh(positional)]
    command: Vec<String>,

    /// the job as it was in the run whose ID starts so (default: the latest)
    #[argh(option, arg_name = "run")]
    run: Option<String>,

    /// docker, runc or native (default: the job's own, and native for a job that ran on Slurm)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = engine::store(config)?;
        let mut history = History::new(&store)?;
        let found = log::find_job(&mut history, &self.id, self.run.as_deref().unwrap_or_default())?;
        let origin = if found.job.is_second_hand() { history.origin(&found.run, &found.job)? } else { None };
        let job = &origin.unwrap_or(found).job;
        let identity = job.identity.as_ref().ok_or_else(|| {
            Error::failed(format!(
                "the tool `{}` runs its own containers, so rex cannot make one like it",
                job.caller.tool
            ))
        })?;
        let provider = self.provider.or_else(|| job.provider.as_ref()?.parse().ok());
        let executor = engine::executor(&config.with_provider(provider), &store)?;

        let _tidy = signals::defer()?;
        let cancel = signals::token().child();
        let (inputs, leftovers) = inputs(&store, job)?;
        let parts = JobParts {
            command: identity.command.iter().map(|argument| Argument::Plain(argument.to_string())).collect(),
            script: identity.script.clone(),
            variables: identity.variables.clone(),
            inputs,
            outputs: identity.slots.clone(),
        };
        let attempt = Attempt {
            image: find_image(&executor, job, identity)?,
            spec: Arc::new(parts.try_into()?),
            limits: limits(job, &executor)?,
            secrets: Arc::default(),
            placement: Placement::default(),
            observation: Observation { listener: Arc::new(Screen(cancel.clone())), keep: None },
        };

        let terminal = Terminal::find();
        let mut variables = BTreeMap::new();
        if terminal.is_some() {
            variables.extend(
                config.variables.get("TERM").map(|name| ("TERM".into(), name.to_string_lossy().into())),
            );
            variables.insert("PS1".into(), format!("rex {:.8}:$PWD$ ", self.id));
            if self.command.is_empty() {
                greet(job, identity, leftovers);
            }
        }
        let session =
            Session { command: self.command, terminal: terminal.as_ref().map(Terminal::size), variables };
        let raw_mode = terminal.as_ref().map(Terminal::make_raw).transpose()?;
        let ending = executor.shell(&attempt, session, terminal::read_input(terminal.is_some())?, &cancel);
        drop(raw_mode);
        smol::block_on(executor.finish()).map_err(for_operator)?;
        if cancel.is_cancelled() {
            // What a shell reports of a program whose reader has gone. A signal to rex outranks it.
            return Err(Error::silent(128 + 13));
        }
        let ending = ending.map_err(for_operator)?;
        Ok((ending.exit_code.or(ending.signal.map(|signal| 128 + signal)).unwrap_or(1) as u8).into())
    }
}

/// The job's inputs, with the archive of what it left if the store still has that. Also tells whether it has.
fn inputs(store: &Store, job: &JobReport) -> Result<(Vec<Input>, bool)> {
    let mut inputs = Vec::new();
    for input in &job.inputs {
        if !store.retain([(input.kind, input.hash)])? {
            let message = format!("the job's input {} is no longer in the store", one_line(&input.name));
            return Err(Error::failed(message).hint("run its workflow again".to_owned()));
        }
        inputs.push(Input { name: input.name.clone(), hash: input.hash, kind: input.kind });
    }
    let Some(left) = job.left else { return Ok((inputs, false)) };
    let is_stored = store.retain([(EntryKind::Blob, left.archive)])?;
    if !is_stored {
        output::tell("note", "the files that the job left are no longer in the store");
        return Ok((inputs, false));
    }
    if left.omitted > 0 {
        let files = count(left.omitted as usize, "file");
        output::tell(
            "note",
            format_args!("there was no room to keep the largest of what the job left: {files}"),
        );
    }
    inputs.push(Input { name: layout::LEFTOVERS_INPUT.into(), hash: left.archive, kind: EntryKind::Blob });
    Ok((inputs, true))
}

/// An image with the job's layers. Each provider has its own ID for one, so its name is tried too.
fn find_image(executor: &LocalExecutor, job: &JobReport, identity: &Identity) -> Result<ResolvedImage> {
    rex_process::start_threads()?;
    let platform = identity.platform.parse()?;
    for reference in job.image.iter().chain(&job.image_name) {
        match smol::block_on(executor.find_image(&OciImage::new("", reference, platform))) {
            Ok(image) if image.layers.iter().map(|layer| layer.as_str()).eq(&identity.layers) => {
                return Ok(ResolvedImage { variables: identity.image_variables.clone(), ..image });
            }
            Err(failure) if !failure.is_missing_image() => return Err(for_operator(failure)),
            _ => {}
        }
    }
    let name = job.image_name.as_ref().or(job.image.as_ref()).map_or("", String::as_str);
    let provider = executor.provider().map_err(for_operator)?.kind();
    let hint =
        "it was removed or rebuilt: run the workflow again, or name a provider that has it with --provider";
    Err(Error::failed(format!("the {provider} provider does not have the job's image {name}"))
        .hint(hint.to_owned()))
}

/// Those of the job's last try, but for time: a person needs more of that than a program.
fn limits(job: &JobReport, executor: &LocalExecutor) -> Result<Limits> {
    let usual =
        Grant::for_tool(&Policy::tool_default(), &Wants::new(), &Policy::default(), executor.capacity())?;
    let mut limits = job.limits.unwrap_or(usual.limits);
    // A log may have come from elsewhere, in a pack.
    for limit in Limit::ALL {
        if let Some(value) = limits.get(limit) {
            limits.set(limit, value.clamp(*limit.range().start(), *limit.range().end()));
        }
    }
    limits.wall_time_ms = *Limit::Time.range().end();
    limits.max_input_bytes = *Limit::Request.range().end();
    Ok(limits)
}

fn greet(job: &JobReport, identity: &Identity, has_leftovers: bool) {
    output::say(format_args!("A fresh container like that of {}.", one_line(&job.title())));
    let (what, place) =
        if identity.script.is_some() { ("script", layout::SCRIPT) } else { ("command", layout::COMMAND) };
    output::say(format_args!("`{}` runs the job's {what}, which is in {place}.", layout::JOB_RUNNER));
    if !job.inputs.is_empty() {
        let has_files = job.inputs.iter().any(|input| input.name.starts_with(layout::FILES_INPUT));
        output::say(format_args!(
            "Its inputs are in {}.",
            if has_files { layout::FILES } else { layout::INPUTS }
        ));
    }
    if let Some(left) = job.left.filter(|_| has_leftovers) {
        output::say(format_args!("What it left ({}) is where it left it.", units::size(left.bytes)));
    }
    if identity.has_secrets() {
        output::say("Its secrets are not here, and so neither is anything that it left.");
    }
    output::say("Nothing that you do here is kept. `exit` ends it.");
}
