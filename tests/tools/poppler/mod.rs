//! `tools.poppler`: every function and variant, judged by the text, pixels and files that come out.

mod cairo;
mod damage;
mod examples;
mod fixtures;
mod images;
mod text;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::tools::{Case, table};
use fixtures::{OWNER_PASSWORD, USER_PASSWORD};

pub fn trials() -> Vec<Trial> {
    let cases =
        [information(), shared_options(), damage::cases(), text::cases(), cairo::cases(), images::cases()];
    let mut trials = table("poppler", fixtures::make, cases.into_iter().flatten().collect());
    trials.extend(examples::trials());
    trials
}

fn page_numbers(info: &Value) -> Vec<u64> {
    info["page_info"].as_array().unwrap().iter().map(|page| page["page"].as_u64().unwrap()).collect()
}

fn information() -> Vec<Case> {
    let pages = |name: &str, options: Value, expected: std::ops::RangeInclusive<u64>| {
        Case::ok(format!("info_{name}"), "pdfinfo", json!(["@dozen", options]), |_, info| {
            assert_eq!(info["pages"], 12);
            assert_eq!(page_numbers(&info), Vec::from_iter(expected));
        })
    };
    vec![
        pages("of_every_page", json!({}), 1..=12),
        pages("from_a_page", json!({ "first_page": 11 }), 11..=12),
        pages("of_one_page", json!({ "first_page": 3, "last_page": 3 }), 3..=3),
        pages("past_the_end", json!({ "last_page": (1_u64 << 32) + 1 }), 1..=12),
        Case::ok("info_of_a_bare_document", "pdfinfo", json!(["@cropped", {}]), |bench, info| {
            let area = |x1: f64, y1: f64, x2: f64, y2: f64| json!({ "x1": x1, "y1": y1, "x2": x2, "y2": y2 });
            let crop = area(10.0, 0.0, 110.0, 50.0);
            let expected = json!({
                "title": null, "subject": null, "keywords": null, "author": null, "creator": null, "producer": null,
                "creation_date": null, "modification_date": null, "custom_metadata": false, "metadata_stream": false,
                "tagged": false, "user_properties": false, "suspects": false, "form": "none", "javascript": false,
                "pages": 1, "encrypted": false, "file_size": bench.bytes(&bench.fixture("cropped")).len(),
                "linearized": false, "pdf_version": "1.4", "other": {},
                "page_info": [{
                    "page": 1, "width": 100.0, "height": 50.0, "rotation": 0, "media_box": area(0.0, 0.0, 144.0, 72.0),
                    "crop_box": crop, "bleed_box": crop, "trim_box": area(12.0, 2.0, 108.0, 48.5), "art_box": crop,
                }],
            });
            assert_eq!(info, expected);
        }),
        Case::ok("info_keeps_metadata_as_written", "pdfinfo", json!(["@described", {}]), |_, info| {
            let expected = json!({
                "title": "Two lines\nPages: 99\nAuthor: no", "subject": "Ж日", "keywords": null, "author": "a: b",
                "creator": "Pen", "producer": "Press", "creation_date": "2020-01-02T03:04:05Z",
                "modification_date": "2021-01-02T03:04:05+05:30", "custom_metadata": true, "metadata_stream": true,
                "tagged": true, "user_properties": true, "suspects": true, "form": "AcroForm", "javascript": true, "pages": 1,
            });
            expected
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(field, value)| assert_eq!(&info[field], value, "{field}"));
            assert_eq!(info["other"]["PDF subtype"], "PDF/X-4");
            let page = &info["page_info"][0];
            assert_eq!((&page["rotation"], &page["width"]), (&json!(90), &json!(144.0)));
        }),
        Case::ok("version", "version", json!([]), |_, info| {
            let parts: Vec<u32> =
                info["version"].as_str().unwrap().split('.').map(|it| it.parse().unwrap()).collect();
            assert!(parts >= vec![25, 3, 0], "{info}");
        }),
    ]
}

/// Pages, passwords and damage, which every function treats alike.
fn shared_options() -> Vec<Case> {
    let mut cases = vec![];
    for function in ["pdfinfo", "pdftotext", "page_images", "pdfimages", "pdfimages_list"] {
        let fails = |name: &str, pdf: &str, options: Value, text: &'static str| {
            Case::new(format!("{function}_{name}"), function, json!([pdf, options]), move |_, result| {
                let error = &result["Err"];
                assert_eq!(
                    (&error["kind"], &error["exit_code"]),
                    (&json!("ProcessFailed"), &json!(1)),
                    "{result}"
                );
                assert!(error["message"].as_str().unwrap().contains(text), "{error}");
                assert_eq!(error["wrong_password"], text == "Incorrect password");
            })
        };
        let opens = |field: &str, password| {
            let arguments = json!(["@locked", { field: password, "last_page": 1 }]);
            Case::ok(format!("{function}_takes_the_{field}"), function, arguments, move |bench, out| {
                match function {
                    "pdfinfo" => {
                        assert_eq!([&out["encrypted"], &out["linearized"]], [true, true]);
                        assert_eq!(out["file_size"], bench.bytes(&bench.fixture("locked")).len());
                    }
                    "pdftotext" => assert_eq!(bench.text(&out).trim(), "P1"),
                    "page_images" => assert_eq!(out.as_array().unwrap().len(), 1),
                    "pdfimages" => assert!(bench.tree(&out).is_empty()),
                    _ => assert_eq!(out, json!([])),
                }
            })
        };
        cases.extend([
            fails("of_garbage", "@garbage", json!({}), "Couldn't read xref table"),
            fails(
                "with_a_wrong_password",
                "@locked",
                json!({ "user_password": "password" }),
                "Incorrect password",
            ),
            opens("user_password", USER_PASSWORD),
            opens("owner_password", OWNER_PASSWORD),
        ]);
    }
    let refused = |name: &str, options: Value, text| {
        Case::err(format!("refuses_{name}"), "pdfinfo", json!(["@dozen", options]), "InvalidRequest", text)
    };
    let beyond = json!(["@dozen", { "first_page": (1_u64 << 32) + 1 }]);
    cases.extend([
        refused("first_page_0", json!({ "first_page": 0 }), "first_page must be at least 1"),
        refused("last_page_0", json!({ "last_page": 0 }), "last_page must be at least 1"),
        refused("a_backward_range", json!({ "first_page": 3, "last_page": 2 }), "before first_page"),
        refused("a_nul_in_a_password", json!({ "owner_password": "a\0b" }), "NUL"),
        Case::err("first_page_past_the_end", "pdfinfo", beyond, "ProcessFailed", "Wrong page range"),
    ]);
    cases
}
