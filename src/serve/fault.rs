//! Why a request has no result: a stable status for programs, and a message for people.

use rex::engine::EngineError;
use rex_job::JobFailure;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub status: Status,
    pub message: String,
}

/// Those that a job can have too are spelt as `rex job run` spells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InvalidInput,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Cancelled,
    TooLarge,
    Failed,
    Timeout,
    ResourceLimit,
    OutputLimit,
    Busy,
    WorkerFailed,
    CleanupFailed,
    PolicyRefused,
    RuntimeImageUnavailable,
    BackendUnavailable,
}

impl Status {
    /// Each with its HTTP code, in the order of the variants. 409 says that a good request's run had no result.
    const ALL: [(Self, u16); 17] = [
        (Self::InvalidInput, 400),
        (Self::Unauthorized, 401),
        (Self::Forbidden, 403),
        (Self::NotFound, 404),
        (Self::MethodNotAllowed, 405),
        (Self::Cancelled, 409),
        (Self::TooLarge, 413),
        (Self::Failed, 409),
        (Self::Timeout, 409),
        (Self::ResourceLimit, 409),
        (Self::OutputLimit, 409),
        (Self::Busy, 429),
        (Self::WorkerFailed, 500),
        (Self::CleanupFailed, 500),
        (Self::PolicyRefused, 503),
        (Self::RuntimeImageUnavailable, 503),
        (Self::BackendUnavailable, 503),
    ];

    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { status: self, message: message.into() }
    }

    pub fn http_code(self) -> u16 {
        Self::ALL[self as usize].1
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Fault {
    pub fn cancelled() -> Self {
        Status::Cancelled.because("the run was cancelled")
    }

    pub fn internal() -> Self {
        Status::WorkerFailed.because("the server has failed at this request")
    }

    pub fn too_large(what: &str, most: u64) -> Self {
        Status::TooLarge.because(format!("{what} is larger than {}", rex_job::units::size(most)))
    }

    /// Whether it lies with the server, whose operator must then be told.
    pub fn is_the_servers(&self) -> bool {
        self.status.http_code() >= 500
    }

    /// A failure of the host gets fixed words, since its own may describe the host.
    pub fn of_job(failure: &JobFailure) -> Self {
        use rex_job::Status as Job;
        let (status, message) = match failure.status {
            Job::InvalidInput => (Status::InvalidInput, &*failure.message),
            Job::Timeout => (Status::Timeout, &*failure.message),
            Job::ResourceLimit => (Status::ResourceLimit, &*failure.message),
            Job::OutputLimit => (Status::OutputLimit, &*failure.message),
            Job::Cancelled | Job::DryRun => return Self::cancelled(),
            Job::WorkerFailed => (Status::WorkerFailed, "the job ended without a result"),
            Job::CleanupFailed => {
                (Status::CleanupFailed, "the removal of a container could not be confirmed")
            }
            Job::PolicyRefused => (Status::PolicyRefused, "the server's policy cannot be applied"),
            Job::RuntimeImageUnavailable => {
                (Status::RuntimeImageUnavailable, "the server lacks the tool's image")
            }
            Job::BackendUnavailable => (
                Status::BackendUnavailable,
                "the server cannot run jobs; its standard error tells the operator why",
            ),
        };
        status.because(message)
    }

    pub fn of_error(error: &EngineError) -> Self {
        match error {
            EngineError::Job(failure) => Self::of_job(failure),
            other => Status::Failed.because(other.message()),
        }
    }

    /// As every front gives it.
    pub fn to_json(&self) -> String {
        json!({"error": self}).to_string()
    }

    pub fn schema() -> Value {
        json!({
            "type": "object",
            "properties": {"status": {"enum": Status::ALL.map(|it| it.0)}, "message": {"type": "string"}},
            "required": ["status", "message"],
        })
    }
}
