//! `rex log --job`: what a job printed and used, however it ended.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Host, MIB, Marker, NATIVE_WATCHED, eventually, under};
use crate::support::Outcome;

pub fn trials() -> Vec<Trial> {
    let mut trials = under![["docker", "runc", "native", NATIVE_WATCHED]:
        a_log_is_whole_and_says_what_was_used,
        a_job_that_meets_a_limit_keeps_its_log,
        a_running_job_can_be_followed,
    ];
    trials.extend(under![["native"]:
        a_stopped_or_killed_run_keeps_its_logs,
        a_flood_keeps_its_head_and_its_end,
        no_cut_lets_a_secret_into_the_log,
        a_result_is_not_stored_again_as_a_log,
        gc_counts_and_trims_logs,
        a_job_is_found_by_its_id,
    ]);
    trials
}

impl Host {
    /// `rex run` of one step, `T.go`. `fields` are those besides `run`.
    pub(super) fn step_command(&self, result: &str, fields: &str, script: &str) -> Command {
        let tool = format!(
            "#!/usr/bin/env -S rex --rex-tool={}\nimport std.file (File);\n\
             pub step go (word: String, file: File) -> {result} = {{ {fields} run = \"\"\"{script}\"\"\" }};",
            self.image
        );
        self.sandbox.write("t.rex", tool);
        self.says(&["tools", "install", "--force", "t.rex"]);
        let workflow =
            r#"import std.file (*); import tools.t as T; T.go "it's" (write_text "in.txt" "input")"#;
        self.sandbox.write("main.rex", workflow);
        self.rex(&["run", "main.rex"])
    }

    pub(super) fn step(&self, result: &str, fields: &str, script: &str) -> Outcome {
        Outcome::of(&mut self.step_command(result, fields, script))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub(super) fn says(&self, arguments: &[&str]) -> String {
        Outcome::of(&mut self.rex(arguments)).exits(0).stdout
    }

    /// The first job of the latest run, ended or not.
    pub(super) fn last_job(&self) -> Value {
        let run: Value = serde_json::from_str(&self.says(&["log", "-n", "1", "--json"])).unwrap_or_default();
        if run["jobs"][0].is_null() { run["unfinished"][0].clone() } else { run["jobs"][0].clone() }
    }

    pub(super) fn last_id(&self) -> String {
        self.last_job()["id"].as_str().unwrap().into()
    }

    fn log(&self, options: &[&str]) -> String {
        self.says(&[&["log", "--job", &self.last_id()], options].concat())
    }

    /// Starts a step that prints `before`, sleeps until the marker's process is killed, and prints `after`.
    fn start_talker(&self) -> (Child, Marker) {
        let marker = Marker::new();
        let mut run = self.step_command("String", "", &format!("echo before >&2; {marker} || echo after"));
        let run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the job sleeps", || marker.is_running());
        eventually("its log has a line", || self.log(&["--stream", "stderr"]) == "before\n");
        (run, marker)
    }

    fn printed_bytes(&self) -> u64 {
        let files = std::fs::read_dir(self.sandbox.path("store/.rex/printed")).into_iter().flatten();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

fn a_log_is_whole_and_says_what_was_used(host: &Host) {
    let script = r#"seq 50000 >&2; printf '1%%\r2%%\r\n\033[2J\377' >&2; echo \{word}
        head -c 30M /dev/zero | tail -c 40M > big; for ((i = 0; i < 100000; i++)); do :; done; exit 3"#;
    let outcome = host.step("String", r#"memory = "300M","#, script).exits(3);
    let (job, id) = (host.last_job(), host.last_id());
    outcome.says(&format!("`rex log --job {id}`")).says(&format!("`rex shell {id}`"));
    let numbers: String = (1..=50000).map(|number| format!("{number}\n")).collect();
    let log = host.log(&[]);
    let streams = format!("--- standard error\n{numbers}1%\n2%\n\\u{{1b}}[2J\\xff");
    assert_has(
        &log,
        &["exit status 3", "echo \"it's\"", &streams, "--- standard output\nit's\n", " of 300.0 MiB"],
    );
    assert!(!log.contains(['\x1b', '\r']));

    let used = |name: &str| job["usage"][name].as_u64().unwrap();
    assert!((30 * MIB..100 * MIB).contains(&used("peak_memory_bytes")), "{job}");
    assert!((30 * MIB..40 * MIB).contains(&used("peak_disk_bytes")), "{job}");
    assert!(used("cpu_ms") >= 20 && job["started_ms"].as_u64() >= job["queued_ms"].as_u64(), "{job}");
    assert_has(&host.says(&["log"]), &[&format!("  {id}  failed  t.go"), "CPU time "]);
}

fn a_job_that_meets_a_limit_keeps_its_log(host: &Host) {
    let marker = Marker::new();
    let script = format!("echo so far; echo working >&2; echo half > part; {marker}");
    // On a busy host the container may not even start in the shorter times.
    let run_for = |seconds| host.step("File", &format!(r#"time = "{seconds}s","#), &script).exits(1);
    let outcome = [1, 5, 25].into_iter().map(run_for).find(|_| host.last_job()["left"].is_object()).unwrap();
    outcome.says("ran out of time").says("| working").says(&format!("rex shell {}", host.last_id()));
    assert_has(&host.log(&[]), &["--- standard error\nworking\n--- standard output\nso far\n"]);
    assert_eq!(host.says(&["shell", &host.last_id(), "--", "cat", "part"]), "half\n");

    let mut run = host.step_command("()", r#"memory = "32M","#, "echo with $REX_MEMORY_MB; tail /dev/zero");
    let outcome = Outcome::of(run.args(["--progress", "none"])).exits(1);
    outcome.says("ran out of memory").says(&format!("rex log --job {}", host.last_id()));
    let tries = [
        "try 1, standard error\nwith 32\n",
        "try 2, standard error\nwith 64\n",
        "try 3, standard error\nwith 128\n",
    ];
    assert_has(&host.log(&[]), &tries);
    let job = host.last_job();
    assert!(job["usage"]["peak_memory_bytes"].as_u64() > Some(64 * MIB), "{job}");
    assert!(job["tries"][0]["usage"].is_object() && job["granted"]["asked"]["memory"] == 32 * MIB, "{job}");
}

fn a_running_job_can_be_followed(host: &Host) {
    let (mut run, marker) = host.start_talker();
    assert_has(&host.says(&["log"]), &["running: 1 running", &format!("{}  running t.go", host.last_id())]);
    let mut follower =
        host.rex(&["log", "--job", &host.last_id(), "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut shown = BufReader::new(follower.stdout.take().unwrap());
    assert!(shown.by_ref().lines().any(|line| line.unwrap() == "before"));
    kill_process(marker.process().unwrap(), Signal::TERM).unwrap();
    let rest = std::io::read_to_string(shown).unwrap();
    assert_has(&rest, &["after\n", "--- ran ("]);
    assert!(!rest.contains("before") && follower.wait().unwrap().success() && run.wait().unwrap().success());
}

fn a_stopped_or_killed_run_keeps_its_logs(host: &Host) {
    for signal in [Signal::INT, Signal::KILL] {
        let (mut run, marker) = host.start_talker();
        let follower =
            host.rex(&["log", "--job", &host.last_id(), "-f"]).stdout(Stdio::piped()).spawn().unwrap();
        kill_process(Pid::from_child(&run), signal).unwrap();
        run.wait().unwrap();
        assert_has(
            &Outcome::from(follower.wait_with_output().unwrap()).exits(0).stdout,
            &["stopped", "\nbefore\n"],
        );
        assert_has(&host.log(&[]), &["outcome  stopped", "--- standard error\nbefore\n"]);
        eventually("the job ends", || !marker.is_running());
    }
    host.says(&["tools", "cleanup"]);
}

fn a_flood_keeps_its_head_and_its_end(host: &Host) {
    let policy = json!({ "schema_version": "rex.execution/v1", "limits": { "max_log_bytes": "1M" } });
    host.sandbox.write("config/rex/policies/t.json", policy.to_string());
    host.step("()", "", "echo first; yes 123456789 | head -c 50000000 || true; echo last").exits(0);
    let log = host.log(&["--stream", "stderr"]);
    assert!(log.starts_with("first\n123456789\n") && log.ends_with("123456789\nlast\n"));
    let kept = MIB + MIB / 4;
    assert_has(&log, &["[the log has passed 1.0 MiB", &format!("[{} bytes left out]", 50_000_011 - kept)]);
    assert!((kept..kept + MIB / 8).contains(&host.printed_bytes()));
}

fn no_cut_lets_a_secret_into_the_log(host: &Host) {
    host.sandbox.write(
        "config/rex/policies/t.json",
        json!({ "schema_version": "rex.execution/v1", "environment": { "allow": ["TOKEN"] } }).to_string(),
    );
    let script =
        r#"for fd in 1 2; do printf "<${TOKEN:0:4}" >&$fd; sleep 0.1; echo "${TOKEN:4}>" >&$fd; done"#;
    Outcome::of(host.step_command("File", "", script).env("TOKEN", "hunter2-xyzzy")).exits(0);
    assert_has(&host.log(&[]), &["--- standard error\n<<secret>>\n--- standard output\n<<secret>>\n"]);

    Outcome::of(host.step_command("()", "", "echo $TOKEN | tee copy; exit 1").env("TOKEN", "hunter2-xyzzy"))
        .exits(3);
    assert!(host.last_job()["left"].is_null());
    let found = Outcome::of(&mut host.sandbox.shell("grep -rle hunt -e xyzzy store/.rex"));
    assert_eq!((found.status, &*found.stdout), (Some(1), ""));
    let mut shell = host.rex(&["shell", &host.last_id(), "--", "sh", "-c", "ls; echo ${TOKEN-unset}"]);
    assert_eq!(Outcome::of(shell.env("TOKEN", "hunter2-xyzzy")).exits(0).stdout, "unset\n");
}

fn a_result_is_not_stored_again_as_a_log(host: &Host) {
    host.step("()", "", "true").exits(0);
    assert!(!host.sandbox.path("store/.rex/printed").exists());
    assert_has(&host.log(&[]), &["--- standard error: nothing\n--- standard output: nothing\n"]);
    host.step("File", "", "seq 500000; sleep 0.1").exits(0);
    assert!(host.log(&[]).ends_with("\n499999\n500000\n") && host.printed_bytes() < 70_000);
    host.step("File", "", "head -c 1M /dev/zero").exits(0);
    assert_has(&host.log(&[]), &["--- standard output: the job's result, of 1.0 MiB; `rex store cat "]);
}

fn gc_counts_and_trims_logs(host: &Host) {
    let script = "seq 100000 >&2; echo made";
    host.step("String", "", script).exits(0);
    host.step("String", "", script).exits(0).says("1 cached");
    assert_has(&host.log(&[]), &["outcome  cached", "made in  run ", "\n100000\n"]);
    host.step("()", "", "seq 200000; head -c 2M /dev/urandom > left; exit 1").exits(3);
    let failed = host.last_id();
    assert_has(&host.says(&["store", "gc", "--max-size", "1G"]), &["(0 B), leaving 3.8 MiB"]);

    // What jobs printed goes before any cached job, whose own record then serves as its log.
    assert_has(
        &host.says(&["store", "gc", "--max-size", "2200K"]),
        &["0 cached jobs", "1.8 MiB of that is what jobs printed"],
    );
    assert_has(&host.log(&[]), &["--- standard error: no longer stored, but for its end\n", "\n200000\n"]);
    host.step("String", "", script).exits(0).says("1 cached");
    assert_has(&host.log(&[]), &["\n100000\n--- standard output\nmade\n"]);
    host.says(&["store", "gc", "--older-than", "0"]);
    assert_eq!(Outcome::of(&mut host.sandbox.shell("find store -type f -size +1k")).stdout, "");
    Outcome::of(&mut host.rex(&["shell", &failed])).exits(1).says("no logged job's ID starts with");
}

fn a_job_is_found_by_its_id(host: &Host) {
    // Of 17 IDs, two begin with the same digit.
    let scripts: Vec<_> = (0..17).map(|number| format!("echo {number}")).collect();
    Outcome::of(&mut super::runs::scripts(host, &scripts, "4")).exits(0);
    let run: Value = serde_json::from_str(&host.says(&["log", "--json"])).unwrap();
    let ids: Vec<_> = run["jobs"].as_array().unwrap().iter().map(|job| job["id"].as_str().unwrap()).collect();
    let shared =
        ids.iter().map(|id| &id[..1]).find(|digit| ids.iter().filter(|id| id.starts_with(digit)).count() > 1);
    Outcome::of(&mut host.rex(&["log", "--job", shared.unwrap()]))
        .exits(1)
        .says(" jobs start with ")
        .says("shell.prints");

    let run_id = run["id"].as_str().unwrap();
    let job: Value =
        serde_json::from_str(&host.says(&["log", run_id, "--job", &ids[3][..7], "--json"])).unwrap();
    assert_eq!(format!("echo {}", job["stdout"].as_str().unwrap().trim()), job["label"]);
    Outcome::of(&mut host.rex(&["log", "1999", "--job", ids[3]])).exits(1).says("no logged job");
    for wrong in [&["log", "--job", "../x"][..], &["log", "--job", ""], &["log", "--follow"], &["shell"]] {
        Outcome::of(&mut host.rex(wrong)).exits(2);
    }
}
