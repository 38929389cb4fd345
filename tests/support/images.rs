//! The images that tests run in. Each is built once, when it is absent or its recipe has changed.

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use libtest_mimic::Trial;
use rex_cli_common::Config;
use rex_exec::LocalExecutor;
use rex_job::Enforcement;
use rex_store::Store;

use super::memo::Memo;
use super::selection::SELECTION;
use super::{Outcome, REX, Sandbox, tools};

/// Installs bundled tools in the sandbox, and makes sure of their images.
pub fn install(sandbox: &Sandbox, tools: &[&str]) {
    for tool in tools {
        image(tool);
        tools::link(sandbox, tool);
    }
}

/// The ID of a bundled tool's image, under the provider that a run would choose.
pub fn image(tool: &str) -> String {
    built(&[tool])
}

/// The ID that `rex image build ARGUMENTS` prints.
pub fn built(arguments: &[&str]) -> String {
    static BUILT: Memo<Arc<Outcome>> = Memo::new();
    let build = || Outcome::of(Command::new(REX).args(["image", "build", "--if-changed"]).args(arguments));
    let outcome = BUILT.get(&arguments.join(" "), || build().into());
    assert_eq!(outcome.status, Some(0), "cannot build the image {arguments:?}:\n{}", outcome.stderr);
    outcome.stdout.trim().into()
}

/// Trials that run containers. They are ignored on a host with no engine, but never with `CI=true`.
pub fn needed(trials: Vec<Trial>) -> Vec<Trial> {
    ignored_unless(|| ["docker", "runc", "native"].into_iter().any(has_provider), trials)
}

/// The same, for trials that name their provider.
pub fn needed_with(provider: &'static str, trials: Vec<Trial>) -> Vec<Trial> {
    ignored_unless(|| has_provider(provider), trials)
}

pub fn ignored_unless(available: impl Fn() -> bool, trials: Vec<Trial>) -> Vec<Trial> {
    let is_optional = !env::var("CI").is_ok_and(|value| value == "true");
    // Asking an engine takes time, so it is done only for trials that would run.
    let ignored = is_optional && trials.iter().any(|trial| SELECTION.includes(trial)) && !available();
    trials.into_iter().map(|trial| if ignored { trial.with_ignored_flag(true) } else { trial }).collect()
}

pub fn has_provider(provider: &str) -> bool {
    static FOUND: Memo<bool> = Memo::new();
    let usable =
        || executor(provider, Path::new("")).provider().unwrap().diagnose().iter().all(Result::is_ok);
    FOUND.get(provider, usable)
}

/// An executor in this process, whose worker is the test binary.
pub fn executor(provider: &str, store: &Path) -> LocalExecutor {
    Config::read()
        .with_provider(provider.parse().ok())
        .executor(&Store::new(store), Enforcement::Best)
        .unwrap()
}
