//! What the run's log and its observer are told of a job.

use rex_job::{JobOutput, Output, OutputKind, Result, Status};
use rex_store::EntryKind;

use super::CachedJob;
use crate::history::{JobReport, Object, Outcome};
use crate::journal::Ticket;

/// How much of a failed program's standard error is reported.
const TAIL_LINES: usize = 10;
const CHARACTERS_PER_LINE: usize = 200;

impl CachedJob {
    /// Fills in what is known before the job runs.
    pub(super) fn introduce(&self, report: &mut JobReport) {
        report.key = Some(self.key.hash.to_string());
        report.image = Some(self.image.id.to_string());
        report.image_name = Some(self.image_name.clone());
        report.provider = self.run.engine.executor.provider_name();
        report.words = self.step.as_ref().map(|step| step.words()).unwrap_or_default();
        report.identity = Some(self.key.identity.clone());
        let inputs = self.spec.inputs.iter();
        report.inputs =
            inputs.map(|it| Object { name: it.name.clone(), hash: it.hash, kind: it.kind }).collect();
    }

    /// Reports how the job ended, and passes its result on. It blocks.
    pub(super) fn report(&self, mut ticket: Ticket, result: Result<JobOutput>) -> Result<JobOutput> {
        let [stdout, stderr] = ticket.take_heard();
        let report = &mut ticket.report;
        if let Some(step) = &self.step {
            // By now more of its siblings are known.
            report.caller.label = step.label();
        }
        match &result {
            Ok(output) => self.describe(output, report),
            // Dropping the ticket reports the job as stopped, if it had started.
            Err(failure) if failure.status == Status::Cancelled => return result,
            Err(failure) if failure.status == Status::DryRun => report.outcome = Outcome::Pending,
            Err(failure) => {
                report.outcome = Outcome::Failed;
                report.error = failure.to_string();
                let printed = if stderr.is_empty() { stdout } else { stderr };
                report.stderr = self.last_lines(String::from_utf8_lossy(&printed).into());
            }
        }
        ticket.finish()?;
        result
    }

    fn describe(&self, output: &JobOutput, report: &mut JobReport) {
        report.exit_code = output.exit_code;
        report.outputs = self.outputs(output);
        if !output.exited_with(&self.good_codes) {
            report.outcome = Outcome::Failed;
            report.error = match (output.exit_code, output.signal) {
                (Some(code), _) => format!("exit status {code}"),
                (None, signal) => format!("ended by signal {}", signal.unwrap_or_default()),
            };
            report.stderr = self.last_lines(self.mask.hide(&output.stderr));
        }
    }

    fn last_lines(&self, printed: String) -> String {
        // Each state of a progress bar is a line.
        let printed = printed.replace("\r\n", "\n").replace('\r', "\n");
        tail(&self.step.as_ref().map(|step| step.readable(&printed)).unwrap_or(printed), TAIL_LINES)
    }

    fn outputs(&self, output: &JobOutput) -> Vec<Object> {
        let names = output.outputs.iter().flat_map(|(&slot, hashes)| {
            let Output { name, kind, path } = &self.spec.outputs[slot];
            let name = path.as_ref().filter(|_| *kind != OutputKind::Glob).unwrap_or(name);
            (1..=hashes.len())
                .map(move |place| if hashes.len() == 1 { name.clone() } else { format!("{name}#{place}") })
        });
        let objects = names.zip(output.objects()).map(|(name, (kind, hash))| Object { name, hash, kind });
        let mut objects: Vec<_> =
            objects.flat_map(|object| object.with_contents(&self.run.engine.store)).collect();
        for object in &mut objects {
            if let Some((slot, path)) = object.name.split_once('/') {
                object.name = format!("{slot}/{}", self.mask.hide(path.as_bytes()));
            }
        }
        // A tool or a workflow may store what a program printed. Its hash must not allow a guess at a secret.
        if !output.stdout.is_empty() && !self.mask.is_in(&output.stdout) {
            objects.push(Object {
                name: "stdout".into(),
                hash: blake3::hash(&output.stdout),
                kind: EntryKind::Blob,
            });
        }
        objects
    }
}

/// The end of what a program printed.
pub fn tail(text: &str, lines: usize) -> String {
    let text = text.trim_end();
    let by_lines = text.rmatch_indices('\n').nth(lines - 1).map_or(0, |(place, _)| place + 1);
    let by_length =
        text.char_indices().nth_back(lines * CHARACTERS_PER_LINE - 1).map_or(0, |(place, _)| place);
    text[by_lines.max(by_length)..].into()
}
