//! What runs again, and what does not.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};

use super::{Lab, hash_of, shell_tool};
use crate::support::{eventually, images, pdf, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!("cache::reuse":
        edits_and_other_workflows_rerun_nothing,
        no_cache_reruns_and_replaces,
        one_changed_input_of_100_reruns_its_own_jobs,
        another_image_reruns,
        identical_jobs_in_flight_run_once,
        identical_jobs_of_eight_processes_run_once,
        a_lost_or_damaged_output_reruns,
        a_damaged_record_reruns,
        failures_are_never_kept,
        an_interrupted_run_resumes,
        an_interrupted_run_says_how_to_go_on,
        runs_killed_at_random_moments_still_add_up,
        secrets_are_in_the_key_and_nowhere_else,
        gc_keeps_whole_jobs_or_none,
    );
    trials.extend(images::needed_with("docker", suite!("cache::reuse": the_public_job_boundary_is_cached)));
    let both = images::needed_with("runc", suite!("cache::reuse": providers_share_the_cache));
    trials.extend(images::needed_with("docker", both));
    trials
}

fn edits_and_other_workflows_rerun_nothing() {
    let lab = Lab::new();
    lab.workflow(r#"S.prints "FRESH" None"#);
    let first = lab.go(&[]).exits(0).stdout;
    lab.workflow("// A comment.\nfn job (script: String) -> String = unwrap (S.prints script None);\nlet kept: Result String u8 = Ok (job \"FRESH\") in kept");
    lab.policy(r#""limits": {"wall_time_ms": 123456}"#);
    assert_eq!(lab.go(&[]).exits(0).stdout, first);
    assert_eq!(lab.tally(), [0, 1, 0]);

    fs::rename(lab.path("main.rex"), lab.path("other.rex")).unwrap();
    let mut other = lab.command(crate::support::REX);
    other.envs(lab.variables.clone()).args(["run", "other.rex"]);
    assert_eq!(crate::support::Outcome::of(&mut other).exits(0).stdout, first);
}

fn no_cache_reruns_and_replaces() {
    let lab = Lab::new();
    lab.workflow(r#"(S.prints "FRESH" None, Q.version)"#);
    let first = lab.go(&[]).exits(0).stdout;
    let second = lab.go(&["--no-cache"]).exits(0).stdout;
    assert_ne!(first, second);
    assert_eq!(lab.reasons(), ["--no-cache was given"; 2]);
    assert_eq!(lab.go(&[]).exits(0).stdout, second);
}

fn one_changed_input_of_100_reruns_its_own_jobs() {
    let lab = Lab::new();
    for index in 0..100 {
        lab.write(format!("in/{index:03}.pdf"), pdf::with_pages(&[&index.to_string()]));
    }
    lab.workflow(
        "fn pages (entry: Entry) -> u64 =
            let copy = unwrap (Q.transform (Pdf { content = entry.hash }) None [Q.DeterministicId])
            in unwrap (Q.show_npages copy.pdf None);
        fn main (folder: Hash) -> u64 = sum (map pages (dict_values (get_tree folder)));",
    );
    assert_eq!(lab.go(&["--input", "folder=@in"]).exits(0).json(), 100);
    assert_eq!(lab.tally(), [200, 0, 0]);

    let (old, new) = (pdf::with_pages(&["57"]), pdf::with_pages(&["two", "pages"]));
    lab.write("in/057.pdf", &new);
    assert_eq!(lab.go(&["--input", "folder=@in"]).exits(0).json(), 101);
    assert_eq!(lab.tally(), [2, 198, 0]);
    assert!(lab.jobs().iter().all(|job| (job["outcome"] == "ran") == (job["subject"] == "in/057.pdf")));
    assert_eq!(
        lab.reasons()[0],
        format!("input 0.pdf changed from {:.12} to {:.12}", hash_of(old), hash_of(new))
    );
}

fn another_image_reruns() {
    let mut lab = Lab::new();
    lab.workflow(r#"S.prints "FRESH" None"#);
    let first = lab.go(&[]).exits(0).stdout;
    let provider = crate::support::tools::quickest_provider(&["qpdf", "poppler"]);
    lab.set(shell_tool::IMAGE_VARIABLE, images::built(&["poppler", "--provider", &provider]));
    assert_ne!(lab.go(&[]).exits(0).stdout, first);
    assert_eq!(lab.reasons(), ["the image changed"]);
    lab.set(shell_tool::IMAGE_VARIABLE, images::built(&["qpdf", "--provider", &provider]));
    assert_eq!(lab.go(&[]).exits(0).stdout, first);
}

fn providers_share_the_cache() {
    let lab = Lab::new();
    for provider in ["docker", "runc"] {
        images::built(&["qpdf", "--provider", provider]);
    }
    lab.workflow(r#"S.prints "FRESH" None"#);
    assert_eq!(
        lab.go(&["--provider", "runc"]).exits(0).stdout,
        lab.go(&["--provider", "docker"]).exits(0).stdout
    );
    lab.go(&["--provider", "native"]).exits(0);
    assert_eq!(lab.tally(), [0, 1, 0]);
}

fn the_public_job_boundary_is_cached() {
    let lab = Lab::new();
    images::built(&["qpdf", "--provider", "docker"]);
    lab.workflow(r#"S.direct "FRESH""#);
    assert!(lab.go(&["--dry-run"]).exits(0).stdout.contains("shell.direct at main.rex:2:1"));
    let first = lab.go(&[]).exits(0).stdout;
    assert_eq!(lab.tally(), [1, 0, 0]);
    assert_eq!(lab.go(&[]).exits(0).stdout, first);
}

fn identical_jobs_in_flight_run_once() {
    let lab = Lab::new();
    lab.workflow(r#"map (\script -> S.prints script None) (list_repeat 4 "sleep 0.3; FRESH")"#);
    let results = lab.go(&["--jobs", "4"]).exits(0).json();
    assert!(results.as_array().unwrap().iter().all(|result| *result == results[0]), "{results}");
    assert_eq!(lab.tally(), [1, 3, 0]);

    // In one process they share a failure too, and with no help from the cache.
    lab.workflow(
        r#"map (\pdf -> Q.show_npages pdf None) (list_repeat 4 (Pdf { content = put_string "no PDF" }))"#,
    );
    let events = lab.go(&["--no-cache", "--progress", "json"]).exits(0).stderr;
    assert_eq!((events.matches(r#""event":"started""#).count(), lab.tally()), (1, [0, 0, 4]));
}

fn identical_jobs_of_eight_processes_run_once() {
    let lab = Lab::new();
    lab.workflow(r#"map (\script -> S.prints script None) ["sleep 0.3; FRESH", "FRESH", "FRESH # another"]"#);
    let results = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| lab.go(&[]).exits(0).stdout)).map(|run| run.join().unwrap())
    });
    assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    assert_eq!(lab.runs().len(), 8);
    lab.store(&["verify"]).exits(0);
}

const NESTED: &str = r#"unwrap (S.folder "mkdir $0/sub; echo deep > $0/sub/file; FRESH > $0/id" [])"#;

fn a_lost_or_damaged_output_reruns() {
    let lab = Lab::new();
    lab.workflow(NESTED);
    let (mut last, deep) = (lab.go(&[]).exits(0).stdout, hash_of("deep\n"));
    let harms: [&dyn Fn(); 2] = [&|| fs::remove_file(lab.object(&deep)).unwrap(), &|| lab.damage(&deep)];
    for harm in harms {
        harm();
        let again = lab.go(&[]).exits(0).stdout;
        assert_ne!(again, last);
        assert_eq!(lab.reasons(), ["an output of its last run is gone or damaged"]);
        lab.store(&["verify"]).exits(0);
        last = again;
    }
    assert_eq!(lab.go(&[]).exits(0).stdout, last);
}

fn a_damaged_record_reruns() {
    let lab = Lab::new();
    lab.workflow(r#"S.prints "echo $((6 * 7))th" None"#);
    let first = lab.go(&[]).exits(0).stdout;
    let record = fs::read_dir(lab.path("store/.rex/calls")).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read_to_string(&record).unwrap();
    for damaged in [&whole.replace("42th", "43th"), &whole[..80], ""] {
        fs::write(&record, damaged).unwrap();
        assert_eq!(lab.go(&[]).exits(0).stdout, first);
        assert_eq!(lab.reasons(), ["its result is no longer in the cache"]);
    }
}

fn failures_are_never_kept() {
    for (call, policy, status, error) in [
        (r#"S.prints "exit 4" None"#, "{}", 3, "exit status 4"),
        (r#"S.prints "kill -KILL $$" None"#, "{}", 3, "ended by signal 9"),
        (r#"S.prints "sleep 60" None"#, r#"{"wall_time_ms": 500}"#, 1, "(timeout)"),
        (r#"S.prints "tail /dev/zero" None"#, "{}", 1, "(resource_limit)"),
        (r#"S.prints "yes" None"#, r#"{"max_output_bytes": 4096}"#, 1, "(output_limit)"),
        (r#"Q.show_npages (Pdf { content = put_string "no PDF" }) None"#, "{}", 3, "exit status 2"),
    ] {
        let lab = Lab::new();
        lab.policy(&format!(
            r#""limits": {policy}, "resources": {{"memory_bytes": 67108864, "scratch_bytes": 1048576}}"#
        ));
        lab.workflow(call);
        lab.go(&[]).exits(status).says(error);
        assert!(lab.go(&["--dry-run"]).exits(0).stdout.contains("it failed last time"), "{call}");
    }

    // The program exits 0, but the tool finds that its output is missing.
    let lab = Lab::new();
    lab.workflow(r#"S.file "true" []"#);
    for _ in 0..2 {
        lab.go(&[]).exits(3);
        assert_eq!(lab.tally(), [1, 0, 0]);
    }
}

fn an_interrupted_run_says_how_to_go_on() {
    let lab = Lab::new();
    lab.workflow(r#"[S.file "FRESH > $0" [], S.file "sleep 600" []]"#);
    let mut run = lab.run_command(&[]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("ran ")));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert!(lines.last().unwrap().starts_with("interrupted: the jobs that finished are cached"));
    run.wait().unwrap();
}

fn an_interrupted_run_resumes() {
    for signal in [Signal::INT, Signal::KILL] {
        let lab = Lab::new();
        let chain = |delay| format!(r#"S.file "sleep {delay}; cp $1 $0" [unwrap (S.file "FRESH > $0" [])]"#);
        lab.workflow(&chain(600));
        let mut run = lab.start(&[], 2);
        assert_eq!(lab.runs()[0]["status"], "running");
        kill_process(Pid::from_child(&run), signal).unwrap();
        run.wait().unwrap();
        // A process that a killed rex was just starting has a copy of its locks, until it reaches `exec`.
        eventually("the run is over", || signal != Signal::KILL || lab.runs()[0]["status"] != "running");
        assert_eq!(lab.runs()[0]["status"], "interrupted");
        let first = lab.jobs()[0]["outputs"][0]["hash"].clone();

        // The dead run's claim on the second job holds nobody up.
        lab.policy(r#""limits": {"wall_time_ms": 500}"#);
        lab.go(&[]).exits(1).says("(timeout)");
        assert_eq!(lab.tally(), [0, 1, 1]);
        fs::remove_dir_all(lab.path("config")).unwrap();
        lab.workflow(&chain(0));
        assert_eq!(lab.go(&[]).exits(0).json()["Ok"], first);
    }
}

fn runs_killed_at_random_moments_still_add_up() {
    let lab = Lab::new();
    lab.workflow(
        r#"fn more (last: Hash) -> (word: String) -> Hash = unwrap (S.file ("cat $1 > $0; echo " + word + " >> $0") [last]);
        get_string (foldl more (put_string "") (string_split " " "a b c d e f g h"))"#,
    );
    // A last job that never ends keeps every run alive until it is killed.
    let whole = fs::read_to_string(lab.path("main.rex")).unwrap();
    lab.write("main.rex", whole.replace("g h", "g h;sleep\\t600;:"));
    for round in 0..6_u8 {
        let mut run = lab.start(&[], 1);
        thread::sleep(Duration::from_millis(blake3::hash(&[round]).as_bytes()[0].into()) / 2);
        run.kill().unwrap();
        run.wait().unwrap();
        lab.store(&["verify"]).exits(0);
    }
    lab.write("main.rex", whole);
    assert_eq!(lab.go(&[]).exits(0).json(), "a\nb\nc\nd\ne\nf\ng\nh\n");
    let jobs = lab.runs().into_iter().flat_map(|run| run["jobs"].as_array().unwrap().clone());
    let ran: Vec<_> = jobs.filter(|job| job["outcome"] == "ran").map(|job| job["key"].to_string()).collect();
    assert_eq!(ran.iter().collect::<HashSet<_>>().len(), ran.len(), "a job that had ended ran again");
}

fn secrets_are_in_the_key_and_nowhere_else() {
    let mut lab = Lab::new();
    lab.policy(r#""environment": {"allow": ["TOKEN"]}"#);
    lab.set("TOKEN", "token-one");
    lab.workflow(
        r#"fn main (password: String) -> (String, Bool, Bool) = (
            unwrap (S.prints "echo $0 $TOKEN $0; printf '\\377' >&2; FRESH" (Some password)),
            is_ok (S.prints "echo refused $0 and $TOKEN >&2; exit 1" (Some password)),
            is_ok (Q.show_npages (Pdf { content = put_string "no PDF" }) (Some password)));"#,
    );
    let first = lab.go(&["--input", "password=pass-one"]).exits(0).says("| refused <secret> and <secret>");
    assert!(first.json()[0].as_str().unwrap().starts_with("pass-one token-one pass-one\n"));
    let second = lab.go(&["--input", "password=pass-one", "--progress", "json"]).exits(0);
    assert_eq!(second.stdout, first.stdout);

    let dry = lab.go(&["--input", "password=pass-two", "--dry-run"]).exits(0);
    assert!(dry.stdout.contains("a secret changed") && dry.stdout.contains("<secret>"), "{dry:?}");
    lab.set("TOKEN", "token-two");
    let third = lab.go(&["--input", "password=pass-one"]).exits(0);
    assert!(third.json()[0].as_str().unwrap().starts_with("pass-one token-two"));
    assert!(lab.reasons().contains(&"$TOKEN changed".into()));

    let shown = [
        first.stderr,
        second.stderr,
        third.stderr,
        dry.stdout,
        dry.stderr,
        lab.rex(&["log"]).stdout,
        lab.records(),
    ]
    .concat();
    for secret in ["pass-one", "pass-two", "token-one", "token-two"] {
        assert!(!shown.contains(secret) && !shown.contains(&hash_of(secret)), "{secret} is in {shown}");
    }
}

fn gc_keeps_whole_jobs_or_none() {
    let lab = Lab::new();
    lab.workflow(NESTED);
    let tree = lab.go(&[]).exits(0).json().as_str().unwrap().to_owned();
    lab.go(&[]).exits(0);
    let gc = |age| lab.store(&["gc", "--older-than", age]).exits(0).stdout;
    assert!(gc("1h").starts_with("removed 0 objects, 0 cached jobs and 0 run logs"));

    lab.store(&["pin", &format!("{tree}/id")]).exits(0);
    let id = lab.store(&["pin"]).stdout;
    assert!(gc("0").starts_with("removed 3 objects, 1 cached job and 1 run log"));
    assert!(lab.rex(&["why", id.trim()]).exits(0).stdout.contains("is output 0/id of step 1"));
    lab.store(&["unpin", id.trim()]).exits(0);
    assert!(gc("0").starts_with("removed 1 object, 0 cached jobs and 1 run log"));

    // Beside a live run, its earlier outputs and the inputs that it has yet to use are spared.
    lab.write("late", "used late");
    lab.write("inputs.json", format!(r#"{{"late": "{}"}}"#, lab.import("late")));
    lab.workflow(r#"fn main (late: Hash) -> Hash = unwrap (S.file "cat $1 $2 > $0" [late, unwrap (S.file "sleep 1; cp $1 $0" [unwrap (S.file "echo early > $0" [])])]);"#);
    let run = lab.start(&["--inputs", "inputs.json"], 2);
    gc("0");
    let result = String::from_utf8(run.wait_with_output().unwrap().stdout).unwrap();
    assert!(result.contains(&hash_of("used lateearly\n")), "{result}");
}
