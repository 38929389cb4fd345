//! The container runtime: on real containers under every provider, and against a scripted engine
//! for what no real one can be made to do.

mod building;
mod conformance;
mod doctor;
mod frames;
pub mod images;
mod keeper;
mod large_files;
mod library;
mod lifecycle;
mod logs;
mod native;
mod plans;
mod resources;
mod runc;
mod runs;
pub mod scripted;
mod sequences;
mod shell;
mod user;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use rustix::process::Pid;
use serde_json::{Value, json};

use self::user::User;
use crate::support::{self, Outcome, REX, Sandbox, eventually};

const MIB: u64 = 1 << 20;

pub fn trials() -> Vec<Trial> {
    let suites = [
        conformance::trials(),
        building::trials(),
        doctor::trials(),
        frames::trials(),
        images::trials(),
        large_files::trials(),
        library::trials(),
        keeper::trials(),
        lifecycle::trials(),
        logs::trials(),
        native::trials(),
        plans::trials(),
        resources::trials(),
        runc::trials(),
        runs::trials(),
        sequences::trials(),
        shell::trials(),
    ];
    suites.into_iter().flatten().collect()
}

/// The native provider, as an ordinary user who has a cgroup.
const NATIVE_USER: &str = "native_user";
/// The same with no cgroup, so that the watcher enforces the limits.
const NATIVE_WATCHED: &str = "native_watched";

/// Runs each function on each kind of host, as `containers::KIND::FUNCTION`.
macro_rules! under {
    ([$($kind:expr),+]: $($test:ident),+ $(,)?) => {
        $crate::containers::on_hosts(&[$($kind),+], "", &[$((stringify!($test), $test)),+])
    };
}
use under;

/// The same under every provider.
macro_rules! under_all {
    ($($test:ident),+ $(,)?) => { $crate::containers::under![["docker", "runc", "native"]: $($test),+] };
}
use under_all;

type HostTest = (&'static str, fn(&Host));

fn on_hosts(kinds: &[&'static str], prefix: &str, tests: &[HostTest]) -> Vec<Trial> {
    let trials = |&kind: &&'static str| {
        let trial = |&(name, test): &HostTest| {
            support::trial(format!("containers::{kind}::{prefix}{name}"), move || {
                let host = Host::new(kind);
                test(&host);
                host.assert_nothing_is_left();
            })
        };
        let trials = support::images::needed_with(provider_of(kind), tests.iter().map(trial).collect());
        // Only root can play another user.
        support::images::ignored_unless(
            || kind == provider_of(kind) || rustix::process::geteuid().is_root(),
            trials,
        )
    };
    kinds.iter().flat_map(trials).collect()
}

fn provider_of(kind: &str) -> &str {
    kind.split_once('_').map_or(kind, |(provider, _)| provider)
}

/// A sandbox, a provider and an image with a shell.
struct Host {
    sandbox: Sandbox,
    provider: &'static str,
    image: String,
    /// Who runs rex, if not the one who runs the tests.
    user: Option<User>,
    has_cgroup: bool,
}

impl Host {
    fn new(kind: &'static str) -> Self {
        let (sandbox, provider, has_cgroup) = (Sandbox::new(), provider_of(kind), kind != NATIVE_WATCHED);
        let user = (kind != provider).then(|| User::new(&sandbox, has_cgroup));
        Self {
            sandbox,
            provider,
            image: support::images::built(&["qpdf", "--provider", provider]),
            user,
            has_cgroup,
        }
    }

    fn binary(&self) -> PathBuf {
        if self.user.is_some() { user::rex() } else { REX.into() }
    }

    /// Any program, as the one who runs rex.
    fn program(&self, program: &Path) -> Command {
        let mut command = match &self.user {
            Some(user) => user.command(&self.sandbox, program),
            None => self.sandbox.command(program),
        };
        command.env("REX_PROVIDER", self.provider);
        command
    }

    fn rex(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary());
        command.args(arguments);
        command
    }

    /// `rex run` of a workflow that has `data/x.rex` as the tool `X`.
    fn workflow_command(&self, source: &str, options: &[&str]) -> Command {
        if !self.sandbox.path("tools/rex-tool-x").exists() {
            self.sandbox.write(
                "x.rex",
                format!("#!/usr/bin/env -S rex --rex-tool={}\n{}", self.image, include_str!("data/x.rex")),
            );
            Outcome::of(&mut self.rex(&["tools", "install", "x.rex"])).exits(0);
        }
        self.sandbox.write("main.rex", format!("import tools.x as X;\n{source}"));
        self.rex(&[&["run", "main.rex"], options].concat())
    }

    fn workflow(&self, source: &str, options: &[&str]) -> Outcome {
        Outcome::of(&mut self.workflow_command(source, options))
    }

    /// Sets the operator's policy for that tool.
    fn operator_policy(&self, mut policy: Value) {
        policy["schema_version"] = "rex.execution/v1".into();
        self.sandbox.write("config/rex/policies/x.json", policy.to_string());
    }

    /// `rex job run`, with time enough for a busy machine unless `policy` says otherwise.
    fn job(&self, policy: Value, options: &[&str], script: &str) -> Command {
        let mut command = self.job_in(&self.image, policy);
        command.args(options).args(["--", "bash", "-c", script]);
        command
    }

    /// The same up to its program, in any image.
    fn job_in(&self, image: &str, mut policy: Value) -> Command {
        if !self.has_cgroup {
            policy["resources"]["enforcement"] = "best".into();
        }
        let mut command = self.rex(&["job", "run", "--image", image, "--policy"]);
        command.arg(write_policy(&self.sandbox, policy));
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
        Outcome::of(&mut self.rex(&["store", "import", name])).exits(0).stdout.trim().into()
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
        assert_eq!(self.user.as_ref().map(User::leftover_cgroups).unwrap_or_default(), [] as [PathBuf; 0]);
    }
}

/// A test that fails halfway must not leave its containers on a shared daemon.
impl Drop for Host {
    fn drop(&mut self) {
        let _ = support::images::executor(self.provider, &self.sandbox.path("store")).sweep();
    }
}

fn write_policy(sandbox: &Sandbox, mut policy: Value) -> PathBuf {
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
        self.process().is_some()
    }

    fn process(&self) -> Option<Pid> {
        let wanted = format!("sleep\0{}\0", self.0);
        let is_it = |process: &fs::DirEntry| {
            fs::read(process.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
        };
        Pid::from_raw(
            fs::read_dir("/proc").unwrap().flatten().find(is_it)?.file_name().to_str()?.parse().ok()?,
        )
    }
}

impl std::fmt::Display for Marker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "sleep {}", self.0)
    }
}
