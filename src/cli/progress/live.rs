//! One line that is redrawn on a terminal. Only failures are printed above it.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rex::history::{Event, Outcome};

use super::words::{self, Tally};
use crate::output;

#[derive(Default)]
pub struct Live {
    line: Option<ProgressBar>,
    tally: Tally,
    /// The function of each job, by its number.
    queued: HashMap<u64, String>,
    running: BTreeMap<u64, String>,
    backlog: usize,
    /// What the queued jobs are waiting for, if the executor has said.
    reason: String,
}

impl Live {
    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Queued { job, caller } => {
                self.queued.insert(*job, output::one_line(&format!("{}.{}", caller.tool, caller.function)));
            }
            Event::Started { job, backlog, .. } => {
                self.running.extend(self.queued.remove_entry(job));
                self.backlog = *backlog;
            }
            Event::Finished(job) => {
                self.queued.remove(&job.job);
                self.running.remove(&job.job);
                self.tally.add(job);
                if job.outcome == Outcome::Failed {
                    self.line().suspend(|| output::say(words::job(job)));
                }
            }
            Event::RunFinished { milliseconds, .. } => {
                self.clear();
                return self.tally.summary(*milliseconds).iter().for_each(output::say);
            }
            Event::Working { task, files, bytes, .. } => {
                return self.line().set_message(words::working(task, *files, *bytes));
            }
            Event::Retrying { job, .. } => {
                self.queued.extend(self.running.remove_entry(job));
                self.line().suspend(|| words::remark(event).into_iter().for_each(output::say));
            }
            Event::Warning { .. } | Event::Waiting { .. } => {
                self.line().suspend(|| words::remark(event).into_iter().for_each(output::say))
            }
            Event::Pending { .. } => self.reason = words::remark(event).unwrap_or_default(),
            Event::RunStarted { .. } | Event::Imported(_) | Event::Running(_) | Event::Printed { .. } => {
                return;
            }
        }
        let Tally { ran, cached, failed, .. } = self.tally;
        let (running, queued) = (self.running.len(), self.queued.len() + self.backlog);
        let reason = Some(&self.reason).filter(|reason| !reason.is_empty());
        let names: Vec<_> =
            reason.into_iter().chain(self.running.values().take(4)).map(String::as_str).collect();
        let counts =
            format!("{running} running, {queued} queued, {ran} done, {cached} cached, {failed} failed");
        let message = format!("{counts}  {}", names.join(" "));
        self.line().set_message(message);
    }

    pub fn clear(&mut self) {
        self.line.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn line(&mut self) -> &ProgressBar {
        self.line.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{elapsed_precise} {wide_msg}").expect("the template is valid");
            let line = ProgressBar::new_spinner().with_style(style);
            line.enable_steady_tick(Duration::from_millis(100));
            line
        })
    }
}
