//! Bookmarks and links lead to the same pages after documents are joined.

use serde_json::{Value, json};

use super::fixtures::PASSWORD;
use super::{Document, source};
use crate::support::pdf::{self, showing};
use crate::support::tools::Case;

/// Three pages, `N1` to `N3`, with a bookmark of the same name for each. The second lies closed within the first.
/// They lead there in three ways, and the first page has two links to the last.
pub fn guide(name: &str) -> Vec<u8> {
    let objects = [
        /* 4 */ "<< /Type /Outlines /First 5 0 R /Last 8 0 R /Count 3 >>".into(),
        /* 5 */
        format!(
            "<< /Title ({name}1) /Parent 4 0 R /Next 7 0 R /First 6 0 R /Last 6 0 R /Count -1 /C [1 0 0] /Dest [11 0 R /XYZ 0 700.5 null] >>"
        ),
        /* 6 */ format!("<< /Title ({name}2) /Parent 5 0 R /Dest /middle >>"),
        /* 7 */
        format!("<< /Title ({name}3) /Parent 4 0 R /Prev 5 0 R /Next 8 0 R /A << /S /GoTo /D (end) >> >>"),
        /* 8 */
        "<< /Title <FEFF0416> /Parent 4 0 R /Prev 7 0 R /A << /S /URI /URI (https://example.org) >> >>"
            .into(),
        /* 9 */ "<< /Limits [(end) (end)] /Names [(end) << /D [15 0 R /Fit] >>] >>".into(),
        /* 10 */ "<< /Subtype /Link /Rect [0 0 9 9] /A << /S /GoTo /D (end) >> >>".into(),
    ];
    let document = pdf::Document {
        contents: (1..=3).map(|page| showing(&format!("{name}{page}"))).collect(),
        catalog: "/Outlines 4 0 R /Dests << /middle [13 0 R /Fit] >> /Names << /Dests << /Kids [9 0 R] >> >>"
            .into(),
        page: "/Annots [10 0 R << /Subtype /Link /Rect [0 0 9 9] /Dest (end) >>]".into(),
        objects: objects.into(),
    };
    document.bytes()
}

/// Each bookmark as `TITLE:PAGE`, with its children in brackets.
fn spelled(bookmarks: &Value) -> String {
    let spell = |it: &Value| {
        let children = Some(spelled(&it["kids"])).filter(|all| !all.is_empty()).map(|all| format!("[{all}]"));
        format!(
            "{}:{}{}",
            it["title"].as_str().unwrap(),
            it["destpageposfrom1"],
            children.unwrap_or_default()
        )
    };
    bookmarks.as_array().unwrap().iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// The numbers of the pages that a page's links lead to.
fn links(document: &Document, page: usize) -> Vec<usize> {
    let target = |link: &Value| {
        let link = document.resolve(link);
        let destination = link.get("/Dest").unwrap_or(&document.resolve(&link["/A"])["/D"]);
        let pages = document.json["pages"].as_array().unwrap();
        pages.iter().position(|page| page["object"] == destination[0]).unwrap() + 1
    };
    document.resolve(&document.page(page - 1)["/Annots"]).as_array().unwrap().iter().map(target).collect()
}

pub fn cases() -> Vec<Case> {
    let keeps = |name: &str, function, arguments, expected: &'static str| {
        Case::ok(format!("bookmarks_{name}"), function, arguments, move |bench, out| {
            assert_eq!(
                spelled(&Document::read(bench, &out["pdf"], Some(PASSWORD)).json["outlines"]),
                expected
            );
            assert_eq!(out["warnings"], "");
            assert_eq!(bench.ok("check", json!([out["pdf"], PASSWORD]))["status"], "Clean");
        })
    };
    let pages = |sources: Value, collate: Value| json!([null, null, sources, collate, []]);
    let locked = json!({ "pdf": "@locked_guide", "range": "2-3", "password": PASSWORD });
    let lock = json!({ "Encrypt": { "user_password": PASSWORD, "owner_password": "owner" } });
    let both = json!([["@guide", "@b", "@manual"]]);
    vec![
        keeps("of_every_input", "merge_pdfs", both.clone(), "G1:1[G2:2] G3:3 Ж:null M1:6[M2:7] M3:8 Ж:null"),
        keeps(
            "of_one_input_twice",
            "merge_pdfs",
            json!([["@guide", "@guide"]]),
            "G1:1[G2:2] G3:3 Ж:null G1:4[G2:5] G3:6 Ж:null",
        ),
        keeps("in_object_streams", "merge_pdfs", json!([["@b", "@packed_guide"]]), "G1:3[G2:4] G3:5 Ж:null"),
        keeps(
            "of_ranges",
            "pages",
            pages(
                json!([source("@guide", "z-1,x2"), source("@a", "1-z:even"), source("@manual", "r2")]),
                json!(null),
            ),
            "G1:2 G3:1 M1:null[M2:4]",
        ),
        keeps(
            "of_collated_pages",
            "pages",
            pages(json!([source("@guide", "1-3"), source("@manual", "1-z:odd")]), json!([2, 1])),
            "G1:1[G2:2] G3:4 Ж:null M1:3 M3:5",
        ),
        keeps(
            "of_a_locked_primary",
            "pages",
            json!(["@locked_guide", PASSWORD, [source("@manual", "1"), locked], null, []]),
            "M1:1 G1:null[G2:2] G3:3",
        ),
        Case::ok(
            "bookmarks_leave_options_as_they_are",
            "pages",
            json!([null, null, [locked], null, [{ "Rotate": {} }, lock, "Linearize"]]),
            |bench, out| {
                let document = Document::read(bench, &out["pdf"], Some(PASSWORD));
                assert_eq!(spelled(&document.json["outlines"]), "G1:null[G2:1] G3:2");
                assert_eq!(document.page(0)["/Rotate"], 90);
                assert!(
                    document.raw.contains("/Linearized") && document.json["encrypt"]["encrypted"] == true
                );
            },
        ),
        Case::ok(
            "bookmarks_keep_their_look_and_links_their_page",
            "merge_pdfs",
            both.clone(),
            move |bench, out| {
                let document = Document::read(bench, &out["pdf"], None);
                let [first, web] =
                    [3, 5].map(|index| document.resolve(&document.json["outlines"][index]["object"]));
                assert_eq!(
                    (&first["/Count"], &first["/C"], &first["/Dest"][3]),
                    (&json!(-1), &json!([1, 0, 0]), &json!(700.5))
                );
                assert_eq!(web["/A"]["/URI"], "u:https://example.org");
                assert_eq!([links(&document, 1), links(&document, 6)], [[3, 3], [8, 8]]);
                assert_eq!(bench.ok("merge_pdfs", both), out);
            },
        ),
        Case::ok(
            "lost_attachments_are_named",
            "merge_pdfs",
            json!([["@a", "@with_attachment"]]),
            |_, out| {
                assert_eq!(
                    out["warnings"],
                    "the files that are attached to document 2 are not in the result"
                );
            },
        ),
    ]
}
