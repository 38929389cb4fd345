//! The error that stops a workflow, as opposed to an `Err` that a workflow can inspect.

use std::fmt;

use rex_job::JobFailure;

use super::IllTyped;

#[derive(Clone)]
pub enum EngineError {
    Custom(String),
    /// With the command or setting that mends it.
    Hinted {
        message: String,
        hint: String,
    },
    /// A container job has no result.
    Job(JobFailure),
}

impl EngineError {
    pub fn new(message: impl fmt::Display) -> Self {
        Self::Custom(message.to_string())
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self::Hinted { message: self.message(), hint: hint.into() }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Custom(message) | Self::Hinted { message, .. } => message.clone(),
            Self::Job(error) => error.to_string(),
        }
    }

    pub fn help(&self) -> Option<&str> {
        match self {
            Self::Custom(_) | Self::Job(_) => None,
            Self::Hinted { hint, .. } => Some(hint),
        }
    }
}

impl fmt::Display for EngineError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message())?;
        self.help().map_or(Ok(()), |hint| write!(out, "\nhelp: {hint}"))
    }
}

/// A `main` that returns an error prints this form.
impl fmt::Debug for EngineError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for EngineError {}

impl From<JobFailure> for EngineError {
    fn from(error: JobFailure) -> Self {
        Self::Job(error)
    }
}

impl From<IllTyped> for EngineError {
    fn from(error: IllTyped) -> Self {
        Self::new(error)
    }
}

impl From<rex_store::Error> for EngineError {
    fn from(error: rex_store::Error) -> Self {
        error.help().into_iter().fold(Self::new(error), Self::hint)
    }
}
