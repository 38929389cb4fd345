//! Large programs work, and what passes a limit gets an error rather than a crash.

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Outcome, REX, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["language::limits":
        chains_of_100_000_links_work, deep_data_is_freed_and_compared, nesting_is_limited, chains_are_limited,
        width_is_limited, types_that_double_are_refused, endless_instances_are_refused, memory_is_limited,
        deep_json_is_refused_both_ways,
        too_many_waiting_expressions_are_named_as_the_cause, errors_are_capped, sources_as_windows_saves_them, every_built_in_name_compiles,
    ]
}

fn run(source: &str) -> Outcome {
    Sandbox::new().run(source, &[])
}

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn chains_of_100_000_links_work() {
    const N: usize = 100_000;
    let programs = [
        format!("0{}", " + 1".repeat(N)),
        format!("length ({}[])", "1 :: ".repeat(N)),
        format!("if true{} then {N} else 0", " && true".repeat(N)),
        format!("fn f n: i32 -> i32 = {}n; f {N}", each(N, |it| format!("if n == {it} then 0 else "))),
        format!("length [{}]", "{ a = 1 }, ".repeat(N)),
        format!("let x = 1 in sum [{}]", "x, ".repeat(N)),
        format!("let a = 0 is i32{} in a", ", a = a + 1".repeat(N)),
        format!("let a = 0 in {}a", "let a = a + 1 in ".repeat(N)),
        format!("length {{ {} }}", each(N, |it| format!("k{it} = {it}, "))),
        format!("match {N} with {{ {} case n -> n; }}", each(N, |it| format!("case {it} -> 0; "))),
    ];
    for program in programs {
        assert_eq!(run(&program).exits(0).json(), json!(N), "{}", &program[..40]);
    }
}

fn deep_data_is_freed_and_compared() {
    let source = "
        type Chain = End | Link Chain | Boxed (Dict (List Chain));
        fn grow (n: i32) -> (c: Chain) -> Chain = if n == 0 then c else grow (n - 1) (Link (Boxed { k = [c] }));
        grow 200000 End == grow 200000 End";
    assert_eq!(run(source).exits(0).json(), json!(true));
}

fn nesting_is_limited() {
    let nested =
        |depth, open: &str, inner: &str, close: &str| open.repeat(depth) + inner + &close.repeat(depth);
    assert_eq!(run(&nested(1000, "(", "1", ")")).exits(0).json(), json!(1));
    let too_deep = [
        nested(100_000, "(", "1", ")"),
        nested(100_000, "- ", "1", ""),
        nested(100_000, "\\x -> ", "1", ""),
        format!("1 is {}", nested(100_000, "(", "i32", ")")),
        format!("let {} = 1 in 1", nested(100_000, "[", "x", "]")),
    ];
    too_deep.iter().for_each(|source| _ = run(source).exits(2).says("nested more than 1000 deep"));
}

fn chains_are_limited() {
    run(&format!("0{}", "+1".repeat(500_001))).exits(2).says("more than 500000 operators");
}

fn width_is_limited() {
    run(&format!("({})", "1,".repeat(10_001))).exits(2).says("the limit is 10000");
}

fn types_that_double_are_refused() {
    let doubling = each(40, |it| format!(", f{} = \\x -> f{it} (f{it} x)", it + 1));
    run(&format!("let f0 = \\x -> (x, x){doubling} in f40 1")).exits(2).says("too large");
    let aliases = each(60, |it| format!("type R{} = {{ a: R{it}, b: R{it} }};", it + 1));
    run(&format!("type R0 = {{ n: i32 }}; {aliases} fn main r: R60 -> i32 = 1;")).exits(2).says("this large");
}

fn endless_instances_are_refused() {
    let source = "class K a where { k : a -> i32; } instance<a> K (List a) <= K (List (List a)) where { k = \\_ -> 1; } k [1]";
    run(source).exits(2).says("without end");
}

fn memory_is_limited() {
    let hungry = [
        "fn grow s: String -> String = grow (s + s); grow \"abcdefgh\"",
        "fn grow l: List i32 -> i32 = grow (1 :: l); grow []",
        "fn deep n: i32 -> i32 = 1 + deep n; deep 0",
        "length (list_repeat 18446744073709551615 1)",
        "import std.list (range); length (range 0 (9000000000000 is i64))",
        "let text = string_join \"\" (list_repeat 100000 \"a\") in string_replace \"a\" text text",
        "type T = L | N T T; fn t n: i32 -> T = if n == 0 then L else (let x = t (n - 1) in N x x); t 60",
    ];
    for source in hungry {
        let sandbox = Sandbox::new();
        sandbox.write("main.rex", source);
        let mut capped = sandbox.command("sh");
        capped.args(["-c", "ulimit -v 300000 && exec \"$0\" run main.rex", REX]);
        Outcome::of(&mut capped).exits(1).says("needs more than its 97 MiB of memory").says("main.rex:1:");
    }
}

/// The dict's type is stated, since a generic one would be made twice, and only one of the two waited for.
fn too_many_waiting_expressions_are_named_as_the_cause() {
    let run = |result: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "main.rex",
            format!(
                r#"import std.storage (get_string, put_string);
                let dict = dict_singleton (get_string (put_string "a")) 1 is Dict i32,
                    count = \_ -> list_count (\key -> dict_has key dict) (list_repeat 2000000 "a")
                in {result}"#
            ),
        );
        let mut capped = sandbox.command("sh");
        Outcome::of(capped.args(["-c", "ulimit -d 1200000 && exec \"$0\" run main.rex", REX]))
    };
    run("count ()").exits(1).says("MiB of memory").says("expressions were waiting for calls");
    assert_eq!(run("if dict_is_empty dict then 0 else count ()").exits(0).json(), 2_000_000);
}

fn deep_json_is_refused_both_ways() {
    let chain = "type C = End | Link C; fn grow n: i32 -> C = if n == 0 then End else Link (grow (n - 1));";
    assert_eq!(run(&format!("{chain} grow 900")).exits(0).stdout.matches("Link").count(), 900);
    run(&format!("{chain} grow 100000")).exits(1).says("at most 1000 levels");
    let sandbox = Sandbox::new();
    sandbox.write("in.json", format!("{{\"c\": {}", "{\"Link\": ".repeat(1_000_000)));
    sandbox
        .run(&format!("{chain} fn main c: C -> i32 = 1;"), &["--inputs", "in.json"])
        .exits(2)
        .says("at most 1000 levels");
}

fn errors_are_capped() {
    let outcome = run(&format!("[{}]", each(20_000, |it| format!("missing{it},\n")))).exits(2);
    assert_eq!(outcome.stderr.matches("error: unknown name").count(), 50);
}

fn sources_as_windows_saves_them() {
    let source = "#!/usr/bin/env rex\n/// Docs.\nfn main() -> String = \"one\ntwo \\\n  three\";\n";
    let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_eq!(
        [run(source).exits(0).json(), run(&saved).exits(0).json()],
        [json!("one\ntwo   three"), json!("one\ntwo   three")]
    );
}

/// A built-in body is checked only when a program can reach it, so this one reaches them all.
fn every_built_in_name_compiles() {
    let sandbox = Sandbox::new();
    for module in rex_lang::standard_modules() {
        let docs = sandbox.rex(&["doc", module]).exits(0).stdout;
        let declared = docs.lines().filter_map(|line| line.strip_prefix("fn "));
        let mut names: Vec<_> =
            declared.map(|rest| format!("M.{}", rest.split(['<', ' ', '(']).next().unwrap())).collect();
        let words: Vec<_> = docs
            .lines()
            .filter(|it| it.starts_with("class ") || it.ends_with(';'))
            .flat_map(str::split_whitespace)
            .collect();
        names.extend(
            words
                .windows(2)
                .filter(|pair| pair[1] == ":")
                .map(|pair| pair[0])
                .filter(|it| !it.ends_with('>') || it.len() == 1)
                .map(|it| format!("({it})")),
        );
        names.extend(
            docs.split_whitespace()
                .filter_map(|word| word.split_once("<a"))
                .map(|(name, _)| format!("M.{name}")),
        );
        // It takes only a literal, and only in a tool.
        names.retain(|name| name != "M.asset");
        assert!(names.len() >= 2, "{module}");
        let bindings: Vec<_> = names.iter().map(|name| format!("unused = \\_ -> {name}")).collect();
        assert_eq!(
            sandbox
                .run(&format!("import {module} as M; let {} in 1", bindings.join(", ")), &[])
                .exits(0)
                .json(),
            json!(1)
        );
    }
}
