//! Graphs and runs of awkward shapes and sizes, from logs that are written here.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::browser::Browser;
use super::{drawn, file, job, logged, report};
use crate::store::released;
use crate::support::{Sandbox, hash_of, suite};

pub fn trials() -> Vec<Trial> {
    suite!["report": grouping_makes_loops_and_cycles, equal_bytes_are_told_apart_by_name, an_input_that_is_passed_on_has_one_edge, any_graph_is_drawn_legibly,
        twenty_thousand_jobs_make_a_small_page, a_released_store_has_a_report, only_a_report_is_replaced]
}

fn grouping_makes_loops_and_cycles() {
    let jobs = [
        job("grow", &[], "1"),
        job("grow", &["1"], "2"),
        job("prune", &["2"], "3"),
        job("grow", &["3"], "4"),
        job("weigh", &["4"], "5"),
    ];
    let sandbox = logged("main.rex", jobs);
    assert_eq!(drawn(&sandbox).edges, ["grow -> prune", "grow -> weigh", "grow ~> grow", "prune ~> grow"]);
    let mermaid = sandbox.rex(&["graph", "--format", "mermaid"]).exits(0).stdout;
    let expected = "flowchart LR\n  n0(\"grow<br>t<br>3 ran\")\n  n1(\"prune<br>t<br>1 ran\")\n  \
        n2(\"weigh<br>t<br>1 ran\")\n  n0 -.-> n0\n  n0 --> n1\n  n0 --> n2\n  n1 -.-> n0\n";
    assert!(mermaid.starts_with(expected), "{mermaid}");
}

fn equal_bytes_are_told_apart_by_name() {
    let mut jobs = [job("left", &[], "l"), job("right", &[], "r"), job("reader", &["l"], "out")];
    jobs[1]["outputs"][0]["hash"] = hash_of("l").into();
    assert_eq!(drawn(&logged("main.rex", jobs)).edges, ["left -> reader"]);
}

fn an_input_that_is_passed_on_has_one_edge() {
    let import = json!({ "event": "imported", "path": "/a/ref", "hash": hash_of("ref"), "kind": "blob" });
    let mut index = job("index", &["ref"], "idx");
    index["outputs"] = json!([file("ref"), file("idx")]);
    let events = [import, index, job("align", &["ref", "idx"], "bam"), job("count", &["ref"], "n")];
    assert_eq!(drawn(&logged("main.rex", events)).edges, ["index -> align", "ref -> count", "ref -> index"]);
}

/// What is wrong with the drawing: boxes that overlap or are cut off, text outside its box or too small to read, and
/// edges that pass through a box.
const FAULTS: &str = r#"(() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const boxOf = (element) => element.getBoundingClientRect();
    const holds = (a, b) => a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom;
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const frames = all(".frame").map(boxOf), faults = [];
    if (frames.some((a) => frames.some((b) => a !== b && meet(a, b)))) faults.push("overlap");
    if (frames.some((it) => !holds(boxOf(all(".graph svg")[0]), it))) faults.push("cut off");
    if (all(".node text").some((it) => !holds(boxOf(it.parentNode.querySelector(".frame")), boxOf(it)))) faults.push("spill");
    if (all(".node text").some((it) => boxOf(it).height < 9)) faults.push("tiny");
    for (const edge of all(".edge")) for (let at = 3; at < edge.getTotalLength() - 3; at += 25) {
        const { x, y } = edge.getPointAtLength(at).matrixTransform(edge.getScreenCTM());
        if (frames.some((it) => holds(it, { left: x, right: x, top: y, bottom: y }))) faults.push("crossed");
    }
    return faults;
})()"#;

fn any_graph_is_drawn_legibly() {
    let mut browser = Browser::new();
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let steps = [1, 5, 12, 40][seed as usize % 4];
        let (mut jobs, mut step_of, mut links) = (vec![], vec![], BTreeSet::new());
        for number in 0..steps + steps / 4 {
            // The jobs after the first of each step make the cycles.
            step_of.push(if number < steps { number } else { random.usize(..steps) });
            let count = random.usize(1..=2).min(number);
            let sources = Vec::from_iter((0..count).map(|_| random.usize(number.saturating_sub(6)..number)));
            links.extend(sources.iter().map(|&source| (step_of[source], step_of[number])));
            let inputs = Vec::from_iter(sources.iter().map(usize::to_string));
            let name = format!("step_{}{}", step_of[number], "_long".repeat(step_of[number].pow(2) % 9));
            jobs.push(job(&name, &Vec::from_iter(inputs.iter().map(|it| &**it)), &number.to_string()));
        }
        let sandbox = logged("main.rex", jobs);
        assert_eq!(drawn(&sandbox).edges.len(), links.len(), "seed {seed}");
        let loops = links.iter().filter(|(from, to)| from == to).count();
        browser.resize(if seed < 4 { 1280 } else { 375 });
        browser.open(&report(&sandbox));
        let counts = [".node", ".edge", ".loop"].map(|selector| browser.texts(selector).len());
        assert_eq!(counts, [steps, links.len() - loops, loops], "seed {seed}");
        assert_eq!(browser.eval(FAULTS), json!([]), "seed {seed}");
    }
}

fn twenty_thousand_jobs_make_a_small_page() {
    let one = |number: usize| {
        let (sample, step) = (number / 4, number % 4);
        let [input, output] = [step, step + 1].map(|stage| format!("{sample}.{stage}"));
        let mut job = job(["trim", "align", "sort", "call"][step], &[&input], &output);
        // All the jobs of a step also make the same bytes, each under a name of its own.
        let marker = |name: &str, stage: usize| json!({ "name": format!("{name}.done"), "hash": hash_of(stage.to_string()), "kind": "blob" });
        job["outputs"].as_array_mut().unwrap().push(marker(&output, step + 1));
        job["inputs"].as_array_mut().unwrap().push(marker(&input, step));
        (job["label"], job["started_ms"]) = (format!("sample_{sample}").into(), number.into());
        job["usage"] = json!({ "cpu_ms": 5, "peak_memory_bytes": (number + 1) << 10 });
        job["granted"] = json!({ "cpu_millis": 1000, "memory_bytes": 1 << 30, "wall_time_ms": 1000 });
        if number % 40 == 3 || number == 19_000 {
            (job["outcome"], job["stderr"]) = ("failed".into(), format!("trouble {number}").into());
            job["exit_code"] = 1.into();
        }
        job
    };
    let result = json!({ "event": "returned", "objects": Vec::from_iter((0..5000).map(|it| file(&format!("{it}.4")))) });
    let sandbox = logged("main.rex", (0..20_000).map(one).chain([result]));
    let (page, mut browser) = (report(&sandbox), Browser::new());
    assert!(fs::metadata(&page).unwrap().len() < 5 << 20);
    browser.open(&page);
    assert!(browser.texts("svg *, div, td").len() < 1000);
    assert_eq!(browser.texts(".step text:last-of-type")[3], "4500 ran, 500 failed");
    // The one failure of `trim` is not lost among those of `call`.
    assert_eq!(browser.texts(".failure pre")[..2], ["trouble 3", "trouble 19000"]);
    assert!(browser.texts("#failures > .note")[0].starts_with("471 more jobs failed"));

    browser.eval(
        "[...document.querySelectorAll('#jobs th button')].find(it => it.textContent == 'Memory').click()",
    );
    assert_eq!(browser.texts("#jobs td:nth-child(3)")[0], "sample_4999");
    browser.eval("document.querySelector('#jobs .turn:last-child').click()");
    assert_eq!(browser.texts("#jobs .toolbar span"), ["21–40 of 20,000"]);
    browser.eval(
        "Object.assign(document.querySelector('#jobs input'), { value: 'SORT _1234' }).dispatchEvent(new Event('input'))",
    );
    assert_eq!(browser.texts("#jobs td:nth-child(3)"), ["sample_1234"]);
}

fn a_released_store_has_a_report() {
    let (sandbox, mut browser) = (released::unpacked(), Browser::new());
    assert_eq!(drawn(&sandbox).edges, ["*.pdf (2) -> split_pages"]);
    let page = report(&sandbox);
    assert!(!fs::read_to_string(&page).unwrap().contains("/home/user"));
    browser.open(&page);
    assert_eq!(browser.texts("h2"), ["Steps", "Failures", "Resources", "Inputs", "Software", "Jobs"]);
    assert!(browser.texts(".remark")[0].starts_with("An earlier rex wrote this log"));
    assert!(browser.texts(".failure pre")[0].contains("PDF"));
}

fn only_a_report_is_replaced() {
    Sandbox::new().rex(&["graph"]).exits(1).says("has had a job");
    let sandbox = logged("main.rex", [] as [Value; 0]);
    sandbox.rex(&["report", "1999", "--out", "a.html"]).exits(1).says("no run's ID starts with \"1999\"");
    sandbox.rex(&["report", "--out", "none/a.html"]).exits(1).says("cannot write none/a.html");
    sandbox.rex(&["report", "--out", "tmp", "--force"]).exits(2).says("not a regular file");
    sandbox.rex(&["graph", "--format", "png"]).exits(2).says("mermaid");
    let page = sandbox.write("report.html", "<!doctype html>\n<title>A year of work</title>");
    sandbox.rex(&["report", "--out", "report.html"]).exits(2).says("--force");
    assert!(fs::read_to_string(page).unwrap().contains("A year of work"));
    sandbox.rex(&["report", "2027", "--out", "report.html", "--force"]).exits(0);
    Browser::new().open(&report(&sandbox));
}
