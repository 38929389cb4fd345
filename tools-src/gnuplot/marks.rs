//! Series of separate marks: arrows and labels.

use rex::prelude::*;

use crate::axis::AxisBinding;
use crate::color::rgb_or;
use crate::plot2d::Layers;
use crate::script::At;
use crate::style::{ArrowHead, Font, LineStyle, TextAlignment};
use crate::table::Table;

/// An arrow from (x, y) to (x + dx, y + dy).
#[derive(Rex)]
pub struct Vector2D {
    /// The x of its tail.
    x: f64,
    /// The y of its tail.
    y: f64,
    /// How far it goes along x.
    dx: f64,
    /// How far it goes along y.
    dy: f64,
}

/// A field of arrows.
#[derive(Rex)]
pub struct Vectors2D {
    /// The arrows.
    data: Vec<Vector2D>,
    /// Its entry in the legend.
    title: Option<String>,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
    /// How the shafts look.
    line: LineStyle,
    /// How the tips look.
    #[rex(default = ArrowHead::Filled)]
    head: ArrowHead,
}

impl Vectors2D {
    pub fn draw(&self, layers: &mut Layers, color: &str) -> Outcome {
        // The last two columns are not plotted: they stretch the extents to the tips.
        let row = |&Vector2D { x, y, dx, dy }: &_| Ok([x, y, dx, dy, x + dx, y + dy]);
        let table = Table::of("data", "xy--xy", &[&self.data], row)?.using("1:2:3:4");
        let style = format!("vectors {} {}", self.head.keyword(), self.line.spell(color).at("line")?);
        layers.add(&table, self.axes, self.title.as_deref(), &style)
    }
}

/// Text at a point.
#[derive(Rex)]
pub struct LabelPoint2D {
    /// Its x.
    x: f64,
    /// Its y.
    y: f64,
    /// What is written there.
    text: String,
}

/// Text at many points.
#[derive(Rex)]
pub struct Labels2D {
    /// The labels.
    data: Vec<LabelPoint2D>,
    /// Its entry in the legend.
    title: Option<String>,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
    /// Their font.
    font: Font,
    /// `None` is the series' turn in the theme's cycle.
    color: Option<String>,
    /// Where each lies in relation to its point.
    #[rex(default = TextAlignment::Center)]
    alignment: TextAlignment,
}

impl Labels2D {
    pub fn draw(&self, layers: &mut Layers, color: &str) -> Outcome {
        let mut table = Table::new("data", "xy-");
        for label in validate::nonempty("data", &self.data)? {
            table.labelled(&[label.x, label.y], &label.text)?;
        }
        let (font, color) = (self.font.spell().at("font")?, rgb_or(self.color.as_deref(), color)?);
        let style = format!("labels {} {font} textcolor {color}", self.alignment.keyword());
        layers.add(&table, self.axes, self.title.as_deref(), &style)
    }
}
