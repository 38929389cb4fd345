//! `tools.gnuplot`: turns a typed figure into a gnuplot script with its data inline, and runs it.

#![forbid(unsafe_code)]

mod annotation;
mod axis;
mod bars;
mod canvas;
mod categories;
mod color;
mod contours;
mod curves;
mod figure;
mod frame;
mod grid;
mod level_labels;
mod levels;
mod marks;
mod plot2d;
mod plot3d;
mod script;
mod series3d;
mod style;
mod table;
mod text;
mod ticks;
mod view;

use rex::prelude::*;
use rex::toolkit::VersionInfo;
use rex::workflow::{BundledRecipe, Tool};

use axis::Axis;
use bars::{BarChart, BarSeries};
use canvas::{PdfOptions, PngOptions, SvgOptions};
use curves::{Curve2D, CurveMode, XYData};
use figure::{Figure, Panel};
use frame::Legend;
use plot2d::{Plot2D, Series2D};
use style::{PointShape, PointStyle};

pub const TOOL: Tool = Tool {
    name: "gnuplot",
    module: api::rex_module,
    recipe: BundledRecipe::new(&[
        "gnuplot-nox",
        "libfaketime",
        "fontconfig",
        "fonts-dejavu-core",
        "fonts-liberation",
        "fonts-noto-color-emoji",
        "fonts-noto-core",
        "fonts-wqy-microhei",
    ]),
    policy: include_str!("../../policies/gnuplot.json"),
};

rex::tool_error!(GnuplotError(i64), GnuplotErrorKind(InvalidFigure));

/// Draws plots with gnuplot.
///
/// A `Figure` holds panels, and a panel holds series. Options have defaults, so name only the fields
/// that matter. Text is drawn as written and is never markup; `\n` starts a new line. A colour is
/// `"#rrggbb"` or one of gnuplot's names, such as `"dark-blue"`. Every number must be finite, and no series
/// or segment may be empty.
#[rex::module(name = "tools.gnuplot", error = GnuplotError)]
mod api {
    use super::*;

    /// Draws the figure as a PNG image.
    #[rex::export]
    async fn render_png(state: State, figure: Figure, options: PngOptions) -> Outcome<Image> {
        Ok(Image { content: options.canvas()?.render(&state, figure).await? })
    }

    /// Draws the figure as an SVG image, whose text is set in the viewer's fonts.
    #[rex::export]
    async fn render_svg(state: State, figure: Figure, options: SvgOptions) -> Outcome<Image> {
        Ok(Image { content: options.canvas()?.render(&state, figure).await? })
    }

    /// Draws the figure as a PDF of one page, with its fonts embedded.
    #[rex::export]
    async fn render_pdf(state: State, figure: Figure, options: PdfOptions) -> Outcome<Pdf> {
        Ok(Pdf { content: options.canvas()?.render(&state, figure).await? })
    }

    /// A figure of one 2-D panel, with its legend beside it. An empty title or label is left out.
    #[rex::export]
    fn xy_figure(title: String, x_label: String, y_label: String, series: Vec<Series2D>) -> Figure {
        let (x_axis, y_axis) = (Axis::labelled(given(x_label)), Axis::labelled(given(y_label)));
        let plot = Plot2D {
            title: given(title),
            x_axis,
            y_axis,
            series,
            legend: Legend::beside(),
            ..Plot2D::default()
        };
        Figure { panels: vec![Some(Panel::TwoDimensional(plot))], ..Figure::default() }
    }

    /// A line through (x, y) points. An empty title keeps it out of the legend.
    #[rex::export]
    fn line_series(title: String, points: Vec<(f64, f64)>) -> Series2D {
        Series2D::Curve(Curve2D { data: XYData::Numeric(points), title: given(title), ..Curve2D::default() })
    }

    /// A dot at each (x, y). An empty title keeps them out of the legend.
    #[rex::export]
    fn scatter_series(title: String, points: Vec<(f64, f64)>) -> Series2D {
        Series2D::Curve(Curve2D {
            data: XYData::Numeric(points),
            title: given(title),
            mode: CurveMode::Points,
            points: PointStyle { shape: PointShape::FilledCircle, ..PointStyle::default() },
            ..Curve2D::default()
        })
    }

    /// A bar for each (category, height). An empty title keeps them out of the legend.
    #[rex::export]
    fn bar_series(title: String, values: Vec<(String, f64)>) -> Series2D {
        let series = vec![BarSeries { title: given(title), values, ..BarSeries::default() }];
        Series2D::Bar(BarChart { series, ..BarChart::default() })
    }

    /// The version of gnuplot in the image, such as `6.0 patchlevel 2`.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        let mut job = Job::new("gnuplot");
        job.arg("--version");
        job.run(&state).await?.version("gnuplot ")
    }
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}
