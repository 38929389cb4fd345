//! Figures that are refused, each with the place that is wrong.

use serde_json::{Value, json};

use super::space::{ramp, solid};
use super::{curve, diagonal, flat, spanning, with};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    let rows = [series(), panels(), figures()].concat();
    let refused = |(index, (figure, text))| {
        Case::err(format!("refuses_{index}"), "render_svg", json!([figure, {}]), "InvalidFigure", text)
    };
    let sound = flat(json!({ "series": [diagonal()] }));
    let sized = |function, options, text| {
        Case::err(
            format!("refuses_{function}_size"),
            function,
            json!([sound, options]),
            "InvalidFigure",
            text,
        )
    };
    let colored = |color| {
        json!([flat(json!({ "series": [curve(json!([[0, 0]]), json!({ "line": { "color": color } }))] })), {}])
    };
    let mut cases: Vec<_> = rows.into_iter().enumerate().map(refused).collect();
    cases.extend([
        sized("render_png", json!({ "width_px": 32768 }), "width_px must be in the range 1..=32767"),
        sized("render_svg", json!({ "height_px": 0 }), "height_px must be in the range"),
        sized("render_pdf", json!({ "width_inches": 201 }), "width_inches must be in the range"),
        Case::err(
            "an_unknown_colour_fails",
            "render_png",
            colored("\" `echo`"),
            "ProcessFailed",
            "unrecognized color",
        ),
    ]);
    cases
}

type Row = (Value, &'static str);

fn series() -> Vec<Row> {
    let styled = |more| curve(json!([[0, 0]]), more);
    let error = |errors: Value| {
        let points = errors.as_array().unwrap().iter().map(|it| with(json!({ "x": 0, "y": 0 }), it.clone()));
        json!({ "Error": { "data": points.collect::<Value>() } })
    };
    let (one, apart) = (json!({ "Symmetric": 1 }), json!({ "Absolute": { "minimum": 1, "maximum": 2 } }));
    let bar = |fill| json!({ "Bar": { "series": [{ "values": [["a", 1]], "fill": fill }] } });
    let histogram = |more| json!({ "Histogram": with(json!({ "samples": [0, 1] }), more) });
    let heat = |x, values| json!({ "Heatmap": { "grid": { "x": x, "y": [0], "values": values } } });
    let label = |font| json!({ "Label": { "data": [{ "x": 0, "y": 0, "text": "" }], "font": font } });
    let rows = [
        (json!({ "Curve": {} }), "panels[0].series[0].data must not be empty"),
        (json!({ "Curve": { "data": { "NumericSegments": [] } } }), "data must not be empty"),
        (json!({ "Curve": { "data": { "NumericSegments": [[[0, 0]], []] } } }), "an empty segment"),
        (styled(json!({ "title": "bell\u{7}" })), "title holds the control character"),
        (styled(json!({ "axes": "SecondaryY" })), "y2_axis, which is None"),
        (styled(json!({ "line": { "width": 0 } })), "line.width must be"),
        (styled(json!({ "points": { "size": -1 } })), "points.size must be"),
        (styled(json!({ "line": { "color": "#fff" } })), "line.color must be a colour name or"),
        (styled(json!({ "line": { "color": "blueviolet" } })), "which gnuplot does not know"),
        (error(json!([{}])), "must have an x error at every point"),
        (error(json!([{ "x_error": one }, { "y_error": one }])), "must have an x error at every point"),
        (error(json!([{ "y_error": { "Symmetric": -1 } }])), "data.y_error must be"),
        (error(json!([{ "x_error": apart }])), "leaves out 0"),
        (
            json!({ "Band": { "data": { "Points": [{ "x": 0, "lower": 2, "upper": 1 }] } } }),
            "lower (2) above upper (1)",
        ),
        (json!({ "Bar": {} }), "series[0].series must not be empty"),
        (json!({ "Bar": { "series": [{}] } }), "series[0].series[0].values must not be empty"),
        (json!({ "Bar": { "series": [{ "values": [["a", 1]] }], "gap": -1 } }), "gap must be"),
        (
            json!({ "Bar": { "series": [{ "values": [["a", 1]] }, { "values": [["b", 1]] }] } }),
            "must have the categories",
        ),
        (bar(json!({ "opacity": 1.5 })), "fill.opacity must be"),
        (bar(json!({ "mode": { "Pattern": -1 } })), "fill.mode must be"),
        (histogram(json!({ "samples": [] })), "samples must not be empty"),
        (histogram(json!({ "bins": { "Count": 0 } })), "bins must be at least 1"),
        (histogram(json!({ "bins": { "Width": 1e-300 } })), "bins must number at most 1000000"),
        (histogram(json!({ "range": { "minimum": 5, "maximum": 6 } })), "range leaves out every sample"),
        (heat(json!([1, 1]), json!([[0, 0]])), "grid.x must be finite and rise strictly"),
        (heat(json!([1, 2]), json!([[0]])), "grid.values must have 1 rows of 2"),
        (heat(json!([1]), json!([[null]])), "all holes"),
        (
            json!({ "Vector": { "data": [{ "x": 1e308, "y": 0, "dx": 1e308, "dy": 0 }] } }),
            "only finite numbers",
        ),
        (json!({ "Label": {} }), "data must not be empty"),
        (label(json!({ "family": " " })), "font.family must be"),
        (label(json!({ "family": "a\" b=\"c" })), "font.family must be"),
        (label(json!({ "size_points": 513 })), "font.size_points must be"),
    ];
    rows.map(|(series, text)| (flat(json!({ "series": [series] })), text)).into()
}

fn panels() -> Vec<Row> {
    const NOW: &str = "2031-01-01T00:00:00Z";
    let times = json!({ "Curve": { "data": { "Time": [[NOW, 0]] } } });
    let bars = json!({ "Bar": { "series": [{ "values": [["a", 1]] }] } });
    let log = json!({ "scale": { "Log": 10 } });
    let stops =
        |a, b| json!({ "stops": [{ "position": a, "color": "red" }, { "position": b, "color": "blue" }] });
    let rows = [
        (json!({ "series": [] }), "panels[0].series must not be empty"),
        (json!({ "series": [diagonal(), times] }), "series[1].data cannot share its x axis"),
        (json!({ "series": [bars, bars] }), "two bar charts"),
        (json!({ "series": [bars], "x_axis": log }), "shows categories"),
        (json!({ "series": [times], "x_axis": log }), "x_axis.scale cannot be Log"),
        (
            json!({ "series": [times], "x_axis": spanning(0.0, 1.0) }),
            "x_axis.range is Numeric, but the axis shows times",
        ),
        (json!({ "y_axis": { "tick_format": { "Time": "%Y" } } }), "y_axis.tick_format is Time"),
        (json!({ "y_axis": spanning(1.0, 1.0) }), "y_axis.range must have its minimum below"),
        (json!({ "color_axis": { "scale": { "Log": 1 } } }), "color_axis.scale needs a base above 1"),
        (json!({ "aspect_ratio": 0 }), "aspect_ratio must be"),
        (json!({ "palette": stops(0.5, 0.5) }), "palette.stops must be"),
        (json!({ "palette": stops(0.0, 1.5) }), "palette.stops must be"),
        (
            json!({ "annotations": [{ "Text": { "position": { "Panel": [0, 2] } } }] }),
            "annotations[0].position must be",
        ),
        (
            json!({ "y_axis": log, "annotations": [{ "ReferenceLine": {} }] }),
            "value must be above 0 on a log axis",
        ),
    ];
    rows.map(|(plot, text)| (flat(with(json!({ "series": [diagonal()] }), plot)), text)).into()
}

fn figures() -> Vec<Row> {
    let sound = |more| {
        with(json!({ "panels": vec![&flat(json!({ "series": [diagonal()] }))["panels"][0]; 3] }), more)
    };
    let vast = json!({ "x": [0, 1], "y": [0, 1], "values": vec![[-1e308, 1e308]; 2] });
    let thin =
        json!({ "Surface": { "mode": "Colored", "grid": { "x": [0, 1], "y": [0], "values": [[0, 1]] } } });
    vec![
        (json!({ "panels": [null] }), "panels must hold at least one plot"),
        (sound(json!({ "theme": { "color_cycle": [] } })), "theme.color_cycle must not be empty"),
        (sound(json!({ "layout": { "columns": 0 } })), "layout.columns must be at least 1"),
        (sound(json!({ "layout": { "rows": 2 } })), "too few for 3 panels"),
        (sound(json!({ "layout": { "columns": u64::MAX, "rows": 2 } })), "the most is 256"),
        (sound(json!({ "layout": { "horizontal_spacing": 1 } })), "layout.horizontal_spacing must be"),
        (sound(json!({ "layout": { "vertical_spacing": 0.45 } })), "they must be under 0.9"),
        (solid(json!({ "series": [ramp("ContourLines"), ramp("Colored")] })), "mixes ContourLines"),
        (solid(json!({ "series": [thin] })), "grid must be at least 2 by 2"),
        (
            solid(json!({ "series": [{ "Surface": { "mode": "FilledContours", "grid": vast } }] })),
            "too far apart",
        ),
        (solid(json!({ "series": [ramp("Colored")], "view": { "scale": 0 } })), "view.scale must be"),
    ]
}
