//! How jobs are put into words, while they run and in `rex log`.

use rex::history::{Event, FailedTry, JobReport, Outcome};
use rex_job::Limit;

use crate::output::one_line;
use crate::units::{self, count};

/// `ran     qpdf.transform at book.rex:12:5 (40 ms)`, and for a failure how it failed.
pub fn job(job: &JobReport) -> String {
    ending(job, "") + &way_in(job).map(|hint| format!("\n        {hint}")).unwrap_or_default()
}

/// For a job that went wrong, the commands that look into it.
pub fn way_in(job: &JobReport) -> Option<String> {
    let had_container = job.granted.is_some() || job.is_second_hand();
    (job.outcome == Outcome::Failed && had_container && job.key.is_some()).then(|| {
        format!(
            "`rex log --job {0}` shows all that it printed, and `rex shell {0}` opens its container",
            job.id()
        )
    })
}

/// The same, with why it ran, what it used, what was cut from its request, and its earlier tries.
pub fn explained(job: &JobReport, reason: &str) -> String {
    let lines = resources(job).into_iter().chain(history(job));
    lines.fold(ending(job, reason), |text, line| format!("{text}\n        {}", one_line(&line)))
}

/// What was cut from its request, and each try before the last.
pub fn history(job: &JobReport) -> impl Iterator<Item = String> {
    let cuts = job.granted.iter().flat_map(|granted| &granted.cut);
    let cuts = cuts.map(|(limit, cut)| {
        format!("{} was cut from {} to {}", limit.key(), limit.show(cut.from), limit.show(cut.to))
    });
    cuts.chain(
        job.tries.iter().zip(1..).map(|(failed, number)| format!("try {number}: {}", failed_try(failed))),
    )
}

/// `CPU time 3.1 s on 2 CPUs, memory 1.2 GiB of 2.0 GiB, disk 80.0 MiB, time limit 24 h`, for a job that ran.
pub fn resources(job: &JobReport) -> Option<String> {
    let granted = job.granted.as_ref()?;
    let (cpus, memory) = (Limit::Cpu.show(granted.cpu_millis), units::size(granted.memory_bytes));
    let (disk, time) = (granted.disk_bytes.map(units::size), units::time(granted.wall_time_ms));
    let Some(usage) = job.usage else {
        let disk = disk.map(|size| format!(", {size} of disk")).unwrap_or_default();
        return Some(format!("up to {cpus}, {memory} of memory{disk} and {time}"));
    };
    Some(format!(
        "CPU time {} on {cpus}, memory {} of {memory}, disk {}{}, time limit {time}",
        units::time(usage.cpu_ms),
        units::size(usage.peak_memory_bytes),
        units::size(usage.peak_disk_bytes),
        disk.map(|size| format!(" of {size}")).unwrap_or_default(),
    ))
}

/// `failed (2.0 s): exit status 3`.
pub fn outcome(job: &JobReport) -> String {
    job.outcome.to_string() + &time_and_remarks(job, "")
}

pub fn as_json(job: &JobReport) -> serde_json::Value {
    let mut record = serde_json::json!(job);
    record["id"] = job.id().into();
    record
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

fn time_and_remarks(job: &JobReport, reason: &str) -> String {
    let mut text = String::new();
    if job.milliseconds > 0 {
        text += &format!(" ({})", units::time(job.milliseconds));
    }
    let remarks: Vec<_> = [&job.error, reason].into_iter().filter(|remark| !remark.is_empty()).collect();
    if !remarks.is_empty() {
        text += &format!(": {}", remarks.join("; "));
    }
    text
}

fn ending(job: &JobReport, reason: &str) -> String {
    let text = format!("{:7} {}{}", job.outcome.to_string(), job.title(), time_and_remarks(job, reason));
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
    pub running: usize,
}

impl Tally {
    pub fn add(&mut self, job: &JobReport) {
        match job.outcome {
            Outcome::Ran => self.ran += 1,
            Outcome::Cached => self.cached += 1,
            Outcome::Failed => self.failed += 1,
            Outcome::Stopped => self.stopped += 1,
            Outcome::Running => self.running += 1,
            Outcome::Pending => {}
        }
    }

    /// `2 ran, 30 cached`.
    pub fn counts(&self) -> String {
        let all = [
            (self.ran, "ran"),
            (self.cached, "cached"),
            (self.failed, "failed"),
            (self.stopped, "stopped"),
            (self.running, "running"),
        ];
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
