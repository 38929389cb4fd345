//! A line of totals and one for each running job, redrawn on a terminal. Only failures are printed above them.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use rex::history::{Event, Outcome};
use rex_job::lock;

use super::words::{self, Tally};
use crate::{output, units};

const MOST_LISTED: usize = 12;

#[derive(Default)]
pub struct Live {
    line: Option<ProgressBar>,
    tally: Tally,
    /// The function of each job, by its number.
    queued: HashMap<u64, String>,
    /// The thread that redraws reads it, so it is never held while the line is changed.
    running: Arc<Mutex<BTreeMap<u64, Running>>>,
    backlog: usize,
    /// What the queued jobs are waiting for, if the executor has said.
    reason: String,
}

struct Running {
    function: String,
    id: String,
    label: String,
    since: Instant,
    last_line: String,
}

impl Live {
    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Queued { job, caller } => {
                self.queued.insert(*job, output::one_line(&format!("{}.{}", caller.tool, caller.function)));
            }
            Event::Printed { job, line } => {
                if let Some(running) = lock(&self.running).get_mut(job) {
                    running.last_line = output::one_line(&line.replace('\t', " "));
                }
                return;
            }
            Event::Started { job, id, label, backlog } => {
                if let Some(function) = self.queued.remove(job) {
                    let (id, label) = (id.clone(), output::one_line(label.as_deref().unwrap_or_default()));
                    let running =
                        Running { function, id, label, since: Instant::now(), last_line: String::new() };
                    lock(&self.running).insert(*job, running);
                }
                self.backlog = *backlog;
            }
            Event::Finished(job) => {
                self.queued.remove(&job.job);
                lock(&self.running).remove(&job.job);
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
                self.queued.extend(lock(&self.running).remove(job).map(|running| (*job, running.function)));
                self.line().suspend(|| words::remark(event).into_iter().for_each(output::say));
            }
            Event::Warning { .. } | Event::Waiting { .. } => {
                self.line().suspend(|| words::remark(event).into_iter().for_each(output::say))
            }
            Event::Pending { .. } => self.reason = words::remark(event).unwrap_or_default(),
            Event::RunStarted { .. } | Event::Imported(_) | Event::Running(_) | Event::Returned { .. } => {
                return;
            }
        }
        let Tally { ran, cached, failed, .. } = self.tally;
        let (running, queued) = (lock(&self.running).len(), self.queued.len() + self.backlog);
        let counts =
            format!("{running} running, {queued} queued, {ran} done, {cached} cached, {failed} failed");
        let message = format!("{counts}  {}", self.reason);
        self.line().set_message(message);
    }

    pub fn clear(&mut self) {
        self.line.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn line(&mut self) -> &ProgressBar {
        self.line.get_or_insert_with(|| {
            let running = self.running.clone();
            let jobs =
                move |_: &ProgressState, out: &mut dyn Write| _ = out.write_str(&list(&lock(&running)));
            let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}\n{jobs}");
            let style = style.expect("the template is valid").with_key("jobs", jobs);
            let line = ProgressBar::new_spinner().with_style(style);
            line.enable_steady_tick(Duration::from_millis(100));
            line
        })
    }
}

/// A line for each of the oldest jobs, as far as the window has room.
fn list(running: &BTreeMap<u64, Running>) -> String {
    let window = rustix::termios::tcgetwinsize(std::io::stderr()).ok().filter(|window| window.ws_col > 0);
    let (rows, columns) =
        window.map_or((24, 80), |window| (usize::from(window.ws_row), window.ws_col.into()));
    let line = |Running { function, id, label, since, last_line }: &Running| {
        let time = units::time(since.elapsed().as_millis() as u64);
        let mut line = format!("{id} {time:>11}  {function} {label}").trim_end().to_owned();
        if !last_line.is_empty() {
            line += &format!(" | {last_line}");
        }
        line.chars().take(columns).collect()
    };
    let mut lines: Vec<String> =
        running.values().take(MOST_LISTED.min(rows.saturating_sub(3))).map(line).collect();
    if lines.len() < running.len() {
        lines.push(format!("and {} more", running.len() - lines.len()));
    }
    lines.join("\n")
}
