//! A 3-D panel and its series.

use std::slice::from_ref;

use rex::prelude::*;

use crate::annotation::{Annotation3D, Overlay};
use crate::axis::{Axis, Load, Ruler, stretch};
use crate::color::{Look, Palette};
use crate::contours::bands;
use crate::frame::{Entries, Frame, Grid, Legend};
use crate::grid::Grid2D;
use crate::script::{At, Script, command};
use crate::style::{LineStyle, PointStyle};
use crate::table::Table;
use crate::text::{DIGIT, LINE};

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
    /// Writes the x, y and z axes, with ticks that fit their lengths as they are seen from here.
    /// gnuplot keeps no room for their labels, so that is taken from the frame.
    fn write_axes(&self, script: &mut Script, frame: &mut Frame, rulers: &[Ruler; 3]) -> Outcome {
        let (tilt, turn) = (self.elevation_degrees.to_radians(), self.azimuth_degrees.to_radians());
        // gnuplot gives each edge of its box about half of the cell.
        let [width, height] = frame.size.map(|length| length * self.scale * 0.5);
        let edge = |across: f64, deep: f64| [width * across, height * deep * tilt.cos()];
        let seen =
            [edge(turn.cos(), turn.sin()), edge(turn.sin(), turn.cos()), [0.0, height * tilt.sin() * 0.8]];
        let mut sides = [0.0; 2];
        for (ruler, seen) in rulers.iter().zip(seen) {
            let (name, [across, up]) = (ruler.name, seen.map(f64::abs));
            let ticks = ruler.ticks([across, up]);
            ruler.write(script, frame, height * 1.5, &ticks)?;
            // The labels of x sit lower than those of y, which they would meet at a corner.
            let (ticks_offset, label_offset) = match name {
                "x" => ([0.0, -0.7], [0.0, -1.2]),
                "y" => ([0.0, 0.0], [0.0, -0.5]),
                _ => ([0.0, 0.0], [(2.5 - ticks.width).min(0.0) / DIGIT, 0.0]),
            };
            command!(script, "set {name}tics offset {:?}, {:?}", ticks_offset[0], ticks_offset[1]);
            command!(
                script,
                "set {name}label rotate parallel offset {:?}, {:?}",
                label_offset[0],
                label_offset[1]
            );
            if across.max(up) < 2.0 * LINE {
                // It is seen end on, with all its labels in one spot.
                command!(script, "set format {name} \"\"\nunset {name}label");
            } else {
                let side = &mut sides[usize::from(name != "z")];
                *side = f64::max(
                    *side,
                    ticks.width.max(2.5) + if ruler.axis.label.is_some() { 4.0 } else { 2.0 },
                );
            }
        }
        let spare = frame.size[0] * (0.5 - (turn.cos().abs() + turn.sin().abs()) * 2.0 / 7.0);
        frame.keep([sides[0].max(sides[1] - 2.0) - spare, sides[1] - 2.0 - spare]);
        Ok(())
    }

    fn command(&self) -> Outcome<String> {
        let elevation = validate::finite("elevation_degrees", self.elevation_degrees)?.rem_euclid(360.0);
        let azimuth = validate::finite("azimuth_degrees", self.azimuth_degrees)?.rem_euclid(360.0);
        Ok(format!("set view {elevation:?}, {azimuth:?}, {:?}", validate::positive("scale", self.scale)?))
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
        self.view.write_axes(script, &mut frame, &rulers)?;
        frame.place(script, self.title.as_deref(), None)?;
        frame.grid(script, &self.grid, [&rulers[0], &rulers[1]]);
        frame.legend(script, &self.legend, &entries, false);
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
