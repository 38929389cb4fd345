//! The functions of `std.file`, and records that a workflow forges.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::{run, shell};
use crate::run::proxy::script;
use crate::support::{Sandbox, hash_of, suite};

pub fn trials() -> Vec<Trial> {
    suite!["files":
        functions_give_what_they_say, misuse_names_the_file, a_forged_record_is_refused_everywhere,
        a_file_may_hold_a_listing, a_folder_that_repeats_itself_is_bounded,
    ]
}

const FOLDER: &str = r#"
    fn file (name: String) -> File = write_text name name;
    fn top() -> File = make_folder "top" [
        file "p10.fq", file "p9.fq", file ".hidden.fq", make_folder "empty" [], write_text "braces" "{}",
        make_folder "sub" [file "a.fastq", make_folder "deep" [file "b.fq"]],
    ];
    fn names (files: List File) -> List String = map (.name) files;"#;

fn functions_give_what_they_say() {
    let sandbox = Sandbox::new();
    let cases: [(&str, Value); 16] = [
        (r#"file "a""#, json!({ "name": "a", "content": hash_of("a"), "kind": "Blob" })),
        ("names (children top)", json!([".hidden.fq", "braces", "empty", "p9.fq", "p10.fq", "sub"])),
        ("map is_folder (children top)", json!([false, false, true, false, false, true])),
        (r#"names (glob "*.fq" top)"#, json!(["p9.fq", "p10.fq"])),
        (r#"names (glob "**/*.{fq,fastq}" top)"#, json!(["p9.fq", "p10.fq", "a.fastq", "b.fq"])),
        (r#"names (glob "s*/*" top)"#, json!(["a.fastq", "deep"])),
        (r#"map read_text (find_path "./sub/deep/b.fq" top)"#, json!("b.fq")),
        (r#"(find_path "sub/absent" top, find_path "p9.fq/x" top)"#, json!([null, null])),
        (r#"(size top, size (file "é"), size (make_folder "e" []))"#, json!([34, 2, 0])),
        (r#"file "a" |> rename "b" |> \it -> (it.name, read_text it)"#, json!(["b", "a"])),
        (r#"read_bytes (write_bytes "b" [0, 255])"#, json!([0, 255])),
        (r#"length (children (make_folder "twice" [file "a", file "a"]))"#, json!(1)),
        (r#"from_hash "top" (to_hash top) == top"#, json!(true)),
        (
            r#"(from_pdf "b" (to_pdf (file "a")) |> read_text, (to_image (file "a")).content)"#,
            json!(["a", hash_of("a")]),
        ),
        (
            r#"file "a" |> to_media |> from_media "b" |> to_json_file |> from_json_file "c" |> read_text"#,
            json!("a"),
        ),
        (r#"to_image (file "a") |> from_image "b.png" |> (.name)"#, json!("b.png")),
    ];
    for (expression, expected) in cases {
        assert_eq!(
            run(&sandbox, &format!("{FOLDER} {expression}"), "").exits(0).json(),
            expected,
            "{expression}"
        );
    }
}

fn misuse_names_the_file() {
    let sandbox = Sandbox::new();
    for (expression, message) in [
        ("read_text top", "\"top\" is a folder, not a file"),
        ("to_pdf top", "\"top\" is a folder, not a file"),
        (r#"children (write_text "braces" "{}")"#, "\"braces\" is a file, not a folder"),
        (r#"read_text (write_bytes "raw" [255])"#, "cannot read \"raw\" as text"),
        (r#"find_path "../x" top"#, "\"..\" cannot be the name of a file"),
        (r#"glob "{a" top"#, "not a valid glob"),
        (
            r#"make_folder "f" [file "a", file "b", write_text "a" ""]"#,
            "at [0] and [2] are both called \"a\"",
        ),
        (r#"rename "a/b" top"#, "it holds a slash"),
        (r#"write_text "" """#, "it is empty"),
        (r#"from_hash (string_join "" (list_repeat 256 "a")) top.content"#, "longer than 255 bytes"),
    ] {
        run(&sandbox, &format!("{FOLDER} {expression}"), "").exits(1).says(message);
    }
}

fn a_forged_record_is_refused_everywhere() {
    let sandbox = Sandbox::new();
    let (file, unit) = (json!({ "kind": "named", "name": "std.file.File" }), json!({ "kind": "tuple" }));
    let take = json!([{ "scheme": { "type": { "kind": "fun", "params": [file], "ret": unit } }, "params": ["file"] }]);
    let manifest = json!({ "protocolVersion": 1, "module": "tools.outside", "typeBundle": { "values": { "take": take } } });
    script(&sandbox, "tools/rex-tool-outside", &format!("[ $1 = manifest ] && echo '{manifest}' || echo []"));
    run(&sandbox, r#"import tools.outside; outside.take (write_text "x" "")"#, "").exits(0);
    let absent = format!("(unwrap (parse {:?}))", hash_of("absent"));
    for (fields, message) in [
        (
            r#"name = "../up", content = put_string "x", kind = Blob"#,
            "\"../up\" cannot be the name of a file",
        ),
        (
            r#"name = "x", content = put_string "x", kind = Tree"#,
            "has the kind Tree, but its content is a file",
        ),
        (
            r#"name = "x", content = top.content, kind = Blob"#,
            "has the kind Blob, but its content is a folder",
        ),
        (&format!(r#"name = "x", content = {absent}, kind = Blob"#), "has no object"),
    ] {
        for usage in ["size it", r#"make_folder "f" [it]"#, "to_hash it", "outside.take it", "[it]"] {
            let source = format!("import tools.outside; {FOLDER} let it = File {{ {fields} }} in {usage}");
            run(&sandbox, &source, "--out out").exits(1).says(message);
            assert!(!sandbox.path("out").exists() && !sandbox.path("up").exists());
        }
    }
    sandbox.write(
        "in.json",
        json!({ "x": { "name": "x", "content": hash_of("x"), "kind": "Tree" } }).to_string(),
    );
    run(&sandbox, "fn main (x: File) -> File = x;", "--inputs in.json")
        .exits(2)
        .says("in.json, at `x`: the File");
}

fn a_file_may_hold_a_listing() {
    let sandbox = Sandbox::new();
    sandbox.write("data/folder/a", "a");
    shell(&sandbox, "rex store cat $(rex store import data/folder) > data/listing").exits(0);
    let source =
        "fn main (x: File) -> List (Bool, Bool) = map (\\it -> (is_folder it, size it > 1)) (children x);";
    assert_eq!(
        run(&sandbox, source, "--input x=@data").exits(0).json(),
        json!([[true, false], [false, true]])
    );
}

fn a_folder_that_repeats_itself_is_bounded() {
    let grow = r#"import std.list (range);
        fn huge() -> File = foldl (\inner _ -> make_folder "f" (map (\n -> rename (show n) inner) (range 0 10)))
            (write_text "x" "x") (range 0 12);"#;
    let sandbox = Sandbox::new();
    assert_eq!(run(&sandbox, &format!("{grow} size huge"), "").exits(0).json(), 1_000_000_000_000_u64);
    run(&sandbox, &format!(r#"{grow} glob "**/none" huge"#), "").exits(1).says("1000000 paths at most");
}
