//! `tools.qpdf`: every function and variant, judged by what is in the documents that come out.

mod bookmarks;
mod damage;
mod document;
mod encryption;
mod fixtures;
mod options;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::tools::{Bench, Case, table};
use document::Document;

pub fn trials() -> Vec<Trial> {
    let cases = [
        inspection(),
        structure(),
        arrangement(),
        refusals(),
        bookmarks::cases(),
        damage::cases(),
        options::cases(),
        encryption::cases(),
    ];
    table("qpdf", fixtures::make, cases.into_iter().flatten().collect())
}

fn inspection() -> Vec<Case> {
    let check = |pdf: &'static str, status: &'static str, text: &'static str| {
        Case::ok(format!("check_{pdf}"), "check", json!([format!("@{pdf}"), null]), move |_, report| {
            assert_eq!(report["status"], status);
            assert_eq!(report["wrong_password"], pdf == "locked");
            assert!(report["diagnostics"].as_str().unwrap().contains(text), "{report}");
        })
    };
    vec![
        check("a", "Clean", "No syntax or stream encoding errors"),
        check("damaged", "Warnings", "file is damaged"),
        check("garbage", "Errors", "can't find PDF header"),
        check("locked", "Errors", "invalid password"),
        Case::ok("counts_pages", "show_npages", json!({ "pdf": "@long" }), |_, count| assert_eq!(count, 12)),
        Case::err(
            "garbage_is_an_err",
            "transform",
            json!(["@garbage", null, []]),
            "ProcessFailed",
            "PDF header",
        ),
        Case::ok(
            "damage_is_repaired_with_warnings",
            "transform",
            json!(["@damaged", null, []]),
            |bench, out| {
                assert!(out["warnings"].as_str().unwrap().contains("file is damaged"));
                assert_eq!(bench.ok("check", json!([out["pdf"], null]))["status"], "Clean");
            },
        ),
        Case::ok("version", "version", json!([]), |_, info| {
            let parts: Vec<u32> =
                info["version"].as_str().unwrap().split('.').map(|it| it.parse().unwrap()).collect();
            assert!(parts >= vec![12, 2, 0], "{info}");
        }),
    ]
}

fn structure() -> Vec<Case> {
    fn described(name: &str, options: Value, check: fn(Value)) -> Case {
        Case::ok(format!("json_{name}"), "json", json!(["@rich", null, options]), move |bench, out| {
            check(bench.text(&out["json"]).parse().unwrap());
        })
    }
    fn keys(object: &Value) -> Vec<&str> {
        object.as_object().unwrap().keys().map(String::as_str).collect()
    }
    let refused = |key: &str| {
        Case::err(
            format!("json_{key}"),
            "json",
            json!(["@a", null, { "keys": [key] }]),
            "ProcessFailed",
            "version 1",
        )
    };
    vec![
        described("everything", json!({}), |json| {
            assert_eq!(keys(&json).len(), 9);
            assert_eq!(json["qpdf"][1]["obj:4 0 R"]["stream"].get("data"), None);
        }),
        described("some_keys", json!({ "keys": ["Acroform", "Attachments", "Encrypt"] }), |json| {
            assert_eq!(keys(&json), ["acroform", "attachments", "encrypt", "parameters", "version"]);
            assert_eq!(json["acroform"]["fields"][0]["value"], "u:Filled");
        }),
        described("other_keys", json!({ "keys": ["Outlines", "PageLabels", "Pages"] }), |json| {
            assert_eq!(keys(&json), ["outlines", "pagelabels", "pages", "parameters", "version"]);
            assert_eq!(json["pagelabels"][0]["label"]["/S"], "/r");
        }),
        described("objects", json!({ "keys": ["Qpdf"], "objects": ["trailer", "1", "3,0"] }), |json| {
            assert_eq!(keys(&json["qpdf"][1]), ["obj:1 0 R", "obj:3 0 R", "trailer"]);
        }),
        described("decoded_streams", json!({ "stream_data": "Inline" }), |json| {
            assert_eq!(json["qpdf"][1]["obj:4 0 R"]["stream"]["data"], "SGk=");
        }),
        described("raw_streams", json!({ "stream_data": "Inline", "decode_level": "None" }), |json| {
            assert_eq!(json["qpdf"][1]["obj:4 0 R"]["stream"]["data"], "NDg2OT4=");
        }),
        refused("ObjectInfo"),
        refused("Objects"),
    ]
}

fn source(pdf: &str, range: &str) -> Value {
    json!({ "pdf": pdf, "range": range })
}

fn texts(bench: &Bench, pdf: &Value) -> Vec<String> {
    Document::read(bench, pdf, None).texts()
}

fn arrangement() -> Vec<Case> {
    let gives = |name: &str, function, arguments, expected: &'static [&str]| {
        Case::ok(name, function, arguments, move |bench, out| {
            assert_eq!(texts(bench, &out["pdf"]), expected);
            assert_eq!(out["warnings"], "");
        })
    };
    let pages = |sources: Value, collate: Value| json!([null, null, sources, collate, []]);
    let both = || json!([source("@a", "1-z"), source("@b", "1-z")]);
    let stamp = |spec: Value| json!(["@a", null, "@b", spec, []]);
    let ranges = json!([source("@long", "z-r2,1"), source("@a", "1-z:odd"), source("@long", "1-3,x2")]);
    vec![
        gives("ranges", "pages", pages(ranges, json!(null)), &["L12", "L11", "L1", "A1", "A3", "L1", "L3"]),
        gives("collates", "pages", pages(both(), json!([1])), &["A1", "B1", "A2", "B2", "A3"]),
        gives("collates_unevenly", "pages", pages(both(), json!([2, 1])), &["A1", "A2", "B1", "A3", "B2"]),
        gives(
            "merges",
            "merge_pdfs",
            json!([["@b", "@a", "@b"]]),
            &["B1", "B2", "A1", "A2", "A3", "B1", "B2"],
        ),
        gives("selects", "select_pages", json!(["@a", "3,1"]), &["A3", "A1"]),
        gives("overlays", "overlay", stamp(json!({})), &["A1 B1", "A2 B2", "A3"]),
        gives("underlays", "underlay", stamp(json!({ "to": "2-3", "from": "2" })), &["A1", "B2 A2", "A3"]),
        gives(
            "repeats",
            "overlay",
            stamp(json!({ "from": "2", "repeat": "1" })),
            &["A1 B2", "A2 B1", "A3 B1"],
        ),
        Case::ok(
            "primary_lends_its_catalog",
            "pages",
            json!(["@rich", null, [source("@b", "2")], null, []]),
            |bench, out| {
                let document = Document::read(bench, &out["pdf"], None);
                assert_eq!(
                    (document.texts(), &document.catalog()["/Lang"]),
                    (vec!["B2".into()], &json!("u:en"))
                );
            },
        ),
        Case::ok(
            "splits_in_page_order",
            "split_pages",
            json!(["@long", null, 1, ["StaticId", { "CompressStreams": false }]]),
            |bench, out| {
                let parts = out["pdfs"].as_array().unwrap();
                assert_eq!(parts.len(), 12);
                parts
                    .iter()
                    .zip(1..)
                    .for_each(|(part, page)| assert!(bench.text(part).contains(&format!("(L{page})"))));
            },
        ),
        Case::ok("splits_with_a_short_end", "split_pages", json!(["@a", null, 2, []]), |bench, out| {
            assert_eq!(
                [texts(bench, &out["pdfs"][0]), texts(bench, &out["pdfs"][1])],
                [&["A1", "A2"][..], &["A3"]]
            );
        }),
        Case::ok("splits_by_any_count", "split_pages", json!(["@a", null, u64::MAX, []]), |bench, out| {
            assert_eq!(texts(bench, &out["pdfs"][0]), ["A1", "A2", "A3"]);
        }),
        Case::err("range_past_the_end", "select_pages", json!(["@a", "4"]), "ProcessFailed", "out of range"),
    ]
}

fn refusals() -> Vec<Case> {
    let option = |option: Value| ("transform", json!(["@a", null, [option]]));
    let rotate = |rotation: Value| option(json!({ "Rotate": { "rotation": rotation } }));
    let range = |range: &str| ("select_pages", json!(["@a", range]));
    let collate = |counts: Value| ("pages", json!([null, null, [source("@a", "1")], counts, []]));
    let requests = [
        ("empty_range", range(""), "range must not be empty"),
        ("option_as_range", range("--empty"), "must be a page range"),
        ("file_as_range", range("@/etc/passwd"), "may hold only"),
        ("two_lines_as_range", range("1\n2"), "may hold only"),
        (
            "stamp_range",
            ("overlay", json!(["@a", null, "@b", { "repeat": "1 2" }, []])),
            "repeat may hold only",
        ),
        ("rotation_range", option(json!({ "Rotate": { "pages": "$(id)" } })), "pages may hold only"),
        ("no_sources", ("pages", json!([null, null, [], null, []])), "sources must not be empty"),
        ("nothing_to_merge", ("merge_pdfs", json!([[]])), "pdfs must not be empty"),
        ("no_counts", collate(json!([])), "collate must not be empty"),
        ("count_of_zero", collate(json!([0])), "at least 1"),
        ("parts_of_zero", ("split_pages", json!(["@a", null, 0, []])), "pages_per_file"),
        ("slanted", rotate(json!({ "Relative": 45 })), "is 45"),
        ("negative_absolute", rotate(json!({ "Absolute": -90 })), "is -90"),
        ("level", option(json!({ "CompressionLevel": 10 })), "0..=9"),
        ("empty_version", option(json!({ "MinimumVersion": "" })), "must not be empty"),
        ("wordy_version", option(json!({ "ForceVersion": "1.x" })), "may hold only digits"),
        ("object", ("json", json!(["@a", null, { "objects": ["-1"] }])), "may hold only digits"),
        ("nul_in_password", ("check", json!(["@a", "a\0b"])), "NUL"),
    ];
    let refused = |(name, (function, arguments), text)| {
        Case::err(format!("refuses_{name}"), function, arguments, "InvalidRequest", text)
    };
    requests.into_iter().map(refused).collect()
}
