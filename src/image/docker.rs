//! Docker's command line, which holds images and also runs containers.

use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use rex_job::{Cause, Feature, JobFailure, Result};
use rex_process::Answer;

/// The time allowed for each probe, inspection, creation and removal.
pub const ENGINE_TIMEOUT: Duration = Duration::from_secs(10);

pub fn command<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments);
    command
}

pub fn ask(command: &mut Command, timeout: Duration) -> Result<Answer> {
    rex_process::ask(command, timeout).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            JobFailure::lacks(Feature::DockerCommand, "the `docker` command is not installed")
        }
        ErrorKind::TimedOut => JobFailure::unavailable(
            format!("Docker did not answer within {} s", timeout.as_secs()),
            Cause::EngineFault,
        ),
        _ => JobFailure::unavailable(format!("cannot run `docker`: {error}"), Cause::EngineFault),
    })
}

/// Ends and removes a container. True only if it is certainly gone, or never existed.
pub fn remove_container(name: &str) -> bool {
    ask(&mut command(["rm", "--force", "--volumes", name]), ENGINE_TIMEOUT)
        .is_ok_and(|answer| answer.succeeded || mentions(&answer.stderr, "no such container"))
}

/// Whether an engine's message holds `phrase`, which is in lower case.
pub fn mentions(stderr: &[u8], phrase: &str) -> bool {
    String::from_utf8_lossy(stderr).to_ascii_lowercase().contains(phrase)
}
