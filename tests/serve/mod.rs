//! `rex serve`, as its clients see it. Each `test_` function of the Python files here is a trial, in a sandbox of its own.
//! They need the packages of `ci/clients.txt`.

use std::path::PathBuf;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::support::{Outcome, REX, Sandbox, images, leftovers, pdf, repository, tools, trial};

pub fn trials() -> Vec<Trial> {
    let on_native =
        ["evidence", "guards", "lifecycle", "manual", "mcp_clients", "programs", "rest", "schemas"];
    let mut trials =
        images::needed_with("native", on_native.iter().flat_map(|it| in_file(it, "native")).collect());
    trials.extend(images::needed_with("docker", in_file("evidence", "docker")));
    images::ignored_unless(|| python().exists(), trials)
}

fn python() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| repository("target"), PathBuf::from)
        .join("clients/bin/python")
}

fn in_file(file: &'static str, provider: &'static str) -> Vec<Trial> {
    let text = fs::read_to_string(repository(&format!("tests/serve/{file}.py"))).unwrap();
    let names = text.lines().filter_map(|line| line.trim_start_matches("async ").strip_prefix("def test_"));
    let test = |rest: &str| {
        let name = rest.split('(').next().unwrap().to_owned();
        let suffix = if provider == "native" { String::new() } else { format!("_on_{provider}") };
        trial(format!("serve::{file}::{name}{suffix}"), move || run(file, &name, provider))
    };
    names.map(test).collect()
}

fn run(file: &str, test: &str, provider: &str) {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command("cp").arg("-R").arg(repository("tests/serve/data/.")).arg(".")).exits(0);
    images::built(&["base", "--provider", provider]);
    sandbox.write("paper.pdf", pdf::with_pages(&["one", "two", "three"]));
    for tool in ["ffmpeg", "gnuplot", "graphviz", "imagemagick", "poppler", "qpdf"] {
        tools::link(&sandbox, tool);
    }
    // A test that needs another image has that image's name in its own.
    for image in ["graphviz", "python", "qpdf"].into_iter().filter(|image| test.contains(image)) {
        images::built(&[image, "--provider", provider]);
    }
    let mut command = sandbox.command(python());
    command.arg("-B").arg(repository("tests/serve/support.py")).args([file, test]);
    Outcome::of(command.env("REX", REX).env("REX_PROVIDER", provider).env_remove("REX_TOKEN")).exits(0);
    leftovers::assert_none(&sandbox, provider);
}
