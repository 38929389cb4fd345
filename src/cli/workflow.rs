//! Loading and running, for every command that takes Rex source.

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use rex::workflow::{Goal, Host, Places, RunError, RunOptions, Session, Workflow, read_source};
use rex_lang::Report;
use rex_lang::host::{Data, SourceFile, json};
use rex_oci::signals;
use rex_store::Store;

use crate::error::{Error, FAILED, REJECTED, RESULT_IS_ERR, Result};
use crate::{bundled, output};

/// The loader of the command line: standard modules, the tool directory and relative files.
pub fn host(places: &Places) -> Host {
    Host::new(places.clone()).bundling(bundled::TOOLS)
}

pub fn read(file: &Path) -> Result<SourceFile> {
    read_source(file).map_err(Error::rejecting)
}

/// Compiles a workflow, and shows its warnings.
pub fn compile(places: &Places, source: SourceFile) -> Result<Workflow> {
    let workflow =
        host(places).compile(source, Goal::Workflow).map_err(|it| Error::in_source(REJECTED, it))?;
    output::diagnostics(workflow.program.warnings());
    Ok(workflow)
}

pub fn session(places: &Places, options: RunOptions) -> Result<Arc<Session>> {
    let options = RunOptions { worker: std::env::current_exe().ok(), ..options };
    let store = Store::new(places.store_path()?);
    store.on_wait(|wait| crate::output::tell("note", wait));
    Ok(Session::new(store, options))
}

pub fn run(workflow: &Workflow, session: &Arc<Session>, arguments: Vec<Data>) -> Result<Data> {
    workflow.run(session, arguments).map_err(|error| match (error, signals::received()) {
        (RunError::Cleanup(error), _) => error.into(),
        (_, Some(signal)) => Error::interrupted(signal),
        (RunError::Refused(error), _) => Error::rejecting(error),
        (RunError::Failed(failures), _) => list(&failures),
        (RunError::Pending, _) => Error::silent(0),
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
