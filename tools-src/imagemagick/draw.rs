//! Shapes.

use rex::prelude::*;

use crate::basics::{Color, Point, Rectangle};
use crate::command::Command;
use crate::keywords::Gravity;
use crate::syntax;

/// How shapes and text look. Until it is changed, they are filled in black and have no outline.
#[derive(Rex)]
pub enum DrawStyle {
    /// The colour of text, and of the inside of shapes.
    Fill(Color),
    NoFill,
    /// The colour of outlines.
    Stroke(Color),
    NoStroke,
    /// The width of outlines in pixels.
    StrokeWidth(f64),
    /// A stored TrueType or OpenType file.
    Font(Hash),
    /// One of `font_names`, such as `"DejaVu Serif Bold"`.
    FontName(String),
    /// The size of text in points.
    PointSize(f64),
    /// Where text is placed from.
    Gravity(Gravity),
}

/// Something to draw.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum DrawingPrimitive {
    /// From one point to another.
    Line(Point, Point),
    /// From (x, y) to (x + width, y + height), with both corners painted.
    Rectangle(Rectangle),
    /// The same, with corners of this radius across and down.
    #[rex(keyword = "roundrectangle")]
    RoundedRectangle(Rectangle, f64, f64),
    /// The centre, and a point on the rim.
    Circle(Point, Point),
    /// The centre, the radius across and down, and the angles in degrees at which the arc starts and ends.
    Ellipse(Point, f64, f64, f64, f64),
    /// A closed shape through these points.
    Polygon(Vec<Point>),
    /// An open line through these points.
    Polyline(Vec<Point>),
    /// A curve from the first point to the last, which the others pull on.
    Bezier(Vec<Point>),
    /// Text as written, at this offset from the gravity.
    Text(Point, String),
    /// The `d` attribute of an SVG path.
    Path(String),
}

pub fn draw<'a>(
    command: &'a mut Command,
    styles: &[DrawStyle],
    primitives: &[DrawingPrimitive],
) -> Outcome<&'a mut Command> {
    for style in styles {
        match style {
            DrawStyle::Fill(color) => command.color("-fill", color)?,
            DrawStyle::NoFill => command.words("-fill none"),
            DrawStyle::Stroke(color) => command.color("-stroke", color)?,
            DrawStyle::NoStroke => command.words("-stroke none"),
            DrawStyle::StrokeWidth(width) => command.set("-strokewidth", width)?,
            DrawStyle::Font(font) => command.font(*font),
            DrawStyle::FontName(font) => command.font_name(font)?,
            DrawStyle::PointSize(size) => command.set("-pointsize", size)?,
            DrawStyle::Gravity(gravity) => command.set("-gravity", gravity.keyword())?,
        };
    }
    validate::nonempty("the primitives to draw", primitives)?
        .iter()
        .try_fold(command, |command, it| it.draw(command))
}

impl DrawingPrimitive {
    fn draw<'a>(&self, command: &'a mut Command) -> Outcome<&'a mut Command> {
        let corners = |&Rectangle { width, height, x, y }: &Rectangle| {
            format!("{x},{y} {},{}", x.saturating_add_unsigned(width), y.saturating_add_unsigned(height))
        };
        let numbers = match self {
            // Kept out of the drawing language, whose quoting would come on top of that of `-draw`.
            Self::Text(at, text) => return command.annotate(at, text),
            Self::Path(data) => format!("'{}'", validate::word("a path", data, " \t\r\n.,+-")?),
            Self::Line(from, to) | Self::Circle(from, to) => format!("{from} {to}"),
            Self::Rectangle(area) => corners(area),
            Self::RoundedRectangle(area, x, y) => format!("{} {x},{y}", corners(area)),
            Self::Ellipse(centre, x, y, start, end) => format!("{centre} {x},{y} {start},{end}"),
            Self::Polygon(points) | Self::Polyline(points) | Self::Bezier(points) => {
                syntax::joined(validate::nonempty("a list of points", points)?, " ")
            }
        };
        command.job.pair("-draw", format!("{} {}", self.keyword(), syntax::finite("a shape", &numbers)?));
        Ok(command)
    }
}
