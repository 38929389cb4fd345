//! What a run must not leave behind.

use std::fs;
use std::process::Command;

use super::{Outcome, Sandbox};

/// The Docker containers that were made for this sandbox.
pub fn docker_containers(sandbox: &Sandbox) -> Vec<String> {
    let list =
        ["ps", "--all", "--filter=label=org.rex.run", r#"--format={{.Names}} {{.Label "org.rex.run"}}"#];
    let listed = Outcome::of(Command::new("docker").args(list)).exits(0).stdout;
    let containers = listed.lines().filter_map(|line| line.split_once(' '));
    let root = sandbox.path("");
    containers
        .filter(|(_, run)| run.starts_with(root.to_str().unwrap()))
        .map(|(name, _)| name.into())
        .collect()
}

/// There is no container, no folder that records one, and no temporary file.
#[track_caller]
pub fn assert_none(sandbox: &Sandbox, provider: &str) {
    for folder in ["tmp", "store/.rex/tmp", "store/.rex/containers"] {
        assert_eq!(fs::read_dir(sandbox.path(folder)).map_or(0, Iterator::count), 0, "{folder} is not empty");
    }
    if provider == "docker" {
        assert_eq!(docker_containers(sandbox), [""; 0]);
    }
}
