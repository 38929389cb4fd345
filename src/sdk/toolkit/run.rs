//! Reads what a program left behind.

use std::borrow::Cow;
use std::str::FromStr;

use rex_job::{JobOutput as ToolExecution, Mask};

use super::{FailureKind, Fault, Outcome, Output, text};
use crate::Rex;
use crate::storage::Hash;

/// A program that ran to its end.
#[derive(Debug)]
pub struct Run {
    pub(super) program: String,
    pub(super) execution: ToolExecution,
    pub(super) message: Message,
    pub(super) mask: Mask,
}

/// The streams that make up a program's message.
#[derive(Clone, Copy, Debug, Default)]
pub enum Message {
    #[default]
    StderrThenStdout,
    StdoutThenStderr,
    /// Standard output only when standard error is blank.
    StderrElseStdout,
}

/// The version of the packaged program.
#[derive(Clone, Debug, PartialEq, Rex)]
pub struct VersionInfo {
    /// As the program prints it, such as `12.2.0`.
    pub version: String,
}

impl Run {
    pub fn exit_code(&self) -> Option<i32> {
        self.execution.exit_code
    }

    /// Standard output, which must be UTF-8. [`Job::output_stdout`](super::Job::output_stdout) takes any bytes.
    pub fn stdout(&self) -> Outcome<&str> {
        text::utf8(format_args!("what {} printed", self.program), &self.execution.stdout)
    }

    /// Standard error. A complaint may quote any bytes of its input, so those that are not UTF-8 are spelled `\xFC`.
    pub fn stderr(&self) -> Cow<'_, str> {
        text::escaped(&self.execution.stderr)
    }

    /// The streams as bytes, and all else that the runtime reports.
    pub fn execution(&self) -> &ToolExecution {
        &self.execution
    }

    /// What the program printed, trimmed, with `<secret>` in the place of each of the job's secrets.
    pub fn message(&self) -> String {
        let (stdout, stderr) = (text::escaped(&self.execution.stdout), self.stderr());
        let streams = match self.message {
            Message::StdoutThenStderr => [&*stdout, &stderr],
            Message::StderrElseStdout if !stderr.trim().is_empty() => [&*stderr, ""],
            _ => [&*stderr, &stdout],
        };
        self.masked(streams.map(str::trim).join("\n").trim())
    }

    /// Text that came from the program, with `<secret>` in the place of each of the job's secrets.
    pub fn masked(&self, text: &str) -> String {
        self.mask.hide(text.as_bytes())
    }

    /// This run as a `ProcessFailed`, for a tool that finds fault with it after all.
    pub fn failure(&self) -> Fault {
        let (program, said) = (&self.program, self.message());
        let message = match (self.execution.signal, self.exit_code()) {
            (Some(signal), _) => format!("{said}\n{program} was ended by signal {signal}").trim().into(),
            (_, Some(code)) if said.is_empty() => format!("{program} exited with status {code}"),
            _ => said,
        };
        Fault::new(FailureKind::ProcessFailed, self.exit_code(), message)
    }

    /// The one file or tree of an output, which must have been written.
    pub fn file(&self, output: &Output) -> Outcome<Hash> {
        Ok(self.files(output)?[0])
    }

    /// The files of an output in numeric order, of which there must be at least one.
    pub fn files(&self, output: &Output) -> Outcome<&[Hash]> {
        let nothing =
            || Fault::unexpected(format!("{} wrote no output\n{}", self.program, self.message()).trim());
        Some(self.files_or_none(output)).filter(|files| !files.is_empty()).ok_or_else(nothing)
    }

    pub fn files_or_none(&self, output: &Output) -> &[Hash] {
        self.execution.outputs.get(&output.slot).map_or(&[], Vec::as_slice)
    }

    /// Standard output, trimmed, as one value.
    pub fn parse<T: FromStr>(&self) -> Outcome<T> {
        self.stdout()?.trim().parse().map_err(|_| self.unreadable())
    }

    /// The rest of the first line, on either stream, that holds `marker`.
    pub fn after(&self, marker: &str) -> Outcome<String> {
        let printed = format!("{}\n{}", self.stdout()?, self.stderr());
        let found = printed.lines().find_map(|line| line.split_once(marker));
        found.map(|(_, rest)| rest.trim().into()).ok_or_else(|| self.unreadable())
    }

    /// What follows `marker`, as a version.
    pub fn version(&self, marker: &str) -> Outcome<VersionInfo> {
        Ok(VersionInfo { version: self.after(marker)? })
    }

    /// An `UnexpectedOutput` that quotes the start of what the program printed.
    pub fn unreadable(&self) -> Fault {
        Fault::unexpected(format!("cannot read what {} printed: {:.400}", self.program, self.message()))
    }
}
