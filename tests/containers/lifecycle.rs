//! Nothing is left behind, however a run ends and wherever it is run from.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Stdio};

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{
    Host, Marker, NATIVE_USER, NATIVE_WATCHED, eventually, fails_with, under, under_all, value_of,
    write_policy,
};
use crate::support::{Outcome, REX, hash_of, leftovers};

pub fn trials() -> Vec<Trial> {
    let mut trials = under_all![
        signals_remove_everything,
        killed_run_stops_by_itself_and_the_next_sweeps,
        cleanup_sweeps_the_dead_and_spares_the_live,
        odd_paths_and_a_strict_umask_work,
        damaged_input_is_refused,
    ];
    trials.extend(under![[NATIVE_USER, NATIVE_WATCHED]: signals_remove_everything, killed_run_stops_by_itself_and_the_next_sweeps]);
    trials.extend(
        under![["docker"]: a_user_in_the_docker_group_can_run, a_user_in_the_docker_group_leaves_no_files],
    );
    trials.extend(under![["native"]: is_chosen_when_no_daemon_answers]);
    trials
}

pub fn end(child: Child, signal: Signal) -> Outcome {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn signals_remove_everything(host: &Host) {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let (child, marker) = host.start_sleeper();
        assert_eq!(host.runs(), 1);
        assert!(host.provider != "docker" || leftovers::docker_containers(&host.sandbox).len() == 1);
        assert_eq!(end(child, signal).exits(128 + signal.as_raw()).stdout, "");
        assert!(!marker.is_running());
        host.assert_nothing_is_left();
    }
}

pub fn kill_a_run(host: &Host) {
    let (child, marker) = host.start_sleeper();
    end(child, Signal::KILL);
    eventually("the job stops by itself", || !marker.is_running());
}

fn killed_run_stops_by_itself_and_the_next_sweeps(host: &Host) {
    kill_a_run(host);
    assert_eq!(host.runs(), 1);
    host.shell("true");
}

fn cleanup_sweeps_the_dead_and_spares_the_live(host: &Host) {
    let (live, marker) = host.start_sleeper();
    kill_a_run(host);
    assert_eq!(host.runs(), 2);
    assert!(
        Outcome::of(&mut host.rex(&["tools", "cleanup"])).exits(0).stdout.contains("containers removed: 1")
    );
    host.shell("true");
    assert!(marker.is_running() && host.runs() == 1);
    end(live, Signal::TERM).exits(143);
}

/// Copies an input to an output through `launcher`, with the binary and the store under an awkward path.
fn copy_from_an_odd_place(host: &Host, launcher: &[&str], prepare: impl Fn(&std::path::Path)) {
    let place = host.sandbox.path("my lab, \"2\"");
    fs::create_dir(&place).unwrap();
    fs::copy(REX, place.join("rex")).unwrap();
    fs::copy(write_policy(&host.sandbox, json!({})), place.join("policy.json")).unwrap();
    prepare(&place);
    let script = r#"umask 077; chmod 700 rex; mkdir folder; echo sample > folder/file; hash=$(./rex store import folder)
        exec ./rex job run --policy policy.json --image "$0" --input "in=$hash" --output out -- \
            cp /bundle/inputs/in/file /tmp/outputs/out"#;
    let mut command = host.sandbox.command("env");
    command.current_dir(&place).env("REX_STORE", "the store").env("REX_PROVIDER", host.provider);
    let value = value_of(Outcome::of(command.args(launcher).args(["sh", "-ec", script, &host.image])));
    assert_eq!(value["outputs"]["out"], blake3::hash(b"sample\n").to_string(), "{value}");
    assert_eq!(fs::read_dir(place.join("the store/.rex/containers")).unwrap().count(), 0);
}

fn odd_paths_and_a_strict_umask_work(host: &Host) {
    copy_from_an_odd_place(host, &[], |_| ());
}

fn a_user_in_the_docker_group_can_run(host: &Host) {
    if !rustix::process::geteuid().is_root() {
        return copy_from_an_odd_place(host, &[], |_| ());
    }
    let groups = format!("--groups={}", fs::metadata("/var/run/docker.sock").unwrap().gid());
    copy_from_an_odd_place(
        host,
        &["setpriv", "--reuid=65534", "--regid=65534", &groups, "env", "HOME=/nonexistent"],
        |place| {
            fs::set_permissions(host.sandbox.path(""), Permissions::from_mode(0o755)).unwrap();
            for path in [place.into(), place.join("rex"), place.join("policy.json")] {
                std::os::unix::fs::chown(path, Some(65534), Some(65534)).unwrap();
            }
        },
    );
}

/// The job's files belong to another user than the one who must remove them.
fn a_user_in_the_docker_group_leaves_no_files(host: &Host) {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    std::os::unix::fs::chown(host.sandbox.path(""), Some(super::user::ID), None).unwrap();
    let groups = format!("--groups={}", fs::metadata("/var/run/docker.sock").unwrap().gid());
    let (marker, policy) =
        (Marker::new(), write_policy(&host.sandbox, json!({ "resources": { "disk_bytes": "1G" } })));
    let job = |last: &str| {
        let mut job = host.program("setpriv".as_ref());
        job.args([&format!("--reuid={}", super::user::ID), "--regid=65534", &groups]).arg(super::user::rex());
        job.args(["job", "run", "--image", &host.image, "--output", "out", "--policy"]).arg(&policy);
        job.args([
            "--",
            "sh",
            "-ec",
            &format!("mkdir -p a/b; head -c 1M /dev/zero > a/b/c; cp a/b/c /tmp/outputs/out; {last}"),
        ]);
        job.env("HOME", "/nonexistent").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    assert_eq!(
        value_of(job("true").wait_with_output().unwrap().into())["outputs"]["out"],
        hash_of(vec![0; 1 << 20])
    );
    let sleeper = job(&marker.to_string());
    eventually("the job starts", || marker.is_running());
    // With the worker frozen, only a second container can remove the files.
    let container = leftovers::docker_containers(&host.sandbox).remove(0);
    super::docker(&["pause", &container]);
    end(sleeper, Signal::TERM).exits(143);
}

fn damaged_input_is_refused(host: &Host) {
    host.sandbox.write("file", "sound");
    let hash = host.import("file");
    fs::remove_file(host.sandbox.path("store").join(&hash)).unwrap();
    host.sandbox.write(format!("store/{hash}"), "s0und");
    fails_with("invalid_input", host.run(json!({}), &["--input", &format!("in={hash}")], "true"))
        .says("is damaged");
}

fn is_chosen_when_no_daemon_answers(host: &Host) {
    let run = |provider| {
        let mut job = host.job(json!({}), &[], "echo ran");
        let socket = format!("unix://{}", host.sandbox.path("no-daemon.sock").display());
        Outcome::of(job.env("REX_PROVIDER", provider).env("DOCKER_HOST", socket))
    };
    assert_eq!(value_of(run(""))["stdout"], "ran\n");
    assert!(!fails_with("backend_unavailable", run("docker")).stderr.contains("no-daemon.sock"));
}
