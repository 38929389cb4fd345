//! `rex run`: inputs in, the workflow, and the result out.

mod dry;
mod errs;
mod help;
mod inputs;
mod out;
mod redact;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use argh::FromArgs;
use rex_cli_common::{Config, signals};
use rex_engine::RunOptions;
use rex_engine::outputs::Destination;
use rex_lang::host::Data;
use rex_sandbox::ProviderKind;
use rex_store::Meter;

use crate::engine::parse_provider;
use crate::error::{Error, Result};
use crate::progress::{Mode, Progress};
use crate::units::parse_time;
use crate::{output, workflow};
use inputs::Inputs;

/// Run a workflow, and print its result as JSON.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "run",
    help_triggers("-h", "--help"),
    example = "{command_name} report.rex --input pdf=@paper.pdf --input dpi=150 --out pages",
    error_code(1, "the run failed"),
    error_code(2, "it was rejected before running"),
    error_code(3, "the result, which is still printed, is an Err")
)]
pub struct Command {
    /// the workflow; `rex run FILE --help` lists its inputs
    #[argh(positional)]
    file: PathBuf,

    /// a JSON object of the arguments of `main`
    #[argh(option, arg_name = "file")]
    inputs: Option<PathBuf>,

    /// one argument: NAME=VALUE, or NAME=@PATH for a file, folder or sheet; repeat it to make a list
    #[argh(option, arg_name = "name=value")]
    input: Vec<String>,

    /// one more folder whose files a sheet or --inputs may name
    #[argh(option, arg_name = "dir")]
    input_root: Vec<PathBuf>,

    /// import what the links inside an input folder point to
    #[argh(switch)]
    follow_links: bool,

    /// write the files in the result to this folder
    #[argh(option, arg_name = "dir")]
    out: Option<PathBuf>,

    /// make the --out folder match the result: replace and remove what earlier runs wrote, but no file of yours
    #[argh(switch)]
    sync: bool,

    /// let --out replace files that have other content, and remove stale ones
    #[argh(switch)]
    force: bool,

    /// print a string result without quotes
    #[argh(switch)]
    raw_output: bool,

    /// how many jobs run at once (default: as many as fit the CPUs and memory)
    #[argh(option, short = 'j', arg_name = "n")]
    jobs: Option<NonZeroUsize>,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,

    /// a policy to lay over that of every tool
    #[argh(option, arg_name = "file")]
    policy: Option<PathBuf>,

    /// stop the workflow after this long, such as 90s or 12h
    #[argh(option, arg_name = "time", from_str_fn(parse_time))]
    timeout: Option<Duration>,

    /// start no more jobs than this in all; cached ones do not count
    #[argh(option, arg_name = "n")]
    max_jobs: Option<u64>,

    /// run every job, whatever the cache holds
    #[argh(switch)]
    no_cache: bool,

    /// after a failure, finish the work that does not depend on it, and let --out write that
    #[argh(switch, short = 'k')]
    keep_going: bool,

    /// list the jobs that would run next, and start none
    #[argh(switch)]
    dry_run: bool,

    /// auto, plain, json or none
    #[argh(option, arg_name = "mode", default = "Mode::Auto")]
    progress: Mode,
}

impl Command {
    /// Answers `--help`, when a workflow is named too.
    pub fn describe(self, config: &Config) -> Result {
        let workflow = workflow::compile(config, workflow::read(&self.file)?)?;
        output::line(help::describe(&self.file, &workflow.program)).map(|()| 0.into())
    }

    pub fn run(self, config: &Config) -> Result {
        if let Some(out) = self.out.as_ref().filter(|out| out.exists() && !out.is_dir()) {
            return Err(Error::rejected(format!("--out needs a folder, and {} is a file", out.display())));
        }
        if self.sync && self.out.is_none() {
            return Err(Error::rejected("--sync needs a folder: pass --out DIR"));
        }
        let workflow = workflow::compile(config, workflow::read(&self.file)?)?;
        let (progress, dry) = (Progress::new(self.progress), self.dry_run.then(Arc::<dry::Jobs>::default));
        let (shown, noted) = (progress.clone(), dry.clone());
        let name = self.file.canonicalize().unwrap_or(self.file).display().to_string();
        let options = RunOptions {
            timeout: self.timeout,
            max_jobs: self.max_jobs,
            policy: self.policy,
            no_cache: self.no_cache,
            dry_run: self.dry_run,
            keep_going: self.keep_going,
            workflow: name.clone(),
            observer: Some(Arc::new(move |event| {
                shown.show(event);
                noted.iter().for_each(|jobs| jobs.note(event));
            })),
            ..RunOptions::default()
        };
        let run = workflow::new_run(&config.with_provider(self.provider).with_jobs(self.jobs), options)?;
        workflow.check_settings(&run).map_err(Error::rejecting)?;
        progress.show_waits_of(&run.store);
        let (main, adts, store) =
            (&workflow.program.interface().functions[0], workflow.program.adts(), &run.store);

        let inputs = Inputs {
            program: &workflow.program,
            params: &main.params,
            adts,
            run: &run,
            progress: &progress,
            follow_links: self.follow_links,
            roots: &self.input_root,
            listed: Default::default(),
            read: Vec::from_iter(self.inputs.clone()).into(),
        };
        let arguments = inputs.gather(self.inputs.as_deref(), &self.input)?;
        let mut partial = None;
        let result = workflow::run_to_end(&workflow, &run, arguments, &mut partial);
        if let Some(jobs) = dry {
            jobs.list(store, name, result.is_ok(), &progress)?;
            return result.map(|_| 0.into());
        }
        let write = |data: &Data, is_whole: bool| {
            let Some(folder) = &self.out else { return Ok(()) };
            let (inputs, meter) = (&inputs.read.take(), &Meter::default());
            let is_complete = is_whole && !matches!(data, Data::Result(Err(_)));
            let to = Destination { folder, force: self.force, sync: self.sync, is_complete, inputs, meter };
            out::write(store, data, is_whole, &workflow.program, &to, &progress)
        };
        let result = match (result, partial) {
            (Err(failure), Some(partial)) => {
                let status = progress.report(failure);
                return write(&partial, false).map(|()| status);
            }
            (Err(failure), None) if !failure.is_of_cleanup() && signals::exit_status().is_none() => {
                return Ok(progress.report(failure));
            }
            (result, _) => result?,
        };
        // The files come first, so that a closed pipe cannot lose them, and the result is printed even if they fail.
        let written = write(&result, true);
        let printed = workflow::print(&workflow, &result, self.raw_output);
        if let Some(errs) = errs::describe(&result) {
            progress.remark(errs);
        }
        written.and(printed)
    }
}

/// How many places a message names.
const MOST_LISTED: usize = 10;

/// `a, b and 12 more`.
fn list_some(items: impl Iterator<Item = String>, count: usize) -> String {
    let listed = items.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    if count > MOST_LISTED { format!("{listed} and {} more", count - MOST_LISTED) } else { listed }
}
