//! Every limit of a server. `docs/serve.md` states them.

use std::time::Duration;

/// Those that the operator can set.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of one run, with its wait for room.
    pub timeout: Duration,
    /// That one run may start.
    pub max_jobs: u64,
    /// For the values of one workflow or program.
    pub max_memory: u64,
    /// Under way at once.
    pub max_runs: usize,
    /// Of a request that is JSON.
    pub max_body: u64,
    pub max_upload: u64,
    /// How long an ended run can be fetched, and an object that a caller knows of is safe from `gc`.
    pub keep: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(3600),
            max_jobs: 1000,
            max_memory: 256 << 20,
            max_runs: 64,
            max_body: 1 << 20,
            max_upload: 16 << 30,
            keep: Duration::from_secs(3600),
        }
    }
}

/// How often deadlines are looked at. One clock for all costs a request nothing.
pub const TICK: Duration = Duration::from_millis(200);
/// How long a stream of events stays silent, at most. Proxies close one that is silent for longer.
pub const HEARTBEAT: Duration = Duration::from_secs(15);
/// How long an image, a policy or a project's trust is taken to be unchanged.
pub const FINDINGS_LAST: Duration = Duration::from_secs(10);
/// How long containers that were made ahead wait for a job.
pub const REST_AFTER: Duration = Duration::from_secs(2);

pub const CONNECTIONS: usize = 256;
pub const HEAD_BYTES: usize = 16 << 10;
/// How long a client may keep the server waiting. Each byte that it sends or takes earns it `TIME_PER_BYTE` back.
pub const PATIENCE: Duration = Duration::from_secs(10);
pub const TIME_PER_BYTE: Duration = Duration::from_millis(1);

pub const RESULT_BYTES: usize = 16 << 20;
pub const MESSAGE_CHARACTERS: usize = 16_000;
/// The store holds a folder's listing in memory, so an upload that reads as one must be small.
pub const LISTING_BYTES: u64 = 16 << 20;
/// The latest so many of a run's events are kept.
pub const EVENTS: usize = 4096;
/// For the results and events of all ended runs. Beyond it the oldest is forgotten early.
pub const KEPT_BYTES: usize = 64 << 20;

/// Callers' programs that are being checked or run.
pub const PROGRAMS: usize = 8;
pub const PROGRAM_CPU_SECONDS: u64 = 60;
/// Of the JSON that a program gives to one call of a tool.
pub const CALL_BYTES: usize = 4 << 20;
pub const TRACES: usize = 100;
pub const TRACE_CHARACTERS: usize = 1000;

/// How many of a result's objects MCP shows as pictures or links.
pub const SHOWN_OBJECTS: usize = 32;
/// For the pictures of one result, and for one resource.
pub const INLINE_BYTES: u64 = 4 << 20;
/// The same for pictures in a stream. The Python SDK refuses an event of over 1 MiB.
pub const STREAMED_BYTES: u64 = 640 << 10;
