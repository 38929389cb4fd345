//! `--out`.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Sandbox, images, pdf, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "out": names_follow_the_result, extensions_follow_the_content, keys_stay_inside_the_folder,
        hidden_files_do_not_join_the_users_own,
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
    let pairs = entries.map(|(key, content, _)| format!("({key:?}, {content})")).join(", ");
    assert_eq!(written(&format!("dict_from_entries [{pairs}]")), entries.map(|(.., name)| name));
}

fn keys_stay_inside_the_folder() {
    let long = "é".repeat(300);
    let keys = format!(r#"["../up", "/root", "", "..", ".bashrc", "a\nb", "a_b", "{long}"]"#);
    let names = written(&format!("dict_from_entries (map (\\key -> (key, pdf key)) {keys})"));
    assert_eq!(
        names[..7],
        ["_...pdf", "_.._up.pdf", "_.bashrc.pdf", "_.pdf", "_root.pdf", "a_b-2.pdf", "a_b.pdf"]
    );
    assert!(names[7].len() < 255 && names[7].ends_with("é.pdf"));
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
