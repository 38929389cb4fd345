//! An empty folder and a file that holds `{}` have one hash. A run tells them apart, or says that it cannot.

use libtest_mimic::Trial;
use serde_json::json;

use super::Lab;
use crate::support::{Outcome, hash_of, images, suite};

pub fn trials() -> Vec<Trial> {
    suite!("cache::kinds":
        a_folder_gives_way_to_an_input_file,
        both_from_two_calls_are_refused,
        the_order_of_calls_changes_no_hash,
        a_file_value_keeps_them_apart,
        a_parent_lists_the_usual_hash,
        their_hash_as_text_is_refused,
        their_hash_as_text_can_still_be_read,
        braces_and_a_line_break_are_a_file,
        a_manifest_of_files_keeps_their_kinds_in_another_store,
        a_saved_listing_is_not_taken_for_its_folder,
        an_empty_folder_is_not_passed_off_as_a_file,
        what_says_its_kind_needs_no_telling_apart,
        a_listing_keeps_its_children_apart,
        what_python_does_not_return_is_not_held,
    )
}

/// Ways to come by each. Every one waits for the text `after`, and adds nothing of it.
const FILES: [&str; 4] = [
    r#"unwrap (S.file ("printf {} > $0" + after) [])"#,
    r#"unwrap (X.make ("printf {} > $0" + after))"#,
    r#"put_string ("{}" + after)"#,
    r#"child (unwrap (S.folder ("printf {} > $0/it" + after) []))"#,
];
const FOLDERS: [&str; 4] = [
    r#"unwrap (S.folder ("true" + after) [])"#,
    r#"unwrap (X.make ("mkdir $0" + after))"#,
    r#"put_tree (if after == "" then dict_empty else dict_empty)"#,
    r#"child (unwrap (S.folder ("mkdir $0/it" + after) []))"#,
];

/// A lab that also has `data/x.rex`, a tool that runs in rex's own process.
fn lab() -> Lab {
    let mut lab = Lab::new();
    lab.write("x.rex", include_str!("../containers/data/x.rex"));
    lab.rex(&["tools", "install", "x.rex"]).exits(0);
    let image = images::built(&["qpdf", "--provider", &lab.variables[0].1]);
    lab.set("REX_TOOL_X_IMAGE", image);
    lab
}

const HEAD: &str = r#"import tools.x as X; import std.file (children, make_folder, to_hash, write_text);
    fn child (folder: Hash) -> Hash = let entry: Entry = unwrap (dict_get "it" (get_tree folder)) in entry.hash;"#;

/// Runs a workflow in which `first` is there before `second` is begun.
fn in_turn(lab: &Lab, first: &str, second: &str, result: &str, out: &str) -> Outcome {
    lab.workflow(&format!(
        r#"{HEAD}
        let after = "", first = {first} in
        let after = if show first == "" then "?" else "", second = {second} in {result}"#
    ));
    lab.go(&["--out", out])
}

const BOTH: &str = "{ first = first, second = second }";

fn a_folder_gives_way_to_an_input_file() {
    let lab = lab();
    lab.write("braces", "{}");
    for (round, folder) in FOLDERS.into_iter().enumerate() {
        lab.workflow(&format!(
            r#"{HEAD} fn main (first: Hash) -> {{ first: Hash, second: Hash }} =
                let after = "", second = {folder} in {BOTH};"#
        ));
        let out = format!("out-{round}");
        lab.go(&["--input", "first=@braces", "--out", &out]).exits(0);
        assert!(lab.path(&out).join("second").is_dir(), "{folder}");
        assert_eq!(files_in(&lab, &out), ["{}"], "{folder}");
    }
}

fn the_order_of_calls_changes_no_hash() {
    let lab = lab();
    for (round, (file, folder)) in FILES.into_iter().zip(FOLDERS).enumerate() {
        for (out, first, second) in [("a", file, folder), ("b", folder, file)] {
            let outcome = in_turn(&lab, first, second, "map show [first, second]", &format!("{out}-{round}"));
            assert_eq!(outcome.exits(0).json(), json!([hash_of("{}"), hash_of("{}")]), "{first}");
        }
    }
}

fn a_file_value_keeps_them_apart() {
    let lab = lab();
    let (file, folder) = (r#"(write_text "it" ("{}" + after))"#, r#"(make_folder ("it" + after) [])"#);
    let ways =
        ["to_hash IT", "IT.content", r#"(unwrap (list_get 0 (children (make_folder "top" [IT])))).content"#];
    for (round, way) in ways.into_iter().enumerate() {
        let [file, folder] = [file, folder].map(|it| way.replace("IT", it));
        for (first, second, is_folder) in [(&file, &folder, "second"), (&folder, &file, "first")] {
            let out = format!("{is_folder}-{round}");
            assert_eq!(in_turn(&lab, first, second, BOTH, &out).exits(0).json()[is_folder], hash_of("{}\t"));
            assert!(lab.path(&out).join(is_folder).is_dir(), "{way}");
            assert_eq!(files_in(&lab, &out), ["{}"], "{way}");
        }
    }
}

fn a_parent_lists_the_usual_hash() {
    let lab = lab();
    std::fs::create_dir_all(lab.path("top/it")).unwrap();
    lab.workflow(&format!(r#"{HEAD} (make_folder "top" [make_folder "it" []]).content"#));
    assert_eq!(lab.go(&[]).exits(0).json(), lab.import("top"));
}

fn both_from_two_calls_are_refused() {
    let lab = lab();
    for (file, folder) in FILES.into_iter().zip(FOLDERS) {
        for (first, second) in [(file, folder), (folder, file)] {
            in_turn(&lab, first, second, BOTH, "out").exits(1).says("cannot tell whether").says("`File`");
            assert!(!lab.path("out").exists());
        }
    }
    in_turn(
        &lab,
        FOLDERS[1],
        FILES[1],
        r#"X.on "test -d $0" (if first == second then first else first)"#,
        "out",
    )
    .exits(1)
    .says("cannot tell whether");
}

/// A lab that has an empty folder `empty`, a file `braces`, and their one hash in `hash.txt`.
fn lab_with_both() -> Lab {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("empty")).unwrap();
    lab.write("braces", "{}");
    lab.write("hash.txt", hash_of("{}"));
    lab
}

/// Whatever was stored last, and whatever else the run holds.
fn their_hash_as_text_is_refused() {
    let (lab, hash) = (lab_with_both(), hash_of("{}"));
    lab.write("inputs.json", json!({"x": hash}).to_string());
    lab.write("sheet.csv", format!("it\n{hash}\n"));
    let (typed, text) = (format!("x={hash}"), format!("x={hash:?}"));
    let listed = format!("x=[{hash:?}]");
    let ways: [(&str, &str, &[&str]); 8] = [
        ("Hash", "x", &["--input", &typed]),
        ("Hash", "x", &["--inputs", "inputs.json"]),
        ("Hash", r#"(from_hash "it" x).content"#, &["--input", &typed]),
        ("List Hash", "unwrap (list_get 0 x)", &["--input", &listed]),
        ("List Row", "(unwrap (list_get 0 x)).it", &["--input", "x=@sheet.csv"]),
        ("String", "unwrap (parse x)", &["--input", &typed]),
        ("String", "unwrap (decode x)", &["--input", &text]),
        ("File", "unwrap (parse (read_text x))", &["--input", "x=@hash.txt"]),
    ];
    for (ty, body, flags) in ways {
        lab.workflow(&format!(
            "import std.file (File, from_hash, read_text); import std.json (decode); type Row = {{ it: Hash }};
            fn main (x: {ty}) -> (other: Option Hash) -> Hash = {body};"
        ));
        for stored in ["empty", "braces"] {
            for other in ["other=null", "other=@empty", "other=@braces"] {
                lab.import(stored);
                let outcome = lab.go(&[flags, &["--input", other, "--out", "out"]].concat());
                outcome.exits(1).says("cannot tell whether").says("@PATH");
                assert!(!lab.path("out").exists(), "{body}");
            }
        }
    }
}

fn their_hash_as_text_can_still_be_read() {
    let lab = lab_with_both();
    let input = format!("x={}", lab.import("braces"));
    lab.workflow(
        "type Outputs = { file: JsonFile, folder: Hash };
        fn main (x: Hash) -> (String, u64, Outputs) =
            (get_string x, length (get_tree x), { file = JsonFile { content = x }, folder = put_tree dict_empty });",
    );
    let result = lab.go(&["--input", &input, "--out", "out"]).exits(0).json();
    assert_eq!([&result[0], &result[1]], [&json!("{}"), &json!(0)]);
    assert!(lab.path("out/folder").is_dir());
    assert_eq!(files_in(&lab, "out"), ["{}"]);
}

/// Even if only a folder's listing ever said so.
fn braces_and_a_line_break_are_a_file() {
    let lab = Lab::new();
    lab.write("folder/it", "{}\n");
    lab.import("folder");
    lab.workflow("fn main (x: Hash) -> Dict Hash = { x };");
    lab.go(&["--input", &format!("x={}", hash_of("{}\n")), "--out", "out"]).exits(0);
    assert_eq!(files_in(&lab, "out"), ["{}\n"]);
}

/// A store that has imported the same folder, but has never run the workflow.
fn a_manifest_of_files_keeps_their_kinds_in_another_store() {
    let lab_with_data = || {
        let lab = Lab::new();
        lab.write("data/braces", "{}");
        std::fs::create_dir(lab.path("data/empty")).unwrap();
        lab.import("data");
        lab
    };
    let first = lab_with_data();
    first.workflow("import std.file (File, children); fn main (x: File) -> List File = children x;");
    let manifest = first.go(&["--input", "x=@data"]).exits(0).json();
    for (ty, files) in [("List File", "x"), ("String", "unwrap (decode x)")] {
        let lab = lab_with_data();
        lab.workflow(&format!(
            "import std.file (File, from_hash); import std.json (decode);
            fn main (x: {ty}) -> List File = map (\\(it: File) -> from_hash it.name it.content) ({files});"
        ));
        lab.go(&["--input", &format!("x={manifest}"), "--out", "out"]).exits(0);
        assert!(lab.path("out/empty").is_dir(), "{ty}");
        assert_eq!(files_in(&lab, "out"), ["{}"], "{ty}");
    }
}

fn a_saved_listing_is_not_taken_for_its_folder() {
    let lab = Lab::new();
    lab.write("data/folder/a", "a");
    let hash = lab.import("data/folder");
    let listing = lab.rex(&["store", "cat", &hash]).exits(0).stdout.clone();
    lab.write("data/listing", &listing);
    lab.import("data");
    lab.import("data/folder");
    lab.workflow("fn main (x: Hash) -> Hash = x;");
    lab.go(&["--input", &format!("x={hash}"), "--out", "out"]).exits(1).says("cannot tell whether");
    lab.workflow("import std.file (File); fn main (x: File) -> File = x;");
    let file = json!({"name": "it", "content": hash, "kind": "Blob"});
    lab.go(&["--input", &format!("x={file}"), "--out", "out"]).exits(0);
    assert_eq!(files_in(&lab, "out"), [listing]);
}

fn an_empty_folder_is_not_passed_off_as_a_file() {
    let lab = lab_with_both();
    lab.workflow("import std.file (File); fn main (x: File) -> File = { x with { kind = Blob } };");
    lab.go(&["--input", "x=@empty", "--out", "out"]).exits(1).says("its content is a folder");
    lab.workflow("fn main (x: Hash) -> Hash = x;");
    let outcome = lab.go(&["--input", "x=@empty", "--out", "out"]);
    assert!(lab.path("out").is_dir() && !outcome.exits(0).stderr.contains("warning"));
}

fn what_says_its_kind_needs_no_telling_apart() {
    let lab = lab();
    let result = r#"{ first = put_tree (dict_singleton "it" (Tree, first)), second = JsonFile { content = second } }
        is { first: Hash, second: JsonFile }"#;
    in_turn(&lab, FOLDERS[0], FILES[0], result, "out").exits(0);
    assert!(lab.path("out/first/it").is_dir());
    assert_eq!(files_in(&lab, "out"), ["{}"]);
}

fn a_listing_keeps_its_children_apart() {
    let lab = Lab::new();
    lab.workflow(
        r#"fn hash_of (entry: Entry) -> Hash = entry.hash;
        map hash_of (get_tree (unwrap (S.folder "mkdir $0/a $0/c; printf {} > $0/b" [])))"#,
    );
    assert_eq!(lab.go(&["--out", "out"]).exits(0).json()["b"], hash_of("{}"));
    assert!(lab.path("out/a").is_dir() && lab.path("out/c").is_dir());
    assert_eq!(files_in(&lab, "out"), ["{}"]);
}

/// Such a job has an empty folder among its outputs whenever the function returns no file.
fn what_python_does_not_return_is_not_held() {
    let lab = Lab::new();
    images::built(&["python", "--provider", &lab.variables[0].1]);
    lab.write("p.py", "def braces() -> str:\n    return '{}'\n");
    lab.rex(&["tools", "install", "p.py"]).exits(0);
    lab.workflow("import tools.p as P; { file = put_string (unwrap P.braces) }");
    lab.go(&["--out", "out"]).exits(0);
    assert_eq!(files_in(&lab, "out"), ["{}"]);
}

/// The text of each file at the top of a folder, but for the hidden ones and the result itself.
fn files_in(lab: &Lab, folder: &str) -> Vec<String> {
    let paths = std::fs::read_dir(lab.path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let is_own = |name: &str| name.starts_with('.') || name == "result.json";
    let files = paths.filter(|path| path.is_file() && !is_own(&path.file_name().unwrap().to_string_lossy()));
    files.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}
