//! Policies fail closed, and plans are pure and canonical.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::fails_with;
use super::scripted::{IMAGE, Scripted};
use crate::support::{Outcome, repository, suite};

pub fn trials() -> Vec<Trial> {
    suite!["containers::plans":
        plan_is_the_golden_one_on_any_host,
        digests_bind_the_policy_and_the_inner_plan,
        unsound_policies_are_refused,
        policy_files_are_read_as_editors_save_them,
        unsound_jobs_are_refused,
        shipped_policies_are_sound,
    ]
}

const HASH: &str = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262";

fn plan(engine: &Scripted, policy: impl AsRef<[u8]>, argument: &str) -> Outcome {
    engine.sandbox.write("policy.json", policy);
    let mut plan = engine.rex(&[
        "job",
        "plan",
        "--image",
        IMAGE,
        "--platform",
        "linux/arm64",
        "--policy",
        "policy.json",
    ]);
    plan.args(["--input", &format!("in.pdf={HASH}"), "--output", "out.pdf", "--", "qpdf", argument]);
    Outcome::of(plan.env("TOKEN", engine.sandbox.path("differs on every host")))
}

fn plan_is_the_golden_one_on_any_host() {
    let golden = fs::read_to_string(repository("tests/containers/data/plan.json")).unwrap();
    for policy in [
        r#"{"schema_version": "rex.execution/v1", "environment": {"allow": ["TOKEN", "A"]}}"#,
        r#"{"limits": {"wall_time_ms": 5000}, "environment": {"allow": ["A", "TOKEN", "A"]}, "schema_version": "rex.execution/v1"}"#,
    ] {
        let engine = Scripted::new();
        assert_eq!(plan(&engine, policy, "--check").exits(0).stdout, golden);
        assert!(engine.calls("").is_empty() && !engine.sandbox.path("store").exists());
    }
}

fn digests_bind_the_policy_and_the_inner_plan() {
    let engine = Scripted::new();
    let digests = |pids: u32, argument| {
        let policy = json!({ "schema_version": "rex.execution/v1", "resources": { "pids": pids } });
        let plan = plan(&engine, policy.to_string(), argument).exits(0).json();
        ["policy", "worker"].map(|part| {
            let digest = format!("blake3:{}", blake3::hash(plan[part].to_string().as_bytes()));
            assert_eq!(plan[format!("{part}_digest")], digest);
            digest
        })
    };
    let ([policy, worker], other_policy, other_job) = (digests(64, "a"), digests(65, "a"), digests(64, "b"));
    assert!(policy != other_policy[0] && policy == other_job[0] && worker != other_job[1]);
}

fn unsound_policies_are_refused() {
    let engine = Scripted::new();
    let cases: Vec<(Value, String)> =
        serde_json::from_str(include_str!("data/refused-policies.json")).unwrap();
    for (mut policy, message) in cases {
        policy.as_object_mut().unwrap().entry("schema_version").or_insert("rex.execution/v1".into());
        engine.sandbox.write("policy.json", policy.to_string());
        let run = Outcome::of(&mut engine.rex(&[
            "job",
            "run",
            "--image",
            IMAGE,
            "--policy",
            "policy.json",
            "--",
            "true",
        ]));
        assert!(
            !fails_with("policy_refused", run).says("policy.json").says(&message).stderr.contains("hunter2")
        );
    }
    assert!(engine.calls("").is_empty());
}

fn policy_files_are_read_as_editors_save_them() {
    let engine = Scripted::new();
    let clean = "{\n\"schema_version\": \"rex.execution/v1\"\n}\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(plan(&engine, &windows, "a").exits(0).stdout, plan(&engine, clean, "a").exits(0).stdout);
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    plan(&engine, utf16, "a").exits(2).says("save it as UTF-8");
    plan(&engine, "{}", "a").exits(2).says("schema_version");
    plan(&engine, "{\n\"a\": 1,\n}", "a").exits(2).says("line 3");
    let twice = r#"{"schema_version": "rex.execution/v1", "limits": {"wall_time_ms": 1}, "limits": {}}"#;
    plan(&engine, twice, "a").exits(2).says("duplicate field `limits`");
    plan(&engine, " ".repeat(2 << 20), "a").exits(2).says("larger than 1 MiB");
}

fn unsound_jobs_are_refused() {
    let engine = Scripted::new();
    let run = |image: &str, rest: &[&str]| {
        fails_with("invalid_input", Outcome::of(engine.rex(&["job", "run", "--image", image]).args(rest)))
    };
    let registry = format!("example.org/qpdf@{IMAGE}");
    for image in [
        "rex-tool-qpdf:local",
        &IMAGE[..19],
        &IMAGE[7..],
        &IMAGE.replace('1', "A"),
        &registry,
        "--privileged",
    ] {
        run(image, &["--", "true"]).says("docker image inspect --format '{{.Id}}'");
    }
    run(IMAGE, &[]).says("no program");
    run(IMAGE, &["--platform", "windows/amd64", "--", "true"]).says("linux/amd64 or linux/arm64");
    run(IMAGE, &["--input", "a=12", "--", "true"]).says("NAME=HASH");
    run(IMAGE, &["--input", &format!("../a={HASH}"), "--", "true"]).says("not a plain file name");
    run(IMAGE, &["--output", "..", "--", "true"]).says("not a plain file name");
    run(IMAGE, &["--output", "a", "--output", "a", "--", "true"]).says("two outputs");
    assert!(engine.calls("").is_empty());
}

fn shipped_policies_are_sound() {
    let engine = Scripted::new();
    let files = fs::read_dir(repository("policies")).unwrap().map(|file| file.unwrap().path());
    let policies: Vec<_> =
        files.filter(|path| path.extension().unwrap() == "json" && !path.ends_with("seccomp.json")).collect();
    assert!(!policies.is_empty());
    for path in policies {
        plan(&engine, fs::read(path).unwrap(), "a").exits(0);
    }
}
