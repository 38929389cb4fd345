//! `File`s from flags, sheets and `--inputs`.

use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use serde_json::json;

use super::{run, shell};
use crate::support::{Outcome, Sandbox, hash_of, images, pdf, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["files":
        paths_give_files_lists_and_dicts, a_sheet_names_files_beside_itself, sheets_come_as_people_save_them,
        json_names_files_too, every_missing_file_is_reported_before_any_import, a_bad_sheet_gives_its_line,
        a_sheet_stays_inside_the_input_folders, a_sheet_in_the_home_folder_cannot_name_keys,
        an_unchanged_file_of_a_sheet_is_not_read_again,
    ];
    trials.extend(images::needed(suite!["files": history_and_gc_know_the_files_of_a_sheet]));
    trials
}

const ROWS: &str = "type Row = { sample: String, fastq_1: File, fastq_2: Option File };
    fn shown (file: File) -> String = \"\\{file.name}=\\{if is_folder file then \"/\" else read_text file}\";
    fn main (rows: List Row) -> List (String, String, Option String) =
        map (\\row -> (row.sample, shown row.fastq_1, map shown row.fastq_2)) rows;";

fn with_reads() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, content) in [("a 1.fq", "one"), ("a2.fq", "two"), ("b.fq", "three"), ("unused.fq", "unused")] {
        sandbox.write(format!("data/reads/{name}"), content);
    }
    sandbox
}

fn paths_give_files_lists_and_dicts() {
    let sandbox = Sandbox::new();
    for name in ["in/p10", "in/p9", "in/.hidden"] {
        sandbox.write(name, "{}");
    }
    shell(&sandbox, "mkdir in/empty; ln -s in/p9 link").exits(0);
    let echo = |ty: &str, flags: &str| run(&sandbox, &format!("fn main (x: {ty}) -> {ty} = x;"), flags);
    let content = |kind| hash_of(if kind == "Tree" { "{}\t" } else { "{}" });
    let file = |name, kind| json!({ "name": name, "content": content(kind), "kind": kind });
    let (empty, p9, p10) = (file("empty", "Tree"), file("p9", "Blob"), file("p10", "Blob"));
    assert_eq!(echo("File", "--input x=@link").exits(0).json(), file("link", "Blob"));
    assert_eq!(echo("Option File", "--input x=@in/empty/").exits(0).json(), empty);
    assert_eq!(echo("File", "--input x=@in/empty/..").exits(0).json()["name"], "in");
    assert_eq!(
        echo("List File", "--input x=@in --input x=@in/p9").exits(0).json(),
        json!([empty, p9, p10, p9])
    );
    assert_eq!(
        echo("Dict File", "--input x=@in").exits(0).json(),
        json!({ "empty": empty, "p9": p9, "p10": p10 })
    );
    assert_eq!(echo("File", &format!("--input x={p9}")).exits(0).json(), p9);
    echo("File", "--input x=link").exits(2).says("@link");
    echo("List File", "").exits(2).says("--input x=@PATH");
    echo("List { a: File }", "").exits(2).says("--input x=@SHEET");
}

fn a_sheet_names_files_beside_itself() {
    let sandbox = with_reads();
    sandbox.write("data/a.csv", "sample,fastq_1,fastq_2\nA,reads/a 1.fq,reads/a2.fq\n");
    sandbox.write("data/more/b.tsv", "sample\tfastq_1\nB\t../reads/b.fq\n");
    let both = run(&sandbox, ROWS, "--input rows=@data/a.csv --input rows=@data/more/b.tsv").exits(0);
    assert_eq!(both.json(), json!([["A", "a 1.fq=one", "a2.fq=two"], ["B", "b.fq=three", null]]));
    assert!(!sandbox.path("store").join(hash_of("unused")).exists());

    sandbox.write("data/here.csv", "sample,fastq_1\nC,data/reads\n");
    for line in [
        "cat data/here.csv | rex run main.rex --input rows=@/dev/stdin",
        "rex run main.rex --input rows=@/dev/stdin < data/here.csv",
    ] {
        assert_eq!(shell(&sandbox, line).exits(0).json(), json!([["C", "reads=/", null]]));
    }
}

fn sheets_come_as_people_save_them() {
    let sandbox = with_reads();
    let plain = "sample,fastq_1,fastq_2\nA,reads/a 1.fq,\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for sheet in [
        "\u{feff}Sample;FASTQ 1;FASTQ 2\r\nA; reads/a 1.fq ;NA\r\n;;\r\n".as_bytes(),
        b"Run 7\n\nnotes,fastq_1,sample\nx,\"reads/a 1.fq\",A",
        &utf16,
    ] {
        sandbox.write("data/s.csv", sheet);
        assert_eq!(
            run(&sandbox, ROWS, "--input rows=@data/s.csv").exits(0).json(),
            json!([["A", "a 1.fq=one", null]])
        );
    }
}

fn json_names_files_too() {
    let sandbox = with_reads();
    let earlier = run(&sandbox, r#"write_text "kept" "four""#, "").exits(0).json();
    let rows = json!([{ "sample": "A", "fastq_1": "reads/b.fq", "fastq_2": earlier }]);
    sandbox.write("data/in.json", json!({ "rows": rows }).to_string());
    assert_eq!(
        run(&sandbox, ROWS, "--inputs data/in.json").exits(0).json(),
        json!([["A", "b.fq=three", "kept=four"]])
    );
    let flag = r#"--input rows={"sample":"B","fastq_1":"data/reads/a2.fq"}"#;
    assert_eq!(run(&sandbox, ROWS, flag).exits(0).json(), json!([["B", "a2.fq=two", null]]));

    sandbox.write("data/in.json", json!({ "rows": [{ "sample": "A", "fastq_1": "absent" }] }).to_string());
    run(&sandbox, ROWS, "--inputs data/in.json")
        .exits(2)
        .says("data/in.json, at `rows[0].fastq_1`: data/absent does not");
    run(&sandbox, ROWS, &format!("--inputs data/in.json {flag}")).exits(0);
    // Only an input may be a path.
    let decoded =
        run(&sandbox, r#"import std.json; is_ok (json.decode "\"main.rex\"" is Result File String)"#, "");
    assert_eq!(decoded.exits(0).json(), false);
    let read = r#"import std.table (read_csv); read_csv "a\nmain.rex" is Result (List { a: File }) String"#;
    assert!(run(&sandbox, read, "").exits(3).stdout.contains("a workflow cannot open a path"));
}

fn every_missing_file_is_reported_before_any_import() {
    let sandbox = with_reads();
    sandbox.write(
        "data/s.csv",
        "sample,fastq_1,fastq_2\nA,reads/x,reads\\b.fq\nB,reads/b.fq,\n\nC,pipe,reads/x\n",
    );
    shell(&sandbox, "mkfifo data/pipe").exits(0);
    let source = "fn main (genome: File, rows: List { sample: String, fastq_1: File, fastq_2: Option File }) -> u8 = 0;";
    run(&sandbox, source, "--input genome=@data/reads/a2.fq --input rows=@data/s.csv")
        .exits(2)
        .says("4 files cannot be imported")
        .says("data/s.csv, line 2, column `fastq_1`: data/reads/x does not exist")
        .says("line 2, column `fastq_2`: data/reads\\b.fq does not exist")
        .says("line 5, column `fastq_1`: data/pipe is a pipe")
        .says("line 5, column `fastq_2`: data/reads/x does not exist")
        .says("separated by `/`");
    assert!(["two", "three"].iter().all(|content| !sandbox.path("store").join(hash_of(content)).exists()));
}

fn a_bad_sheet_gives_its_line() {
    let sandbox = with_reads();
    for (sheet, message) in [
        ("sample,reads\nA,x\n", "--input rows: s.csv: there is no column `fastq_1`"),
        (
            "sample,fastq_1\nA,\n",
            "line 2, column `fastq_1`: the cell is empty; if that is allowed, use `Option File`",
        ),
        ("sample,fastq_1,fastq_2\nA,main.rex\n", "--input takes no `Layout`"),
    ] {
        sandbox.write("s.csv", sheet);
        run(&sandbox, ROWS, "--input rows=@s.csv").exits(2).says(message);
    }
    run(&sandbox, ROWS, "--input rows=@data").exits(2).says("data is not a CSV or TSV sheet");
    sandbox.write("s.csv", "sample,fastq_1\n");
    run(&sandbox, ROWS, "--input rows=@s.csv").exits(0).says("s.csv has no rows");
}

fn a_sheet_stays_inside_the_input_folders() {
    let sandbox = Sandbox::new();
    let secret = sandbox.write("work-private/key", "secret");
    sandbox.write("work/own", "own");
    sandbox.write("sheets/folder/plain", "");
    sandbox.write("main.rex", format!("{} {ROWS}", super::HEAD));
    symlink(&secret, sandbox.path("sheets/link")).unwrap();
    symlink(secret.parent().unwrap(), sandbox.path("sheets/folder/way out")).unwrap();
    let with = |path: &str, flags: &str| {
        sandbox.write("sheets/s.csv", format!("sample,fastq_1\nA,{path}\n"));
        shell(&sandbox, &format!("cd work; rex run ../main.rex --input rows=@../sheets/s.csv {flags}"))
    };
    with("../work/own", "").exits(0);
    with("folder", "").exits(2).says("it is a symbolic link");
    let ways =
        ["../work-private/key", secret.to_str().unwrap(), "link", "folder/way out/key", "folder", ".."];
    for path in ways {
        with(path, "--follow-links").exits(2).says("outside the input folders").says("--input-root");
    }
    assert!(!sandbox.path("store").join(hash_of("secret")).exists());
    for path in &ways[..5] {
        with(path, "--follow-links --input-root ../work-private").exits(0);
    }
    with("link", "--input-root absent").exits(2).says("--input-root absent");
}

fn a_sheet_in_the_home_folder_cannot_name_keys() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.ssh/key", "secret");
    sandbox.write("home/reads/.a.fq", "one");
    sandbox.write("main.rex", format!("{} {ROWS}", super::HEAD));
    let with = |path: &str, flags: &str| {
        sandbox.write("home/s.csv", format!("sample,fastq_1\nA,{path}\n"));
        let mut rex = sandbox.shell(&format!("rex run main.rex --input rows=@home/s.csv {flags}"));
        Outcome::of(rex.env("HOME", sandbox.path("home")))
    };
    for path in [".ssh/key", "~/.ssh/key", "."] {
        with(path, "").exits(2).says("hidden files of your home folder");
    }
    with("~/reads/.a.fq", "").exits(0);
    with(".ssh/key", "--input-root home/.ssh").exits(0);
}

fn an_unchanged_file_of_a_sheet_is_not_read_again() {
    let sandbox = Sandbox::new();
    let source = "fn main (rows: List { file: File }) -> List Hash = map (.file.content) rows;";
    sandbox.write("s.csv", "file\na\nb\n");
    let contents = [b'a', b'b', b'c'].map(|byte| vec![byte; 5 << 20]);
    sandbox.write("a", &contents[0]);
    sandbox.write("b", &contents[1]);
    run(&sandbox, source, "--input rows=@s.csv").exits(0);
    sandbox.write("b", &contents[2]);
    let rerun = || shell(&sandbox, "rex run main.rex --input rows=@s.csv >result; cat /proc/$$/io").exits(0);
    rerun();
    let result = std::fs::read_to_string(sandbox.path("result")).unwrap();
    assert!(result.contains(&hash_of(&contents[0])) && result.contains(&hash_of(&contents[2])));
    // A shell's count includes what the children that it has waited for have read.
    let counts = rerun().stdout;
    let read: u64 = counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap();
    assert!(read < 1 << 20, "{read}");
}

fn history_and_gc_know_the_files_of_a_sheet() {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["qpdf"]);
    sandbox.write("scans/good.pdf", pdf::with_pages(&["one", "two"]));
    sandbox.write("scans/torn.pdf", "not a PDF");
    sandbox.write("scans/s.csv", "scan\ngood.pdf\ntorn.pdf\n");
    let source = r#"import tools.qpdf as Q;
        fn cover (scan: File) -> Result File Failure =
            let page <- Q.select_pages (to_pdf scan) "1" in Ok (make_folder "covers" [from_pdf scan.name page.pdf]);
        fn main (rows: List { scan: File }) -> List (Result File Failure) = map (\row -> cover row.scan) rows;"#;
    let ran = run(&sandbox, source, "--input rows=@scans/s.csv --out out").exits(0).says("1 Err, at [1]");
    assert!(
        ran.stderr.lines().any(|line| line.contains("failed") && line.contains("scans/torn.pdf")),
        "{ran:?}"
    );
    let why = sandbox.rex(&["why", "out/covers/good.pdf"]).exits(0).stdout;
    assert!(why.contains("qpdf.select_pages") && why.contains("/scans/good.pdf"), "{why}");

    let folder = ran.json()[0]["Ok"]["content"].as_str().unwrap().to_owned();
    assert!(sandbox.rex(&["why", &folder]).exits(0).stdout.contains("/scans/good.pdf"));
    let script = format!(
        "rex store pin {folder} && rex store gc --older-than 0s && rex store cat {folder}/good.pdf | cmp - out/covers/good.pdf"
    );
    shell(&sandbox, &script).exits(0);
}
