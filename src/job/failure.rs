//! Why a job has no result: a stable status for programs, a message for people, and a typed cause.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Limit, OciImage, SetBy};

pub type Result<T, E = JobFailure> = std::result::Result<T, E>;

/// A failure of the runtime, as opposed to a program that exited with a bad status.
///
/// Its message never holds the engine's words or a value from the environment.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct JobFailure {
    pub status: Status,
    pub message: String,
    pub cause: Option<Box<Cause>>,
    /// The tool whose job it was.
    pub tool: Option<Box<str>>,
    /// What the engine printed, which may hold host paths and addresses. It is for an operator's
    /// commands, such as `rex doctor`, and never for a job's result.
    #[serde(skip)]
    pub engine_stderr: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InvalidInput,
    PolicyRefused,
    OutputLimit,
    Timeout,
    ResourceLimit,
    WorkerFailed,
    RuntimeImageUnavailable,
    BackendUnavailable,
    CleanupFailed,
    /// The run was stopped, so nobody is waiting for this job.
    Cancelled,
    /// The cache does not have the job, and a dry run starts none.
    DryRun,
}

/// What went wrong, for code that must decide what to do or to suggest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The job met a limit, which had this value.
    Limit(Limit, u64),
    /// The same, where a larger value in the policy is not the first thing to try.
    LimitSetBy(Limit, u64, SetBy),
    /// The disk under the job is down to its reserve.
    DiskFull,
    TooManyOutputs,
    /// The run has started as many jobs as it may.
    TooManyJobs,
    ProgramMissing,
    ProgramNotExecutable,
    /// The engine failed in a way that need not happen again.
    EngineFault,
    /// The engine is set up in a way that rex cannot use.
    EngineSetup,
    /// The host lacks something that the provider needs.
    Lacks(Feature),
    /// With the store's own advice.
    Store(String),
    /// The cluster refuses or cannot do something. With the executor's own advice.
    Cluster(String),
    /// The job's allocation ended first. Another try must be able to run for so many milliseconds.
    CutOff(u64),
    NotUtf8,
    NotAnInput,
    ContainersLeft,
    BuildContainerLeft(String),
    /// `unpacked` says that it was sought among the images of runc and native, and not in Docker.
    ImageMissing {
        image: OciImage,
        unpacked: bool,
    },
    ImageForOtherPlatform(OciImage),
    /// The image lacks our label, or declares volumes.
    ImageNotOurs(OciImage),
    /// With the text that was given, if it is safe to show.
    NotAnImageId(Option<String>),
    NotAnImageName,
    NotAPackage,
    NotAnImageArchive,
    NotAPack,
    NoBootstrapper,
    BaseImageMissing,
    PackagesFailed,
    NotInRegistry,
    NoMicromamba,
    /// A version that a lock names cannot be had.
    LockNotMet,
}

/// Something of the host's that a provider needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    DockerCommand,
    DockerDaemon,
    DockerAccess,
    /// As opposed to Podman.
    DockerEngine,
    LocalDaemon,
    LinuxContainers,
    DefaultSeccompProfile,
    /// As opposed to Docker from a snap.
    UnconfinedDaemon,
    Runc,
    RecentRunc,
    SubordinateIds,
    Seccomp,
    Cgroups,
    DelegatedCgroups,
    /// Under version 1, only root can make a cgroup.
    CgroupV2,
    UserNamespaces,
    /// Debian's own switch for them.
    UnprivilegedUserNamespaces,
    AppArmorProfile,
    /// Namespaces and mounts, which a container that rex itself runs in may deny.
    NestedContainers,
}

impl Status {
    pub fn because(self, message: impl Into<String>) -> JobFailure {
        JobFailure {
            status: self,
            message: message.into(),
            cause: None,
            tool: None,
            engine_stderr: "".into(),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl JobFailure {
    pub fn cancelled() -> Self {
        Status::Cancelled.because("the run was stopped")
    }

    pub fn unavailable(message: impl Into<String>, cause: Cause) -> Self {
        Status::BackendUnavailable.because(message).caused_by(cause)
    }

    pub fn lacks(feature: Feature, message: impl Into<String>) -> Self {
        Self::unavailable(message, Cause::Lacks(feature))
    }

    #[must_use]
    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    #[must_use]
    pub fn quoting(self, engine_stderr: &[u8]) -> Self {
        Self { engine_stderr: String::from_utf8_lossy(engine_stderr).trim().into(), ..self }
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.cause.as_deref()
    }

    /// The limit that the job met, if it met one.
    pub fn limit(&self) -> Option<Limit> {
        match self.cause()? {
            Cause::Limit(limit, _) | Cause::LimitSetBy(limit, ..) => Some(*limit),
            _ => None,
        }
    }

    /// Whether the same job could succeed if it were only tried again.
    pub fn is_transient(&self) -> bool {
        self.cause() == Some(&Cause::EngineFault)
    }

    pub fn is_missing_image(&self) -> bool {
        matches!(self.cause(), Some(Cause::ImageMissing { .. }))
    }
}

impl fmt::Display for JobFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.message, self.status)
    }
}

impl fmt::Debug for JobFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{self}")?;
        self.cause.iter().try_for_each(|cause| write!(formatter, ": {cause:?}"))
    }
}

impl std::error::Error for JobFailure {}

impl From<rex_store::Error> for JobFailure {
    fn from(error: rex_store::Error) -> Self {
        use rex_store::Error::{BadName, Damaged, Interrupted, Missing, NotATree, TooDeep, TooRepetitive};
        let status = match error {
            Interrupted => return Self::cancelled(),
            Missing { .. } | Damaged(_) | NotATree(_) | BadName { .. } | TooDeep | TooRepetitive => {
                Status::InvalidInput
            }
            _ => Status::BackendUnavailable,
        };
        let cause = error.help().map(|help| Cause::Store(help.into()).into());
        Self { cause, ..status.because(error.to_string()) }
    }
}

/// Turns a failure of the host, such as a full disk, into a [`JobFailure`].
pub trait Context<T> {
    /// `action` completes the sentence "cannot ...".
    fn cannot(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn cannot(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Status::BackendUnavailable.because(format!("cannot {action}: {error}")))
    }
}
