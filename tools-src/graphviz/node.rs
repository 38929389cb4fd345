//! The look of a node.

use rex::prelude::*;

use crate::attributes::{Extra, Font, Label, Link, List, Record, keyword};

/// How a node's size and its label are reconciled.
#[derive(Rex)]
pub enum NodeSizing {
    /// The node grows to hold its label.
    #[rex(keyword = "false")]
    AtLeast,
    /// The node keeps its size, and its label may stick out.
    #[rex(keyword = "true")]
    Fixed,
    /// The shape keeps its size, and the layout makes room for the label.
    #[rex(keyword = "shape")]
    FixedShape,
}

/// The size of a node.
#[derive(Rex)]
#[rex(default)]
pub struct NodeSize {
    /// In inches. `None` is 0.75.
    width: Option<f64>,
    /// In inches. `None` is 0.5.
    height: Option<f64>,
    /// Whether the node may grow.
    sizing: Option<NodeSizing>,
}

impl Record for NodeSize {
    fn add_to(&self, list: &mut List) {
        list.set("width", &self.width).set("height", &self.height).with("fixedsize", &self.sizing, keyword);
    }
}

/// The outline of a node. From `Promoter` to `LeftPromoter` they are the symbols of synthetic biology, most
/// of which are drawn through the label: give those an empty one, and an `external_label`.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum NodeShape {
    Box,
    /// As the node's `polygon` describes it.
    Polygon,
    Ellipse,
    Circle,
    /// A dot, with no label.
    Point,
    Egg,
    Triangle,
    /// No outline.
    PlainText,
    /// No outline and no margin, which suits an `Html` table.
    Plain,
    Diamond,
    Trapezium,
    Parallelogram,
    House,
    Pentagon,
    Hexagon,
    Septagon,
    Octagon,
    DoubleCircle,
    DoubleOctagon,
    TripleOctagon,
    #[rex(keyword = "invtriangle")]
    InvertedTriangle,
    #[rex(keyword = "invtrapezium")]
    InvertedTrapezium,
    #[rex(keyword = "invhouse")]
    InvertedHouse,
    Square,
    Star,
    Underline,
    Cylinder,
    Note,
    Tab,
    Folder,
    #[rex(keyword = "box3d")]
    ThreeDimensionalBox,
    Component,
    Promoter,
    #[rex(keyword = "cds")]
    CodingSequence,
    Terminator,
    #[rex(keyword = "utr")]
    UntranslatedRegion,
    PrimerSite,
    RestrictionSite,
    #[rex(keyword = "fivepoverhang")]
    FivePrimeOverhang,
    #[rex(keyword = "threepoverhang")]
    ThreePrimeOverhang,
    #[rex(keyword = "noverhang")]
    NoOverhang,
    Assembly,
    Signature,
    Insulator,
    RiboSite,
    #[rex(keyword = "rnastab")]
    RnaStability,
    ProteaseSite,
    #[rex(keyword = "proteinstab")]
    ProteinStability,
    #[rex(keyword = "rpromoter")]
    ReversePromoter,
    #[rex(keyword = "rarrow")]
    RightArrow,
    #[rex(keyword = "larrow")]
    LeftArrow,
    #[rex(keyword = "lpromoter")]
    LeftPromoter,
    /// A box that its label divides into fields.
    Record,
    /// A `Record` with round corners.
    #[rex(keyword = "Mrecord")]
    RoundedRecord,
}

/// The geometry of a `Polygon`. The other shapes heed `regular`, `peripheries` and the orientation.
#[derive(Rex)]
#[rex(default)]
pub struct PolygonOptions {
    /// All sides are as long as each other.
    regular: Option<bool>,
    /// The number of outlines.
    peripheries: Option<i64>,
    /// The number of sides. `None` is 4.
    sides: Option<i64>,
    /// How far the shape is turned.
    orientation_degrees: Option<f64>,
    /// Above 0 the top is wider than the bottom.
    distortion: Option<f64>,
    /// Above 0 the top leans to the right.
    skew: Option<f64>,
}

impl Record for PolygonOptions {
    fn add_to(&self, list: &mut List) {
        list.set("regular", &self.regular)
            .set("peripheries", &self.peripheries)
            .set("sides", &self.sides)
            .set("orientation", &self.orientation_degrees)
            .set("distortion", &self.distortion)
            .set("skew", &self.skew);
    }
}

/// How a node is drawn. Several may be combined.
#[derive(Rex)]
pub enum NodeStyle {
    /// Painted with `fill_color`.
    Filled,
    /// Takes up its room, and is not drawn.
    #[rex(keyword = "invis")]
    Invisible,
    /// With a short line across each corner.
    Diagonals,
    Rounded,
    Dashed,
    Dotted,
    Solid,
    Bold,
}

/// The look of a node. What it leaves out comes from the graph's `node_defaults`.
#[derive(Rex)]
#[rex(default)]
pub struct NodeAttributes {
    /// The words inside. With no label here or in the defaults, the node shows its key.
    label: Option<Label>,
    /// The lettering.
    font: Option<Font>,
    /// The size.
    size: Option<NodeSize>,
    /// The outline. `None` is an ellipse.
    shape: Option<NodeShape>,
    /// The geometry of the outline.
    polygon: Option<PolygonOptions>,
    /// The colour of the outline.
    outline_color: Option<String>,
    /// The colour inside, which shows only with the style `Filled`.
    fill_color: Option<String>,
    /// At least one style.
    styles: Option<Vec<NodeStyle>>,
    /// Words beside the node.
    external_label: Option<Label>,
    /// Where a click on the node leads.
    link: Option<Link>,
    /// Further attributes, such as `penwidth` or `pos`.
    extra: Extra,
}

impl Record for NodeAttributes {
    fn add_to(&self, list: &mut List) {
        list.set("label", &self.label)
            .font("", &self.font)
            .record(&self.size)
            .with("shape", &self.shape, keyword)
            .record(&self.polygon)
            .name("color", &self.outline_color)
            .name("fillcolor", &self.fill_color)
            .set("style", &self.styles)
            .set("xlabel", &self.external_label)
            .link("", &self.link)
            .extra(&self.extra);
    }
}
