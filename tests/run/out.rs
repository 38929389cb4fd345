//! `--out`.

use std::fs;
use std::io::Read;
use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Outcome, REX, Sandbox, images, pdf, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "out": names_follow_the_result, extensions_follow_the_content, keys_stay_inside_the_folder,
        hidden_files_do_not_join_the_users_own,
        plain_keys_keep_their_names, two_things_on_one_path_are_an_error, files_and_folders_with_one_hash_stay_apart,
        stale_files_conflict_until_forced, each_kind_of_stale_file_goes, what_is_not_stale_stays,
        an_input_is_never_stale, old_files_are_named_when_every_item_fails,
        the_last_line_counts_the_errs, a_killed_export_is_swept, a_slow_reader_gets_the_whole_result,
        nothing_is_replaced_unasked, a_result_without_files_says_so,
    ];
    trials.extend(images::needed(suite!["out": a_users_pdf_comes_back_as_pages]));
    trials
}

const HEAD: &str = "import std.artifacts (*); import std.storage (*); import std.list (range);
    fn pdf (text: String) -> Pdf = Pdf { content = put_string text };";

fn files_in(folder: &Path, prefix: &str) -> Vec<String> {
    let each = |entry: fs::DirEntry| {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() { files_in(&entry.path(), &format!("{name}/")) } else { vec![name] }
    };
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().flatten().flat_map(each).collect();
    names.sort();
    names
}

fn written(expression: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{HEAD} {expression}"), &["--out", "new/out"]).exits(0);
    files_in(&sandbox.path("new/out"), "")
}

fn names_follow_the_result() {
    assert_eq!(written("Ok (pdf \"a\") is Result Pdf String"), ["result.pdf"]);
    assert_eq!(
        written(
            "{ book = Some (pdf \"a\"), count = 3, log = put_string \"x\" } is { book: Option Pdf, count: i32, log: Hash }"
        ),
        ["book.pdf", "log.txt"]
    );
    assert_eq!(
        written("{ pages = map (\\n -> pdf (show n)) (range 0 10) }")[8..],
        ["pages/09.pdf", "pages/10.pdf"]
    );
    assert_eq!(written("[Ok (pdf \"a\"), Err \"bad\", Ok (pdf \"a\")]"), ["1.pdf", "3.pdf"]);
    assert_eq!(written("[(\"a\", pdf \"a\")]"), ["1.pdf"]);
    assert_eq!(written("put_tree (dict_singleton \"Makefile\" (Blob, put_string \"\"))"), ["Makefile"]);
    assert_eq!(
        written(
            "{ empty = JsonFile { content = put_string \"{}\" }, plain = put_string \"{}\" } is { empty: JsonFile, plain: Hash }"
        ),
        ["empty.json", "plain.txt"]
    );
}

fn extensions_follow_the_content() {
    let png = "put_bytes [137, 80, 78, 71, 13, 10, 26, 10]";
    let entries = [
        ("a", png, "a.png"),
        ("b.PNG", png, "b.PNG"),
        ("c.jpg", png, "c.jpg.png"),
        ("d.jpeg", "put_bytes [255, 216, 255, 224]", "d.jpeg"),
        ("e.pdf", "put_string \"its text\"", "e.pdf.txt"),
        ("f.fasta", "put_string \">seq\"", "f.fasta"),
        ("g", "put_string \"<?xml version='1.0'?><svg/>\"", "g.svg"),
        ("h", "put_string \"BMI of each patient\"", "h.txt"),
        ("i", "put_string \"name,mass\\nx,1\\ny,2\\n\"", "i.csv"),
        ("j", "put_string \"name\\tmass\\nx\\t1\\n\"", "j.tsv"),
        ("k", "put_string \"Dear Sam, hello.\\nWell, goodbye.\\n\"", "k.txt"),
        ("l", "put_bytes [0, 1, 2]", "l.bin"),
        ("v1.2", "put_string \"{\\\"a\\\": 1}\"", "v1.2.json"),
    ];
    let pairs =
        entries.map(|(key, content, _)| format!("({key:?}, Media {{ content = {content} }})")).join(", ");
    assert_eq!(written(&format!("dict_from_entries [{pairs}]")), entries.map(|(.., name)| name));
}

fn keys_stay_inside_the_folder() {
    let long = "é".repeat(300);
    let keys = format!(r#"["../up", "/root", "", "..", ".bashrc", "a\nb", "{long}"]"#);
    let names = written(&format!("dict_from_entries (map (\\key -> (key, pdf key)) {keys})"));
    assert_eq!(names[..6], ["_...pdf", "_.._up.pdf", "_.bashrc.pdf", "_.pdf", "_root.pdf", "a_b.pdf"]);
    assert!(names[6].len() <= 255 && names[6].ends_with("é.pdf"));
}

fn plain_keys_keep_their_names() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(255);
    let names = ["Makefile", "notes", "notes.txt", "photo", "photo.jpg", "text.pdf", "v1.2", &long];
    for name in names {
        let start: &[u8] = if name.starts_with("photo") { b"\x89PNG\r\n\x1a\n" } else { b"" };
        sandbox.write(format!("in/{name}"), [start, name.as_bytes()].concat());
    }
    let same = "fn main (files: Dict Hash) -> Dict Hash = files;";
    sandbox.run(same, &["--input", "files=@in", "--out", "out"]).exits(0);
    Outcome::of(&mut sandbox.shell("diff -r in out")).exits(0);
}

fn two_things_on_one_path_are_an_error() {
    let sandbox = Sandbox::new();
    let (long, longer) = ("x".repeat(300), "x".repeat(301));
    for (first, second) in [("a", "a.pdf"), ("a/b.pdf", "a_b.pdf"), (".a", "_.a"), (&long, &longer)] {
        let result =
            format!("{{ all = dict_from_entries [({first:?}, pdf \"1\"), ({second:?}, pdf \"2\")] }}");
        let refused = sandbox.run(&format!("{HEAD} {result}"), &["--out", "out", "--force"]).exits(1);
        refused.says(&format!("the keys {first:?} and {second:?} would both be written to out/all/"));
        assert!(!sandbox.path("out").exists());
    }
}

fn files_and_folders_with_one_hash_stay_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "{}");
    sandbox.write("mixed/b", "{}");
    sandbox.write("mixed/c", "{}\n");
    for folder in ["empty", "mixed/a"] {
        fs::create_dir(sandbox.path(folder)).unwrap();
    }
    let workflow = "fn main (a: Hash) -> (b: Hash) -> (c: Dict Hash) -> Dict Hash =
        dict_insert \"first\" a (dict_insert \"second\" b c);";
    for (out, first, second) in [("one", "file", "empty"), ("two", "empty", "file")] {
        let inputs = [format!("a=@{first}"), format!("b=@{second}")];
        let flags = ["--input", &inputs[0], "--input", &inputs[1], "--input", "c=@mixed", "--out", out];
        sandbox.run(workflow, &flags).exits(0);
        let is_folder = ["first", "second", "a", "b", "c"].map(|name| sandbox.path(out).join(name).is_dir());
        assert_eq!(is_folder, [first == "empty", second == "empty", true, false, false]);
    }
}

fn write_out(sandbox: &Sandbox, result: &str, flags: &[&str]) -> Outcome {
    sandbox.run(&format!("{HEAD} {result}"), &[&["--out", "out"], flags].concat())
}

fn stale_files_conflict_until_forced() {
    let sandbox = Sandbox::new();
    write_out(&sandbox, r#"[pdf "a", pdf "b", pdf "c", pdf "d"]"#, &[]).exits(0);
    let second = r#"[Ok (pdf "a"), Err "failed", Ok (pdf "c")]"#;
    write_out(&sandbox, second, &[]).exits(1).says("out/2.pdf and 1 more are stale").says("--force");
    assert_eq!(files_in(&sandbox.path("out"), ""), ["1.pdf", "2.pdf", "3.pdf", "4.pdf"]);
    write_out(&sandbox, second, &["--force"]).exits(0).says("removed 2 stale files");
    assert_eq!(files_in(&sandbox.path("out"), ""), ["1.pdf", "3.pdf"]);
    assert!(!write_out(&sandbox, second, &[]).exits(0).stderr.contains("warning"));
}

fn each_kind_of_stale_file_goes() {
    let tree = |names: &str| {
        format!("put_tree (dict_from_entries (map (\\it -> (it, (Blob, put_string it))) {names}))")
    };
    let image = |content: &str| format!("Image {{ content = put_string {content:?} }}");
    let under_key = |value: &str| format!("dict_singleton \"key\" ({value})");
    let cases: [(String, String, &[&str]); 10] = [
        (
            r#"{ a = Some (pdf "a"), b = pdf "b" } is { a: Option Pdf, b: Pdf }"#.into(),
            r#"{ a = None, b = pdf "b" } is { a: Option Pdf, b: Pdf }"#.into(),
            &["b.pdf"],
        ),
        (under_key(r#"Some [pdf "a"]"#), under_key("None is Option (List Pdf)"), &[]),
        (
            r#"Ok [pdf "a"] is Result (List Pdf) String"#.into(),
            r#"Err "" is Result (List Pdf) String"#.into(),
            &[],
        ),
        (r#"Some (pdf "a")"#.into(), "None is Option Pdf".into(), &[]),
        (r#"[[pdf "a"], [pdf "b"]]"#.into(), r#"[[pdf "a"]]"#.into(), &["1/1.pdf"]),
        (r#"map (\n -> pdf (show n)) (range 0 10)"#.into(), r#"[pdf "0"]"#.into(), &["1.pdf"]),
        (image("<svg/>"), image("%PDF-"), &["result.pdf"]),
        (under_key(&tree(r#"["a", "b"]"#)), under_key(&tree(r#"["a"]"#)), &["key/a"]),
        (under_key(&tree(r#"["a"]"#)), under_key(r#"put_string "a""#), &["key"]),
        (
            r#"(Some (pdf "a"), Some (pdf "b"))"#.into(),
            r#"(Some (pdf "a"), None is Option Pdf)"#.into(),
            &["result.pdf"],
        ),
    ];
    for (first, second, expected) in cases {
        let sandbox = Sandbox::new();
        write_out(&sandbox, &first, &[]).exits(0);
        write_out(&sandbox, &second, &[]).exits(1).says("stale");
        write_out(&sandbox, &second, &["--force"]).says("removed");
        assert_eq!(files_in(&sandbox.path("out"), ""), expected, "{second}");
        assert_eq!(Outcome::of(&mut sandbox.shell("find out -mindepth 1 -type d -empty")).stdout, "");
    }
}

fn an_input_is_never_stale() {
    let failing = r#"fn main (x: List Pdf) -> List (Result Pdf String) = map (\_ -> Err "no") x;"#;
    for (input, kept) in
        [("x=@./out", &["1.pdf", "2.pdf"][..]), ("x=@out/2.pdf", &["2.pdf"]), ("x=@links", &["1.pdf"])]
    {
        let sandbox = Sandbox::new();
        write_out(&sandbox, r#"[pdf "a", pdf "b"]"#, &[]).exits(0);
        Outcome::of(&mut sandbox.shell("mkdir links && ln -s ../out/1.pdf links")).exits(0);
        write_out(&sandbox, failing, &["--force", "--follow-links", "--input", input]).says("left in place");
        assert_eq!(files_in(&sandbox.path("out"), ""), kept, "{input}");
    }
}

fn old_files_are_named_when_every_item_fails() {
    let failed = r#"([Err "a", Err "b"] is List (Result Pdf String))"#;
    for (result, old) in [
        (failed.to_owned(), "out/2.pdf"),
        (format!("{{ list = {failed} }}"), "out/list/2.pdf"),
        (format!(r#"({failed}, pdf "a", pdf "b")"#), "out/1/2.pdf"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(old, "old");
        sandbox.write("out/notes.txt", "mine");
        write_out(&sandbox, &result, &[]).exits(0).says(&format!("left in place: {old}\n"));
    }
}

fn what_is_not_stale_stays() {
    let sandbox = Sandbox::new();
    // The user's own files, one of them with the very bytes of an item, and one that they edit.
    sandbox.write("out/list/2.pdf", "b");
    sandbox.write("out/list/notes.txt", "mine");
    write_out(&sandbox, r#"{ list = [pdf "a", pdf "b", pdf "c"] }"#, &[]).exits(0);
    sandbox.write("out/list/3.pdf", "edited");
    write_out(&sandbox, r#"{ list = [pdf "a"] }"#, &["--force"])
        .exits(0)
        .says("not part of this result, and left in place: out/list/2.pdf, out/list/3.pdf\n");

    // Other batches, and the results of other workflows.
    write_out(&sandbox, r#"dict_singleton "monday" (pdf "a")"#, &[]).exits(0);
    write_out(&sandbox, r#"dict_singleton "tuesday" (pdf "b")"#, &["--force"])
        .exits(0)
        .says("in place: out/monday.pdf");
    write_out(&sandbox, r#"Err "" is Result Image String"#, &["--force"]).exits(3);

    // A link in the place of a folder is not followed.
    write_out(&sandbox, r#"{ moved = [pdf "a"] }"#, &[]).exits(0);
    Outcome::of(&mut sandbox.shell("mv out/moved out/kept && ln -s kept out/moved")).exits(0);
    write_out(&sandbox, "{ moved = ([] is List Pdf) }", &["--force"]).exits(0);
    fs::remove_file(sandbox.path("out/moved")).unwrap();
    assert_eq!(
        files_in(&sandbox.path("out"), ""),
        [
            "kept/1.pdf",
            "list/1.pdf",
            "list/2.pdf",
            "list/3.pdf",
            "list/notes.txt",
            "monday.pdf",
            "tuesday.pdf"
        ]
    );
}

fn the_last_line_counts_the_errs() {
    let sandbox = Sandbox::new();
    let last_line = |outcome: Outcome| outcome.stderr.lines().last().unwrap_or_default().to_owned();
    let nested = r#"{ pages = [Ok (pdf "a"), Err 1], by_name = dict_singleton "a b" (Some (Err 2)) }
        is { pages: List (Result Pdf i32), by_name: Dict (Option (Result Pdf i32)) }"#;
    assert_eq!(
        last_line(write_out(&sandbox, nested, &[]).exits(0)),
        r#"the result holds 2 Errs, at by_name["a b"], pages[1]"#
    );
    let many = sandbox.run("list_repeat 25 (Err 1 is Result i32 i32)", &[]).exits(0);
    assert!(
        last_line(many).ends_with("25 Errs, at [0], [1], [2], [3], [4], [5], [6], [7], [8], [9] and 15 more")
    );
    assert_eq!(sandbox.run("[Ok 1 is Result i32 i32]", &[]).exits(0).stderr, "");
}

fn a_killed_export_is_swept() {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", format!("{HEAD} pdf \"a\""));
    let hidden = |folder: &str| Outcome::of(&mut sandbox.shell(&format!("ls -d {folder}/.rex-*"))).stdout;
    let killed = "strace -f -o trace -e inject=renameat2:signal=KILL rex run main.rex --out out";
    // First beside a folder that is not there yet, and then inside it.
    for place in [".", "out"] {
        Outcome::of(&mut sandbox.shell(killed));
        assert_eq!(hidden(place).lines().count(), 2);
        fs::create_dir_all(sandbox.path("out")).unwrap();
        sandbox.rex(&["run", "main.rex", "--out", "out"]).exits(0);
        assert_eq!(hidden(place), "");
        fs::remove_file(sandbox.path("out/result.pdf")).unwrap();
    }
    let live = fs::File::create(sandbox.path("out/.rex-export-live.lock")).unwrap();
    live.lock().unwrap();
    sandbox.write("out/.rex-export-live/0", "half");
    sandbox.rex(&["run", "main.rex", "--out", "out"]).exits(0);
    assert!(sandbox.path("out/.rex-export-live/0").exists());
}

fn a_slow_reader_gets_the_whole_result() {
    let sandbox = Sandbox::new();
    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let mut child = sandbox
        .command(REX)
        .args(["eval", "import std.list (range); range 0 100000"])
        .stdout(writer)
        .spawn()
        .unwrap();
    let capacity = rustix::pipe::fcntl_getpipe_size(&reader).unwrap() as u64;
    crate::support::eventually("the pipe fills", || {
        rustix::io::ioctl_fionread(&reader).unwrap() > capacity / 2
    });
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(serde_json::from_str::<Vec<u32>>(&text).unwrap(), Vec::from_iter(0..100_000));
}

fn hidden_files_do_not_join_the_users_own() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/own", "");
    sandbox.write("home/project/own", "");
    let tree = |name: &str, child: &str| format!("put_tree (dict_from_entries [({name:?}, {child})])");
    let inner = |name| format!("(Tree, {})", tree(name, "(Blob, put_string \"x\")"));
    for (result, path) in [
        (tree(".profile", "(Blob, put_string \"x\")"), ".profile"),
        (tree(".config", &inner("new")), ".config/new"),
        (tree("project", &inner(".envrc")), "project/.envrc"),
    ] {
        let run = |flags: &[&str]| sandbox.run(&format!("{HEAD} {result}"), flags);
        run(&["--out", "home"]).exits(1).says(&format!("home/{path} would be a hidden file"));
        assert!(!sandbox.path("home").join(path).exists());
        let empty = tempfile::tempdir_in(sandbox.path("")).unwrap();
        for _ in 0..2 {
            run(&["--out", empty.path().to_str().unwrap()]).exits(0);
        }
        assert_eq!(files_in(empty.path(), ""), [path]);
        run(&["--out", "home", "--force"]).exits(0);
        assert!(sandbox.path("home").join(path).exists());
    }
}

fn nothing_is_replaced_unasked() {
    let sandbox = Sandbox::new();
    let run = |text: &str, flags: &[&str]| {
        sandbox.run(&format!("{HEAD} pdf {text:?}"), &[&["--out", "out"], flags].concat())
    };
    let (notes, result) = (sandbox.write("out/notes.txt", "mine"), sandbox.path("out/result.pdf"));
    run("first", &[]).exits(0);
    run("first", &[]).exits(0);
    assert!(run("second", &[]).exits(1).says("--force").json()["content"].is_string());
    assert_eq!(fs::read(&result).unwrap(), b"first");
    run("second", &["--force"]).exits(0);
    assert_eq!((fs::read(result).unwrap(), fs::read(notes).unwrap()), (b"second".into(), b"mine".into()));
    sandbox.run("1", &["--out", "main.rex"]).exits(2).says("--out needs a folder");
}

fn a_result_without_files_says_so() {
    let (sandbox, digest) = (Sandbox::new(), format!("(unwrap (parse {:?}) is Hash)", "ab".repeat(32)));
    sandbox.run(&digest, &["--out", "out"]).exits(0).says("holds no files");
    let beside_a_file = format!("{HEAD} [{digest}, put_string \"a\"]");
    sandbox.run(&beside_a_file, &["--out", "both"]).exits(0).says("not written: abab");
    sandbox
        .run(&format!("{HEAD} Pdf {{ content = {digest} }}"), &["--out", "out"])
        .exits(1)
        .says("has no object");
    assert!(!sandbox.path("out").exists());
}

fn a_users_pdf_comes_back_as_pages() {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["qpdf"]);
    sandbox.write("mine.pdf", pdf::with_pages(&["one", "two"]));
    sandbox.write("broken.pdf", "not a PDF");
    let workflow = "import tools.qpdf as Q; import std.artifacts (Pdf);
        fn main (pdf: Pdf) -> Result Q.PdfSequenceOutput Q.QpdfError = Q.split_pages pdf None 1 [Q.CompressStreams false];";
    sandbox.run(workflow, &["--input", "pdf=@mine.pdf", "--out", "out"]).exits(0);
    assert_eq!(files_in(&sandbox.path("out"), ""), ["1.pdf", "2.pdf"]);
    assert!(String::from_utf8_lossy(&fs::read(sandbox.path("out/2.pdf")).unwrap()).contains("(two)"));
    let broken = sandbox.run(workflow, &["--input", "pdf=@broken.pdf", "--out", "none"]).exits(3).json();
    assert_eq!(broken["Err"]["kind"], "ProcessFailed");
    for folder in ["tmp", "store/.rex/containers"] {
        assert_eq!(fs::read_dir(sandbox.path(folder)).unwrap().count(), 0, "{folder}");
    }
}
