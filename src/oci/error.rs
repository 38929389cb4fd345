//! Why a job has no result: a stable status for programs, and our own words for people.

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = JobError> = std::result::Result<T, E>;

/// A failure of the runtime, as opposed to a program that exited with a bad status.
///
/// A job's error never shows the engine's words or a value from the environment.
#[derive(Clone, PartialEq)]
pub struct JobError {
    pub status: Status,
    pub message: String,
    /// The policy key or command that mends it.
    pub hint: Option<String>,
    pub(crate) engine_said: String,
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
}

impl Status {
    pub fn because(self, message: impl Into<String>) -> JobError {
        JobError { status: self, message: message.into(), hint: None, engine_said: String::new() }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl JobError {
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// What the engine printed, which may hold host paths and addresses. It is for an operator's
    /// commands, such as `rex doctor`, and never for a job's result.
    pub fn engine_said(&self) -> &str {
        &self.engine_said
    }

    pub(crate) fn quoting(self, engine_said: &[u8]) -> Self {
        Self { engine_said: String::from_utf8_lossy(engine_said).trim().into(), ..self }
    }

    /// The message and the status, without the hint.
    pub fn summary(&self) -> String {
        format!("{} ({})", self.message, self.status)
    }

    pub fn cancelled() -> Self {
        Status::Cancelled.because("the run was stopped")
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.summary())?;
        self.hint.iter().try_for_each(|hint| write!(formatter, "\nhint: {hint}"))
    }
}

impl fmt::Debug for JobError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for JobError {}

impl From<rex_store::Error> for JobError {
    fn from(error: rex_store::Error) -> Self {
        use rex_store::Error::{BadName, Damaged, Missing, NotATree, TooDeep, TooRepetitive};
        let status = match error {
            Missing { .. } | Damaged(_) | NotATree(_) | BadName { .. } | TooDeep | TooRepetitive => {
                Status::InvalidInput
            }
            _ => Status::BackendUnavailable,
        };
        Self { hint: error.help().map(String::from), ..status.because(error.to_string()) }
    }
}

/// Turns a failure of the host, such as a full disk, into a [`JobError`].
pub(crate) trait Context<T> {
    /// `action` completes the sentence "cannot ...".
    fn cannot(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn cannot(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Status::BackendUnavailable.because(format!("cannot {action}: {error}")))
    }
}
