//! What the commands that talk to a container engine share.

use std::time::Instant;

use rex_oci::image::Images;
use rex_oci::{JobError, ProviderKind, Runtime, RuntimeOptions, Status};

use crate::error::{Error, FAILED, REJECTED, Result};
use crate::output;

/// Parses the value of `--provider`.
pub fn parse_provider(name: &str) -> std::result::Result<ProviderKind, String> {
    name.parse().map_err(|error: JobError| error.message)
}

/// The provider that a run would use.
pub fn provider(chosen: Option<ProviderKind>) -> Result<ProviderKind> {
    Runtime::new(RuntimeOptions { provider: chosen, jobs: None }).provider().map_err(for_operator)
}

/// Does one piece of image work, and shows each step under `subject` with the time so far.
pub fn with_images<T>(
    provider: ProviderKind,
    subject: &str,
    work: impl FnOnce(&Images) -> std::result::Result<T, JobError>,
) -> Result<T> {
    let start = Instant::now();
    let progress =
        |step: &str| output::say(format_args!("[{:3} s] {subject}: {step}", start.elapsed().as_secs()));
    work(&Images { provider, progress: &progress }).map_err(for_operator)
}

/// An error in our own words alone.
pub fn sanitised(error: JobError) -> Error {
    let rejected = matches!(error.status, Status::InvalidInput | Status::PolicyRefused);
    Error::new(if rejected { REJECTED } else { FAILED }, error.message).hint(error.hint)
}

/// An error that also quotes the engine, for commands that run no workflow.
pub fn for_operator(mut error: JobError) -> Error {
    error.message = with_engine_words(&error);
    sanitised(error)
}

pub fn with_engine_words(error: &JobError) -> String {
    error.engine_said().lines().fold(error.message.clone(), |text, line| text + "\n    | " + line)
}
