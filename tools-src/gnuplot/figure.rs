//! A figure, and the cells of its panels. Lengths are in multiples of the font's size.

use rex::prelude::*;

use crate::color::{Look, Theme};
use crate::frame::Frame;
use crate::plot2d::Plot2D;
use crate::plot3d::Plot3D;
use crate::script::{At, Script, command};
use crate::text::{LINE, line_count, quote, wrap};

/// One plot of a figure.
#[derive(Rex)]
pub enum Panel {
    /// A flat plot.
    TwoDimensional(Plot2D),
    /// A plot in space.
    ThreeDimensional(Plot3D),
}

/// The order in which panels fill the cells, from the top left.
#[derive(Rex)]
pub enum GridFillOrder {
    /// Across, then down.
    RowsFirst,
    /// Down, then across.
    ColumnsFirst,
}

/// The cells of a figure, at most 256. Each holds a panel with its title and labels.
#[derive(Rex)]
pub struct GridLayout {
    /// At least 1.
    #[rex(default = 1)]
    columns: u64,
    /// `None` is as many as the panels need.
    rows: Option<u64>,
    /// The order in which panels fill the cells.
    #[rex(default = GridFillOrder::RowsFirst)]
    fill_order: GridFillOrder,
    /// Between columns, as a fraction of the canvas. The gaps must total less than 0.9.
    #[rex(default = 0.05)]
    horizontal_spacing: f64,
    /// Between rows, likewise.
    #[rex(default = 0.08)]
    vertical_spacing: f64,
}

const MOST_CELLS: u64 = 256;

impl GridLayout {
    /// The number of columns and of rows.
    fn shape(&self, panels: u64) -> Outcome<[u64; 2]> {
        let columns = validate::nonzero("columns", self.columns)?;
        let rows = validate::nonzero("rows", self.rows.unwrap_or(panels.div_ceil(columns)))?;
        let cells = columns.saturating_mul(rows);
        ensure!(cells <= MOST_CELLS, "columns and rows make {cells} cells, and the most is {MOST_CELLS}");
        ensure!(cells >= panels, "columns and rows make {cells} cells, too few for {panels} panels");
        let spacings =
            [("horizontal_spacing", self.horizontal_spacing), ("vertical_spacing", self.vertical_spacing)];
        for ((field, spacing), count) in spacings.into_iter().zip([columns, rows]) {
            let gaps = validate::within(field, spacing, 0.0..1.0)? * (count - 1) as f64;
            ensure!(
                gaps < 0.9,
                "{field} makes gaps that total {gaps:.2} of the canvas: they must be under 0.9"
            );
        }
        Ok([columns, rows])
    }

    /// The origin and size of a cell of `area`, which starts at `MARGIN` from the bottom left.
    fn cell(&self, index: u64, shape @ [columns, rows]: [u64; 2], area: [f64; 2]) -> [[f64; 2]; 2] {
        let place = match self.fill_order {
            GridFillOrder::RowsFirst => [index % columns, rows - 1 - index / columns],
            GridFillOrder::ColumnsFirst => [index / rows, rows - 1 - index % rows],
        };
        let gap = [self.horizontal_spacing * area[0], self.vertical_spacing * area[1]];
        let pitch = [0, 1].map(|axis| (area[axis] + gap[axis]) / shape[axis] as f64);
        [
            [0, 1].map(|axis| MARGIN + pitch[axis] * place[axis] as f64),
            [0, 1].map(|axis| pitch[axis] - gap[axis]),
        ]
    }
}

/// One image or page.
#[derive(Rex)]
#[rex(default)]
pub struct Figure {
    /// Written above all the panels.
    pub title: Option<String>,
    /// Its colours and font.
    pub theme: Theme,
    /// The cells of its panels.
    pub layout: GridLayout,
    /// At least one plot. `None` leaves a cell blank.
    pub panels: Vec<Option<Panel>>,
}

const MARGIN: f64 = 0.5;
const TITLE_SCALE: f64 = 1.4;

impl Figure {
    pub fn draw(&self, script: &mut Script, look: &Look, canvas: [f64; 2]) -> Outcome {
        ensure!(self.panels.iter().any(Option::is_some), "panels must hold at least one plot");
        let shape = self.layout.shape(self.panels.len() as u64).at("layout")?;
        script.add("set multiplot");
        let heading = self.heading(script, look, canvas)?;
        // The floor keeps gnuplot from refusing a canvas that is smaller than its text.
        let area = [canvas[0], canvas[1] - heading].map(|length| (length - 2.0 * MARGIN).max(MARGIN));
        for (index, panel) in self.panels.iter().enumerate() {
            let [origin, size] = self.layout.cell(index as u64, shape, area);
            let frame = Frame { look, canvas, origin, size };
            match panel {
                Some(Panel::TwoDimensional(plot)) => plot.draw(script, frame),
                Some(Panel::ThreeDimensional(plot)) => plot.draw(script, frame),
                None => continue,
            }
            .at(format_args!("panels[{index}]"))?;
            script.add("reset");
        }
        script.add("unset multiplot");
        Ok(())
    }

    /// Leaves the title to be drawn with the first panel, and gives the height that it takes.
    fn heading(&self, script: &mut Script, look: &Look, [width, height]: [f64; 2]) -> Outcome<f64> {
        let Some(title) = &self.title else { return Ok(0.0) };
        let (title, line) = (wrap(title, (width - 2.0 * MARGIN) / TITLE_SCALE), LINE * TITLE_SCALE);
        command!(
            script,
            "set label {} at screen 0.5, screen {:?} center font \",{:.2}\" textcolor {} front",
            quote("title", &title)?,
            1.0 - (MARGIN + line / 2.0) / height,
            look.font_size * TITLE_SCALE,
            look.foreground,
        );
        Ok(line_count(&title) * line)
    }
}
