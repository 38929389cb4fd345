//! How a tool that runs as a process of its own takes part in its host's run.
//!
//! The host sets `REX_HOST`. The tool then keeps no log, and writes each event to its standard error
//! as a record separator (U+001E) and a line of JSON. The host reports those jobs as its own.
//! A tool says that it can do this with one such line, which holds `null`, when asked for its manifest.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;

use super::journal::{Journal, Ticket};
use super::{Origin, RunOptions};
use crate::history::{Caller, Event, JobReport, Outcome};

pub(super) const HOST_VARIABLE: &str = "REX_HOST";
pub(super) const MARK: u8 = 0x1e;
pub(super) const GREETING: &[u8] = b"null";

/// `REX_HOST` is a token, and then the words that apply, with commas between. The tool's events
/// hold the token, so that text which it quotes from a workflow or a program cannot pass for one.
fn host_words() -> Option<Vec<String>> {
    Some(std::env::var(HOST_VARIABLE).ok()?.split(',').map(String::from).collect())
}

fn send(message: &impl Serialize) {
    if let Ok(json) = serde_json::to_vec(message) {
        let _ = std::io::stderr().write_all(&[&[MARK], &json[..], b"\n"].concat());
    }
}

pub(super) fn greet_host() {
    if host_words().is_some() {
        send(&());
    }
}

/// In a tool's process: `options` with the choices of its host, if it has one that listens.
pub(super) fn from_host(options: &RunOptions) -> Option<RunOptions> {
    // One process may have several sessions, which each number their jobs from 1.
    static SESSIONS: AtomicU64 = AtomicU64::new(0);
    let session = SESSIONS.fetch_add(1, Ordering::Relaxed);
    let words = host_words()?;
    let says = |word| words.iter().any(|it| it == word);
    Some(RunOptions {
        no_cache: says("no-cache"),
        dry_run: says("dry-run"),
        observer: Some(Arc::new(move |event| send(&(&words[0], session, event)))),
        ..options.clone()
    })
}

/// The host's end, for one call.
pub(super) struct Relay {
    journal: Arc<Journal>,
    caller: Caller,
    origin: Origin,
    token: String,
    /// By the tool's own numbers for the session and the job.
    tickets: HashMap<(u64, u64), Ticket>,
}

impl Relay {
    pub fn new(journal: &Arc<Journal>, tool: &str, origin: Origin) -> Self {
        let token = RandomState::new().hash_one(tool).to_string();
        Self { journal: journal.clone(), caller: origin.caller(tool), origin, token, tickets: HashMap::new() }
    }

    /// The value of `REX_HOST`.
    pub fn invitation(&self, options: &RunOptions) -> String {
        let words = [(&*self.token, true), ("no-cache", options.no_cache), ("dry-run", options.dry_run)];
        words.iter().filter_map(|&(word, applies)| applies.then_some(word)).collect::<Vec<_>>().join(",")
    }

    /// A log that cannot be written fails the run when it is closed.
    pub fn hear(&mut self, line: &[u8]) {
        let heard = serde_json::from_slice::<(&str, u64, Event)>(line).ok();
        let Some((_, session, event)) = heard.filter(|(token, ..)| *token == self.token) else { return };
        let new = || self.journal.ticket(self.caller.clone());
        let _ = match event {
            Event::Queued { job, .. } => self.tickets.entry((session, job)).or_insert_with(new).queued(),
            Event::Started { job, .. } => self.tickets.entry((session, job)).or_insert_with(new).started(),
            Event::Finished(report) => {
                self.origin.notes().pending |= report.outcome == Outcome::Pending;
                let mut ticket = self.tickets.remove(&(session, report.job)).unwrap_or_else(new);
                ticket.report = JobReport { job: ticket.report.job, caller: self.caller.clone(), ..*report };
                ticket.finish()
            }
            _ => Ok(()),
        };
    }
}
