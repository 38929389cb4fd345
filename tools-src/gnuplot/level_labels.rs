//! Labels every contour level. gnuplot's own labels skip short lines, and hide one another.
//!
//! A label lies on its line where that has room. Where lines crowd, it stands aside, with a pointer to its line.
//! Lengths on the page are in multiples of the font's size.

use std::cmp::Reverse;

use crate::axis::Ruler;
use crate::frame::Frame;
use crate::grid::Grid2D;
use crate::levels::{self, Segment};
use crate::script::{Script, command};
use crate::table::Extent;
use crate::text::{LINE, width};
use crate::view::View3D;

type Point = [f64; 2];

/// Noise can make thousands of lines of one level. The longest are labelled.
const MOST_LINES: usize = 12;

/// The places that are tried along one line.
const MOST_SPOTS: usize = 60;

/// A place on a line.
#[derive(Clone, Copy)]
struct Spot {
    data: Point,
    page: Point,
}

struct Line {
    text: String,
    spots: Vec<Spot>,
    /// The longest of its level, which has a label at any cost.
    is_main: bool,
}

struct Label {
    centre: Point,
    size: Point,
}

/// The floor of a 3-D panel.
pub struct Floor<'a> {
    pub frame: &'a Frame<'a>,
    pub view: &'a View3D,
    /// How far it lies below the z axis, as a share of that axis.
    pub drop: f64,
    pub rulers: [&'a Ruler<'a>; 2],
}

impl Floor<'_> {
    /// Labels these levels of these surfaces.
    pub fn label(&self, script: &mut Script, surfaces: &[(&Grid2D, Vec<f64>)]) {
        let mut lines = vec![];
        for (grid, levels) in surfaces {
            lines.extend(levels.iter().flat_map(|level| self.lines(grid, *level)));
        }
        // Those with the least choice choose first.
        lines.sort_by_key(|line| (!line.is_main, line.spots.len()));
        let mut placed = vec![self.z_ticks()];
        for line in &lines {
            let size = label_size(&line.text);
            let on_line = line.spot_with_room(size, &lines, &placed).map(|spot| (spot, [0.0; 2]));
            let aside = || line.is_main.then(|| line.place_aside(size, &lines, &placed)).flatten();
            if let Some((spot, offset)) = on_line.or_else(aside) {
                self.write(script, &line.text, spot, offset);
                placed.push(Label { centre: sum(spot.page, offset), size });
            }
        }
    }

    /// The room that the labels of the z axis take. That axis rises from the floor's leftmost corner.
    fn z_ticks(&self) -> Label {
        const WIDTH: f64 = 8.0;
        let corners =
            [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(|it| self.view.project(self.frame, it));
        let foot = corners.into_iter().min_by(|one, other| one[0].total_cmp(&other[0])).unwrap_or_default();
        let height = self.view.rise(self.frame);
        Label { centre: sum(foot, [-WIDTH / 2.0, height / 2.0]), size: [WIDTH, height.abs()] }
    }

    fn lines(&self, grid: &Grid2D, level: f64) -> Vec<Line> {
        let spots = |line: &Vec<Segment>| line.iter().flat_map(|segment| self.spots(*segment)).collect();
        let mut lines: Vec<Vec<Spot>> = levels::lines(grid, level).iter().map(spots).collect();
        lines.retain(|spots| !spots.is_empty());
        lines.sort_by_key(|spots| Reverse(spots.len()));
        let line = |(index, spots): (usize, Vec<Spot>)| {
            let spots = spots.iter().copied().step_by(spots.len().div_ceil(MOST_SPOTS)).collect();
            Line { text: levels::label(level), spots, is_main: index == 0 }
        };
        lines.into_iter().take(MOST_LINES).enumerate().map(line).collect()
    }

    /// A few places to a letter's width, leaving out those beyond the axes' ranges.
    fn spots(&self, [from, to]: Segment) -> impl Iterator<Item = Spot> {
        let [start, end] = [from, to].map(|point| self.view.project(self.frame, self.shares(point)));
        let count = ((end[0] - start[0]).hypot(end[1] - start[1]) * 3.0).clamp(1.0, 200.0) as usize;
        (0..count).filter_map(move |index| {
            let share = (index as f64 + 0.5) / count as f64;
            let data = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share);
            let shares = self.shares(data);
            let is_shown = shares.iter().all(|share| (0.0..=1.0).contains(share));
            is_shown.then(|| Spot { data, page: self.view.project(self.frame, shares) })
        })
    }

    fn shares(&self, point: Point) -> Point {
        [0, 1].map(|axis| self.rulers[axis].share(point[axis]))
    }

    fn write(&self, script: &mut Script, text: &str, spot: Spot, offset: Point) {
        let at = format!("first {:?}, first {:?}, graph {:?}", spot.data[0], spot.data[1], -self.drop);
        let [across, up] = [0, 1].map(|axis| offset[axis] / self.frame.canvas[axis]);
        let (away, color) = (format!("screen {across:?}, screen {up:?}"), &self.frame.look.foreground);
        command!(script, "set label \"{text}\" at {at} center front boxed offset {away} textcolor {color}");
        if offset != [0.0; 2] {
            // The pointer stops short of the text.
            let share = 1.0 - 0.5 / distance(offset, [0.0; 2], label_size(text));
            let end = format!("screen {:?}, screen {:?}, screen 0", across * share, up * share);
            command!(script, "set arrow from {at} rto {end} nohead front linewidth 0.6 linecolor {color}");
        }
    }
}

impl Line {
    /// The place where a label is farthest from other levels, if it would touch no label, and hide no line.
    fn spot_with_room(&self, size: Point, lines: &[Line], placed: &[Label]) -> Option<Spot> {
        let reach = |axis: usize| Extent::of(self.spots.iter().map(|spot| spot.page[axis])).span();
        if reach(0) < size[0] * 1.2 && reach(1) < size[1] * 1.2 {
            return None;
        }
        let others = || lines.iter().filter(|line| line.text != self.text);
        let free = self.spots.iter().filter(|spot| is_free(spot.page, size, placed));
        let roomy = free.map(|spot| (spot, room(spot.page, size, others()))).filter(|(_, room)| *room >= 0.5);
        // With room enough, nearer the middle of the floor is better, since the axes have labels too.
        let merit = |(spot, room): &(&Spot, f64)| room.min(0.7) - 0.02 * spot.page[0].hypot(spot.page[1]);
        roomy.max_by(|one, other| merit(one).total_cmp(&merit(other))).map(|(spot, _)| *spot)
    }

    /// A place on the line, and the shortest step from there to a clear place. It is never downwards, to the axes.
    fn place_aside(&self, size: Point, lines: &[Line], placed: &[Label]) -> Option<(Spot, Point)> {
        const LONGEST: u32 = 20;
        let directions = (0..=12).map(|step| (f64::from(step) * 15.0).to_radians().sin_cos());
        let outermost = |(up, across): (f64, f64)| {
            let along = |spot: &&Spot| spot.page[0] * across + spot.page[1] * up;
            Some((*self.spots.iter().max_by(|one, other| along(one).total_cmp(&along(other)))?, [across, up]))
        };
        let starts: Vec<_> = directions.filter_map(outermost).collect();
        let steps = (2..=LONGEST).flat_map(|length| {
            starts.iter().map(move |(spot, way)| (*spot, way.map(|part| part * f64::from(length))))
        });
        let mut free = steps.filter(|(spot, offset)| {
            let is_apart = distance(*offset, [0.0; 2], size) > 0.8;
            // The pointer must not pass through another label.
            let midway = sum(spot.page, offset.map(|part| part / 2.0));
            is_apart && is_free(sum(spot.page, *offset), size, placed) && is_free(midway, [0.0; 2], placed)
        });
        let is_clear =
            |(spot, offset): &(Spot, Point)| room(sum(spot.page, *offset), size, lines.iter()) >= 0.6;
        // A long pointer across the lines is harder to follow than a label among them.
        let near = free.clone().take_while(|(_, offset)| offset[0].hypot(offset[1]) < 6.5).find(is_clear);
        near.or_else(|| free.next())
    }
}

fn label_size(text: &str) -> Point {
    [width(text) + 0.6, LINE * 0.8]
}

fn sum(one: Point, other: Point) -> Point {
    [one[0] + other[0], one[1] + other[1]]
}

/// In widths or heights of `size`, whichever is more. A box of that size round one point holds those within 0.5.
fn distance(one: Point, other: Point, size: Point) -> f64 {
    ((one[0] - other[0]).abs() / size[0]).max((one[1] - other[1]).abs() / size[1])
}

/// The distance to the nearest of the lines.
fn room<'a>(centre: Point, size: Point, lines: impl Iterator<Item = &'a Line>) -> f64 {
    let spots = lines.flat_map(|line| &line.spots);
    spots.map(|spot| distance(centre, spot.page, size)).fold(f64::INFINITY, f64::min)
}

fn is_free(centre: Point, size: Point, placed: &[Label]) -> bool {
    // Lengths on the page are estimates, so a tenth is kept in hand.
    placed.iter().all(|label| distance(centre, label.centre, sum(size, label.size)) >= 0.55)
}
