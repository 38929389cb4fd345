//! Whole workflows: many jobs at once, their scheduling, their interruption, and the air gap.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use rustix::process::Signal;
use serde_json::json;

use super::lifecycle::end;
use super::{Host, Marker, eventually, under, under_all};
use crate::cache::shell_tool;
use crate::support::{Outcome, REX, images, pdf, repository, tools};

pub fn trials() -> Vec<Trial> {
    let mut trials = under_all![
        a_signal_ends_running_and_queued_jobs_of_outside_tools,
        a_signal_at_any_moment_leaves_nothing,
        jobs_of_outside_tools_stop_when_the_host_is_killed,
        jobs_bounds_outside_tools_too,
    ];
    trials.extend(under![["native"]: two_thousand_calls_leak_nothing]);
    let air_gap = under![["native"]: the_demo_runs_across_an_air_gap];
    // Only root can make a network namespace without a user namespace.
    trials.extend(images::ignored_unless(|| rustix::process::geteuid().is_root(), air_gap));
    trials
}

/// Runs each script through an outside tool, all independently.
pub(super) fn scripts(host: &Host, scripts: &[String], jobs: &str) -> Command {
    let _ = symlink(std::env::current_exe().unwrap(), host.sandbox.path("tools").join(shell_tool::NAME));
    let source =
        format!("import tools.shell as S;\nmap (\\script -> S.prints script None) {}", json!(scripts));
    host.sandbox.write("main.rex", source);
    let mut run = host.rex(&["run", "main.rex", "--jobs", jobs, "--no-cache"]);
    run.stdout(Stdio::piped()).stderr(Stdio::piped());
    run
}

/// `count` calls of a bundled tool, no two alike, each of which gives 3.
fn calls(host: &Host, count: usize) -> Vec<String> {
    tools::link(&host.sandbox, "qpdf");
    host.sandbox.write("three.pdf", pdf::with_pages(&["a", "b", "c"]));
    let passwords: Vec<_> = (0..count).map(|number| format!("unused {number}")).collect();
    host.sandbox.write("inputs.json", json!({ "passwords": passwords }).to_string());
    let source = "import std.artifacts (Pdf); import tools.qpdf as Q;
        fn main (pdf: Pdf) -> (passwords: List String) -> List u64 =
            map (\\password -> unwrap (Q.show_npages pdf (Some password))) passwords;";
    host.sandbox.write("main.rex", source);
    "run main.rex --inputs inputs.json --input pdf=@three.pdf --no-cache --progress none"
        .split(' ')
        .map(String::from)
        .collect()
}

fn a_signal_ends_running_and_queued_jobs_of_outside_tools(host: &Host) {
    let markers = [(); 4].map(|()| Marker::new());
    let running = || markers.iter().filter(|marker| marker.is_running()).count();
    let child = scripts(host, &markers.each_ref().map(Marker::to_string), "2").spawn().unwrap();
    eventually("two jobs run", || running() == 2);
    end(child, Signal::INT).exits(130);
    assert_eq!(running(), 0);
    host.assert_nothing_is_left();
}

/// The moments fall while containers are being created, started, used and removed.
fn a_signal_at_any_moment_leaves_nothing(host: &Host) {
    let arguments = calls(host, 500);
    for pause in [0, 7, 20, 45, 130, 310, 520] {
        let child =
            host.rex(&[]).args(&arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the run reaches its jobs", || host.runs() == 1);
        std::thread::sleep(std::time::Duration::from_millis(pause));
        assert_eq!(end(child, Signal::TERM).exits(143).stdout, "");
        host.assert_nothing_is_left();
    }
}

fn jobs_of_outside_tools_stop_when_the_host_is_killed(host: &Host) {
    let marker = Marker::new();
    let child = scripts(host, &[marker.to_string()], "1").spawn().unwrap();
    eventually("the job runs", || marker.is_running());
    end(child, Signal::KILL);
    eventually("the job stops by itself", || !marker.is_running());
    Outcome::of(&mut host.rex(&["tools", "cleanup"])).exits(0);
    // The host's lease goes with the next writer.
    eventually("the lease is swept", || {
        host.import("main.rex");
        fs::read_dir(host.sandbox.path("store/.rex/tmp")).map_or(0, Iterator::count) == 0
    });
}

fn jobs_bounds_outside_tools_too(host: &Host) {
    let timed: Vec<_> = (0..4).map(|job| format!("date +%s%N; sleep 0.3; date +%s%N # {job}")).collect();
    let printed: Vec<serde_json::Value> =
        serde_json::from_value(Outcome::of(&mut scripts(host, &timed, "1")).exits(0).json()).unwrap();
    let text = |value: &serde_json::Value| value.as_str().or(value["Ok"].as_str()).unwrap().to_owned();
    let mut spans: Vec<Vec<u128>> =
        printed.iter().map(|value| text(value).lines().map(|time| time.parse().unwrap()).collect()).collect();
    spans.sort();
    assert!(spans.len() == 4 && spans.concat().is_sorted(), "{spans:?}");
}

fn two_thousand_calls_leak_nothing(host: &Host) {
    // A descriptor leaked by one call in ten would pass the limit.
    let mut run = host.sandbox.command("sh");
    run.args(["-c", r#"ulimit -n 160; exec "$@""#, "sh", REX]).args(calls(host, 2000)).args(["--jobs", "4"]);
    let mut child =
        run.env("REX_PROVIDER", host.provider).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (status, mut peak_kib, mut peak_threads) = (format!("/proc/{}/status", child.id()), 0, 0);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(&status).unwrap();
        let field = |name| {
            status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
        };
        peak_kib = peak_kib.max(field("VmHWM:").unwrap_or(0));
        peak_threads = peak_threads.max(field("Threads:").unwrap_or(0));
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    assert_eq!(Outcome::from(child.wait_with_output().unwrap()).exits(0).json(), json!(vec![3; 2000]));
    assert!(
        (1..100 * 1024).contains(&peak_kib) && peak_threads < 64,
        "{peak_kib} KiB, {peak_threads} threads"
    );
}

/// The other host has the binary, one file of images, and no network or daemon.
fn the_demo_runs_across_an_air_gap(host: &Host) {
    const TOOLS: [&str; 3] = ["graphviz", "poppler", "qpdf"];
    TOOLS.iter().for_each(|tool| drop(images::built(&[tool, "--provider", host.provider])));
    Outcome::of(host.rex(&["image", "export", "images.tar"]).args(TOOLS)).exits(0);
    fs::create_dir(host.sandbox.path("bin")).unwrap();
    fs::copy(REX, host.sandbox.path("bin/rex")).unwrap();
    fs::copy(repository("examples/diagram-book.rex"), host.sandbox.path("demo.rex")).unwrap();
    let script = r#"
        [ "$(tail -n +2 /proc/self/net/route)" = "" ]
        PATH=$HOME/bin
        rex image import images.tar
        rex setup graphviz poppler qpdf
        rex run demo.rex --out out"#;
    let mut gapped = host.sandbox.command("unshare");
    gapped.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", host.sandbox.path(""));
    Outcome::of(gapped.args(["--net", "sh", "-ec", script])).exits(0).says("loading qpdf into native");
    let files = Outcome::of(host.sandbox.command("find").args(["out", "-name", "*.png"])).exits(0).stdout;
    assert!(files.lines().count() > 1, "{files}");
    files
        .lines()
        .for_each(|file| assert!(fs::read(host.sandbox.path(file)).unwrap().starts_with(b"\x89PNG")));
}
