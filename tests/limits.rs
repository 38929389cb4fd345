//! Past a limit that the manual states comes a clear refusal, within a cap on memory and time.
//! The language's other limits are in `language::limits`, and those of jobs in `containers`.

use std::fs::File;

use libtest_mimic::Trial;
use serde_json::json;

use crate::containers::scripted::{IMAGE, Reply, Scripted};
use crate::run::proxy::script;
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["limits":
        files_that_are_too_large_are_refused_unread, an_object_too_large_for_a_value_is_refused_unread,
        modules_are_limited, every_kind_of_width_is_limited, endless_versions_of_a_function_are_refused,
        names_in_a_tree_are_limited, outputs_are_limited_in_depth_and_number, deep_manifests_are_refused,
        a_sheet_of_100_000_rows_is_read,
    ]
}

fn run(source: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", source);
    sandbox.capped(&["run", "main.rex"])
}

/// A file that takes no room on the disk.
fn hollow(sandbox: &Sandbox, name: &str, length: u64) {
    File::create(sandbox.write(name, "")).unwrap().set_len(length).unwrap();
}

fn files_that_are_too_large_are_refused_unread() {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", "1");
    sandbox.write("importer.rex", "import ./huge; 1");
    hollow(&sandbox, "huge.rex", 8 << 30);
    hollow(&sandbox, "large.json", 1 << 30);
    for (arguments, message) in [
        (&["run", "huge.rex"][..], "larger than 64 MiB"),
        (&["run", "importer.rex"], "larger than 64 MiB"),
        (&["run", "main.rex", "--inputs", "huge.rex"], "larger than 1024 MiB"),
        (&["run", "main.rex", "--inputs", "large.json"], "out of memory"),
        (&["job", "plan", "--image", IMAGE, "--policy", "huge.rex", "--", "true"], "larger than 1 MiB"),
        (&["tools", "install", "huge.rex"], "larger than 64 MiB"),
    ] {
        sandbox.capped(arguments).exits(2).says(message);
    }
}

fn an_object_too_large_for_a_value_is_refused_unread() {
    let (sandbox, hash) = (Sandbox::new(), "ab".repeat(32));
    hollow(&sandbox, &format!("store/{hash}"), (1 << 30) + 1);
    for read in ["get_string", "get_bytes"] {
        sandbox.write(
            "main.rex",
            format!("import std.storage (*); fn main (h: Hash) -> Bool = {read} h == {read} h;"),
        );
        sandbox.capped(&["run", "main.rex", "--input", &format!("h={hash}")]).exits(1).says("1 GiB");
    }
}

fn modules_are_limited() {
    let sandbox = Sandbox::new();
    (0..10_001).for_each(|at| _ = sandbox.write(format!("m{at}.rex"), format!("import ./m{};", at + 1)));
    sandbox.capped(&["check", "--module", "m0.rex"]).exits(2).says("more than 10000 modules");
}

fn every_kind_of_width_is_limited() {
    let each = |part: fn(usize) -> String, separator| Vec::from_iter((0..10_001).map(part)).join(separator);
    for source in [
        format!("type R = {{ {} }}; 1", each(|it| format!("f{it}: i32"), ", ")),
        format!("type T = {}; 1", each(|it| format!("V{it}"), " | ")),
        format!("fn f {} -> i32 = 1; 1", each(|it| format!("(p{it}: i32)"), " -> ")),
    ] {
        run(&source).exits(2).says("the limit is 10000");
    }
}

fn endless_versions_of_a_function_are_refused() {
    run("fn f<a> (x: a) -> String where Show a = if show 1 == \"\" then show x else f (Some x); f 1")
        .exits(1)
        .says("generic functions");
}

fn names_in_a_tree_are_limited() {
    let tree = |length| {
        run(&format!(
            "import std.storage (*); put_tree (dict_singleton {:?} (Blob, put_string \"\"))",
            "n".repeat(length)
        ))
    };
    tree(4096).exits(0);
    tree(4097).exits(1).says("longer than 4096 bytes");
}

fn outputs_are_limited_in_depth_and_number() {
    let engine = Scripted::new();
    let run = |reply: Reply| {
        engine.reply(&reply.done());
        engine.run_with(json!({ "limits": { "wall_time_ms": 300_000 } }))
    };
    let nested = |depth| (0..=depth).fold(Reply::ended(), |reply, at| reply.entry("folder", &vec!["d"; at]));
    run(nested(32)).exits(0);
    run(nested(33)).exits(1).says("too many folders deep");
    let many = (0..200_000).fold(nested(0), |reply, at| reply.entry("folder", &[&at.to_string()]));
    run(many).exits(1).says("200000");
}

fn deep_manifests_are_refused() {
    let sandbox = Sandbox::new();
    let deep = r#"{"kind":"builtin","name":"List","args":["#.repeat(100_000) + &"]}".repeat(100_000);
    let start = r#"{"protocolVersion":1,"module":"tools.deep","defaults":[{"type":"#;
    let manifest = sandbox.write("manifest.json", format!(r#"{start}{deep},"value":[]}}]}}"#));
    script(&sandbox, "tools/rex-tool-deep", &format!("exec cat {manifest:?}"));
    sandbox.capped(&["eval", "import tools.deep; 1"]).exits(2).says("recursion limit");
}

fn a_sheet_of_100_000_rows_is_read() {
    let sandbox = Sandbox::new();
    let rows = (0..100_000).map(|at| format!("\"sample {at}\";{at},5\r\n"));
    sandbox.write("sheet.csv", format!("name;dose\r\n{}", String::from_iter(rows)));
    let source = "
        import std.storage (get_string);
        import std.table (read_csv);
        type Row = { name: String, dose: f64 };
        fn main (sheet: Hash) -> Result f64 String =
            map (\\rows -> sum (map (\\row -> row.dose) rows)) (read_csv (get_string sheet) is Result (List Row) String);";
    sandbox.write("main.rex", source);
    let result = sandbox.capped(&["run", "main.rex", "--input", "sheet=@sheet.csv"]);
    assert_eq!(result.exits(0).json(), json!({ "Ok": 5e9 }));
}
