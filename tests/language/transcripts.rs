//! Snapshots of whole commands, in `transcripts/*.txt`. `REX_UPDATE_TRANSCRIPTS=1` rewrites them.
//!
//! ```text
//! === the case's name
//! the text of main.rex
//! --- file NAME         another file, if it needs one
//! --- rex ARGUMENTS     the command, if it is not `rex run main.rex`
//! --- exit STATUS
//! standard error, then standard output with any JSON on one line
//! ```

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, REX, Sandbox, repository, trial};

pub fn trials() -> Vec<Trial> {
    in_folder("language", |_| {})
}

/// A trial for each file in `tests/SUITE/transcripts`. `prepare` is given each command before it runs.
pub fn in_folder(suite: &str, prepare: fn(&mut Command)) -> Vec<Trial> {
    let files = fs::read_dir(repository(&format!("tests/{suite}/transcripts"))).unwrap();
    let trial_for = |path: PathBuf| {
        let name = format!("{suite}::transcripts::{}", path.file_stem().unwrap().display());
        trial(name, move || compare(&path, prepare))
    };
    files.map(|entry| trial_for(entry.unwrap().path())).collect()
}

fn compare(path: &Path, prepare: fn(&mut Command)) {
    let text = format!("\n{}", fs::read_to_string(path).unwrap());
    let recorded: Vec<_> = text.split("\n=== ").skip(1).map(str::trim_end).collect();
    let actual: Vec<_> = recorded.iter().map(|case| replay(case, prepare)).collect();
    assert!(!recorded.is_empty());
    if std::env::var_os("REX_UPDATE_TRANSCRIPTS").is_some() {
        return fs::write(path, format!("=== {}\n", actual.join("\n\n=== "))).unwrap();
    }
    for (recorded, actual) in recorded.iter().zip(&actual) {
        assert!(recorded == actual, "recorded:\n{recorded}\n\nactual:\n{actual}");
    }
}

fn replay(case: &str, prepare: fn(&mut Command)) -> String {
    let (sandbox, given) = (Sandbox::new(), case.split("\n--- exit").next().unwrap());
    let mut arguments = vec!["run", "main.rex"];
    for (index, section) in given.split("\n--- ").enumerate() {
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        match heading.split_once(' ') {
            _ if index == 0 => _ = sandbox.write("main.rex", body),
            Some(("file", name)) => _ = sandbox.write(name, body),
            Some(("rex", rest)) => arguments = rest.split(' ').collect(),
            _ => panic!("unknown section {heading:?}"),
        }
    }
    let mut command = sandbox.command(REX);
    prepare(command.args(arguments));
    let outcome = Outcome::of(&mut command);
    assert!(!outcome.stderr.contains("internal") && !outcome.stderr.contains("panicked"), "{outcome:?}");
    let stdout = match serde_json::from_str::<serde::de::IgnoredAny>(&outcome.stdout) {
        Ok(_) => outcome
            .stdout
            .lines()
            .map(|line| line.trim_start().to_owned() + if line.ends_with(',') { " " } else { "" })
            .collect(),
        Err(_) => outcome.stdout,
    };
    let text = format!("{given}\n--- exit {}\n{}{stdout}", outcome.status.unwrap(), outcome.stderr);
    text.replace(sandbox.path("").to_str().unwrap(), "").trim_end().into()
}
