//! Fonts, and text that must come out as it was written.

use serde_json::{Value, json};

use super::pixels::*;
use super::{area, at, color, drawn, encoding, read, rendered, size, stored};
use crate::support::tools::Case;

/// Each would be an escape, a file's name or an option, if it were passed as it is.
const AWKWARD: &[&str] = &[
    "100%w %[fx:1+1] %%",
    "@/etc/hostname",
    " @/etc/hostname",
    "-negate",
    r"a\nb\\c\",
    "&lt;&amp; <b>",
    "'a' \"b\" `c` $d",
    "  two spaces",
    "(",
    "a[0] *",
    "é Ω Ж",
];

pub fn cases() -> Vec<Case> {
    [fonts(), as_written(), typeset()].into_iter().flatten().collect()
}

fn width(p: &Pixels) -> usize {
    p.ink()[2] - p.ink()[0]
}

fn fonts() -> Vec<Case> {
    let write = |text: &str| json!({ "Group": [{ "Annotate": [at(4, 30), text] }] });
    let draw = |styles: Value| json!({ "Group": [{ "Draw": [styles, [{ "Text": [at(4, 30), "iiii"] }]] }] });
    let thin = write("iiii");
    rows! { rendered;
        font_settings: "page", thin, {"Setting": {"Font": "@mono_font"}}, "page", thin, {"Setting": {"FontName": "DejaVu Sans"}}, "page", thin,
            {"Setting": {"FontName": "dejavu-sans-mono"}}, "page", thin, {"Setting": {"PointSize": 24}}, "page", thin
            => |[sans, file, named_sans, named_mono, large]| sans == named_sans && file == named_mono && width(file) > 2 * width(sans) && width(large) > 50;
        font_styles: "page", (draw(json!([{"Font": "@mono_font"}]))), "page", (draw(json!([{"FontName": "DejaVu Sans Mono"}]))),
            "page", (draw(json!([{"PointSize": 24}, {"Gravity": "NorthEast"}])))
            => |[file, named, large]| file == named && width(file) > 24 && width(large) > 40 && large.ink()[0] > 55 && large.ink()[1] > 30;
        lines: "page", (write("a\nb")), "page", (write("a\r\nb")), "page", (write("a")) => |[two, windows, one]| two == windows && two.ink()[3] > one.ink()[3] + 9;
        direction: {"Setting": {"Direction": "left-to-right"}}, "page", {"Group": [{"Annotate": [at(60, 30), "abc"]}]} => |[p]| p.ink()[0] == 60;
        // A font that lacked these would draw the same box for each.
        other_scripts: "page", (write("東")), "page", (write("京")), "page", (write("한")), "page", (write("あ")), "page", (write("Ж")), "page", (write("Ω"))
            => |frames| frames.len() == 6 && all_differ(frames) && frames.iter().all(|p| width(p) > 5);
    }
}

fn as_written() -> Vec<Case> {
    // In a font of fixed width, the place of a bar tells how many characters came before it.
    let mut steps = vec![
        json!({ "Setting": { "FontName": "DejaVu Sans Mono" } }),
        json!({ "Setting": { "PointSize": 20 } }),
    ];
    for text in AWKWARD {
        for text in [format!("{text}|"), format!("{}|", "x".repeat(text.chars().count()))] {
            steps.push(json!({ "Read": { "Canvas": [size(300, 30), color("white")] } }));
            steps.push(json!({ "Group": [{ "Annotate": [at(0, 20), text] }] }));
        }
    }
    let texts = || AWKWARD.iter().chain(&["two\nlines\\\r\n", "שלום 東京"]);
    let frame = |text| {
        [
            json!({ "Setting": { "Label": text } }),
            read("red"),
            json!({ "Group": [{ "SetProperty": ["comment", text] }] }),
        ]
    };
    let labelled: Value = texts().flat_map(frame).collect();
    vec![
        rendered("text_is_drawn_as_written", steps.into(), |frames| {
            frames.len() == 2 * AWKWARD.len()
                && frames.chunks(2).all(|pair| pair[0].ink()[2] == pair[1].ink()[2])
        }),
        Case::ok(
            "text_is_stored_as_written",
            "render",
            json!([labelled, encoding("json", json!([]))]),
            move |bench, out| {
                let infos = bench.text(&out["Single"]).parse::<Value>().unwrap();
                for (index, text) in texts().enumerate() {
                    let properties = &infos[index]["image"]["properties"];
                    assert_eq!([&properties["label"], &properties["comment"]], [text; 2]);
                }
            },
        ),
        Case::ok(
            "montage_labels_as_written",
            "montage",
            json!([["@red"], "Automatic", [{ "Label": "@%w\\n" }], encoding("pam", json!([{ "Depth": 8 }]))]),
            |bench, out| assert!((30..50).contains(&width(&Pixels::all(bench, &out)[0]))),
        ),
        drawn(
            "transform",
            "empty_text",
            json!([stored("page"), [{ "Annotate": [at(4, 30), ""] }, { "Crop": area(9, 9, 0, 25) }]]),
            |frames| frames[0].count(WHITE) == 81,
        ),
    ]
}

fn typeset() -> Vec<Case> {
    let set = |name: &str, text: &str, options: Value, holds: fn(&Pixels) -> bool| {
        Case::ok(format!("text_image_{name}"), "text_image", json!([text, options]), move |bench, image| {
            let pixels = Pixels::decode(bench, &image);
            assert!(holds(&pixels), "{pixels:?}");
        })
    };
    let style = json!({ "width": 60, "point_size": 20, "color": color("red"), "background": color("blue") });
    vec![
        set("wraps", "Hamburgefonstiv", style, |p| {
            p.size.0 == 60 && p.size.1 > 50 && p.count(RED) > 50 && p.is(0, 0, BLUE)
        }),
        set("is_centred", "H", json!({ "width": 200, "background": color("white") }), |p| {
            (p.ink()[0] + p.ink()[2]).abs_diff(200) < 4
        }),
        set("has_no_markup", "<b>%w</b>@", json!({}), |p| p.size.0 > 150 && p.alpha(0, 0) == 0),
        // Joined, these letters are a third as wide as they are apart.
        set("joins_arabic", "ببببببببب", json!({}), |p| (50..110).contains(&p.size.0)),
    ]
}
