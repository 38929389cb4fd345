//! The limits that one try of a job runs under.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Cause, JobFailure, Status, units};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// One limit that is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time,
    Request,
    Streams,
    Log,
    Memory,
    Cpu,
    Processes,
    Scratch,
    Disk,
    SharedMemory,
}

impl Limit {
    pub const ALL: [Self; 10] = {
        use Limit::*;
        [Time, Request, Streams, Log, Memory, Cpu, Processes, Scratch, Disk, SharedMemory]
    };

    /// Its key in a policy.
    pub fn key(self) -> &'static str {
        match self {
            Self::Time => "limits.wall_time_ms",
            Self::Request => "limits.max_input_bytes",
            Self::Streams => "limits.max_output_bytes",
            Self::Log => "limits.max_log_bytes",
            Self::Memory => "resources.memory_bytes",
            Self::Cpu => "resources.cpu_millis",
            Self::Processes => "resources.pids",
            Self::Scratch => "resources.scratch_bytes",
            Self::Disk => "resources.disk_bytes",
            Self::SharedMemory => "resources.shared_memory_bytes",
        }
    }

    /// The key of its ceiling. A limit whose own key begins with `max_` has none.
    pub fn ceiling_key(self) -> Option<String> {
        (!self.key().contains(".max_")).then(|| self.key().replace('.', ".max_"))
    }

    pub fn range(self) -> RangeInclusive<u64> {
        match self {
            Self::Time => 1..=30 * 24 * 3_600_000,
            Self::Request => 1..=64 * MIB,
            Self::Streams | Self::Log => 1..=1024 * MIB,
            Self::Memory => 16 * MIB..=1 << 44,
            Self::Cpu => 10..=1_024_000,
            // The runtime's own threads are counted while it sets the container up.
            Self::Processes => 8..=65_536,
            Self::Scratch => 4 * KIB..=1 << 43,
            Self::Disk => MIB..=Limits::WHOLE_DISK,
            Self::SharedMemory => 4 * KIB..=1 << 44,
        }
    }

    /// A value with its unit, such as `"6G"` or `"12h"`. A count has no such form.
    pub fn parse(self, text: &str) -> Option<u64> {
        match self {
            Self::Cpu | Self::Processes => None,
            _ if text.parse::<f64>().is_ok() => None,
            Self::Time => units::parse_time(text).ok()?.as_millis().try_into().ok(),
            _ => units::parse_size(text).ok(),
        }
    }

    /// A value as people read it: `2.0 GiB`, `4 CPUs`.
    pub fn show(self, value: u64) -> String {
        match self {
            Self::Time => units::time(value),
            Self::Cpu if value == 1000 => "1 CPU".into(),
            Self::Cpu => format!("{} CPUs", value as f64 / 1000.0),
            Self::Processes => format!("{value} processes"),
            _ => units::size(value),
        }
    }
}

/// What must hold a job to its memory, CPU and processes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    /// A cgroup, or the job is refused.
    #[default]
    Kernel,
    /// A cgroup where one can be had, and otherwise the worker's watcher.
    Best,
}

/// What did hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcer {
    #[default]
    Cgroup,
    Watcher,
}

impl fmt::Display for Enforcer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The controls that have no field here cannot be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub wall_time_ms: u64,
    /// Bounds the request: the program, its arguments and its environment.
    pub max_input_bytes: u64,
    /// Bounds standard output, and standard error too unless there is a `max_log_bytes`.
    pub max_output_bytes: u64,
    /// A longer standard error keeps its head and its tail.
    pub max_log_bytes: Option<u64>,
    pub memory_bytes: u64,
    pub cpu_millis: u64,
    pub pids: u64,
    /// The size of `/tmp`, if it is in memory.
    pub scratch_bytes: u64,
    /// With this, `/tmp` is on disk.
    pub disk_bytes: Option<u64>,
    pub shared_memory_bytes: u64,
    /// Whether programs in `/tmp` may run.
    pub executable_scratch: bool,
    pub enforcement: Enforcement,
    /// Stops a job that passes the size of `/tmp` or `/dev/shm`. Otherwise its writes fail, and it goes on.
    pub stop_when_full: bool,
}

/// Those of the specification, which `rex job run` starts from.
impl Default for Limits {
    fn default() -> Self {
        Self {
            wall_time_ms: 5000,
            max_input_bytes: MIB,
            max_output_bytes: MIB,
            max_log_bytes: None,
            memory_bytes: 256 * MIB,
            cpu_millis: 1000,
            pids: 64,
            scratch_bytes: 16 * MIB,
            disk_bytes: None,
            shared_memory_bytes: 64 * KIB,
            executable_scratch: false,
            enforcement: Enforcement::Kernel,
            stop_when_full: false,
        }
    }
}

impl Limits {
    /// More than any disk has, so that only the disk's reserve stops the job.
    pub const WHOLE_DISK: u64 = 1 << 50;

    pub fn get(&self, limit: Limit) -> Option<u64> {
        match limit {
            Limit::Time => Some(self.wall_time_ms),
            Limit::Request => Some(self.max_input_bytes),
            Limit::Streams => Some(self.max_output_bytes),
            Limit::Log => self.max_log_bytes,
            Limit::Memory => Some(self.memory_bytes),
            Limit::Cpu => Some(self.cpu_millis),
            Limit::Processes => Some(self.pids),
            Limit::Scratch => Some(self.scratch_bytes),
            Limit::Disk => self.disk_bytes,
            Limit::SharedMemory => Some(self.shared_memory_bytes),
        }
    }

    pub fn set(&mut self, limit: Limit, value: u64) {
        match limit {
            Limit::Time => self.wall_time_ms = value,
            Limit::Request => self.max_input_bytes = value,
            Limit::Streams => self.max_output_bytes = value,
            Limit::Log => self.max_log_bytes = Some(value),
            Limit::Memory => self.memory_bytes = value,
            Limit::Cpu => self.cpu_millis = value,
            Limit::Processes => self.pids = value,
            Limit::Scratch => self.scratch_bytes = value,
            Limit::Disk => self.disk_bytes = Some(value),
            Limit::SharedMemory => self.shared_memory_bytes = value,
        }
    }

    /// Which limit bounds `/tmp`, and its value.
    pub fn scratch(&self) -> (Limit, u64) {
        self.disk_bytes.map_or((Limit::Scratch, self.scratch_bytes), |bytes| (Limit::Disk, bytes))
    }

    /// How many processors the job's CPU time is spread over.
    pub fn cpus(&self) -> usize {
        self.cpu_millis.div_ceil(1000) as usize
    }

    /// The size at which to mount a file system in memory whose limit is `bytes`.
    ///
    /// A program can meet a full one, tidy up and exit 0 with a wrong result, all between two looks of the
    /// worker. So it is too large to fill: a job that the worker misses runs out of memory instead.
    pub fn mount_size(&self, bytes: u64) -> u64 {
        if self.stop_when_full { Self::WHOLE_DISK } else { bytes }
    }

    /// The failure of a job that met `limit`.
    pub fn failure(&self, limit: Limit, message: String) -> JobFailure {
        let status = match limit {
            Limit::Time => Status::Timeout,
            Limit::Request => Status::InvalidInput,
            Limit::Streams | Limit::Log => Status::OutputLimit,
            _ => Status::ResourceLimit,
        };
        status.because(message).caused_by(Cause::Limit(limit, self.get(limit).unwrap_or_default()))
    }
}
