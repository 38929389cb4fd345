//! `pdftotext`.

use serde_json::{Value, json};

use crate::support::tools::Case;

fn read(name: &str, pdf: &str, options: Value, check: impl FnOnce(&str) + Send + 'static) -> Case {
    let format = options.get("format").cloned().unwrap_or("Plain".into());
    Case::ok(format!("text_{name}"), "pdftotext", json!([pdf, options]), move |bench, file| {
        assert_eq!(file["format"], format);
        check(&bench.text(&file));
    })
}

fn exactly(name: &str, pdf: &str, options: Value, expected: &'static str) -> Case {
    read(name, pdf, options, move |text| assert_eq!(text, expected))
}

fn holding(name: &str, pdf: &str, options: Value, parts: &'static [&'static str]) -> Case {
    read(name, pdf, options, move |text| {
        parts.iter().for_each(|part| assert!(text.contains(part), "{part}: {text}"))
    })
}

fn refused(name: &str, options: Value, text: &'static str) -> Case {
    Case::err(format!("text_refuses_{name}"), "pdftotext", json!(["@dozen", options]), "InvalidRequest", text)
}

pub fn cases() -> Vec<Case> {
    let level = |format: &str| json!({ "format": format, "discard_diagonal_text": true, "last_page": 1 });
    let ending =
        |end: &str| json!({ "first_page": 2, "last_page": 3, "end_of_line": end, "no_page_breaks": true });
    vec![
        Case::ok("plain_text", "plain_text", json!(["@dozen"]), |_, text| {
            assert_eq!(text, (1..=12).map(|page| format!("P{page}\n\n\x0c")).collect::<String>());
        }),
        exactly("in_reading_order", "@columns", level("Plain"), "left\n\nright\n\n\x0c"),
        exactly("in_drawing_order", "@columns", level("ContentStreamOrder"), "right\nleft\n\x0c"),
        read("as_laid_out", "@columns", level("PhysicalLayout"), |text| {
            assert!(
                text.starts_with("left  ") && text.ends_with("  right\n\x0c") && text.lines().count() == 2,
                "{text:?}"
            );
        }),
        holding("keeps_slanted_letters", "@columns", json!({}), &["D", "F", "next"]),
        holding(
            "as_html",
            "@described",
            json!({ "format": "HtmlMetadata" }),
            &[r#"content="Ж日""#, "<pre>\nP1"],
        ),
        holding(
            "with_boxes",
            "@dozen",
            json!({ "format": "BoundingBox", "resolution": 144 }),
            &[r#"<word xMin="40.0"#],
        ),
        holding("with_blocks", "@dozen", level("BoundingBoxLayout"), &[r#"<block xMin="20.0"#, ">P1</word>"]),
        holding("as_a_table", "@dozen", level("TabSeparated"), &["level\tpage_num", "\t20.00\t", "\tP1\n"]),
        holding(
            "in_the_crop_box",
            "@cropped",
            json!({ "format": "BoundingBox" }),
            &[r#"<page width="100.0"#, r#"<word xMin="10.0"#],
        ),
        exactly("that_a_viewer_shows", "@spread", json!({}), "left\n\n\x0cright\n\n\x0c"),
        exactly(
            "of_the_whole_sheet",
            "@spread",
            json!({ "crop_box": false, "last_page": 1 }),
            "left\n\nright\n\n\x0c",
        ),
        exactly("with_unix_lines", "@dozen", ending("Unix"), "P2\n\nP3\n\n"),
        exactly("with_dos_lines", "@dozen", ending("Dos"), "P2\r\n\r\nP3\r\n\r\n"),
        exactly("with_mac_lines", "@dozen", ending("Mac"), "P2\r\rP3\r\r"),
        exactly(
            "in_a_rectangle",
            "@columns",
            json!({ "resolution": 144, "crop": { "x": 0, "y": 0, "width": 80, "height": 60 }, "last_page": 1 }),
            "left\n\n\x0c",
        ),
        exactly("to_the_edge", "@columns", json!({ "crop": { "x": 95 }, "last_page": 1 }), "right\n\n\x0c"),
        holding("in_rows", "@narrow_columns", json!({ "column_spacing": 2 }), &["111\n333\n222\n444"]),
        holding("in_columns", "@narrow_columns", json!({}), &["111\n222\n\n333\n444"]),
        refused("no_resolution", json!({ "resolution": 0 }), "resolution must be a finite number above 0"),
        refused(
            "negative_spacing",
            json!({ "column_spacing": -1 }),
            "column_spacing must be a finite number",
        ),
        refused("wide_spacing", json!({ "column_spacing": 11 }), "at most 10"),
        refused("a_crop_that_is_ignored", json!({ "format": "TabSeparated", "crop": {} }), "ignores crop"),
        refused("a_crop_that_wraps", json!({ "crop": { "x": 1_u64 << 32 } }), "crop.x must be in the range"),
    ]
}
