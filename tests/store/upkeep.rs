//! Verification, pins and garbage collection.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;
use rex_store::{EntryKind, Store};

use super::{assert_sound, hash_of, names_in, noise, snapshot};
use crate::support::{Outcome, Sandbox, eventually, suite};

pub fn trials() -> Vec<Trial> {
    suite!("store::upkeep":
        verify_lists_every_fault,
        gc_needs_a_limit_that_it_understands,
        gc_by_age_keeps_what_young_trees_hold,
        gc_by_size_takes_the_least_recently_used,
        gc_spares_pins, gc_by_size_counts_logs, a_process_says_whom_it_waits_for,
        gc_spares_what_a_live_process_uses, a_note_may_be_removed_while_it_is_written,
    )
}

impl Sandbox {
    fn last_used(&self, hash: &str, days_ago: u64) {
        let time = SystemTime::now() - Duration::from_secs(days_ago * 86_400);
        File::open(self.object(hash)).unwrap().set_modified(time).unwrap();
    }

    /// Imports 1000 bytes, as if some days ago.
    fn aged(&self, name: &str, days_ago: u64) -> String {
        self.write(name, noise(name, 1000));
        let hash = self.import(name);
        self.last_used(&hash, days_ago);
        hash
    }

    #[track_caller]
    fn holds_only(&self, hashes: &[&String]) {
        let mut expected: Vec<_> = hashes.iter().map(|hash| hash.as_str()).chain([".rex"]).collect();
        expected.sort();
        assert_eq!(names_in(self.path("store")), expected);
    }
}

fn verify_lists_every_fault() {
    let sandbox = Sandbox::new();
    for name in ["damaged", "lost", "fine"] {
        sandbox.write(format!("in/{name}"), name);
    }
    let (tree, damaged, lost) = (sandbox.import("in"), hash_of("damaged"), hash_of("lost"));
    assert!(sandbox.store(&["verify"]).exits(0).stdout.starts_with("verified 4 objects"));
    sandbox.store(&["pin", &lost]).exits(0);
    sandbox.damage(&damaged);
    fs::remove_file(sandbox.object(&lost)).unwrap();

    let report = sandbox.store(&["verify"]).exits(1).says("3 faults").says("--remove").stdout;
    for line in [
        format!("damaged {damaged}\n"),
        format!("missing {lost} (\"lost\" in {tree})\n"),
        format!("missing {lost} (pinned)\n"),
    ] {
        assert!(report.contains(&line), "{line} is not in {report}");
    }
    assert!(sandbox.object(&damaged).exists());
    sandbox.store(&["verify", "--remove"]).exits(1);
    sandbox.holds_only(&[&tree, &hash_of("fine")]);
    sandbox.store(&["pin", &tree]).exits(1).says("missing or damaged");
    sandbox.import("in");
    sandbox.store(&["verify"]).exits(0);
}

fn gc_needs_a_limit_that_it_understands() {
    let sandbox = Sandbox::new();
    let hash = sandbox.aged("old", 1000);
    sandbox.store(&["gc"]).exits(2).says("--older-than or --max-size");
    for age in ["30", "3m", "-1d", "d", "1.2.3d", "9999999999999999999999w", "1é"] {
        sandbox.store(&["gc", "--older-than", age]).exits(2).says("expected a time");
    }
    for size in ["", "G", "-1", "1X", "1,5G", "1é"] {
        sandbox.store(&["gc", "--max-size", size]).exits(2).says("expected a size");
    }
    for (limit, value) in
        [("--max-size", "1kB"), ("--max-size", "0.98 KiB"), ("--older-than", "99999999999w")]
    {
        sandbox.store(&["gc", limit, value]).exits(0);
    }
    sandbox.holds_only(&[&hash]);
}

fn gc_by_age_keeps_what_young_trees_hold() {
    let sandbox = Sandbox::new();
    let (old, young) = (sandbox.aged("old", 31), sandbox.aged("young", 29));
    let reused = sandbox.aged("reused", 50);
    sandbox.import("reused");
    sandbox.write("in/sub/inner", "inner");
    let (tree, sub, inner) = (sandbox.import("in"), sandbox.import("in/sub"), hash_of("inner"));
    sandbox.last_used(&sub, 50);
    sandbox.last_used(&inner, 50);

    let before = snapshot(sandbox.path("store"));
    let preview = sandbox.store(&["gc", "--older-than", "30d", "--dry-run"]).exits(0).stdout;
    assert!(preview.starts_with(&format!("{old} 1000 B\nwould remove 1 object,")), "{preview}");
    assert_eq!(snapshot(sandbox.path("store")), before);
    assert!(sandbox.store(&["gc", "--older-than", "30d"]).exits(0).stdout.starts_with("removed 1 object,"));
    sandbox.holds_only(&[&young, &reused, &tree, &sub, &inner]);

    sandbox.write("store/notes.txt", "not an object");
    sandbox.store(&["gc", "--older-than", "0"]).exits(0);
    assert_eq!(names_in(sandbox.path("store")), [".rex", "notes.txt"]);
}

fn gc_by_size_takes_the_least_recently_used() {
    let sandbox = Sandbox::new();
    let hashes = [1, 2, 3, 4].map(|days| sandbox.aged(&format!("file-{days}"), days));
    sandbox.store(&["gc", "--max-size", "3000"]).exits(0);
    sandbox.holds_only(&[&hashes[0], &hashes[1], &hashes[2]]);
    sandbox.store(&["gc", "--max-size", "1.9k"]).exits(0);
    sandbox.holds_only(&[&hashes[0]]);
}

fn gc_by_size_counts_logs() {
    let sandbox = Sandbox::new();
    let object = sandbox.aged("object", 9);
    let log = |run: &str, size: usize, days: u64| {
        let file =
            fs::File::open(sandbox.write(format!("store/.rex/runs/{run}"), "\n".repeat(size))).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    };
    log("1-old", 600, 3);
    log("2-small", 600, 2);
    log("3-large", 50_000, 1);
    let said = sandbox.store(&["gc", "--max-size", "2000"]).exits(0).stdout;
    assert!(said.contains("2 run logs") && said.contains("leaving 1.6 KiB"), "{said}");
    assert_eq!(names_in(sandbox.path("store/.rex/runs")), ["2-small"]);
    sandbox.holds_only(&[&object]);
}

fn a_process_says_whom_it_waits_for() {
    let sandbox = Sandbox::new();
    sandbox.aged("old", 9);
    sandbox.write("new", "new");
    // The collector is stopped as Ctrl-Z would stop it, just as it removes its first object.
    let mut collector = sandbox
        .shell("exec strace -o trace -e inject=unlinkat:signal=STOP:when=1 rex store gc --older-than 0");
    let collector = collector.stdout(Stdio::null()).spawn().unwrap();
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap_or_default();
    eventually("the collector stops", || read("trace").contains("stopped by SIGSTOP"));
    let owner = read("store/.rex/gate");
    let (pid, host) = owner.trim().split_once(' ').unwrap();

    let import = |log, progress| {
        sandbox
            .shell(&format!("exec rex store import new --progress {progress} >/dev/null 2>{log}"))
            .spawn()
            .unwrap()
    };
    let (mut patient, mut impatient) = (import("patient", "none"), import("impatient", "json"));
    let message = format!("waiting for process {pid} on {host}, which has locked the store");
    let note = format!("note: {message}\n");
    let event = serde_json::json!({ "event": "waiting", "message": message }).to_string();
    eventually("both say that they wait", || read("patient") == note && read("impatient").contains(&event));
    assert!(!read("impatient").contains("note:"));
    Outcome::of(&mut sandbox.shell(&format!("kill {}", impatient.id()))).exits(0);
    assert!(!impatient.wait().unwrap().success());
    Outcome::of(&mut sandbox.shell(&format!("kill -CONT {pid}"))).exits(0);
    assert!(patient.wait().unwrap().success() && collector.wait_with_output().unwrap().status.success());
    assert_eq!(read("patient"), note);
    sandbox.holds_only(&[&hash_of("new")]);
}

/// An empty folder and a file that holds `{}` share a hash, so storing one removes the note that the other writes.
fn a_note_may_be_removed_while_it_is_written() {
    let hash = hash_of("{}");
    let (pin, unpin) = (format!("pin {hash}"), format!("unpin {hash}"));
    for (folder, writer, remover) in [("files", "import braces", "import empty"), ("pins", &pin, &unpin)] {
        let sandbox = Sandbox::new();
        sandbox.write("braces", "{}");
        fs::create_dir(sandbox.path("empty")).unwrap();
        sandbox.import("empty");
        fs::create_dir_all(sandbox.path(format!("store/.rex/{folder}"))).unwrap();
        // The writer looks for the note, creates it, and is stopped there.
        let note = format!(".rex/{folder}/{hash}");
        let strace = format!("strace -f -o trace -P {note} -e inject=/^openat:signal=STOP:when=2");
        let writer = sandbox.shell(&format!("exec {strace} rex store {writer} >/dev/null")).spawn().unwrap();
        let trace = || fs::read_to_string(sandbox.path("trace")).unwrap_or_default();
        eventually("the writer stops", || trace().contains("stopped by SIGSTOP"));
        let has_note = || sandbox.path("store").join(&note).exists();
        let was_written = has_note();
        Outcome::of(&mut sandbox.shell(&format!("rex store {remover}")));
        let was_removed = !has_note();
        let thread = trace().split_whitespace().next().unwrap().to_owned();
        Outcome::of(&mut sandbox.shell(&format!("kill -CONT {thread}"))).exits(0);
        assert!(writer.wait_with_output().unwrap().status.success());
        assert!(was_written && was_removed);
    }
}

fn gc_spares_pins() {
    let sandbox = Sandbox::new();
    sandbox.write("in/sub/inner", "inner");
    sandbox.aged("other", 0);
    let tree = sandbox.store(&["import", "in", "--pin"]).exits(0).stdout.trim().to_owned();
    assert_eq!(sandbox.store(&["pin"]).exits(0).stdout, format!("{tree}\n"));
    sandbox.store(&["gc", "--max-size", "0", "--older-than", "0"]).exits(0).says("pins and live runs hold");
    assert_eq!(names_in(sandbox.path("store")).len(), 4);
    assert_sound(&sandbox.path("store"));

    sandbox.store(&["pin", &format!("{tree}/sub/inner")]).exits(0);
    sandbox.store(&["unpin", &tree]).exits(0);
    sandbox.store(&["unpin", &tree]).exits(1).says("is not pinned");
    sandbox.store(&["pin", &hash_of("absent")]).exits(1).says("has no object");
    sandbox.store(&["gc", "--older-than", "0"]).exits(0);
    sandbox.holds_only(&[&hash_of("inner")]);
}

fn gc_spares_what_a_live_process_uses() {
    let sandbox = Sandbox::new();
    let (claimed, _unused) = (sandbox.aged("claimed", 9), sandbox.aged("unused", 9));
    let live = Store::new(sandbox.path("store"));
    assert!(live.retain([(EntryKind::Blob, claimed.parse().unwrap())]).unwrap());
    let written = live.put_bytes(b"written").unwrap().hash.to_string();
    let batch = live.batch();
    let pending = batch.put_bytes(b"pending").unwrap().hash.to_string();

    sandbox.store(&["gc", "--older-than", "0", "--max-size", "0"]).exits(0);
    batch.commit().unwrap();
    sandbox.holds_only(&[&claimed, &written, &pending]);
    drop(live);
    sandbox.store(&["gc", "--older-than", "0"]).exits(0);
    sandbox.holds_only(&[]);
}
