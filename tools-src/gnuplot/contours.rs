//! Filled contours, cut out here: on the floor, gnuplot 6.0.2's `contourfill` paints everything one colour.

use rex::prelude::*;

use crate::grid::Grid2D;
use crate::table::{Extent, Table};
use crate::ticks::round_step;

pub type Vertex = [f64; 3];

/// The most bands of filled contours.
pub const BANDS: f64 = 12.0;

/// A round step that cuts the heights into at most about `count` bands.
pub fn step(heights: Extent, count: f64) -> Outcome<f64> {
    ensure!(heights.span().is_finite(), "grid.values lie too far apart to divide into bands");
    Ok(Some(round_step(heights.span() / count)).filter(|step| step.is_normal()).unwrap_or(1.0))
}

/// A mesh two points wide, whose height is the middle of the band that each piece of the grid lies in.
pub fn bands(grid: &Grid2D, heights: Extent) -> Outcome<Table> {
    let step = step(heights, BANDS)?;
    let mut table = Table::new("grid.values", "xyz");
    for [a, b, c, d] in cells(grid) {
        let within = Extent::of([a[2], b[2], c[2], d[2]]);
        let first = (within.low / step).floor();
        let count = ((within.high / step).ceil() - first).max(1.0) as usize;
        for band in (0..count).map(|index| first + index as f64) {
            let (low, high) = (band * step, (band + 1.0) * step);
            let middle = low.max(heights.low).midpoint(high.min(heights.high));
            if count == 1 {
                add_polygon(&mut table, &[a, b, c, d], middle)?;
                continue;
            }
            for triangle in triangles([a, b, c, d]) {
                add_polygon(&mut table, &clip(&clip(&triangle, |z| z - low), |z| high - z), middle)?;
            }
        }
    }
    ensure!(!table.rows().is_empty(), "grid.values must have four values around at least one cell");
    Ok(table)
}

/// The corners of each cell that touches no hole.
pub fn cells(grid: &Grid2D) -> impl Iterator<Item = [Vertex; 4]> {
    let corner = |i: usize, j: usize| Some([grid.x[i], grid.y[j], grid.values[j][i]?]);
    let cell = move |i, j| Some([corner(i - 1, j - 1)?, corner(i, j - 1)?, corner(i, j)?, corner(i - 1, j)?]);
    (1..grid.y.len()).flat_map(move |j| (1..grid.x.len()).filter_map(move |i| cell(i, j)))
}

/// A cell is split along the diagonal that gnuplot's own contour lines go by.
pub fn triangles([a, b, c, d]: [Vertex; 4]) -> [[Vertex; 3]; 2] {
    [[a, b, c], [a, c, d]]
}

/// The part of a convex polygon where `depth`, given the height, is not negative.
fn clip(polygon: &[Vertex], depth: impl Fn(f64) -> f64) -> Vec<Vertex> {
    let mut kept = vec![];
    for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let (here, there) = (depth(from[2]), depth(to[2]));
        if here >= 0.0 {
            kept.push(*from);
        }
        if (here >= 0.0) != (there >= 0.0) {
            kept.push([0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * here / (here - there)));
        }
    }
    kept
}

/// Pairs the vertices from both ends inwards. A pair of holes parts the polygon from the next.
fn add_polygon(table: &mut Table, polygon: &[Vertex], height: f64) -> Outcome {
    let [[x, y, _], _, _, ..] = *polygon else { return Ok(()) };
    for (left, right) in polygon.iter().zip(polygon.iter().rev()).take(polygon.len().div_ceil(2)) {
        table.row(&[left[0], left[1], height])?;
        table.row(&[right[0], right[1], height])?;
        table.end_scan();
    }
    table.hole(&[x, y])?;
    table.hole(&[x, y])?;
    table.end_scan();
    Ok(())
}
