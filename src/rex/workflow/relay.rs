//! How a tool that runs as a process of its own takes part in its host's run.
//!
//! The host sets `REX_HOST`. The tool then keeps no log, and writes each event to its standard error
//! as a record separator (U+001E) and a line of JSON. The host reports those jobs as its own.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::RunOptions;

/// `events`, and then `no-cache` and `dry-run` if they apply, with commas between.
const HOST_VARIABLE: &str = "REX_HOST";
const MARK: u8 = 0x1e;

/// In a tool's process: `options` with the choices of its host, if it has one that listens.
pub(super) fn from_host(options: &RunOptions) -> Option<RunOptions> {
    let words = std::env::var(HOST_VARIABLE).ok()?;
    let has = |word| words.split(',').any(|it| it == word);
    // One process may have several sessions, which each number their jobs from 1.
    static SESSIONS: AtomicU64 = AtomicU64::new(0);
    let session = SESSIONS.fetch_add(1, Ordering::Relaxed);
    has("events").then(|| RunOptions {
        no_cache: has("no-cache"),
        dry_run: has("dry-run"),
        observer: Some(Arc::new(move |event| {
            if let Ok(json) = serde_json::to_vec(&(session, event)) {
                let _ = std::io::stderr().write_all(&[&[MARK], &json[..], b"\n"].concat());
            }
        })),
        ..options.clone()
    })
}
