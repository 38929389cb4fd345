//! The examples that take PDF files through Docker, run as their comments say.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;

use super::fixtures;
use crate::support::picture::{Picture, RED, WHITE};
use crate::support::tools::{Bench, link};
use crate::support::{Outcome, REX, Sandbox, images, leftovers, repository, suite};

pub fn trials() -> Vec<Trial> {
    let trials = suite!["poppler::examples":
        the_diagram_book_is_whole_and_the_same_each_time,
        a_pdf_becomes_its_pages,
        a_corrupt_pdf_is_an_err,
        what_is_missing_is_named_with_its_mend,
        an_outgrown_limit_names_its_key,
        a_batch_gets_past_its_corrupt_files,
    ];
    images::needed_with("docker", trials)
}

fn fixture(name: &str) -> Vec<u8> {
    let bench = Bench::new("poppler", fixtures::make);
    bench.bytes(&bench.fixture(name))
}

/// A sandbox in which `my paper.PDF` has twelve pages.
fn with_paper() -> Sandbox {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["poppler"]);
    sandbox.write("my paper.PDF", fixture("dozen"));
    sandbox
}

fn example(sandbox: &Sandbox, name: &str, inputs: &[&str]) -> Command {
    let mut command = sandbox.command(REX);
    command.env("REX_PROVIDER", "docker").arg("run").arg(repository(&format!("examples/{name}.rex")));
    command.args(["--out", "out"]).args(inputs.iter().flat_map(|input| ["--input", input]));
    command
}

fn pdf_pages(sandbox: &Sandbox) -> Command {
    example(sandbox, "pdf-pages", &["pdf=@my paper.PDF", "dpi=72"])
}

/// Runs the command, which must leave nothing behind however it ends.
#[track_caller]
fn tidily(sandbox: &Sandbox, command: &mut Command) -> Outcome {
    let outcome = Outcome::of(command);
    leftovers::assert_none(sandbox, "docker");
    outcome
}

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn read(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.path("out").join(name)).unwrap()
}

fn the_diagram_book_is_whole_and_the_same_each_time() {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["graphviz", "qpdf", "poppler"]);
    let first = tidily(&sandbox, &mut example(&sandbox, "diagram-book", &[])).exits(0).json();
    let titles = ["How this book was made", "The citric acid cycle", "The divisors of 180"];
    assert_eq!(first["Ok"]["titles"], json!(titles));
    assert_eq!(names(&sandbox, "out"), ["book.pdf", "pages", "text.txt"]);
    assert_eq!(names(&sandbox, "out/pages"), ["1.png", "2.png", "3.png"]);
    assert!(read(&sandbox, "book.pdf").starts_with(b"%PDF-"));
    assert!(String::from_utf8(read(&sandbox, "text.txt")).unwrap().contains("α-ketoglutarate"));

    let fills = [[0xdb, 0xea, 0xfe, 255], [0xdc, 0xfc, 0xe7, 255], [0xed, 0xe9, 0xfe, 255]];
    for (number, fill) in (1..).zip(fills) {
        let page = Picture::of_png(&read(&sandbox, &format!("pages/{number}.png")));
        assert_eq!((page.width, page.height), (1755, 1240));
        assert!(page.count(fill) > 10_000, "page {number} lacks its boxes");
        let inside = |at: usize| (50..1705).contains(&(at % 1755)) && (50..1190).contains(&(at / 1755));
        let stray = page.pixels.iter().enumerate().find(|(at, pixel)| **pixel != WHITE && !inside(*at));
        assert_eq!(stray, None, "page {number} runs into its margin");
    }

    let again = Outcome::of(example(&sandbox, "diagram-book", &[]).arg("--no-cache")).exits(0).json();
    assert_eq!(again, first);
}

fn a_pdf_becomes_its_pages() {
    let sandbox = &with_paper();
    let result = tidily(sandbox, &mut pdf_pages(sandbox)).exits(0).json();
    assert_eq!(result["Ok"].as_array().unwrap().len(), 12);
    let expected: Vec<_> = (1..=12).map(|number| format!("{number:02}.png")).collect();
    assert_eq!(names(sandbox, "out"), expected);
    for (number, name) in (1..).zip(expected) {
        assert_eq!(Picture::of_png(&read(sandbox, &name)).count(RED), 100 * number, "{name}");
    }
    assert_eq!(names(sandbox, "."), ["my paper.PDF", "out", "store", "tmp", "tools"]);
}

fn a_corrupt_pdf_is_an_err() {
    let sandbox = &with_paper();
    sandbox.write("my paper.PDF", &fixture("dozen")[..999]);
    let error = tidily(sandbox, &mut pdf_pages(sandbox)).exits(3).json()["Err"].take();
    assert_eq!((&error["kind"], &error["exit_code"]), (&json!("ProcessFailed"), &json!(1)));
    assert!(error["message"].as_str().unwrap().contains("Couldn't read xref table"), "{error}");
    assert!(!sandbox.path("out").exists());
}

fn what_is_missing_is_named_with_its_mend() {
    let sandbox = &with_paper();
    let no_daemon = format!("unix://{}", sandbox.path("absent.sock").display());
    tidily(sandbox, pdf_pages(sandbox).env("DOCKER_HOST", no_daemon))
        .exits(1)
        .says("no Docker daemon answers")
        .says("systemctl start docker");
    // The daemon's own image is in use by other tests, so it is runc's that is missing.
    tidily(
        sandbox,
        pdf_pages(sandbox).env("REX_PROVIDER", "runc").env("XDG_DATA_HOME", sandbox.path("data")),
    )
    .exits(1)
    .says("rex-tool-poppler:local is not on this host")
    .says("`rex setup poppler`");
    tidily(sandbox, pdf_pages(sandbox).env("REX_TOOL_POPPLER_IMAGE", format!("sha256:{:064}", 0)))
        .exits(1)
        .says("is not on this host")
        .says("`rex image list`");
    fs::remove_file(link(sandbox, "poppler")).unwrap();
    tidily(sandbox, &mut pdf_pages(sandbox))
        .exits(2)
        .says("`poppler` is not installed")
        .says("`rex setup poppler`");
    assert!(!sandbox.path("out").exists());
}

fn an_outgrown_limit_names_its_key() {
    let sandbox = &with_paper();
    for (key, bytes, format, dpi) in
        [("scratch_bytes", 1 << 20, "Tiff", 200), ("memory_bytes", 64 << 20, "Png", 9000)]
    {
        let mut policy =
            json!({ "schema_version": "rex.execution/v1", "resources": { "scratch_bytes": 16 << 20 } });
        policy["resources"][key] = bytes.into();
        sandbox.write("config/rex/policies/poppler.json", policy.to_string());
        let source = format!(
            "import tools.poppler (*); import std.artifacts as A;
             fn main (pdf: A.Pdf) -> Bool = is_ok (pdftocairo pdf CairoFormat.{format} PdfToCairoOptions {{ resolution = Some {dpi}.0 }});"
        );
        sandbox.run(&source, &["--input", "pdf=@my paper.PDF"]).exits(1).says(&format!("resources.{key}"));
        leftovers::assert_none(sandbox, "docker");
    }
}

fn a_batch_gets_past_its_corrupt_files() {
    let sandbox = &with_paper();
    for (name, content) in
        [("=résumé 1.PDF", "narrow_columns"), ("a.pdf", "dozen"), ("b.pdf", "garbage"), ("c.pdf", "locked")]
    {
        sandbox.write(format!("papers/{name}"), fixture(content));
    }
    sandbox.write("papers/d.pdf", "");
    tidily(sandbox, &mut example(sandbox, "pdf-batch", &["pdfs=@papers"])).exits(0);
    assert_eq!(names(sandbox, "out"), ["=résumé 1.PDF.txt", "a.pdf.txt", "summary.csv"]);
    assert!(read(sandbox, "a.pdf.txt").ends_with(b"P12\n\n\x0c"));
    let summary = String::from_utf8(read(sandbox, "summary.csv")).unwrap();
    let expected = [
        "file,pages,words,problem",
        "'=résumé 1.PDF,1,4,",
        "a.pdf,12,12,",
        "b.pdf,,,Syntax Warning: May not be a PDF file (continuing anyway)",
        "c.pdf,,,needs a password",
        "d.pdf,,,Syntax Error: Document stream is empty",
    ];
    assert_eq!(summary.lines().collect::<Vec<_>>(), expected);
}
