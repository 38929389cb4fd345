//! What the commands that talk to a provider share.

use std::sync::Arc;
use std::time::Instant;

use rex_cli_common::{Config, signals};
use rex_exec::LocalExecutor;
use rex_image::{Images, UnpackedImages};
use rex_job::{Enforcement, JobFailure};
use rex_sandbox::{Provider, ProviderKind};
use rex_store::Store;

use crate::error::{Error, Result};
use crate::output;

/// Parses the value of `--provider`.
pub fn parse_provider(name: &str) -> std::result::Result<ProviderKind, String> {
    name.parse().map_err(|failure: JobFailure| failure.message)
}

/// The store, which says so when it waits for another process, and whose long work a deferred signal ends.
pub fn store(config: &Config) -> Result<Store> {
    let store = config.store()?;
    store.on_wait(|wait| output::tell("note", wait));
    Ok(store.with_stop(|| signals::exit_status().is_some()))
}

/// The executor that a run would use.
pub fn executor(config: &Config, store: &Store) -> Result<LocalExecutor> {
    config.executor(store, Enforcement::Best).map_err(for_operator)
}

/// The images of one provider.
pub struct ImageWork {
    provider: Arc<dyn Provider>,
    unpacked: UnpackedImages,
    builder: rex_builder::Settings,
}

impl ImageWork {
    /// Those of the provider that a run would use.
    pub fn new(config: &Config, chosen: Option<ProviderKind>) -> Result<Self> {
        // Images need no store.
        let mut work =
            Self::of(&executor(&config.with_provider(chosen), &Store::new(""))?).map_err(for_operator)?;
        work.builder = rex_builder::Settings {
            variables: config.variables.all(),
            home: std::env::home_dir(),
            mirror: config.debian_mirror(),
            base: config.base_image(),
            ..work.builder
        };
        Ok(work)
    }

    pub fn of(executor: &LocalExecutor) -> rex_job::Result<Self> {
        let host = &executor.settings().host;
        let builder = rex_builder::Settings { worker: host.worker.clone(), ..Default::default() };
        Ok(Self { provider: executor.provider()?, unpacked: host.images.clone(), builder })
    }

    pub fn provider(&self) -> ProviderKind {
        self.provider.kind()
    }

    /// Does one piece of work, and shows each step under `subject` with the time so far.
    pub fn run<T>(&self, subject: &str, work: impl FnOnce(&Images) -> rex_job::Result<T>) -> Result<T> {
        let _tidy = signals::defer()?;
        let start = Instant::now();
        let progress =
            |step: &str| output::say(format_args!("[{:3} s] {subject}: {step}", start.elapsed().as_secs()));
        self.with(&progress, work).map_err(for_operator)
    }

    pub fn with<T>(
        &self,
        progress: &dyn Fn(&str),
        work: impl FnOnce(&Images) -> rex_job::Result<T>,
    ) -> rex_job::Result<T> {
        let (provider, store) = (&self.provider().to_string(), self.provider.images());
        let result = work(&Images {
            provider,
            store,
            unpacked: &self.unpacked,
            builder: &self.builder,
            progress,
            cancel: signals::token(),
        });
        // That the daemon is down explains more than what it therefore failed to do.
        result.map_err(|failure| {
            if failure.is_transient() { self.provider.answers().err().unwrap_or(failure) } else { failure }
        })
    }
}

/// An error that also quotes the engine, for commands that run no workflow.
pub fn for_operator(failure: JobFailure) -> Error {
    Error::of_job(JobFailure { message: with_engine_words(&failure), ..failure })
}

pub fn with_engine_words(failure: &JobFailure) -> String {
    failure.engine_stderr.lines().fold(failure.message.clone(), |text, line| text + "\n    | " + line)
}
