//! What a host can rely on: it can stop the machine, a waiting call costs little, and nothing leaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use libtest_mimic::Trial;
use rex_lang::Step;
use rex_lang::host::Data;

use super::machine;
use crate::support::suite;

pub fn trials() -> Vec<Trial> {
    suite!["language::host":
        endless_work_is_interrupted, waiting_calls_share_their_arguments, arguments_that_cannot_be_copied_are_an_error,
        lists_that_hold_themselves_are_freed, lists_in_use_survive_the_search_for_cycles,
    ]
}

fn endless_work_is_interrupted() {
    for endless in [
        "fn go n: i64 -> i64 = go n; go 0",
        "fn a n: i64 -> i64 = b n; fn b n: i64 -> i64 = a n; a 0",
        "fn tree n: i64 -> i64 = if n == 0 then 0 else tree (n - 1) + tree (n - 1); tree 200",
        "type F = F (F -> i64); fn go f: F -> i64 = match f with { case F g -> g f; }; go (F go)",
    ] {
        let program = machine::compile(endless).unwrap_or_else(|it| panic!("{it}"));
        let (mut machine, flag) = (program.start(0, vec![]), Arc::new(AtomicBool::new(false)));
        machine.interrupt_on(flag.clone());
        // The outcome is the same whenever the flag is set. The pause only makes it likely to be mid-loop.
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            flag.store(true, Ordering::Relaxed);
        });
        assert!(matches!(machine.step(), Step::Interrupted), "{endless}");
        assert!(matches!(machine.step(), Step::Interrupted), "{endless}");
    }
}

const LARGE: &str = r#"
    import host (send); import std.list (range); import std.text (repeat);
    let large = repeat 5000 (repeat 1000 "A") in
"#;

fn waiting_calls_share_their_arguments() {
    let program =
        machine::compile(&format!("{LARGE} map (\\i -> send [large, show i]) (range 0 3000)")).ok().unwrap();
    let (mut machine, mut calls) = (program.start(0, vec![]), vec![]);
    machine.limit_memory(|| 64 << 20);
    while let Step::Call(call) = machine.step() {
        calls.push(call.id);
    }
    assert_eq!(calls.len(), 3000);
    let expected = Data::List(vec![Data::String("A".repeat(5_000_000)), Data::String("2999".into())]);
    assert!(machine.take_arguments(calls[2999]) == Some(vec![expected]));
}

fn arguments_that_cannot_be_copied_are_an_error() {
    let program = machine::compile(&format!("{LARGE} send (list_repeat 1000 large)")).ok().unwrap();
    let mut machine = program.start(0, vec![]);
    machine.limit_memory(|| 64 << 20);
    let Step::Call(call) = machine.step() else { panic!("no call was made") };
    assert!(machine.take_arguments(call.id).is_none());
    let Step::Failed(report) = machine.step() else { panic!("no error was given") };
    assert!(report.to_string().contains("more than its 64 MiB"), "{report}");
}

const NODES: &str = r#"
    import host (echo); import std.list (range); import std.text (repeat);
    type Node = Leaf String | Node (List Node) | Keyed (Dict (List Node)) | Later (i64 -> List Node);
    fn kids n: i64 -> List Node = [Leaf (repeat 10 (repeat 100 (repeat 100 "x")))] + [Leaf (show n)];
"#;

/// Each turn makes 100 kB of garbage, which comes to twice the machine's memory.
fn lists_that_hold_themselves_are_freed() {
    for cycle in [
        "a + [Node a]",
        "a + [Keyed { a = a }]",
        "a + [Later (\\_ -> a)]",
        "a + [Node (take 1 a)]",
        "let b = kids 1, c = a + [Node b] in b + [Node c]",
        "a + [if echo n < 0 then Leaf \"\" else Node a]",
    ] {
        let turn =
            format!("let a = kids n, count = length ({cycle}) in if echo n < 0 then 0 else total + count");
        let source = format!(
            "{NODES} fn go n: i64 -> total: u64 -> u64 = if n == 5000 then total else \
             match {turn} with {{ case 0 -> 0; case more -> go (n + 1) more; }}; go 0 0"
        );
        let program = machine::compile(&source).unwrap_or_else(|it| panic!("{it}"));
        assert_eq!(machine::run(&program, std::mem::take), Ok("15000".into()), "{cycle}");
    }
}

/// `chain` gains 100,000 items that each hold it, which would never end if each append copied it.
fn lists_in_use_survive_the_search_for_cycles() {
    let source = format!(
        "{NODES}
        fn size node: Node -> u64 = match node with {{ case Node inner -> length inner; case _ -> 0; }};
        let
            chain = foldl (\\list _ -> list + [Node list]) [] (range 0 100000),
            kept = filter_map (\\n -> let a = kids n, b = a + [Node a] in if n % 10 == 0 then Some (Node b) else None)
                (range 0 3000),
            inner = bind (\\node -> match node with {{ case Node b -> b; case _ -> []; }}) kept
        in (sum (map size chain), sum (map size inner))"
    );
    let program = machine::compile(&source).unwrap_or_else(|it| panic!("{it}"));
    assert_eq!(machine::run(&program, std::mem::take), Ok("[4999950000,600]".into()));
}
