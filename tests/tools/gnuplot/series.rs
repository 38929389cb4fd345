//! Each kind of 2-D series, with its styles.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::drawing::{BLUE, CYCLE, Drawing, Point, RED};
use super::{curve, drawn, flat, spanning, ten_by_ten, with};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [curves(), styles(), errors(), bands(), bars(), histograms(), heatmaps(), marks()]
        .into_iter()
        .flatten()
        .collect()
}

fn series(name: impl Into<String>, series: Value, check: impl FnOnce(&Drawing) + Send + 'static) -> Case {
    drawn(name, ten_by_ten(json!({ "series": series })), check)
}

fn curves() -> Vec<Case> {
    let straight = vec![vec![[2., 2.], [4., 6.]], vec![[6., 4.], [8., 8.]]];
    let modes: [(&str, Vec<Vec<Point>>, usize); 7] = [
        ("Lines", straight.clone(), 0),
        ("Points", vec![], 4),
        ("LinesPoints", straight, 4),
        ("StepsBefore", vec![vec![[2., 2.], [2., 6.], [4., 6.]], vec![[6., 4.], [6., 8.], [8., 8.]]], 0),
        ("StepsAfter", vec![vec![[2., 2.], [4., 2.], [4., 6.]], vec![[6., 4.], [8., 4.], [8., 8.]]], 0),
        (
            "StepsCentered",
            vec![
                vec![[1., 0.], [1., 2.], [3., 2.], [3., 6.], [5., 6.], [5., 0.]],
                vec![[5., 0.], [5., 4.], [7., 4.], [7., 8.], [9., 8.], [9., 0.]],
            ],
            0,
        ),
        ("Impulses", [[2., 2.], [4., 6.], [6., 4.], [8., 8.]].map(|[x, y]| vec![[x, 0.], [x, y]]).into(), 0),
    ];
    let data = json!({ "NumericSegments": [[[2, 2], [4, 6]], [[6, 4], [8, 8]]] });
    let case = |(mode, lines, marks): (&str, Vec<Vec<Point>>, usize)| {
        series(
            format!("curve_{mode}"),
            json!([{ "Curve": { "data": data, "mode": mode } }]),
            move |drawing| {
                let strokes = |lines: &[Vec<Point>]| -> Vec<_> {
                    lines.iter().flat_map(|it| it.windows(2)).map(<[_]>::to_vec).collect()
                };
                assert_eq!(strokes(&drawing.lines(CYCLE[0])), strokes(&lines));
                assert_eq!(drawing.marks(CYCLE[0]).len(), marks);
            },
        )
    };
    let zigzag: Value = (0..=2500).map(|step| json!([f64::from(step) / 250.0, 2 + step % 2])).collect();
    let long = series("long_line_has_no_gap", json!([curve(zigzag, json!({}))]), |drawing| {
        let strokes = drawing.colored("path", CYCLE[0]);
        let steps = strokes.iter().flat_map(|it| it.points.windows(2)).map(|step| format!("{step:?}"));
        assert_eq!(steps.collect::<BTreeSet<_>>().len(), 2500);
    });
    modes.map(case).into_iter().chain([long]).collect()
}

fn styles() -> Vec<Case> {
    let shapes = "Plus Cross Star Square FilledSquare Circle FilledCircle Triangle FilledTriangle Diamond FilledDiamond";
    let marked = |shape| {
        curve(
            json!([[5, 5]]),
            json!({ "mode": "Points", "points": { "shape": shape, "color": "red", "size": 2 } }),
        )
    };
    let dashed = |dash| {
        curve(json!([[1, 1], [9, 9]]), json!({ "line": { "dash": dash, "color": "#FF0000", "width": 3 } }))
    };
    let both = json!({ "mode": "LinesPoints", "line": { "color": "Red" }, "points": { "color": "blue" } });
    let cycled =
        json!({ "series": (1..4).map(|y| curve(json!([[0, y], [5, y]]), json!({}))).collect::<Value>() });
    vec![
        series("point_shapes", shapes.split(' ').map(marked).collect(), |drawing| {
            let marks = drawing.colored("use", RED);
            let numbers: Vec<u8> =
                marks.iter().map(|it| it.get("href")["#gpPt".len()..].parse().unwrap()).collect();
            assert_eq!(numbers, [0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12]);
            assert!(marks.iter().all(|mark| mark.get("transform").contains("scale(7.50)")), "{marks:?}");
        }),
        series("dashes", ["Solid", "Dashed", "Dotted", "DashDot"].map(dashed).into(), |drawing| {
            let lines = drawing.colored("path", RED);
            let dashes: Vec<_> = lines.iter().map(|line| line.get("stroke-dasharray")).collect();
            assert_eq!((dashes[0], dashes.iter().collect::<BTreeSet<_>>().len()), ("", 4));
            assert!(lines.iter().all(|line| line.get("stroke-width") == "3.00"));
        }),
        series("points_take_the_line_s_colour", json!([curve(json!([[1, 2], [3, 4]]), both)]), |drawing| {
            assert_eq!((drawing.marks(RED), drawing.marks(BLUE)), (vec![[1., 2.], [3., 4.]], vec![]));
        }),
        drawn(
            "colours_cycle",
            with(ten_by_ten(cycled), json!({ "theme": { "color_cycle": ["red", "blue"] } })),
            |drawing| {
                let heights = |color| drawing.lines(color).iter().map(|line| line[0][1]).collect::<Vec<_>>();
                assert_eq!((heights(RED), heights(BLUE)), (vec![1., 3.], vec![2.]));
            },
        ),
    ]
}

fn errors() -> Vec<Case> {
    let (across, up) = (json!({ "Symmetric": 1 }), json!({ "Absolute": { "minimum": 1, "maximum": 8 } }));
    let sorts = [("x", true, false, false), ("y", false, true, true), ("xy", true, true, false)];
    let case = |(name, has_x, has_y, connected): (&str, bool, bool, bool)| {
        let point = |x| {
            json!({
                "x": x,
                "y": 5,
                "x_error": has_x.then_some(&across),
                "y_error": has_y.then_some(&up),
            })
        };
        let bars = json!([{ "Error": { "data": [point(2), point(7)], "connected": connected } }]);
        series(format!("error_bars_{name}"), bars, move |drawing| {
            let lines = drawing.lines(CYCLE[0]);
            let has = |from: Point, to: Point| {
                lines.iter().flat_map(|it| it.windows(2)).any(|it| it == [from, to] || it == [to, from])
            };
            let found = [has([6., 5.], [8., 5.]), has([7., 1.], [7., 8.]), has([2., 5.], [7., 5.])];
            assert_eq!(found, [has_x, has_y, connected], "{lines:?}");
            assert_eq!(drawing.marks(CYCLE[0]), [[2., 5.], [7., 5.]]);
        })
    };
    sorts.map(case).into()
}

fn bands() -> Vec<Case> {
    let stretch = |x| json!([{ "x": x, "lower": 2, "upper": 3 }, { "x": x + 2, "lower": 1, "upper": 6 }]);
    let patterned =
        json!({ "data": { "Points": stretch(1) }, "fill": { "mode": { "Pattern": 2 }, "border": true } });
    let parted = json!({
        "data": { "Segments": [stretch(1), stretch(6)] },
        "fill": { "mode": "Solid", "opacity": 0.5 },
    });
    vec![
        series("band_in_segments", json!([{ "Band": parted }]), |drawing| {
            assert_eq!(drawing.areas(CYCLE[0]), [[1., 1., 3., 6.], [6., 1., 8., 6.]]);
            assert_eq!(drawing.colored("polygon", CYCLE[0])[0].get("fill-opacity"), "0.500000");
            assert!(drawing.lines(CYCLE[0]).is_empty());
        }),
        series("band_with_pattern_and_border", json!([{ "Band": patterned }]), |drawing| {
            assert_eq!(drawing.areas("url(#gpPat1)"), [[1., 1., 3., 6.]]);
            assert_eq!(drawing.lines(CYCLE[0]), [[[1., 2.], [3., 1.], [3., 6.], [1., 3.], [1., 2.]]]);
        }),
    ]
}

fn bars() -> Vec<Case> {
    let two = json!([{ "values": [["a", 2], ["b", -3]] }, { "values": [["a", 1], ["b", 4]] }]);
    let chart = |more| json!({ "Bar": with(json!({ "series": two }), more) });
    let plot = |series| flat(json!({ "y_axis": spanning(-5.0, 5.0), "series": series }));
    let named = json!({ "Curve": { "data": { "Categorical": [["b", 1], ["a", 4]] } } });
    let numbered = curve(json!([[0, 0], [1, 2]]), json!({ "line": { "color": "red" } }));
    let decades = json!([{ "Bar": { "series": [{ "values": [["a", 1], ["b", 100]] }] } }]);
    vec![
        drawn(
            "bars_clustered",
            plot(json!([chart(json!({ "arrangement": "Clustered", "gap": 0.5 }))])),
            |drawing| {
                assert_eq!(drawing.areas(CYCLE[0]), [[0.5, 5., 2.5, 7.], [5.5, 2., 7.5, 5.]]);
                assert_eq!(drawing.areas(CYCLE[1]), [[2.5, 5., 4.5, 6.], [7.5, 5., 9.5, 9.]]);
                assert_eq!(drawing.beside(3), ["a", "b"]);
            },
        ),
        drawn("bars_stacked", plot(json!([chart(json!({ "arrangement": "Stacked" }))])), |drawing| {
            assert_eq!(drawing.areas(CYCLE[0]), [[0.75, 5., 4.25, 7.], [5.75, 2., 9.25, 5.]]);
            assert_eq!(drawing.areas(CYCLE[1]), [[0.75, 7., 4.25, 8.], [5.75, 5., 9.25, 9.]]);
        }),
        drawn("bars_with_lines", plot(json!([named, chart(json!({})), numbered])), |drawing| {
            assert_eq!(drawing.lines(CYCLE[2]), [[[7.5, 6.], [2.5, 9.]]]);
            assert_eq!(drawing.lines(RED), [[[2.5, 5.], [7.5, 7.]]]);
            assert_eq!((drawing.areas(CYCLE[0]).len(), drawing.beside(3)), (2, vec!["a", "b"]));
        }),
        drawn("categories_without_bars", plot(json!([named])), |drawing| {
            assert_eq!(drawing.beside(3), ["b", "a"])
        }),
        drawn(
            "bars_on_a_reversed_axis",
            flat(json!({ "y_axis": { "reversed": true }, "series": [chart(json!({}))] })),
            |drawing| {
                assert_eq!(drawing.beside(0), ["5", "4", "3", "2", "1", "0", "-1", "-2", "-3", "-4"]);
            },
        ),
        drawn(
            "bars_on_a_log_axis",
            flat(json!({ "y_axis": { "scale": { "Log": 10 } }, "series": decades })),
            |drawing| {
                let heights: Vec<_> = drawing.areas(CYCLE[0]).iter().map(|bar| [bar[1], bar[3]]).collect();
                assert_eq!(heights, [[0., 2.5], [0., 7.5]], "{:?}", drawing.beside(0));
            },
        ),
    ]
}

fn histograms() -> Vec<Case> {
    // `top` is the y at the top of the plot, and `heights` are in tenths of it.
    let case = |name: &str, histogram: Value, top: f64, heights: &'static [f64]| {
        let plot = json!({ "y_axis": spanning(0.0, top), "series": [{ "Histogram": histogram }] });
        drawn(format!("histogram_{name}"), flat(plot), move |drawing| {
            assert_eq!(drawing.areas(CYCLE[0]).iter().map(|bar| bar[3]).collect::<Vec<_>>(), heights);
        })
    };
    let range = json!({ "minimum": 0, "maximum": 4 });
    let halves = |normalization| {
        json!({
            "samples": [-1, 0, 2, 3, 4, 9],
            "range": range,
            "bins": { "Count": 2 },
            "normalization": normalization,
        })
    };
    let tenths = json!({ "samples": [0, 0.1, 0.1, 0.2, 0.3, 0.3, 0.3, 0.45], "bins": { "Width": 0.1 } });
    let alike = json!([{ "Histogram": { "samples": [5, 5, 5], "bins": { "Count": 1 } } }]);
    vec![
        case("counts", halves("Counts"), 10.0, &[1., 3.]),
        case("probability", halves("Probability"), 1.0, &[2.5, 7.5]),
        case("density", halves("Density"), 1.0, &[1.25, 3.75]),
        case("with_samples_on_decimal_edges", tenths, 10.0, &[1., 2., 1., 3., 1.]),
        series("histogram_of_equal_samples", alike, |drawing| {
            assert_eq!(drawing.areas(CYCLE[0]), [[4.55, 0., 5.45, 3.]])
        }),
    ]
}

fn heatmaps() -> Vec<Case> {
    let stops = json!([{ "position": 0.2, "color": "red" }, { "position": 0.8, "color": "blue" }]);
    let uneven = json!([
        { "Heatmap": { "grid": { "x": [1, 3, 7], "y": [2, 4], "values": [[0, null, 10], [9, 1, null]] } } },
    ]);
    let plot = |more| ten_by_ten(with(json!({ "series": uneven }), more));
    let (low, high) = ([[0., 1., 2., 3.], [2., 3., 5., 5.]], [[5., 1., 9., 3.], [0., 3., 2., 5.]]);
    let boxed =
        json!({ "show_colorbox": true, "color_axis": with(spanning(0.0, 50.0), json!({ "label": "heat" })) });
    let side: Vec<_> = (0..101).collect();
    let large = json!({ "x": side, "y": side, "values": vec![&side; side.len()] });
    vec![
        drawn("heatmap", plot(json!({ "palette": { "stops": stops } })), move |drawing| {
            assert_eq!((drawing.areas(RED), drawing.areas(BLUE)), (low.into(), high.into()));
            assert_eq!((drawing.all("polygon").len(), drawing.beside(2).len()), (4, 0));
        }),
        drawn(
            "palette_reversed",
            plot(json!({ "palette": { "stops": stops, "reversed": true } })),
            move |drawing| {
                assert_eq!((drawing.areas(BLUE), drawing.areas(RED)), (low.into(), high.into()));
            },
        ),
        drawn("colorbox", plot(boxed), |drawing| {
            assert!(
                ["heat", "50"].iter().all(|text| drawing.beside(2).contains(text)),
                "{:?}",
                drawing.beside(2)
            );
        }),
        drawn(
            "large_heatmap_is_a_bitmap",
            flat(json!({ "series": [{ "Heatmap": { "grid": large } }] })),
            |drawing| {
                assert_eq!((drawing.all("image").len(), drawing.all("polygon").len()), (1, 0));
            },
        ),
    ]
}

fn marks() -> Vec<Case> {
    let arrow = |(head, strokes, areas): (&str, usize, usize)| {
        let vectors = json!([{ "Vector": { "data": [{ "x": 1, "y": 2, "dx": 6, "dy": 4 }], "head": head } }]);
        series(format!("vector_{head}"), vectors, move |drawing| {
            let lines = drawing.lines(CYCLE[0]);
            assert!(lines.concat().contains(&[1., 2.]) && lines.concat().contains(&[7., 6.]), "{lines:?}");
            assert_eq!((lines.len(), drawing.areas(CYCLE[0]).len()), (strokes, areas));
        })
    };
    let label = |alignment| {
        let font = json!({ "family": "Liberation Serif", "size_points": 18 });
        json!({
            "Label": {
                "data": [{ "x": 3, "y": 5, "text": alignment }],
                "alignment": alignment,
                "font": font,
                "color": "red",
            },
        })
    };
    let mut cases: Vec<_> = [("None", 1, 0), ("Open", 2, 0), ("Filled", 2, 1)].map(arrow).into();
    cases.push(series("labels", ["Left", "Center", "Right"].map(label).into(), |drawing| {
        for (text, anchor) in [("Left", "start"), ("Center", "middle"), ("Right", "end")] {
            let label = drawing.text(text);
            assert_eq!(
                ["text-anchor", "font-family", "font-size"].map(|it| label.get(it)),
                [anchor, "Liberation Serif", "24.00"]
            );
            assert_eq!((drawing.on_plot(label.at())[0], &*label.color()), (3.0, RED));
        }
    }));
    cases
}
