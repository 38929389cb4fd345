//! What Poppler had to leave out is an `Err` unless it is salvaged. A complaint about a whole result is not.

use serde_json::json;

use crate::support::tools::Case;

fn lost(function: &'static str, pdf: &str) -> Case {
    let arguments = json!([format!("@{pdf}"), {}]);
    Case::err(
        format!("{function}_of_{pdf}"),
        function,
        arguments,
        "ProcessFailed",
        "`salvage` keeps the rest",
    )
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        lost("pdfinfo", "lost_page"),
        lost("pdfimages", "bad_stream"),
        lost("pdfimages", "pictures"),
        lost("page_images", "bad_stream"),
        lost("page_images", "lost_content"),
        lost("pdftotext", "unknown_font"),
        Case::ok("pictures_need_no_font", "pdfimages_list", json!(["@unknown_font", {}]), |_, rows| {
            assert_eq!(rows, json!([]));
        }),
        lost("page_images", "unknown_colour"),
        Case::ok(
            "salvages_commands",
            "pdftotext",
            json!(["@few_operands", { "salvage": true }]),
            |bench, file| {
                assert_eq!(bench.text(&file).trim(), "P1");
            },
        ),
    ];
    for pdf in ["unknown_operator", "few_operands", "wrong_operand", "open_string", "bad_form"] {
        cases.extend([lost("pdftotext", pdf), lost("page_images", pdf)]);
    }
    for pdf in ["idle_commands", "wrong_offset", "wrong_length", "unknown_colour"] {
        cases.push(Case::ok(
            format!("{pdf}_loses_no_text"),
            "plain_text",
            json!([format!("@{pdf}")]),
            |_, text| {
                assert_eq!(text, "P1\n\n\x0c");
            },
        ));
    }
    for pdf in ["bad_stream", "lost_content", "lost_page"] {
        let arguments = json!([format!("@{pdf}"), { "salvage": true }]);
        cases.push(lost("pdftotext", pdf));
        cases.push(Case::ok(format!("salvages_{pdf}"), "pdftotext", arguments, |bench, file| {
            assert_eq!(bench.text(&file).trim(), "Kept");
        }));
    }
    cases
}
