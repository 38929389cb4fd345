//! Kills, full disks and crowds lose and corrupt nothing, and leave nothing to clear by hand.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use libtest_mimic::Trial;

use super::{assert_sound, assert_tidy, names_in, noise, snapshot};
use crate::support::{Outcome, REX, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!("store::stress":
        objects_are_synced_before_they_are_named,
        sigkill_at_random_moments,
        a_full_disk,
        eight_processes_beside_gc,
    )
}

/// A folder of small files and one large one. Folders share the files whose seeds overlap.
fn dataset(sandbox: &Sandbox, name: &str, seeds: std::ops::Range<usize>) {
    sandbox.write(format!("{name}/large"), noise(format!("large {}", seeds.start % 3), 1 << 20));
    for seed in seeds {
        sandbox.write(format!("{name}/{}/{}/{seed}", seed / 20, seed % 2), noise(seed, 500));
    }
}

/// Killing a process cannot show what a power cut would lose, but the order of its system calls can.
fn objects_are_synced_before_they_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("first", "creates the store");
    sandbox.import("first");
    sandbox.write("one", "one");
    dataset(&sandbox, "many", 0..40);
    for (path, expected) in
        [("one", ["fdatasync", "rename", "fsync", "print"]), ("many", ["syncfs", "rename", "fsync", "print"])]
    {
        let mut strace = sandbox.command("strace");
        strace.args(["-fy", "-o", "trace", "-e", "trace=/sync|rename|write", REX, "store", "import", path]);
        Outcome::of(&mut strace).exits(0);
        let trace = fs::read_to_string(sandbox.path("trace")).unwrap().replace("write(1<", "print(");
        let call = |line: &str| {
            ["fdatasync", "syncfs", "fsync", "rename", "print"]
                .into_iter()
                .find(|it| line.contains(&format!(" {it}")))
        };
        let mut calls: Vec<_> =
            trace.lines().filter(|line| !line.contains(".rex/known")).filter_map(call).collect();
        calls.dedup();
        assert_eq!(calls, expected);
    }
}

fn sigkill_at_random_moments() {
    let sandbox = Sandbox::new();
    let store = sandbox.path("store");
    dataset(&sandbox, "kept", 0..40);
    dataset(&sandbox, "in", 20..220);
    let kept = sandbox.store(&["import", "kept", "--pin"]).exits(0).stdout.trim().to_owned();
    let tree = sandbox.import("in");
    let commands = [
        &["store", "gc", "--older-than", "0"][..],
        &["store", "import", "in"],
        &["store", "export", &tree, "out"],
    ];

    let mut killed = 0;
    for round in 0..8 {
        for (index, command) in commands.iter().enumerate() {
            // Each kill falls within the time that the command has just taken from the same state.
            let undo = || match index {
                0 => drop(sandbox.import("in")),
                1 => drop(sandbox.rex(commands[0]).exits(0)),
                _ => drop(fs::remove_dir_all(sandbox.path("out"))),
            };
            undo();
            let start = Instant::now();
            sandbox.rex(command).exits(0);
            let moment = start.elapsed().mul_f64(f64::from(noise(round * 3 + index, 1)[0]) / 256.0);
            undo();
            let mut child = sandbox.command(REX).args(*command).stdout(Stdio::null()).spawn().unwrap();
            thread::sleep(moment);
            child.kill().unwrap();
            killed += usize::from(!child.wait().unwrap().success());

            assert_sound(&store);
            assert!(sandbox.object(&kept).exists());
            if sandbox.path("out").exists() {
                assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("in")));
            }
            sandbox.rex(command).exits(0);
        }
    }
    assert!(killed > 0, "no process was caught running");
    sandbox.store(&["verify"]).exits(0);
    assert_tidy(&store);
}

/// A 2 MiB file system, in a mount namespace that lasts as long as this does.
struct SmallDisk {
    holder: Child,
    path: PathBuf,
}

impl SmallDisk {
    fn mount(sandbox: &Sandbox) -> Self {
        let script = "mkdir disk && mount -t tmpfs -o size=2m tmpfs disk && cd disk && echo && exec cat";
        let mut unshare = sandbox.command("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", script]);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        holder.stdout.take().unwrap().read_exact(&mut [0]).expect("cannot mount a tmpfs");
        Self { path: format!("/proc/{}/cwd", holder.id()).into(), holder }
    }

    fn fill(&self) {
        fs::write(self.path.join("filler"), vec![1; 3 << 20]).unwrap_err();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.holder.wait().unwrap();
    }
}

fn a_full_disk() {
    let sandbox = Sandbox::new();
    let disk = SmallDisk::mount(&sandbox);
    let store = disk.path.join("store");
    let on_disk = |arguments: &[&str]| {
        Outcome::of(sandbox.command(REX).env("REX_STORE", &store).arg("store").args(arguments))
    };
    dataset(&sandbox, "fits", 0..10);
    dataset(&sandbox, "too-many", 0..600);
    sandbox.write("too-large", noise(0, 3 << 20));
    sandbox.write("small", "small");

    disk.fill();
    on_disk(&["import", "small"]).exits(1).says("No space left");
    fs::remove_file(disk.path.join("filler")).unwrap();
    let tree = on_disk(&["import", "fits"]).exits(0).stdout.trim().to_owned();
    let before = snapshot(&store);
    for path in ["too-large", "too-many"] {
        on_disk(&["import", path]).exits(1).says("No space left").says("rex store gc");
        assert_eq!(snapshot(&store), before);
    }
    on_disk(&["export", &tree, disk.path.join("out").to_str().unwrap()]).exits(1).says("No space left");
    assert_eq!(names_in(&disk.path), ["store"]);

    // With not one block free, the store can still be read and emptied.
    disk.fill();
    on_disk(&["export", &tree, "out"]).exits(0);
    assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("fits")));
    on_disk(&["gc", "--max-size", "0"]).exits(0);
    on_disk(&["import", "small"]).exits(0);
    assert_sound(&store);
    assert_tidy(&store);
}

fn eight_processes_beside_gc() {
    let sandbox = &Sandbox::new();
    (0..8).for_each(|worker| dataset(sandbox, &format!("in-{worker}"), worker * 10..worker * 10 + 40));
    let work = |worker: usize| {
        let (source, copy) = (format!("in-{worker}"), format!("out-{worker}"));
        for _ in 0..6 {
            let tree = sandbox.store(&["import", &source, "--pin"]).exits(0).stdout;
            sandbox.store(&["export", tree.trim(), &copy]).exits(0);
            assert_eq!(snapshot(sandbox.path(&copy)), snapshot(sandbox.path(&source)));
            fs::remove_dir_all(sandbox.path(&copy)).unwrap();
            sandbox.store(&["unpin", tree.trim()]).exits(0);
        }
    };
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for arguments in [&["gc", "--older-than", "0"][..], &["gc", "--max-size", "1M"], &["verify"]] {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    sandbox.store(arguments).exits(0);
                }
            });
        }
        let workers: Vec<_> = (0..8).map(|worker| scope.spawn(move || work(worker))).collect();
        let failures = workers.into_iter().filter_map(|worker| worker.join().err()).count();
        done.store(true, Ordering::Relaxed);
        assert_eq!(failures, 0);
    });
    assert_sound(&sandbox.path("store"));
    assert_tidy(&sandbox.path("store"));
}
