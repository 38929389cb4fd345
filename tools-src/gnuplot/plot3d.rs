//! A 3-D panel and its series.

use std::slice::from_ref;

use rex::prelude::*;

use crate::annotation::{Annotation3D, Overlay};
use crate::axis::{Axis, Load, stretch};
use crate::color::{Look, Palette};
use crate::contours::bands;
use crate::frame::{Entries, Frame, Grid, Legend};
use crate::grid::Grid2D;
use crate::script::{At, Script, command};
use crate::style::{LineStyle, PointStyle};
use crate::table::Table;
use crate::view::View3D;

/// A point in space.
#[derive(Rex)]
#[rex(default)]
pub struct Point3D {
    /// Its x.
    x: f64,
    /// Its y.
    y: f64,
    /// Its height.
    z: f64,
}

impl Point3D {
    pub fn coordinates(&self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }
}

/// A scatter of points in space.
#[derive(Rex)]
#[rex(default)]
pub struct PointCloud3D {
    /// The points.
    data: Vec<Point3D>,
    /// Its entry in the legend.
    title: Option<String>,
    /// How they look.
    points: PointStyle,
}

/// The vertices of a path.
#[derive(Rex)]
pub enum PathData3D {
    /// One run.
    Points(Vec<Point3D>),
    /// Several, which no line joins.
    Segments(Vec<Vec<Point3D>>),
}

/// A line through space.
#[derive(Rex)]
pub struct Path3D {
    /// Its vertices.
    #[rex(default = PathData3D::Points(vec![]))]
    data: PathData3D,
    /// Its entry in the legend.
    title: Option<String>,
    /// How it looks.
    line: LineStyle,
    /// Marks each vertex.
    points: Option<PointStyle>,
}

/// How a surface is shown. All but `Wireframe` need a grid of at least 2 by 2.
#[derive(PartialEq, Rex)]
pub enum SurfaceMode {
    /// As a mesh of lines.
    Wireframe,
    /// As a sheet, coloured by height.
    Colored,
    /// As labelled lines of equal height on the floor. These share a panel only with others of their kind.
    ContourLines,
    /// As bands of colour on the floor.
    FilledContours,
}

/// Heights over a grid.
#[derive(Rex)]
pub struct Surface3D {
    /// The heights.
    grid: Grid2D,
    /// Its entry in the legend.
    title: Option<String>,
    /// How it is shown.
    #[rex(default = SurfaceMode::Wireframe)]
    mode: SurfaceMode,
    /// How a mesh or contour lines look.
    line: LineStyle,
}

/// Data in a 3-D panel.
#[derive(Rex)]
pub enum Series3D {
    /// A scatter of points.
    Point(PointCloud3D),
    /// A line.
    Path(Path3D),
    /// Heights over a grid.
    Surface(Surface3D),
}

impl Series3D {
    /// Its data, title and style.
    fn layer(&self, color: &str) -> Outcome<(Table, Option<&str>, String)> {
        let table = |segments| Table::of("data", "xyz", segments, |it: &Point3D| Ok(it.coordinates()));
        match self {
            Self::Point(PointCloud3D { data, title, points }) => Ok((
                table(from_ref(data))?,
                title.as_deref(),
                format!("points {}", points.spell(color).at("points")?),
            )),
            Self::Path(Path3D { data, title, line, points }) => {
                let segments = match data {
                    PathData3D::Points(points) => from_ref(points),
                    PathData3D::Segments(segments) => segments,
                };
                let line = line.spell(color).at("line")?;
                let style = match points {
                    Some(points) => format!("linespoints {line} {}", points.mark().at("points")?),
                    None => format!("lines {line}"),
                };
                Ok((table(segments)?, title.as_deref(), style))
            }
            Self::Surface(Surface3D { grid, title, mode, line }) => {
                let (mesh, line) = (grid.mesh().at("grid")?, line.spell(color).at("line")?);
                let has_area = grid.x.len() > 1 && grid.y.len() > 1;
                ensure!(
                    has_area || *mode == SurfaceMode::Wireframe,
                    "grid must be at least 2 by 2 for this mode"
                );
                let style = match mode {
                    SurfaceMode::Wireframe => format!("lines {line}"),
                    SurfaceMode::Colored => "pm3d".into(),
                    SurfaceMode::ContourLines => format!("lines nosurface {line}"),
                    SurfaceMode::FilledContours => {
                        return Ok((bands(grid, mesh.extents[2])?, title.as_deref(), "pm3d at b".into()));
                    }
                };
                Ok((mesh, title.as_deref(), style))
            }
        }
    }

    fn is(&self, wanted: SurfaceMode) -> bool {
        matches!(self, Self::Surface(surface) if surface.mode == wanted)
    }
}

/// A plot in space. It takes no setting from other panels.
#[derive(Rex)]
#[rex(default)]
pub struct Plot3D {
    /// Written above it.
    title: Option<String>,
    /// One edge of the floor.
    x_axis: Axis,
    /// The other.
    y_axis: Axis,
    /// The upright axis.
    z_axis: Axis,
    /// The heights that the palette spans.
    color_axis: Axis,
    /// Lines on the floor.
    grid: Grid,
    /// The list of the series.
    legend: Legend,
    /// `None` is the theme's.
    palette: Option<Palette>,
    /// Draws the palette beside a plot that uses it.
    show_colorbox: bool,
    /// Where it is seen from.
    view: View3D,
    /// At least one.
    series: Vec<Series3D>,
    /// Drawn over the series.
    annotations: Vec<Annotation3D>,
}

/// The clauses of an `splot` command, and what they put on the axes.
#[derive(Default)]
struct Layers {
    clauses: Vec<String>,
    entries: Entries,
    loads: [Load; 3],
    color: Load,
}

impl Plot3D {
    pub fn draw(&self, script: &mut Script, mut frame: Frame) -> Outcome {
        frame.begin(script, self.palette.as_ref())?;
        script.add(self.view.command().at("view")?);
        script.add("set xyplane relative 0.15\nset pm3d depthorder border retrace");
        let Layers { mut clauses, entries, loads: [x, y, z], color } = self.layers(script, frame.look)?;
        let mut rulers = [
            self.x_axis.ruler("x", "x_axis", x)?,
            self.y_axis.ruler("y", "y_axis", y)?,
            self.z_axis.ruler("z", "z_axis", z)?,
        ];
        let mut overlay = Overlay { script, look: frame.look, rulers: &mut rulers };
        for (index, annotation) in self.annotations.iter().enumerate() {
            overlay.draw_3d(annotation).at(format_args!("annotations[{index}]"))?;
        }
        clauses.extend(stretch(script, &rulers)?);
        let (bottom, height) = (frame.origin[1] + frame.size[1] * 0.2, frame.size[1] * 0.6);
        let colorbox = [bottom, height].map(|length| format!("screen {:?}", length / frame.canvas[1]));
        frame.colorbox(script, &self.color_axis, color, Some(colorbox).filter(|_| self.show_colorbox))?;
        frame.legend(script, &self.legend, &entries, !color.data.is_empty());
        let floor = frame.origin[1];
        self.view.write_axes(script, &mut frame, &rulers)?;
        frame.lower_legend(script, &self.legend, &entries, floor);
        frame.place(script, self.title.as_deref(), None)?;
        // It would touch a legend in the top corners.
        script.add("set title offset 0, 0.8");
        frame.grid(script, &self.grid, [&rulers[0], &rulers[1]]);

        command!(script, "splot {}", clauses.join(", \\\n"));
        Ok(())
    }

    fn layers(&self, script: &mut Script, look: &Look) -> Outcome<Layers> {
        let contours = self.series.iter().filter(|it| it.is(SurfaceMode::ContourLines)).count();
        if contours > 0 {
            ensure!(contours == self.series.len(), "series mixes ContourLines with another kind of series");
            script.add("set contour base\nset cntrlabel onecolor format \"%g\" start 2 interval -1");
            command!(
                script,
                "unset cornerpoles\nset style textbox opaque noborder margins 0.3, 0.3 fillcolor {}",
                look.background
            );
        }
        let mut layers = Layers::default();
        for (index, series) in validate::nonempty("series", &self.series)?.iter().enumerate() {
            layers.add(script, series, look.series_color(index), look).at(format_args!("series[{index}]"))?;
        }
        Ok(layers)
    }
}

impl Layers {
    fn add(&mut self, script: &mut Script, series: &Series3D, color: &str, look: &Look) -> Outcome {
        let (table, title, style) = series.layer(color)?;
        for (load, extent) in self.loads.iter_mut().zip(table.extents) {
            load.data = load.data.with(extent);
        }
        if matches!(series, Series3D::Surface(_)) {
            self.loads[..2].iter_mut().for_each(|load| load.is_tight = true);
        }
        if series.is(SurfaceMode::Colored) || series.is(SurfaceMode::FilledContours) {
            self.color.data = self.color.data.with(table.extents[2]);
        }
        let source = script.source(&table);
        self.clauses.push(format!("{source} {} with {style}", self.entries.title(title)?));
        if series.is(SurfaceMode::ContourLines) {
            self.clauses
                .push(format!("{source} notitle nosurface with labels boxed textcolor {}", look.foreground));
        }
        Ok(())
    }
}
