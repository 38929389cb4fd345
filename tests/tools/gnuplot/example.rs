//! Workflows that plot, through `rex run`.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::tools::{Bench, link, quickest_provider};
use crate::support::{Outcome, REX, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    images::needed(suite!["gnuplot":
        the_example_reports_on_a_csv,
        the_example_names_a_bad_cell,
        a_nan_is_refused,
        outgrowing_memory_names_the_key,
    ])
}

fn bench() -> Bench {
    Bench::new("gnuplot", |_, name| panic!("there is no fixture {name}"))
}

fn report(bench: &Bench, csv: &str) -> Outcome {
    link(&bench.sandbox, "qpdf");
    bench.sandbox.write("data.csv", csv);
    let mut run = bench.sandbox.command(REX);
    run.env("REX_PROVIDER", quickest_provider(&["gnuplot", "qpdf"]));
    run.arg("run").arg(repository("examples/measurement-report.rex"));
    Outcome::of(run.args(["--input", "readings=@data.csv", "--out", "out"]))
}

fn the_example_reports_on_a_csv() {
    let (bench, csv) = (bench(), fs::read_to_string(repository("examples/measurements.csv")).unwrap());
    report(&bench, &csv).exits(0);
    let pdf = bench.put(fs::read(bench.sandbox.path("out/report.pdf")).unwrap());
    let text = bench.ok("poppler.plain_text", json!([pdf]));
    let pages: Vec<_> = text.as_str().unwrap().split_terminator('\u{c}').collect();
    assert_eq!(pages.len(), 2);
    for sample in ["control", "low dose", "high dose"] {
        assert!(pages.iter().all(|page| page.contains(sample)), "{sample} is not on each of {pages:?}");
    }
    assert!(pages[0].contains("Hours") && pages[1].contains("peak"));
}

fn the_example_names_a_bad_cell() {
    report(&bench(), "sample,hours,value\na,0,1\na,1,oops\n").exits(2).says("line 3").says("oops");
}

fn a_nan_is_refused() {
    let source = r#"import tools.gnuplot as G;
        G.render_png (G.xy_figure "" "" "" [G.line_series "" [(0.0, 0.0 / 0.0)]]) default"#;
    let error = &bench().sandbox.run(source, &[]).exits(3).json()["Err"];
    assert_eq!(error["message"], "panels[0].series[0].data must hold only finite numbers, and has NaN");
}

fn outgrowing_memory_names_the_key() {
    let bench = bench();
    let source = r#"import tools.gnuplot as G;
        G.render_png (G.xy_figure "" "" "" [
            G.line_series "" [(0.0, 0.0)],
        ]) (G.PngOptions { width_px = 9000, height_px = 9000 })"#;
    let policy = json!({
        "schema_version": "rex.execution/v1",
        "resources": { "memory_bytes": 1 << 27, "scratch_bytes": 1 << 24 },
    });
    bench.sandbox.write("small.json", policy.to_string());
    let arguments = ["--policy", "small.json", "--provider", &quickest_provider(&["gnuplot"])];
    bench.sandbox.run(source, &arguments).exits(1).says("resources.memory_bytes");
}
