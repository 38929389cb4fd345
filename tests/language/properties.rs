//! Seeded properties of generated and of damaged programs. `REX_TEST_SCALE=100` tries 100 times as many.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::generator::{AFTER_A_CALL, AT_ONCE, Generator};
use super::machine;
use crate::support::{Outcome, Sandbox, peer, suite};

pub fn trials() -> Vec<Trial> {
    let own = suite!["language::properties":
        timing_never_changes_a_result, what_checks_never_meets_a_type_error, damaged_programs_never_panic,
        shared_collections_keep_their_values,
    ];
    own.into_iter()
        .chain(peer::needed(suite!["language::properties": answers_are_those_of_the_peer]))
        .collect()
}

pub fn seeds(count: u64) -> Range<u64> {
    0..count * std::env::var("REX_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// The result, with calls answered in a random order. `None` for one of the failures that data can cause.
fn result(source: &str, program: &rex_lang::Program, rng: &mut Rng) -> Option<String> {
    let outcome = machine::run(program, |open| vec![open.swap_remove(rng.usize(..open.len()))]);
    let is_expected = |message: &str| {
        ["integer overflow", "integer underflow", "NaN", "JSON cannot hold", "`dict_map` gives both"]
            .iter()
            .any(|it| message.contains(it))
    };
    outcome.inspect_err(|message| assert!(is_expected(message), "{source}\n{message}")).ok()
}

fn timing_never_changes_a_result() {
    let mut finished = 0;
    for seed in seeds(600) {
        let (body, mut rng) = (Generator::new(seed, false).program(), Rng::with_seed(seed));
        // Every annotated value becomes a future in the third.
        let all_later = body
            .replace("((true)", "((later true)")
            .replace("((1)", "((later 1)")
            .replace("(([", "((later [")
            .replace("((\"", "((later \"");
        let results =
            [(AT_ONCE, &body), (AFTER_A_CALL, &body), (AFTER_A_CALL, &all_later)].map(|(later, body)| {
                let source = format!("{later}{body}");
                result(
                    &source,
                    &machine::compile(&source).unwrap_or_else(|report| panic!("seed {seed}\n{report}")),
                    &mut rng,
                )
            });
        assert!(results.iter().all(|it| *it == results[0]), "{body}\n{results:?}");
        finished += u64::from(results[0].is_some());
    }
    assert!(finished > seeds(400).end, "only {finished} programs ran to their end");
}

/// These programs have mistakes and lack annotations. Those that are accepted all the same must be sound.
fn what_checks_never_meets_a_type_error() {
    let (mut accepted, mut rejected) = (0, 0);
    for seed in seeds(2000) {
        let mut generator = Generator::new(seed, false);
        (generator.mistakes, generator.bare_literals) = (Some(40), 1 + seed as usize % 3);
        let source = format!("{AT_ONCE}{}", generator.program());
        match machine::compile(&source) {
            Ok(program) => {
                result(&source, &program, &mut Rng::with_seed(seed));
                accepted += 1;
            }
            Err(report) => rejected += u64::from(report.to_string().contains("--> main.rex:")),
        }
    }
    assert!(
        accepted + rejected == seeds(2000).end && accepted.min(rejected) > seeds(300).end,
        "{accepted} accepted, {rejected} rejected"
    );
}

/// The text of every conformance case, and of the transcripts about the language itself.
pub fn corpus() -> Vec<String> {
    let cases = super::conformance::cases();
    let transcripts = [
        include_str!("transcripts/additions.txt"),
        include_str!("transcripts/pipelines.txt"),
        include_str!("transcripts/type_errors.txt"),
    ];
    let transcripts = transcripts
        .iter()
        .flat_map(|text| text.split("=== "))
        .filter_map(|case| case.split_once('\n')?.1.split("\n--- ").next());
    cases.iter().map(|case| case["source"].as_str().unwrap()).chain(transcripts).map(String::from).collect()
}

/// Programs of the corpus with pieces cut out and pasted in, each with its seed.
pub fn damaged_programs(count: u64) -> Vec<(u64, String)> {
    let sources = corpus();
    let corpus: Vec<Vec<&str>> = sources
        .iter()
        .map(|it| it.split_inclusive(|it: char| !it.is_alphanumeric()).collect())
        .filter(|it: &Vec<_>| it.len() > 1)
        .collect();
    let damaged = |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut pieces = rng.choice(&corpus).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let donor = if rng.bool() { pieces.clone() } else { rng.choice(&corpus).unwrap().clone() };
            let (at, from) = (rng.usize(..pieces.len()), rng.usize(..donor.len()));
            let (cut, pasted) = (rng.usize(..3).min(pieces.len() - 1 - at), rng.usize(..4));
            pieces.splice(at..at + cut, donor[from..].iter().take(pasted).copied());
        }
        (seed, pieces.concat())
    };
    seeds(count).map(damaged).collect()
}

fn damaged_programs_never_panic() {
    for (seed, source) in damaged_programs(6000) {
        let checked = std::panic::catch_unwind(|| match machine::compile(&source) {
            Err(report) => report.to_string().contains("--> main.rex:") && report.to_json().is_array(),
            // Recursion that has lost its base case might never end.
            Ok(_) if ["fn ", "rec ", "instance"].iter().any(|it| source.contains(it)) => true,
            Ok(program) => !machine::run(&program, std::mem::take).is_err_and(|it| it.contains("internal")),
        });
        assert!(checked.unwrap_or(false), "seed {seed}:\n{source}");
    }
}

/// Lists, strings and dictionaries change in place when they can. Old versions must never see that.
fn shared_collections_keep_their_values() {
    for seed in seeds(60) {
        let mut rng = Rng::with_seed(seed);
        let mut versions = vec![(Vec::<u64>::new(), String::new(), BTreeMap::<String, u64>::new())];
        let mut source =
            String::from("import std.list (range); let l0 = [] is List u64, s0 = \"\", d0 = {} is Dict u64");
        for step in 1..120 {
            let from = if rng.usize(..4) == 0 { rng.usize(..step) } else { step - 1 };
            let ((mut list, mut text, mut dict), n) = (versions[from].clone(), rng.u64(..40));
            let changed_list = match rng.usize(..6) {
                0 => (format!("{n} :: l{from}"), [vec![n], list].concat()),
                1 => (format!("skip 2 l{from}"), list.split_off(2.min(list.len()))),
                2 => (format!("take {n} l{from}"), list.into_iter().take(n as usize).collect()),
                3 => (format!("range 0 {n} + l{from}"), (0..n).chain(list).collect()),
                _ => (
                    format!("l{from} + [sum (list_get {n} l{from})]"),
                    [list.clone(), vec![*list.get(n as usize).unwrap_or(&0)]].concat(),
                ),
            };
            let more = ["a", "é", "and a good deal more"][rng.usize(..3)];
            text += more;
            let keys: Vec<_> = (0..n)
                .map(|_| format!("{}{}", ["k", "a longer key "][rng.usize(..2)], rng.usize(..200)))
                .collect();
            let inserts = rng.usize(..3) > 0;
            keys.iter()
                .for_each(|key| _ = if inserts { dict.insert(key.clone(), n) } else { dict.remove(key) });
            let change = if inserts { format!("dict_insert k {n} d") } else { "dict_remove k d".into() };
            source += &format!(
                ", l{step} = {}, s{step} = s{from} + {more:?}, d{step} = foldl (\\d k -> {change}) d{from} {keys:?}",
                changed_list.0
            );
            versions.push((changed_list.1, text, dict));
        }
        let kept: Vec<_> = (0..versions.len()).filter(|_| rng.usize(..3) == 0).collect();
        source += &format!(
            " in [{}]",
            kept.iter().map(|it| format!("(l{it}, s{it}, d{it}, length d{it}),")).collect::<String>()
        );
        let expected: Value = kept
            .iter()
            .map(|at| &versions[*at])
            .map(|(list, text, dict)| json!([list, text, dict, dict.len()]))
            .collect();
        assert_eq!(Sandbox::new().run(&source, &[]).exits(0).json(), expected, "seed {seed}");
    }
}

/// Wherever rex 4.0.0 has an answer, ours is the same. It prints an `f32` with the digits of an `f64`,
/// prints `null` for a float or a `Some None` that JSON cannot hold, lets a literal be out of range if it
/// never runs, and lets `dict_map` drop an entry.
fn answers_are_those_of_the_peer() {
    fn same(ours: &Value, theirs: &Value) -> bool {
        match (ours, theirs) {
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
            }
            (Value::Number(a), Value::Number(b)) if a.is_f64() => {
                a == b || a.as_f64().map(|it| f64::from(it as f32)) == b.as_f64()
            }
            _ => ours == theirs,
        }
    }
    let (sandbox, mut compared) = (Sandbox::new(), 0);
    std::fs::create_dir(sandbox.path("store")).unwrap();
    for seed in seeds(150) {
        let mut generator = Generator::new(seed, true);
        generator.bare_literals = [usize::MAX, 8, 3][seed as usize % 3];
        let source = format!("{AT_ONCE}{}", generator.program());
        let ours = sandbox.run(&source, &[]);
        let theirs = Outcome::of(sandbox.command(peer::binary("rex")).args(["run", "main.rex"]));
        if theirs.status == Some(0)
            && !["JSON cannot hold", "does not fit", "`dict_map` gives both"]
                .iter()
                .any(|it| ours.stderr.contains(it))
        {
            assert!(
                matches!(ours.status, Some(0 | 3)) && same(&ours.json(), &theirs.json()),
                "seed {seed}\n{source}\n{ours:?}\n{theirs:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > seeds(75).end, "only {compared} programs could be compared");
}
