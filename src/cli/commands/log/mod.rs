//! `rex log`.

mod follow;
mod job;

use std::io::{self, Write};

use argh::FromArgs;
use rex::history::{History, LoggedRun, Outcome, Reason, Stream};
use rex_cli_common::Config;
use rex_store::Store;
use serde_json::json;

pub use self::job::find as find_job;
use crate::error::{Error, Result};
use crate::output::{self, one_line};
use crate::progress::words::{self, Tally};
use crate::units;

/// List the latest runs and their jobs, with why each job ran, or show all that one job printed.
#[derive(FromArgs)]
#[argh(subcommand, name = "log", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// only the runs whose ID starts so, such as 20270102
    #[argh(positional)]
    run: Option<String>,

    /// show this job: its command, and its whole standard error and output
    #[argh(option, arg_name = "id")]
    job: Option<String>,

    /// with --job: go on showing what it prints, until it ends
    #[argh(switch, short = 'f')]
    follow: bool,

    /// with --job: show only its stdout or its stderr
    #[argh(option, arg_name = "name", from_str_fn(parse_stream))]
    stream: Option<Stream>,

    /// how many runs to list (default: 10)
    #[argh(option, short = 'n', arg_name = "count", default = "10")]
    last: usize,

    /// list runs without their jobs
    #[argh(switch)]
    brief: bool,

    /// print a line of JSON for each run, or for the job
    #[argh(switch)]
    json: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = config.store()?;
        let mut history = History::new(&store)?;
        if let Some(id) = &self.job {
            let found = find_job(&mut history, id, self.run.as_deref().unwrap_or_default())?;
            let mut view = job::View { store: &store, history, stream: self.stream };
            match self.json {
                true if self.follow || self.stream.is_some() => {
                    return Err(Error::rejected("--json goes with neither --follow nor --stream"));
                }
                true => view.show_json(&found)?,
                false if self.follow && found.job.outcome == Outcome::Running => {
                    follow::follow(&mut view, found)?
                }
                false => view.show(&found)?,
            }
            return Ok(0.into());
        } else if self.follow || self.stream.is_some() {
            let hint = "`rex log -n 1` lists the jobs of the latest run, each after its ID".to_owned();
            return Err(Error::rejected("--follow and --stream need --job ID").hint(hint));
        }
        let mut ids = history.ids.clone();
        ids.retain(|id| id.starts_with(self.run.as_deref().unwrap_or_default()));
        match (&self.run, ids.is_empty()) {
            (Some(run), true) => return Err(no_such_run(run)),
            (None, true) => output::say(no_runs(&store)),
            _ => {}
        }
        for id in ids.iter().rev().take(self.last) {
            let run = history.run(id)?;
            let reasons = if self.brief { vec![] } else { history.reasons(&run)? };
            output::stdout(|out| {
                if self.json {
                    as_json(out, &run, &reasons)
                } else {
                    as_text(out, &run, &reasons, self.brief)
                }
            })?;
        }
        Ok(0.into())
    }
}

/// The latest run whose ID starts with `prefix`.
pub fn latest_run(store: &Store, prefix: Option<&str>) -> Result<LoggedRun> {
    let ids = store.run_logs().list()?;
    match (ids.iter().rfind(|id| id.starts_with(prefix.unwrap_or_default())), prefix) {
        (Some(id), _) => Ok(LoggedRun::read(store, id)?),
        (None, Some(prefix)) => Err(no_such_run(prefix)),
        (None, None) => Err(Error::failed(no_runs(store))),
    }
}

fn no_such_run(prefix: &str) -> Error {
    Error::failed(format!("no run's ID starts with {prefix:?}"))
        .hint("`rex log --brief` lists the runs".to_owned())
}

fn no_runs(store: &Store) -> String {
    format!("no run in {} has had a job", store.path().display())
}

fn parse_stream(name: &str) -> std::result::Result<Stream, String> {
    serde_json::from_value(json!(name)).map_err(|_| "expected stdout or stderr".into())
}

fn as_json(out: &mut dyn Write, run: &LoggedRun, reasons: &[Option<Reason>]) -> io::Result<()> {
    let mut record = json!(run);
    let jobs = run.jobs.iter().zip(reasons).map(|(job, reason)| {
        let mut job = words::as_json(job);
        job["reason"] = json!(reason);
        job
    });
    record["jobs"] = jobs.collect();
    record["unfinished"] = run.unfinished.iter().map(words::as_json).collect();
    writeln!(out, "{record}")
}

fn as_text(
    out: &mut dyn Write,
    run: &LoggedRun,
    reasons: &[Option<Reason>],
    is_brief: bool,
) -> io::Result<()> {
    let mut tally = Tally::default();
    run.all_jobs().for_each(|job| tally.add(job));
    let took = run.milliseconds.map(|it| format!(" in {}", units::time(it))).unwrap_or_default();
    let counts = if tally.counts().is_empty() { "no job has started".into() } else { tally.counts() };
    writeln!(out, "run {}  {}  {}{took}: {counts}", run.id, one_line(&run.workflow), run.status)?;
    if run.jobs.iter().any(|job| job.enforcer == Some(rex_job::Enforcer::Watcher)) {
        writeln!(out, "  limits were enforced by a watcher, as there was no cgroup")?;
    }
    for (index, job) in run.all_jobs().enumerate().filter(|_| !is_brief) {
        let reason = reasons.get(index).and_then(Option::as_ref).map_or("", |reason| &reason.text);
        writeln!(out, "  {}  {}", job.id(), words::explained(job, reason).replace('\n', "\n    "))?;
    }
    Ok(())
}
