//! Series that follow x: curves, error bars and bands.

use std::slice::from_ref;

use rex::prelude::*;

use crate::axis::{AxisBinding, NumericBounds, seconds};
use crate::plot2d::Layers;
use crate::script::At;
use crate::style::{FillStyle, LineStyle, PointStyle};
use crate::table::Table;

/// Points as (x, y), drawn in the order given. No line joins one segment to the next.
#[derive(Rex)]
pub enum XYData {
    /// One run of points.
    Numeric(Vec<(f64, f64)>),
    /// Several runs.
    NumericSegments(Vec<Vec<(f64, f64)>>),
    /// One run over time.
    Time(Vec<(DateTime, f64)>),
    /// Several runs over time.
    TimeSegments(Vec<Vec<(DateTime, f64)>>),
    /// One run over names on the primary x axis. These are the bar chart's categories, and any new ones after them.
    Categorical(Vec<(String, f64)>),
}

/// How the points of a curve are shown.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum CurveMode {
    /// Joined by straight lines.
    Lines,
    /// As marks.
    Points,
    /// As marks joined by lines.
    LinesPoints,
    /// As steps that reach each value just after the point before it.
    #[rex(keyword = "fsteps")]
    StepsBefore,
    /// As steps centred on the points, which rise from 0 and return to it.
    #[rex(keyword = "histeps")]
    StepsCentered,
    /// As steps that hold each value until the next point.
    #[rex(keyword = "steps")]
    StepsAfter,
    /// As upright lines from 0.
    Impulses,
}

/// A line or a scatter of points.
#[derive(Rex)]
pub struct Curve2D {
    /// The points.
    #[rex(default = XYData::Numeric(vec![]))]
    pub data: XYData,
    /// Its entry in the legend.
    pub title: Option<String>,
    /// How the points are shown.
    #[rex(default = CurveMode::Lines)]
    pub mode: CurveMode,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    pub axes: AxisBinding,
    /// How its lines look.
    pub line: LineStyle,
    /// How its marks look.
    pub points: PointStyle,
}

impl Curve2D {
    pub fn draw<'a>(&'a self, layers: &mut Layers<'a>, color: &str) -> Outcome {
        let (line, mark) = (self.line.spell(color).at("line")?, self.points.mark().at("points")?);
        let look = match self.mode {
            CurveMode::Points => self.points.spell(color).at("points")?,
            CurveMode::LinesPoints => format!("{line} {mark}"),
            _ => line,
        };
        let (style, segments) = (format!("{} {look}", self.mode.keyword()), self.segments(layers)?);
        let (segments, title) = (validate::nonempty("data", &segments)?, self.title.as_deref());
        let is_time = matches!(self.data, XYData::Time(_) | XYData::TimeSegments(_));
        let mut add = |segments: &[&[[f64; 2]]], title| {
            layers.add_with_sort(is_time, &Table::of_points("data", segments)?, self.axes, title, &style)
        };
        match self.mode {
            // `histeps` alone runs on across a gap in the data.
            CurveMode::StepsCentered => segments
                .iter()
                .enumerate()
                .try_for_each(|(index, it)| add(&[it], title.filter(|_| index == 0))),
            _ => add(&segments.iter().flat_map(|points| strokes(points)).collect::<Vec<_>>(), title),
        }
    }

    fn segments<'a>(&'a self, layers: &mut Layers<'a>) -> Outcome<Vec<Vec<[f64; 2]>>> {
        fn convert<'a, X>(
            segments: &'a [Vec<(X, f64)>],
            mut x: impl FnMut(&'a X) -> f64,
        ) -> Vec<Vec<[f64; 2]>> {
            segments.iter().map(|points| points.iter().map(|(at, y)| [x(at), *y]).collect()).collect()
        }
        Ok(match &self.data {
            XYData::Numeric(points) => convert(from_ref(points), |x| *x),
            XYData::NumericSegments(segments) => convert(segments, |x| *x),
            XYData::Time(points) => convert(from_ref(points), |time| seconds(*time)),
            XYData::TimeSegments(segments) => convert(segments, |time| seconds(*time)),
            XYData::Categorical(points) => {
                ensure!(
                    self.axes.sides()[0] == 0,
                    "axes must use the primary x axis, since data is Categorical"
                );
                convert(from_ref(points), |name| layers.categories.position(name))
            }
        })
    }
}

/// Cuts a long line into strokes that overlap by one step, so that no joint shows.
/// The time that cairo takes for one stroke grows much faster than its length.
fn strokes(points: &[[f64; 2]]) -> impl Iterator<Item = &[[f64; 2]]> {
    const LENGTH: usize = 1000;
    let stroke = |start: usize| &points[start.saturating_sub(2)..points.len().min(start + LENGTH)];
    (0..points.len().max(1)).step_by(LENGTH).map(stroke)
}

/// How far an error bar reaches.
#[derive(Rex)]
pub enum ErrorExtent {
    /// This far to each side.
    Symmetric(f64),
    /// Between these ends, which must enclose the point.
    Absolute(NumericBounds),
}

impl ErrorExtent {
    fn ends(&self, field: &str, value: f64) -> Outcome<[f64; 2]> {
        match *self {
            Self::Symmetric(error) => {
                validate::within(field, error, 0.0..).map(|it| [value - it, value + it])
            }
            Self::Absolute(bounds) => {
                let ends = bounds.extent(field)?;
                ensure!(
                    ends.contains(value),
                    "{field} goes from {} to {}, which leaves out {value}",
                    ends.low,
                    ends.high
                );
                Ok([ends.low, ends.high])
            }
        }
    }
}

/// A measurement with its uncertainty.
#[derive(Rex)]
#[rex(default)]
pub struct ErrorPoint2D {
    /// Its x.
    x: f64,
    /// Its y.
    y: f64,
    /// The horizontal bar.
    x_error: Option<ErrorExtent>,
    /// The upright bar.
    y_error: Option<ErrorExtent>,
}

/// Points with error bars.
#[derive(Rex)]
pub struct ErrorBars2D {
    /// All must have an x error, or all a y error, or all both.
    data: Vec<ErrorPoint2D>,
    /// Its entry in the legend.
    title: Option<String>,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
    /// Joins the points with a line.
    connected: bool,
    /// How the bars and the line look.
    line: LineStyle,
    /// How the marks look.
    points: PointStyle,
}

impl ErrorBars2D {
    pub fn draw(&self, layers: &mut Layers, color: &str) -> Outcome {
        let sort = |point: &ErrorPoint2D| (point.x_error.is_some(), point.y_error.is_some());
        let first = sort(&validate::nonempty("data", &self.data)?[0]);
        ensure!(
            first != (false, false) && self.data.iter().all(|point| sort(point) == first),
            "data must have an x error at every point, or a y error at every point, or both at every point"
        );
        let (which, axes) = match first {
            (true, true) => ("xy", "xyxxyy"),
            (true, false) => ("x", "xyxx"),
            _ => ("y", "xyyy"),
        };
        let table = Table::of("data", axes, &[&self.data], |point: &ErrorPoint2D| {
            let x_ends = point.x_error.as_ref().map(|it| it.ends("data.x_error", point.x)).transpose()?;
            let y_ends = point.y_error.as_ref().map(|it| it.ends("data.y_error", point.y)).transpose()?;
            Ok([Some([point.x, point.y]), x_ends, y_ends].into_iter().flatten().flatten().collect::<Vec<_>>())
        })?;
        let (line, mark) = (self.line.spell(color).at("line")?, self.points.mark().at("points")?);
        let style = format!("{which}error{} {line} {mark}", if self.connected { "lines" } else { "bars" });
        layers.add(&table, self.axes, self.title.as_deref(), &style)
    }
}

/// A band's height at one x.
#[derive(Rex)]
pub struct BandPoint2D {
    /// Its x.
    x: f64,
    /// The lower edge.
    lower: f64,
    /// The upper edge, which is not below the lower.
    upper: f64,
}

/// The outline of a band.
#[derive(Rex)]
pub enum BandData {
    /// One stretch.
    Points(Vec<BandPoint2D>),
    /// Several, with gaps between them.
    Segments(Vec<Vec<BandPoint2D>>),
}

/// The area between two curves, such as a confidence interval.
#[derive(Rex)]
pub struct Band2D {
    /// Its outline.
    #[rex(default = BandData::Points(vec![]))]
    data: BandData,
    /// Its entry in the legend.
    title: Option<String>,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
    /// How it looks.
    fill: FillStyle,
}

impl Band2D {
    pub fn draw(&self, layers: &mut Layers, color: &str) -> Outcome {
        let segments = match &self.data {
            BandData::Points(points) => from_ref(points),
            BandData::Segments(segments) => segments,
        };
        if let Some(BandPoint2D { x, lower, upper }) =
            segments.iter().flatten().find(|it| it.lower > it.upper)
        {
            return Err(Fault::invalid(format!("data has lower ({lower}) above upper ({upper}) at x = {x}")));
        }
        // As polygons, since gnuplot draws no border round the area between two columns.
        let outline = |points: &Vec<BandPoint2D>| -> Vec<_> {
            let back = points.iter().rev().map(|it| [it.x, it.upper]);
            let forth = points.iter().map(|it| [it.x, it.lower]);
            forth.clone().chain(back).chain(forth.take(1)).collect()
        };
        let table = Table::of_points("data", &segments.iter().map(outline).collect::<Vec<_>>())?;
        let style = format!("filledcurves closed {}", self.fill.spell(color).at("fill")?);
        layers.add(&table, self.axes, self.title.as_deref(), &style)
    }
}
