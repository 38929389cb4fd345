//! Graphs to draw, and what Graphviz's JSON says that it drew.

use serde_json::{Value, json};

use crate::support::tools::Case;

pub fn edge(from: &str, to: &str, attributes: Value) -> Value {
    json!({ "from": { "node": from }, "to": { "node": to }, "attributes": attributes })
}

/// `a -> b`, with these graph attributes.
pub fn pair(attributes: Value) -> Value {
    json!({ "attributes": attributes, "nodes": { "a": {}, "b": {} }, "edges": [edge("a", "b", json!({}))] })
}

/// A case that lays a graph out with `Dot`, which must have nothing to warn of.
pub fn drawn(name: impl Into<String>, graph: Value, check: impl FnOnce(Drawing) + Send + 'static) -> Case {
    laid_out(name, graph, "Dot", check)
}

pub fn laid_out(
    name: impl Into<String>,
    graph: Value,
    layout: &str,
    check: impl FnOnce(Drawing) + Send + 'static,
) -> Case {
    Case::ok(name, "render", json!([graph, layout, "Json"]), |bench, out| {
        assert_eq!(out["warnings"], "");
        check(Drawing(bench.text(&out).parse().unwrap()));
    })
}

/// A case that checks the text of a file.
pub fn written(name: &str, graph: Value, format: &str, parts: &'static [&'static str]) -> Case {
    Case::ok(name, "render", json!([graph, "Dot", format]), move |bench, out| {
        let text = bench.text(&out);
        parts.iter().for_each(|part| assert!(text.contains(part), "{part} is not in {text:.5000}"));
    })
}

pub struct Drawing(pub Value);

impl Drawing {
    /// A node or a subgraph.
    #[track_caller]
    pub fn get(&self, name: &str) -> &Value {
        let found = self.0["objects"].as_array().unwrap().iter().find(|object| object["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {}", self.0))
    }

    /// The middle of a node. `y` grows upwards.
    #[track_caller]
    pub fn place(&self, name: &str) -> (f64, f64) {
        let place = numbers(&self.get(name)["pos"]);
        (place[0], place[1])
    }

    /// The edges in the order of their tails' keys, and then as they were listed.
    pub fn edges(&self) -> Vec<&Value> {
        let mut edges: Vec<_> = self.0["edges"].as_array().unwrap().iter().collect();
        edges.sort_by_key(|edge| edge["_gvid"].as_u64());
        edges
    }
}

/// The numbers in an attribute such as `"27,90"`.
#[track_caller]
pub fn numbers(attribute: &Value) -> Vec<f64> {
    attribute.as_str().unwrap().split([',', ' ']).filter_map(|number| number.parse().ok()).collect()
}

/// One field of each drawing operation that has it, such as the `text` or the `color`.
pub fn each<'a>(operations: &'a Value, field: &str) -> Vec<&'a Value> {
    operations.as_array().into_iter().flatten().filter_map(|operation| operation.get(field)).collect()
}

/// The points of the first operation that has any.
#[track_caller]
pub fn points(operations: &Value) -> Vec<(f64, f64)> {
    serde_json::from_value(each(operations, "points")[0].clone()).unwrap()
}
