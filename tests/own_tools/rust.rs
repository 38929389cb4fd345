//! Crates outside the workspace that use the `rex` library. They link the C library of this host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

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

/// The workspace's versions are already downloaded, and the crates share what they build of them.
fn share_builds(folder: &Path) {
    fs::copy(repository("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    fs::create_dir_all(&target).unwrap();
    std::os::unix::fs::symlink(target, folder.join("target")).unwrap();
}

fn building(command: &mut Command) -> Outcome {
    // rustup's `cargo` sets this. Without it, `rustc` obeys a toolchain file that a dependency was packed with.
    command.envs(option_env!("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
    command.env("CARGO_NET_OFFLINE", "true").env("CARGO_PROFILE_DEV_DEBUG", "false");
    Outcome::of(command.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_BUILD_TARGET"))
}

/// Writes the crate of `rex tools new NAME --rust`, with another `main.rs`, and builds it.
fn build(sandbox: &Sandbox, name: &str, main: &str) -> (Outcome, PathBuf) {
    sandbox.rex(&["tools", "new", name, "--rust"]).exits(0);
    let folder = sandbox.path(format!("rex-tool-{name}"));
    fs::write(folder.join("src/main.rs"), main).unwrap();
    share_builds(&folder);
    let outcome = building(Command::new(env!("CARGO")).current_dir(&folder).args(["build", "--quiet"]));
    (outcome, folder.join(format!("target/debug/rex-tool-{name}")))
}

fn install_by_copying(sandbox: &Sandbox, name: &str, main: &str) {
    let (outcome, binary) = build(sandbox, name, main);
    assert!(!outcome.exits(0).stderr.contains("src/main.rs"), "the crate has warnings");
    Outcome::of(sandbox.command("cp").arg(binary).arg("tools")).exits(0);
}

/// Types the lines of the manual's section on Rust.
fn a_new_crate_is_a_tool() {
    let lab = Lab::with_images(&[]);
    let types = |line: &str| {
        let mut shell = lab.sandbox.shell(line);
        building(shell.env("REX_PROVIDER", &lab.provider).env("XDG_DATA_HOME", lab.sandbox.path("data")))
            .exits(0)
    };
    let page = fs::read_to_string(repository("docs/writing-a-tool.md")).unwrap();
    let mut lines =
        page.lines().skip_while(|line| *line != "```sh").skip(1).take_while(|line| *line != "```");
    types(lines.next().unwrap());
    share_builds(&lab.sandbox.path("rex-tool-counter"));
    lines.for_each(|line| assert!(!types(line).stderr.contains("src/main.rs"), "the crate has warnings"));
    let workflow = r#"import tools.counter as C; import std.storage (put_string);
        let file = put_string "one two\nthree\n" in
        (C.ping "pong", C.count file default, C.count file (C.CountOptions { unit = C.Words }))"#;
    lab.sandbox.write("main.rex", workflow);
    assert_eq!(types("rex run main.rex").json(), json!(["pong", { "Ok": 2 }, { "Ok": 3 }]));
}

fn a_tool_for_the_peers_sdk_builds_on_ours() {
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(repository("ci/baseline-tool/src/main.rs")).unwrap();
    install_by_copying(&sandbox, "baseline", &source.replace("tokio::main", "rex::main"));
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
    let (outcome, _) = build(&Sandbox::new(), "mistakes", source);
    let expected = source.lines().filter_map(|line| line.strip_prefix("// error: "));
    expected.fold(outcome.exits(101), Outcome::says);
}

fn the_embedding_example_runs() {
    let sandbox = Sandbox::new();
    let (outcome, binary) = build(&sandbox, "embedder", include_str!("../../examples/embed.rs"));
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
