//! `rex fmt`: its style, and what it does to files. `language::formatting` has its properties.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use libtest_mimic::Trial;

use crate::support::{Outcome, REX, Sandbox, repository, suite};

pub fn trials() -> Vec<Trial> {
    suite!["editor::fmt":
        each_form_has_its_layout, a_file_keeps_its_line_ends_its_mode_and_its_links, check_lists_files_and_changes_none,
        a_file_that_does_not_parse_is_left_alone, the_longest_chains_and_the_deepest_nesting_are_formatted,
        the_projects_own_files_are_formatted,
    ]
}

fn filtered(sandbox: &Sandbox, text: &str, flags: &[&str]) -> Outcome {
    let input = fs::File::open(sandbox.write("input", text)).unwrap();
    Outcome::of(sandbox.command(REX).arg("fmt").args(flags).arg("-").stdin(input))
}

fn each_form_has_its_layout() {
    let (sandbox, formatted) = (Sandbox::new(), include_str!("style/formatted.txt"));
    assert_eq!(filtered(&sandbox, include_str!("style/written.txt"), &[]).exits(0).stdout, formatted);
    assert_eq!(filtered(&sandbox, formatted, &["--check"]).exits(0).stdout, "");
    assert_eq!(filtered(&sandbox, "1+2", &["--check"]).exits(1).stdout, "<stdin>\n");
    assert_eq!(filtered(&sandbox, "", &[]).exits(0).stdout, "");
}

fn a_file_keeps_its_line_ends_its_mode_and_its_links() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("real/a.rex", "\u{feff}let a=\"é\", // one\r\nb=2 in a");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink(&file, sandbox.path("link.rex")).unwrap();
    assert_eq!(sandbox.rex(&["fmt", "link.rex"]).exits(0).stdout, "");
    assert_eq!(fs::read_to_string(&file).unwrap(), "let a = \"é\", // one\r\n    b = 2\r\nin a\r\n");
    let after = fs::metadata(&file).unwrap();
    assert!(sandbox.path("link.rex").is_symlink() && after.mode() & 0o777 == 0o750);
    sandbox.rex(&["fmt", "real"]).exits(0);
    assert_eq!(
        (fs::metadata(&file).unwrap().ino(), fs::read_dir(sandbox.path("real")).unwrap().count()),
        (after.ino(), 1)
    );
}

fn check_lists_files_and_changes_none() {
    let sandbox = Sandbox::new();
    let passed_over = ["work/.git/c.rex", "work/target/d.rex", "work/notes.txt", "elsewhere/e.rex"];
    for file in passed_over.iter().chain(&["work/a.rex", "work/lib/b.rex"]) {
        sandbox.write(file, "1+2");
    }
    sandbox.write("work/good.rex", "1 + 2\n");
    symlink(sandbox.path("elsewhere/e.rex"), sandbox.path("work/link.rex")).unwrap();
    assert_eq!(sandbox.rex(&["fmt", "--check", "work"]).exits(1).stdout, "work/a.rex\nwork/lib/b.rex\n");
    assert_eq!(fs::read_to_string(sandbox.path("work/a.rex")).unwrap(), "1+2");
    sandbox.rex(&["--store-path", "fmt", "fmt", "work"]).exits(0);
    sandbox.rex(&["fmt", "work", "--check"]).exits(0);
    passed_over.iter().for_each(|file| assert_eq!(fs::read_to_string(sandbox.path(file)).unwrap(), "1+2"));
    sandbox.rex(&["fmt"]).exits(2).says("rex fmt .");
}

fn a_file_that_does_not_parse_is_left_alone() {
    let sandbox = Sandbox::new();
    let (bad, good) = (sandbox.write("bad.rex", "let a=1 a"), sandbox.write("good.rex", "unknown+2"));
    sandbox.write("latin.rex", b"\"\xe9\"+1");
    let outcome =
        sandbox.rex(&["fmt", "bad.rex", "missing.rex", "latin.rex", "/dev/null", "good.rex"]).exits(2);
    outcome
        .says("--> bad.rex:1:")
        .says("cannot read missing.rex")
        .says("save it as UTF-8")
        .says("not a regular file");
    assert_eq!([bad, good].map(|file| fs::read_to_string(file).unwrap()), ["let a=1 a", "unknown + 2\n"]);
    assert_eq!(filtered(&sandbox, "(1", &[]).exits(2).says("<stdin>:1:").stdout, "");
}

fn the_longest_chains_and_the_deepest_nesting_are_formatted() {
    let (sandbox, links) = (Sandbox::new(), if cfg!(debug_assertions) { 5_000 } else { 24_000 });
    let chains =
        ["1+", "1::", "a|>", "let a=1 in ", "if a then 1 else ", "if a then 1 else let a=1 in ", "a."];
    let texts = chains.map(|link| link.repeat(links) + "a").into_iter();
    let nested = [("[", "]"), ("f(\\x->", ")"), ("{a=", "}")]
        .map(|(open, close)| open.repeat(490) + "a" + &close.repeat(490));
    for text in texts.chain(nested) {
        let size = sandbox.write("a.rex", &text).metadata().unwrap().len();
        sandbox.capped(&["fmt", "a.rex"]).exits(0);
        assert!(sandbox.path("a.rex").metadata().unwrap().len() < 100 * size, "{text:.40}");
    }
    sandbox.write("a.rex", "let a=1 in ".repeat(60_000) + "a");
    // A debug build's frames are too large to reach the limit under the cap on memory.
    let run = if cfg!(debug_assertions) { Sandbox::rex } else { Sandbox::capped };
    run(&sandbox, &["fmt", "a.rex"]).exits(1).says("a chain of more than 50,000");
}

fn the_projects_own_files_are_formatted() {
    let mut check = Sandbox::new().command(REX);
    check.current_dir(repository("")).args(["fmt", "--check", "ci", "examples", "src", "tests"]);
    let Outcome { status, stdout, stderr } = Outcome::of(&mut check);
    assert!(status == Some(0), "run `rex fmt` on these:\n{stdout}{stderr}");
}
