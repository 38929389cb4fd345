//! A 2-D panel: gathers its series, and sets up the axes that they need.

use rex::prelude::*;

use crate::annotation::{Annotation2D, Overlay};
use crate::axis::{Axis, AxisBinding, Load, Ruler, stretch};
use crate::bars::{BarChart, Histogram};
use crate::categories::Categories;
use crate::color::{Look, Palette};
use crate::curves::{Band2D, Curve2D, ErrorBars2D};
use crate::frame::{Entries, Frame, Grid, Legend};
use crate::grid::Heatmap2D;
use crate::marks::{Labels2D, Vectors2D};
use crate::script::{At, Script, command};
use crate::table::{Extent, Table};

/// Data in a 2-D panel.
#[derive(Rex)]
pub enum Series2D {
    /// A line or a scatter of points.
    Curve(Curve2D),
    /// Points with error bars.
    Error(ErrorBars2D),
    /// The area between two curves.
    Band(Band2D),
    /// Bars over named categories.
    Bar(BarChart),
    /// The distribution of samples.
    Histogram(Histogram),
    /// Coloured cells.
    Heatmap(Heatmap2D),
    /// A field of arrows.
    Vector(Vectors2D),
    /// Text at many points.
    Label(Labels2D),
}

/// A flat plot. It takes no setting from other panels.
#[derive(Rex)]
#[rex(default)]
pub struct Plot2D {
    /// Written above it.
    pub title: Option<String>,
    /// Along the bottom.
    pub x_axis: Axis,
    /// Up the left.
    pub y_axis: Axis,
    /// Along the top.
    pub x2_axis: Option<Axis>,
    /// Up the right.
    pub y2_axis: Option<Axis>,
    /// The values that the palette spans.
    pub color_axis: Axis,
    /// Lines at the ticks of the primary axes.
    pub grid: Grid,
    /// The list of the series.
    pub legend: Legend,
    /// `None` is the theme's.
    pub palette: Option<Palette>,
    /// Draws the palette beside a plot that uses it.
    pub show_colorbox: bool,
    /// The plot's height over its width. `None` fills the cell.
    pub aspect_ratio: Option<f64>,
    /// At least one. Later ones are drawn on top.
    pub series: Vec<Series2D>,
    /// Drawn over the series.
    pub annotations: Vec<Annotation2D>,
}

/// The clauses of a `plot` command, and what they put on the primary and secondary axes.
pub struct Layers<'a> {
    plot: &'a Plot2D,
    script: &'a mut Script,
    clauses: Vec<String>,
    entries: Entries,
    pub categories: Categories<'a>,
    pub x: [Load; 2],
    pub y: [Load; 2],
    color: Load,
}

impl Layers<'_> {
    pub fn add(&mut self, table: &Table, axes: AxisBinding, title: Option<&str>, style: &str) -> Outcome {
        self.add_with_sort(false, table, axes, title, style)
    }

    pub fn add_with_sort(
        &mut self,
        is_time: bool,
        table: &Table,
        axes: AxisBinding,
        title: Option<&str>,
        style: &str,
    ) -> Outcome {
        for (axis, field) in self.plot.axes(axes).into_iter().zip(["x2_axis", "y2_axis"]) {
            ensure!(axis.is_some(), "axes uses the panel's {field}, which is None");
        }
        let [x, y] = axes.sides();
        ensure!(
            self.x[x].data.is_empty() || self.x[x].is_time == is_time,
            "data cannot share its x axis with an earlier series: one holds times and the other does not"
        );
        self.x[x].is_time = is_time;
        for (load, extent) in [&mut self.x[x], &mut self.y[y], &mut self.color].into_iter().zip(table.extents)
        {
            load.data = load.data.with(extent);
        }
        let (source, title) = (self.script.source(table), self.entries.title(title)?);
        self.clauses.push(format!("{source} axes {} {title} with {style}", axes.keyword()));
        Ok(())
    }

    /// Whether these x and y axes are logarithmic.
    pub fn is_log(&self, axes: AxisBinding) -> [bool; 2] {
        self.plot.axes(axes).map(|axis| axis.is_some_and(Axis::is_log))
    }
}

impl Plot2D {
    pub fn draw(&self, script: &mut Script, mut frame: Frame) -> Outcome {
        frame.begin(script, self.palette.as_ref())?;
        let layers = self.layers(script, frame.look)?;
        let mut rulers = self.rulers(&layers)?;
        let Layers { script, mut clauses, entries, categories, color, .. } = layers;
        let mut overlay = Overlay { script, look: frame.look, rulers: &mut rulers };
        for (index, annotation) in self.annotations.iter().enumerate() {
            overlay.draw_2d(annotation).at(format_args!("annotations[{index}]"))?;
        }
        clauses.extend(stretch(script, &rulers[..2])?);
        let colorbox = self.show_colorbox.then(|| ["graph 0".into(), "graph 1".into()]);
        frame.colorbox(script, &self.color_axis, color, colorbox)?;
        let lengths = self.lengths(&frame, &entries)?;
        let reach = |ruler: &Ruler| if ruler.is_x() { [lengths[0], 0.0] } else { [0.0, lengths[1]] };
        let mut ticks: Vec<_> = rulers.iter().map(|ruler| ruler.ticks(reach(ruler))).collect();
        if categories.count() > 0 {
            clauses.push(categories.label(script, &mut ticks[0], lengths[0], rulers[1].highest())?);
        }
        let mut overhang = 0_f64;
        for (ruler, ticks) in rulers.iter().zip(&ticks) {
            ruler.write(script, &frame, lengths[usize::from(!ruler.is_x())], ticks)?;
            overhang = overhang.max(if ruler.is_x() { ticks.width / 2.0 } else { 0.0 });
        }
        // The outer labels of an x axis are centred on the plot's edges.
        frame.keep([overhang - ticks[1].width - 1.0, overhang - 1.0]);
        frame.place(script, self.title.as_deref(), self.aspect_ratio)?;
        frame.grid(script, &self.grid, [&rulers[0], &rulers[1]]);
        frame.legend(script, &self.legend, &entries, !color.data.is_empty());
        command!(script, "plot {}", clauses.join(", \\\n"));
        Ok(())
    }

    /// About how long the x and y axes will be.
    fn lengths(&self, frame: &Frame, entries: &Entries) -> Outcome<[f64; 2]> {
        let (all, legend) = (frame.lengths(), self.legend.room(entries, frame.lengths()));
        let secondary =
            [self.y2_axis.as_ref().map_or(0.0, |_| 6.0), self.x2_axis.as_ref().map_or(0.0, |_| 3.0)];
        let [width, height] = [0, 1].map(|axis| all[axis] - legend[axis] - secondary[axis]);
        let Some(ratio) = self.aspect_ratio else { return Ok([width, height]) };
        validate::positive("aspect_ratio", ratio)?;
        Ok([width.min(height / ratio), height.min(width * ratio)])
    }

    fn axes(&self, binding: AxisBinding) -> [Option<&Axis>; 2] {
        let [x, y] = binding.sides();
        [[Some(&self.x_axis), self.x2_axis.as_ref()][x], [Some(&self.y_axis), self.y2_axis.as_ref()][y]]
    }

    fn layers<'a>(&'a self, script: &'a mut Script, look: &Look) -> Outcome<Layers<'a>> {
        let (clauses, entries, categories, x, y, color) = Default::default();
        let mut layers = Layers { plot: self, script, clauses, entries, categories, x, y, color };
        let mut charts =
            self.series.iter().filter_map(|it| if let Series2D::Bar(it) = it { Some(it) } else { None });
        let chart = charts.next();
        ensure!(charts.next().is_none(), "series holds two bar charts: put their series into one");
        for name in chart.iter().flat_map(|chart| chart.categories()) {
            layers.categories.push(name);
        }
        let mut turn = chart.map_or(0, |chart| chart.series.len());
        for (index, series) in validate::nonempty("series", &self.series)?.iter().enumerate() {
            let color = look.series_color(turn);
            turn += usize::from(!matches!(series, Series2D::Bar(_)));
            match series {
                Series2D::Curve(it) => it.draw(&mut layers, color),
                Series2D::Error(it) => it.draw(&mut layers, color),
                Series2D::Band(it) => it.draw(&mut layers, color),
                Series2D::Bar(it) => it.draw(&mut layers, look),
                Series2D::Histogram(it) => it.draw(&mut layers, color),
                Series2D::Heatmap(it) => it.draw(&mut layers),
                Series2D::Vector(it) => it.draw(&mut layers, color),
                Series2D::Label(it) => it.draw(&mut layers, color),
            }
            .at(format_args!("series[{index}]"))?;
        }
        Ok(layers)
    }

    /// x and y, and then the secondary axes that the panel has.
    fn rulers(&self, layers: &Layers) -> Outcome<Vec<Ruler<'_>>> {
        let ([mut x, x2], [y, y2]) = (layers.x, layers.y);
        if layers.categories.count() > 0 {
            ensure!(!self.x_axis.is_log(), "x_axis.scale cannot be Log, since the axis shows categories");
            (x.extra, x.is_tight) =
                (Extent { low: -0.5, high: layers.categories.count() as f64 - 0.5 }, true);
        }
        let all = [
            (Some(&self.x_axis), "x", "x_axis", x),
            (Some(&self.y_axis), "y", "y_axis", y),
            (self.x2_axis.as_ref(), "x2", "x2_axis", x2),
            (self.y2_axis.as_ref(), "y2", "y2_axis", y2),
        ];
        let rulers =
            all.into_iter().filter_map(|(axis, name, field, load)| Some(axis?.ruler(name, field, load)));
        rulers.collect()
    }
}
