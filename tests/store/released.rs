//! A store that rex 0.1.0 (commit 429d77e) wrote opens whole.
//!
//! `released.tar` holds it. In `/home/user`, that release pinned a folder `notes`, imported a file that holds `{}`,
//! and twice ran a workflow that splits each PDF in `papers`: one of two pages, and one that is no PDF.

use std::fs::{self, File};

use libtest_mimic::Trial;
use rex_job::{JobKey, Secrets};
use rex_store::{Lookup, Store};
use serde::de::IgnoredAny;
use serde_json::{from_value, json};

use super::{assert_sound, names_in};
use crate::support::{Sandbox, hash_of, repository, suite};

const NOTES: &str = "f758691bf22b2587cda2692e4c6d4f0853ed1018344063dbac29856afbd8c070";
const SECOND_PAGE: &str = "bb0b4949dd48da6d3f5a9eedcb03188f450780c38718cc6d6d73751e87b00dca";
const JOB_KEY: &str = "e101e2fce6b861b37db2fc5488666771f4c2e768a7a4fb2f35bf9c768a480496";
const RUNS: [&str; 2] = ["20270102-141201.266-10027", "20270102-141202.720-10626"];

pub fn trials() -> Vec<Trial> {
    suite!("store::released": its_objects_pins_and_jobs_are_there, its_logs_tell_what_happened, its_garbage_is_collected, its_job_has_the_same_key)
}

pub fn unpacked() -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = File::open(repository("tests/store/released.tar")).unwrap();
    tar::Archive::new(archive).unpack(sandbox.path("")).unwrap();
    sandbox
}

#[track_caller]
fn prints(sandbox: &Sandbox, arguments: &[&str], parts: &[&str]) {
    let printed = sandbox.rex(arguments).exits(0).stdout;
    for part in parts {
        assert!(printed.contains(part), "{part:?} is not in:\n{printed}");
    }
}

fn its_objects_pins_and_jobs_are_there() {
    let sandbox = unpacked();
    prints(&sandbox, &["store", "verify"], &["verified 12 objects"]);
    prints(&sandbox, &["store", "pin"], &[NOTES]);
    sandbox.store(&["export", NOTES, "notes"]).exits(0);
    assert_eq!(fs::read(sandbox.path("notes/sub/b.txt")).unwrap(), b"two\n");
    assert_eq!(sandbox.import("notes"), NOTES);
    sandbox.store(&["export", &hash_of("{}"), "empty.json"]).exits(0);
    assert_eq!(fs::read(sandbox.path("empty.json")).unwrap(), b"{}");

    let cached = Store::new(sandbox.path("store")).job_cache().get::<IgnoredAny>(&JOB_KEY.parse().unwrap());
    assert!(matches!(cached, Ok(Lookup::Hit(_))));
    // So that release can go on using it.
    assert_eq!(fs::read(sandbox.path("store/.rex/format")).unwrap(), b"1\n");
}

fn its_job_has_the_same_key() {
    let layer = "sha256:79da82e0f1314dd790997bd21abf19ff41c128293a9177006676a4398a7a2c90";
    let image = from_value(json!({ "id": layer, "platform": "linux/amd64", "layers": [layer] })).unwrap();
    let command = "qpdf /bundle/inputs/0.pdf --split-pages=1 /tmp/outputs/0/%d.pdf --copy-encryption=/bundle/inputs/0.pdf";
    let pdf = "ee9497a5eebb539694adb6e67f0feb7ffb6f4b4f7fa0bb7cf095af1de79172b5";
    let spec = json!({
        "command": command.split(' ').collect::<Vec<_>>(),
        "inputs": [{ "name": "0.pdf", "hash": pdf, "kind": "blob" }],
        "outputs": [{ "name": "0", "kind": "numbered" }],
    });
    let key = JobKey::new(&image, &from_value(spec).unwrap(), &Secrets::default(), |_| Err("no secrets"));
    assert_eq!(key.unwrap().hash.to_string(), JOB_KEY);
}

fn its_logs_tell_what_happened() {
    let sandbox = unpacked();
    let jobs = [
        "1 ran, 1 failed",
        "1 cached, 1 failed",
        "on papers/b.pdf",
        "it failed last time",
        "can't find PDF header",
    ];
    prints(&sandbox, &["log"], &[&RUNS[..], &jobs].concat());
    let origin =
        ["qpdf.split_pages at split.rex:5:18", "--split-pages=1", "imported from /home/user/papers/a.pdf"];
    prints(&sandbox, &["why", SECOND_PAGE], &[&RUNS[..], &origin].concat());
}

fn its_garbage_is_collected() {
    let sandbox = unpacked();
    sandbox.store(&["pin", SECOND_PAGE]).exits(0);
    prints(
        &sandbox,
        &["store", "gc", "--older-than", "0"],
        &["removed 7 objects, 1 cached job and 1 run log"],
    );
    assert_sound(&sandbox.path("store"));
    assert_eq!(names_in(sandbox.path("store/.rex/runs")), RUNS[..1]);
    prints(&sandbox, &["why", SECOND_PAGE], &[RUNS[0]]);
    prints(&sandbox, &["store", "cat", &format!("{NOTES}/a.txt")], &["one"]);
}
