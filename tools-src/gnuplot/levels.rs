//! The heights at which a surface is cut, and the lines that each cut makes.

use std::collections::{BTreeMap, BTreeSet};

use crate::axis::Axis;
use crate::contours::{Vertex, cells, triangles};
use crate::grid::Grid2D;
use crate::table::Extent;

/// The x and y of the two ends of a piece of a line.
pub type Segment = [[f64; 2]; 2];

/// The multiples of `step` that lie strictly within the heights.
pub fn multiples(heights: Extent, step: f64) -> Vec<f64> {
    // 3 times 0.1 is not 0.3.
    let rounded = |level: f64| format!("{level:.14e}").parse().unwrap_or(level);
    let first = (heights.low / step).floor();
    let count = (heights.span() / step).ceil() as usize + 1;
    inside(heights, (0..=count).map(|index| rounded((first + index as f64) * step)))
}

/// On a logarithmic axis, up to about eight powers of its base.
pub fn powers(grid: &Grid2D, axis: &Axis) -> Option<Vec<f64>> {
    let base = axis.log_base()?;
    let heights = Extent::of(grid.values.iter().flatten().flatten().copied().filter(|height| *height > 0.0));
    let (first, last) = (heights.low.log(base).floor() as i32, heights.high.log(base).ceil() as i32);
    let step = (last.abs_diff(first) as usize).div_ceil(8).max(1);
    let levels = inside(heights, (first..=last).step_by(step).map(|power| base.powi(power)));
    (levels.len() > 1).then_some(levels)
}

fn inside(heights: Extent, levels: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut levels: Vec<_> = levels.filter(|level| heights.low < *level && *level < heights.high).collect();
    levels.dedup();
    levels
}

/// With every digit that tells it from its neighbours.
pub fn label(level: f64) -> String {
    let text = format!("{:?}", level + 0.0);
    text.strip_suffix(".0").unwrap_or(&text).into()
}

/// The separate lines of one height, each as its segments in no order.
pub fn lines(grid: &Grid2D, level: f64) -> Vec<Vec<Segment>> {
    let segments: Vec<_> = cells(grid).flat_map(triangles).filter_map(|it| crossing(it, level)).collect();
    let mut meeting: BTreeMap<[u64; 2], Vec<usize>> = BTreeMap::new();
    for (index, segment) in segments.iter().enumerate() {
        for end in segment {
            meeting.entry(end.map(f64::to_bits)).or_default().push(index);
        }
    }
    let mut left: BTreeSet<_> = (0..segments.len()).collect();
    let mut lines = vec![];
    while let Some(start) = left.pop_first() {
        let (mut line, mut reached) = (vec![], vec![start]);
        while let Some(index) = reached.pop() {
            line.push(segments[index]);
            let neighbours = segments[index].iter().flat_map(|end| &meeting[&end.map(f64::to_bits)]);
            reached.extend(neighbours.filter(|neighbour| left.remove(neighbour)));
        }
        lines.push(line);
    }
    lines
}

fn crossing([a, b, c]: [Vertex; 3], level: f64) -> Option<Segment> {
    let on_edge = |[one, other]: [Vertex; 2]| {
        // Always from the lower end, so that both triangles of an edge find the very same point.
        let (low, high) = if one[2] < other[2] { (one, other) } else { (other, one) };
        let share = (level - low[2]) / (high[2] - low[2]);
        let point = [0, 1].map(|axis| low[axis] * (1.0 - share) + high[axis] * share);
        (low[2] < level && level <= high[2]).then_some(point)
    };
    let mut ends = [[a, b], [b, c], [c, a]].into_iter().filter_map(on_edge);
    Some([ends.next()?, ends.next()?])
}
