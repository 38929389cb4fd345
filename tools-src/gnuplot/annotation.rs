//! Text, arrows and reference lines that are laid over a panel.

use rex::prelude::*;

use crate::axis::Ruler;
use crate::color::Look;
use crate::script::{At, Script, command};
use crate::series3d::Point3D;
use crate::style::{ArrowHead, Font, LineStyle, TextAlignment};
use crate::text::{DIGIT, LINE, line_count, quote};

/// A place in a 2-D panel, as x and then y.
#[derive(Rex)]
pub enum Position2D {
    /// On the primary axes. A time is in seconds since 1970.
    Data(f64, f64),
    /// As fractions of the plot, from 0 to 1, from its bottom left.
    Panel(f64, f64),
}

/// Text in a 2-D panel.
#[derive(Rex)]
pub struct TextAnnotation2D {
    /// Where its first line is.
    #[rex(default = Position2D::Panel(0.5, 0.5))]
    position: Position2D,
    /// What is written.
    text: String,
    /// Its font.
    font: Font,
    /// Where it lies in relation to its position.
    #[rex(default = TextAlignment::Center)]
    alignment: TextAlignment,
}

/// An arrow in a 2-D panel.
#[derive(Rex)]
pub struct ArrowAnnotation2D {
    /// Its tail.
    #[rex(default = Position2D::Panel(0.0, 0.0))]
    from: Position2D,
    /// Its tip.
    #[rex(default = Position2D::Panel(0.5, 0.5))]
    to: Position2D,
    /// How the shaft looks.
    line: LineStyle,
    /// How the tip looks.
    #[rex(default = ArrowHead::Filled)]
    head: ArrowHead,
}

/// Which way a reference line runs.
#[derive(Rex)]
pub enum ReferenceOrientation {
    /// At one y, with its label at the left.
    Horizontal,
    /// At one x, with its label turned, at the top.
    Vertical,
}

/// A line across the whole plot, such as a threshold.
#[derive(Rex)]
pub struct ReferenceLine2D {
    /// Which way it runs.
    #[rex(default = ReferenceOrientation::Horizontal)]
    orientation: ReferenceOrientation,
    /// Where it crosses the primary axis.
    value: f64,
    /// Written along it.
    label: Option<String>,
    /// How it looks.
    line: LineStyle,
}

/// Something laid over a 2-D panel. An automatic range grows to show it.
#[derive(Rex)]
pub enum Annotation2D {
    /// Text.
    Text(TextAnnotation2D),
    /// An arrow.
    Arrow(ArrowAnnotation2D),
    /// A line across the whole plot.
    ReferenceLine(ReferenceLine2D),
}

/// Text in a 3-D panel.
#[derive(Rex)]
pub struct TextAnnotation3D {
    /// Where its first line is.
    position: Point3D,
    /// What is written.
    text: String,
    /// Its font.
    font: Font,
    /// Where it lies in relation to its position.
    #[rex(default = TextAlignment::Center)]
    alignment: TextAlignment,
}

/// An arrow in a 3-D panel.
#[derive(Rex)]
pub struct ArrowAnnotation3D {
    /// Its tail.
    from: Point3D,
    /// Its tip.
    to: Point3D,
    /// How the shaft looks.
    line: LineStyle,
    /// How the tip looks.
    #[rex(default = ArrowHead::Filled)]
    head: ArrowHead,
}

/// Something laid over a 3-D panel. An automatic range grows to show it.
#[derive(Rex)]
pub enum Annotation3D {
    /// Text.
    Text(TextAnnotation3D),
    /// An arrow.
    Arrow(ArrowAnnotation3D),
}

/// Draws annotations, and tells the x, y and any z axis where they are.
pub struct Overlay<'a, 'b> {
    pub script: &'a mut Script,
    pub look: &'a Look,
    pub rulers: &'a mut [Ruler<'b>],
}

impl Overlay<'_, '_> {
    pub fn draw_2d(&mut self, annotation: &Annotation2D) -> Outcome {
        match annotation {
            Annotation2D::Text(it) => {
                let position = self.position("position", &it.position)?;
                self.text(&position, &it.text, &it.font, &it.alignment)
            }
            Annotation2D::Arrow(it) => {
                let ends = [self.position("from", &it.from)?, self.position("to", &it.to)?];
                self.arrow(ends, &it.line, &it.head)
            }
            Annotation2D::ReferenceLine(it) => self.reference_line(it),
        }
    }

    pub fn draw_3d(&mut self, annotation: &Annotation3D) -> Outcome {
        match annotation {
            Annotation3D::Text(it) => {
                let position = self.on_axes("position", &it.position.coordinates())?;
                self.text(&position, &it.text, &it.font, &it.alignment)
            }
            Annotation3D::Arrow(it) => {
                let ends = [
                    self.on_axes("from", &it.from.coordinates())?,
                    self.on_axes("to", &it.to.coordinates())?,
                ];
                self.arrow(ends, &it.line, &it.head)
            }
        }
    }

    fn position(&mut self, field: &str, position: &Position2D) -> Outcome<String> {
        let fraction = |value| validate::within(field, value, 0.0..=1.0);
        match *position {
            Position2D::Data(x, y) => self.on_axes(field, &[x, y]),
            Position2D::Panel(x, y) => Ok(format!("graph {:?}, graph {:?}", fraction(x)?, fraction(y)?)),
        }
    }

    fn on_axes(&mut self, field: &str, coordinates: &[f64]) -> Outcome<String> {
        let each = coordinates.iter().enumerate().map(|(axis, value)| self.on_axis(field, axis, *value));
        Ok(each.collect::<Outcome<Vec<_>>>()?.join(", "))
    }

    fn on_axis(&mut self, field: &str, axis: usize, value: f64) -> Outcome<String> {
        let ruler = &mut self.rulers[axis];
        ruler.load.include(validate::finite(field, value)?);
        ensure!(
            value > 0.0 || !ruler.axis.is_log(),
            "{field} must be above 0 on a log axis, and has {value}"
        );
        Ok(format!("first {value:?}"))
    }

    fn text(&mut self, position: &str, text: &str, font: &Font, alignment: &TextAlignment) -> Outcome {
        let (text, font, color) = (quote("text", text)?, font.spell().at("font")?, &self.look.foreground);
        command!(
            self.script,
            "set label {text} at {position} {} {font} textcolor {color} front",
            alignment.keyword()
        );
        Ok(())
    }

    fn arrow(&mut self, [from, to]: [String; 2], line: &LineStyle, head: &ArrowHead) -> Outcome {
        let line = line.spell(&self.look.foreground).at("line")?;
        command!(self.script, "set arrow from {from} to {to} {} {line} front", head.keyword());
        Ok(())
    }

    fn reference_line(&mut self, reference: &ReferenceLine2D) -> Outcome {
        let axis = usize::from(matches!(reference.orientation, ReferenceOrientation::Horizontal));
        let at = self.on_axis("value", axis, reference.value)?;
        let label = reference.label.as_deref().unwrap_or_default();
        let (text, aside) = (quote("label", label)?, line_count(label) - 0.3);
        let (ends, placing) = match reference.orientation {
            ReferenceOrientation::Horizontal => {
                ([format!("graph 0, {at}"), format!("graph 1, {at}")], format!("left offset 1, {aside:?}"))
            }
            ReferenceOrientation::Vertical => {
                let placing = format!("right rotate by 90 offset {:?}, -0.5", -aside * LINE / DIGIT);
                ([format!("{at}, graph 1"), format!("{at}, graph 0")], placing)
            }
        };
        // gnuplot would draw these in the margin.
        if self.rulers[axis].fixed.is_some_and(|range| !range.contains(reference.value)) {
            return reference.line.spell("").map(drop).at("line");
        }
        command!(
            self.script,
            "set label {text} at {} {placing} textcolor {} front",
            ends[0],
            self.look.foreground
        );
        self.arrow(ends, &reference.line, &ArrowHead::None)
    }
}
