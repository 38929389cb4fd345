//! Whole figures: the three formats, the layout, the theme, and the fitting of text to its room.

use serde_json::{Value, json};

use super::drawing::{BLUE, CYCLE, Drawing, RED};
use super::space::ramp;
use super::{curve, diagonal, drawn, flat, with};
use crate::support::picture::{self, Picture, WHITE};
use crate::support::tools::{Bench, Case};

pub fn cases() -> Vec<Case> {
    [formats(), layouts(), fitting(), shorthands()].into_iter().flatten().collect()
}

fn formats() -> Vec<Case> {
    let block =
        json!({ "Bar": { "series": [{ "values": [["a", 1]], "fill": { "color": "red", "opacity": 1 } }] } });
    let figure = flat(json!({ "title": "Heading", "series": [block] }));
    let png =
        |transparent| json!([figure, { "width_px": 300, "height_px": 200, "transparent": transparent }]);
    let theme = json!({
        "background_color": "black", "foreground_color": "red", "grid_color": "blue",
        "font": { "family": "Liberation Mono", "size_points": 15 },
    });
    let (a4, same) = (json!([figure, { "width_inches": 8.27, "height_inches": 11.69 }]), json!([figure, {}]));
    vec![
        Case::ok("png", "render_png", png(false), |bench, image| {
            let picture = Picture::of_png(&bench.bytes(&image));
            assert_eq!(
                (picture.width, picture.height, picture.at(0, 0), picture.at(165, 120)),
                (300, 200, WHITE, picture::RED)
            );
        }),
        Case::ok("png_transparent", "render_png", png(true), |bench, image| {
            let picture = Picture::of_png(&bench.bytes(&image));
            assert_eq!((picture.at(0, 0)[3], picture.at(165, 120)), (0, picture::RED));
        }),
        Case::ok(
            "svg_size",
            "render_svg",
            json!([figure, { "width_px": 300, "height_px": 200 }]),
            |bench, image| {
                assert!(bench.text(&image).contains(r#"width="300" height="200""#));
            },
        ),
        Case::ok("pdf", "render_pdf", a4, |bench, pdf| {
            let page = &bench.ok("poppler.page_images", json!([pdf, { "resolution": 72 }]))[0];
            let picture = Picture::of_png(&bench.bytes(page));
            assert_eq!((picture.width, picture.height, picture.at(310, 500)), (595, 842, picture::RED));
            assert!(bench.ok("poppler.plain_text", json!([pdf])).as_str().unwrap().contains("Heading"));
        }),
        Case::ok("pdf_has_no_date_of_its_own", "render_pdf", same.clone(), move |bench, pdf| {
            assert!(bench.ok("poppler.pdfinfo", json!([pdf, {}])).to_string().contains("2000"));
            assert_eq!(Bench::new("gnuplot", |_, _| vec![]).ok("render_pdf", same), pdf);
        }),
        drawn(
            "theme",
            with(flat(json!({ "series": [diagonal()] })), json!({ "theme": theme, "title": "T" })),
            |drawing| {
                assert_eq!(drawing.all("rect")[0].color(), "#000000");
                assert!(
                    drawing
                        .all("text")
                        .iter()
                        .all(|it| it.color() == RED && it.get("font-family") == "Liberation Mono")
                );
                assert_eq!(drawing.text("5").get("font-size"), "20.00");
                assert!([RED, BLUE].iter().all(|color| !drawing.colored("path", color).is_empty()));
            },
        ),
        Case::ok("version", "version", json!([]), |_, info| {
            assert!(info["version"].as_str().unwrap().starts_with("6.0 patchlevel "), "{info}");
        }),
    ]
}

fn layouts() -> Vec<Case> {
    let panel = |title| json!({ "TwoDimensional": { "title": title, "series": [diagonal()] } });
    let order = |(order, cells): (&str, [[f64; 2]; 3])| {
        let layout = json!({ "columns": 2, "rows": 3, "fill_order": order });
        let figure = json!({ "layout": layout, "panels": [panel("a"), panel("b"), null, panel("d")] });
        drawn(format!("layout_{order}"), figure, move |drawing| {
            let cell = |title| drawing.text(title).at();
            assert_eq!(
                ["a", "b", "d"].map(cell).map(|[x, y]| [(x / 480.0).floor(), (y / 180.0).floor()]),
                cells
            );
        })
    };
    let orders =
        [("RowsFirst", [[0., 0.], [1., 0.], [1., 1.]]), ("ColumnsFirst", [[0., 0.], [0., 1.], [1., 0.]])];
    let spaced = json!({ "columns": 2, "horizontal_spacing": 0.4, "vertical_spacing": 0.2 });
    let busy = json!({ "TwoDimensional": {
        "title": "first", "series": [curve(json!([[1, 1], [9, 9]]), json!({ "title": "entry" }))],
        "x_axis": {
            "label": "across",
            "scale": { "Log": 10 },
        }, "y2_axis": { "label": "right" }, "aspect_ratio": 1,
        "annotations": [{ "Text": { "text": "note" } }],
    } });
    let mut cases: Vec<_> = orders.map(order).into();
    cases.push(drawn(
        "layout_spacing",
        json!({ "layout": spaced, "panels": vec![panel("a"); 3] }),
        |drawing| {
            let [first, right, below] = drawing.borders()[..] else { panic!("{:?}", drawing.borders()) };
            let pitch = [(right[0] - first[0]) / 960.0, (below[1] - first[1]) / 540.0];
            assert_eq!(pitch.map(|it| (it * 10.0).round()), [7., 6.]);
        },
    ));
    let plain = json!({ "TwoDimensional": { "series": [diagonal()] } });
    cases.push(drawn(
        "nothing_carries_over",
        json!({ "title": "all", "panels": [null, busy, plain] }),
        |drawing| {
            for text in ["all", "first", "entry", "across", "right", "note"] {
                assert_eq!(drawing.texts().iter().filter(|it| **it == text).count(), 1, "{text}");
            }
            let [left, _, right, _] = drawing.borders()[1];
            assert!(right - left > 800.0 && drawing.texts().contains(&"8"));
        },
    ));
    cases
}

/// Every label is there, and the picture's outermost pixels are blank, so that nothing ran off it.
fn fits(name: &str, panel: Value) -> Case {
    let figure = json!({
        "title": "A heading that is much too long for one line of so small a picture",
        "panels": [panel],
    });
    let arguments = json!([figure, { "width_px": 520, "height_px": 420 }]);
    Case::ok(format!("fits_{name}"), "render_png", arguments.clone(), move |bench, image| {
        let picture = Picture::of_png(&bench.bytes(&image));
        let across = (0..520).flat_map(|x| [(x, 0), (x, 419)]);
        let inked = across
            .chain((0..420).flat_map(|y| [(0, y), (519, y)]))
            .find(|(x, y)| picture.at(*x, *y) != WHITE);
        assert_eq!(inked, None);
        let svg = bench.ok("render_svg", json!([arguments[0], { "width_px": 520, "height_px": 420 }]));
        let drawing = Drawing::read(&bench.text(&svg));
        assert!(drawing.texts().contains(&"label"));
        for text in drawing.all("text") {
            assert!((0.0..520.0).contains(&text.at()[0]) && (0.0..420.0).contains(&text.at()[1]), "{text:?}");
        }
    })
}

fn fitting() -> Vec<Case> {
    let axis = json!({ "label": "label\nin two lines" });
    let labelled = json!({
        "title": "two\nlines",
        "x_axis": axis,
        "y_axis": axis,
        "color_axis": axis,
        "show_colorbox": true,
    });
    let fitted = |name, more| fits(name, json!({ "TwoDimensional": with(labelled.clone(), more) }));
    let heat = json!({
        "Heatmap": {
            "grid": { "x": [1e7, 2e7], "y": [-1e6, 0], "values": [[-1e6, 1], [2, 3]] },
            "axes": "SecondaryY",
        },
    });
    let times = json!({
        "Curve": { "data": { "Time": [["2031-01-01T00:00:00Z", 0], ["2031-01-01T00:00:00.4Z", 5]] } },
    });
    let bars = |count, name| {
        json!([
            { "Bar": { "series": [{ "values": (0..count).map(|it| json!([
                format!("{name}{it}"),
                1,
            ])).collect::<Value>() }] } },
        ])
    };
    let tall = json!({ "Point": { "data": [{ "x": -1e5, "y": -1e5 }, { "x": 1e5, "y": 1e5, "z": 4e6 }] } });
    let solid =
        with(labelled.clone(), json!({ "z_axis": { "label": "label" }, "series": [ramp("Colored"), tall] }));
    let small = json!({
        "layout": { "columns": 4 },
        "panels": vec![&flat(json!({ "series": [diagonal()] }))["panels"][0]; 12],
    });
    vec![
        fitted("a_colorbox", json!({ "y2_axis": axis, "series": [heat] })),
        fitted("times", json!({ "y_axis": {}, "series": [times] })),
        fitted("categories", json!({ "series": bars(12, "sample-") })),
        fits("a_3d_plot", json!({ "ThreeDimensional": solid })),
        drawn("categories_wrap", flat(json!({ "series": bars(10, "northern region ") })), |drawing| {
            assert!(!drawing.text("northern").is_turned() && drawing.text("region 3").at()[1] < 540.0);
        }),
        drawn("categories_turn_and_thin_out", flat(json!({ "series": bars(200, "sample-") })), |drawing| {
            let labels: Vec<_> = drawing.all("text").into_iter().filter(|it| it.is_turned()).collect();
            assert!(labels.len() > 30 && labels.windows(2).all(|it| it[1].at()[0] - it[0].at()[0] > 13.0));
        }),
        drawn("small_panels_have_few_ticks", small, |drawing| {
            let ticks = drawing.all("text");
            let is_apart =
                |a: [f64; 2], b: [f64; 2]| (a[0] - b[0]).abs() > 15.0 || (a[1] - b[1]).abs() > 15.0;
            assert!(ticks.len() >= 12 * 4 && ticks.windows(2).all(|it| is_apart(it[0].at(), it[1].at())));
        }),
    ]
}

fn shorthands() -> Vec<Case> {
    let shorthand = |function, data: Value, tag, count: usize| {
        Case::new(function, function, json!(["entry", data]), move |bench, series| {
            let image = bench.ok("render_svg", json!([flat(json!({ "series": [series] })), {}]));
            let drawing = Drawing::read(&bench.text(&image));
            assert!(drawing.texts().contains(&"entry"));
            assert_eq!(drawing.colored(tag, CYCLE[0]).len(), count + 1, "with the legend's sample");
        })
    };
    vec![
        shorthand("line_series", json!([[0, 1], [1, 3], [2, 2]]), "path", 1),
        shorthand("scatter_series", json!([[0, 1], [1, 3], [2, 2]]), "use", 3),
        shorthand("bar_series", json!([["a", 1], ["b", 3]]), "polygon", 2),
        Case::new(
            "xy_figure_keeps_its_legend_off_the_data",
            "xy_figure",
            json!(["", "", "", [{"Curve": {"data": {"Numeric": [[0, 0], [1, 1]]}, "title": "rising"}}]]),
            |bench, figure| {
                let drawing = Drawing::read(&bench.text(&bench.ok("render_svg", json!([figure, {}]))));
                assert!(drawing.text("rising").at()[0] > drawing.borders()[0][2]);
            },
        ),
        Case::new("xy_figure", "xy_figure", json!(["", "across", "up", [diagonal()]]), |bench, figure| {
            let drawing = Drawing::read(&bench.text(&bench.ok("render_svg", json!([figure, {}]))));
            assert!(
                drawing.beside(3).contains(&"across")
                    && drawing.beside(0).contains(&"up")
                    && drawing.beside(1).is_empty()
            );
        }),
    ]
}
