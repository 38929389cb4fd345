//! The probe, terminal evidence and removal, in sequences that a real daemon cannot be made to give.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::scripted::{IMAGE, Reply, Scripted, failure, state};
use super::{Host, fails_with, under, value_of};
use crate::support::{Outcome, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["containers::sequences":
        success_costs_one_call_of_each_kind,
        creation_asks_for_every_control,
        environment_values_reach_no_argument,
        a_missing_control_starts_nothing,
        an_unfit_image_creates_nothing,
        failed_creation_is_followed_by_removal,
        a_daemon_that_cannot_enter_the_store_gets_a_local_folder,
        a_hung_creation_times_out,
        a_container_that_cannot_start_is_the_backends_fault,
        late_oom_evidence_is_awaited,
        only_strict_terminal_evidence_counts,
        an_ordinary_exit_is_observed_once,
        a_timeout_is_not_observed,
        removal_is_tried_three_times,
        cleanup_failure_outranks_every_result,
        cleanup_failure_is_told_even_after_a_signal,
        a_container_that_is_gone_counts_as_removed,
        containers_are_started_for_waiting_jobs_and_none_is_left_over,
        a_chain_starts_its_next_container_early,
        waiting_jobs_start_nothing_on_an_unfit_daemon,
    ];
    trials.extend(under![["docker"]: the_worker_makes_its_own_checks]);
    trials
}

/// An engine whose container ends without a word.
fn silent() -> Scripted {
    let engine = Scripted::new();
    engine.reply(&Reply::default());
    engine
}

fn success_costs_one_call_of_each_kind() {
    let engine = Scripted::new();
    value_of(engine.run());
    let counts = ["image inspect", "info", "create", "start", "rm --force --volumes", ""]
        .map(|verb| engine.calls(verb).len());
    assert_eq!(counts, [1, 1, 1, 1, 1, 5]);
}

fn creation_asks_for_every_control() {
    let engine = Scripted::new();
    value_of(engine.run());
    let create = &engine.calls("create")[0];
    // These cannot be seen from inside a container.
    for flag in
        ["--pull=never", "--restart=no", "--no-healthcheck", "--log-driver=none", "--entrypoint", IMAGE]
    {
        assert!(create.split(' ').any(|word| word == flag), "{flag} is not in {create}");
    }
    assert!(!create.contains("--rm"), "{create}");
}

fn environment_values_reach_no_argument() {
    let engine = Scripted::new();
    engine.on("start", "dd bs=64k count=1 of=request; cat reply");
    value_of(Outcome::of(
        engine.job(json!({ "environment": { "allow": ["TOKEN"] } })).env("TOKEN", "hunter2"),
    ));
    assert!(
        String::from_utf8_lossy(&std::fs::read(engine.sandbox.path("engine/request")).unwrap())
            .contains("hunter2")
    );
    assert!(!engine.calls("").concat().contains("hunter2"));
}

fn a_missing_control_starts_nothing() {
    for (key, value, message) in [
        ("OSType", json!("windows"), "Linux containers"),
        ("MemoryLimit", json!(false), "a memory limit"),
        ("SwapLimit", json!(false), "a swap limit"),
        ("CpuCfsQuota", json!(false), "a CPU quota"),
        ("CpuCfsPeriod", json!(false), "a CPU quota"),
        ("PidsLimit", json!(false), "a process limit"),
        ("PidsLimit", json!("true"), "no Docker daemon answers"),
        ("SecurityOptions", Value::Null, "seccomp"),
        ("SecurityOptions", json!(["name=seccomp,profile=unconfined"]), "seccomp"),
        ("SecurityOptions", json!(["name=seccomp,profile=/etc/custom.json"]), "seccomp"),
        ("ServerErrors", json!([super::scripted::ENGINE_TEXT]), "no Docker daemon answers"),
    ] {
        let engine = Scripted::new();
        engine.info(|info| info[key] = value);
        fails_with("backend_unavailable", engine.run()).says(message);
        assert_eq!(
            (engine.calls("start").len(), engine.calls("rm").len()),
            (0, engine.calls("create").len())
        );
    }
}

fn an_unfit_image_creates_nothing() {
    for (pointer, value) in [
        ("/Id", json!(IMAGE.replace('1', "2"))),
        ("/Os", json!("windows")),
        ("/Architecture", json!("riscv64")),
        ("/Config/Labels/org.rex.worker.protocol", json!("rex.runtime/v2")),
        ("/Config", Value::Null),
    ] {
        let engine = Scripted::new();
        engine.image(|image| *image.pointer_mut(pointer).unwrap() = value);
        fails_with("runtime_image_unavailable", engine.run());
        assert_eq!(engine.calls("").len(), 1);
    }
}

fn failed_creation_is_followed_by_removal() {
    let engine = Scripted::new();
    engine.on("create", &failure());
    fails_with("backend_unavailable", engine.run());
    assert_eq!((engine.calls("start").len(), engine.calls("rm").len()), (0, 1));
}

/// As when the store is on NFS that squashes root.
fn a_daemon_that_cannot_enter_the_store_gets_a_local_folder() {
    let engine = Scripted::new();
    let refusal =
        r#"Error response from daemon: invalid mount config for type "bind": stat: permission denied"#;
    engine.on(
        "create",
        &format!(r#"case "$*" in *source=*/store/*target=/bundle*) echo '{refusal}' >&2; exit 1; esac"#),
    );
    value_of(engine.run());
    let creations = engine.calls("create");
    let bundle = creations[1].split("source=").nth(1).unwrap().split('"').next().unwrap();
    assert!(bundle.starts_with("/var/tmp/rex-"), "{bundle}");
    assert!(!std::path::Path::new(bundle).ancestors().nth(2).unwrap().exists());
    assert_eq!((creations.len(), engine.calls("rm").len()), (2, 2));
}

fn a_hung_creation_times_out() {
    let engine = Scripted::new();
    engine.on("create", "sleep 600");
    let outcome = engine.run_with(json!({ "limits": { "wall_time_ms": 100 } }));
    fails_with("backend_unavailable", outcome).says("did not answer within 10 s");
    assert_eq!(engine.calls("rm").len(), 1);
}

fn a_container_that_cannot_start_is_the_backends_fault() {
    let engine = Scripted::new();
    engine.on("start", &format!("echo 'Error response from daemon: no cgroup' >&2; {}", failure()));
    fails_with("backend_unavailable", engine.run()).says("could not start");
    engine.reply(&Reply::default().message(json!({ "refused": { "control_missing": "pids" } })));
    fails_with("backend_unavailable", engine.run()).says("did not apply the limit on processes");
}

fn late_oom_evidence_is_awaited() {
    for first in
        [state(true, "running", false, 0), state(false, "exited", false, 0), failure(), "echo '{'".into()]
    {
        let engine = silent();
        engine.on("container.1", &first);
        engine.on("container.2", &state(false, "exited", false, 137));
        engine.on("container", &state(false, "dead", true, 137));
        fails_with("resource_limit", engine.run());
        assert_eq!(engine.calls("container").len(), 3);
        assert!(engine.calls("").last().unwrap().starts_with("rm"));
    }
    let engine = silent();
    engine.on("container.1", "sleep 600");
    engine.on("container", &state(false, "exited", true, 137));
    fails_with("resource_limit", engine.run());
}

fn only_strict_terminal_evidence_counts() {
    let killed = state(false, "exited", true, 137);
    let scripts = [
        state(false, "exited", false, 137),
        state(true, "exited", true, 137),
        state(false, "restarting", true, 137),
        killed.replace("true", "\"true\""),
        killed.replace("true", "1"),
        killed.replace("137", "\"137\""),
        killed.replace("\"Running\":false,", ""),
        format!("{killed}; exit 1"),
        r#"echo '[false, "exited", true, 137]'"#.into(),
    ];
    std::thread::scope(|scope| {
        for script in &scripts {
            scope.spawn(move || {
                let engine = silent();
                engine.on("container", script);
                fails_with("worker_failed", engine.run());
                // One second, with a pause of 50 ms after each look.
                assert!((1..=20).contains(&engine.calls("container").len()), "{script}");
            });
        }
    });
}

fn an_ordinary_exit_is_observed_once() {
    let engine = silent();
    engine.on("container.1", &state(false, "exited", false, 23));
    engine.on("container", &state(false, "exited", true, 137));
    fails_with("worker_failed", engine.run());
    assert_eq!(engine.calls("container").len(), 1);
}

fn a_timeout_is_not_observed() {
    let engine = Scripted::new();
    engine.on("start", "sleep 600");
    engine.on("container", &state(false, "exited", true, 137));
    fails_with("timeout", engine.run_with(json!({ "limits": { "wall_time_ms": 200 } })));
    assert_eq!((engine.calls("container").len(), engine.calls("rm").len()), (0, 1));
}

fn removal_is_tried_three_times() {
    let engine = Scripted::new();
    engine.on("rm.1", &failure());
    engine.on("rm.2", &failure());
    value_of(engine.run());
    assert_eq!(engine.calls("rm").len(), 3);
}

fn cleanup_failure_outranks_every_result() {
    let refused = |why| Reply::default().message(json!({ "refused": why }));
    for reply in [Reply::ended().done(), Reply::default(), refused("out_of_memory"), refused("timeout")] {
        let engine = Scripted::new();
        engine.reply(&reply);
        engine.on("rm", &failure());
        fails_with("cleanup_failed", engine.run()).says("rex tools cleanup");
        assert_eq!(engine.calls("rm").len(), 3);

        let cleanup = || Outcome::of(&mut engine.rex(&["tools", "cleanup"]));
        cleanup().exits(1).says("could not be removed: 1");
        engine.on("rm", "exit 0");
        assert!(cleanup().exits(0).stdout.contains("containers removed: 1"));
        assert_eq!(engine.calls("rm").last(), engine.calls("rm").first());
    }
}

fn cleanup_failure_is_told_even_after_a_signal() {
    let engine = Scripted::new();
    engine.on("start", "kill -TERM $PPID; sleep 600");
    engine.on("rm", &failure());
    engine.run().exits(143).says("could not be confirmed").says("rex tools cleanup");
}

fn a_container_that_is_gone_counts_as_removed() {
    let engine = Scripted::new();
    engine.on("rm", "echo 'Error: No such container: x' >&2; exit 1");
    value_of(engine.run());
    assert_eq!(engine.calls("rm").len(), 1);
}

/// A real container, behind a client that loses an option or changes the request on its way.
fn the_worker_makes_its_own_checks(host: &Host) {
    let run = |verb: &str, script: &str| {
        let engine = Scripted::new();
        for verb in ["info", "image", "container", "start", "otherwise"] {
            engine.on(verb, r#"PATH=${PATH#*:} exec docker "$@""#);
        }
        engine.on(verb, &format!("PATH=${{PATH#*:}}; {script}"));
        let mut job = host.job(json!({}), &[], "echo planned");
        Outcome::of(job.env("PATH", engine.search_path()))
    };
    for (option, control) in [
        ("--user=", "the unprivileged user"),
        ("--cap-drop=", "the dropping of capabilities"),
        ("--security-opt=", "no-new-privileges"),
        ("--read-only", "the read-only mounts"),
        ("--tmpfs=", "the bounds on scratch space"),
        ("--memory-swap=", "the limit on memory and swap"),
        ("--cpu-quota=", "the CPU quota"),
        ("--pids-limit=", "the limit on processes"),
    ] {
        let without =
            format!(r#"for word; do shift; case $word in {option}*) ;; *) set -- "$@" "$word"; esac; done"#);
        let outcome = run("create", &format!(r#"{without}; exec docker "$@""#));
        fails_with("backend_unavailable", outcome).says(&format!("did not apply {control}"));
    }
    let changed =
        r#"perl -e '$| = 1; while (sysread STDIN, $_, 65536) { s/planned/changed/; print }' | docker "$@""#;
    fails_with("worker_failed", run("start", changed)).says("does not match its digest");
}

/// Runs one job at a time.
fn run_in_turn(engine: &Scripted, expression: &str) -> Outcome {
    engine.sandbox.write("x.rex", include_str!("data/x.rex"));
    engine.sandbox.rex(&["tools", "install", "x.rex"]).exits(0);
    engine.sandbox.write("main.rex", format!("import tools.x as X; import std.list (range); {expression}"));
    Outcome::of(engine.rex(&["run", "main.rex", "--jobs", "1", "--no-cache"]).env("REX_TOOL_X_IMAGE", IMAGE))
}

fn run_a_queue(engine: &Scripted) -> Outcome {
    run_in_turn(engine, r"map (\n -> X.sh (show n)) (range 0 12)")
}

fn containers_are_started_for_waiting_jobs_and_none_is_left_over() {
    let engine = Scripted::new();
    // The second job to be sent its request goes on only once two more containers have been started.
    let start = r#"head -c 1 > /dev/null; echo >> sent
        until [ "$(wc -l < sent)" != 2 ] || [ "$(grep -c ^start calls)" -ge 4 ]; do sleep 0.01; done; exec cat reply"#;
    engine.on("start", start);
    // Every job is waiting by the time that the first one has its container.
    engine.on(
        "create.1",
        r#"until [ "$(ls ../store/.rex/running | wc -l)" = 12 ]; do sleep 0.01; done; sleep 0.2"#,
    );
    run_a_queue(&engine).exits(0);
    assert_eq!(["create", "start", "rm"].map(|verb| engine.calls(verb).len()), [12; 3]);
}

fn a_chain_starts_its_next_container_early() {
    let engine = Scripted::new();
    // The third job goes on only once a fourth container has been started.
    let start = r#"[ "$(head -c 1 | wc -c)" = 1 ] || exit; echo >> sent
        until [ "$(wc -l < sent)" != 3 ] || [ "$(grep -c ^start calls)" -ge 4 ]; do sleep 0.01; done; exec cat reply"#;
    engine.on("start", start);
    let chain = |jobs| format!(r#"foldl (\last n -> unwrap (X.sh "\{{last}} \{{n}}")) "" (range 0 {jobs})"#);
    run_in_turn(&engine, &chain(2)).exits(0);
    assert_eq!(engine.calls("start").len(), 2);
    for file in ["engine/calls", "engine/sent"] {
        std::fs::remove_file(engine.sandbox.path(file)).unwrap();
    }
    run_in_turn(&engine, &chain(4)).exits(0);
    assert_eq!(["create", "rm"].map(|verb| engine.calls(verb).len()), [5; 2]);
}

fn waiting_jobs_start_nothing_on_an_unfit_daemon() {
    let engine = Scripted::new();
    engine.info(|info| info["SecurityOptions"] = json!([]));
    run_a_queue(&engine).exits(1).says("seccomp");
    assert_eq!(engine.calls("start"), [""; 0]);
}
