//! `rex log`.

use std::io::{self, Write};

use argh::FromArgs;
use rex::history::{History, LoggedRun, Reason};
use rex_cli_common::Config;
use serde_json::json;

use crate::error::{Error, Result};
use crate::output::{self, one_line};
use crate::progress::words::{self, Tally};
use crate::units;

/// List the latest runs and their jobs, with why each job ran.
#[derive(FromArgs)]
#[argh(subcommand, name = "log", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// only the runs whose ID starts so, such as 20270102
    #[argh(positional)]
    run: Option<String>,

    /// how many runs to list (default: 10)
    #[argh(option, short = 'n', arg_name = "count", default = "10")]
    last: usize,

    /// list runs without their jobs
    #[argh(switch)]
    brief: bool,

    /// print a line of JSON for each run
    #[argh(switch)]
    json: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = config.store()?;
        let mut history = History::new(&store)?;
        let mut ids = history.ids.clone();
        ids.retain(|id| id.starts_with(self.run.as_deref().unwrap_or_default()));
        match (&self.run, ids.is_empty()) {
            (Some(run), true) => {
                let hint = "`rex log --brief` lists the runs".to_owned();
                return Err(Error::failed(format!("no run's ID starts with {run:?}")).hint(hint));
            }
            (None, true) => output::say(format_args!("no run in {} has had a job", store.path().display())),
            _ => {}
        }
        for id in ids.iter().rev().take(self.last) {
            let run = history.run(id)?;
            let reasons = if self.brief { vec![] } else { history.reasons(&run)? };
            output::stdout(|out| {
                if self.json { as_json(out, &run, &reasons) } else { as_text(out, &run, &reasons) }
            })?;
        }
        Ok(0.into())
    }
}

fn as_json(out: &mut dyn Write, run: &LoggedRun, reasons: &[Option<Reason>]) -> io::Result<()> {
    let mut record = json!(run);
    let jobs = run.jobs.iter().zip(reasons).map(|(job, reason)| {
        let mut job = json!(job);
        job["reason"] = json!(reason);
        job
    });
    record["jobs"] = jobs.collect();
    writeln!(out, "{record}")
}

fn as_text(out: &mut dyn Write, run: &LoggedRun, reasons: &[Option<Reason>]) -> io::Result<()> {
    let mut tally = Tally::default();
    run.jobs.iter().for_each(|job| tally.add(job));
    let took = run.milliseconds.map(|it| format!(" in {}", units::time(it))).unwrap_or_default();
    let counts = if run.jobs.is_empty() { "no job has ended".into() } else { tally.counts() };
    writeln!(out, "run {}  {}  {}{took}: {counts}", run.id, one_line(&run.workflow), run.status)?;
    if run.jobs.iter().any(|job| job.enforcer == Some(rex_job::Enforcer::Watcher)) {
        writeln!(out, "  limits were enforced by a watcher, as there was no cgroup")?;
    }
    run.jobs.iter().zip(reasons).try_for_each(|(job, reason)| {
        let text = words::explained(job, reason.as_ref().map_or("", |reason| &reason.text));
        writeln!(out, "  {}", text.replace('\n', "\n  "))
    })
}
