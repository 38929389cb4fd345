//! The host trusts no frame. A real worker sends only sound ones, so these come from a scripted engine.

use std::fs;

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use super::scripted::{Reply, Scripted};
use super::{MIB, fails_with, value_of};
use crate::support::suite;

pub fn trials() -> Vec<Trial> {
    suite!["containers::frames":
        a_sound_reply_is_stored,
        unsound_entries_are_refused,
        oversized_frames_are_refused_unread,
        a_reply_cut_anywhere_keeps_nothing,
        changed_bytes_always_end_in_a_status,
    ]
}

fn sound() -> Reply {
    let folder = Reply::ended().entry("folder", &[]).entry("file", &["a"]).frame("first");
    folder.entry("folder", &["b"]).entry("file", &["b", "c"]).frame("second").done()
}

#[track_caller]
fn refuses(engine: &Scripted, reply: Reply, status: &str, message: &str) {
    engine.reply(&reply);
    fails_with(status, engine.run()).says(message);
    let stored: Vec<_> =
        fs::read_dir(engine.sandbox.path("store")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(stored, [".rex"]);
}

fn a_sound_reply_is_stored() {
    let engine = Scripted::new();
    engine.reply(&sound());
    let tree = value_of(engine.run())["outputs"]["out"].take();
    engine.sandbox.rex(&["store", "export", tree.as_str().unwrap(), "copy"]).exits(0);
    assert_eq!(
        ["copy/a", "copy/b/c"].map(|name| fs::read_to_string(engine.sandbox.path(name)).unwrap()),
        ["first", "second"]
    );
}

fn unsound_entries_are_refused() {
    let engine = Scripted::new();
    let folder =
        || Reply::ended().entry("folder", &[]).entry("file", &["a"]).frame("kept only if all is well");
    for name in ["..", ".", "", "/etc/passwd", "../up", "a\0b", &"x".repeat(256)] {
        refuses(
            &engine,
            folder().entry("file", &[name]).frame("x").done(),
            "worker_failed",
            "leaves its folder",
        );
    }
    refuses(&engine, folder().entry("link", &["b"]).done(), "worker_failed", "is a symbolic link");
    refuses(&engine, folder().entry("special", &["b"]).done(), "worker_failed", "pipe, socket or device");
    for reply in [
        folder().entry("file", &["a"]).frame("twice"),
        folder().entry("file", &["a", "beneath a file"]).frame("x"),
        folder().entry("file", &["unsent", "b"]).frame("x"),
        folder().entry("hard_link", &["b"]),
        folder().message(json!({ "entry": { "slot": 1, "path": [], "kind": "folder" } })),
        folder().message(json!({ "ended": { "exit_code": 0 } })),
        Reply::default().message(json!({ "ended": {} })).frame("").frame(""),
        Reply::default().frame("not JSON"),
        Reply::default(),
    ] {
        refuses(&engine, reply.done(), "worker_failed", "without a valid reply");
    }
}

fn oversized_frames_are_refused_unread() {
    let engine = Scripted::new();
    let ending = || Reply::default().message(json!({ "ended": { "exit_code": 0 } }));
    refuses(&engine, Reply::default().length(u64::MAX), "worker_failed", "without a valid reply");
    refuses(&engine, ending().length(u64::MAX), "output_limit", "limits.max_output_bytes");
    refuses(&engine, ending().frame("x").length(MIB), "output_limit", "limits.max_output_bytes");
    refuses(
        &engine,
        Reply::ended().entry("file", &[]).length(u64::MAX),
        "output_limit",
        "resources.scratch_bytes",
    );
    let two = Reply::ended().entry("folder", &[]).entry("file", &["a"]).frame("x").entry("file", &["b"]);
    refuses(&engine, two.length(16 * MIB), "output_limit", "resources.scratch_bytes");
}

fn a_reply_cut_anywhere_keeps_nothing() {
    let (engine, Reply(whole)) = (Scripted::new(), sound());
    for length in (0..whole.len()).rev().step_by(7) {
        refuses(&engine, Reply(whole[..length].into()), "worker_failed", "without a valid reply");
    }
}

fn changed_bytes_always_end_in_a_status() {
    let (engine, Reply(whole)) = (Scripted::new(), sound());
    let config = Config { cases: 80, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let changes = prop::collection::vec((0..whole.len(), any::<u8>()), 1..4);
    let outcome = runner.run(&changes, |changes| {
        let mut bytes = whole.clone();
        changes.into_iter().for_each(|(place, byte)| bytes[place] = byte);
        engine.reply(&Reply(bytes));
        let status = engine.run().json()["status"].take();
        prop_assert!(
            ["success", "worker_failed", "output_limit"].iter().any(|known| status == *known),
            "{status}"
        );
        Ok(())
    });
    outcome.unwrap();
}
