//! Seeded damage to each format that rex reads from elsewhere. It is made above the lengths and digests,
//! which would catch most of it, so that it reaches the readers. `REX_MUTATIONS=20` tries 20 times as many.

use std::fs;

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use tar::EntryType;

use crate::containers::images::{archive_of, config_of, tar};
use crate::containers::scripted::{Reply, Scripted};
use crate::run::proxy::script;
use crate::support::tools::link;
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["mutations": manifests, frames, trees, image_configurations, image_layers, sheets]
}

const AWKWARD: [&str; 16] = [
    "",
    "0",
    "-1",
    "1e999",
    "4294967296",
    "18446744073709551615",
    "null",
    "..",
    "../up",
    "/",
    "\\u0000",
    "é",
    "\"",
    "[",
    "{}",
    "\n",
];

/// Copies of `text` in which one or two words, or runs of words, are changed, dropped or repeated.
fn mutants(text: &str, count: usize) -> impl Iterator<Item = String> {
    let scale = std::env::var("REX_MUTATIONS").map_or(1, |scale| scale.parse().unwrap());
    let is_mark = |it: char| !it.is_alphanumeric();
    let parts =
        text.split_inclusive(is_mark).map(|part| part.split_at(part.find(is_mark).unwrap_or(part.len())));
    let parts: Vec<_> = parts.flat_map(<[_; 2]>::from).filter(|part| !part.is_empty()).collect();
    let words: Vec<_> = (0..parts.len()).filter(|&at| !parts[at].starts_with(is_mark)).collect();
    let edit = (0..6, select(words.clone()), select(words), select(&AWKWARD[..]), any::<Index>());
    let (edits, mut runner) = (prop::collection::vec(edit, 1..3), TestRunner::deterministic());
    (0..count * scale).map(move |_| {
        let mut changed: Vec<String> = parts.iter().map(|&part| part.into()).collect();
        for (kind, at, other, awkward, length) in edits.new_tree(&mut runner).unwrap().current() {
            let run = at..parts.len().min(at + 1 + length.index(40));
            match kind {
                0 | 1 => changed[at] = parts[other].into(),
                2 | 3 => changed[at] = awkward.into(),
                4 => changed[run].fill(String::new()),
                _ => changed[at].insert_str(0, &parts[run].concat()),
            }
        }
        changed.concat()
    })
}

/// Whether the command succeeded. If not, it must have ended with a message, and not a crash.
#[track_caller]
fn is_accepted(outcome: &Outcome, mutant: &str) -> bool {
    let is_refused = matches!(outcome.status, Some(1 | 2)) && outcome.stderr.contains("error: ");
    let is_sound = (outcome.status == Some(0) || is_refused) && !outcome.stderr.contains("panicked");
    assert!(is_sound, "{outcome:?}\n{mutant:.2000}");
    !is_refused
}

/// Damage that is always refused, or never, is not reaching the reader.
#[track_caller]
fn assert_mixed(accepted: impl Iterator<Item = bool>) {
    let accepted: Vec<_> = accepted.collect();
    assert!(accepted.contains(&true) && accepted.contains(&false));
}

fn manifests() {
    let sandbox = Sandbox::new();
    let tool = link(&sandbox, "poppler");
    let sound = Outcome::of(sandbox.command(&tool).arg("manifest")).json().to_string();
    fs::remove_file(tool).unwrap();
    script(&sandbox, "tools/rex-tool-poppler", &format!("exec cat {:?}", sandbox.path("manifest.json")));
    sandbox.write("main.rex", "import tools.poppler as P; P.PdfToCairoOptions { last_page = Some 1 }");
    assert_mixed(mutants(&sound, 30).map(|mutant| {
        sandbox.write("manifest.json", &mutant);
        is_accepted(&sandbox.capped(&["doc", "tools.poppler"]), &mutant)
            && is_accepted(&sandbox.capped(&["run", "main.rex"]), &mutant)
    }));
}

fn frames() {
    let entry = |kind, path: &[&str]| json!({ "entry": { "slot": 0, "path": path, "kind": kind } });
    let sound = format!(
        "{}\nout\nerr\n{}\n{}\nfirst\n{}\n{}\nsecond\n\"done\"",
        json!({ "ended": { "exit_code": 0 } }),
        entry("folder", &[]),
        entry("file", &["a"]),
        entry("folder", &["b"]),
        entry("file", &["b", "c"]),
    );
    let engine = Scripted::new();
    assert_mixed(mutants(&sound, 40).map(|mutant| {
        engine.reply(&mutant.split('\n').fold(Reply::default(), Reply::frame));
        is_accepted(&engine.run(), &mutant)
    }));
    engine.sandbox.store(&["verify"]).exits(0);
}

fn trees() {
    let sandbox = Sandbox::new();
    ["in/a", "in/b", "in/sub/c"].iter().for_each(|name| _ = sandbox.write(name, name));
    let sound = sandbox.store(&["cat", &sandbox.import("in")]).stdout;
    fs::create_dir(sandbox.path("work")).unwrap();
    assert_mixed(mutants(&sound, 40).map(|mutant| {
        let tree = sandbox.plant(&mutant);
        is_accepted(&sandbox.capped(&["store", "ls", &tree]), &mutant);
        let exported =
            is_accepted(&sandbox.capped(&["store", "export", &tree, "work/out", "--as", "folder"]), &mutant);
        assert_eq!(fs::read_dir(sandbox.path("work")).unwrap().count(), usize::from(exported), "{mutant}");
        let _ = fs::remove_dir_all(sandbox.path("work/out"));
        exported
    }));
    is_accepted(&sandbox.capped(&["store", "verify"]), "");
    sandbox.capped(&["store", "gc", "--older-than", "0"]).exits(0);
}

fn imports(config: &str, layer: &[u8], mutant: &str) -> bool {
    let sandbox = Sandbox::new();
    sandbox.write("images.tar", archive_of(config, layer));
    let rex = |arguments: &[&str]| {
        let mut command = sandbox.capped_command();
        Outcome::of(
            command.env("XDG_DATA_HOME", sandbox.path("data")).env("REX_PROVIDER", "runc").args(arguments),
        )
    };
    let imported = is_accepted(&rex(&["image", "import", "images.tar"]), mutant);
    let listed = rex(&["image", "list", "--json"]).exits(0).json();
    assert_eq!(listed.as_array().unwrap().len(), usize::from(imported), "{mutant}");
    imported
}

fn image_configurations() {
    let layer = tar(&[(EntryType::Regular, "file", b"content")]);
    assert_mixed(mutants(&config_of(&layer), 30).map(|mutant| imports(&mutant, &layer, &mutant)));
}

fn image_layers() {
    // Each line is a member's type flag, name, and content or target.
    let sound = "5 usr -\n5 usr/bin -\n0 usr/bin/a text\n2 bin usr/bin\n1 usr/b usr/bin/a\n0 bin/c text\n6 pipe -\n5 tmp -";
    assert_mixed(mutants(sound, 30).map(|mutant| {
        let members = mutant.lines().filter_map(|line| {
            let [kind, name, content] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            (line.len() < 100).then_some((EntryType::new(kind.bytes().next()?), name, content.as_bytes()))
        });
        let layer = tar(&members.collect::<Vec<_>>());
        imports(&config_of(&layer), &layer, &mutant)
    }));
}

fn sheets() {
    let source = "
        import std.table (read_csv);
        type Row = { name: String, dose: f32, count: Option u8, taken: DateTime };
        fn main (sheets: List String) -> List Bool = map (\\it -> is_ok (read_csv it is Result (List Row) String)) sheets;";
    let sound = "name;dose;count;taken\r\n\"Zoë \"\"Z\"\"\";1.234,5;1e+02;13.02.2031 9:30\r\n\"two\nlines\";-2;NA;2031-03-04\r\n";
    let sandbox = Sandbox::new();
    sandbox.write("in.json", json!({ "sheets": Vec::from_iter(mutants(sound, 2000)) }).to_string());
    let result = sandbox.run(source, &["--inputs", "in.json"]).exits(0).json();
    assert_mixed(result.as_array().unwrap().iter().map(|it| it == true));
}
