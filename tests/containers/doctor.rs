//! `rex setup` and `rex doctor`.

use std::fs;
use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use serde_json::json;

use super::scripted::{ENGINE_TEXT, Scripted, failure};
use super::{Host, under_all};
use crate::support::{Outcome, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = under_all![setup_links_a_tool_and_runs_a_job, doctor_finds_each_fault_of_an_install];
    trials.extend(suite!["containers::doctor": recognises_other_kinds_of_daemon, quotes_the_engine]);
    trials
}

#[track_caller]
fn reports(outcome: Outcome, status: i32, texts: &[&str]) {
    let report = outcome.exits(status).stdout;
    texts.iter().for_each(|text| assert!(report.contains(text), "{text:?} is not in:\n{report}"));
}

fn setup_links_a_tool_and_runs_a_job(host: &Host) {
    for _ in 0..2 {
        reports(Outcome::of(&mut host.rex(&["setup", "qpdf"])), 0, &[&host.image, "under every control"]);
        assert_eq!(
            fs::canonicalize(host.sandbox.path("tools/rex-tool-qpdf")).ok(),
            fs::canonicalize(crate::support::REX).ok()
        );
    }
    Outcome::of(&mut host.rex(&["setup", "qdpf"])).exits(2).says("qpdf");
}

fn doctor_finds_each_fault_of_an_install(host: &Host) {
    let doctor = |name: &str, value: &str| Outcome::of(host.rex(&["doctor"]).env(name, value));
    let link = host.sandbox.path("tools/rex-tool-qpdf");
    symlink("moved-away", &link).unwrap();
    reports(doctor("REX_STORE", "store"), 1, &["is a link to nothing", "rex tools remove qpdf"]);
    fs::remove_file(&link).unwrap();
    symlink(crate::support::REX, &link).unwrap();

    reports(doctor("REX_TOOL_QPDF_IMAGE", "qpdf:12"), 1, &["not a full image ID", "'{{.Id}}' qpdf:12"]);
    reports(doctor("REX_TOOL_QPDF_IMAGE", &format!("sha256:{:064}", 0)), 1, &["is not on this host"]);
    host.sandbox.write("file", "");
    reports(doctor("REX_STORE", "file/store"), 1, &["FAIL  store", "REX_STORE"]);
    host.sandbox.write("config/rex/policies/qpdf.json", "{}");
    reports(doctor("REX_STORE", "store"), 1, &["qpdf.json must hold", "under every control"]);
}

fn recognises_other_kinds_of_daemon() {
    let seccomp = "name=seccomp,profile=builtin";
    for (changes, texts) in [
        (json!({ "host": { "os": "linux" }, "OSType": "" }), &["is Podman", "--provider native"][..]),
        (
            json!({ "DockerRootDir": "/var/snap/docker/common/var-lib-docker" }),
            &["no-new-privileges", "from a snap"],
        ),
        (
            json!({ "SecurityOptions": [seccomp, "name=rootless"], "CpuCfsQuota": false }),
            &["is rootless", "Delegate="],
        ),
        (json!({ "SecurityOptions": [seccomp, "name=selinux"] }), &["SELinux"]),
        (json!({ "SecurityOptions": [seccomp, "name=userns"] }), &["remaps users"]),
        (json!({ "SwapLimit": false }), &["a swap limit", "swapaccount=1"]),
        (json!({ "ServerErrors": ["permission denied while trying to connect"] }), &["usermod -aG docker"]),
    ] {
        let engine = Scripted::new();
        engine.info(|info| info.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone()));
        reports(Outcome::of(&mut engine.rex(&["doctor"])), 1, texts);
    }
    let engine = Scripted::new();
    engine.on("context", "echo ssh://elsewhere.invalid");
    reports(Outcome::of(&mut engine.rex(&["doctor"])), 1, &["is remote", "unset DOCKER_HOST"]);
}

fn quotes_the_engine() {
    let engine = Scripted::new();
    engine.on("info", &failure());
    reports(
        Outcome::of(&mut engine.rex(&["doctor"])),
        1,
        &["no Docker daemon answers", ENGINE_TEXT, "systemctl"],
    );
}
