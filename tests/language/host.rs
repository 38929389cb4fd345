//! What a host can rely on: it can stop the machine, and a call costs nothing until it starts.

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
