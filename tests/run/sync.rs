//! `--out --sync`.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite![
        "sync": the_folder_follows_the_result, errors_and_warnings_name_it, the_users_files_stay,
        a_file_of_the_users_in_the_way_stops_everything, inputs_stay, a_failure_empties_nothing,
        files_and_folders_change_places, hidden_names_stay_guarded, a_moved_folder_has_its_leftovers_listed,
    ]
}

/// `site [(path, text)]` is a `Dict File`.
const HEAD: &str = r#"import std.file (*);
    fn site (pages: List (String, String)) -> Dict File = pages
        |> map (\(path, text) -> (path, write_text (sum (last 1 (string_split "/" path))) text))
        |> dict_from_entries;"#;

const FIRST: &str = r#"site [("index", "1"), ("old/deep/a", "a"), ("b", "b")]"#;
const SECOND: &str = r#"site [("index", "2"), ("b", "b"), ("new/c", "c")]"#;

fn write(sandbox: &Sandbox, result: &str, flags: &[&str]) -> Outcome {
    sandbox.run(&format!("{HEAD} {result}"), &[&["--out", "out"], flags].concat())
}

fn published() -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox, FIRST, &[]).exits(0);
    sandbox
}

/// `PATH:TEXT` for each file, and `PATH` for each empty folder.
fn contents(sandbox: &Sandbox) -> String {
    let list = "cd out && { grep -r ''; find * -type d -empty; } | LC_ALL=C sort | xargs";
    Outcome::of(&mut sandbox.shell(list)).stdout.trim().into()
}

fn the_folder_follows_the_result() {
    let sandbox = published();
    let synced = write(&sandbox, SECOND, &["--sync"]).exits(0).says("removed 1 stale file");
    assert!(!synced.stderr.contains("warning"), "{}", synced.stderr);
    assert_eq!(contents(&sandbox), "b:b index:2 new/c:c");
    write(&sandbox, r#"{ pages = site [("b", "b")] }"#, &["--sync"]).exits(0);
    assert_eq!(contents(&sandbox), "pages/b:b");
    write(&sandbox, "site []", &["--sync"]).exits(0);
    assert_eq!(contents(&sandbox), "");
}

fn errors_and_warnings_name_it() {
    let sandbox = published();
    write(&sandbox, SECOND, &[])
        .exits(1)
        .says("out/index already exists, from an earlier run")
        .says("--sync");
    write(&sandbox, SECOND, &["--force"]).exits(0).says("left in place: out/old/deep/a; --sync removes");
    sandbox.run("1", &["--sync"]).exits(2).says("--out");
}

fn the_users_files_stay() {
    let sandbox = published();
    sandbox.write("out/old/notes", "mine");
    sandbox.write("out/b", "B");
    write(&sandbox, r#"site [("index", "2")]"#, &["--sync"]).exits(0).says("left in place: out/b\n");
    assert_eq!(contents(&sandbox), "b:B index:2 old/notes:mine");
}

fn a_file_of_the_users_in_the_way_stops_everything() {
    for path in ["out/index", "out/b", "out/new/c", "out/new"] {
        let sandbox = published();
        sandbox.write(path, "X");
        let before = contents(&sandbox);
        write(&sandbox, SECOND, &["--sync"]).exits(1).says(&format!("{path} is in the way, and is your own"));
        assert_eq!(contents(&sandbox), before);
        write(&sandbox, SECOND, &["--sync", "--force"]).exits(0);
        assert_eq!(contents(&sandbox), "b:b index:2 new/c:c");
    }
}

fn inputs_stay() {
    let sandbox = published();
    let main = format!("fn main (x: File) -> Dict File = {SECOND};");
    write(&sandbox, &main, &["--sync", "--input", "x=@out/index"]).exits(1).says("is an input");
    write(&sandbox, &main, &["--sync", "--input", "x=@out/old"]).exits(0);
    assert_eq!(contents(&sandbox), "b:b index:2 new/c:c old/deep/a:a");
}

fn a_failure_empties_nothing() {
    let sandbox = published();
    write(&sandbox, r#"Err "no" is Result (Dict File) String"#, &["--sync"]).exits(3);
    assert_eq!(contents(&sandbox), "b:b index:1 old/deep/a:a");
    let unfinished = r#"(write_text "index" "2", write_text "b" (unwrap (utf8_to_string (unwrap None))))"#;
    write(&sandbox, unfinished, &["--sync", "--keep-going"]).exits(1);
    assert!(contents(&sandbox).starts_with("b:b index:") && contents(&sandbox).ends_with("old/deep/a:a"));
}

fn files_and_folders_change_places() {
    let sandbox = published();
    write(&sandbox, r#"site [("old", "file"), ("b/inner", "i")]"#, &["--sync"]).exits(0);
    assert_eq!(contents(&sandbox), "b/inner:i old:file");
}

fn hidden_names_stay_guarded() {
    let sandbox = Sandbox::new();
    write(&sandbox, r#"[write_text ".settings" "1"]"#, &[]).exits(0);
    write(&sandbox, r#"[write_text ".settings" "2"]"#, &["--sync"]).exits(0);
    write(&sandbox, r#"[write_text ".profile" "3"]"#, &["--sync"]).exits(1).says("--force");
    assert_eq!(fs::read_to_string(sandbox.path("out/.settings")).unwrap(), "2");
}

fn a_moved_folder_has_its_leftovers_listed() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{HEAD} {FIRST}"), &["--out", "first"]).exits(0);
    fs::rename(sandbox.path("first"), sandbox.path("out")).unwrap();
    sandbox.write("out/.hidden", "mine");
    write(&sandbox, SECOND, &["--sync", "--force"]).exits(0).says("left in place: out/old\n");
}
