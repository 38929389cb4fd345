//! Axes, grids, legends and annotations of 2-D panels.

use serde_json::{Value, json};

use super::drawing::{CYCLE, Drawing, FOREGROUND, GRID, RED};
use super::{curve, diagonal, drawn, flat, spanning, ten_by_ten, with};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [numbers(), times(), bindings(), grids(), legends(), annotations()].into_iter().flatten().collect()
}

fn numbers() -> Vec<Case> {
    let x_axis = |name: &str, axis: Value, [from, to]: [f64; 2], ticks: &'static str| {
        let plot = json!({ "x_axis": axis, "series": [curve(json!([[from, 0], [to, 1]]), json!({}))] });
        drawn(format!("axis_{name}"), flat(plot), move |drawing| {
            assert_eq!(drawing.beside(3).join(" "), ticks)
        })
    };
    let usual = json!({ "range": "Auto", "scale": "Linear", "tick_format": "Automatic" });
    let backwards = with(spanning(0.0, 5.0), json!({ "reversed": true }));
    vec![
        x_axis("automatic", usual, [0.2, 4.9], "0 0.5 1 1.5 2 2.5 3 3.5 4 4.5 5"),
        x_axis("reversed", json!({ "reversed": true }), [0.0, 5.0], "5 4 3 2 1 0"),
        x_axis("fixed_and_reversed", backwards, [1.0, 2.0], "5 4 3 2 1 0"),
        x_axis("log", json!({ "scale": { "Log": 2 } }), [1.0, 16.0], "1 2 4 8 16"),
        x_axis(
            "formatted",
            json!({ "tick_format": { "Numeric": "%.1f%%" } }),
            [0.0, 5.0],
            "0.0% 1.0% 2.0% 3.0% 4.0% 5.0%",
        ),
        x_axis(
            "of_close_numbers",
            json!({}),
            [1000000.0, 1000005.0],
            "1000000 1000001 1000002 1000003 1000004 1000005",
        ),
        drawn("aspect_ratio", flat(json!({ "aspect_ratio": 2, "series": [diagonal()] })), |drawing| {
            let [left, top, right, bottom] = drawing.borders()[0];
            assert!(((bottom - top) / (right - left) - 2.0).abs() < 0.01);
        }),
    ]
}

fn times() -> Vec<Case> {
    const START: &str = "2031-03-04T00:00:00Z";
    let until = |name: &str, end: &str, tick: &'static str| {
        let plot = json!({ "series": [{ "Curve": { "data": { "Time": [[START, 0], [end, 1]] } } }] });
        drawn(format!("time_in_{name}"), flat(plot), move |drawing| {
            let ticks = drawing.beside(3);
            assert!(ticks.contains(&tick) && ticks.len() >= 4, "{ticks:?}");
        })
    };
    let day = |day: u8| format!("2031-03-{day:02}T00:00:00Z");
    let axis = json!({
        "range": { "Time": { "minimum": day(1), "maximum": day(11) } },
        "tick_format": { "Time": "%d %b" },
    });
    let data = json!({ "TimeSegments": [[[day(2), 1], [day(3), 2]], [[day(6), 3], [day(9), 4]]] });
    vec![
        until("fractions", "2031-03-04T00:00:00.5Z", "00:00:00.300"),
        until("seconds", "2031-03-04T00:01:00Z", "00:00:30"),
        until("hours", "2031-03-05T00:00:00Z", "12:00"),
        until("days", "2031-03-10T00:00:00Z", "2031-03-07"),
        until("months", "2031-11-04T00:00:00Z", "2031-07"),
        until("years", "2071-03-04T00:00:00Z", "2050"),
        drawn(
            "time_range_and_format",
            ten_by_ten(json!({ "x_axis": axis, "series": [{ "Curve": { "data": data } }] })),
            |drawing| {
                assert_eq!(drawing.lines(CYCLE[0]), [[[1., 1.], [2., 2.]], [[5., 3.], [8., 4.]]]);
                assert_eq!(drawing.on_plot(drawing.text("05 Mar").at())[0], 4.0);
            },
        ),
    ]
}

fn bindings() -> Vec<Case> {
    let dot = |axes| {
        curve(json!([[4, 8]]), json!({ "axes": axes, "mode": "Points", "points": { "color": "red" } }))
    };
    let labelled = |label, maximum| with(spanning(0.0, maximum), json!({ "label": label }));
    let all = json!({
        "x2_axis": labelled("top", 20.0),
        "y2_axis": labelled("right", 40.0),
        "series": Value::from(["Primary", "SecondaryX", "SecondaryY", "Secondary"].map(dot)),
    });
    let on_y2 =
        json!({ "y2_axis": {}, "series": [curve(json!([[0, 0], [1, 5]]), json!({ "axes": "SecondaryY" }))] });
    vec![
        drawn("secondary_axes", ten_by_ten(all), |drawing| {
            assert_eq!(drawing.marks(RED), [[4., 8.], [2., 8.], [4., 2.], [2., 2.]]);
            assert!(["top", "20"].iter().all(|text| drawing.beside(1).contains(text)));
            assert!(["right", "40"].iter().all(|text| drawing.beside(2).contains(text)));
        }),
        drawn("an_unused_axis_has_no_ticks", flat(on_y2), |drawing| {
            assert_eq!((drawing.beside(0), drawing.beside(2).join(" ")), (vec![], "0 1 2 3 4 5".into()));
        }),
    ]
}

fn grids() -> Vec<Case> {
    let case = |name: &str, grid: Value, counts: [usize; 2]| {
        drawn(
            format!("grid_{name}"),
            ten_by_ten(json!({ "grid": grid, "series": [diagonal()] })),
            move |drawing| {
                let inner = |line: &&Vec<[f64; 2]>, axis: usize| {
                    line[0][axis] == line[1][axis] && line[0][axis] % 10.0 != 0.0
                };
                let lines = drawing.lines(GRID);
                assert_eq!([0, 1].map(|axis| lines.iter().filter(|line| inner(line, axis)).count()), counts);
            },
        )
    };
    vec![
        case("both", json!({}), [4, 4]),
        case("minor_on_y", json!({ "x": false, "minor": true }), [0, 9]),
        case("none", json!({ "x": false, "y": false, "minor": true }), [0, 0]),
    ]
}

fn legends() -> Vec<Case> {
    fn legend(name: &str, legend: Value, check: impl FnOnce(&Drawing) + Send + 'static) -> Case {
        let titled = |title| curve(json!([[0, 5], [1, 5]]), json!({ "title": title }));
        let plot = json!({ "legend": legend, "series": [titled("one"), titled("two"), diagonal()] });
        drawn(format!("legend_{name}"), ten_by_ten(plot), check)
    }
    // Each is the half of the plot that holds it: -1 is before the plot, and 2 after.
    let places = [
        ("TopLeft", [0., 1.]),
        ("TopRight", [1., 1.]),
        ("BottomLeft", [0., 0.]),
        ("BottomRight", [1., 0.]),
        ("OutsideRight", [2., 1.]),
        ("Below", [0., -1.]),
    ];
    let placed = |(position, halves): (&str, [f64; 2])| {
        legend(position, json!({ "position": position }), move |drawing| {
            let [one, two] = ["one", "two"].map(|text| drawing.text(text).at());
            assert_eq!(drawing.on_plot(one).map(|it| (it / 5.0).floor()), halves);
            assert!(one[0] == two[0] && one[1] < two[1]);
            assert_eq!(CYCLE.map(|color| drawing.lines(color).len()), [2, 2, 1]);
        })
    };
    let mut cases: Vec<_> = places.map(placed).into();
    cases.push(legend("hidden", json!({ "visible": false }), |drawing| {
        assert!(!drawing.texts().contains(&"one"))
    }));
    cases.push(legend(
        "horizontal_and_reversed",
        json!({ "horizontal": true, "reversed": true }),
        |drawing| {
            let [one, two] = ["one", "two"].map(|text| drawing.text(text).at());
            assert!(one[1] == two[1] && one[0] < two[0]);
            assert!(drawing.colored("path", CYCLE[0]).iter().all(|line| line.at()[0] < one[0]));
        },
    ));
    cases
}

fn annotations() -> Vec<Case> {
    let reference = |orientation, value, label| {
        json!({
            "ReferenceLine": {
                "orientation": orientation,
                "value": value,
                "label": label,
                "line": { "color": "red" },
            },
        })
    };
    let all = json!([
        { "Text": { "position": { "Data": [2, 8] }, "text": "note" } },
        { "Arrow": { "from": { "Panel": [0.1, 0.2] }, "to": { "Data": [6, 3] }, "head": "None" } },
        reference("Horizontal", 4, "level"),
        reference("Vertical", 7, "moment"),
        reference("Horizontal", 11, "beyond"),
    ]);
    let far = json!({
        "y_axis": { "reversed": true },
        "series": [diagonal()],
        "annotations": [reference("Horizontal", 20, "far")],
    });
    vec![
        drawn("annotations", ten_by_ten(json!({ "series": [diagonal()], "annotations": all })), |drawing| {
            assert_eq!(drawing.on_plot(drawing.text("note").at()).map(f64::round), [2., 8.]);
            assert!(drawing.lines(FOREGROUND).contains(&vec![[1., 2.], [6., 3.]]));
            assert_eq!(drawing.lines(RED), [[[0., 4.], [10., 4.]], [[7., 10.], [7., 0.]]]);
            let [level, moment] = ["level", "moment"].map(|text| drawing.text(text));
            assert_eq!(
                [level, moment].map(|it| drawing.on_plot(it.at()).map(f64::round)),
                [[0., 4.], [7., 10.]]
            );
            assert!(moment.is_turned() && !drawing.texts().contains(&"beyond"));
        }),
        drawn("an_automatic_range_shows_annotations", flat(far), |drawing| {
            assert_eq!(drawing.lines(RED), [[[0., 0.], [10., 0.]]]);
            assert_eq!(drawing.lines(CYCLE[0]), [[[0., 9.5], [10., 5.5]]]);
        }),
    ]
}
