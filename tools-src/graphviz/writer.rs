//! Checks the structure of a graph, and writes it as DOT.

use std::collections::{BTreeMap, BTreeSet};

use rex::prelude::*;

use crate::attributes::List;
use crate::edge::Edge;
use crate::graph::{Graph, GraphKind, SubgraphKind};
use crate::node::NodeAttributes;
use crate::syntax;

const DEEPEST_NESTING: usize = 256;

pub fn write(graph: &Graph) -> Outcome<String> {
    let nested = nested_subgraphs(graph)?;
    let unwritten = graph.subgraphs.keys().map(String::as_str).collect();
    let mut writer = Writer { graph, nodes: node_keys(graph)?, unwritten, depth: 0, source: String::new() };

    let name = graph.id.as_deref().map(syntax::id).transpose()?.map(|id| id + " ").unwrap_or_default();
    writer.open(&format!("{}{} {name}", if graph.strict { "strict " } else { "" }, graph.kind.keyword()));
    let attributes = List::of(&graph.attributes);
    let labelled = attributes.has("label");
    writer.attributes("graph", attributes).map_err(within("attributes"))?;
    writer.attributes("node", List::of(&graph.node_defaults)).map_err(within("node_defaults"))?;
    writer.attributes("edge", List::of(&graph.edge_defaults)).map_err(within("edge_defaults"))?;
    let outermost = graph.subgraphs.keys().filter(|key| !nested.contains(key.as_str()));
    writer.close(&graph.nodes, outermost.collect(), &graph.edges, labelled)?;

    // Each has one parent at most, so what the top level does not reach is in or under a cycle.
    match writer.unwritten.first() {
        Some(key) => Err(Fault::invalid(format!("subgraph {key:?} lies inside a cycle of subgraphs"))),
        None => Ok(writer.source),
    }
}

fn node_keys(graph: &Graph) -> Outcome<BTreeSet<&str>> {
    let mut keys = BTreeSet::new();
    for key in graph.nodes.keys().chain(graph.subgraphs.values().flat_map(|subgraph| subgraph.nodes.keys())) {
        ensure!(keys.insert(key.as_str()), "node {key:?} is in two `nodes` dictionaries");
    }
    Ok(keys)
}

fn nested_subgraphs(graph: &Graph) -> Outcome<BTreeSet<&str>> {
    let mut nested = BTreeSet::new();
    for (parent, subgraph) in &graph.subgraphs {
        for child in &subgraph.subgraphs {
            ensure!(
                graph.subgraphs.contains_key(child),
                "subgraph {parent:?} names the unknown subgraph {child:?}"
            );
            ensure!(nested.insert(child.as_str()), "subgraph {child:?} is named as a child twice");
        }
    }
    Ok(nested)
}

/// Says where in the graph a refusal arose.
fn within(place: impl std::fmt::Display) -> impl FnOnce(Fault) -> Fault {
    move |fault| fault.prefixed(format_args!("{place}: "))
}

struct Writer<'a> {
    graph: &'a Graph,
    nodes: BTreeSet<&'a str>,
    /// The keys of the subgraphs that have not been reached.
    unwritten: BTreeSet<&'a str>,
    depth: usize,
    source: String,
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.source.extend(std::iter::repeat_n("  ", self.depth).chain([text, "\n"]));
    }

    fn open(&mut self, heading: &str) {
        self.line(&format!("{heading}{{"));
        self.depth += 1;
    }

    fn statement(&mut self, subject: &str, attributes: List) -> Outcome {
        self.line(&format!("{subject}{};", attributes.write()?));
        Ok(())
    }

    fn attributes(&mut self, of: &str, attributes: List) -> Outcome {
        if attributes.is_empty() { Ok(()) } else { self.statement(of, attributes) }
    }

    /// Writes the members of the graph or subgraph that is open, and its closing brace.
    fn close(
        &mut self,
        nodes: &BTreeMap<String, NodeAttributes>,
        subgraphs: Vec<&String>,
        edges: &[Edge],
        labelled: bool,
    ) -> Outcome {
        for (key, node) in nodes {
            let written = syntax::id(key).and_then(|id| self.statement(&id, List::of(node)));
            written.map_err(within(format_args!("node {key:?}")))?;
        }
        for key in subgraphs {
            self.subgraph(key, labelled)?;
        }
        for edge in edges {
            self.edge(edge)
                .map_err(within(format_args!("edge from {:?} to {:?}", edge.from.node, edge.to.node)))?;
        }
        self.depth -= 1;
        self.line("}");
        Ok(())
    }

    fn subgraph(&mut self, key: &str, inside_label: bool) -> Outcome {
        ensure!(self.depth <= DEEPEST_NESTING, "subgraph {key:?} is nested more than {DEEPEST_NESTING} deep");
        self.unwritten.remove(key);
        let subgraph = &self.graph.subgraphs[key];
        let name = match (&subgraph.kind, subgraph.id.as_deref().unwrap_or(key)) {
            (SubgraphKind::Plain, _) => subgraph.id.clone(),
            (SubgraphKind::Cluster, name) if name.starts_with("cluster") => Some(name.into()),
            (SubgraphKind::Cluster, name) => Some(format!("cluster_{name}")),
        };
        let name = name.as_deref().map(syntax::id).transpose()?.map(|id| id + " ").unwrap_or_default();
        self.open(&format!("subgraph {name}"));

        let mut attributes = List::of(&subgraph.attributes);
        let labelled = attributes.has("label");
        // Graphviz would repeat the label of the graph round it.
        attributes.set("label", &(inside_label && !labelled).then(String::new));
        self.attributes("graph", attributes).map_err(within(format_args!("subgraph {key:?}")))?;
        self.close(&subgraph.nodes, subgraph.subgraphs.iter().collect(), &subgraph.edges, labelled)
    }

    fn edge(&mut self, edge: &Edge) -> Outcome {
        for key in [&edge.from.node, &edge.to.node] {
            ensure!(self.nodes.contains(key.as_str()), "no `nodes` dictionary has the key {key:?}");
        }
        let link = match self.graph.kind {
            GraphKind::Directed => "->",
            GraphKind::Undirected => "--",
        };
        self.statement(
            &format!("{} {link} {}", edge.from.write()?, edge.to.write()?),
            List::of(&edge.attributes),
        )
    }
}
