//! One test's part of the cluster: a folder in the user's home, with its own store and settings, and a partition.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Outcome;

pub const USER: u32 = 2000;

/// Stands before each of Slurm's commands on `PATH`, and notes its use.
const SHIM: &str =
    "#!/bin/sh\necho \"${0##*/} $*\" >> \"${0%/*}/../commands\"\nexec \"/usr/bin/${0##*/}\" \"$@\"\n";

pub struct Lab {
    cluster: PathBuf,
    pub name: &'static str,
}

/// An allocation, as `squeue` shows it.
#[derive(Debug)]
pub struct Allocation {
    pub id: String,
    pub state: String,
    pub node: String,
    /// Its CPUs, memory and time limit: `2 372M 1:00:00`.
    pub size: String,
}

/// A job that has started, and that waits for the test. [`gate`] makes its script.
pub struct Gate(PathBuf);

/// A script that waits until the test opens its gate, and then prints the word that it was opened with.
pub fn gate(name: &str) -> String {
    format!("touch /tmp/gate-{name}; until [ -s /tmp/go ]; do sleep 0.3; done; cat /tmp/go")
}

/// Slurm notices a dead node or a time limit only after some tens of seconds.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happens that {what}");
        std::thread::sleep(Duration::from_millis(250));
    }
}

impl Lab {
    pub fn new(cluster: &Path, name: &'static str) -> Self {
        let lab = Self { cluster: cluster.into(), name };
        lab.write("sh.rex", include_str!("data/sh.rex"));
        for command in ["sbatch", "squeue", "scancel", "sinfo", "srun", "sacct", "scontrol"] {
            let shim = lab.write(&format!("shims/{command}"), SHIM);
            fs::set_permissions(shim, fs::Permissions::from_mode(0o755)).unwrap();
        }
        lab.configure(json!({}));
        lab.sh("mkdir bin").exits(0);
        lab.sh("rex tools install sh.rex").exits(0);
        lab
    }

    /// A path in the lab, as the nodes know it.
    pub fn inside(&self, name: &str) -> String {
        format!("/shared/alice/{}/{name}", self.name)
    }

    /// The same path from outside the cluster.
    pub fn path(&self, name: &str) -> PathBuf {
        self.cluster.join(&self.inside(name)[1..])
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        for made in path.ancestors().take_while(|it| it.starts_with(self.path(""))) {
            chown(made, Some(USER), Some(USER)).unwrap();
        }
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Writes the `slurm` settings. Scratch space is in the shared folder, where the test can reach a job's gate.
    pub fn configure(&self, more: Value) {
        let mut slurm = json!({ "partition": self.name, "work_dir": self.inside("scratch") });
        slurm.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.write("config/rex/config.json", &json!({ "provider": "slurm", "slurm": slurm }).to_string());
    }

    /// Writes `main.rex`, which can use the tool as `S`.
    pub fn workflow(&self, body: &str) {
        self.write(
            "main.rex",
            &format!("import tools.sh as S; import std.list (range); import std.storage (*);\n{body}"),
        );
    }

    /// `kill`, `cut` and the other verbs of `ci/slurm-up`.
    pub fn ctl(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(Command::new(self.cluster.join("ctl")).args(arguments)).exits(0)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(self.cluster.join("ctl"));
        command.args(["user", "ctl", "env", "-C", &self.inside("")]);
        command.arg(format!("PATH={}:/shared/alice/bin:/usr/bin", self.inside("shims")));
        for (variable, folder) in
            [("REX_STORE", "store"), ("REX_TOOL_DIR", "bin"), ("XDG_CONFIG_HOME", "config")]
        {
            command.arg(format!("{variable}={}", self.inside(folder)));
        }
        command.args(["sh", "-ec", line]).stdin(Stdio::null());
        command
    }

    /// Types a line on the login node.
    pub fn sh(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    pub fn run(&self, workflow: &str) -> Outcome {
        self.workflow(workflow);
        self.sh("rex run main.rex")
    }

    /// Runs `main.rex` in the background.
    pub fn start(&self) -> Driver<'_> {
        self.write("stderr", "");
        let mut command = self.command("echo $$ > pid; exec rex run main.rex 2> stderr");
        Driver { lab: self, child: command.stdout(Stdio::piped()).spawn().unwrap() }
    }

    /// All of this partition's that Slurm remembers, oldest first.
    pub fn allocations(&self) -> Vec<Allocation> {
        let (partition, format) = (format!("--partition={}", self.name), "--format=%i|%T|%N|%c %m %l");
        let listed =
            self.ctl(&["user", "ctl", "squeue", "-hr", "--states=all", "--sort=i", &partition, format]);
        let parse = |line: &str| {
            let [id, state, node, size] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
            Allocation { id: id.into(), state: state.into(), node: node.into(), size: size.into() }
        };
        listed.stdout.lines().map(parse).collect()
    }

    /// Those that a plain `squeue` shows.
    pub fn queue(&self) -> Vec<Allocation> {
        let is_shown = |it: &Allocation| ["PENDING", "RUNNING", "COMPLETING"].contains(&it.state.as_str());
        self.allocations().into_iter().filter(is_shown).collect()
    }

    #[track_caller]
    pub fn until_the_queue_is_empty(&self) {
        wait_for("the allocations end", || self.queue().is_empty().then_some(()));
    }

    /// The arguments of each use of one of Slurm's commands.
    pub fn uses_of(&self, command: &str) -> Vec<String> {
        self.read("commands").lines().filter_map(|line| Some(line.strip_prefix(command)?.into())).collect()
    }

    /// Every file and folder beneath one of the lab's.
    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let mut found = vec![self.path(folder)];
        let mut next = 0;
        while let Some(path) = found.get(next) {
            let entries = fs::read_dir(path).into_iter().flatten().flatten().filter(|_| !path.is_symlink());
            found.extend(entries.map(|entry| entry.path()).collect::<Vec<_>>());
            next += 1;
        }
        found.split_off(1)
    }

    /// Waits for a job to reach the gate of this name. Each try of a job is found once.
    #[track_caller]
    pub fn gate(&self, name: &str) -> Gate {
        let mark = wait_for(&format!("the job {name} starts"), || {
            assert!(!self.read("stderr").contains("error"), "{}", self.read("stderr"));
            self.files_in("scratch").into_iter().find(|path| path.ends_with(format!("gate-{name}")))
        });
        fs::remove_file(&mark).unwrap();
        Gate(mark.with_file_name("go"))
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        self.until_the_queue_is_empty();
        let folders =
            ["store/.rex/cluster", "store/.rex/containers", "store/.rex/tmp", "store/.rex/leases", "scratch"];
        assert_eq!(folders.map(|folder| self.files_in(folder)).concat(), [] as [PathBuf; 0]);
    }
}

impl Gate {
    pub fn open(&self, word: &str) {
        fs::write(&self.0, word).unwrap();
    }

    /// Whether its job has ended, and its scratch space been removed.
    pub fn is_gone(&self) -> bool {
        !self.0.with_file_name("").exists()
    }
}

/// A `rex run` in the background.
pub struct Driver<'a> {
    lab: &'a Lab,
    child: Child,
}

impl Driver<'_> {
    pub fn signal(&self, name: &str) {
        self.lab.sh(&format!("kill -{name} $(cat pid)")).exits(0);
    }

    #[track_caller]
    pub fn until_it_says(&self, text: &str) {
        wait_for(&format!("rex says {text:?}"), || self.lab.read("stderr").contains(text).then_some(()));
    }

    #[track_caller]
    pub fn end(mut self) -> Outcome {
        wait_for("rex ends", || self.child.try_wait().unwrap());
        Outcome { stderr: self.lab.read("stderr"), ..self.child.wait_with_output().unwrap().into() }
    }
}
