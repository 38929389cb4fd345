//! Outside tools, played by shell scripts: discovery, and the guards on what they do.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Outcome, REX, Sandbox, eventually, suite, trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "proxy": only_imported_tools_are_started, the_flag_wins_over_the_variable, arguments_go_by_name,
        a_manifest_that_hangs_is_stopped, a_call_that_hangs_is_stopped, calls_are_admitted_by_jobs,
        a_failure_stops_the_other_calls, signals_stop_the_tool, a_short_call_is_let_finish,
    ];
    trials.extend(bad_manifests().chain(bad_calls()));
    trials
}

fn builtin(name: &str) -> Value {
    json!({ "kind": "builtin", "name": name })
}

/// `tools.fake`, with `echo: String -> String`.
fn manifest() -> Value {
    let scheme =
        json!({ "type": { "kind": "fun", "params": [builtin("String")], "ret": builtin("String") } });
    let values = json!({ "echo": [{ "scheme": scheme, "params": ["text"] }] });
    json!({ "protocolVersion": 1, "module": "tools.fake", "typeBundle": { "values": values, "adts": [] }, "defaults": [] })
}

/// Written by another process: a file that this one had open for writing could be busy in a forked test.
pub fn script(sandbox: &Sandbox, path: &str, body: &str) {
    let source = sandbox.write("script.txt", format!("#!/bin/sh\n{body}\n"));
    Outcome::of(sandbox.command("install").arg("-D").arg(source).arg(path)).exits(0);
}

pub fn fake(execute: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    script(
        &sandbox,
        "tools/rex-tool-fake",
        &format!("[ \"$1\" = manifest ] && exec echo '{}'\n{execute}", manifest()),
    );
    sandbox
}

const CALL: &str = "import tools.fake as F; F.echo \"hi\"";

/// Whether the process whose ID is in this file has gone. One that nobody reaps counts as gone.
fn has_ended(file: PathBuf) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", fs::read_to_string(file).unwrap().trim()));
    stat.map_or(true, |stat| stat.contains(") Z "))
}

fn only_imported_tools_are_started() {
    let sandbox = fake("echo '\"ok\"'");
    script(&sandbox, "tools/rex-tool-other", "touch started");
    assert_eq!(sandbox.run(CALL, &[]).exits(0).json(), "ok");
    sandbox.run("import tools.ohter; 1", &[]).exits(2).says("did you mean `other`?");
    assert!(!sandbox.path("started").exists());
}

fn the_flag_wins_over_the_variable() {
    let sandbox = fake("echo '\"variable\"'");
    script(
        &sandbox,
        "rex-tool-fake",
        &format!("[ \"$1\" = manifest ] && echo '{}' || echo \"\\\"$REX_STORE\\\"\"", manifest()),
    );
    sandbox.write("main.rex", CALL);
    assert_eq!(
        sandbox.rex(&["--tool-dir", ".", "--store-path", "other", "run", "main.rex"]).exits(0).json(),
        "other"
    );
}

fn arguments_go_by_name() {
    let sandbox = fake("echo \"$@\" > argv; cat > stdin; echo '\"\"'");
    sandbox.run(CALL, &[]).exits(0);
    let seen = ["argv", "stdin"].map(|file| fs::read_to_string(sandbox.path(file)).unwrap());
    assert_eq!(seen, ["execute echo\n", "{\"text\":\"hi\"}"]);
}

fn bad_manifests() -> impl Iterator<Item = Trial> {
    let changed = |pointer: &str, value: Value| {
        let mut manifest = manifest();
        *manifest.pointer_mut(pointer).unwrap() = value;
        format!("echo '{manifest}'")
    };
    let result = |ty| changed("/typeBundle/values/echo/0/scheme/type/ret", ty);
    let echo = &manifest()["typeBundle"]["values"]["echo"][0];
    let cases = [
        ("version", changed("/protocolVersion", json!(2)), "protocol version 2"),
        ("module", changed("/module", json!("tools.other")), "declares the module \"tools.other\""),
        ("overload", changed("/typeBundle/values/echo", json!([echo, echo])), "in `echo`: there are 2 types"),
        ("names", changed("/typeBundle/values/echo/0/params", json!([])), "1 parameters and 0 names"),
        ("variable", result(json!({ "kind": "var", "name": "a" })), "type variable `a`"),
        ("unknown_type", result(json!({ "kind": "named", "name": "Lost" })), "no type `Lost`"),
        ("bare_list", result(builtin("List")), "no type `List` of 0 arguments"),
        (
            "default",
            changed("/defaults", json!([{ "type": builtin("u8"), "value": 300 }])),
            "the default of u8",
        ),
        ("prose", "echo hello".into(), "not the JSON of a manifest"),
        ("flood", "yes".into(), "printed more than 16777216 bytes"),
        ("failure", "echo no licence >&2; exit 4".into(), "no licence"),
    ];
    cases.into_iter().map(|(name, body, text)| {
        trial(format!("proxy::manifest_{name}"), move || {
            let sandbox = Sandbox::new();
            script(&sandbox, "tools/rex-tool-fake", &body);
            sandbox.run(CALL, &[]).exits(2).says("rex-tool-fake manifest").says(text);
        })
    })
}

fn bad_calls() -> impl Iterator<Item = Trial> {
    let cases = [
        ("ill_typed", "echo 5", "returned what is not a String: expected a string"),
        ("silent", "true", "returned what is not a String"),
        ("chatty", "echo '\"a\"'; echo done", "trailing characters"),
        ("binary", "printf '\\377'", "not UTF-8"),
        ("flood", "yes", "limits.max_output_bytes"),
        ("failure", "yes noise | head -100000 >&2; echo the cause >&2; exit 4", "the cause"),
        ("crash", "kill -9 $$", "SIGKILL"),
    ];
    cases.into_iter().map(|(name, body, text)| {
        trial(format!("proxy::call_{name}"), move || {
            let outcome = fake(body).run(CALL, &[]).exits(1).says("main.rex:1:25").says(text);
            assert!(outcome.stderr.len() < 20_000);
        })
    })
}

fn a_manifest_that_hangs_is_stopped() {
    let sandbox = Sandbox::new();
    script(&sandbox, "tools/rex-tool-fake", "sleep 600 & echo $! > child; wait");
    sandbox.run(CALL, &[]).exits(2).says("did not finish in 10.0 s");
    eventually("its child ends", || has_ended(sandbox.path("child")));
}

fn a_call_that_hangs_is_stopped() {
    let sandbox = fake("trap '' TERM; echo $$ > pid; sleep 600");
    sandbox
        .write("policy.json", r#"{ "schema_version": "rex.execution/v1", "limits": { "wall_time_ms": 1 } }"#);
    sandbox
        .run(CALL, &["--policy", "policy.json"])
        .exits(1)
        .says("did not finish")
        .says("limits.wall_time_ms");
    assert!(has_ended(sandbox.path("pid")));
}

fn calls_are_admitted_by_jobs() {
    let workflow = "import tools.fake as F; map F.echo [\"a\", \"b\", \"c\"]";
    let alone = fake("mkdir only && sleep 0.05 && rmdir only && echo '\"\"'");
    alone.run(workflow, &["--jobs", "1"]).exits(0);
    // Each waits for all three to have started.
    let together = fake("touch up-$$; until [ $(ls up-* | wc -l) = 3 ]; do sleep 0.01; done; echo '\"\"'");
    together.run(workflow, &["--jobs", "3"]).exits(0);
}

/// Says when it has started, and takes a moment to tidy up when it is asked to stop.
const TIDY: &str = "trap 'sleep 0.2; touch tidied; exit 1' TERM; echo $$ > pid; mv pid started; while :; do sleep 0.05; done";

fn a_failure_stops_the_other_calls() {
    let sandbox =
        fake(&format!("if grep -q fail; then until [ -e started ]; do sleep 0.01; done; exit 9; fi; {TIDY}"));
    sandbox
        .run("import tools.fake as F; (F.echo \"wait\", F.echo \"fail\")", &["--jobs", "2"])
        .exits(1)
        .says("status: 9");
    assert!(sandbox.path("tidied").exists());
}

fn a_short_call_is_let_finish() {
    let sandbox = fake("touch started; until [ -e signalled ]; do sleep 0.01; done; touch finished");
    let mut rex = start(&sandbox, CALL);
    eventually("the call starts", || sandbox.path("started").exists());
    kill_process(Pid::from_child(&rex), Signal::INT).unwrap();
    sandbox.write("signalled", "");
    assert_eq!(rex.wait().unwrap().code(), Some(130));
    assert!(sandbox.path("finished").exists());
}

pub fn start(sandbox: &Sandbox, source: &str) -> Child {
    sandbox.write("main.rex", source);
    sandbox
        .command(REX)
        .args(["run", "main.rex"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn signals_stop_the_tool() {
    // The second workflow never stops computing, which must not keep the signal from being answered.
    let busy = "import tools.fake as F; fn spin (n: i32) -> i32 = spin n; (F.echo \"hi\", spin 0)";
    for (source, signal, status) in
        [(CALL, Signal::INT, Some(130)), (busy, Signal::TERM, Some(143)), (CALL, Signal::KILL, None)]
    {
        let sandbox = fake(TIDY);
        let mut rex = start(&sandbox, source);
        eventually("the call starts", || sandbox.path("started").exists());
        kill_process(Pid::from_child(&rex), signal).unwrap();
        assert_eq!(rex.wait().unwrap().code(), status);
        assert!(status.is_none() || sandbox.path("tidied").exists());
        eventually("the tool ends", || has_ended(sandbox.path("started")));
    }
}
