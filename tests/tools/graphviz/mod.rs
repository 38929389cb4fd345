//! `tools.graphviz`: every function and variant, judged by what Graphviz draws.

mod drawing;
mod edges;
mod formats;
mod graphs;
mod nodes;
mod refusals;
mod text;

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::tools::{Case, table};

pub fn trials() -> Vec<Trial> {
    let cases = [
        source(),
        formats::cases(),
        graphs::cases(),
        nodes::cases(),
        edges::cases(),
        text::cases(),
        refusals::cases(),
    ];
    table("graphviz", |_, name| name.into(), cases.into_iter().flatten().collect())
}

fn source() -> Vec<Case> {
    let arguments = |source: &str| json!([source, "Dot", "Plain"]);
    let refused =
        |name: &str, source, kind, text| Case::err(name, "render_source", arguments(source), kind, text);
    let from_windows = "\u{feff}// {}\r\ndigraph { /* } { */ a [label=\"} \\\"{\\\r\nx\"]\r\n# }\r\n b [label=<<b>}{</b>>]; a -> { b } }\r\n";
    let ordered = json!({
        "strict": true, "kind": "Undirected", "id": "G", "node_defaults": { "shape": "Box" },
        "nodes": { "b": {}, "a": {} },
        "edges": [drawing::edge("b", "c", json!({})), drawing::edge("a", "b", json!({ "weight": 2 }))],
        "subgraphs": {
            "z": { "kind": "Cluster", "subgraphs": ["y", "x"] }, "x": { "nodes": { "c": {} } }, "y": { "id": "why" },
            "m": { "kind": "Cluster", "id": "clustered" },
        },
    });
    vec![
        Case::ok("renders_source", "render_source", arguments(from_windows), |bench, out| {
            let plain = bench.text(&out);
            assert!(plain.contains(r#" "} \"{x" "#) && plain.contains("edge a b"), "{plain}");
        }),
        Case::ok(
            "reports_warnings",
            "render_source",
            json!(["graph { a [color=bleu] }", "Dot", "Svg"]),
            |_, out| {
                assert_eq!(out["warnings"], "Warning: bleu is not a known color.");
            },
        ),
        refused("source_with_a_slip", "digraph {\n a -> ; }", "ProcessFailed", "syntax error in line 2"),
        refused("source_with_no_graph", "// digraph {}", "InvalidGraph", "holds no graph"),
        refused("source_with_two_graphs", "graph { a } graph { b }", "InvalidGraph", "holds 2 graphs"),
        refused("source_in_utf16", "g\0r\0", "InvalidGraph", "UTF-8"),
        Case::ok("writes_statements_in_order", "dot_source", json!([ordered]), |_, source| {
            let expected = r#"strict graph "G" { node ["shape"="box"]; "a"; "b"; subgraph "clustered" { }
                subgraph "cluster_z" { subgraph "why" { } subgraph { "c"; } } "b" -- "c"; "a" -- "b" ["weight"="2"]; }"#;
            assert!(source.as_str().unwrap().split_whitespace().eq(expected.split_whitespace()), "{source}");
        }),
        Case::new("makes_an_edge", "edge_between", json!(["a", "b"]), |bench, edge| {
            let source = bench.ok("dot_source", json!([{ "nodes": { "a": {}, "b": {} }, "edges": [edge] }]));
            assert!(source.as_str().unwrap().contains(r#""a" -> "b";"#), "{source}");
        }),
        Case::ok("version", "version", json!([]), |_, info| {
            assert!(info["version"].as_str().unwrap().starts_with("2.4"), "{info}");
        }),
    ]
}
