//! The view of a 3-D panel, and the fitting of its axes' labels. Lengths are in multiples of the font's size.

use rex::prelude::*;

use crate::axis::Ruler;
use crate::frame::Frame;
use crate::script::{Script, command};
use crate::text::{DIGIT, LINE, line_count, wrap};

/// Where a 3-D panel is seen from.
#[derive(Rex)]
pub struct View3D {
    /// 0 looks straight down, and 90 from the side.
    #[rex(default = 60.0)]
    elevation_degrees: f64,
    /// The turn about the z axis.
    #[rex(default = 30.0)]
    azimuth_degrees: f64,
    /// Above 0. Much more than 1 spills out of the cell.
    #[rex(default = 1.0)]
    scale: f64,
}

impl View3D {
    pub fn command(&self) -> Outcome<String> {
        let elevation = validate::finite("elevation_degrees", self.elevation_degrees)?.rem_euclid(360.0);
        let azimuth = validate::finite("azimuth_degrees", self.azimuth_degrees)?.rem_euclid(360.0);
        Ok(format!("set view {elevation:?}, {azimuth:?}, {:?}", validate::positive("scale", self.scale)?))
    }

    /// About where a point of the floor is on the page, from the floor's middle. `shares` run from 0 to 1.
    pub fn project(&self, frame: &Frame, shares: [f64; 2]) -> [f64; 2] {
        let (tilt, turn) = (self.elevation_degrees.to_radians(), self.azimuth_degrees.to_radians());
        let ([width, height], [x, y]) = (self.edges(frame), shares.map(|share| share - 0.5));
        [width * (x * turn.cos() + y * turn.sin()), height * (y * turn.cos() - x * turn.sin()) * tilt.cos()]
    }

    /// About how far the z axis reaches up the page.
    pub fn rise(&self, frame: &Frame) -> f64 {
        self.edges(frame)[1] * self.elevation_degrees.to_radians().sin()
    }

    /// gnuplot gives each edge of its box about half of the cell.
    fn edges(&self, frame: &Frame) -> [f64; 2] {
        frame.size.map(|length| length * self.scale * 0.5)
    }

    /// Writes the x, y and z axes. gnuplot keeps no room for their labels, so that is taken from the frame.
    pub fn write_axes(&self, script: &mut Script, frame: &mut Frame, rulers: &[Ruler; 3]) -> Outcome {
        let (tilt, turn) = (self.elevation_degrees.to_radians(), self.azimuth_degrees.to_radians());
        let [width, height] = self.edges(frame);
        let edge = |across: f64, deep: f64| [width * across, height * deep * tilt.cos()];
        let x = write_axis(script, frame, &rulers[0], edge(turn.cos(), turn.sin()))?;
        let y = write_axis(script, frame, &rulers[1], edge(turn.sin(), turn.cos()))?;
        let z = write_axis(script, frame, &rulers[2], [0.0, self.rise(frame) * 0.8])?;
        let spare = frame.size[0] * (0.5 - (turn.cos().abs() + turn.sin().abs()) * 2.0 / 7.0);
        let floor = x[0].max(y[0]) - 2.0;
        frame.keep([z[0].max(floor) - spare, floor - spare]);
        frame.keep_below(x[1].max(y[1]) - frame.size[1] * 0.1);
        Ok(())
    }
}

/// Writes an axis that reaches so far across and up the page. Gives the room that it needs beside and below it.
fn write_axis(script: &mut Script, frame: &Frame, ruler: &Ruler, reach: [f64; 2]) -> Outcome<[f64; 2]> {
    let (name, [across, up]) = (ruler.name, reach.map(f64::abs));
    let (ticks, label_length) = (ruler.ticks([across, up]), frame.size[0].min(frame.size[1]) * 0.6);
    ruler.write(script, frame, label_length, &ticks)?;
    if across.max(up) < 2.0 * LINE {
        // It is seen end on, with all its labels in one spot.
        command!(script, "set format {name} \"\"\nunset {name}label");
        return Ok([0.0; 2]);
    }
    let lines = ruler.axis.label.as_ref().map_or(0.0, |label| line_count(&wrap(label, label_length)));
    let beside = ticks.width.max(2.5) + lines * LINE + 2.0;
    // The labels of x sit lower than those of y, which they would meet at a corner.
    let (ticks_drop, [aside, drop]) = match name {
        "x" => (0.7, [0.0, 1.2]),
        "y" => (0.0, [0.0, 0.5]),
        _ => (0.0, [(beside - 6.0) / DIGIT, 0.0]),
    };
    // gnuplot spaces lines straight down unless they are upright, so at a steep slant they would touch.
    let angle = if lines > 1.0 && up > across * 0.6 { "by 90" } else { "parallel" };
    command!(script, "set {name}tics offset 0, {:?}", -ticks_drop);
    command!(script, "set {name}label rotate {angle} offset {:?}, {:?}", -aside, -drop);
    Ok([beside, (lines + 2.0) * LINE])
}
