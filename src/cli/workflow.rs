//! Loading and running, for every command that takes Rex source.

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use rex_cli_common::Config;
use rex_cli_common::signals;
use rex_engine::{Goal, Host, Project, Run, RunError, RunOptions, Workflow, read_source};
use rex_lang::Report;
use rex_lang::host::{Data, SourceFile, json};

use crate::error::{Error, FAILED, REJECTED, RESULT_IS_ERR, Result};
use crate::{bundled, output};

/// The loader of the command line: standard modules, the tool directory, relative files, and the `tools/` in the
/// working folder.
pub fn host(config: &Config) -> Host {
    Host::new(bundled::toolbox_here(config))
}

/// The same for a file, with the `tools/` of its project.
pub fn host_for(config: &Config, source: &SourceFile, goal: Goal) -> Host {
    Host::new(bundled::toolbox(config).with_project(project_of(config, source, goal)))
}

/// The `tools/` beside a file. A module gets the nearest above it, which is its workflow's.
pub fn project_of(config: &Config, source: &SourceFile, goal: Goal) -> Option<Project> {
    let mut folders = Path::new(&source.identity).ancestors().skip(1).filter(|_| goal != Goal::Workflow);
    let above = folders.find_map(|folder| Project::in_folder(folder, config.trust_dir()));
    above.or_else(|| Project::of(source, config.trust_dir()))
}

pub fn read(file: &Path) -> Result<SourceFile> {
    read_source(file).map_err(Error::rejecting)
}

/// Compiles a workflow, and shows its warnings.
pub fn compile(config: &Config, source: SourceFile) -> Result<Workflow> {
    let host = host_for(config, &source, Goal::Workflow);
    let workflow = host.compile(source.clone(), Goal::Workflow).map_err(|report| {
        if rex_lang::is_tool_file(&source.text) {
            let hint = "run a workflow that imports it, as `import tools.NAME;`".to_owned();
            return Error::rejected(format!("{} is a tool, not a workflow", source.name)).hint(hint);
        }
        Error::in_source(REJECTED, report)
    })?;
    output::diagnostics(workflow.program.warnings());
    Ok(workflow)
}

/// A run with an engine to itself, which a signal interrupts.
pub fn new_run(config: &Config, options: RunOptions) -> Result<Arc<Run>> {
    let options = RunOptions { cancel: signals::token().clone(), on_note: Some(show_note), ..options };
    Ok(config.engine(crate::engine::store(config)?).run(options))
}

fn show_note(note: &rex_lang::Note) {
    match note {
        rex_lang::Note::Trace(place, text) => output::tell("trace", format_args!("{place}: {text}")),
        rex_lang::Note::Warning(report) => output::diagnostics(report),
    }
}

pub fn run(workflow: &Workflow, run: &Arc<Run>, arguments: Vec<Data>) -> Result<Data> {
    run_to_end(workflow, run, arguments, &mut None)
}

/// If the run keeps going after failures, `partial` gets as much of the result as there is.
pub fn run_to_end(
    workflow: &Workflow,
    run: &Arc<Run>,
    arguments: Vec<Data>,
    partial: &mut Option<Data>,
) -> Result<Data> {
    // A program that makes no calls has nothing to tidy up, and starts no thread.
    let _tidy = workflow.makes_calls().then(signals::defer).transpose()?;
    workflow.run(run, arguments).map_err(|error| match error {
        RunError::Cleanup(error) => error.into(),
        RunError::Refused(error) => Error::rejecting(error),
        RunError::Failed(failures) => list(&failures),
        RunError::Partial(failures, data) => {
            *partial = Some(data);
            list(&failures)
        }
        RunError::Pending => Error::silent(0),
        RunError::Interrupted => Error::silent(FAILED),
        RunError::TimedOut(_) => {
            Error::failed(error).hint("raise --timeout; the jobs that finished are cached".to_owned())
        }
    })
}

/// Shows failures in the order in which they came, and those that are alike only once.
fn list(failures: &[Report]) -> Error {
    let mut shown = HashSet::new();
    failures.iter().filter(|failure| shown.insert(failure.to_string())).for_each(output::diagnostics);
    match (failures.len(), shown.len()) {
        (1, _) => Error::silent(FAILED),
        (all, different) if all == different => Error::failed(format!("{all} failures")),
        (all, _) => Error::failed(format!("{all} failures; those that are alike are shown once")),
    }
}

/// Prints the result of `main`, and gives the exit status. With `raw`, a JSON string is printed bare.
pub fn print(workflow: &Workflow, result: &Data, raw: bool) -> Result {
    let (ty, adts) = (&workflow.program.interface().functions[0].result, workflow.program.adts());
    let text = json::encode_pretty(result, ty, adts).map_err(|error| {
        let message = format!("the result cannot be printed: {error}");
        Error::in_source(FAILED, workflow.program.error_at(workflow.program.entry_site(0), &message, None))
    })?;
    output::line(if raw && text.starts_with('"') { serde_json::from_str(&text)? } else { text })?;
    Ok(if matches!(result, Data::Result(Err(_))) { RESULT_IS_ERR.into() } else { ExitCode::SUCCESS })
}

pub fn is_source_name(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rex"))
}
