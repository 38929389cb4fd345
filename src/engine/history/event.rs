//! The one stream from which both progress and run logs are made.

use std::collections::BTreeMap;
use std::fmt;

use rex_job::{Enforcer, Grant, Identity, Leftovers, Limit, Limits, Usage};
use rex_store::{EntryKind, Hash, MAX_DEPTH, Store};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Comes with the first job. A run without jobs reports nothing, and has no log.
    RunStarted {
        run: String,
        workflow: String,
        time: String,
    },
    Imported(Import),
    /// A job waits for room. One that the cache answers goes straight to `Finished`.
    Queued {
        job: u64,
        #[serde(flatten)]
        caller: Caller,
    },
    Started {
        job: u64,
        id: String,
        /// What tells it from its siblings so far.
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        /// How many calls wait behind the queued jobs.
        backlog: usize,
    },
    /// A try has begun. Only the log has this, so that other processes can find the job before it ends.
    Running(Box<JobReport>),
    /// The last line that a running job has printed. It is not logged.
    Printed {
        job: u64,
        line: String,
    },
    /// What the queued jobs are waiting for, such as a cluster's other users. It is empty once that is over.
    Pending {
        reason: String,
    },
    /// A try has failed, and the job waits for room again.
    Retrying {
        job: u64,
        #[serde(flatten)]
        caller: Caller,
        #[serde(flatten)]
        failed: FailedTry,
    },
    Finished(Box<JobReport>),
    /// A tool has something to say about a call that still has its result.
    Warning {
        #[serde(flatten)]
        caller: Caller,
        message: String,
    },
    /// The files and folders in the workflow's result, as `--out` would name them. Only the log is told.
    Returned {
        objects: Vec<Object>,
    },
    RunFinished {
        status: Ending,
        milliseconds: u64,
    },
    /// The store or a job is locked by another process, and has been for a while.
    Waiting {
        message: String,
    },
    /// Long work that is no job, such as an import or the build of an image.
    Working {
        task: String,
        files: u64,
        bytes: u64,
        milliseconds: u64,
    },
}

/// A file or folder that was given to a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Import {
    pub path: String,
    #[serde(with = "rex_store::hex")]
    pub hash: Hash,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Running,
    Succeeded,
    /// Also when the workflow's result is an `Err`.
    Failed,
    #[default]
    Interrupted,
}

/// The call that a job belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub tool: String,
    pub function: String,
    /// The arguments that tell a job from its siblings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// `FILE:LINE:COLUMN`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobReport {
    /// Counts from 1 within a run.
    pub job: u64,
    #[serde(flatten)]
    pub caller: Caller,
    /// The imported file that its inputs are, or were made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The first few of those files, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The plain values among the arguments of a step, from which its label is chosen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<String>,
    pub outcome: Outcome,
    /// From its start, without its time in the queue.
    pub milliseconds: u64,
    /// When it was first queued, and when its last try began, from the start of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_ms: Option<u64>,
    /// Absent, like `image` and `identity`, when the tool does not report its jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The image's ID, which is no part of the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The reference by which its tool asked for the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    pub inputs: Vec<Object>,
    /// With all that is nested in them.
    pub outputs: Vec<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How it failed, or what its tool found wrong with what it gave.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub error: String,
    /// The end of a failed program's standard error.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// What its last try was given. Absent, like `enforcer`, for a job that did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted: Option<Granted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enforcer: Option<Enforcer>,
    /// All the limits of its last try, and what made its container, so that a shell can have the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// What its last try used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How much all its tries printed. Absent if nothing recorded that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub printed_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<Leftovers>,
    /// Those before the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<FailedTry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Granted {
    pub cpu_millis: u64,
    pub memory_bytes: u64,
    pub wall_time_ms: u64,
    /// The size of its scratch space. Absent if only the disk bounds that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<u64>,
    /// What it asked for, or its tool did, where it was given another amount: less after a cut, or more after a retry.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub asked: BTreeMap<Limit, u64>,
    /// Each limit that a ceiling or the host cut down, with what was wanted and what was given.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cut: BTreeMap<Limit, Cut>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cut {
    pub from: u64,
    pub to: u64,
}

impl Granted {
    /// `first` is what the job would have had if no try had run out of memory.
    pub fn new(Grant { limits, cut, .. }: &Grant, first: &Grant) -> Self {
        let mut asked = first.cut.clone();
        asked.entry(Limit::Memory).or_insert(first.limits.memory_bytes);
        asked.retain(|&limit, value| limits.get(limit) != Some(*value));
        let cut =
            cut.iter().filter_map(|(&limit, &from)| Some((limit, Cut { from, to: limits.get(limit)? })));
        Self {
            cpu_millis: limits.cpu_millis,
            memory_bytes: limits.memory_bytes,
            wall_time_ms: limits.wall_time_ms,
            disk_bytes: Some(limits.scratch().1).filter(|&bytes| bytes < Limits::WHOLE_DISK),
            asked,
            cut: cut.collect(),
        }
    }
}

/// A try after which the job was tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedTry {
    pub error: String,
    pub memory_bytes: u64,
    pub next_memory_bytes: u64,
    pub milliseconds: u64,
    /// From the start of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ran,
    Cached,
    Failed,
    /// The run ended before the job did.
    #[default]
    Stopped,
    /// A dry run would have run it.
    Pending,
    /// Only among the unfinished jobs of a live run.
    Running,
}

/// What was known at the time about why a job did or did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NoCache,
    OutputLost,
    /// It took the result of an identical job that was in flight.
    Shared,
    /// A run that died had started it on a cluster.
    TakenOver,
}

/// An object that a job read or wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Its slot, and its path if it is nested.
    pub name: String,
    #[serde(with = "rex_store::hex")]
    pub hash: Hash,
    pub kind: EntryKind,
}

impl Object {
    /// Bounds the listing of trees that repeat their subtrees.
    const MOST_NESTED: usize = 1 << 20;

    /// This object and all that is nested in it, as far as the store still has the trees.
    pub fn with_contents(self, store: &Store) -> Vec<Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(parent) = all.get(next).filter(|_| all.len() < Self::MOST_NESTED) {
            if parent.kind == EntryKind::Tree && parent.name.matches('/').count() < MAX_DEPTH {
                let (folder, tree) = (parent.name.clone(), store.get_tree(&parent.hash).unwrap_or_default());
                all.extend(tree.iter().map(|(name, it)| Self {
                    name: format!("{folder}/{name}"),
                    hash: it.hash,
                    kind: it.kind,
                }));
            }
            next += 1;
        }
        all
    }
}

impl JobReport {
    pub const ID_LENGTH: usize = 8;

    /// What people call it. The same job has the same ID in every run.
    pub fn id(&self) -> String {
        self.long_id().chars().take(Self::ID_LENGTH).collect()
    }

    /// Its key, or a stand-in if its tool does not report one.
    pub fn long_id(&self) -> String {
        let stand_in =
            || rex_job::digest(&(self.job, &self.caller.tool, &self.caller.site, &self.inputs)).to_string();
        self.key.clone().unwrap_or_else(stand_in)
    }

    /// `qpdf.transform at book.rex:12:5 on scans/a.pdf`.
    pub fn title(&self) -> String {
        // The label of a step's job names its files already.
        let is_step = self.identity.as_ref().is_some_and(|identity| identity.script.is_some());
        let subject = self.subject.iter().filter(|_| !is_step || self.caller.label.is_none());
        subject.fold(self.caller.to_string(), |title, subject| format!("{title} on {subject}"))
    }
}

/// `qpdf.transform at book.rex:12:5`.
impl fmt::Display for Caller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.tool, self.function)?;
        self.label.iter().try_for_each(|label| write!(out, " {label}"))?;
        self.site.iter().try_for_each(|site| write!(out, " at {site}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
