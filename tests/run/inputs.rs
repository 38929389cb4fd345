//! `--inputs` and `--input`.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite![
        "inputs": plain_values_follow_their_types, bad_values_are_named, flags_win_over_the_file,
        files_and_folders_are_imported, folders_spread_into_lists_and_dicts, paths_that_do_not_fit_are_named,
        an_at_sign_in_text_stays_text, hidden_files_are_not_touched, no_error_shows_a_value,
    ]
}

const HEAD: &str = "import std.artifacts (*); import std.storage (*); type Mode = Fast | Level u8;";

fn echo(sandbox: &Sandbox, ty: &str, values: &[&str]) -> Outcome {
    apply(sandbox, ty, (ty, "x"), values)
}

fn apply(sandbox: &Sandbox, ty: &str, (result, body): (&str, &str), values: &[&str]) -> Outcome {
    let flags: Vec<_> = values.iter().flat_map(|value| ["--input".into(), format!("x={value}")]).collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    sandbox.run(&format!("{HEAD} fn main (x: {ty}) -> {result} = {body};"), &flags)
}

fn plain_values_follow_their_types() {
    let (sandbox, hash) = (Sandbox::new(), "ab".repeat(32));
    let cases: [(&str, &[&str], Value); 15] = [
        ("i64", &["-5"], json!(-5)),
        ("f64", &["2"], json!(2.0)),
        ("Bool", &["true"], json!(true)),
        ("String", &["007"], json!("007")),
        ("String", &["a=b \"c\""], json!("a=b \"c\"")),
        ("String", &[""], json!("")),
        ("Option String", &["null"], json!("null")),
        ("Option u8", &["null"], json!(null)),
        ("Option u8", &[], json!(null)),
        ("Mode", &["Fast"], json!("Fast")),
        ("Mode", &["{\"Level\": 3}"], json!({ "Level": 3 })),
        ("List u8", &["[1, 2]"], json!([1, 2])),
        ("List String", &["b", "a"], json!(["b", "a"])),
        ("Dict i32", &["{\"a\": 1}"], json!({ "a": 1 })),
        ("Pdf", &[&hash], json!({ "content": hash })),
    ];
    for (ty, values, expected) in cases {
        assert_eq!(echo(&sandbox, ty, values).exits(0).json(), expected, "{ty}");
    }
}

fn bad_values_are_named() {
    let sandbox = Sandbox::new();
    echo(&sandbox, "u8", &["300"]).exits(2).says("--input x: expected a whole number from 0 to 255");
    echo(&sandbox, "f64", &["1,5"]).exits(2).says("expected a number (f64), found a string");
    echo(&sandbox, "f64", &["NaN"]).exits(2).says("--input x");
    echo(&sandbox, "Mode", &["fast"]).exits(2).says("did you mean `Fast`?");
    echo(&sandbox, "u8", &["1", "2"]).exits(2).says("given 2 times");
    echo(&sandbox, "Pdf", &[]).exits(2).says("missing input: `x` (Pdf)").says("--input x=@PATH");
    sandbox.write("paper.pdf", "");
    echo(&sandbox, "Pdf", &["paper.pdf"]).exits(2).says("@paper.pdf");
    let workflow = "fn main (count: u8) -> u8 = count;";
    sandbox.run(workflow, &["--input", "cuont=1"]).exits(2).says("did you mean `count`?");
    sandbox.run(workflow, &["--input", "count"]).exits(2).says("NAME=VALUE");
    sandbox.write("in.json", "{\n\"count\": \"1\"}");
    sandbox.run(workflow, &["--inputs", "in.json"]).exits(2).says("at `count`").says("--> in.json:2:12");
}

fn flags_win_over_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", "\u{feff}{\r\n\"a\": 1, \"b\": 2\r\n}\r\n");
    let workflow = "fn main (a: u8) -> (b: u8) -> (c: Option u8) -> (u8, u8, Option u8) = (a, b, c);";
    assert_eq!(
        sandbox.run(workflow, &["--inputs", "in.json", "--input", "b=9"]).exits(0).json(),
        json!([1, 9, null])
    );
    sandbox.write("none.json", "null");
    sandbox.run("1", &["--inputs", "none.json"]).exits(0);
    sandbox.run("1", &["--inputs", "in.json"]).exits(2).says("unknown key \"a\"");
}

fn files_and_folders_are_imported() {
    let sandbox = Sandbox::new();
    sandbox.write("-my résumé=1.PDF", "text");
    sandbox.write("folder/deep/file", "");
    let read =
        apply(&sandbox, "Option Pdf", ("String", "get_string (unwrap x).content"), &["@-my résumé=1.PDF"]);
    assert_eq!(read.exits(0).json(), "text");
    let listed = apply(&sandbox, "Hash", ("List String", "dict_keys (get_tree x)"), &["@folder"]);
    assert_eq!(listed.exits(0).json(), json!(["deep"]));
}

fn folders_spread_into_lists_and_dicts() {
    let sandbox = Sandbox::new();
    for name in ["scans/p10.pdf", "scans/p9.pdf", "scans/.DS_Store", "cover.pdf"] {
        sandbox.write(name, name);
    }
    let both = ["@cover.pdf", "@scans/"];
    let texts =
        apply(&sandbox, "List Pdf", ("List String", "map (\\p -> get_string (p is Pdf).content) x"), &both);
    assert_eq!(texts.exits(0).json(), json!(["cover.pdf", "scans/p9.pdf", "scans/p10.pdf"]));
    let names = apply(&sandbox, "Dict Pdf", ("List String", "dict_keys x"), &both);
    assert_eq!(names.exits(0).json(), json!(["cover.pdf", "p10.pdf", "p9.pdf"]));
    let texts = apply(&sandbox, "List Hash", ("List String", "map get_string x"), &both);
    assert_eq!(texts.exits(0).json(), json!(["cover.pdf", "scans/p9.pdf", "scans/p10.pdf"]));
    echo(&sandbox, "Dict Pdf", &["@scans", "@scans/p9.pdf"])
        .exits(2)
        .says("two of the files are called \"p9.pdf\"");
}

fn hidden_files_are_not_touched() {
    let sandbox = Sandbox::new();
    for name in ["docs/a.txt", "docs/.env", "docs/.git/config", "docs/~$a.docx", "docs/__MACOSX/a"] {
        sandbox.write(name, name);
    }
    let oddities = r"ln -s nowhere 'docs/.#a.txt' && mkfifo docs/.pipe && touch docs/.$(printf '\377')";
    Outcome::of(&mut sandbox.shell(oddities)).exits(0);
    for ty in ["Dict Hash", "List Hash", "List Pdf"] {
        assert_eq!(apply(&sandbox, ty, ("u64", "length x"), &["@docs"]).exits(0).json(), 1);
    }
    let stored = Outcome::of(&mut sandbox.shell("grep -rh -e docs/ -e .env store"));
    assert_eq!(stored.stdout, "docs/a.txt\n");
}

fn no_error_shows_a_value() {
    let sandbox = Sandbox::new();
    let workflow = format!(
        "{HEAD} fn main (password: Option String) -> (size: Option u8) -> (mode: Option Mode) -> (pdf: Option Pdf)
            -> (pair: Option (u8, u8)) -> u8 = 0;"
    );
    let refuses = |flags: &[&str], what: &str| {
        let said = sandbox.run(&workflow, flags).exits(2).says(what).stderr;
        assert!(!said.contains("hunter") && !said.contains("8675309"), "{said}");
    };
    for (file, what) in [
        (
            r#"{"password": "hunter2", "size": "2"}"#,
            "at `size`: expected a whole number from 0 to 255 (u8), found a string\n --> in.json:1:35",
        ),
        (r#"{"password": "hunter2" "size": 2}"#, "--> in.json:1:24"),
        (r#"{"password": hunter2}"#, "at `password`"),
        (r#"{"password": 8675309}"#, "found a whole number"),
        (r#"{"password": 8675309.5}"#, "found a number"),
        (r#"{"size": "\" hunter2 \" hunter2"}"#, "found a string"),
        (r#"{"mode": "hunter2"}"#, "expected one of Fast, Level"),
        (r#"{"mode": 8675309.5}"#, "at `mode`"),
        (r#"{"pair": "hunter2"}"#, "at `pair`"),
        (r#""hunter2""#, "expected an object"),
        ("PASSWORD=hunter2", "--> in.json:1:1"),
    ] {
        sandbox.write("in.json", file);
        refuses(&["--inputs", "in.json"], what);
    }
    for (flag, what) in [
        ("hunter2", "--input number 1 has no `=`"),
        ("password:hunter2==", "no input `password...`"),
        ("size=hunter2", "--input size"),
        ("size=8675309", "--input size"),
        ("mode=hunter2", "--input mode"),
        ("pdf=hunter2", "it is not a hash"),
    ] {
        refuses(&["--input", flag], what);
    }
}

fn paths_that_do_not_fit_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/deep/file", "1");
    echo(&sandbox, "Pdf", &["@absent.pdf"]).exits(2).says("--input x: cannot import absent.pdf");
    echo(&sandbox, "Pdf", &["@folder"]).exits(2).says("folder is a folder, and a Pdf is one file");
    echo(&sandbox, "List Pdf", &["@folder"]).exits(2).says("folder/deep is a folder");
    echo(&sandbox, "u8", &["@folder/deep/file"])
        .exits(2)
        .says("only a File, a Hash or an artifact takes a file");
}

fn an_at_sign_in_text_stays_text() {
    let sandbox = Sandbox::new();
    let quiet = echo(&sandbox, "String", &["@handle"]).exits(0);
    assert_eq!((quiet.json(), &*quiet.stderr), (json!("@handle"), ""));
    assert_eq!(
        echo(&sandbox, "String", &["@main.rex"]).exits(0).says("is passed as text").json(),
        "@main.rex"
    );
}
