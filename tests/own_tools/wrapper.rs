//! Tools that are one file of Rex.

use libtest_mimic::Trial;
use serde_json::json;

use super::Lab;
use crate::support::{Sandbox, images, peer, repository, suite};

const TEXT: &str = include_str!("data/text.rex");

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "wrapper": a_workflow_cannot_reach_jobs, a_bad_file_is_not_installed, pure_functions_need_no_container,
    ];
    trials.extend(images::needed(suite![
        "wrapper": builds_jobs, failures_are_values, both_ways_give_the_same_value, jobs_are_the_workflows_own,
        the_starting_point_works, a_missing_image_names_the_command, the_samtools_example_works,
        no_byte_is_replaced,
    ]));
    trials.extend(peer::needed(images::needed(suite!["wrapper": runs_under_the_peer])));
    trials
}

/// `tools.text`, in an image that has coreutils.
fn lab() -> Lab {
    let lab = Lab::with_images(&["qpdf"]);
    let image = images::built(&["qpdf", "--provider", &lab.provider]);
    lab.sandbox.write("text.rex", format!("#!/somewhere/else/rex --rex-tool={image}\n{TEXT}"));
    lab.rex(&["tools", "install", "text.rex"]).exits(0);
    lab
}

const IMPORTS: &str = "import tools.text as T; import std.storage (*);";

fn builds_jobs() {
    let workflow = r#"
        let file = put_string "b\na\n", sorted = unwrap (T.sorted file) in
        ( T.head file (T.Bytes 1), get_string sorted, dict_keys (get_tree (unwrap (T.parts file)))
        , T.differs file sorted, T.differs file file, T.echo "$HOME `id`; *" )"#;
    let expected = json!([{ "Ok": "b" }, "a\nb\n", ["part-aa", "part-ab"], { "Ok": true }, { "Ok": false }, { "Ok": "$HOME `id`; *\n" }]);
    assert_eq!(lab().run(&format!("{IMPORTS}{workflow}"), &[]).exits(0).json(), expected);
}

fn failures_are_values() {
    let workflow = r#"(T.echo "--help", T.head (put_tree dict_empty) (T.Lines 1), T.forgets, T.refuses)"#;
    let results = lab().run(&format!("{IMPORTS}{workflow}"), &[]).exits(0).json();
    let kinds = [0, 1, 2, 3].map(|at| results[at]["Err"]["kind"].as_str().unwrap());
    assert_eq!(kinds, ["InvalidRequest", "ProcessFailed", "UnexpectedOutput", "InvalidRequest"]);
    assert!(results[1]["Err"]["message"].as_str().unwrap().contains("Is a directory"), "{results}");
}

fn no_byte_is_replaced() {
    let lab = lab();
    lab.sandbox.write("names.txt", b"Bo\nM\xfcller\n");
    let workflow = r#"fn main (names: Hash) -> List (Result String T.ToolError) =
        [T.head names (T.Lines 1), T.head names (T.Lines 2), T.complaint "M\\374ller"];"#;
    let results = lab.run(&format!("{IMPORTS}{workflow}"), &["--input", "names=@names.txt"]).json();
    let message = "what head printed is not UTF-8 text: line 2 has the byte 0xFC, at offset 4";
    let refusal = json!({ "kind": "UnexpectedOutput", "exit_code": null, "message": message });
    assert_eq!(results, json!([{ "Ok": "Bo\n" }, { "Err": refusal }, { "Ok": r"M\xFCller" }]));
}

fn both_ways_give_the_same_value() {
    let lab = lab();
    for word in ["plain", "-n"] {
        let hosted = lab.run(&format!("{IMPORTS} T.echo {word:?}"), &["--no-cache"]).json();
        assert_eq!(lab.execute("text", "echo", json!([word])), hosted);
    }
}

fn jobs_are_the_workflows_own() {
    let (lab, workflow) = (lab(), format!("{IMPORTS}\nT.length_of \"hunter2\""));
    let planned = lab.run(&workflow, &["--dry-run"]).exits(0);
    assert!(format!("{planned:?}").contains("text.length_of"), "{planned:?}");
    assert_eq!(lab.run(&workflow, &[]).exits(0).json(), json!({ "Ok": "7" }));
    lab.run(&workflow, &[]).exits(0).says("cached");
    let log = lab.rex(&["log", "--json"]).exits(0).stdout;
    assert!(log.contains("length_of") && log.contains("main.rex:2:1") && !log.contains("hunter2"), "{log}");
}

fn the_starting_point_works() {
    let lab = Lab::with_images(&["qpdf"]);
    let image = images::built(&["qpdf", "--provider", &lab.provider]);
    lab.rex(&["tools", "new", "reverse", "--program", "tac", "--image", &image]).exits(0);
    let workflow = r#"import tools.reverse as R; import std.file (*);
        let file = write_text "lines" "1\n2\n" in (R.text file, read_text (unwrap (R.file file)), is_ok R.version)"#;
    assert_eq!(lab.run(workflow, &[]).exits(0).json(), json!([{ "Ok": "2\n1\n" }, "2\n1\n", true]));
}

fn a_missing_image_names_the_command() {
    let lab = Lab::with_images(&[]);
    lab.rex(&["tools", "new", "unbuilt", "--program", "bc"]).exits(0).says("rex setup unbuilt");
    lab.run("import tools.unbuilt as U; U.version", &[])
        .exits(1)
        .says("main.rex:1")
        .says("`rex setup unbuilt`");
}

fn the_samtools_example_works() {
    let (lab, example) = (Lab::with_images(&[]), repository("examples/tools/samtools.rex"));
    assert!(std::fs::read_to_string(&example).unwrap().lines().count() < 40);
    lab.rex(&["tools", "install", example.to_str().unwrap()]).exits(0);
    lab.rex(&["setup", "samtools"]).exits(0);
    let workflow = r#"import tools.samtools as S; import std.file (File); import std.result (Failure);
        fn main (sam: File) -> (List (Result i64 Failure), Result String Failure) =
            (map (S.count (unwrap (S.sort sam))) ["chr1", "chr1:90-130", "chr2", "-h"], S.flagstat sam);"#;
    let reads = format!("sam=@{}", repository("examples/tools/reads.sam").display());
    let result = lab.run(workflow, &["--input", &reads]).exits(0).json();
    assert_eq!([0, 1, 2].map(|at| result[0][at]["Ok"].as_i64()), [3, 2, 1].map(Some));
    assert_eq!(result[0][3]["Err"]["kind"], "InvalidRequest");
    assert!(result[1]["Ok"].as_str().unwrap().starts_with("4 + 0 in total"), "{result}");
}

fn runs_under_the_peer() {
    let lab = lab();
    lab.sandbox.write("main.rex", format!("{IMPORTS} T.head (put_string \"one\\ntwo\") (T.Lines 1)"));
    std::fs::create_dir(lab.sandbox.path("store")).unwrap();
    let mut peer = lab.sandbox.command(peer::binary("rex"));
    peer.env("REX_PROVIDER", &lab.provider).args(["run", "main.rex"]);
    assert_eq!(crate::support::Outcome::of(&mut peer).exits(0).json(), json!({ "Ok": "one\n" }));
}

fn a_workflow_cannot_reach_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("text.rex", TEXT);
    sandbox.rex(&["tools", "install", "text.rex"]).exits(0);
    sandbox.write("tools/helper.rex", TEXT);
    for source in ["import std.job; 1", "import ./text; 1", "import ./tools/helper; 1"] {
        sandbox.run(source, &[]).exits(2).says("only a tool may import std.job");
    }
    sandbox.run("import tools.text as T; T.run_for_text", &[]).exits(2);
    sandbox.run("import tools.text as T; T.hidden", &[]).exits(2);
    sandbox.rex(&["run", "tools/rex-tool-text"]).exits(2).says("is a tool, not a workflow");
}

fn a_bad_file_is_not_installed() {
    let sandbox = Sandbox::new();
    sandbox.write("other.rex", "pub fn one() -> i64 = 1;");
    for (source, text) in [
        ("\npub fn f (x: i64) -> String = x;", "bad.rex:2:"),
        ("fn f (x: i64) -> i64 = x;", "no `pub fn`"),
        ("pub fn f (g: (i64 -> i64)) -> i64 = g 1;", "must be plain data"),
        ("import tools.qpdf; pub fn f (x: i64) -> i64 = x;", "cannot call another tool"),
        ("import ./other; pub fn f (x: i64) -> i64 = x;", "an installed tool is one file"),
    ] {
        sandbox.write("bad.rex", source);
        sandbox.rex(&["tools", "install", "bad.rex"]).exits(2).says(text);
    }
    assert!(!sandbox.path("tools/rex-tool-bad").exists());
}

fn pure_functions_need_no_container() {
    let sandbox = Sandbox::new();
    sandbox.write("text.rex", TEXT);
    sandbox.rex(&["tools", "install", "text.rex"]).exits(0);
    assert_eq!(
        sandbox.run("import tools.text as T; map T.divides [3, 4]", &[]).exits(0).json(),
        json!([4, 3])
    );
    let line = TEXT.lines().position(|line| line.contains("fn divides")).unwrap() + 2;
    sandbox.run("import tools.text as T; T.divides 0", &[]).exits(1).says(&format!("rex-tool-text:{line}:"));
}
