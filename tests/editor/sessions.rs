//! What the server does over time: other files changing, tools that are programs, and editors that misbehave.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::client::{Client, command, edited, framed};
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["editor::sessions":
        an_unsaved_edit_reaches_the_files_that_import_it, a_change_on_disk_is_seen_without_being_told,
        only_a_program_from_outside_the_folder_is_started, every_way_of_saving_a_file_works, mistakes_get_errors_and_the_session_goes_on,
        a_stream_that_is_not_the_protocol_ends_it, a_renamed_field_changes_no_result, quick_fixes_fit_their_place,
    ]
}

fn an_unsaved_edit_reaches_the_files_that_import_it() {
    let sandbox = super::project();
    let mut client = Client::new(&sandbox);
    client.open_saved("main.rex");
    let edits = [
        ("lib/stats.rex", "fn middle", "fn centre", "`lib/stats.rex` does not export `middle`"),
        ("lib/stats.rex", "sum numbers\n", "sum numbrs\n", "lib/stats.rex:7:21: unknown name `numbrs`"),
        ("tools/ngs.rex", "step align", "step map_reads", "`tools.ngs` does not export `align`"),
        ("tools/_names.rex", "fn stem_of", "fn stem", "does not export `stem_of`"),
    ];
    for (file, old, new, message) in edits {
        client.open_saved(file);
        assert_eq!(client.messages("main.rex"), "");
        client.replace(file, old, new);
        let messages = client.messages("main.rex");
        assert!(messages.contains(message), "{messages}");
        client.close(file);
        assert_eq!(client.messages("main.rex"), "");
    }
    client.replace("main.rex", "import std.list;", "import std.list; import ./unsaved;");
    assert!(client.messages("main.rex").contains("unsaved.rex"));
    client.open("unsaved.rex", "pub fn one() -> i64 = 1;");
    assert_eq!(client.messages("main.rex"), "");
}

fn a_change_on_disk_is_seen_without_being_told() {
    let sandbox = super::project();
    let mut client = Client::new(&sandbox);
    client.open_saved("main.rex");
    let edits = [
        ("lib/stats.rex", "and their sum", "summarise depths"),
        ("tools/ngs.rex", "one lane", "align ref"),
        ("tools/plot.py", "the curve", "area ("),
    ];
    for (file, docs, place) in edits {
        let at = client.text("main.rex").find(place).unwrap();
        let hover = |client: &mut Client| client.ask("hover", "main.rex", at, json!({})).unwrap().to_string();
        assert!(hover(&mut client).contains(docs));
        fs::write(client.root.join(file), client.text(file).replace(docs, "something else entirely"))
            .unwrap();
        assert!(hover(&mut client).contains("something else entirely"));
    }
    client.replace(
        "main.rex",
        "import std.list;",
        "import std.list; import ./later (one); fn two() -> i64 = one;",
    );
    assert!(client.messages("main.rex").contains("later.rex"));
    sandbox.write("work/later.rex", "pub fn one() -> i64 = 1;");
    let at = client.text("main.rex").find("one;").unwrap();
    assert!(client.ask("hover", "main.rex", at, json!({})).unwrap().to_string().contains("fn one()"));
    assert_eq!(client.messages("main.rex"), "");
}

fn only_a_program_from_outside_the_folder_is_started() {
    let (sandbox, log) = (Sandbox::new(), "started");
    let manifest =
        Outcome::of(sandbox.command(crate::support::tools::link(&sandbox, "qpdf")).arg("manifest"))
            .exits(0)
            .stdout;
    let manifest = sandbox.write("manifest.json", manifest.replace("tools.qpdf", "tools.outside"));
    let program = |folder: &str| {
        let script =
            format!("#!/bin/sh\npwd >> {}\ncat {}\n", sandbox.path(log).display(), manifest.display());
        // Another test's child could hold a file that this process wrote, and keep it from being run.
        let (source, path) = (sandbox.write("script", script), sandbox.path(folder).join("rex-tool-outside"));
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        assert!(sandbox.command("cp").args([&source, &path]).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    };
    let messages = |variable: &str, value: &Path| {
        let mut client = Client::start(&sandbox, command(&sandbox).env(variable, value));
        client.open("main.rex", "import tools.outside; outside.version");
        client.replace("main.rex", "; ", ";  ");
        client.messages("main.rex");
        client.replace("main.rex", ";  ", "; ");
        client.messages("main.rex")
    };
    let inside = program("work/bin");
    program("work/tools");
    assert!(messages("REX_TOOL_DIR", &sandbox.path("tools")).contains("is not installed"));

    program("tools");
    symlink(sandbox.path("tools"), sandbox.path("work/link")).unwrap();
    fs::create_dir(sandbox.path("links")).unwrap();
    symlink(inside, sandbox.path("links/rex-tool-outside")).unwrap();
    for folder in [
        &sandbox.path("work/bin"),
        Path::new("bin"),
        Path::new("../tools"),
        &sandbox.path("work/link"),
        &sandbox.path("links"),
    ] {
        let messages = messages("REX_TOOL_DIR", folder);
        assert!(messages.contains("is not started"), "{folder:?}: {messages}");
    }
    let path = format!("{}:/usr/bin:/bin", sandbox.path("work/bin").display());
    assert!(messages("PATH", Path::new(&path)).contains("part of the PATH"));
    assert!(!sandbox.path(log).exists());

    assert_eq!(messages("REX_TOOL_DIR", &sandbox.path("tools")), "");
    assert_eq!(fs::read_to_string(sandbox.path(log)).unwrap(), "/\n");
}

fn every_way_of_saving_a_file_works() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let plain = "let e = \"🧬\", count = 1,\n    more = (\"é🧬\", count)\nin (more, count)\n";
    for text in [plain.into(), plain.replace('\n', "\r\n"), format!("\u{feff}{plain}")] {
        for file in ["a%20b/%C3%A9.rex", "no-extension"] {
            client.open(file, &text);
            let at = client.replace(file, "in (more, count)", "in (count, more)") + "in (".len();
            assert_eq!(client.messages(file), "");
            let edit = client.ask("rename", file, at, json!({ "newName": "n" })).unwrap();
            let text = client.text(file);
            assert_eq!(edited(&text, &edit["changes"][client.uri(file)]), text.replace("count", "n"));
            client.close(file);
        }
    }
}

/// Sends `input` whole, and gives how the server ended, with its responses.
fn converse(input: &str) -> (Outcome, Vec<Value>) {
    let sandbox = Sandbox::new();
    let outcome =
        Outcome::of(command(&sandbox).stdin(fs::File::open(sandbox.write("input", input)).unwrap()));
    let bodies =
        outcome.stdout.split("Content-Length: ").filter_map(|message| message.split_once("\r\n\r\n"));
    let messages = bodies.map(|(_, body)| serde_json::from_str::<Value>(body).unwrap());
    let responses = messages.filter(|message| message.get("id").is_some()).collect();
    (outcome, responses)
}

fn mistakes_get_errors_and_the_session_goes_on() {
    let request =
        |method: &str, params: Value| framed(json!({ "id": "any", "method": method, "params": params }));
    let notice = |method: &str, params: Value| framed(json!({ "method": method, "params": params }));
    let document = json!({ "uri": "untitled:1", "text": "1 + 2", "version": 1 });
    let hover = |position: Value| {
        request("textDocument/hover", json!({ "textDocument": document, "position": position }))
    };
    let (start, far) =
        (json!({ "line": 0, "character": 0 }), json!({ "line": u64::MAX, "character": u64::MAX }));
    let steps = [
        (hover(start.clone()), json!(-32002)),
        (request("initialize", Value::Null), Value::Null),
        (request("initialize", Value::Null), json!(-32600)),
        (framed("{ not JSON"), json!(-32700)),
        (framed("[]"), json!(-32600)),
        (notice("$/unknown", json!(1)) + &request("unknown", Value::Null), json!(-32601)),
        (hover(start.clone()), json!(-32602)),
        (
            notice("textDocument/didOpen", json!({ "textDocument": document })) + &hover(start.clone()),
            Value::Null,
        ),
        (hover(far), Value::Null),
        (hover(json!({ "line": -1 })), json!(-32602)),
        (
            notice("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [{}] }))
                + &hover(start.clone()),
            json!(-32602),
        ),
        (request("shutdown", Value::Null), Value::Null),
        (hover(start) + &notice("exit", Value::Null), json!(-32600)),
    ];
    let (outcome, responses) = converse(&steps.iter().map(|(sent, _)| sent.clone()).collect::<String>());
    assert_eq!(outcome.exits(0).stderr, "");
    let codes: Vec<_> = responses.iter().map(|response| response["error"]["code"].clone()).collect();
    assert_eq!(codes, steps.map(|(_, code)| code));
    assert_eq!(responses[7]["result"]["contents"]["value"], "```rex\ni32\n```");
}

fn a_stream_that_is_not_the_protocol_ends_it() {
    converse("hello\n").0.exits(1).says("expected `Content-Length`, found \"hello\"");
    converse("Content-Length: 99999999999999\r\n\r\n").0.exits(1).says("larger than 256 MiB");
    converse("Content-Length: -1\r\n\r\n").0.exits(1).says("has no `Content-Length`");
    for input in ["", "Content-Length: 10\r\n\r\n{", &framed(json!({ "method": "exit" }))] {
        assert_eq!(converse(input).0.exits(1).stdout, "");
    }
}

/// `text` after the edits that a request at its `‸` gives, or the refusal.
fn after(method: &str, text: &str) -> String {
    let sandbox = Sandbox::new();
    let (mut client, plain) = (Client::new(&sandbox), text.replace('‸', ""));
    let file = if text.contains("step") { "tools/a.rex" } else { "a.rex" };
    client.open(file, &plain);
    match client.ask(method, file, text.find('‸').unwrap(), json!({ "newName": "z" })) {
        Ok(answer) => {
            edited(&plain, &answer.get(0).map_or(&answer, |fix| &fix["edit"])["changes"][client.uri(file)])
        }
        Err(refusal) => refusal,
    }
}

fn a_renamed_field_changes_no_result() {
    for text in [
        "type R = { ‸a: i32, b: i32 }; dict_values ({ a = 1, b = 2 } is R)",
        "import std.result (*); type E = { ‸source: String, kind: FailureKind, exit_code: Option i64, message: String };
         fn f (e: E) -> Failure = e; 1",
        "pub type S = { ‸n: i64 }; pub step go () -> List S = { run = \"true\" };",
    ] {
        let answer = after("rename", text);
        assert!(answer.contains("could change a result"), "{text}: {answer}");
    }
    let text = "type R = { ‸a: i32 }; fn f (r: R) -> i32 = r.a; let r = { a = 1 } in f r + f { \"a\" = 2 }";
    assert_eq!(
        after("rename", text),
        text.replace('‸', "")
            .replace("a:", "z:")
            .replace(".a", ".z")
            .replace("a =", "z =")
            .replace("\"a", "\"z")
    );
}

fn quick_fixes_fit_their_place() {
    for (text, fixed) in [
        ("type R = { count: i32 }; let cuont = 1 in { ‸cuont } is R", "{ count = cuont }"),
        (
            "type R = { count: i32 }; fn f (r: R) -> i32 = match r with { case { ‸cuont } -> cuont; }; 1",
            "{ count: cuont }",
        ),
        ("fn f (x: i32) -> i32 = negate‸?; 1", "negate x;"),
        ("// A.\r\nfn main () -> List i32 = ‸range 0 2;\r\n", "import std.list (range);\r\n\r\nfn"),
    ] {
        let answer = after("codeAction", text);
        assert!(answer.contains(fixed), "{text}: {answer}");
    }
}
