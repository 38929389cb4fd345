//! Independent calls are open at the same time, wherever they are written.

use std::os::unix::fs::PermissionsExt;

use libtest_mimic::Trial;
use serde_json::json;

use super::machine;
use crate::support::{Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["language::parallelism":
        independent_calls_are_open_together, one_item_moves_on_while_another_waits, a_hundred_thousand_calls_wait_at_once,
        a_long_sequence_of_calls_takes_no_space, a_failure_after_a_call_has_its_position, real_tools_overlap,
    ]
}

const HEAD: &str = "
    import host (echo); import std.list (*); import std.result (*);
    type P = P { x: i64, y: i64 };
    fn tested n: i64 -> i64 = if echo n > 0 then echo (n + 10) else 0;
    fn each l: List i64 -> List i64 = match l with { case [] -> []; case n :: rest -> tested n :: each rest; };
";

/// The arguments of the calls that are open each time that the machine waits, and the result.
fn waves(expression: &str) -> (Vec<Vec<i64>>, Result<String, String>) {
    let (program, mut waves) =
        (machine::compile(&format!("{HEAD}{expression}")).unwrap_or_else(|it| panic!("{it}")), vec![]);
    let result = machine::run(&program, |open| {
        open.sort_by_key(machine::argument);
        waves.push(open.iter().map(machine::argument).collect());
        std::mem::take(open)
    });
    (waves, result)
}

fn independent_calls_are_open_together() {
    let cases: &[(&str, &[&[i64]], &str)] = &[
        ("let a = echo 1, b = echo 2, c = echo (a + b), d = echo 4 in c + d", &[&[1, 2, 4], &[3]], "7"),
        ("let _ = echo 1 in 5", &[&[1]], "5"),
        ("(echo 1 + 1, [echo 2, echo 3], { a = echo 4 })", &[&[1, 2, 3, 4]], r#"[2,[2,3],{"a":4}]"#),
        ("{ P { x = tested 1, y = 0 } with { y = tested 2 } }", &[&[1, 2], &[11, 12]], r#"{"x":11,"y":12}"#),
        (
            "(tested 1, match echo 2 with { case 2 -> echo 5; case _ -> 0; }, echo 3)",
            &[&[1, 2, 3], &[5, 11]],
            "[11,5,3]",
        ),
        (
            "let (a, b) = if echo 1 > 0 then (2, 3) else (0, 0), c = echo 4 in echo a + b + c",
            &[&[1, 4], &[2]],
            "9",
        ),
        ("each [1, 2, 3]", &[&[1, 2, 3], &[11, 12, 13]], "[11,12,13]"),
        ("filter (\\n -> tested n > 11) [1, 2]", &[&[1, 2], &[11, 12]], "[2]"),
        ("filter_map (\\n -> if echo n > 1 then Some n else None) [1, 2]", &[&[1, 2]], "[2]"),
        ("bind (\\n -> list_repeat 2 (echo n)) [1, 2]", &[&[1, 2]], "[1,1,2,2]"),
        (
            "bind (\\n -> if n == 2 then [n] else list_repeat 2 (tested n)) [1, 2, 3]",
            &[&[1, 3], &[11, 13]],
            "[11,11,2,13,13]",
        ),
        (
            "bind (\\n -> if tested n > 11 then [echo n] else []) [1, 2, 3]",
            &[&[1, 2, 3], &[11, 12, 13], &[2, 3]],
            "[2,3]",
        ),
        ("ap [echo, tested] [1, 2]", &[&[1, 1, 2, 2], &[11, 12]], "[1,2,11,12]"),
        (
            "(list_count (\\n -> echo n > 1) [1, 2], list_partition (\\n -> echo n > 3) [3, 4])",
            &[&[1, 2, 3, 4]],
            "[1,[[4],[3]]]",
        ),
        ("dict_map (\\(k, n) -> (show (echo n), k)) { a = 1, b = 2 }", &[&[1, 2]], r#"{"1":"a","2":"b"}"#),
        (
            "(dict_filter (\\(_, n) -> echo n > 1) { a = 1, b = 2 }, map echo { c = 3 })",
            &[&[1, 2, 3]],
            r#"[{"b":2},{"c":3}]"#,
        ),
        ("sort_by (\\n -> 0 - echo n) [1, 2, 3]", &[&[1, 2, 3]], "[3,2,1]"),
        ("group_by (\\n -> show (echo n % 2)) [1, 2, 3]", &[&[1, 2, 3]], r#"{"0":[2],"1":[1,3]}"#),
        ("foldl (\\total n -> total + echo n) 0 [1, 2, 3]", &[&[1, 2, 3]], "6"),
        ("foldl (\\total n -> echo (total + n)) 0 [1, 2, 3]", &[&[1], &[3], &[6]], "6"),
        ("(if echo 1 > 0 then echo else tested) (echo 2)", &[&[1, 2], &[2]], "2"),
        // What a condition guards never starts early.
        ("echo 1 > 1 && echo 2 > 0", &[&[1]], "false"),
        ("list_find (\\n -> echo n > 1) [1, 2, 3]", &[&[1], &[2]], "2"),
    ];
    for (expression, expected, result) in cases {
        assert_eq!(
            waves(expression),
            (expected.iter().map(|it| it.to_vec()).collect(), Ok(result.to_string())),
            "{expression}"
        );
    }
}

fn one_item_moves_on_while_another_waits() {
    for expression in [
        "map (\\n -> echo (echo n + 10)) [1, 2]",
        "map (\\n -> echo (n + 10)) (map echo [1, 2])",
        "each [1, 2]",
    ] {
        let (program, mut answered) =
            (machine::compile(&format!("{HEAD}{expression}")).ok().unwrap(), vec![]);
        // The call for the first item is answered only when nothing else is open.
        let result = machine::run(&program, |open| {
            open.sort_by_key(machine::argument);
            answered.extend(open.last().map(machine::argument));
            open.pop().into_iter().collect()
        });
        assert_eq!((answered, result), (vec![2, 12, 1, 11], Ok("[11,12]".into())), "{expression}");
    }
}

/// The machine's memory is capped at 256 MiB, and the calls are answered one at a time.
fn a_hundred_thousand_calls_wait_at_once() {
    let source =
        format!("{HEAD}length (string_join \"\" (map (\\n -> show (tested n % 10)) (range 1 100001)))");
    let (program, mut most) = (machine::compile(&source).ok().unwrap(), 0);
    let result = machine::run(&program, |open| {
        most = most.max(open.len());
        vec![open.swap_remove(0)]
    });
    assert_eq!((most, result), (100_000, Ok("100000".into())));
}

fn a_long_sequence_of_calls_takes_no_space() {
    let source = "import host (echo); fn go n: i64 -> i64 = if echo n == 0 then 7 else go (n - 1); go 800000";
    assert_eq!(machine::run(&machine::compile(source).ok().unwrap(), std::mem::take), Ok("7".into()));
}

fn a_failure_after_a_call_has_its_position() {
    let (_, result) =
        waves("fn pick n: i64 -> i64 = unwrap (if echo n > 1 then None else Some n);\nmap pick [1, 2]");
    let message = result.unwrap_err();
    assert!(
        message.contains("in `pick` at main.rex:6:25") && message.contains("in `main` at main.rex:7:1"),
        "{message}"
    );
}

/// Each call leaves a mark and then waits for the other two, so only overlapping calls can finish.
fn real_tools_overlap() {
    let string = json!({ "kind": "builtin", "name": "String" });
    let meet = json!([{ "scheme": { "type": { "kind": "fun", "params": [string], "ret": string } }, "params": ["name"] }]);
    let manifest = json!({ "protocolVersion": 1, "module": "tools.meeting", "typeBundle": { "values": { "meet": meet }, "adts": [] }, "defaults": [] });
    let script = format!(
        r#"#!/bin/sh
        [ "$1" = manifest ] && echo '{manifest}' && exit
        mktemp marks/XXXXXX > /dev/null
        for _ in $(seq 600); do [ "$(ls marks | wc -l)" = 3 ] && echo '"met"' && exit; sleep 0.1; done
        exit 1"#
    );
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("marks")).unwrap();
    std::fs::set_permissions(
        sandbox.write("tools/rex-tool-meeting", script),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let source = r#"import tools.meeting (meet); let a = length (meet "a"), b = meet "b" + "!" in (a, b, map meet ["c"])"#;
    assert_eq!(sandbox.run(source, &["--jobs", "3"]).exits(0).json(), json!([3, "met!", ["met"]]));
}
