//! `manifest` and `execute` of our tools, and tools of one SDK under the host of the other.

use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rex::workflow::tool_protocol::{adts, manifest};
use rex_lang::host::json as mapping;
use serde_json::{Value, json};

use crate::support::tools::{link, piped};
use crate::support::{Outcome, REX, Sandbox, images, pdf, peer, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "protocol": arguments_come_in_every_form, bad_commands_are_explained, a_manifest_survives_a_round_trip,
        damaged_manifests_are_refused_or_sound,
    ];
    trials.extend(images::needed(suite!["protocol": a_link_and_a_copy_give_the_same_values]));
    let interop = suite!["protocol": the_peers_tool_runs_under_our_host, our_tool_runs_under_the_peers_host];
    trials.extend(peer::needed(images::needed_with("docker", interop)));
    trials
}

fn qpdf(arguments: &[&str], stdin: &str) -> Outcome {
    let sandbox = Sandbox::new();
    piped(sandbox.command(link(&sandbox, "qpdf")).args(arguments), stdin)
}

fn arguments_come_in_every_form() {
    // The range is refused before any container is needed.
    let pdf = json!({ "content": "ab".repeat(32) });
    for arguments in [json!([pdf, "?"]), json!({ "range": "?", "pdf": pdf })].map(|it| it.to_string()) {
        for outcome in [
            qpdf(&["execute", "select_pages", &arguments], ""),
            qpdf(&["execute", "select_pages"], &arguments),
        ] {
            assert_eq!(outcome.exits(0).json()["Err"]["kind"], "InvalidRequest");
        }
    }
}

fn bad_commands_are_explained() {
    let cases: [(&[&str], &str); 7] = [
        (&[], "rex-tool-qpdf execute FUNCTION"),
        (&["execute", "chek", "[]"], "did you mean `check`?"),
        (&["execute", "check"], "expected a JSON object"),
        (&["execute", "check", "[]"], "an array of length 2"),
        (&["execute", "check", "{}"], "`pdf` (Pdf) is missing"),
        (&["execute", "check", "{\"pfd\": 1}"], "did you mean `pdf`?"),
        (&["execute", "check", "[{\"content\": 1}, null]"], "at `[0].content`"),
    ];
    for (arguments, text) in cases {
        assert_eq!(qpdf(arguments, "").exits(1).says(text).stdout, "");
    }
    assert!(qpdf(&["--help"], "").exits(0).stdout.contains("show_npages(pdf: Pdf, password: Option String)"));
}

fn a_manifest_survives_a_round_trip() {
    let text = qpdf(&["manifest"], "").exits(0).stdout;
    assert_eq!(manifest::write(&manifest::read(&text, "tools.qpdf").unwrap()).unwrap(), text.trim_end());
}

fn damaged_manifests_are_refused_or_sound() {
    fn places(value: &Value, path: String, all: &mut Vec<String>) {
        match value {
            Value::Object(entries) => {
                entries.iter().for_each(|(key, it)| places(it, format!("{path}/{key}"), all))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, it)| places(it, format!("{path}/{at}"), all))
            }
            _ => {}
        }
        all.push(path);
    }
    let (whole, mut all) = (qpdf(&["manifest"], "").exits(0).json(), vec![]);
    places(&whole, String::new(), &mut all);
    let check = |(target, source): (String, String)| {
        let mut damaged = whole.clone();
        *damaged.pointer_mut(&target).unwrap() = whole.pointer(&source).unwrap().clone();
        if let Ok(interface) = manifest::read(&damaged.to_string(), "tools.qpdf") {
            prop_assert!(manifest::write(&interface).is_ok());
            let adts = adts(&interface);
            prop_assert!(
                interface.defaults.iter().all(|(ty, data)| mapping::encode(data, ty, &adts).is_ok())
            );
        }
        Ok(())
    };
    let place = || proptest::sample::select(all.clone());
    TestRunner::deterministic().run(&(place(), place()), check).unwrap();
}

/// Uses artifacts, a default, an `Err` and a function without parameters. The peer can run it too.
const ON_QPDF: &str = r#"import tools.qpdf as Q; import std.artifacts (Pdf); import std.storage (put_string);
    fn main (pdf: Pdf) -> (Result Q.PdfOutput Q.QpdfError, Result u64 Q.QpdfError, Result Q.VersionInfo Q.QpdfError) =
        ( Q.overlay pdf None pdf (Q.OverlaySpec { to = Some "2" }) [Q.DeterministicId, Q.CompressionLevel 9]
        , Q.show_npages (Pdf { content = put_string "no PDF" }) None
        , Q.version );"#;

/// Runs `source` under `host`, on a PDF of two pages.
fn on_a_pdf(sandbox: &Sandbox, host: &std::path::Path, source: &str) -> Value {
    sandbox.write("in.pdf", pdf::with_pages(&["one", "two"]));
    let hash = sandbox.rex(&["store", "import", "in.pdf"]).exits(0).stdout;
    sandbox.write("in.json", json!({ "pdf": { "content": hash.trim() } }).to_string());
    sandbox.write("main.rex", source);
    let mut command = sandbox.command(host);
    command
        .env("REX_TOOL_BASELINE_IMAGE", images::image("qpdf"))
        .args(["run", "main.rex", "--inputs", "in.json"]);
    Outcome::of(&mut command).exits(0).json()
}

fn linked(host: &std::path::Path) -> Value {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["qpdf"]);
    let result = on_a_pdf(&sandbox, host, ON_QPDF);
    assert_eq!((&result[0]["Ok"]["warnings"], &result[1]["Err"]["exit_code"]), (&json!(""), &json!(2)));
    result
}

fn a_link_and_a_copy_give_the_same_values() {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command("cp").args([REX, "tools/rex-tool-qpdf"])).exits(0);
    assert_eq!(on_a_pdf(&sandbox, REX.as_ref(), ON_QPDF), linked(REX.as_ref()));
}

fn our_tool_runs_under_the_peers_host() {
    assert_eq!(linked(&peer::binary("rex")), linked(REX.as_ref()));
}

fn the_peers_tool_runs_under_our_host() {
    let workflow = r#"import tools.baseline as B; import tools.qpdf as Q; import std.artifacts (Pdf);
        fn main (pdf: Pdf) -> (String, Pdf, Result u64 B.Failure, Result u64 Q.QpdfError) =
            let turned = unwrap (B.rewrite pdf (B.Rewrite { turn = B.Degrees 90 })) in
            (B.ping "é\n", turned, B.count_pages turned, Q.show_npages turned None);"#;
    let [ours, theirs] = [REX.into(), peer::binary("rex")].map(|host| {
        let sandbox = Sandbox::new();
        images::install(&sandbox, &["qpdf"]);
        symlink(peer::binary("rex-tool-baseline"), sandbox.path("tools/rex-tool-baseline")).unwrap();
        on_a_pdf(&sandbox, &host, workflow)
    });
    assert_eq!([&ours[0], &ours[2], &ours[3]], [&json!("é\n"), &json!({ "Ok": 2 }), &json!({ "Ok": 2 })]);
    assert_eq!(ours, theirs);
}
