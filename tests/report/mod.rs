//! `rex report` in a real browser, and `rex graph` in real Graphviz.

mod browser;
mod real_runs;
mod shapes;
mod text;

use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;
use rex_store::Store;
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, hash_of, images};

pub fn trials() -> Vec<Trial> {
    let has = |program: &str| Command::new("sh").args(["-c", "command -v $0", program]).output().unwrap();
    let all = [images::needed(real_runs::trials()), shapes::trials(), text::trials()];
    images::ignored_unless(
        || has("chromium").status.success() && has("dot").status.success(),
        all.into_iter().flatten().collect(),
    )
}

/// Writes the report of the latest run.
#[track_caller]
fn report(sandbox: &Sandbox) -> PathBuf {
    sandbox.rex(&["report", "--out", "report.html"]).exits(0).says("wrote report.html");
    sandbox.path("report.html")
}

/// The graph of the latest run, as Graphviz draws it.
struct Drawn {
    /// The lines of each node.
    nodes: Vec<Vec<String>>,
    /// `FROM -> TO` by their first lines, with `~>` for a dashed edge. They are sorted.
    edges: Vec<String>,
}

#[track_caller]
fn drawn(sandbox: &Sandbox) -> Drawn {
    sandbox.write("graph.dot", sandbox.rex(&["graph"]).exits(0).stdout);
    let graph = Outcome::of(sandbox.command("dot").args(["-Tjson", "graph.dot"])).exits(0).json();
    let all = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let lines = |node: &Value| {
        all(&node["_ldraw_"]).iter().filter_map(|it| Some(it["text"].as_str()?.into())).collect()
    };
    let nodes: Vec<Vec<String>> = all(&graph["objects"]).iter().map(lines).collect();
    let edge = |edge: &Value| {
        let name = |end: &str| &nodes[edge[end].as_u64().unwrap() as usize][0];
        format!("{} {} {}", name("tail"), if edge["style"] == "dashed" { "~>" } else { "->" }, name("head"))
    };
    let mut edges: Vec<_> = all(&graph["edges"]).iter().map(edge).collect();
    edges.sort();
    Drawn { nodes, edges }
}

/// A store whose one run had these events between its start and its end.
fn logged(workflow: &str, events: impl IntoIterator<Item = Value>) -> Sandbox {
    let (sandbox, run) = (Sandbox::new(), "20270101-120000.000-1");
    let log = Store::new(sandbox.path("store")).run_logs().create(run).unwrap();
    let start =
        json!({ "event": "run_started", "run": run, "workflow": workflow, "time": "2027-01-01T12:00:00Z" });
    let end = json!({ "event": "run_finished", "status": "succeeded", "milliseconds": 1000 });
    [start].into_iter().chain(events).chain([end]).for_each(|event| log.append(&event).unwrap());
    sandbox
}

/// A file that holds its own name.
fn file(name: &str) -> Value {
    json!({ "name": name, "hash": hash_of(name), "kind": "blob" })
}

fn job(function: &str, inputs: &[&str], output: &str) -> Value {
    json!({
        "event": "finished", "tool": "t", "function": function, "outcome": "ran", "started_ms": 0, "milliseconds": 10,
        "inputs": Vec::from_iter(inputs.iter().map(|name| file(name))), "outputs": [file(output)],
    })
}
