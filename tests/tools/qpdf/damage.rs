//! Lost data is an `Err` unless it is salvaged. A warning about a whole result is not.

use serde_json::{Value, json};

use super::texts;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![];
    for pdf in ["damaged", "overstated"] {
        let arguments = json!([format!("@{pdf}"), null]);
        cases.push(Case::ok(format!("counts_{pdf}"), "show_npages", arguments, |_, count| {
            assert_eq!(count, 1)
        }));
    }
    for damage in ["cut_short", "lost_content", "lost_page", "bad_stream"] {
        let pdf = format!("@{damage}");
        let lost = |function: &'static str, arguments: Value| {
            Case::err(
                format!("{function}_of_{damage}"),
                function,
                arguments,
                "ProcessFailed",
                "`Salvage` keeps",
            )
        };
        cases.extend([
            lost("transform", json!([pdf, null, []])),
            lost("merge_pdfs", json!([["@a", pdf]])),
            lost("split_pages", json!([pdf, null, 1, []])),
            Case::ok(format!("check_of_{damage}"), "check", json!([pdf, null]), |_, report| {
                assert_eq!(report["status"], "Errors", "{report}");
            }),
            Case::ok(
                format!("salvages_{damage}"),
                "transform",
                json!([pdf, null, ["Salvage"]]),
                |bench, out| {
                    assert_ne!(out["warnings"], "");
                    let first = json!([{ "pdf": out["pdf"], "range": "1" }]);
                    assert_eq!(
                        texts(bench, &bench.ok("pages", json!([null, null, first, null, []]))["pdf"]),
                        ["Kept"]
                    );
                },
            ),
        ]);
    }
    let packed = json!(["Salvage", { "ObjectStreams": "Generate" }]);
    let first_page = json!([{ "pdf": "@cut_short", "range": "1" }]);
    for (name, function, arguments) in [
        ("salvaged", "transform", json!(["@cut_short", null, ["Salvage"]])),
        ("packed", "transform", json!(["@cut_short", null, packed])),
        ("linearized", "transform", json!(["@cut_short", null, ["Salvage", "Linearize"]])),
        ("stamped", "overlay", json!(["@cut_short", null, "@a", {}, ["Salvage"]])),
        ("selected", "pages", json!(["@cut_short", null, first_page, null, ["Salvage"]])),
        ("whole", "transform", json!(["@no_size", null, []])),
    ] {
        cases.push(Case::ok(
            format!("mends_the_trailer_of_a_{name}_file"),
            function,
            arguments,
            |bench, out| {
                let report = bench.ok("check", json!([out["pdf"], null]));
                assert_eq!(report["status"], "Clean", "{report}");
            },
        ));
    }
    let stamp = json!(["@a", null, "@lost_content", {}, []]);
    cases.extend([
        Case::err("stamp_of_lost_content", "overlay", stamp, "ProcessFailed", "not found"),
        Case::err(
            "json_of_lost_content",
            "json",
            json!(["@lost_content", null, {}]),
            "ProcessFailed",
            "not found",
        ),
        Case::ok("json_salvages", "json", json!(["@lost_content", null, { "salvage": true }]), |_, out| {
            assert!(out["warnings"].as_str().unwrap().contains("object 7 0 not found"), "{out}");
        }),
    ]);
    cases
}
