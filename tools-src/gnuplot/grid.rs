//! Values on a grid, and the heat maps of them.

use rex::prelude::*;

use crate::axis::AxisBinding;
use crate::plot2d::Layers;
use crate::script::At;
use crate::table::Table;

/// A value at each crossing of some x and y coordinates.
#[derive(Rex)]
#[rex(default)]
pub struct Grid2D {
    /// The columns' coordinates, rising strictly.
    pub x: Vec<f64>,
    /// The rows' coordinates, rising strictly.
    pub y: Vec<f64>,
    /// A row for each y, with an entry for each x. `None` is a hole.
    pub values: Vec<Vec<Option<f64>>>,
}

impl Grid2D {
    fn check(&self) -> Outcome {
        for (field, coordinates) in [("x", &self.x), ("y", &self.y)] {
            let is_finite = validate::nonempty(field, coordinates)?.iter().all(|it| it.is_finite());
            ensure!(
                is_finite && coordinates.is_sorted_by(|a, b| a < b),
                "{field} must be finite and rise strictly"
            );
        }
        let (rows, columns) = (self.y.len(), self.x.len());
        ensure!(
            self.values.len() == rows && self.values.iter().all(|row| row.len() == columns),
            "values must have {rows} rows of {columns}: one row for each y, and one entry for each x"
        );
        ensure!(self.values.iter().flatten().any(Option::is_some), "values must not be all holes");
        Ok(())
    }

    /// Rows of x, y and value.
    pub fn mesh(&self) -> Outcome<Table> {
        self.check()?;
        let mut table = Table::new("values", "xyz");
        for (&y, row) in self.y.iter().zip(&self.values) {
            for (&x, value) in self.x.iter().zip(row) {
                match value {
                    Some(value) => table.row(&[x, y, *value])?,
                    None => table.hole(&[x, y])?,
                }
            }
            table.end_scan();
        }
        Ok(table)
    }

    /// A rectangle for each value.
    fn cells(&self, [is_log_x, is_log_y]: [bool; 2]) -> Outcome<Table> {
        self.check()?;
        let (across, up) = (edges("x", &self.x, is_log_x)?, edges("y", &self.y, is_log_y)?);
        let mut table = Table::new("values", "xyxxyyz");
        for (j, row) in self.values.iter().enumerate() {
            for (i, value) in row.iter().enumerate().filter_map(|(i, value)| Some((i, (*value)?))) {
                table.row(&[self.x[i], self.y[j], across[i], across[i + 1], up[j], up[j + 1], value])?;
            }
        }
        Ok(table)
    }
}

/// The borders of cells that are centred on the coordinates, as the axis spaces them.
fn edges(field: &str, coordinates: &[f64], is_log: bool) -> Outcome<Vec<f64>> {
    if is_log {
        ensure!(coordinates[0] > 0.0, "{field} must be above 0 on a log axis");
        let logarithms: Vec<_> = coordinates.iter().map(|it| it.ln()).collect();
        return Ok(edges(field, &logarithms, false)?.into_iter().map(f64::exp).collect());
    }
    let (first, last) = (coordinates[0], coordinates[coordinates.len() - 1]);
    let inner: Vec<_> = coordinates.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    let before = inner.first().map_or(first - 0.5, |edge| 2.0 * first - edge);
    let after = inner.last().map_or(last + 0.5, |edge| 2.0 * last - edge);
    Ok([vec![before], inner, vec![after]].concat())
}

fn is_even(coordinates: &[f64]) -> bool {
    let [first, .., last] = *coordinates else { return false };
    let step = (last - first) / (coordinates.len() - 1) as f64;
    coordinates.iter().enumerate().all(|(index, it)| (it - first - index as f64 * step).abs() < step / 100.0)
}

/// Cells centred on a grid's coordinates, coloured by the panel's palette and `color_axis`.
#[derive(Rex)]
pub struct Heatmap2D {
    /// The values.
    grid: Grid2D,
    /// Its entry in the legend.
    title: Option<String>,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
}

/// Beyond this an even grid is drawn as a bitmap, which is far smaller. Viewers would blur one of few cells.
const MOST_RECTANGLES: usize = 10_000;

impl Heatmap2D {
    pub fn draw(&self, layers: &mut Layers) -> Outcome {
        let (grid, is_log) = (&self.grid, layers.is_log(self.axes));
        let is_large = grid.x.len() * grid.y.len() > MOST_RECTANGLES;
        let (table, style) = match is_large && is_log == [false; 2] && is_even(&grid.x) && is_even(&grid.y) {
            true => (grid.mesh(), "image"),
            // The border hides the seams that smoothing leaves between cells.
            false => {
                (grid.cells(is_log), "boxxyerror linecolor palette linewidth 0.75 fillstyle solid 1 border")
            }
        };
        let [x, y] = self.axes.sides();
        (layers.x[x].is_tight, layers.y[y].is_tight) = (true, true);
        layers.add(&table.at("grid")?, self.axes, self.title.as_deref(), style)
    }
}
