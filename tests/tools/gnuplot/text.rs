//! Text comes out as it was written, wherever it appears.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::drawing::Drawing;
use super::{curve, drawn, flat};
use crate::support::picture::Picture;
use crate::support::tools::Case;

const AWKWARD: [&str; 10] = [
    "`echo ran`",
    r#"say "hi"; it's # 1"#,
    r#"C:\new\101\U+221E\"#,
    "100% %d %s %n",
    "@macro $data1 $1",
    "-x_1^{2} ~a&{b}",
    "<b>&amp; &#x41; ]]>",
    "µm Ωμέγα 日本語",
    "END",
    "NaN",
];

/// How many places `everywhere` puts its text in.
const PLACES: usize = 13;

fn everywhere(text: &str) -> Value {
    let axis = json!({ "label": text });
    let flat = json!({
        "title": text, "x_axis": axis, "y_axis": axis, "y2_axis": axis,
        "series": [
            { "Bar": { "series": [{ "title": text, "values": [[text, 1]] }] } },
            { "Label": { "data": [{ "x": 0, "y": 0.5, "text": text }] } },
        ],
        "annotations": [{ "Text": { "text": text } }, { "ReferenceLine": { "value": 0.3, "label": text } }],
    });
    let solid = json!({
        "z_axis": axis,
        "series": [{ "Point": { "title": text, "data": [{}, { "x": 1, "y": 1, "z": 1 }] } }],
        "annotations": [{ "Text": { "text": text } }],
    });
    json!({
        "title": text,
        "layout": { "columns": 2 },
        "panels": [{ "TwoDimensional": flat }, { "ThreeDimensional": solid }],
    })
}

fn count(drawing: &Drawing, text: &str) -> usize {
    drawing.texts().iter().filter(|it| **it == text).count()
}

fn labels(texts: &[impl AsRef<str>]) -> Value {
    let label = |(y, text): (usize, &str)| json!({ "x": 0, "y": y, "text": text });
    flat(json!({
        "series": [
            {
                "Label": {
                    "data": texts.iter().map(AsRef::as_ref).enumerate().map(label).collect::<Value>(),
                },
            },
        ],
    }))
}

pub fn cases() -> Vec<Case> {
    let awkward = |(index, text): (usize, &'static str)| {
        drawn(format!("text_{index}"), everywhere(text), move |drawing| {
            assert_eq!(count(drawing, text), PLACES, "{:?}", drawing.texts());
        })
    };
    let long = "a".repeat(40) + &"é".repeat(30);
    let long_category = flat(json!({ "series": [{ "Bar": { "series": [{ "values": [[long, 1]] }] } }] }));
    let entry = |title| curve(json!([[0, 0], [1, 1]]), json!({ "title": title }));
    let mut cases: Vec<_> = AWKWARD.into_iter().enumerate().map(awkward).collect();
    cases.extend([
        drawn("text_in_lines", everywhere("one\ntwo\r\nthree"), |drawing| {
            assert_eq!(["one", "two", "three"].map(|line| count(drawing, line)), [PLACES; 3]);
        }),
        drawn(
            "legend_makes_room_for_lines",
            flat(json!({ "series": [entry("a\nb"), entry("c\nd")] })),
            |drawing| {
                assert!(
                    ["a", "b", "c", "d"].map(|it| drawing.text(it).at()[1]).is_sorted_by(|a, b| b - a > 13.0)
                );
            },
        ),
        drawn("long_category_is_whole", long_category, move |drawing| assert_eq!(count(drawing, &long), 1)),
        Case::ok("text_in_a_pdf", "render_pdf", json!([labels(&AWKWARD), {}]), |bench, pdf| {
            let read = bench.ok("poppler.plain_text", json!([pdf]));
            AWKWARD
                .iter()
                .for_each(|text| assert!(read.as_str().unwrap().contains(text), "{text} is not in {read}"));
        }),
        Case::ok(
            "fonts_cover_many_scripts",
            "render_pdf",
            json!([labels(&["日", "한", "ह", "ไ", "ع", "א", "😀"]), {}]),
            |bench, pdf| {
                // A letter with no glyph is drawn as a box that holds its code in digits.
                let read = bench.ok("poppler.plain_text", json!([pdf]));
                "日한हไعא😀"
                    .chars()
                    .for_each(|it| assert!(read.as_str().unwrap().contains(it), "{it} is not in {read}"));
            },
        ),
        Case::ok("a_font_is_taken_by_name", "render_png", in_font("Liberation Serif"), |bench, serif| {
            let pixels = |image| Picture::of_png(&bench.bytes(&image)).pixels;
            assert!(pixels(serif) != pixels(bench.ok("render_png", in_font("DejaVu Sans"))));
        }),
        random_text(),
    ]);
    cases
}

fn in_font(family: &str) -> Value {
    let mut figure = labels(&["text"]);
    figure["theme"] = json!({ "font": { "family": family } });
    json!([figure, { "width_px": 200, "height_px": 120 }])
}

/// In rows of data and in commands, which gnuplot reads with different code.
fn random_text() -> Case {
    let strings = proptest::collection::vec(r#"[a]([ -~]|[\\"'`0-7\t]|&#x|\]\]>|[é日]){1,12}"#, 300);
    let texts = strings.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let mut figure = labels(&texts);
    figure["panels"][0]["TwoDimensional"]["annotations"] =
        texts.iter().map(|text| json!({ "Text": { "text": text } })).collect();
    drawn("random_text", figure, move |drawing| {
        let written: Vec<_> = drawing.texts().into_iter().filter(|text| text.starts_with('a')).collect();
        assert_eq!(written, [&texts[..], &texts].concat());
    })
}
