//! Programs with the answers of rex 4.0.0, or with ours where the name begins `ours/`.

use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Sandbox, repository, trial};

pub fn cases() -> Vec<Value> {
    include_str!("cases.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn trials() -> Vec<Trial> {
    let case = |case: Value| {
        trial(format!("language::conformance::{}", case["name"].as_str().unwrap()), move || run(&case))
    };
    cases()
        .into_iter()
        .map(case)
        .chain([trial("language::conformance::benchmark_programs", benchmark_programs)])
        .collect()
}

fn run(case: &Value) {
    let sandbox = Sandbox::new();
    let inputs = case.get("inputs").map(|inputs| sandbox.write("inputs.json", inputs.to_string()));
    let arguments = if inputs.is_some() { &["--inputs", "inputs.json"][..] } else { &[] };
    let outcome = sandbox.run(case["source"].as_str().unwrap(), arguments);
    match case["error"].as_str() {
        Some(class) => {
            let outcome = outcome.exits(if class == "runtime" { 1 } else { 2 }).says("error: ");
            assert!(outcome.stdout.is_empty() && !outcome.stderr.contains("internal"), "{outcome:?}");
            assert!(class == "input" || outcome.stderr.contains("--> main.rex:"), "no position: {outcome:?}");
        }
        None => {
            assert!(matches!(outcome.status, Some(0 | 3)), "{outcome:?}");
            assert_eq!(outcome.json(), case["result"]);
        }
    }
}

fn benchmark_programs() {
    let files =
        fs::read_dir(repository("ci/benchmarks/programs")).unwrap().map(|entry| entry.unwrap().path());
    let programs: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "rex")).collect();
    assert_eq!(programs.len(), 11);
    for program in programs {
        let answer: Value =
            serde_json::from_slice(&fs::read(program.with_extension("json")).unwrap()).unwrap();
        assert_eq!(
            Sandbox::new().rex(&["run", program.to_str().unwrap()]).exits(0).json(),
            answer,
            "{program:?}"
        );
    }
}
