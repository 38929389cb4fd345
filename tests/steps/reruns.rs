//! What the cache remembers of a step, and what progress calls its jobs.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::run;
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite![
        "steps": the_key_holds_all_that_a_job_is_given, a_missing_output_is_not_cached, a_changed_asset_is_noticed,
        jobs_are_named_by_what_differs, a_step_takes_thousands_of_files, why_shows_the_script,
        why_tells_equal_files_apart, a_shorter_list_outdates_its_files, an_empty_result_is_remarked,
        a_password_is_used_and_not_kept, a_long_log_is_not_cached,
    ]
}

const JSON: [&str; 2] = ["--progress", "json"];

/// The report of each job.
pub fn jobs(outcome: &Outcome) -> Vec<Value> {
    let events = outcome.stderr.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.filter(|event| event["event"] == "finished").collect()
}

fn only_outcome(outcome: &Outcome) -> Value {
    let [job] = &jobs(outcome)[..] else { panic!("{outcome:?}") };
    job["outcome"].clone()
}

fn the_key_holds_all_that_a_job_is_given() {
    const TOOL: &str = r#"pub step go (text: String, file: File, unused: i64) -> List File =
        { memory = "1G", run = "echo \{text} >a.txt", out = "*.txt" };"#;
    const WORKFLOW: &str = r#"T.go "hello" (write_text "in.txt" "content") 1"#;
    let sandbox = Sandbox::new();
    let after = |from: &str, to: &str| {
        assert!(TOOL.contains(from) || WORKFLOW.contains(from));
        only_outcome(&run(&sandbox, &TOOL.replace(from, to), &WORKFLOW.replace(from, to), &JSON).exits(0))
    };
    assert_eq!(after("go", "go"), "ran");
    for (from, to) in [("1G", "2G"), ("pub step", "// Moved.\n\npub step"), (") 1", ") 2")] {
        assert_eq!(after(from, to), "cached", "{to}");
    }
    for (from, to) in
        [("echo", "echo -n"), ("hello", "bye"), ("in.txt", "other.txt"), ("content", "new"), ("*.txt", "a*")]
    {
        assert_eq!(after(from, to), "ran", "{to}");
    }
}

fn a_missing_output_is_not_cached() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let outcome =
            run(&sandbox, r#"pub step go () -> File = { run = "true", out = "a" };"#, "T.go", &JSON);
        assert_eq!(outcome.json()["Err"]["kind"], "UnexpectedOutput");
        assert_eq!(only_outcome(&outcome), "failed");
        assert!(jobs(&outcome)[0]["usage"].is_object());
    }
}

fn a_changed_asset_is_noticed() {
    let sandbox = Sandbox::new();
    for text in ["one", "two"] {
        sandbox.write("tools/note.txt", text);
        let tool = r#"pub step go () -> String = { run = "cat \{asset "note.txt"}" };"#;
        assert_eq!(run(&sandbox, tool, "T.go", &[]).exits(0).json(), json!({ "Ok": text }));
    }
}

fn jobs_are_named_by_what_differs() {
    let tool = r#"pub step align (ref: { fasta: File }, sample: String, reads: File) -> () =
        { run = "test \{reads.name} != B_L002.1.fq.gz" };"#;
    let workflow = r#"let
        align = \sample lane -> T.align { fasta = write_text "ref.fa" "" } sample (write_text "\{sample}_\{lane}.1.fq.gz" ""),
        a <- align "A" "L001",
        b <- align (if a == () then "B" else "") "L001"
        in align (if b == () then "B" else "") "L002""#;
    let outcome = run(&Sandbox::new(), tool, workflow, &[]).says("failed  t.align B_L002 at main.rex:4:");
    let outcome = outcome.says("| t.rex:3: the script failed here");
    let message =
        "align sample=\"B\" reads=B_L002.1.fq.gz ref=ref.fa: the script failed with status 1 at t.rex:3";
    assert_eq!(outcome.json()["Err"]["message"], message);
}

/// Their paths are far more than one argument can hold.
fn a_step_takes_thousands_of_files() {
    let sandbox = Sandbox::new();
    for number in 0..3000 {
        sandbox.write(format!("parts/a-rather-long-name-for-part-{number}.txt"), format!("{}\n", number % 7));
    }
    let tool = r#"pub step count (files: List File) -> i64 = { run = "cat \{files} | wc -l" };"#;
    let workflow = "import std.result (Failure);
        fn main (parts: Hash) -> Result i64 Failure = T.count (children (from_hash \"parts\" parts));";
    assert_eq!(
        run(&sandbox, tool, workflow, &["--input", "parts=@parts"]).exits(0).json(),
        json!({ "Ok": 3000 })
    );
}

fn why_shows_the_script() {
    let sandbox = Sandbox::new();
    let tool = r#"pub step go (a: String, b: String, file: File) -> File =
        { run = """echo \{a} '<\{a}>' \{b}
            cat \{file}""" };"#;
    let made = run(&sandbox, tool, r#"T.go "plain" "it's" (write_text "in.txt" "x")"#, &[]).exits(0).json();
    let why = sandbox.rex(&["why", made["Ok"]["content"].as_str().unwrap()]).exits(0).stdout;
    assert!(
        why.contains("  script   echo plain '<plain>' \"it's\"\n  script   cat /tmp/files/file/in.txt\n"),
        "{why}"
    );
}

fn why_tells_equal_files_apart() {
    let sandbox = Sandbox::new();
    let tool = r#"pub step make (id: String) -> File = { run = "touch \{id}.txt", out = "\{id}.txt" };"#;
    run(&sandbox, tool, r#"map T.make ["A", "B", "C"]"#, &["--out", "out"]).exits(0);
    for id in ["A", "B", "C"] {
        let why = sandbox.rex(&["why", &format!("out/{id}.txt")]).exits(0).stdout;
        assert!(why.contains(&format!("step 1: t.make {id} at")) && !why.contains("same bytes"), "{why}");
    }
    let why = sandbox.rex(&["why", &crate::support::hash_of("")]).exits(0).stdout;
    assert!(why.contains("2 other jobs of that run gave the same bytes"), "{why}");
    sandbox.rex(&["why", "nowhere.txt"]).exits(1).says("neither a file nor a hash");
}

fn a_shorter_list_outdates_its_files() {
    let sandbox = Sandbox::new();
    let tool = r#"pub step split (n: i64) -> { parts: List File, all: File } =
        { run = "mkdir all; touch $(seq -f all/p%g \{n})", out = { parts = "all/*", all = "all" } };"#;
    run(&sandbox, tool, "T.split 2", &["--out", "out"]).exits(0);
    sandbox.write("out/parts/mine", "");
    run(&sandbox, tool, "T.split 1", &["--out", "out"]).exits(1).says("p2");
    run(&sandbox, tool, "T.split 1", &["--out", "out", "--force"]).exits(0);
    let left = Outcome::of(&mut sandbox.shell("find out -type f | sort")).stdout;
    assert_eq!(left, "out/all/p1\nout/parts/mine\nout/parts/p1\n");
}

fn an_empty_result_is_remarked() {
    let tool = r#"pub step forgets () -> File = { run = "echo a >a.txt" };"#;
    run(&Sandbox::new(), tool, "T.forgets", &[]).exits(0).says("forgets.out is empty");
}

fn a_password_is_used_and_not_kept() {
    const TOOL: &str = r#"pub step open (login: { password: String }, status: i64) -> i64 =
        { run = "echo is \{login.password} >&2; printf %s \{login.password + "!"} | wc -c; exit \{status}" };"#;
    const WORKFLOW: &str = "import std.result (Failure);
        fn main (password: String, status: i64) -> Result i64 Failure = T.open { password } status;";
    let sandbox = Sandbox::new();
    let with = |password: &str, status: &str| {
        let inputs = [format!("password={password}"), format!("status={status}")];
        run(&sandbox, TOOL, WORKFLOW, &["--input", &inputs[0], "--input", &inputs[1], JSON[0], JSON[1]])
    };
    for (password, length, outcome) in
        [("sword'fish", 11, "ran"), ("sword'fish", 11, "cached"), ("swords", 7, "ran")]
    {
        let done = with(password, "0").exits(0);
        assert_eq!((done.json(), only_outcome(&done)), (json!({ "Ok": length }), json!(outcome)));
    }
    let failed = with("sword'fish", "1").exits(3);
    assert!(failed.stdout.contains("is <secret>") && failed.stdout.contains("at t.rex:3"), "{failed:?}");
    assert!(!format!("{failed:?}").contains("sword"), "{failed:?}");
    Outcome::of(sandbox.command("grep").args(["-r", "sword", "store"])).exits(1);
}

fn a_long_log_is_not_cached() {
    let sandbox = Sandbox::new();
    let talk =
        || run(&sandbox, r#"pub step talk () -> () = { run = "seq 500000" };"#, "T.talk", &JSON).exits(0);
    let id = jobs(&talk())[0]["id"].as_str().unwrap().to_owned();
    sandbox.rex(&["store", "gc", "--max-size", "100K"]).exits(0);
    assert_eq!(only_outcome(&talk()), "cached");
    let log = sandbox.rex(&["log", "--job", &id, "--stream", "stderr"]).exits(0).stdout;
    assert!(log.starts_with("[earlier lines") && log.ends_with("\n499999\n500000\n"), "{log}");
}
