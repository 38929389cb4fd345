//! Edges: their ends and their look.

use rex::prelude::*;

use crate::attributes::{Extra, Font, Label, Link, List, Record, keyword, plain};
use crate::syntax;

/// A side or a corner of a node or a port.
#[derive(Rex)]
pub enum CompassPoint {
    #[rex(keyword = "n")]
    North,
    #[rex(keyword = "ne")]
    NorthEast,
    #[rex(keyword = "e")]
    East,
    #[rex(keyword = "se")]
    SouthEast,
    #[rex(keyword = "s")]
    South,
    #[rex(keyword = "sw")]
    SouthWest,
    #[rex(keyword = "w")]
    West,
    #[rex(keyword = "nw")]
    NorthWest,
    #[rex(keyword = "c")]
    Center,
    /// Whichever side suits the edge.
    #[rex(keyword = "_")]
    Any,
}

/// Where on a node an edge ends. At least one field must be given.
#[derive(Rex)]
#[rex(default)]
pub struct Port {
    /// A port that the node's record or `Html` label declares. It cannot hold a colon.
    name: Option<String>,
    /// The side of that port, or of the whole node.
    compass: Option<CompassPoint>,
}

/// One end of an edge.
#[derive(Rex)]
#[rex(default)]
pub struct Endpoint {
    /// The key of a node in the graph or in any of its subgraphs.
    pub node: String,
    /// Where on that node.
    pub port: Option<Port>,
}

impl Endpoint {
    /// `"node":"port":compass`
    pub fn write(&self) -> Outcome<String> {
        let mut parts = vec![syntax::id(&self.node)?];
        if let Some(Port { name, compass }) = &self.port {
            ensure!(name.is_some() || compass.is_some(), "a port needs a name or a compass point");
            if let Some(name) = name {
                ensure!(!name.contains(':'), "the name of a port cannot hold a colon, and is {name:?}");
                parts.push(syntax::quoted("the name of a port", &name.replace('\\', r"\\"))?);
            }
            parts.extend(compass.iter().map(|compass| compass.keyword().into()));
        }
        Ok(parts.join(":"))
    }
}

/// How an edge is drawn. Several may be combined.
#[derive(Rex)]
pub enum EdgeStyle {
    Solid,
    Dashed,
    Dotted,
    Bold,
    /// Shapes the layout, and is not drawn.
    #[rex(keyword = "invis")]
    Invisible,
}

/// Which ends of an edge have arrows.
#[derive(Rex)]
pub enum EdgeDirection {
    /// The head.
    Forward,
    /// The tail.
    #[rex(keyword = "back")]
    Backward,
    Both,
    None,
}

/// The mark at an end of an edge. The `Open` and `Empty` ones are not filled.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum ArrowShape {
    Normal,
    #[rex(keyword = "inv")]
    Inverted,
    Dot,
    #[rex(keyword = "odot")]
    OpenDot,
    #[rex(keyword = "invdot")]
    InvertedDot,
    #[rex(keyword = "invodot")]
    OpenInvertedDot,
    Tee,
    Empty,
    #[rex(keyword = "invempty")]
    InvertedEmpty,
    /// A V.
    Open,
    /// Half a V.
    HalfOpen,
    Diamond,
    #[rex(keyword = "odiamond")]
    OpenDiamond,
    Box,
    #[rex(keyword = "obox")]
    OpenBox,
    Crow,
    None,
}

/// The look of the head or the tail of an edge.
#[derive(Rex)]
#[rex(default)]
pub struct EdgeEnd {
    /// The mark, which shows only if the edge's `direction` gives this end one.
    arrow: Option<ArrowShape>,
    /// With `false` the edge runs on to the middle of the node.
    clip_to_node: Option<bool>,
    /// Where a click on this end's label leads.
    link: Option<Link>,
    /// Ends with the same group meet their node at one point, under the layout `Dot`.
    port_group: Option<String>,
}

impl EdgeEnd {
    /// `end` is `head` or `tail`.
    fn add_to(&self, list: &mut List, end: &str) {
        list.with(&format!("arrow{end}"), &self.arrow, keyword)
            .set(&format!("{end}clip"), &self.clip_to_node)
            .link(end, &self.link)
            .set(&format!("same{end}"), &self.port_group);
    }
}

/// Words near the two ends of an edge.
#[derive(Rex)]
#[rex(default)]
pub struct EdgeEndpointLabels {
    /// Near the node that the edge goes to.
    head: Option<Label>,
    /// Near the node that it comes from.
    tail: Option<Label>,
    /// The lettering of both.
    font: Option<Font>,
    /// Their distance from the ends, in tens of points.
    distance: Option<f64>,
    /// Their bearing from the edge, anticlockwise. `None` is -25.
    angle_degrees: Option<f64>,
}

impl Record for EdgeEndpointLabels {
    fn add_to(&self, list: &mut List) {
        list.set("headlabel", &self.head)
            .set("taillabel", &self.tail)
            .font("label", &self.font)
            .set("labeldistance", &self.distance)
            .set("labelangle", &self.angle_degrees);
    }
}

/// The look of an edge. What it leaves out comes from the graph's `edge_defaults`.
#[derive(Rex)]
#[rex(default)]
pub struct EdgeAttributes {
    /// The words beside it.
    label: Option<Label>,
    /// The lettering.
    font: Option<Font>,
    /// A heavier edge is kept shorter and straighter. The layout `Dot` takes whole numbers.
    weight: Option<f64>,
    /// At least one style.
    styles: Option<Vec<EdgeStyle>>,
    /// At least one colour. Each is a strand of its own.
    colors: Option<Vec<String>>,
    /// Which ends have arrows.
    direction: Option<EdgeDirection>,
    /// The size of the arrows. `None` is 1.
    arrow_scale: Option<f64>,
    /// The end at `to`.
    head: Option<EdgeEnd>,
    /// The end at `from`.
    tail: Option<EdgeEnd>,
    /// Words near the ends.
    endpoint_labels: Option<EdgeEndpointLabels>,
    /// Where a click on the edge leads.
    link: Option<Link>,
    /// Joins the label to the edge with a line.
    decorate_label: Option<bool>,
    /// Further attributes, such as `penwidth` or `constraint`.
    extra: Extra,
}

impl Record for EdgeAttributes {
    fn add_to(&self, list: &mut List) {
        self.head.iter().for_each(|end| end.add_to(list, "head"));
        self.tail.iter().for_each(|end| end.add_to(list, "tail"));
        list.set("label", &self.label)
            .font("", &self.font)
            .set("weight", &self.weight)
            .set("style", &self.styles)
            .with("color", &self.colors, |name, colors| {
                plain(name, &validate::nonempty("colors", colors)?.join(":"))
            })
            .with("dir", &self.direction, keyword)
            .set("arrowsize", &self.arrow_scale)
            .record(&self.endpoint_labels)
            .link("", &self.link)
            .set("decorate", &self.decorate_label)
            .extra(&self.extra);
    }
}

/// A line between two nodes. `edge_between` makes a plain one.
#[derive(Rex)]
#[rex(default)]
pub struct Edge {
    /// The tail.
    pub from: Endpoint,
    /// The head.
    pub to: Endpoint,
    /// Its look.
    pub attributes: EdgeAttributes,
}
