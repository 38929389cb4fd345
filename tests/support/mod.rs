//! What every suite needs to drive the real binary.

pub mod exiftool;
pub mod guest;
pub mod images;
pub mod leftovers;
mod memo;
pub mod pdf;
pub mod peer;
pub mod picture;
pub mod selection;
pub mod terminal;
pub mod tools;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use libtest_mimic::Trial;
use serde_json::Value;

/// The binary under test.
pub const REX: &str = env!("CARGO_BIN_EXE_rex");

/// A path in the repository, given from its top level.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn hash_of(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_string()
}

/// Waits until `holds`. `what` completes the sentence "it never happens that ...".
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happens that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A test that fails by panicking.
pub fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

/// One trial for each function, named `SUITE::FUNCTION`.
macro_rules! suite {
    ($suite:literal: $($test:ident),+ $(,)?) => {
        vec![$($crate::support::trial(concat!($suite, "::", stringify!($test)), $test)),+]
    };
}
pub(crate) use suite;

/// A private working folder with its own store, tool directory, settings and temporary folder.
pub struct Sandbox {
    root: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: tempfile::tempdir().unwrap() };
        for folder in ["tools", "tmp"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A command that runs in the sandbox and sees only its store, tools and settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root.path())
            .env("REX_STORE", self.path("store"))
            .env("REX_TOOL_DIR", self.path("tools"))
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn rex(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(REX).args(arguments))
    }

    /// A command line as a user would type it, with `rex` on the `PATH`.
    pub fn shell(&self, line: &str) -> Command {
        let path =
            format!("{}:{}", Path::new(REX).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = self.command("sh");
        shell.env("PATH", path).args(["-c", line]);
        shell
    }

    /// `rex` with 1 GiB of address space and two minutes of processor time.
    pub fn capped_command(&self) -> Command {
        let mut shell = self.command("sh");
        shell.args(["-c", "ulimit -v 1048576 && ulimit -t 120 && exec \"$0\" \"$@\"", REX]);
        shell
    }

    pub fn capped(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.capped_command().args(arguments))
    }

    /// Runs `source` as the workflow `main.rex`.
    pub fn run(&self, source: &str, arguments: &[&str]) -> Outcome {
        self.write("main.rex", source);
        Outcome::of(self.command(REX).args(["run", "main.rex"]).args(arguments))
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
