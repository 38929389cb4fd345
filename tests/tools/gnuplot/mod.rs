//! `tools.gnuplot`: every function and variant, judged by the shapes, text and pixels that come out.

mod axes;
mod contours;
mod drawing;
mod example;
mod figures;
mod refusals;
mod series;
mod space;
mod text;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::tools::{Case, table};
use drawing::Drawing;

pub fn trials() -> Vec<Trial> {
    let cases = [
        series::cases,
        axes::cases,
        space::cases,
        contours::cases,
        figures::cases,
        text::cases,
        refusals::cases,
    ];
    let cases = cases.into_iter().flat_map(|cases| cases()).collect();
    let mut trials = table("gnuplot", |_, name| panic!("there is no fixture {name}"), cases);
    trials.extend(example::trials());
    trials
}

/// Renders the figure as SVG, and looks at the drawing.
fn drawn(name: impl Into<String>, figure: Value, check: impl FnOnce(&Drawing) + Send + 'static) -> Case {
    Case::ok(name, "render_svg", json!([figure, {}]), |bench, image| {
        check(&Drawing::read(&bench.text(&image)))
    })
}

/// A figure of one 2-D panel.
fn flat(plot: Value) -> Value {
    json!({ "panels": [{ "TwoDimensional": plot }] })
}

/// The same, with both axes from 0 to 10 unless the plot says otherwise: then `Drawing` gives data's coordinates.
fn ten_by_ten(plot: Value) -> Value {
    flat(with(json!({ "x_axis": spanning(0.0, 10.0), "y_axis": spanning(0.0, 10.0) }), plot))
}

fn spanning(minimum: f64, maximum: f64) -> Value {
    json!({ "range": { "Numeric": { "minimum": minimum, "maximum": maximum } } })
}

fn curve(points: Value, more: Value) -> Value {
    json!({ "Curve": with(json!({ "data": { "Numeric": points } }), more) })
}

/// A line from (1, 1) to (9, 9).
fn diagonal() -> Value {
    curve(json!([[1, 1], [9, 9]]), json!({}))
}

/// A record with more fields.
fn with(mut record: Value, mut more: Value) -> Value {
    record.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    record
}
