//! The one error type of the command line, and the exit statuses.

use std::fmt::Display;
use std::process::ExitCode;

use rex::engine::EngineError;
use rex_cli_common::hints;
use rex_job::{JobFailure, Status};
use rex_lang::Report;

use crate::output;

pub type Result<T = ExitCode> = std::result::Result<T, Error>;

/// The work was started and failed.
pub const FAILED: u8 = 1;
/// Nothing was started: a usage, parse, module, type or input error.
pub const REJECTED: u8 = 2;
/// The workflow's result, which was printed, is an `Err`.
pub const RESULT_IS_ERR: u8 = 3;

pub struct Error {
    status: u8,
    body: Body,
    /// It says that something was left behind, which matters even after a signal.
    is_of_cleanup: bool,
}

enum Body {
    Message { text: String, hints: Vec<String> },
    Report(Report),
    Silent,
}

impl Error {
    pub fn failed(message: impl Display) -> Self {
        Self::new(FAILED, message)
    }

    pub fn rejected(message: impl Display) -> Self {
        Self::new(REJECTED, message)
    }

    /// A library's error, with its hint, as a fault in what the user gave.
    pub fn rejecting(error: impl Into<Self>) -> Self {
        Self { status: REJECTED, ..error.into() }
    }

    pub fn new(status: u8, message: impl Display) -> Self {
        Self {
            status,
            body: Body::Message { text: message.to_string(), hints: vec![] },
            is_of_cleanup: false,
        }
    }

    /// Diagnostics that point into a source file.
    pub fn in_source(status: u8, report: Report) -> Self {
        Self { status, body: Body::Report(report), is_of_cleanup: false }
    }

    /// Ends the command with nothing more to say.
    pub fn silent(status: u8) -> Self {
        Self { status, body: Body::Silent, is_of_cleanup: false }
    }

    /// A job's failure in our own words alone. It is a rejection if the fault lies in what the user gave.
    pub fn of_job(failure: JobFailure) -> Self {
        let is_rejected = matches!(failure.status, Status::InvalidInput | Status::PolicyRefused);
        let error = Self::new(if is_rejected { REJECTED } else { FAILED }, &failure.message);
        Self {
            is_of_cleanup: failure.status == Status::CleanupFailed,
            ..error.hint(hints::for_failure(&failure))
        }
    }

    pub fn status(&self) -> u8 {
        self.status
    }

    pub fn is_of_cleanup(&self) -> bool {
        self.is_of_cleanup
    }

    /// Adds a `help:` line: the command or setting that mends the fault.
    pub fn hint(mut self, hint: impl Into<Option<String>>) -> Self {
        if let Body::Message { hints, .. } = &mut self.body {
            hints.extend(hint.into());
        }
        self
    }

    /// Says what the message is about.
    pub fn about(mut self, subject: impl Display) -> Self {
        if let Body::Message { text, .. } = &mut self.body {
            *text = format!("{subject}: {text}");
        }
        self
    }

    /// What `report` would print, for someone who is not at the terminal.
    pub fn into_text(self) -> String {
        match self.body {
            Body::Message { text, hints } => {
                hints.iter().fold(text, |text, hint| format!("{text}\nhelp: {hint}"))
            }
            Body::Report(report) => report.to_string(),
            Body::Silent => String::new(),
        }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self) -> ExitCode {
        match self.body {
            Body::Message { text, hints } => {
                output::tell("error", text);
                hints.iter().for_each(|hint| output::tell("help", hint));
            }
            Body::Report(report) => output::diagnostics(&report),
            Body::Silent => {}
        }
        self.status.into()
    }
}

/// `?` on a library's error fails the command with that error's text, and with its hint if it has one.
impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let error: Box<dyn std::error::Error> = Box::new(error);
        let known = (error.downcast::<EngineError>().map(|error| *error))
            .or_else(|other| other.downcast::<JobFailure>().map(|error| (*error).into()))
            .or_else(|other| other.downcast::<rex_store::Error>().map(|error| (*error).into()))
            .unwrap_or_else(EngineError::new);
        let is_of_cleanup =
            matches!(&known, EngineError::Job(failure) if failure.status == Status::CleanupFailed);
        let known = hints::explained(known);
        Self { is_of_cleanup, ..Self::failed(known.message()).hint(known.help().map(Into::into)) }
    }
}

/// Says what was being done when an error came: `read(path).context("cannot read x")`.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;

    /// The same, for a fault in what the user gave.
    fn reject(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::failed(format!("{doing}: {error}")))
    }

    fn reject(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::rejected(format!("{doing}: {error}")))
    }
}
