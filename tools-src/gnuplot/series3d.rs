//! The series of a 3-D panel.

use std::slice::from_ref;

use rex::prelude::*;

use crate::contours::bands;
use crate::grid::Grid2D;
use crate::script::At;
use crate::style::{LineStyle, PointStyle};
use crate::table::Table;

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
    /// As bands of colour on the floor, with labels on their borders.
    FilledContours,
}

/// Heights over a grid.
#[derive(Rex)]
pub struct Surface3D {
    /// The heights.
    pub grid: Grid2D,
    /// Its entry in the legend.
    title: Option<String>,
    /// How it is shown.
    #[rex(default = SurfaceMode::Wireframe)]
    pub mode: SurfaceMode,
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
    pub fn layer(&self, color: &str) -> Outcome<(Table, Option<&str>, String)> {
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

    pub fn is(&self, wanted: SurfaceMode) -> bool {
        matches!(self, Self::Surface(surface) if surface.mode == wanted)
    }
}
