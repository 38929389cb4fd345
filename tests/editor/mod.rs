//! `rex fmt`, `rex lsp` and `rex completions`.

mod client;
mod fmt;
mod neovim;
mod questions;
mod replay;
mod sessions;
mod shells;

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Sandbox, repository};

pub fn trials() -> Vec<Trial> {
    let suites =
        [fmt::trials, neovim::trials, questions::trials, replay::trials, sessions::trials, shells::trials];
    suites.into_iter().flat_map(|suite| suite()).collect()
}

/// A sandbox whose folder `work` is a copy of `project/`.
fn project() -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), repository("tests/editor/project"));
    for entry in rex_lsp::search(&folder).map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&folder).unwrap();
        sandbox.write(std::path::Path::new("work").join(name), fs::read(entry.path()).unwrap());
    }
    sandbox
}

/// Tests that need a program. Without it they are skipped, but never in CI.
fn needing(program: &str, trials: Vec<Trial>) -> Vec<Trial> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = !std::env::split_paths(&path).any(|folder| folder.join(program).exists());
    let is_skipped = is_missing && std::env::var("CI").as_deref() != Ok("true");
    trials.into_iter().map(|trial| trial.with_ignored_flag(is_skipped)).collect()
}
