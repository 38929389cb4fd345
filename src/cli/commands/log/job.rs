//! `rex log --job`.

use std::io::Read;

use rex::history::{History, Legible, LoggedJob, Stream};
use rex_store::Store;
use serde_json::json;

use crate::error::{Context, Error, Result};
use crate::output::{self, one_line};
use crate::progress::words;
use crate::units;

/// A larger result is named, and not shown, unless `--stream` asks for it.
const LARGEST_RESULT: u64 = 16 << 20;
const GONE: &str = "no longer stored";

pub struct View<'a> {
    pub store: &'a Store,
    pub history: History<'a>,
    /// Both, unless the user has chosen.
    pub stream: Option<Stream>,
}

/// The one job that the user means by `id`, among the runs whose IDs start with `runs`.
pub fn find(history: &mut History, id: &str, runs: &str) -> Result<LoggedJob> {
    const MOST_LISTED: usize = 10;
    let hint = || "`rex log` lists the jobs of the latest runs, each after its ID".to_owned();
    if id.is_empty() || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::rejected(format!("{id:?} is not a job's ID, such as 3f9c02ab")).hint(hint()));
    }
    let mut found = history.find_jobs(&id.to_ascii_lowercase(), runs)?;
    if found.len() > 1 {
        let line = |it: &LoggedJob| format!("\n  {:.12}  {}", it.job.long_id(), one_line(&it.job.title()));
        let some: String = found.iter().take(MOST_LISTED).map(line).collect();
        return Err(Error::failed(format!("the IDs of {} jobs start with {id}:{some}", found.len())));
    }
    found.pop().ok_or_else(|| Error::failed(format!("no logged job's ID starts with {id}")).hint(hint()))
}

impl View<'_> {
    pub fn show(&mut self, asked: &LoggedJob) -> Result<()> {
        if let Some(stream) = self.stream {
            let printed = self.history.printed(&asked.run, &asked.job, stream)?;
            return copy(printed.ok_or_else(|| Error::failed(format!("what the job printed is {GONE}")))?);
        }
        let ran = self.introduce(asked)?;
        for attempt in 0..ran.job.tries.len() {
            for stream in [Stream::Stderr, Stream::Stdout] {
                let printed = self.history.printed_by_try(&ran.run, &ran.job, attempt, stream)?;
                section(&format!("try {}, {}", attempt + 1, name(stream)), printed)?;
            }
        }
        let last = ran.job.tries.len() + 1;
        let prefix = if last > 1 { format!("try {last}, ") } else { String::new() };
        for stream in [Stream::Stderr, Stream::Stdout] {
            let heading = format!("{prefix}{}", name(stream));
            match self.unfit_result(&ran)?.filter(|_| stream == Stream::Stdout) {
                Some(remark) => output::line(format_args!("--- {heading}: {remark}"))?,
                None => match self.history.printed(&ran.run, &ran.job, stream)? {
                    // The run's own log has the last lines of a failure.
                    None if stream == Stream::Stderr && !ran.job.stderr.is_empty() => section(
                        &format!("{heading}: {GONE}, but for its end"),
                        Some(Box::new(ran.job.stderr.as_bytes())),
                    )?,
                    printed => section(&heading, printed)?,
                },
            }
        }
        Ok(())
    }

    pub fn show_json(&mut self, LoggedJob { run, job }: &LoggedJob) -> Result<()> {
        let mut record = words::as_json(job);
        record["run"] = json!(run.id);
        for (field, stream) in [("stderr", Stream::Stderr), ("stdout", Stream::Stdout)] {
            let is_unfit = stream == Stream::Stdout
                && self.unfit_result(&LoggedJob { run: run.clone(), job: job.clone() })?.is_some();
            record[field] = match self.history.printed(run, job, stream)?.filter(|_| !is_unfit) {
                Some(mut printed) => {
                    let mut bytes = Vec::new();
                    printed.read_to_end(&mut bytes)?;
                    json!(String::from_utf8_lossy(&bytes))
                }
                None => json!(null),
            };
        }
        output::line(record)
    }

    /// Says all about a job but what it printed. Gives the run of it that did the work, as far as that is known.
    pub fn introduce(&mut self, asked: &LoggedJob) -> Result<LoggedJob> {
        let LoggedJob { run, job } = asked;
        let origin = if job.is_second_hand() { self.history.origin(run, job)? } else { None };
        let ran = origin.as_ref().unwrap_or(asked);
        let mut rows = vec![("job", format!("{}  {}", job.id(), job.title()))];
        rows.push(("run", format!("{} of {}", run.id, run.workflow)));
        rows.push(("outcome", words::outcome(job)));
        rows.extend(
            origin.iter().map(|it| ("made in", format!("run {}, {}", it.run.id, words::outcome(&it.job)))),
        );
        rows.extend(words::resources(&ran.job).map(|text| ("used", text)));
        rows.extend(words::history(&ran.job).map(|text| ("", text)));
        if let (Some(image), Some(identity)) = (&job.image, &job.identity) {
            let name = job.image_name.iter().filter(|name| *name != image);
            rows.push(("image", name.fold(image.clone(), |id, name| format!("{name} {id}"))));
            let label = if identity.script.is_some() { "script" } else { "command" };
            rows.extend(words::command(identity).into_iter().map(|line| (label, line)));
        }
        output::stdout(|out| {
            rows.iter().try_for_each(|(label, text)| writeln!(out, "{label:8} {}", one_line(text)))
        })?;
        Ok(ran.clone())
    }

    /// What to say in place of a standard output that is the job's result, and is binary or huge.
    pub fn unfit_result(&self, LoggedJob { job, .. }: &LoggedJob) -> Result<Option<String>> {
        let Some(Ok(result)) = job.stdout_as_result().map(|hash| self.store.open(&hash)) else {
            return Ok(None);
        };
        let (size, mut start) = (result.size(), Vec::new());
        result.take(8192).read_to_end(&mut start)?;
        let hash = job.stdout_as_result().filter(|_| size > LARGEST_RESULT || start.contains(&0));
        Ok(hash.map(|hash| {
            format!("the job's result, of {}; `rex store cat {hash}` gives it", units::size(size))
        }))
    }
}

pub fn name(stream: Stream) -> &'static str {
    if stream == Stream::Stdout { "standard output" } else { "standard error" }
}

fn section(heading: &str, printed: Option<Box<dyn Read + '_>>) -> Result<()> {
    let Some(mut printed) = printed else { return output::line(format_args!("--- {heading}: {GONE}")) };
    let mut first = [0];
    if printed.read(&mut first)? == 0 {
        return output::line(format_args!("--- {heading}: nothing"));
    }
    output::line(format_args!("--- {heading}"))?;
    copy(first.chain(printed))
}

/// Writes a stream to standard output, made harmless.
pub fn copy(mut printed: impl Read) -> Result<()> {
    let (mut legible, mut buffer) = (Legible::default(), vec![0; 64 * 1024]);
    loop {
        let count = printed.read(&mut buffer).context("cannot read the job's log")?;
        write(&if count == 0 { legible.finish() } else { legible.push(&buffer[..count]) })?;
        if count == 0 {
            return Ok(());
        }
    }
}

pub fn write(text: &str) -> Result<()> {
    output::stdout(|out| out.write_all(text.as_bytes()))
}
