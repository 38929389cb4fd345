//! Every contour level has a label that can be read.

use serde_json::{Value, json};

use super::space::solid;
use super::{drawn, with};
use crate::support::tools::Case;

/// Heights over `count` by `count` points from 101 to 107, so that no label of an axis is like that of a level.
fn grid(count: u32, height: fn(f64, f64) -> f64) -> Value {
    let places: Vec<_> =
        (0..count).map(|index| 6.0 * f64::from(index) / f64::from(count - 1) - 3.0).collect();
    let values: Vec<Vec<_>> =
        places.iter().map(|y| places.iter().map(|x| height(*x, *y)).collect()).collect();
    let places: Vec<_> = places.iter().map(|place| place + 104.0).collect();
    json!({ "x": places, "y": places, "values": values })
}

fn readable(name: &str, mode: &str, grid: Value, plot: Value, levels: &'static [&str]) -> Case {
    let series = json!([{ "Surface": { "mode": mode, "grid": grid } }]);
    let plain = json!({ "series": series, "z_axis": { "tick_format": { "Numeric": "z" } } });
    drawn(format!("levels_{name}"), solid(with(plain, plot)), move |drawing| {
        levels.iter().for_each(|level| _ = drawing.text(level));
        let mut labels = drawing.all("text");
        // Each is written twice, once for its box.
        labels.retain(|label| levels.contains(&&*label.text) && label.get("style").is_empty());
        for (index, one) in labels.iter().enumerate() {
            for other in &labels[..index] {
                // A digit is about 8 pixels wide and 13 high.
                let widths = (one.text.len() + other.text.len()) as f64 * 4.0;
                let [across, up] = [0, 1].map(|axis| (one.at()[axis] - other.at()[axis]).abs());
                assert!(across >= widths || up >= 13.0, "{one:?} touches {other:?}");
            }
        }
    })
}

pub fn cases() -> Vec<Case> {
    let spike = || grid(31, |x, y| (-6.0 * (x * x + y * y)).exp());
    let above = json!({ "view": { "elevation_degrees": 0, "azimuth_degrees": 0 } });
    let reversed = json!({ "x_axis": { "reversed": true }, "y_axis": { "scale": { "Log": 10 } } });
    let logarithmic = json!({ "z_axis": { "scale": { "Log": 10 }, "tick_format": { "Numeric": "z" } } });
    let (lines, fifths) = ("ContourLines", &["0.2", "0.4", "0.6", "0.8"]);
    let trough = grid(9, |x, y| 1000.0 + x * x / 2.25 + y / 3.0);
    let trough = json!([{ "Surface": { "mode": "FilledContours", "grid": trough } }]);
    vec![
        readable("of_a_spike", lines, spike(), json!({}), fifths),
        readable("from_above", lines, spike(), above, fifths),
        readable("on_other_axes", lines, spike(), reversed, fifths),
        readable("of_one_cell", lines, grid(2, |x, y| x + y), json!({}), &["-4", "-2", "0", "2", "4"]),
        readable(
            "that_lie_close",
            lines,
            grid(5, |x, y| 1e6 + x * y),
            json!({}),
            &["999995", "1000000", "1000005"],
        ),
        drawn("levels_avoid_the_z_axis", solid(json!({ "series": trough })), |drawing| {
            // Only the z axis has 999, and its labels end at one edge.
            let edge = drawing.text("999").at()[0];
            let mut labels = drawing.all("text");
            labels.retain(|label| label.text.starts_with("100") && label.at()[0] != edge);
            assert!(labels.len() >= 10, "{labels:?}");
            for label in labels {
                assert!(label.at()[0] - label.text.len() as f64 * 4.0 > edge, "{label:?} is left of {edge}");
            }
        }),
        readable("of_powers", lines, grid(9, |x, _| 10_f64.powf(x / 2.0)), logarithmic, &["0.1", "1", "10"]),
        readable(
            "of_bands",
            "FilledContours",
            grid(9, |x, y| x * x + y * y),
            json!({}),
            &["2", "4", "6", "8", "10", "12", "14", "16"],
        ),
    ]
}
