//! `--out` for a result that holds `File`s.

use std::fs;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;

use super::{run, shell};
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["files":
        a_pipelines_result_has_a_folder_for_each_sample, only_keys_and_collections_make_folders,
        a_folder_comes_back_as_it_was, a_collision_names_both, an_index_is_never_older_than_its_file,
        the_files_of_a_failed_item_are_stale, batches_share_a_folder, keep_going_writes_what_is_whole,
        an_unfinished_item_keeps_its_old_files,
    ]
}

const PIPELINE: &str = r#"
    type Bam = { bam: File, bai: File };
    type Sample = { bam: Bam, vcf: File, qc: List File };
    type Results = { samples: Dict (Result Sample String), joint: File, report: Result File String };
    fn sample (name: String, state: String) -> Result Sample String =
        if state == "err" then Err "corrupt" else if state == "stop" then fail "out of time" else Ok {
            bam = { bam = write_text "\{name}.bam" state, bai = file "\{name}.bam.bai" },
            vcf = file "\{name}.vcf.gz",
            qc = [file "\{name}_1.json", file "\{name}_2.json"],
        };
    fn main (b: String) -> Result Results String = Ok {
        samples = { A = sample "A" "ok", B = sample "B" b },
        joint = file "joint.vcf.gz",
        report = Ok (file "multiqc_report.html"),
    };"#;

const WITHOUT_B: &str = "joint.vcf.gz multiqc_report.html samples/A/A.bam samples/A/A.bam.bai samples/A/A.vcf.gz \
    samples/A/qc/A_1.json samples/A/qc/A_2.json";

fn write(sandbox: &Sandbox, source: &str, flags: &str) -> Outcome {
    let source = format!("fn file (name: String) -> File = write_text name name; {source}");
    run(sandbox, &source, &format!("--out out {flags}"))
}

/// The files and empty folders that were written.
fn listing(sandbox: &Sandbox) -> String {
    let find = r"find out -type f -printf '%P\n' -o -empty -printf '%P/\n' | LC_ALL=C sort";
    Vec::from_iter(shell(sandbox, find).exits(0).stdout.lines()).join(" ")
}

fn a_pipelines_result_has_a_folder_for_each_sample() {
    let sandbox = Sandbox::new();
    write(&sandbox, PIPELINE, "--input b=err").exits(0).says("wrote 7 results").says("1 Err, at samples.B");
    assert_eq!(listing(&sandbox), WITHOUT_B);
    assert_eq!(fs::read(sandbox.path("out/samples/A/qc/A_2.json")).unwrap(), b"A_2.json");
}

fn only_keys_and_collections_make_folders() {
    for (expression, expected) in [
        (r#"file "Makefile""#, "Makefile"),
        (r#"make_folder "f" [file "a", make_folder "e" [], write_text "j" "{}"]"#, "f/a f/e/ f/j"),
        (r#"[[file "a"], [file "b", file "a"]]"#, "a b"),
        (r#"(Some (file "a"), [(1, file "b")])"#, "a b"),
        (r#"{ x = file "a", y = file "a", b = file "b", "../z" = file "c" }"#, "_.._z/c b x/a y/a"),
        (r#"{ x = Some [file "a"], y = [] } is { x: Option (List File), y: List File }"#, "x/a"),
        (r#"type T = Leaf File | Fork { kids: List T }; Fork { kids = [Leaf (file "a")] }"#, "kids/a"),
        (r#"{ "x/y/a" = file "a", "/../b" = file "b" }"#, "_/_../b x/y/a"),
        (r#"(file "a", to_pdf (file "b"))"#, "a result.pdf"),
        (r#"{ k = (file "a", [put_string "b"]) }"#, "k/1.txt k/a"),
    ] {
        let sandbox = Sandbox::new();
        write(&sandbox, expression, "").exits(0);
        assert_eq!(listing(&sandbox), expected, "{expression}");
    }
}

/// Seeded folders of awkward names go in and come out, as each type that takes a folder.
fn a_folder_comes_back_as_it_was() {
    const NAMES: [&str; 8] = ["a", "-rf", "a b", "é東", "$(x)", "*", "line\nbreak", "1.2.txt"];
    for seed in 0..6u8 {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path("in")).unwrap();
        for &[depth, content, first, second] in blake3::hash(&[seed]).as_bytes().as_chunks().0 {
            let names = [first, second].map(|byte| NAMES[usize::from(byte) % NAMES.len()]);
            let path = sandbox.path("in").join(names[..=usize::from(depth % 2)].join("/"));
            // A path that is taken already is passed over.
            let _ = fs::create_dir_all(path.parent().unwrap()).and_then(|()| match content % 3 {
                0 => fs::create_dir(&path),
                1 => fs::write(&path, "{}"),
                _ => fs::write(&path, [content]),
            });
        }
        for (ty, copy) in [("File", "out/in"), ("List File", "out"), ("Dict File", "out")] {
            write(&sandbox, &format!("fn main (x: {ty}) -> {ty} = x;"), "--input x=@in").exits(0);
            shell(&sandbox, &format!("diff -r in {copy} && rm -r out")).exits(0);
        }
    }
}

fn a_collision_names_both() {
    let sandbox = Sandbox::new();
    for (expression, message) in [
        (r#"{ k = [file "a", write_text "a" ""] }"#, "`k[0]` and `k[1]` would both be written to out/k/a"),
        (r#"(write_text "a" "{}", make_folder "a" [])"#, "`[0]` and `[1]` would both be written to out/a"),
        (
            r#"{ x = file "qc", qc = [file "a"] } is { x: File, qc: List File }"#,
            "`x` and the folder of `qc[0]`",
        ),
        (r#"(file "result.pdf", to_pdf (file "b"))"#, "`[0]` and a `Hash` or an artifact"),
        (r#"{ "a/b" = file "x", a_b = file "y" }"#, "the keys \"a/b\" and \"a_b\""),
    ] {
        assert!(!write(&sandbox, expression, "--force").exits(1).says(message).stdout.is_empty());
        assert!(!sandbox.path("out").exists());
    }
    sandbox.write("out/mine", "");
    write(&sandbox, r#"file ".profile""#, "").exits(1).says("hidden file");
}

fn an_index_is_never_older_than_its_file() {
    let sandbox = Sandbox::new();
    let path = |name| sandbox.path("out/samples/B").join(name);
    let time = |name| fs::metadata(path(name)).unwrap().modified().unwrap();
    write(&sandbox, PIPELINE, "--input b=first").exits(0);
    assert!(time("B.bam.bai") >= time("B.bam"));

    let long_ago = SystemTime::now() - Duration::from_secs(1000);
    for name in ["B.bam", "B.bam.bai", "B.vcf.gz"] {
        fs::File::open(path(name)).unwrap().set_modified(long_ago).unwrap();
    }
    write(&sandbox, PIPELINE, "--input b=second --force").exits(0);
    assert!(time("B.bam") > long_ago && time("B.bam.bai") >= time("B.bam"));
    assert_eq!(time("B.vcf.gz"), long_ago);

    // The order of the fields is the tool's own, and not that of the alphabet.
    let tool = r#"import std.file (*);
        pub fn pair (text: String) -> { bam: File, bai: File } = { bam = write_text "c.bam" text, bai = write_text "c.bai" "" };"#;
    sandbox.write("pairs.rex", tool);
    sandbox.rex(&["tools", "install", "pairs.rex"]).exits(0);
    let pair =
        |text| write(&sandbox, &format!("import tools.pairs; pairs.pair {text:?}"), "--force").exits(0);
    pair("first");
    shell(&sandbox, "touch -d 2020-01-01 out/c.*").exits(0);
    pair("second");
    shell(&sandbox, "[ ! out/c.bai -ot out/c.bam ]").exits(0);
}

fn the_files_of_a_failed_item_are_stale() {
    let sandbox = Sandbox::new();
    write(&sandbox, PIPELINE, "--input b=ok").exits(0);
    write(&sandbox, PIPELINE, "--input b=err").exits(1).says("out/samples/B/B.bam and 4 more are stale");
    write(&sandbox, PIPELINE, "--input b=err --force").exits(0).says("removed 5 stale files");
    assert_eq!(listing(&sandbox), WITHOUT_B);
}

fn batches_share_a_folder() {
    let sandbox = Sandbox::new();
    write(&sandbox, r#"[file "a"]"#, "").exits(0);
    write(&sandbox, r#"[file "b"]"#, "--force").exits(0).says("left in place: out/a");
    assert_eq!(listing(&sandbox), "a b");
}

fn keep_going_writes_what_is_whole() {
    let sandbox = Sandbox::new();
    write(&sandbox, PIPELINE, "--input b=stop").exits(1);
    assert!(!sandbox.path("out").exists());
    let ran = write(&sandbox, PIPELINE, "--input b=stop -k")
        .exits(1)
        .says("out of time")
        .says("7 finished results");
    assert_eq!((ran.stdout, listing(&sandbox)), (String::new(), WITHOUT_B.into()));

    for (expression, expected) in [
        (r#"[file "a", read_text (make_folder "f" []) |> file, file "c"]"#, "a c"),
        (r#"[to_pdf (file "a"), fail "no", to_pdf (file "c")]"#, "1.pdf 3.pdf"),
        (r#"(to_pdf (file "a"), fail "no" is Pdf)"#, "1.pdf"),
        (r#"[file "a", File { name = fail "no", content = put_string "", kind = Blob }]"#, "a"),
    ] {
        let sandbox = Sandbox::new();
        write(&sandbox, expression, "-k").exits(1);
        assert_eq!(listing(&sandbox), expected, "{expression}");
    }
}

fn an_unfinished_item_keeps_its_old_files() {
    let pdfs = r#"fn main (b: String) -> List Pdf = [to_pdf (file "a"), if b == "ok" then to_pdf (file b) else fail b];"#;
    for (source, kept) in [(PIPELINE, "out/samples/B/B.bam"), (pdfs, "out/2.pdf")] {
        let sandbox = Sandbox::new();
        write(&sandbox, source, "--input b=ok").exits(0);
        let before = listing(&sandbox);
        write(&sandbox, source, "--input b=stop -k --force").exits(1).says(&format!("left in place: {kept}"));
        assert_eq!(listing(&sandbox), before);
    }
}
