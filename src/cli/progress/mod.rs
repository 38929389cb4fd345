//! Shows the events of a run on standard error: a live view, a line for each job, or JSON lines.

mod live;
pub mod words;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use argh::FromArgValue;
use rex::history::{Ending, Event, Outcome};
use rex_cli_common::signals;
use rex_store::{Meter, Store};

use crate::error::Error;
use crate::output;
use live::Live;
use words::Tally;

#[derive(Clone, Copy, PartialEq, Eq, FromArgValue)]
pub enum Mode {
    Auto,
    Plain,
    Json,
    None,
}

/// Costs nothing until its first event.
#[derive(Clone)]
pub struct Progress {
    view: Arc<Mutex<View>>,
    /// How to look into the first job that went wrong, if the view has not said.
    way_in: Arc<OnceLock<String>>,
}

enum View {
    Undecided,
    Live(Box<Live>),
    Plain(Tally),
    Json,
    None,
}

impl Progress {
    pub fn new(mode: Mode) -> Self {
        let view = match mode {
            Mode::Auto => View::Undecided,
            Mode::Plain => View::Plain(Tally::default()),
            Mode::Json => View::Json,
            Mode::None => View::None,
        };
        Self { view: Arc::new(view.into()), way_in: Arc::default() }
    }

    pub fn show(&self, event: &Event) {
        self.with_view(|view| match view {
            View::Live(live) => live.show(event),
            View::Plain(tally) => plain(tally, event),
            View::Json => {
                self.note_failure(event);
                json(event);
            }
            View::Undecided | View::None => self.note_failure(event),
        });
        if let Event::RunFinished { status: Ending::Interrupted, .. } = event {
            self.remark("interrupted: the jobs that finished are cached, and the next run goes on from them");
        }
    }

    fn note_failure(&self, event: &Event) {
        if let Event::Finished(job) = event
            && let Some(hint) = words::way_in(job)
        {
            self.way_in.get_or_init(|| format!("{}: {hint}", output::one_line(&job.title())));
        }
    }

    /// Reports the error that ended a run, with the way into a failed job unless that has been shown.
    pub fn report(&self, error: Error) -> ExitCode {
        let status = error.report();
        self.way_in.get().into_iter().for_each(|hint| output::tell("help", hint));
        status
    }

    /// Shows the store's waits for other processes as events. With no progress to show, they stay plain notes.
    pub fn show_waits_of(&self, store: &Store) {
        if !matches!(*self.view.lock().unwrap_or_else(PoisonError::into_inner), View::None) {
            let progress = self.clone();
            store.on_wait(move |wait| progress.show(&Event::Waiting { message: wait.to_string() }));
        }
    }

    /// A line for a person, which JSON and silence both leave out.
    pub fn remark(&self, text: impl Display) {
        if self.with_view(|view| matches!(view, View::Live(_) | View::Plain(_))) {
            output::say(text);
        }
    }

    fn with_view<T>(&self, work: impl FnOnce(&mut View) -> T) -> T {
        let mut view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        if let View::Undecided = *view {
            let redraws =
                io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|name| name != "dumb");
            *view = if redraws { View::Live(Box::default()) } else { View::Plain(Tally::default()) };
        }
        work(&mut view)
    }

    /// Does `work`, and shows its meter if it takes long. After a signal, it has a moment to tidy up.
    pub fn metered<T>(&self, task: String, meter: &Meter, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            // On a host that has no thread to spare, the work is not shown, and a signal ends it at once.
            let watcher =
                thread::Builder::new().spawn_scoped(scope, move || self.watch(&task, meter, &ended));
            let _tidy = watcher.ok().map(|_| signals::defer());
            let _working = working;
            work()
        })
    }

    fn watch(&self, task: &str, meter: &Meter, ended: &mpsc::Receiver<()>) {
        const TICK: Duration = Duration::from_millis(100);
        /// Work that is blocked, as on a pipe, is not waited for.
        const TIME_TO_TIDY: Duration = Duration::from_secs(2);
        let start = Instant::now();
        let mut next = Duration::from_millis(500);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if let Some(status) = signals::exit_status() {
                if ended.recv_timeout(TIME_TO_TIDY) == Err(RecvTimeoutError::Timeout) {
                    std::process::exit(status.into());
                }
                break;
            }
            if start.elapsed() >= next {
                let milliseconds = start.elapsed().as_millis() as u64;
                self.show(&Event::Working {
                    task: task.into(),
                    files: meter.files(),
                    bytes: meter.bytes(),
                    milliseconds,
                });
                next += self
                    .with_view(|view| if let View::Live(_) = view { TICK } else { Duration::from_secs(5) });
            }
        }
        if let View::Live(live) = &mut *self.view.lock().unwrap_or_else(PoisonError::into_inner) {
            live.clear();
        }
    }
}

fn json(event: &Event) {
    let mut line = serde_json::to_string(event).unwrap_or_default();
    match event {
        Event::Printed { .. } => return,
        Event::Finished(job) => line.insert_str(line.len() - 1, &format!(r#","id":"{}""#, job.id())),
        _ => {}
    }
    output::say(line);
}

fn plain(tally: &mut Tally, event: &Event) {
    match event {
        Event::Finished(job) if job.outcome != Outcome::Pending => {
            tally.add(job);
            output::say(words::job(job));
        }
        Event::RunFinished { milliseconds, .. } => tally.summary(*milliseconds).iter().for_each(output::say),
        Event::Working { task, files, bytes, .. } => output::say(words::working(task, *files, *bytes)),
        _ => words::remark(event).into_iter().for_each(output::say),
    }
}
