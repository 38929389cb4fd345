//! Graphs that are refused, with the place of the fault.

use serde_json::{Value, json};

use super::drawing::{edge, pair, written};
use crate::support::tools::Case;

/// Subgraphs nested this deep, round one node.
fn nested(depth: usize) -> Value {
    let level = |level: usize| {
        let inside = if level == depth {
            json!({ "nodes": { "core": {} } })
        } else {
            json!({ "subgraphs": [(level + 1).to_string()] })
        };
        (level.to_string(), inside)
    };
    json!({ "subgraphs": Value::from_iter((1..=depth).map(level)) })
}

pub fn cases() -> Vec<Case> {
    let node = |attributes: Value| json!({ "nodes": { "a": attributes } });
    let html = |markup: &str| node(json!({ "label": { "Html": markup } }));
    let port = |port: Value| json!({ "nodes": { "a": {} }, "edges": [{ "from": { "node": "a", "port": port }, "to": { "node": "a" } }] });
    let children =
        |a: Value, b: Value| json!({ "subgraphs": { "a": { "subgraphs": a }, "b": { "subgraphs": b } } });
    let graphs = [
        (node(json!({ "shape": "Box", "extra": { "shape": "oval" } })), "node \"a\": extra sets shape"),
        (
            pair(json!({ "font": { "color": "red" }, "extra": { "fontcolor": "red" } })),
            "attributes: extra sets fontcolor",
        ),
        (node(json!({ "extra": { "": "x" } })), "a key of extra must not be empty"),
        (node(json!({ "styles": [] })), "styles must not be empty"),
        (json!({ "edge_defaults": { "colors": [] } }), "edge_defaults: colors must not be empty"),
        (node(json!({ "label": { "Text": "bell\u{7}" } })), "label holds the control character"),
        (json!({ "nodes": { "a\0": {} } }), "holds the control character"),
        (node(json!({ "font": { "family": "a\" onload=\"b" } })), "fontname cannot hold '\"'"),
        (node(json!({ "fill_color": "<red>" })), "fillcolor cannot hold '<'"),
        (html("a > b"), "closes nothing"),
        (html("x>]; evil [label=<y"), "closes nothing"),
        (html("a < b"), "never closed"),
        (html("<font color=\"red>x</font>"), "quotes do not pair up"),
        (port(json!({})), "a port needs a name or a compass point"),
        (port(json!({ "name": "a:n" })), "cannot hold a colon"),
        (
            json!({ "nodes": { "a": {} }, "edges": [edge("a", "z", json!({}))] }),
            "edge from \"a\" to \"z\": no `nodes`",
        ),
        (json!({ "nodes": { "a": {} }, "subgraphs": { "s": node(json!({})) } }), "in two `nodes`"),
        (
            json!({ "subgraphs": { "s": { "attributes": { "padding": -1 } } } }),
            "subgraph \"s\": padding must not",
        ),
        (children(json!(["z"]), json!([])), "unknown subgraph \"z\""),
        (children(json!(["b", "b"]), json!([])), "child twice"),
        (children(json!(["b"]), json!(["b"])), "child twice"),
        (children(json!(["b"]), json!(["a"])), "cycle"),
        (children(json!(["a"]), json!([])), "cycle"),
        (nested(257), "more than 256 deep"),
    ];
    let refused = |((graph, text), number)| {
        Case::err(format!("refusal_{number}"), "render", json!([graph, "Dot", "Svg"]), "InvalidGraph", text)
    };
    let lost = [("PostScript2", "Ж"), ("Pic", "é"), ("Pov", "\"")].map(|(format, key)| {
        let arguments = json!([{ "nodes": { key: {} } }, "Dot", format]);
        Case::err(
            format!("letters_that_{format}_loses"),
            "render",
            arguments,
            "InvalidGraph",
            "choose Svg or Pdf",
        )
    });
    let others = [
        written("nests_256_deep", nested(256), "Plain", &["node core"]),
        Case::err(
            "unknown_html",
            "render",
            json!([html("<blink>x</blink>"), "Dot", "Svg"]),
            "ProcessFailed",
            "blink",
        ),
    ];
    graphs.into_iter().zip(1..).map(refused).chain(lost).chain(others).collect()
}
