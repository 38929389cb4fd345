//! Whatever a value holds, the program receives exactly those bytes, or the call is refused.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::run;
use crate::support::{Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["steps": text_stays_data, names_stay_data]
}

const PIECES: [&str; 36] = [
    " ",
    "  ",
    "\t",
    "\n",
    "\r",
    "'",
    "\"",
    "\\",
    "\\n",
    "$(touch hit)",
    "`touch hit`",
    "$HOME",
    "${IFS}",
    "$",
    "*",
    "?",
    "[a-z]",
    "{a,b}",
    ",",
    "}",
    "~",
    "#",
    ";",
    "&&",
    "|",
    ">hit",
    "!",
    "-",
    "--rf",
    "@",
    "%s",
    "=",
    "a",
    "é",
    "日本",
    ".",
];

fn texts(seed: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = || (0..random.usize(0..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    PIECES.iter().map(ToString::to_string).chain((0..count).map(|_| text())).collect()
}

/// The result of `call` for each text, which it has as `text`.
fn call_each(tool: &str, result: &str, call: &str, texts: &[String]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write("inputs.json", json!({ "texts": texts }).to_string());
    let workflow = format!(
        "import std.result (Failure);
        fn main (texts: List String) -> List ({result}) = map (\\text -> {call}) texts;"
    );
    let results = run(&sandbox, tool, &workflow, &["--inputs", "inputs.json"]).exits(0).json();
    assert_eq!(results.as_array().unwrap().len(), texts.len());
    results.as_array().unwrap().clone()
}

/// What a program was given, from the script `env printf '%s\0' ...; ls -A`.
fn received(result: &Value) -> Vec<&str> {
    result["Ok"].as_str().unwrap_or_else(|| panic!("{result}")).split('\0').collect()
}

fn text_stays_data() {
    let tool = r#"
        pub step leading (x: String) -> String =
            { run = """env printf '%s\0' \{x} "\{x}" '\{x}' \{[x, x]} "$(printf %s \{x}; echo .)"; ls -A""" };
        pub step inside (x: String) -> String =
            { run = """env printf '%s\0' a\{x}b "a \{x} b" 'a \{x} b' \{option x} "\{option x}"; ls -A""" };"#;
    let texts = texts(14, 60);
    let both = "(Result String Failure, Result String Failure)";
    for (x, results) in texts.iter().zip(call_each(tool, both, "(T.leading text, T.inside text)", &texts)) {
        if x.starts_with(['-', '@']) {
            assert_eq!(results[0]["Err"]["kind"], "InvalidRequest", "{x:?}");
        } else {
            assert_eq!(received(&results[0]), [x, x, x, x, x, &format!("{x}."), ""]);
        }
        let spaced = format!("a {x} b");
        assert_eq!(received(&results[1]), [&format!("a{x}b"), &spaced, &spaced, x, x, ""]);
    }
}

/// A name goes in as that of an input, and comes out through a path and through a glob.
fn names_stay_data() {
    let tool = r#"
        pub step copy (file: File) -> { exact: File, matches: List File, seen: File } = {
            run = """
                for path in \{file} "\{file}" '\{file}'; do printf '%s\0' "${path##*/}" "$(cat "$path")"; done >/tmp/seen
                mkdir out; cp \{file} out/; touch out/other; mv /tmp/seen .
            """,
            out = { exact = "out/\{file.name}", matches = "{out,none}/\{file.name}", seen = "seen" },
        };"#;
    let mut names = texts(3, 60);
    names.retain(|name| !["", ".", ".."].contains(&&**name));
    let call = r#"T.copy (write_text text "content")
        |> map (\it -> [read_text it.seen, it.exact.name] + map (.name) it.matches)"#;
    for (name, result) in names.iter().zip(call_each(tool, "Result (List String) Failure", call, &names)) {
        assert_eq!(result, json!({ "Ok": [format!("{name}\0content\0").repeat(3), name, name] }));
    }
}
