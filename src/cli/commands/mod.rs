//! The command line of `rex`: global options here, and one file for each command.

mod check;
mod completions;
pub mod doc;
mod doctor;
mod eval;
mod fmt;
mod graph;
mod image;
mod job;
mod log;
mod lsp;
mod new;
mod pack;
mod report;
mod run;
mod serve;
mod setup;
mod shell;
mod store;
mod tools;
mod why;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use argh::FromArgs;
use rex_cli_common::{Config, Paths};

use crate::error::{Error, Result};
use crate::output;

/// Each page of a frame is touched on entry, so commands that shared a frame would all start as slowly as the largest.
#[inline(never)]
fn in_own_frame(work: impl FnOnce() -> Result) -> Result {
    work()
}

/// Dispatches to `MODULE::Command::run(self, &Config)`.
macro_rules! commands {
    ($($module:ident => $variant:ident,)*) => {
        #[derive(FromArgs)]
        #[argh(subcommand)]
        enum Command {
            $($variant($module::Command),)*
        }

        impl Command {
            fn run(self, config: &Config) -> Result {
                match self {
                    $(Self::$variant(command) => in_own_frame(|| command.run(config)),)*
                }
            }
        }
    };
}

commands! {
    new => New,
    run => Run,
    eval => Eval,
    check => Check,
    doc => Doc,
    fmt => Fmt,
    store => Store,
    log => Log,
    shell => Shell,
    why => Why,
    report => Report,
    graph => Graph,
    tools => Tools,
    setup => Setup,
    pack => Pack,
    doctor => Doctor,
    image => Image,
    job => Job,
    serve => Serve,
    lsp => Lsp,
    completions => Completions,
}

/// Runs typed workflows whose steps are real programs in locked-down containers.
#[derive(FromArgs)]
#[argh(help_triggers("-h", "--help", "help"))]
struct Rex {
    /// the store (default: $REX_STORE, or $XDG_DATA_HOME/rex/store)
    #[argh(option, arg_name = "dir")]
    store_path: Option<PathBuf>,

    /// the tool directory, all of whose tools are trusted (default: $REX_TOOL_DIR, or beside rex)
    #[argh(option, arg_name = "dir")]
    tool_dir: Option<PathBuf>,

    /// print the version
    #[argh(switch, short = 'V')]
    version: bool,

    #[argh(subcommand)]
    command: Option<Command>,
}

pub fn run(arguments: &[String]) -> Result {
    let arguments = with_help_last(with_dash_as_path(arguments.iter().map(String::as_str).collect()));
    let rex = match Rex::from_args(&["rex"], &arguments) {
        Ok(rex) => rex,
        Err(exit) if exit.status.is_ok() => return help(exit.output.trim_end(), &arguments),
        Err(exit) => return Err(usage_error(exit.output.trim_end(), &arguments)),
    };
    if rex.version {
        output::line(concat!("rex ", env!("CARGO_PKG_VERSION")))?;
        return Ok(ExitCode::SUCCESS);
    }
    let config = Config::with_paths(Paths { store: rex.store_path, tools: rex.tool_dir });
    let command = rex.command.ok_or_else(|| usage_error("no command was given", &[]))?;
    rex_lang::grow_stack(|| command.run(&config))
}

/// `arguments` end in `--help`. If they are a whole `rex run` without it, the user asks about that workflow.
fn help(general: &str, arguments: &[&str]) -> Result {
    match Rex::from_args(&["rex"], arguments.strip_suffix(&["--help"]).unwrap_or_default()) {
        Ok(Rex { command: Some(Command::Run(run)), store_path: store, tool_dir: tools, .. }) => {
            rex_lang::grow_stack(|| run.describe(&Config::with_paths(Paths { store, tools })))
        }
        _ => output::line(general).map(|()| 0.into()),
    }
}

/// What `rex COMMAND... --help` prints.
fn help_text(command: &[&str]) -> String {
    Rex::from_args(&["rex"], &[command, &["--help"]].concat())
        .err()
        .map(|exit| exit.output)
        .unwrap_or_default()
}

/// Lets `rex fmt` have a `-` among its paths.
fn with_dash_as_path(mut arguments: Vec<&str>) -> Vec<&str> {
    // Each global option has a value.
    let command = (0..arguments.len()).step_by(2).find(|at| !arguments[*at].starts_with("--"));
    if let Some(at) = command.filter(|at| arguments[*at] == "fmt") {
        arguments[at..].iter_mut().filter(|it| **it == "-").for_each(|dash| *dash = fmt::STANDARD_INPUT);
    }
    arguments
}

/// Turns `help run` into `run --help`. argh would hand `run` the word "help", and `run` would take it for a file.
fn with_help_last(arguments: Vec<&str>) -> Vec<&str> {
    let is_trigger = |word: &str| matches!(word, "-h" | "--help" | "help");
    let is_request = |&at: &usize| {
        is_trigger(arguments[at])
            && Rex::from_args(&["rex"], &arguments[..=at]).is_err_and(|exit| exit.status.is_ok())
    };
    let Some(at) = (0..arguments.len()).find(is_request) else { return arguments };
    let topic =
        arguments[at..].iter().filter(|word| !is_trigger(word)).take_while(|word| !word.starts_with('-'));
    arguments[..at].iter().chain(topic).copied().chain(["--help"]).collect()
}

fn usage_error(message: &str, arguments: &[&str]) -> Error {
    let commands = || <Command as argh::SubCommands>::COMMANDS.iter().map(|command| command.name);
    let command = arguments.iter().find(|argument| commands().any(|known| known == **argument));
    let hint = match (message.strip_prefix("Unrecognized argument: "), command) {
        (Some(global @ ("--store-path" | "--tool-dir")), Some(command)) => {
            Some(format!("it comes before the command: `rex {global} DIR {command} ...`"))
        }
        (Some(file), _) if file.starts_with('-') && Path::new(file).exists() => {
            Some(format!("write a file whose name begins with a dash as ./{file}"))
        }
        (Some(joined), _) if joined.starts_with("--") && joined.contains('=') => {
            Some(format!("put a space after an option: `{}`", joined.replacen('=', " ", 1)))
        }
        (Some(file), None) if crate::workflow::is_source_name(file) => {
            Some(format!("did you mean `rex run {file}`?"))
        }
        (Some(_), Some(&"run")) => {
            Some("see `rex run --help`; an input of the workflow is `--input NAME=VALUE`".into())
        }
        (Some(unknown), None) => rex_lang::did_you_mean(unknown, commands()),
        _ => None,
    };
    let help = command.map_or("see `rex --help`".into(), |command| format!("see `rex {command} --help`"));
    Error::rejected(message).hint(hint.unwrap_or(help))
}
