//! Crates outside the workspace that use the `rex` library. They link the C library of this host.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use serde_json::json;

use super::Lab;
use crate::support::{Outcome, Sandbox, images, pdf, peer, repository, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials =
        suite!["rust": mistakes_are_explained, the_embedding_example_runs, a_crate_is_never_overwritten];
    trials.extend(images::needed(suite!["rust": a_new_crate_is_a_tool]));
    trials.extend(peer::needed(images::needed_with(
        "docker",
        suite!["rust": a_tool_for_the_peers_sdk_builds_on_ours],
    )));
    trials
}

/// Writes the crate of `rex tools new NAME --rust`, with another `main.rs` if one is given, and builds it.
fn build(sandbox: &Sandbox, name: &str, main: Option<&str>) -> (Outcome, PathBuf) {
    sandbox.rex(&["tools", "new", name, "--rust"]).exits(0);
    let folder = sandbox.path(format!("rex-tool-{name}"));
    main.into_iter().for_each(|main| fs::write(folder.join("src/main.rs"), main).unwrap());
    // The workspace's versions are already downloaded, and the crates share what they build of them.
    fs::copy(repository("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.current_dir(folder).args(["build", "--offline", "--quiet", "--config", "profile.dev.debug=false"]);
    cargo.env("CARGO_TARGET_DIR", &target).env_remove("CARGO_BUILD_TARGET");
    (Outcome::of(&mut cargo), target.join(format!("debug/rex-tool-{name}")))
}

fn install_by_copying(sandbox: &Sandbox, name: &str, main: Option<&str>) {
    let (outcome, binary) = build(sandbox, name, main);
    assert!(!outcome.exits(0).stderr.contains("src/main.rs"), "the crate has warnings");
    Outcome::of(sandbox.command("cp").arg(binary).arg("tools")).exits(0);
}

fn a_new_crate_is_a_tool() {
    let lab = Lab::with_images(&["qpdf"]);
    install_by_copying(&lab.sandbox, "counter", None);
    let workflow = r#"import tools.counter as C; import std.storage (put_string);
        let file = put_string "one two\nthree\n" in
        (C.ping "pong", C.count file default, C.count file (C.CountOptions { unit = C.Words }))"#;
    lab.sandbox.write("main.rex", workflow);
    let mut rex = lab.sandbox.command(crate::support::REX);
    rex.env("REX_TOOL_COUNTER_IMAGE", images::built(&["qpdf", "--provider", &lab.provider]));
    let result = Outcome::of(rex.args(["run", "main.rex", "--provider", &lab.provider]));
    assert_eq!(result.exits(0).json(), json!(["pong", { "Ok": 2 }, { "Ok": 3 }]));
}

fn a_tool_for_the_peers_sdk_builds_on_ours() {
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(repository("ci/baseline-tool/src/main.rs")).unwrap();
    install_by_copying(&sandbox, "baseline", Some(&source.replace("tokio::main", "rex::main")));
    let values = |tool: PathBuf| {
        let manifest = Outcome::of(sandbox.command(tool).arg("manifest")).exits(0).json();
        json!([manifest["typeBundle"]["values"], manifest["typeBundle"]["docs"], manifest["defaults"]])
    };
    assert_eq!(values(sandbox.path("tools/rex-tool-baseline")), values(peer::binary("rex-tool-baseline")));

    sandbox.write("in.pdf", pdf::with_pages(&["one", "two"]));
    let hash = sandbox.rex(&["store", "import", "in.pdf"]).exits(0).stdout;
    let mut tool = sandbox.command(sandbox.path("tools/rex-tool-baseline"));
    tool.env("REX_TOOL_BASELINE_IMAGE", images::built(&["qpdf", "--provider", "docker"]));
    tool.args(["execute", "count_pages", &json!([{ "content": hash.trim() }]).to_string()]);
    assert_eq!(Outcome::of(&mut tool).exits(0).json(), json!({ "Ok": 2 }));
}

fn mistakes_are_explained() {
    let source = include_str!("data/mistakes.rs.txt");
    let (outcome, _) = build(&Sandbox::new(), "mistakes", Some(source));
    let expected = source.lines().filter_map(|line| line.strip_prefix("// error: "));
    expected.fold(outcome.exits(101), Outcome::says);
}

fn the_embedding_example_runs() {
    let sandbox = Sandbox::new();
    let (outcome, binary) = build(&sandbox, "embedder", Some(include_str!("../../examples/embed.rs")));
    outcome.exits(0);
    assert_eq!(Outcome::of(&mut sandbox.command(binary)).exits(0).stdout, "200.5 microlitres\n");
}

fn a_crate_is_never_overwritten() {
    let sandbox = Sandbox::new();
    let own = sandbox.write("rex-tool-mine/src/main.rs", "// my work");
    sandbox.rex(&["tools", "new", "mine", "--rust", "--force"]).exits(2).says("File exists");
    assert_eq!(fs::read_to_string(own).unwrap(), "// my work");
    sandbox.rex(&["tools", "new", "other", "--rust", "--sdk", "nowhere"]).exits(2).says("--sdk");
}
