//! What the driver and an agent tell each other. Both are the same binary.

use std::path::PathBuf;

use rex_job::{
    Attempt, Completed, Enforcer, JobFailure, Leftovers, Limits, Listener, Mask, MaskedOutput, Piece, Result,
    Stream, Usage,
};
use rex_store::Hash;
use serde::{Deserialize, Serialize};

use super::scheduler::JobId;

/// What every agent of a run must know.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub store: PathBuf,
    pub images: PathBuf,
    pub work_dir: Option<String>,
    /// The driver gives an idle allocation back after this long.
    pub idle_ms: u64,
    /// False inside the allocation that the driver was started in.
    pub submits: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Start it at once: the driver has counted the room.
    Run {
        job: JobId,
        attempt: Box<Attempt>,
    },
    Cancel {
        job: JobId,
    },
    /// Cancel every job, and end.
    Stop,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Ready(Node),
    /// In place of `Ready`: no job can run here.
    Unfit(JobFailure),
    /// The next bytes of a job's log.
    Printed {
        job: JobId,
        stream: Stream,
        piece: Piece,
    },
    Finished(Box<Finished>),
    /// The agent has ended by its own choice, and never started a job that it has not reported.
    Closed,
    /// Slurm is ending the allocation. Its unreported jobs are lost.
    Interrupted,
}

/// An agent's account of where it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    pub slurm_job: String,
    /// When the allocation ends, in milliseconds since 1970, if Slurm has said.
    pub ends_at: Option<u64>,
    pub work_dir: PathBuf,
    /// What its native provider can do.
    pub findings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub job: JobId,
    pub key: Option<Hash>,
    pub limits: Limits,
    pub milliseconds: u64,
    pub result: Result<Outcome>,
    #[serde(default)]
    pub aftermath: Aftermath,
}

/// What is known of a try, whether or not it has a result.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Aftermath {
    pub usage: Option<Usage>,
    pub left: Option<Leftovers>,
}

impl Aftermath {
    pub fn tell(self, listener: &dyn Listener) {
        self.usage.into_iter().for_each(|usage| listener.used(usage));
        self.left.into_iter().for_each(|left| listener.left(left));
    }
}

/// A [`Completed`] without its secrets, since a report may outlast its run.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    output: MaskedOutput,
    limit_reached: Option<JobFailure>,
    enforcer: Enforcer,
}

impl Outcome {
    pub fn new(Completed { output, limit_reached, enforcer, .. }: Completed, mask: &Mask) -> Self {
        Self { output: MaskedOutput::new(&output, mask), limit_reached, enforcer }
    }

    pub fn restore(self, mask: &Mask) -> Completed {
        Completed {
            output: self.output.restore(mask),
            limit_reached: self.limit_reached,
            enforcer: self.enforcer,
            taken_over: None,
        }
    }
}

/// Milliseconds since 1970. Slurm's authentication already needs the hosts' clocks to agree.
pub fn unix_time() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
