//! Many calls at once, and calls beside evaluation.

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};

use super::proxy::{fake, start};
use crate::support::{Outcome, REX, Sandbox, eventually, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["driver": pending_calls_take_little_memory, evaluation_does_not_stall_calls, a_failed_call_shows_its_place];
    trials.extend(images::needed(suite!["driver": a_failure_removes_running_containers]));
    trials
}

fn pending_calls_take_little_memory() {
    // No call is answered. The last one, to another module, shows that all have been made.
    let sandbox = fake("sleep 600");
    let workflow = "import tools.fake as F; import std.list (range); import std.storage (put_string);
        (map (\\n -> F.echo (show n)) (range 0 100000), put_string \"made\")";
    let mut rex = start(&sandbox, workflow);
    eventually("the last call is made", || sandbox.path(format!("store/{}", blake3::hash(b"made"))).exists());
    let status = std::fs::read_to_string(format!("/proc/{}/status", rex.id())).unwrap();
    let open = std::fs::read_dir(format!("/proc/{}/fd", rex.id())).unwrap().count();
    kill_process(Pid::from_child(&rex), Signal::TERM).unwrap();
    assert_eq!(rex.wait().unwrap().code(), Some(143));
    let peak: u64 =
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak < 150 << 10 && open < 1000, "{peak} KiB, {open} descriptors");
}

fn evaluation_does_not_stall_calls() {
    // More calls than there are lanes, and then an evaluation that never gives the driver another turn.
    let sandbox = fake("echo >> calls; echo '\"\"'");
    let workflow = "import tools.fake as F; import std.list (range); fn spin (n: i32) -> i32 = spin n;
        (map (\\n -> F.echo (show n)) (range 0 100), spin 0)";
    let mut rex = start(&sandbox, workflow);
    eventually("the hundredth call is made", || {
        std::fs::read(sandbox.path("calls")).is_ok_and(|lines| lines.len() == 100)
    });
    rex.kill().unwrap();
    rex.wait().unwrap();
}

fn a_failed_call_shows_its_place() {
    let workflow = "import std.storage (*);\nget_string (put_bytes [255])";
    Sandbox::new()
        .run(workflow, &[])
        .exits(1)
        .says("`std.storage.get_string`")
        .says("main.rex:2:1")
        .says("help: save the file");
}

fn a_failure_removes_running_containers() {
    let sandbox = fake("sleep 1; exit 9");
    let waiter = "import std.job (*); pub fn wait() -> Result String ToolError = run_for_text \"sleep\" [Arg \"600\"];";
    sandbox.write("waiter.rex", waiter);
    sandbox.rex(&["tools", "install", "waiter.rex"]).exits(0);
    sandbox.write("main.rex", "import tools.fake as F; import tools.waiter as W; (W.wait, F.echo \"\")");
    let mut rex = sandbox.command(REX);
    rex.env("REX_TOOL_WAITER_IMAGE", images::image("qpdf")).args(["run", "main.rex", "--jobs", "2"]);
    Outcome::of(&mut rex).exits(1).says("status: 9");
    // A run keeps a folder here until the engine has confirmed each removal.
    assert_eq!(std::fs::read_dir(sandbox.path("store/.rex/containers")).unwrap().count(), 0);
}
