//! `rex run`: exit statuses, imports, inputs, `--out`, the driver and the tool protocol.

mod driver;
mod files;
mod inputs;
mod out;
mod protocol;
pub mod proxy;
mod sync;

use std::io::Read;
use std::process::Stdio;

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Outcome, REX, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    let own = suite![
        "run": exit_statuses, usage_errors, raw_output, a_pure_run_touches_nothing, a_closed_pipe_is_success,
        files_that_are_not_utf8_text_are_named, imports_are_relative_to_the_importer,
        an_import_cannot_quote_another_kind_of_file,
    ];
    [
        own,
        driver::trials(),
        files::trials(),
        inputs::trials(),
        out::trials(),
        protocol::trials(),
        proxy::trials(),
        sync::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn exit_statuses() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run("{ b = 1 + 2, a = () } is { b: i32, a: () }", &[]).exits(0).stdout,
        "{\n  \"a\": [],\n  \"b\": 3\n}\n"
    );
    assert_eq!(sandbox.run("1 / 0", &[]).exits(1).says("main.rex:1:").stdout, "");
    for rejected in ["1 +", "1 + \"a\"", "import tools.absent; 1", "fn main (x: i32) -> i32 = x;"] {
        assert_eq!(sandbox.run(rejected, &[]).exits(2).stdout, "");
    }
    assert_eq!(sandbox.run("Err \"no\" is Result i32 String", &[]).exits(3).json(), json!({ "Err": "no" }));
    sandbox.run("[Err \"no\" is Result i32 String]", &[]).exits(0);
}

fn usage_errors() {
    let sandbox = Sandbox::new();
    sandbox.rex(&[]).exits(2).says("rex --help");
    sandbox.rex(&["rnu"]).exits(2).says("did you mean `run`?");
    sandbox.rex(&["main.rex"]).exits(2).says("`rex run main.rex`");
    sandbox.rex(&["run", "absent.rex"]).exits(2).says("cannot read absent.rex");
    sandbox.run("1", &["--tool-dir", "x"]).exits(2).says("comes before the command");
    sandbox.run("1", &["--jobs", "0"]).exits(2).says("--jobs");
    sandbox.run("1", &["--provider", "local"]).exits(2).says("docker");
    crate::support::tools::link(&sandbox, "qpdf");
    sandbox.run("import tools.qpdf; 1", &["--policy", "absent.json"]).exits(2).says("absent.json");
    assert!(sandbox.rex(&["--version"]).exits(0).stdout.starts_with("rex 0."));
    assert!(sandbox.rex(&["run", "--help"]).exits(0).stdout.contains("--raw-output"));
}

fn raw_output() {
    let sandbox = Sandbox::new();
    for (source, printed) in
        [(r#""a\n\"é\"""#, "a\n\"é\"\n"), ("type T = A | B; B", "B\n"), ("[\"a\"]", "[\n  \"a\"\n]\n")]
    {
        assert_eq!(sandbox.run(source, &["--raw-output"]).exits(0).stdout, printed);
    }
}

fn a_pure_run_touches_nothing() {
    let sandbox = Sandbox::new();
    // The result outgrows the pipe, which keeps the process there to be looked at.
    sandbox.write("main.rex", "import std.list (range); import std.artifacts; range 0 100000");
    let mut rex = sandbox.command(REX).args(["run", "main.rex"]).stdout(Stdio::piped()).spawn().unwrap();
    rex.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(std::fs::read_dir(format!("/proc/{}/task", rex.id())).unwrap().count(), 1);
    assert!(rex.wait_with_output().unwrap().status.success());
    assert!(!sandbox.path("store").exists());
}

fn a_closed_pipe_is_success() {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", "1");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Outcome::of(sandbox.command(REX).args(["run", "main.rex"]).stdout(writer)).exits(0).stderr,
        ""
    );
    let full = std::fs::File::create("/dev/full").unwrap();
    Outcome::of(sandbox.command(REX).args(["run", "main.rex"]).stdout(full)).exits(1).says("No space left");
}

fn files_that_are_not_utf8_text_are_named() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("\u{feff}// note\r\n1 +\r\n2\r\n", &[]).exits(0).json(), 3);
    for (bytes, text) in
        [(&b"\xff\xfe1\x00\x00\xd8"[..], "line 1 is not UTF-16"), (b"\n\"caf\xe9\"", "line 2 is not UTF-8")]
    {
        sandbox.write("odd.rex", bytes);
        sandbox.rex(&["run", "odd.rex"]).exits(2).says(text).says("save it as UTF-8");
    }
    sandbox.rex(&["run", "/dev/zero"]).exits(2).says("larger than 64 MiB");
    sandbox.rex(&["run", "tools"]).exits(2).says("Is a directory");
}

fn an_import_cannot_quote_another_kind_of_file() {
    let sandbox = Sandbox::new();
    for (link, target, text) in [
        ("bait.rex", "credentials", "key = hunter2"),
        ("lib.rex", "real.rex", "pub fn one (n: i32) -> i32 = n;"),
    ] {
        std::os::unix::fs::symlink(sandbox.write(target, text), sandbox.path(link)).unwrap();
    }
    let refused = sandbox.run("import ./bait; 1", &[]).exits(2).says("other than a .rex file");
    assert!(!refused.stderr.contains("hunter2"));
    assert_eq!(sandbox.run("import ./lib; lib.one 1", &[]).exits(0).json(), 1);
}

fn imports_are_relative_to_the_importer() {
    let sandbox = Sandbox::new();
    sandbox.write("project/common.rex", "pub type Size = Size i32;");
    sandbox.write(
        "project/lib/sizes.rex",
        "import ../common (*); pub fn twice (n: i32) -> Size = Size (2 * n);",
    );
    sandbox.write("project/flow.rex", "import ./lib/sizes; import ./common; sizes.twice 21 is common.Size");
    std::os::unix::fs::symlink("project/flow.rex", sandbox.path("link.rex")).unwrap();
    for file in ["project/flow.rex", "link.rex"] {
        assert_eq!(sandbox.rex(&["run", file]).exits(0).json(), 42);
    }
    sandbox.write("project/lib/sizes.rex", "pub fn twice (n: i32) -> i32 = \"n\";");
    sandbox.rex(&["run", "project/flow.rex"]).exits(2).says("--> project/lib/sizes.rex:1:");
    sandbox.run("import ./lib/absent; 1", &[]).exits(2).says("cannot read lib/absent.rex");
}
