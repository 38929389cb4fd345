//! `let` with `<-`, against a plain model of what it promises.

use std::collections::BTreeSet;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::machine;
use super::properties::seeds;
use crate::support::{REX, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["language::fallible":
        bindings_run_when_they_can_and_the_first_failure_wins, a_let_may_have_10_000_attempts,
        the_error_of_every_bundled_tool_becomes_a_failure,
    ]
}

/// Each makes one call, of `id`, and succeeds with `n` unless `fails`.
const HEAD: &str = "
    import host (echo);
    fn result (id: i64, fails: Bool, n: i64) -> Result i64 i64 = if echo id > 0 && fails then Err id else Ok n;
    fn option (id: i64, fails: Bool, n: i64) -> Option i64 = if echo id > 0 && fails then None else Some n;
    fn plain (id: i64, n: i64) -> i64 = echo id - id + n;
";

/// What a binding comes to, if all that it needs has a value.
#[derive(Clone, Copy)]
struct Bound {
    value: i64,
    /// The round of calls after which a binding that needs it may start.
    ready: usize,
}

fn bindings_run_when_they_can_and_the_first_failure_wins() {
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let attempt = if rng.bool() { "result" } else { "option" };
        let (mut bindings, mut uses, mut bound) = (vec![], Vec::<String>::new(), Vec::<Option<Bound>>::new());
        let (mut calls, mut first_failure) = (BTreeSet::new(), None);
        for id in 1..rng.i64(2..9) {
            let needs: Vec<_> = (0..bound.len()).filter(|_| rng.usize(..3) == 0).collect();
            let sum: String = needs.iter().map(|at| format!(" + {}", uses[*at])).collect();
            let (form, fails) = (if id == 1 { 0 } else { rng.usize(..7) }, rng.usize(..4) == 0);
            let call = format!("{attempt} {id} {fails} ({id}{sum})");
            let (binding, used) = match form {
                0 | 1 => (format!("x{id} <- {call}"), format!("x{id}")),
                2 => {
                    (format!("(_, (x{id}, _)) <- map (\\n -> ('a', (n, \"b\"))) ({call})"), format!("x{id}"))
                }
                3 => (format!("x{id} = plain {id} ({id}{sum})"), format!("x{id}")),
                4 => (format!("(x{id}, _) = (plain {id} ({id}{sum}), 0.5)"), format!("x{id}")),
                5 => (
                    format!("x{id} = \\shown -> (show shown, {id}{sum} + (0 is i64))"),
                    format!("(x{id} 'c').1"),
                ),
                _ => (
                    format!("x{id} = let n = {id}{sum} + (0 is i64) in \\shown -> (show shown, n)"),
                    format!("(x{id} true).1"),
                ),
            };
            let needed: Option<Vec<_>> = needs.iter().map(|at| bound[*at]).collect();
            let outcome = needed.and_then(|needed| {
                let round = needed.iter().map(|it| it.ready).max().unwrap_or(0);
                calls.extend((form < 5).then_some((round, id)));
                if form < 3 && fails {
                    first_failure.get_or_insert(id);
                    return None;
                }
                let value = id + needed.iter().map(|it| it.value).sum::<i64>();
                Some(Bound { value, ready: round + usize::from(form < 3) })
            });
            bindings.push(binding);
            uses.push(used);
            bound.push(outcome);
        }
        let source = format!("{HEAD}let {} in pure [{}]", bindings.join(",\n"), uses.join(", "));
        let program = machine::compile(&source).unwrap_or_else(|report| panic!("{report}"));
        let values: Vec<_> = bound.iter().flatten().map(|it| it.value).collect();
        let expected = match (attempt, first_failure) {
            ("result", Some(id)) => json!({ "Err": id }),
            ("result", None) => json!({ "Ok": values }),
            (_, failure) => json!(failure.is_none().then_some(values)),
        };
        let parsed =
            |result: Result<String, String>| serde_json::from_str::<Value>(&result.unwrap()).unwrap();

        let (mut made, mut round) = (BTreeSet::new(), 0);
        let in_rounds = machine::run(&program, |open| {
            made.extend(open.iter().map(|call| (round, machine::argument(call))));
            round += 1;
            std::mem::take(open)
        });
        assert_eq!((parsed(in_rounds), made), (expected.clone(), calls), "{source}");
        let shuffled = machine::run(&program, |open| vec![open.swap_remove(rng.usize(..open.len()))]);
        assert_eq!(parsed(shuffled), expected, "{source}");
    }
}

fn a_let_may_have_10_000_attempts() {
    let program = |count: usize| {
        format!("let n <- Some (1 is i32){} in Some n", ", n <- Some (n + 1)".repeat(count - 1))
    };
    assert_eq!(Sandbox::new().run(&program(10_000), &[]).exits(0).json(), json!(10_000));
    Sandbox::new().run(&program(10_001), &[]).exits(2).says("the limit is 10000");
}

fn the_error_of_every_bundled_tool_becomes_a_failure() {
    let tools = [
        ("ffmpeg", "FfmpegError", "InvalidRequest"),
        ("gnuplot", "GnuplotError", "InvalidFigure"),
        ("graphviz", "GraphvizError", "InvalidGraph"),
        ("imagemagick", "ImageMagickError", "UnsupportedOperation"),
        ("poppler", "PopplerError", "InvalidRequest"),
        ("qpdf", "QpdfError", "InvalidRequest"),
    ];
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("tools")).unwrap();
    for (tool, error, refusal) in tools {
        std::os::unix::fs::symlink(REX, sandbox.path(format!("tools/rex-tool-{tool}"))).unwrap();
        let source = format!(
            r#"import std.result (*); import tools.{tool} (*);
            fn attempt (n: i32) -> Result i32 Failure =
                if n == 0 then Err "zero"
                else if n == 1 then Err ({error} {{ kind = {refusal}, message = "no" }})
                else let m <- Err ({error} {{ kind = ProcessFailed, exit_code = Some 2, message = "broke" }}) in Ok m;
            map attempt [0, 1, 2]"#
        );
        let expected = json!([
            { "Err": { "source": "workflow", "kind": "InvalidRequest", "exit_code": null, "message": "zero" } },
            { "Err": { "source": tool, "kind": "InvalidRequest", "exit_code": null, "message": "no" } },
            { "Err": { "source": tool, "kind": "ProcessFailed", "exit_code": 2, "message": "broke" } },
        ]);
        assert_eq!(sandbox.run(&source, &[]).exits(0).json(), expected);
    }
}
