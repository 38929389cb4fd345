//! Seeded properties of generated and of damaged programs. `REX_TEST_SCALE=100` tries 100 times as many.

use std::collections::{BTreeMap, BTreeSet};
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
        shared_collections_keep_their_values, strings_join_and_compare_as_their_bytes_do, tuples_sort_as_cmp_orders_them,
        an_update_leaves_the_old_record_as_it_was, dicts_agree_with_a_map, a_merge_prefers_the_changes, walking_a_list_spares_its_other_holders,
        a_recursion_builds_its_list_in_order, bind_joins_its_pieces_in_order, long_strings_grow_apart,
        a_large_dict_may_be_searched_from_any_list,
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

fn value_of(source: &str, rng: &mut Rng) -> Value {
    let program = machine::compile(source).unwrap_or_else(|report| panic!("{source}\n{report}"));
    serde_json::from_str(&result(source, &program, rng).unwrap()).unwrap()
}

/// With long runs of one letter, so that two often agree up to the end of a word, or past it.
fn any_text(rng: &mut Rng) -> String {
    const PIECES: [&str; 9] = ["a", "b", "é", "\0", "@AZ[", "`z{", "aaa", "aaaaaaa", "aaaaaaaa"];
    (0..rng.usize(..4)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn strings_join_and_compare_as_their_bytes_do() {
    for seed in seeds(200) {
        let mut rng = Rng::with_seed(seed);
        let (texts, gap): (Vec<_>, _) =
            ((0..rng.usize(..30)).map(|_| any_text(&mut rng)).collect(), any_text(&mut rng));
        let number = rng.u32(..) >> rng.u32(..32);
        let source = format!(
            "import std.list (sort, unique); import std.text (words); let texts = {texts:?} is List String, gap = {gap:?} in (
                sort texts, unique texts, dict_keys (dict_from_entries (map (\\it -> (it, ())) texts)),
                map (\\it -> (it + gap + it, length (gap + it), it < gap, it + \"\" == gap)) texts,
                map (\\it -> [string_to_upper it, string_to_lower it, chars_to_string (string_to_chars it)] + string_split \"b\" it) texts,
                map (\\it -> words \"\\{{it}} \\{{gap}}\\v\\t\\{{it}}\" + words \"\\{{gap}}\\n \\{{it}}\") texts,
                string_join gap texts, sum texts, show ({number} is u64), parse \"{number}\" is Option i64)"
        );
        let (mut sorted, mut seen) = (texts.clone(), BTreeSet::new());
        sorted.sort();
        let unique: Vec<_> = texts.iter().filter(|it| seen.insert(*it)).collect();
        let each = |it: &String| {
            json!([format!("{it}{gap}{it}"), gap.chars().chain(it.chars()).count(), *it < gap, *it == gap])
        };
        let each: Value = texts.iter().map(each).collect();
        let remade = |it: &String| -> Value {
            [&*it.to_uppercase(), &it.to_lowercase(), it].into_iter().chain(it.split('b')).collect()
        };
        let remade: Value = texts.iter().map(remade).collect();
        let words = |it: &String| -> Value {
            [it, &gap, it, &gap, it].into_iter().filter(|word| !word.is_empty()).cloned().collect()
        };
        let words: Value = texts.iter().map(words).collect();
        let expected = json!([
            sorted,
            unique,
            seen,
            each,
            remade,
            words,
            texts.join(&gap),
            texts.concat(),
            number.to_string(),
            number
        ]);
        assert_eq!(value_of(&source, &mut rng), expected, "{source}");
    }
}

/// Keys of up to 15 bytes are kept in another way than longer ones, and a large dictionary has full nodes.
fn dicts_agree_with_a_map() {
    for seed in seeds(40) {
        let mut rng = Rng::with_seed(seed);
        let count = [30, 300, 3000][rng.usize(..3)];
        let mut keys = || -> Vec<_> {
            let key = |_| any_text(&mut rng) + &any_text(&mut rng);
            (0..count).map(key).collect()
        };
        let (added, removed, asked) = (keys(), keys(), keys());
        let source = format!(
            "import std.list (enumerate); let
                full = foldl (\\d (at, key) -> dict_insert key at d) {{}} (enumerate {added:?}),
                less = foldl (\\d key -> dict_remove key d) full {removed:?},
                none = foldl (\\d key -> dict_remove key d) less (dict_keys full)
            in (dict_entries full, dict_entries less, [length full, length less, length none],
                map (\\key -> (dict_get key less, dict_has key full, dict_has key none)) {asked:?})"
        );
        let full: BTreeMap<_, _> = added.iter().zip(0..).collect();
        let mut less = full.clone();
        removed.iter().for_each(|key| _ = less.remove(key));
        let answers: Vec<_> =
            asked.iter().map(|key| (less.get(key), full.contains_key(key), false)).collect();
        let expected =
            json!([Vec::from_iter(&full), Vec::from_iter(&less), [full.len(), less.len(), 0], answers]);
        assert_eq!(value_of(&source, &mut rng), expected, "seed {seed}");
    }
}

/// Beside a large dict, the machine looks at the coming items of a list. They need not be keys, or even be finished.
fn a_large_dict_may_be_searched_from_any_list() {
    const SIZE: usize = 110_000;
    let mut rng = Rng::with_seed(0);
    let asked: Vec<_> = (0..200).map(|_| rng.usize(..2 * SIZE)).collect();
    // Keys are of each length that is stored or hashed in its own way.
    let source = format!(
        r#"{AFTER_A_CALL} import std.list (range);
        type Row = {{ dose: f64, id: String }};
        type Item = Named String | Nameless;
        fn name n: u64 -> String = string_join "" (list_repeat (if n % 50 == 0 then 40 else n % 4) "éab") + show n;
        let dict = dict_from_entries (map (\n -> (name n, n)) (range 0 {SIZE})),
            asked = {asked:?},
            names = map name asked,
            rows = map (\id -> {{ dose = 0.1, id = later id }} is Row) names,
            boxed = \item -> match item with {{ case Named key -> dict_get key dict; case Nameless -> None; }},
            less = foldl (\d key -> dict_remove key d) dict names
        in ([
            map (\key -> dict_get key dict) names,
            map (\key -> dict_get key dict) (map later names),
            map (\(row: Row) -> dict_get row.id dict) rows,
            map (\(row: Row) -> dict_get row.id dict) (map later rows),
            map (\(key, _) -> dict_get key dict) (zip names asked),
            map (\(_, key) -> dict_get key dict) (zip asked names),
            map (\n -> let key = name n in dict_get key dict) asked,
            map (\key -> let row = {{ dose = 0.1, id = key }} is Row in dict_get row.id dict) names,
            bind (map (\key -> dict_get key dict)) (map (\key -> [key]) names),
            map boxed (map Named names),
        ], length less, length (foldl (\d key -> dict_insert key 0 d) less names))"#
    );
    let found: Vec<_> = asked.iter().map(|n| (*n < SIZE).then_some(n)).collect();
    let (removed, added) = (BTreeSet::from_iter(found.iter().flatten()), BTreeSet::from_iter(&asked));
    let left = SIZE - removed.len();
    assert_eq!(value_of(&source, &mut rng), json!([vec![&found; 10], left, left + added.len()]));
}

/// Either side may be the larger.
fn a_merge_prefers_the_changes() {
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let mut any_map = || -> BTreeMap<_, _> {
            (0..rng.usize(..40)).map(|_| (any_text(&mut rng), rng.i32(0..1000))).collect()
        };
        let (changes, old) = (any_map(), any_map());
        let written =
            |map: &BTreeMap<_, _>| format!("dict_from_entries {:?} is Dict i32", Vec::from_iter(map));
        let source = format!(
            "let changes = {}, old = {} in (dict_merge changes old, changes, old)",
            written(&changes),
            written(&old)
        );
        let merged: BTreeMap<_, _> = old.iter().chain(&changes).collect();
        assert_eq!(value_of(&source, &mut rng), json!([merged, changes, old]), "{source}");
    }
}

/// A list that nothing else holds gives its items away as it is walked.
fn walking_a_list_spares_its_other_holders() {
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let (length, start, count) = (rng.usize(..40), rng.usize(..30), rng.usize(..30));
        let keeps_whole = rng.bool();
        let source = format!(
            r#"import std.list (range);
            fn walk (list: List String) -> List String = match list with {{
                case _ :: _ :: rest -> rest + ["the last item"];
                case _ -> list;
            }};
            let whole = map (\n -> "item number \{{n}}") (range 0 {length}),
                part = walk (take {count} (skip {start} whole))
            in (map (\it -> it + "!") part, {})"#,
            if keeps_whole { "whole" } else { "[] is List String" }
        );
        let whole: Vec<_> = (0..length).map(|n| format!("item number {n}")).collect();
        let mut part: Vec<_> = whole.iter().skip(start).take(count).map(|it| format!("{it}!")).collect();
        if part.len() >= 2 {
            part.drain(..2);
            part.push("the last item!".into());
        }
        let expected = json!([part, if keeps_whole { &whole[..] } else { &[] }]);
        assert_eq!(value_of(&source, &mut rng), expected, "{source}");
    }
}

fn tuples_sort_as_cmp_orders_them() {
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let kinds: Vec<_> = (0..rng.usize(2..10)).map(|_| rng.usize(..5)).collect();
        let mut part = |kind: &usize| match kind {
            0 => format!("{:?}", any_text(&mut rng)),
            1 => format!("{} is i64", [i64::MIN, -1, 0, i64::MAX][rng.usize(..4)]),
            2 => format!("{} is u64", [0, 1, u64::MAX][rng.usize(..3)]),
            3 => format!("{:?} is f64", [-1e300, -0.0, 0.0, 0.5][rng.usize(..4)]),
            _ => format!("{:?}", ['a', 'é'][rng.usize(..2)]),
        };
        let keys: String = (0..25)
            .map(|_| format!("({}),", Vec::from_iter(kinds.iter().map(&mut part)).join(", ")))
            .collect();
        let source = format!(
            "import std.list (*); let keys = [{keys}], rows = enumerate keys in (
                map (\\(at, _) -> at) (sort_by (\\(_, key) -> key) rows)
                    == map (\\(at, _) -> at) (sort_with (\\(_, a) (_, b) -> cmp a b) rows),
                unique keys == foldl (\\kept it -> if contains it kept then kept else kept + [it]) [] keys)"
        );
        assert_eq!(value_of(&source, &mut rng), json!([true, true]), "{source}");
    }
    let check = |source: &str, expected| {
        assert_eq!(value_of(&format!("import std.list (*); {source}"), &mut Rng::with_seed(0)), expected);
    };
    check("map (\\(n, _) -> n) (sort [(2, 0.0 / 0.0), (1, 0.0)])", json!([1, 2]));
    check(
        "instance Eq (u8, u8) where { == = \\a b -> a.0 == b.0; != = \\a b -> a.0 != b.0; }
         unique ([(1, 2), (1, 3)] is List (u8, u8))",
        json!([[1, 2]]),
    );
}

/// An update empties a field early, so that its value can change in place. No other owner may see that.
fn an_update_leaves_the_old_record_as_it_was() {
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let mut versions = vec![(BTreeMap::<String, usize>::new(), Vec::<usize>::new())];
        let mut source = String::from(
            "type S = { seen: Dict u64, order: List u64 }; let s0 = { seen = {}, order = [] } is S",
        );
        for step in 1..20 {
            let from = if rng.usize(..4) == 0 { rng.usize(..step) } else { step - 1 };
            let ((mut seen, mut order), key, s) =
                (versions[from].clone(), rng.usize(..8).to_string(), format!("s{from}"));
            let (old, size) = (if rng.bool() { format!("(later {s})") } else { s.clone() }, seen.len());
            let count = [
                format!("length {s}.seen"),
                format!("(\\_ -> length {s}.seen) ()"),
                format!("later (length {s}.seen)"),
            ];
            let count = &count[rng.usize(..3)];
            seen.insert(key.clone(), order.len());
            order.push(size);
            source += &format!(
                ", s{step} = let {s} = {old} is S in {{ {s} with {{ seen = dict_insert {key:?} (length {s}.order) {s}.seen, order = {s}.order + [{count}] }} }}"
            );
            versions.push((seen, order));
        }
        let kept: Vec<_> = (0..20).filter(|at| *at == 19 || rng.usize(..5) == 0).collect();
        source += &format!(" in [{}]", kept.iter().map(|at| format!("s{at},")).collect::<String>());
        let expected: Value =
            kept.iter().map(|at| json!({ "seen": versions[*at].0, "order": versions[*at].1 })).collect();
        for later in [AT_ONCE, AFTER_A_CALL] {
            assert_eq!(value_of(&format!("{later}{source}"), &mut rng), expected, "{source}");
        }
    }
}

/// Pieces that are new, shared, empty, long or not yet finished each take a way of their own.
fn bind_joins_its_pieces_in_order() {
    let items = |start: usize, count: usize| (start..start + count).map(|n| format!("item number {n}"));
    for seed in seeds(60) {
        let mut rng = Rng::with_seed(seed);
        let (mut pieces, mut all) = (String::new(), vec![]);
        for _ in 0..rng.usize(..25) {
            let most = [1, 4, 700, 1500][rng.usize(..4)];
            let (kind, count) = (rng.usize(..6), rng.usize(..most));
            pieces += &format!("({kind}, {count}),");
            all.extend(match kind {
                3 => items(0, 5),
                4 => items(0, count.min(5)),
                5 => items(0, count + 1),
                _ => items(0, count),
            });
        }
        let source = format!(
            r#"import std.list (range); {AFTER_A_CALL}
            fn items (start: u64) -> (end: u64) -> List String = map (\n -> "item number \{{n}}") (range start end);
            let shared = items 0 4 + items 4 5,
                piece = \(kind, count) -> match kind with {{
                    case 0 -> later (items 0 count);
                    case 1 -> map (\it -> if it == "item number 1" then later it else it) (items 0 count);
                    case 2 -> items 0 count;
                    case 3 -> shared;
                    case 4 -> take count shared;
                    case _ -> "item number 0" :: items 1 (count + 1);
                }},
                all = bind piece ([{pieces}] is List (i64, u64))
            in (all, shared + ["the last item"], list_concat [all, shared] == all + shared)"#
        );
        let shared: Vec<_> = items(0, 5).chain(["the last item".into()]).collect();
        assert!(value_of(&source, &mut rng) == json!([all, shared, true]), "{source}");
    }
}

/// A string that has spare room takes the first addition to it in place, and no other may see that.
fn long_strings_grow_apart() {
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let (mut versions, mut source) = (vec![String::new()], String::from("let s0 = \"\""));
        for step in 1..60 {
            let from = step - 1 - rng.usize(..step.min(3));
            let more = ["a", "é", "ab"][rng.usize(..3)].repeat(rng.usize(..40));
            // An addition that stands alone may find its string unshared.
            let (first, rest) = more.split_at(more.floor_char_boundary(more.len() / 2));
            source += &format!(", s{step} = let half = s{from} + {first:?} in half + {rest:?}");
            versions.push(versions[from].clone() + &more);
        }
        let kept: Vec<_> = (0..versions.len()).filter(|_| rng.usize(..4) == 0).collect();
        let pairs: String = kept.iter().map(|at| format!("(s{at}, length s{at}),")).collect();
        let source = format!("{source} in [{pairs}] is List (String, u64)");
        let expected: Value =
            kept.iter().map(|at| json!([versions[*at], versions[*at].chars().count()])).collect();
        assert_eq!(value_of(&source, &mut rng), expected, "{source}");
    }
}

/// Each item says whether to drop it, keep it, give two, or stop with a list that something else holds.
fn a_recursion_builds_its_list_in_order() {
    const REWRITE: &str = "
        fn rewrite (ending: List i64) -> (list: List i64) -> List i64 = match list with {
            case [] -> [];
            case n :: rest -> let kind = later n % 20 in
                if kind < 5 then rewrite ending rest
                else if kind < 15 then later n :: rewrite ending rest
                else if kind < 19 then n :: 0 - n :: rewrite ending (later rest)
                else n :: later ending;
        };";
    for seed in seeds(200) {
        let mut rng = Rng::with_seed(seed);
        let mut numbers = |most| Vec::from_iter((0..rng.usize(..most)).map(|_| rng.i64(0..1000)));
        let (list, ending) = (numbers(40), numbers(100));
        let mut expected = vec![];
        for &n in &list {
            match n % 20 {
                ..5 => {}
                5..15 => expected.push(n),
                15..19 => expected.extend([n, -n]),
                _ => {
                    expected.extend([n].iter().chain(&ending));
                    break;
                }
            }
        }
        let source = format!(
            "{REWRITE} let ending = {ending:?} is List i64, made = rewrite ending {list:?}
            in (made + [1], made + [2], length made, ending)"
        );
        let ending_in = |last| [&expected[..], &[last]].concat();
        let expected = json!([ending_in(1), ending_in(2), expected.len(), ending]);
        for later in [AT_ONCE, AFTER_A_CALL] {
            assert_eq!(value_of(&format!("{later}{source}"), &mut rng), expected, "{source}");
        }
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
