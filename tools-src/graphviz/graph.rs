//! Graphs and subgraphs, and their own attributes.

use std::collections::BTreeMap;

use rex::prelude::*;

use crate::attributes::{Extra, Font, Label, List, Record, Value, keyword, point};
use crate::edge::{Edge, EdgeAttributes};
use crate::node::NodeAttributes;
use crate::syntax;

/// The most room that a drawing may take. A larger one is scaled down.
#[derive(Rex)]
#[rex(default)]
pub struct GraphSize {
    /// In inches.
    width: f64,
    /// In inches. `None` is the same as the width.
    height: Option<f64>,
    /// A smaller drawing is scaled up, too.
    minimum: bool,
}

/// The proportions of a drawing.
#[derive(Rex)]
pub enum GraphRatio {
    /// Spreads the nodes to this height for each unit of width.
    Value(f64),
    /// Spreads the nodes to fill `size` both ways.
    Fill,
    /// Packs the nodes closer to fit `size`, under the layout `Dot`.
    Compress,
    /// Spreads the nodes evenly, until they fill `size` one way.
    Expand,
    /// Fits a whole number of pages, if `extra` sets `page`.
    Auto,
}

impl Value for GraphRatio {
    fn spell(&self, name: &str) -> Outcome<String> {
        match self {
            Self::Value(ratio) => ratio.spell(name),
            _ => keyword(name, self),
        }
    }
}

/// The empty border round a drawing.
#[derive(Rex)]
#[rex(default)]
pub struct GraphMargin {
    /// Left and right, in inches.
    horizontal: f64,
    /// Top and bottom, in inches. `None` is the same as `horizontal`.
    vertical: Option<f64>,
}

/// The way that edges point, under the layout `Dot`.
#[derive(Rex)]
pub enum RankDirection {
    #[rex(keyword = "TB")]
    TopToBottom,
    #[rex(keyword = "LR")]
    LeftToRight,
    #[rex(keyword = "BT")]
    BottomToTop,
    #[rex(keyword = "RL")]
    RightToLeft,
}

/// Which edges of each node stay in the order in which they are listed.
#[derive(Rex)]
pub enum EdgeOrdering {
    #[rex(keyword = "in")]
    Incoming,
    #[rex(keyword = "out")]
    Outgoing,
}

/// How edges are routed.
#[derive(Rex)]
pub enum SplineMode {
    /// They are not drawn.
    None,
    /// Straight, through whatever is in the way.
    Line,
    /// In straight pieces, round nodes.
    Polyline,
    /// In arcs.
    Curved,
    /// In horizontal and vertical pieces.
    Ortho,
    /// In curves, round nodes.
    Spline,
    /// In curves, round nodes and clusters, under the layout `Fdp`.
    Compound,
}

/// The look of a whole drawing.
#[derive(Rex)]
#[rex(default)]
pub struct GraphAttributes {
    /// The caption.
    label: Option<Label>,
    /// The lettering of the caption and of clusters. Nodes and edges have their own.
    font: Option<Font>,
    /// The most room that the drawing may take.
    size: Option<GraphSize>,
    /// Its proportions.
    ratio: Option<GraphRatio>,
    /// The border round it.
    margin: Option<GraphMargin>,
    /// The way that edges point.
    rank_direction: Option<RankDirection>,
    /// Which edges keep their order.
    ordering: Option<EdgeOrdering>,
    /// 90 turns the drawing on its side.
    rotate: Option<i64>,
    /// Puts the drawing in the middle of its page.
    center: Option<bool>,
    /// The colour of the outlines of clusters.
    color: Option<String>,
    /// The colour of the paper, which may be `"transparent"`.
    background_color: Option<String>,
    /// How nodes are kept apart under layouts other than `Dot`, such as `"false"` or `"scale"`.
    overlap: Option<String>,
    /// The address of a style sheet, for SVG.
    stylesheet: Option<String>,
    /// How edges are routed.
    splines: Option<SplineMode>,
    /// Further attributes, such as `dpi`, `nodesep` or `labelloc`.
    extra: Extra,
}

impl Record for GraphAttributes {
    fn add_to(&self, list: &mut List) {
        list.set("label", &self.label)
            .font("", &self.font)
            .with("size", &self.size, |name, it| {
                point(name, it.width, it.height, if it.minimum { "!" } else { "" })
            })
            .set("ratio", &self.ratio)
            .with("margin", &self.margin, |name, it| point(name, it.horizontal, it.vertical, ""))
            .with("rankdir", &self.rank_direction, keyword)
            .with("ordering", &self.ordering, keyword)
            .set("rotate", &self.rotate)
            .set("center", &self.center)
            .name("color", &self.color)
            .name("bgcolor", &self.background_color)
            .set("overlap", &self.overlap)
            .with("stylesheet", &self.stylesheet, |name, address| syntax::xml(name, address))
            .with("splines", &self.splines, keyword)
            .extra(&self.extra);
    }
}

/// Whether a subgraph is drawn.
#[derive(PartialEq, Rex)]
pub enum SubgraphKind {
    /// It only groups nodes, as for a `rank`.
    Plain,
    /// Its nodes are kept together, in a box.
    Cluster,
}

/// Where the nodes of a subgraph stand, under the layout `Dot`. All of them share one rank.
#[derive(Rex)]
pub enum RankConstraint {
    /// Any rank.
    Same,
    /// The first.
    #[rex(keyword = "min")]
    Minimum,
    /// The first, which they have to themselves.
    Source,
    /// The last.
    #[rex(keyword = "max")]
    Maximum,
    /// The last, which they have to themselves.
    Sink,
}

/// The look of a subgraph. But for its label, it takes what it leaves out from the graph round it.
#[derive(Rex)]
#[rex(default)]
pub struct SubgraphAttributes {
    /// The title of a cluster.
    label: Option<Label>,
    /// Where its nodes stand.
    rank: Option<RankConstraint>,
    /// The room between a cluster's nodes and its box, in points. `None` is 8.
    padding: Option<f64>,
    /// The colour of that box.
    color: Option<String>,
    /// The colour inside it.
    background_color: Option<String>,
    /// Further attributes, such as `style` or `labeljust`.
    extra: Extra,
}

impl Record for SubgraphAttributes {
    fn add_to(&self, list: &mut List) {
        let padding = |name: &str, points: &f64| {
            ensure!(!(..0.0).contains(points), "padding must not be negative, and is {points}");
            points.spell(name)
        };
        list.set("label", &self.label)
            .with("rank", &self.rank, keyword)
            .with("margin", &self.padding, padding)
            .name("color", &self.color)
            .name("bgcolor", &self.background_color)
            .extra(&self.extra);
    }
}

/// A group of nodes.
#[derive(Rex)]
pub struct Subgraph {
    /// Whether it is drawn.
    #[rex(default = SubgraphKind::Plain)]
    pub kind: SubgraphKind,
    /// Its name in DOT. A cluster without one takes its key, and `cluster_` is put before a cluster's name
    /// unless that begins with `cluster`. The `lhead` and `ltail` of an edge take the whole name.
    pub id: Option<String>,
    /// Its look.
    pub attributes: SubgraphAttributes,
    /// Its nodes, by key.
    pub nodes: BTreeMap<String, NodeAttributes>,
    /// Its edges. The nodes at their ends join the subgraph.
    pub edges: Vec<Edge>,
    /// The subgraphs inside it, by their keys in the graph's `subgraphs`. They may nest 256 deep.
    pub subgraphs: Vec<String>,
}

/// Whether edges have a direction.
#[derive(Rex)]
pub enum GraphKind {
    #[rex(keyword = "digraph")]
    Directed,
    #[rex(keyword = "graph")]
    Undirected,
}

/// Nodes and the edges between them. Graphviz meets nodes by key, then subgraphs, then edges as listed.
#[derive(Rex)]
pub struct Graph {
    /// Merges the edges that join the same two nodes.
    pub strict: bool,
    /// Whether edges have a direction.
    #[rex(default = GraphKind::Directed)]
    pub kind: GraphKind,
    /// Its name, which SVG shows as its title.
    pub id: Option<String>,
    /// The look of the whole.
    pub attributes: GraphAttributes,
    /// The look that every node starts from.
    pub node_defaults: NodeAttributes,
    /// The look that every edge starts from.
    pub edge_defaults: EdgeAttributes,
    /// The nodes that are in no subgraph. A key may be used once in the whole graph.
    pub nodes: BTreeMap<String, NodeAttributes>,
    /// The edges, between nodes here or in any subgraph.
    pub edges: Vec<Edge>,
    /// All subgraphs, however deep. One that no other names is at the top level.
    pub subgraphs: BTreeMap<String, Subgraph>,
}
