//! 3-D panels.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::drawing::{CYCLE, Drawing, Item, RED, bounds};
use super::{drawn, spanning, with};
use crate::support::tools::Case;

pub fn solid(plot: Value) -> Value {
    json!({ "panels": [{ "ThreeDimensional": plot }] })
}

/// A plane of 3 by 3 points that rises from 0 to 100 along x.
pub fn ramp(mode: &str) -> Value {
    json!({
        "Surface": {
            "mode": mode,
            "grid": { "x": [0, 1, 2], "y": [0, 1, 2], "values": vec![[0, 50, 100]; 3] },
        },
    })
}

fn point(x: i32, y: i32, z: i32) -> Value {
    json!({ "x": x, "y": y, "z": z })
}

/// Seen from the side, so that height on the page is height in the plot.
fn side_on(name: &str, plot: Value, check: fn(&Drawing)) -> Case {
    let axes = json!({
        "view": { "elevation_degrees": 90, "azimuth_degrees": 360 },
        "z_axis": spanning(0.0, 100.0),
    });
    drawn(name, solid(with(axes, plot)), check)
}

/// The lowest and highest z of some items, to the nearest 5, by the z axis's own labels.
fn heights(drawing: &Drawing, items: &[&Item]) -> [f64; 2] {
    let [_, top, _, bottom] = bounds(&items.iter().flat_map(|it| it.points.clone()).collect::<Vec<_>>());
    let [twenty, hundred] = ["20", "100"].map(|text| drawing.text(text).at()[1] - 3.25);
    [bottom, top].map(|y| ((20.0 + 80.0 * (twenty - y) / (twenty - hundred)) / 5.0).round() * 5.0)
}

fn colors(items: &[&Item]) -> usize {
    items.iter().map(|item| item.color()).collect::<BTreeSet<_>>().len()
}

pub fn cases() -> Vec<Case> {
    let segments =
        json!({ "Segments": [[point(0, 0, 10), point(1, 1, 20)], [point(0, 1, 60), point(1, 0, 70)]] });
    let marked = json!({ "data": { "Points": [point(0, 0, 10), point(1, 1, 90)] }, "points": {} });
    let notes = json!([
        { "Text": { "position": point(1, 1, 80), "text": "note" } },
        {
            "Arrow": {
                "from": point(0, 0, 30),
                "to": point(2, 0, 60),
                "head": "None",
                "line": { "color": "red" },
            },
        },
    ]);
    let from_above = |mode| {
        solid(json!({ "view": { "elevation_degrees": 0, "azimuth_degrees": 0 }, "series": [ramp(mode)] }))
    };
    let scaled =
        |scale| json!({ "ThreeDimensional": { "view": { "scale": scale }, "series": [ramp("Wireframe")] } });
    vec![
        side_on(
            "point_cloud",
            json!({ "series": [{ "Point": { "data": [point(0, 0, 30), point(1, 1, 75)] } }] }),
            |drawing| {
                assert_eq!(heights(drawing, &drawing.colored("use", CYCLE[0])), [30., 75.]);
            },
        ),
        side_on(
            "path_segments_are_not_meshed",
            json!({ "series": [{ "Path": { "data": segments } }] }),
            |drawing| {
                let lines: Vec<_> =
                    drawing.colored("path", CYCLE[0]).iter().map(|it| heights(drawing, &[it])).collect();
                assert_eq!((lines, drawing.all("use").len()), (vec![[10., 20.], [60., 70.]], 0));
            },
        ),
        side_on("path_with_points", json!({ "series": [{ "Path": marked }] }), |drawing| {
            assert_eq!(
                ["path", "use"].map(|tag| heights(drawing, &drawing.colored(tag, CYCLE[0]))),
                [[10., 90.]; 2]
            );
        }),
        side_on(
            "wireframe_with_annotations",
            json!({ "series": [ramp("Wireframe")], "annotations": notes }),
            |drawing| {
                assert_eq!(heights(drawing, &drawing.colored("path", CYCLE[0])), [0., 100.]);
                assert_eq!(heights(drawing, &drawing.colored("path", RED)), [30., 60.]);
                assert_eq!(heights(drawing, &[drawing.text("note")]), [80., 80.]);
            },
        ),
        side_on("colored_surface", json!({ "series": [ramp("Colored")] }), |drawing| {
            let facets = drawing.all("polygon");
            assert_eq!((facets.len(), colors(&facets), heights(drawing, &facets)), (4, 2, [0., 100.]));
        }),
        side_on("contour_lines_lie_on_the_floor", json!({ "series": [ramp("ContourLines")] }), |drawing| {
            assert_eq!(heights(drawing, &drawing.colored("path", CYCLE[0])), [-15., -15.]);
        }),
        side_on(
            "filled_contours_lie_on_the_floor",
            json!({ "series": [ramp("FilledContours")] }),
            |drawing| {
                assert_eq!(heights(drawing, &drawing.all("polygon")), [-15., -15.]);
            },
        ),
        drawn("contour_lines_are_labelled", from_above("ContourLines"), |drawing| {
            let [left, right] = ["20", "80"].map(|level| drawing.text(level).at()[0]);
            let lines = drawing.colored("path", CYCLE[0]);
            assert!(
                left < right
                    && lines.iter().any(|line| line.points.iter().all(|it| (it[0] - left).abs() < 1.0))
            );
        }),
        drawn("filled_contours_are_equal_bands", from_above("FilledContours"), |drawing| {
            let mut facets = drawing.all("polygon");
            // The boxes behind the labels.
            facets.retain(|facet| facet.color() != "rgb(255,255,255)");
            let width = |color: &str| {
                let band = bounds(
                    &drawing
                        .colored("polygon", color)
                        .iter()
                        .flat_map(|it| it.points.clone())
                        .collect::<Vec<_>>(),
                );
                band[2] - band[0]
            };
            let widths: Vec<_> = facets.iter().map(|facet| width(&facet.color())).collect();
            assert_eq!(colors(&facets), 10);
            assert!(widths.iter().all(|it| *it > 10.0 && (it - widths[0]).abs() < 0.5), "{widths:?}");
        }),
        drawn(
            "legend_below_a_3d_plot",
            solid(json!({
                "legend": { "position": "Below" },
                "x_axis": { "label": "across" },
                "series": [{ "Path": with(marked, json!({ "title": "entry" })) }],
            })),
            |drawing| {
                let [label, entry] = ["across", "entry"].map(|text| drawing.text(text).at()[1]);
                assert!(label + 13.0 < entry && entry < 540.0, "{label} {entry}");
            },
        ),
        drawn(
            "view_scale",
            json!({ "layout": { "columns": 2 }, "panels": [scaled(0.5), scaled(1.0)] }),
            |drawing| {
                let mesh: Vec<_> =
                    drawing.colored("path", CYCLE[0]).iter().flat_map(|it| it.points.clone()).collect();
                let (small, large): (Vec<_>, Vec<_>) = mesh.into_iter().partition(|point| point[0] < 480.0);
                let [small, large] = [small, large].map(|points| bounds(&points)).map(|it| it[3] - it[1]);
                assert!((small / large - 0.5).abs() < 0.02, "{small} {large}");
            },
        ),
    ]
}
