//! How jobs are put into words, while they run and in `rex log`.

use rex::history::{Event, FailedTry, JobReport, Outcome};

use crate::output::one_line;
use crate::units::{self, count};

/// `ran     qpdf.transform at book.rex:12:5 (40 ms)`, and for a failure how it failed.
pub fn job(job: &JobReport) -> String {
    ending(job, "")
}

/// The same, with why it ran, what was cut from its request, and its earlier tries.
pub fn explained(job: &JobReport, reason: &str) -> String {
    let cuts = job.granted.iter().flat_map(|granted| &granted.cut);
    let cuts = cuts.map(|(limit, cut)| {
        format!("{} was cut from {} to {}", limit.key(), limit.show(cut.from), limit.show(cut.to))
    });
    let tries =
        job.tries.iter().zip(1..).map(|(failed, number)| format!("try {number}: {}", failed_try(failed)));
    cuts.chain(tries).fold(ending(job, reason), |text, line| format!("{text}\n        {}", one_line(&line)))
}

/// A retry, a wait or a warning, as it happens.
pub fn remark(event: &Event) -> Option<String> {
    match event {
        Event::Retrying { caller, failed, .. } => {
            Some(one_line(&format!("retry   {caller}: {}", failed_try(failed))))
        }
        Event::Waiting { message } => Some(format!("note: {}", one_line(message))),
        Event::Pending { reason } if !reason.is_empty() => Some(one_line(reason)),
        Event::Warning { caller, message } => {
            let lines: Vec<_> = message.lines().map(one_line).collect();
            Some(format!("warning {}: {}", one_line(&caller.to_string()), lines.join("\n        | ")))
        }
        _ => None,
    }
}

fn failed_try(FailedTry { error, memory_bytes, next_memory_bytes, .. }: &FailedTry) -> String {
    if next_memory_bytes > memory_bytes {
        format!(
            "{error} with {}; trying again with {}",
            units::size(*memory_bytes),
            units::size(*next_memory_bytes)
        )
    } else {
        format!("{error}; trying again")
    }
}

fn ending(job: &JobReport, reason: &str) -> String {
    let mut text = format!("{:7} {}", job.outcome.to_string(), job.title());
    if job.milliseconds > 0 {
        text += &format!(" ({})", units::time(job.milliseconds));
    }
    let remarks: Vec<_> = [&job.error, reason].into_iter().filter(|remark| !remark.is_empty()).collect();
    if !remarks.is_empty() {
        text += &format!(": {}", remarks.join("; "));
    }
    let quoted = |line: &str| format!("\n        | {}", one_line(&line.replace('\t', "    ")));
    one_line(&text) + &job.stderr.lines().map(quoted).collect::<String>()
}

/// The command of a job, or the lines of a step's script with its values.
pub fn command(identity: &rex_job::Identity) -> Vec<String> {
    let readable = |script| rex_lang::script::for_reading(script, rex_job::is_plain_word);
    match identity.script.as_deref().and_then(readable) {
        Some(script) => script.lines().map(Into::into).collect(),
        None => vec![identity.command_line()],
    }
}

pub fn working(task: &str, files: u64, bytes: u64) -> String {
    format!("{}: {}, {}", one_line(task), count(files as usize, "file"), units::size(bytes))
}

/// How many jobs have ended in each way.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
    pub stopped: usize,
}

impl Tally {
    pub fn add(&mut self, job: &JobReport) {
        match job.outcome {
            Outcome::Ran => self.ran += 1,
            Outcome::Cached => self.cached += 1,
            Outcome::Failed => self.failed += 1,
            Outcome::Stopped => self.stopped += 1,
            Outcome::Pending | Outcome::Running => {}
        }
    }

    /// `2 ran, 30 cached`.
    pub fn counts(&self) -> String {
        let all =
            [(self.ran, "ran"), (self.cached, "cached"), (self.failed, "failed"), (self.stopped, "stopped")];
        let some = all.iter().filter(|(count, _)| *count > 0);
        some.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
    }

    /// `32 jobs in 1.2 s: 2 ran, 30 cached`, if there were any.
    pub fn summary(&self, milliseconds: u64) -> Option<String> {
        let jobs = self.ran + self.cached + self.failed + self.stopped;
        (jobs > 0)
            .then(|| format!("{} in {}: {}", count(jobs, "job"), units::time(milliseconds), self.counts()))
    }
}
