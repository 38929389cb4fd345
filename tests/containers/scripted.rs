//! A scripted `docker`, which by default runs every job well and starts nothing.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use rex_job::OciPlatform;
use serde_json::{Value, json};

use super::write_policy;
use crate::support::{Outcome, REX, Sandbox, repository};

pub const IMAGE: &str = "sha256:1111111111111111111111111111111111111111111111111111111111111111";
/// What the engine says when it fails, which no job may repeat.
pub const ENGINE_TEXT: &str = "engine text with /host/path";

pub struct Scripted {
    pub sandbox: Sandbox,
}

impl Scripted {
    pub fn new() -> Self {
        let engine = Self { sandbox: Sandbox::new() };
        engine.on("otherwise", "exit 0");
        symlink(repository("tests/containers/data/docker"), engine.sandbox.path("engine/docker")).unwrap();
        engine.info(|_| ());
        engine.image(|_| ());
        engine.reply(&Reply::ended().done());
        engine.on("container", &state(false, "exited", false, 1));
        engine
    }

    /// Sets the shell script of a verb, or of its Nth call with `VERB.N`.
    pub fn on(&self, verb: &str, script: &str) {
        self.sandbox.write(format!("engine/{verb}"), script);
    }

    pub fn info(&self, change: impl FnOnce(&mut Value)) {
        let mut info = json!({
            "OSType": "linux", "ServerVersion": "28.0.0", "DockerRootDir": "/var/lib/docker",
            "MemoryLimit": true, "SwapLimit": true, "CpuCfsQuota": true, "CpuCfsPeriod": true, "PidsLimit": true,
            "SecurityOptions": ["name=apparmor", "name=seccomp,profile=builtin"],
        });
        change(&mut info);
        self.on("info", &format!("echo '{info}'"));
    }

    pub fn image(&self, change: impl FnOnce(&mut Value)) {
        let mut image = json!({
            "Id": IMAGE, "Os": "linux", "Architecture": OciPlatform::native_linux().architecture(),
            "Config": { "Labels": { "org.rex.worker.protocol": "rex.runtime/v1" }, "Volumes": null },
            "RootFS": { "Type": "layers", "Layers": [IMAGE] },
        });
        change(&mut image);
        self.on("image", &format!("echo '[{image}]'"));
    }

    pub fn reply(&self, reply: &Reply) {
        self.sandbox.write("engine/reply", &reply.0);
        self.on("start", &format!("echo '{ENGINE_TEXT}' >&2; exec cat reply"));
    }

    /// A `PATH` on which this is `docker`.
    pub fn search_path(&self) -> String {
        format!("{}:{}", self.sandbox.path("engine").display(), env::var("PATH").unwrap())
    }

    pub fn rex(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(REX);
        command.env("PATH", self.search_path()).env("REX_PROVIDER", "docker").args(arguments);
        command
    }

    pub fn job(&self, policy: Value) -> Command {
        let mut job = self.rex(&["job", "run", "--image", IMAGE, "--output", "out", "--policy"]);
        job.arg(write_policy(&self.sandbox, policy)).args(["--", "program"]);
        job
    }

    /// Runs a job, and checks that it repeats nothing that the engine said and names no container or path.
    pub fn run_with(&self, policy: Value) -> Outcome {
        let outcome = Outcome::of(&mut self.job(policy));
        let printed = format!("{}{}", outcome.stdout, outcome.stderr);
        let name = self.calls("rm").first().and_then(|call| Some(call.rsplit_once(' ')?.1.to_owned()));
        for private in
            [ENGINE_TEXT, self.sandbox.path("").to_str().unwrap()].into_iter().chain(name.as_deref())
        {
            assert!(!printed.contains(private), "{printed}");
        }
        outcome
    }

    pub fn run(&self) -> Outcome {
        self.run_with(json!({}))
    }

    /// The arguments of each call of a verb.
    pub fn calls(&self, verb: &str) -> Vec<String> {
        let calls = fs::read_to_string(self.sandbox.path("engine/calls")).unwrap_or_default();
        calls.lines().filter(|call| call.starts_with(verb)).map(String::from).collect()
    }
}

pub fn failure() -> String {
    format!("echo '{ENGINE_TEXT}' >&2; exit 1")
}

/// A script for `docker container inspect`.
pub fn state(running: bool, status: &str, oom_killed: bool, exit_code: i32) -> String {
    let state = json!({ "Running": running, "Status": status, "OOMKilled": oom_killed, "ExitCode": exit_code, "Pid": 0 });
    format!("echo '{state}'")
}

/// The bytes of a worker's reply.
#[derive(Clone, Default)]
pub struct Reply(pub Vec<u8>);

impl Reply {
    /// A program that exited 0 and printed nothing.
    pub fn ended() -> Self {
        Self::default().message(json!({ "ended": { "exit_code": 0 } })).frame("").frame("")
    }

    pub fn length(mut self, length: u64) -> Self {
        self.0.extend(length.to_be_bytes());
        self
    }

    pub fn frame(self, content: &str) -> Self {
        let mut reply = self.length(content.len() as u64);
        reply.0.extend(content.bytes());
        reply
    }

    pub fn message(self, message: Value) -> Self {
        self.frame(&message.to_string())
    }

    pub fn entry(self, kind: &str, path: &[&str]) -> Self {
        self.message(json!({ "entry": { "slot": 0, "path": path, "kind": kind } }))
    }

    pub fn done(self) -> Self {
        self.message(json!("done"))
    }
}
