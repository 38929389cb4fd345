//! `rex log`, `rex why` and `--dry-run`.

use std::fs;
use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use serde_json::json;

use super::{Lab, hash_of};
use crate::support::{images, pdf, peer, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!("cache::provenance":
        the_log_lists_runs_and_jobs,
        the_log_pairs_each_job_with_its_predecessor,
        why_traces_back_to_imports,
        why_looks_into_folders,
        why_says_when_it_does_not_know,
        a_dry_run_goes_through_hits_and_runs_nothing,
    );
    let foreign = peer::needed(suite!("cache::provenance": a_foreign_tool_is_logged_but_never_cached));
    trials.extend(images::needed_with("docker", foreign));
    trials
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in its place in:\n{text}")).1;
    }
}

fn the_log_lists_runs_and_jobs() {
    let lab = Lab::new();
    assert_eq!(lab.rex(&["log"]).exits(0).says("no run").stdout, "");
    lab.workflow("1 + 2");
    lab.go(&[]).exits(0);
    assert!(!lab.path("store/.rex/runs").exists());

    lab.workflow("Q.version");
    lab.go(&[]).exits(0);
    lab.workflow("let known = unwrap Q.version in\nS.prints \"echo oh no >&2; exit 5\" (Some known.version)");
    lab.go(&[]).exits(3);
    assert_holds(
        &lab.rex(&["log"]).exits(0).stdout,
        &[
            "/main.rex  failed in ",
            ": 1 cached, 1 failed\n",
            "  cached  qpdf.version at main.rex:2:20\n",
            "  failed  shell.prints at main.rex:3:1 (",
            "): exit status 5; new\n            | oh no\n            CPU time ",
            "/main.rex  succeeded in ",
            ": 1 ran\n",
            "  ran     qpdf.version at main.rex:2:1 (",
        ],
    );
    let first = lab.runs()[1]["id"].as_str().unwrap().to_owned();
    assert!(lab.rex(&["log", &first]).exits(0).stdout.starts_with(&format!("run {first}")));
    assert_eq!(lab.rex(&["log", "-n", "1", "--brief"]).exits(0).stdout.lines().count(), 1);
    lab.rex(&["log", "1999"]).exits(1).says("no run's ID starts with");

    // A crash can cut a log short anywhere.
    let log = lab.path("store/.rex/runs").join(&first);
    let whole = fs::read(&log).unwrap();
    for length in [whole.len() - 5, whole.len() / 2, 0] {
        fs::write(&log, &whole[..length]).unwrap();
        assert_eq!(lab.runs()[1]["status"], "interrupted");
    }
}

fn the_log_pairs_each_job_with_its_predecessor() {
    let lab = Lab::new();
    let run = |scripts: &str, input: &str| {
        lab.workflow(&format!(r#"map (\script -> S.file script [put_string "{input}"]) {scripts}"#));
        lab.go(&["--jobs", "1"]).exits(0);
        let mut reasons = lab.reasons();
        reasons.sort();
        reasons
    };
    assert_eq!(run(r#"["echo a > $0", "echo b > $0"]"#, "x"), ["new", "new"]);
    assert_eq!(run(r#"["echo a > $0", "echo b > $0", "echo c > $0"]"#, "x"), ["new"]);
    let edited = run(r#"["echo a > $0", "echo B > $0", "echo c > $0"]"#, "x");
    assert_eq!(edited, ["the arguments changed from `echo b > $0` to `echo B > $0`"]);
    let changed = format!("input 0.txt changed from {:.12} to {:.12}", hash_of("x"), hash_of("y"));
    assert_eq!(run(r#"["echo c > $0", "echo B > $0"]"#, "y"), [&*changed; 2]);
    let reason = &lab.jobs()[0]["reason"];
    assert_eq!((&reason["changed"], &reason["since"]), (&json!(["inputs"]), &lab.runs()[1]["id"]));
}

fn why_traces_back_to_imports() {
    let lab = Lab::new();
    let scan = pdf::with_pages(&["one", "two"]);
    lab.write("scan.pdf", &scan);
    lab.workflow(
        r#"fn main (scan: Pdf) -> Hash =
let page = unwrap (list_get 1 (unwrap (Q.split_pages scan None 1 [])).pdfs) in
let same = unwrap (S.file "cp $1 $0" [page.content]) in
unwrap (S.file "cat $1 $2 > $0" [same, put_string "note"]);"#,
    );
    let hash = lab.go(&["--input", "scan=@scan.pdf"]).exits(0).json().as_str().unwrap().to_owned();
    let first = lab.runs()[0]["id"].as_str().unwrap().to_owned();
    let image = lab.jobs()[0]["image"].as_str().unwrap().to_owned();
    let text = lab.rex(&["why", &hash]).exits(0).stdout;
    assert_holds(
        &text,
        &[
            &format!(
                "{hash} is output 0.txt of step 1\n\nstep 1: shell.file at main.rex:5:9\n  run      {first} of /"
            ),
            &format!("  image    {image} linux/"),
            "  command  sh -c 'cat $1 $2 > $0' /tmp/outputs/0.txt /bundle/inputs/0.txt /bundle/inputs/1.txt\n",
            " is output 0#2 of step 2\n",
            &format!("  input    1.txt {:.12} was stored directly\n", hash_of("note")),
            "\nstep 2: qpdf.split_pages at main.rex:3:40\n",
            &format!("  input    0.pdf {:.12} was imported from /", hash_of(&scan)),
            "/scan.pdf\n",
        ],
    );
    lab.store(&["export", &hash, "result.txt"]).exits(0);
    for name in ["result.txt", &hash[..8]] {
        assert_eq!(lab.rex(&["why", name]).exits(0).stdout, text);
    }

    lab.go(&["--input", "scan=@scan.pdf"]).exits(0);
    let trace = lab.rex(&["why", &hash, "--json"]).exits(0).json();
    let step = &trace["steps"][1];
    assert_eq!(
        (&trace["objects"][0]["step"], &trace["steps"][0]["sources"][0]["step"]),
        (&json!(1), &json!(2))
    );
    assert_eq!((&step["job"]["outcome"], &step["ran_in"]), (&json!("cached"), &json!(first)));
    assert_eq!(step["job"]["identity"]["command"][0], "qpdf");
    assert_eq!(step["sources"][0]["hash"], hash_of(&scan));
}

fn why_looks_into_folders() {
    let lab = Lab::new();
    lab.write("in/sub/given", "given");
    lab.workflow(
        r#"fn child (name: String) -> (tree: Hash) -> Hash = (unwrap (dict_get name (get_tree tree))).hash;
        fn main (folder: Hash) -> Hash =
            let made = unwrap (S.file "echo made > $0" []),
                both = put_tree { a = (Blob, made), b = (Blob, child "given" (child "sub" folder)) },
                joined = unwrap (S.folder "cat $1/a $1/b > $0/joined" [both])
            in put_tree { result = (Blob, child "joined" joined) };"#,
    );
    let tree = lab.go(&["--input", "folder=@in"]).exits(0).json().as_str().unwrap().to_owned();
    assert_holds(
        &lab.rex(&["why", &tree]).exits(0).stdout,
        &[
            "is a folder that no job made\n  holds    ./result ",
            " is output 0/joined of step 1\n",
            "  input    0/a ",
            " is output 0.txt of step 2\n  input    0/b ",
            "/in/sub/given\n",
        ],
    );
    assert!(lab.rex(&["why", &format!("{tree}/result")]).exits(0).stdout.contains("step 2: shell.file"));
}

fn why_says_when_it_does_not_know() {
    let lab = Lab::new();
    lab.write("file", "plain");
    lab.rex(&["why", "file"]).exits(1).says("no logged run made").says("does not have it either");
    lab.rex(&["why", &lab.import("file")]).exits(1).says("rex store import");
    lab.rex(&["why", "absent.pdf"]).exits(1).says("neither a file nor a hash");
}

fn a_dry_run_goes_through_hits_and_runs_nothing() {
    let lab = Lab::new();
    let chain = |middle| {
        format!(
            "let first = unwrap (S.file \"echo 1 > $0\" []) in\nlet second = unwrap (S.file \"{middle}\" [first]) in\n\
             (S.file \"cp $1 $0\" [second], Q.version, Q.version)"
        )
    };
    lab.workflow(&chain("echo 2 > $0"));
    let listed = lab.go(&["--dry-run", "--out", "out"]).exits(0).says("2 jobs would run next").stdout;
    assert_holds(
        &listed,
        &["shell.file at main.rex:2:21: new\n", "sh -c 'echo 1 > $0' /tmp/outputs/0.txt\n"],
    );
    assert!(!lab.path("store/.rex/calls").exists() && !lab.path("out").exists() && lab.runs().is_empty());

    lab.go(&[]).exits(0);
    assert_eq!(lab.go(&["--dry-run", "--out", "out"]).exits(0).says("no job would run").stdout, "");
    assert!(!lab.path("out").exists());
    lab.workflow(&chain("echo two > $0"));
    let listed = lab.go(&["--dry-run"]).exits(0).says("1 job would run next").stdout;
    assert_holds(
        &listed,
        &["shell.file at main.rex:3:22: the arguments changed from `echo 2 > $0` to `echo two > $0`"],
    );
    assert_eq!(lab.runs().len(), 1);
}

fn a_foreign_tool_is_logged_but_never_cached() {
    let mut lab = Lab::new();
    symlink(peer::binary("rex-tool-baseline"), lab.path("tools/rex-tool-baseline")).unwrap();
    lab.set("REX_TOOL_BASELINE_IMAGE", images::built(&["qpdf", "--provider", "docker"]));
    lab.write("scan.pdf", pdf::with_pages(&["one"]));
    lab.workflow(
        "import tools.baseline as B;\nfn main (scan: Pdf) -> Pdf = unwrap (B.rewrite scan default);",
    );
    let input = ["--input", "scan=@scan.pdf"];
    assert!(lab.go(&[&input[..], &["--dry-run"]].concat()).exits(0).stdout.contains("baseline.rewrite"));
    assert_eq!(fs::read_dir(lab.path("store")).unwrap().count(), 2);

    let result = lab.go(&input).exits(0).says("ran     baseline.rewrite at main.rex:3:").json();
    lab.go(&input).exits(0);
    assert_eq!(lab.reasons(), ["its tool does not use the cache"]);
    let why = lab.rex(&["why", result["content"].as_str().unwrap()]).exits(0).stdout;
    assert_holds(&why, &["step 1: baseline.rewrite", "was imported from"]);
}
