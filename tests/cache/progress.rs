//! What a run shows while it works, and `--keep-going`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};

use super::{Lab, json_lines};
use crate::support::{REX, suite, terminal};

pub fn trials() -> Vec<Trial> {
    suite!("cache::progress":
        a_line_for_each_job,
        json_lines_follow_each_job,
        a_terminal_gets_a_live_line,
        a_failure_shows_the_end_of_its_stderr,
        a_failure_names_the_file_that_it_is_about,
        siblings_are_told_apart,
        ctrl_c_reports_only_the_jobs_that_it_stopped,
        a_long_import_shows_progress_and_can_be_stopped,
        keep_going_finishes_independent_work,
    )
}

const TWO_JOBS: &str = "let known = unwrap Q.version in\nS.prints \"sleep 0.5\" (Some known.version)";

fn a_line_for_each_job() {
    let lab = Lab::new();
    lab.workflow(TWO_JOBS);
    lab.go(&[]).exits(0).says("ran     qpdf.version at main.rex:2:20 (").says(": 2 ran\n");
    let stderr = lab.go(&[]).exits(0).stderr;
    assert!(
        stderr.starts_with(
            "cached  qpdf.version at main.rex:2:20\ncached  shell.prints at main.rex:3:1\n2 jobs in "
        ),
        "{stderr}"
    );
    assert_eq!(lab.go(&["--progress", "none", "--no-cache"]).exits(0).stderr, "");
    lab.go(&["--progress", "loud"]).exits(2).says("plain");

    let mut closed = lab.run_command(&[]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    drop(closed.stderr.take());
    assert!(closed.wait().unwrap().success());
}

fn json_lines_follow_each_job() {
    let lab = Lab::new();
    lab.workflow(TWO_JOBS);
    let outline = || {
        let events = json_lines(&lab.go(&["--progress", "json"]).exits(0).stderr);
        assert_eq!(events[0]["run"], lab.runs()[0]["id"]);
        let words = |event: &serde_json::Value| {
            let fields = ["event", "job", "function", "outcome", "status"].map(|key| event[key].to_string());
            fields.join(" ").replace(" null", "").replace('"', "")
        };
        events.iter().map(words).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        outline(),
        "run_started, queued 1 version, started 1, finished 1 version ran, \
         queued 2 prints, started 2, finished 2 prints ran, run_finished succeeded"
    );
    assert_eq!(
        outline(),
        "run_started, finished 1 version cached, finished 2 prints cached, run_finished succeeded"
    );
}

fn a_terminal_gets_a_live_line() {
    let lab = Lab::new();
    lab.workflow(r#"(S.prints "printf 'one\\n5%%\\r6%%\\a\\r'; sleep 1" None, S.prints "echo oh no >&2; exit 1" None)"#);
    let (mut screen, terminal) = terminal::open(24, 100);
    let mut run = lab
        .run_command(&["--jobs", "2"])
        .env("TERM", "xterm")
        .stdout(Stdio::null())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // A terminal with no other end gives an error in place of the end of the file.
    screen.read_to_end(&mut shown).unwrap_err();
    assert!(run.wait().unwrap().success());

    let shown = String::from_utf8(shown).unwrap();
    for part in [
        "00:00:0",
        "1 running, 0 queued, 0 done, 0 cached, ",
        "failed  shell.prints at main.rex:2:",
        "| oh no",
        "s  shell.prints | 6%\\u{7}",
    ] {
        assert!(shown.contains(part), "{part:?} is not in {shown:?}");
    }
    let last = shown.rsplit("\x1b[2K").next().unwrap();
    assert!(
        last.starts_with("2 jobs in ")
            && last.contains(": 1 ran, 1 failed\r\nthe result holds 1 Err, at ")
            && !shown.contains("ran     "),
        "{shown:?}"
    );
}

fn a_failure_shows_the_end_of_its_stderr() {
    let lab = Lab::new();
    lab.workflow(r#"is_ok (S.prints "seq 1000 >&2; printf '\\033[2J' >&2; exit 7" None)"#);
    let stderr = lab
        .go(&[])
        .exits(0)
        .says("failed  shell.prints at main.rex:2:8 (")
        .says("): exit status 7\n        | 992\n")
        .stderr;
    assert!(stderr.contains("| 1000\n        | \\u{1b}[2J\n") && !stderr.contains('\x1b'), "{stderr}");
}

fn a_failure_names_the_file_that_it_is_about() {
    let lab = Lab::new();
    lab.write("in/good.txt", "good");
    lab.write("in/bad.txt", "bad");
    lab.workflow(
        r#"fn check (file: Hash) -> Bool = is_ok (S.file "grep GOOD $1 > $0" [unwrap (S.file "tr a-z A-Z < $1 > $0" [file])]);
fn main (files: List Hash) -> (List Bool, Bool) = (map check files, is_ok (S.file "cat $1 $2 > $0" files));"#,
    );
    let outcome = lab
        .go(&["--input", "files=@in/bad.txt", "--input", "files=@in/good.txt"])
        .exits(0)
        .says(" on in/bad.txt and others (");
    outcome.says("failed  shell.file at main.rex:2:40 on in/bad.txt (");
}

fn siblings_are_told_apart() {
    let lab = Lab::new();
    for name in ["ref", "a", "b"] {
        lab.write(name, name);
    }
    lab.workflow(
        r#"fn align (ref: Hash) -> (reads: Hash) -> Hash = unwrap (S.file "cat $1 $2 > $0" [ref, reads]);
fn cut (file: Hash) -> List Hash = map (\n -> unwrap (S.file "head -c \{n} $1 > $0" [file])) [1, 2];
fn main (ref: Hash) -> (all: List Hash) -> (List (List Hash), List Bool) =
    (map (\reads -> cut (align ref reads)) all, map (\text -> is_ok (S.file "cp $1 $0" [put_string text])) ["x", "y"]);"#,
    );
    // The cache answers the second run's first job before any sibling is known.
    for _ in 0..2 {
        lab.go(&["--input", "ref=@ref", "--input", "all=@a", "--input", "all=@b"]).exits(0);
        let name =
            |job: &serde_json::Value| format!("{} on {}", job["label"], job["subject"]).replace('"', "");
        let mut names: Vec<_> = lab.jobs().iter().map(name).collect();
        names.sort();
        let cuts = [
            "head -c 1 $1 > $0 on a",
            "head -c 1 $1 > $0 on b",
            "head -c 2 $1 > $0 on a",
            "head -c 2 $1 > $0 on b",
        ];
        assert_eq!(names, [&["#1 on null", "#2 on null"][..], &cuts, &["null on a", "null on b"]].concat());
    }
}

fn ctrl_c_reports_only_the_jobs_that_it_stopped() {
    let lab = Lab::new();
    lab.workflow(r#"map (\n -> S.prints ("sleep 60" + n) None) ["1", "2", "3", "4", "5", "6"]"#);
    let run = lab.start(&["--jobs", "2", "--keep-going"], 2);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    let jobs = lab.jobs();
    assert!(jobs.len() <= 2 && jobs.iter().all(|job| job["outcome"] == "stopped"), "{jobs:?}");
}

fn a_long_import_shows_progress_and_can_be_stopped() {
    let lab = Lab::new();
    let mut command = lab.command(REX);
    command.args(["store", "import", "/dev/stdin"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut import = command.spawn().unwrap();
    let mut input = import.stdin.take().unwrap();
    input.write_all(&[0; 3 << 20]).unwrap();
    let mut lines = BufReader::new(import.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "importing /dev/stdin: 0 files, 3.0 MiB"));

    kill_process(Pid::from_child(&import), Signal::INT).unwrap();
    while input.write_all(&[0; 4096]).is_ok() {}
    assert_eq!(import.wait().unwrap().code(), Some(130));
    let folders = std::fs::read_dir(lab.path("store/.rex/tmp")).unwrap();
    assert_eq!(folders.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap()).count(), 0);
}

fn keep_going_finishes_independent_work() {
    let lab = Lab::new();
    lab.policy(r#""limits": {"max_output_bytes": 4096}"#);
    lab.workflow(
        r#"let slow = unwrap (S.file "sleep 1; echo 1 > $0" []) in (
S.prints "yes" None,
S.file "cp $1 $0" [unwrap (S.file "exit 9" [])],
unwrap (list_get 5 [slow]),
S.file "cat $1 $1 > $0" [slow])"#,
    );
    let outcome = lab.go(&["--keep-going"]).exits(1).says("(output_limit)").says("error: 3 failures");
    for place in ["--> main.rex:3:1", "--> main.rex:4:20", "--> main.rex:5:1"] {
        assert!(outcome.stderr.contains(place), "{place} is not in {}", outcome.stderr);
    }
    assert_eq!((&*outcome.stdout, lab.tally()), ("", [2, 0, 2]));

    // Without it, the first failure ends the run.
    lab.workflow(r#"(S.prints "sleep 600" None, S.prints "sleep 1; yes" None)"#);
    lab.go(&["--jobs", "2"]).exits(1).says("(output_limit)");
    assert_eq!(lab.runs()[0]["status"], "failed");
}
