//! `rex why`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use argh::FromArgs;
use rex::history::{self, Outcome, Source, Step};
use rex_cli_common::Config;
use rex_store::{Hash, Store};

use crate::error::{Context, Error, Result};
use crate::output::{self, one_line};
use crate::progress::words;
use crate::units;

/// Trace an object back through the jobs that made it, to the files that were imported.
#[derive(FromArgs)]
#[argh(subcommand, name = "why", help_triggers("-h", "--help"))]
pub struct Command {
    /// the object, as HASH or HASH/PATH, or a file with its bytes
    #[argh(positional)]
    hash: String,

    /// print JSON
    #[argh(switch)]
    json: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = config.store()?;
        let hash = self.object(&store)?;
        let file = Some(Path::new(&self.hash)).filter(|path| path.is_file());
        let name = file.and_then(|file| file.file_name()?.to_str());
        let trace = history::trace(&store, hash, name)?;
        if !trace.objects.iter().any(Source::is_known) {
            let hint = match store.contains(&hash)? {
                true => "it was stored by `rex store import`, or by a workflow's own code",
                false => "the store does not have it either; a file that was edited has a new hash",
            };
            return Err(Error::failed(format!("no logged run made or imported {hash}")).hint(hint.to_owned()));
        }
        if self.json {
            output::line(serde_json::json!(trace))?;
            return Ok(0.into());
        }
        output::stdout(|out| {
            writeln!(out, "{hash} {}", origin(&trace.objects[0], trace.objects.len() > 1))?;
            if trace.other_makers > 0 {
                writeln!(
                    out,
                    "{} of that run gave the same bytes",
                    units::count(trace.other_makers, "other job")
                )?;
            }
            sources(out, "holds", &trace.objects[1..])?;
            trace.steps.iter().try_for_each(|it| step(out, it))
        })?;
        Ok(0.into())
    }

    fn object(&self, store: &Store) -> Result<Hash> {
        let path = Path::new(&self.hash);
        if path.is_dir() {
            return Err(Error::rejected(format!("{} is a folder", self.hash))
                .hint("ask about a file in it".to_owned()));
        } else if !path.is_file() {
            if !self
                .hash
                .split('/')
                .next()
                .is_some_and(|first| first.bytes().all(|it| it.is_ascii_hexdigit()))
            {
                return Err(Error::failed(format!("{} is neither a file nor a hash", one_line(&self.hash))));
            }
            return Ok(store.hash_at(&self.hash)?);
        }
        let hashed =
            File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
        hashed.context(format_args!("cannot read {}", self.hash))
    }
}

fn step(
    out: &mut dyn Write,
    Step { step, run, workflow, ran_in, job, sources: inputs, .. }: &Step,
) -> io::Result<()> {
    writeln!(out, "\nstep {step}: {}", one_line(&job.caller.to_string()))?;
    let mut row = |label: &str, text: &str| writeln!(out, "  {label:8} {}", one_line(text));
    let how = match (job.outcome, ran_in) {
        (Outcome::Cached, Some(ran_in)) => format!("cached from run {ran_in}"),
        (Outcome::Cached, None) => "cached".into(),
        _ if job.cause == Some(history::Cause::TakenOver) => {
            format!("taken over from a run that died, after {}", units::time(job.milliseconds))
        }
        (outcome, _) => format!("{outcome} in {}", units::time(job.milliseconds)),
    };
    row("run", &format!("{run} of {workflow}, {how}"))?;
    if let (Some(image), Some(identity)) = (&job.image, &job.identity) {
        row("image", &format!("{image} {}", identity.platform))?;
        let label = if identity.script.is_some() { "script" } else { "command" };
        words::command(identity).iter().try_for_each(|line| row(label, line))?;
        identity.environment.keys().try_for_each(|name| row("variable", name))?;
    }
    sources(out, "input", inputs)
}

fn sources(out: &mut dyn Write, label: &str, sources: &[Source]) -> io::Result<()> {
    sources.iter().try_for_each(|source| {
        let (name, hash) = (one_line(&source.object.name), source.object.hash.to_hex());
        let origin = origin(source, source.object.kind == rex_store::EntryKind::Tree);
        writeln!(out, "  {label:8} {name} {hash:.12} {origin}")
    })
}

fn origin(source: &Source, is_tree: bool) -> String {
    one_line(&match source {
        Source { step: Some(step), output: Some(output), .. } => format!("is output {output} of step {step}"),
        Source { imported: Some(path), .. } => format!("was imported from {path}"),
        _ if is_tree => "is a folder that no job made".into(),
        _ => "was stored directly".into(),
    })
}
