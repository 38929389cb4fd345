//! What runc does only under systemd, played by a script in its place.

use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;
use serde_json::json;

use super::lifecycle::kill_a_run;
use super::{Host, NATIVE_WATCHED, fails_with, under, user, value_of};
use crate::run::proxy::script;
use crate::support::Outcome;

pub fn trials() -> Vec<Trial> {
    let mut trials = under![["runc"]: a_quota_may_be_rounded_up_to_a_hundredth_of_a_cpu];
    trials.extend(under![[NATIVE_WATCHED]: rootless_runc_is_told_where_systemd_is_under_cron]);
    trials
}

/// Runs `command` with this shell script as `runc`.
fn with_runc(host: &Host, body: &str, command: &mut Command) -> Outcome {
    script(&host.sandbox, "bin/runc", body);
    let path = format!("{}:{}", host.sandbox.path("bin").display(), env::var("PATH").unwrap());
    Outcome::of(command.env("PATH", path))
}

fn a_quota_may_be_rounded_up_to_a_hundredth_of_a_cpu(host: &Host) {
    let run_with_quota = |quota: u32| {
        let body = format!(
            r#"[ "$3" = run ] && sed -i 's/"quota":12500/"quota":{quota}/' "$6/config.json"
            PATH=${{PATH#*:}}:/usr/sbin exec runc "$@""#
        );
        let show_quota = "cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us";
        with_runc(host, &body, &mut host.job(json!({ "resources": { "cpu_millis": 125 } }), &[], show_quota))
    };
    let value = value_of(run_with_quota(13_000));
    assert!(value["stdout"].as_str().unwrap().starts_with("13000"), "{value}");
    fails_with("backend_unavailable", run_with_quota(14_000));
}

/// Rootless runc can start nothing without systemd, so it is seen as it removes the container of a dead run.
fn rootless_runc_is_told_where_systemd_is_under_cron(host: &Host) {
    kill_a_run(host);
    let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let native = entries(host.sandbox.path("store/.rex/containers")).find(|path| path.is_dir()).unwrap();
    let run = native.with_extension("runc");
    fs::rename(native, &run).unwrap();
    let container = entries(run).find(|path| !path.ends_with("worker")).unwrap();
    let state = container.join("state").join(container.file_name().unwrap());
    Outcome::of(host.program("mkdir".as_ref()).arg("-p").arg(state)).exits(0);

    let body = r#"echo "$XDG_RUNTIME_DIR $3 $4" > seen; rm -r "$2""#;
    with_runc(host, body, host.rex(&["tools", "cleanup"]).env_remove("XDG_RUNTIME_DIR")).exits(0);
    let seen = fs::read_to_string(host.sandbox.path("seen")).unwrap();
    assert_eq!(seen, format!("/run/user/{} --systemd-cgroup delete\n", user::ID));
}
