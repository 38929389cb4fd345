//! The call cache, provenance and progress, through `rex run`.

mod kinds;
mod progress;
mod provenance;
mod reuse;
pub mod shell_tool;

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Outcome, REX, Sandbox, hash_of, images, tools};

pub fn trials() -> Vec<Trial> {
    images::needed(
        [reuse::trials(), kinds::trials(), provenance::trials(), progress::trials()]
            .into_iter()
            .flatten()
            .collect(),
    )
}

/// Prints something new each time, so that a test can tell a real run without trusting the log.
const FRESH: &str = "cat /proc/sys/kernel/random/uuid";

/// A sandbox with a bundled tool, `Q`, and an outside one, `S`.
struct Lab {
    sandbox: Sandbox,
    variables: Vec<(&'static str, String)>,
}

impl Deref for Lab {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Lab {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        tools::link(&sandbox, "qpdf");
        symlink(std::env::current_exe().unwrap(), sandbox.path("tools").join(shell_tool::NAME)).unwrap();
        Self { sandbox, variables: vec![("REX_PROVIDER", tools::quickest_provider(&["qpdf"]))] }
    }

    fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.variables.push((name, value.into()));
    }

    /// Writes `main.rex`, with the imports on its first line.
    fn workflow(&self, source: &str) {
        let imports = "import tools.qpdf as Q; import tools.shell as S; import std.storage (*); import std.artifacts (*);";
        self.write("main.rex", format!("{imports}\n{}", source.replace("FRESH", FRESH)));
    }

    fn policy(&self, keys: &str) {
        self.write(
            "config/rex/policies/shell.json",
            format!(r#"{{"schema_version": "rex.execution/v1", {keys}}}"#),
        );
    }

    fn run_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(REX);
        command.envs(self.variables.clone()).args(["run", "main.rex"]).args(arguments);
        command
    }

    fn go(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.run_command(arguments))
    }

    /// Starts a run, and returns once that many of its jobs have started.
    fn start(&self, arguments: &[&str], jobs: usize) -> Child {
        let mut command = self.run_command(&[arguments, &["--progress", "json"]].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert_eq!(
            lines.filter(|line| line.as_ref().unwrap().contains(r#""event":"started""#)).take(jobs).count(),
            jobs
        );
        child
    }

    /// The logged runs, the latest first.
    fn runs(&self) -> Vec<Value> {
        json_lines(&self.rex(&["log", "--json"]).exits(0).stdout)
    }

    /// The jobs of the latest run.
    fn jobs(&self) -> Vec<Value> {
        self.runs()[0]["jobs"].as_array().unwrap().clone()
    }

    /// How many jobs of the latest run ran, were cached, and failed.
    fn tally(&self) -> [usize; 3] {
        let jobs = self.jobs();
        ["ran", "cached", "failed"].map(|outcome| jobs.iter().filter(|job| job["outcome"] == outcome).count())
    }

    /// Why each job of the latest run that has a reason ran.
    fn reasons(&self) -> Vec<String> {
        self.jobs().iter().filter_map(|job| Some(job["reason"]["text"].as_str()?.into())).collect()
    }

    /// All that the store keeps besides objects.
    fn records(&self) -> String {
        let files = ["calls", "runs"]
            .into_iter()
            .flat_map(|it| fs::read_dir(self.path("store/.rex").join(it)).unwrap());
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")))
        .collect()
}
