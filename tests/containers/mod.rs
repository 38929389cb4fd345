//! The container runtime: on real containers under every provider, and against a scripted engine
//! for what no real one can be made to do.

mod conformance;
mod doctor;
mod frames;
pub mod images;
mod library;
mod lifecycle;
mod plans;
mod runs;
pub mod scripted;
mod sequences;

use std::fs;
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{self, Outcome, REX, Sandbox, eventually};

const MIB: u64 = 1 << 20;

pub fn trials() -> Vec<Trial> {
    let suites = [
        conformance::trials(),
        doctor::trials(),
        frames::trials(),
        images::trials(),
        library::trials(),
        lifecycle::trials(),
        plans::trials(),
        runs::trials(),
        sequences::trials(),
    ];
    suites.into_iter().flatten().collect()
}

/// Runs each function under each provider, as `containers::PROVIDER::FUNCTION`.
macro_rules! under_all {
    ($($test:ident),+ $(,)?) => {
        $crate::containers::under(&["docker", "runc", "native"], &[$((stringify!($test), $test)),+])
    };
}
use under_all;

type HostTest = (&'static str, fn(&Host));

fn under(providers: &[&'static str], tests: &[HostTest]) -> Vec<Trial> {
    let trials = |&provider: &&'static str| {
        let trial = |&(name, test): &HostTest| {
            support::trial(format!("containers::{provider}::{name}"), move || {
                let host = Host::new(provider);
                test(&host);
                host.assert_nothing_is_left();
            })
        };
        support::images::needed_with(provider, tests.iter().map(trial).collect())
    };
    providers.iter().flat_map(trials).collect()
}

/// A sandbox, a provider and an image with a shell.
struct Host {
    sandbox: Sandbox,
    provider: &'static str,
    image: String,
}

impl Host {
    fn new(provider: &'static str) -> Self {
        Self {
            sandbox: Sandbox::new(),
            provider,
            image: support::images::built(&["qpdf", "--provider", provider]),
        }
    }

    fn rex(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(REX);
        command.env("REX_PROVIDER", self.provider).args(arguments);
        command
    }

    /// `rex job run`, with time enough for a busy machine unless `policy` says otherwise.
    fn job(&self, policy: Value, options: &[&str], script: &str) -> Command {
        let mut command = self.rex(&["job", "run", "--image", &self.image, "--policy"]);
        command.arg(write_policy(&self.sandbox, policy)).args(options).args(["--", "bash", "-c", script]);
        command
    }

    fn run(&self, policy: Value, options: &[&str], script: &str) -> Outcome {
        Outcome::of(&mut self.job(policy, options, script))
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let value = value_of(self.run(json!({}), &[], script));
        assert_eq!(value["exit_code"], 0, "{value}");
        value["stdout"].as_str().unwrap().into()
    }

    fn import(&self, name: &str) -> String {
        self.sandbox.rex(&["store", "import", name]).exits(0).stdout.trim().into()
    }

    /// Starts a job that sleeps until it is ended, and waits for its program to be running.
    fn start_sleeper(&self) -> (Child, Marker) {
        let marker = Marker::new();
        let mut job = self.job(json!({}), &[], &format!("setsid {marker} & wait"));
        let child = job.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the job starts", || marker.is_running());
        (child, marker)
    }

    /// The folders of runs, each of which records containers.
    fn runs(&self) -> usize {
        let entries =
            fs::read_dir(self.sandbox.path("store/.rex/containers")).into_iter().flatten().flatten();
        entries.filter(|entry| entry.path().is_dir()).count()
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        support::leftovers::assert_none(&self.sandbox, self.provider);
    }
}

/// A test that fails halfway must not leave its containers on a shared daemon.
impl Drop for Host {
    fn drop(&mut self) {
        let _ = support::images::executor(self.provider, &self.sandbox.path("store")).sweep();
    }
}

fn write_policy(sandbox: &Sandbox, mut policy: Value) -> std::path::PathBuf {
    policy["schema_version"] = "rex.execution/v1".into();
    if policy["limits"]["wall_time_ms"].is_null() {
        policy["limits"]["wall_time_ms"] = 120_000.into();
    }
    let text = policy.to_string();
    sandbox.write(format!("policy-{}.json", &blake3::hash(text.as_bytes()).to_hex()[..8]), text)
}

/// The value of a job whose status must be `success`.
#[track_caller]
fn value_of(outcome: Outcome) -> Value {
    let mut result = outcome.exits(0).json();
    assert_eq!(
        (&result["schema_version"], &result["status"]),
        (&json!("rex.execution-result/v1"), &json!("success"))
    );
    result["value"].take()
}

/// Asserts that a job printed this failure and nothing more.
#[track_caller]
fn fails_with(status: &str, outcome: Outcome) -> Outcome {
    let expected = json!({ "schema_version": "rex.execution-result/v1", "status": status, "value": null });
    assert_eq!(outcome.json(), expected, "{}", outcome.stderr);
    outcome.exits(if matches!(status, "invalid_input" | "policy_refused") { 2 } else { 1 })
}

#[track_caller]
fn docker(arguments: &[&str]) -> String {
    Outcome::of(Command::new("docker").args(arguments)).exits(0).stdout
}

/// A number that no other test, in this process or another, has.
fn unique() -> String {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    format!("{}{:04}", std::process::id(), NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
}

/// A `sleep` command that the host can tell from every other process.
struct Marker(String);

impl Marker {
    fn new() -> Self {
        Self(format!("300.{}", unique()))
    }

    fn is_running(&self) -> bool {
        let wanted = format!("sleep\0{}\0", self.0);
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        processes.any(|process| {
            fs::read(process.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
        })
    }
}

impl std::fmt::Display for Marker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "sleep {}", self.0)
    }
}
