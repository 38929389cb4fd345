//! Each `WriteOption` makes a difference that the same document lacks without it.

use serde_json::{Value, json};

use super::Document;
use crate::support::tools::{Bench, Case};

fn written(
    name: &str,
    pdf: &str,
    options: Value,
    holds: impl Fn(&Document) -> bool + Send + 'static,
) -> Case {
    Case::ok(format!("option_{name}"), "transform", json!([pdf, null, options]), move |bench, out| {
        let document = Document::read(bench, &out["pdf"], None);
        assert!(holds(&document), "{}", document.raw);
    })
}

/// For what the bytes alone show.
fn spelt(name: &str, pdf: &str, options: Value, text: &'static str, present: bool) -> Case {
    Case::ok(format!("option_{name}"), "transform", json!([pdf, null, options]), move |bench, out| {
        let raw = bench.text(&out["pdf"]);
        assert_eq!(raw.contains(text), present, "{text:?} in {raw}");
    })
}

pub fn cases() -> Vec<Case> {
    [layout(), streams(), content(), identity()].into_iter().flatten().collect()
}

fn layout() -> Vec<Case> {
    let resources = |mode: &str, kept: bool| {
        let arguments = json!([null, null, [{ "pdf": "@rich", "range": "1" }], null, [{ "RemoveUnreferencedResources": mode }]]);
        Case::ok(format!("option_unreferenced_resources_{mode}"), "pages", arguments, move |bench, out| {
            assert_eq!(bench.text(&out["pdf"]).contains("/Unused"), kept);
        })
    };
    vec![
        written("none", "@rich", json!([]), |it| {
            ["/PageLabels", "/Perms", "/NeedAppearances", "%PDF-1.4"].iter().all(|text| it.raw.contains(text))
                && !["/Linearized", "Orphan", "(R1)", "/Image"].iter().any(|text| it.raw.contains(text))
                && it.texts() == ["R1"]
                && it.content(0).contains('\r')
                && it.page(0)["/Contents"].is_array()
        }),
        spelt("linearize", "@a", json!(["Linearize"]), "/Linearized", true),
        spelt("generate_object_streams", "@a", json!([{ "ObjectStreams": "Generate" }]), "/ObjStm", true),
        spelt(
            "preserve_object_streams",
            "@packed",
            json!([{ "ObjectStreams": "Preserve" }]),
            "/ObjStm",
            true,
        ),
        spelt("disable_object_streams", "@packed", json!([{ "ObjectStreams": "Disable" }]), "/ObjStm", false),
        spelt("preserve_unreferenced", "@rich", json!(["PreserveUnreferenced"]), "Orphan", true),
        spelt("remove_page_labels", "@rich", json!(["RemovePageLabels"]), "/PageLabels", false),
        spelt("remove_restrictions", "@rich", json!(["RemoveRestrictions"]), "/Perms", false),
        spelt("minimum_version", "@a", json!([{ "MinimumVersion": "1.7.3" }]), "%PDF-1.7", true),
        spelt("lower_minimum_version", "@a", json!([{ "MinimumVersion": "1.2" }]), "%PDF-1.4", true),
        spelt("force_version", "@a", json!([{ "ForceVersion": "1.2" }]), "%PDF-1.2", true),
        resources("Yes", false),
        resources("No", true),
        resources("Auto", true),
    ]
}

fn streams() -> Vec<Case> {
    let decoded = |level: &str, left: &'static [&str]| {
        let options = json!([{ "CompressStreams": false }, { "DecodeStreams": level }]);
        Case::ok(
            format!("option_decode_{level}"),
            "transform",
            json!(["@rich", null, options]),
            move |bench, out| {
                let raw = bench.text(&out["pdf"]);
                let encoded: Vec<_> =
                    ["4869>", "RunLength", "DCTDecode"].into_iter().filter(|it| raw.contains(it)).collect();
                assert_eq!(encoded, left);
            },
        )
    };
    vec![
        spelt("no_compression", "@a", json!([{ "CompressStreams": false }]), "(A1)", true),
        spelt("compression", "@a", json!([{ "CompressStreams": true }]), "/FlateDecode", true),
        spelt("compress_data", "@a", json!([{ "StreamData": "Compress" }]), "/FlateDecode", true),
        spelt("preserve_data", "@rich", json!([{ "StreamData": "Preserve" }]), "4869>", true),
        spelt("uncompress_data", "@packed", json!([{ "StreamData": "Uncompress" }]), "(A1)", true),
        written("level_alone", "@stored", json!([{ "CompressionLevel": 9 }]), |it| it.size > 10_000),
        written("recompress", "@stored", json!(["RecompressFlate", { "CompressionLevel": 9 }]), |it| {
            it.size < 2000
        }),
        decoded("None", &["4869>", "RunLength", "DCTDecode"]),
        decoded("Generalized", &["RunLength", "DCTDecode"]),
        decoded("Specialized", &["DCTDecode"]),
        decoded("All", &[]),
    ]
}

fn content() -> Vec<Case> {
    let angles = |it: &Document| [0, 1, 2].map(|page| it.page(page)["/Rotate"].as_i64().unwrap_or(0));
    let rotate =
        |rotation: Value, pages: Value| json!({ "Rotate": { "rotation": rotation, "pages": pages } });
    let flattened = |mode: &str, text: &'static str| {
        written(&format!("flatten_{mode}"), "@rich", json!([{ "FlattenAnnotations": mode }]), move |it| {
            it.texts() == [text]
        })
    };
    let turns = json!([
        rotate(json!({ "Absolute": 180 }), json!("1")),
        rotate(json!({ "Relative": -90 }), json!("z"))
    ]);
    vec![
        written("normalize", "@rich", json!([{ "NormalizeContent": true }]), |it| {
            !it.content(0).contains('\r')
        }),
        written("coalesce", "@rich", json!(["CoalesceContents"]), |it| it.page(0)["/Contents"].is_string()),
        written("externalize", "@rich", json!(["ExternalizeInlineImages"]), |it| {
            it.json["pages"][0]["images"][0]["width"] == 40
        }),
        written("rotate_all", "@a", json!([{ "Rotate": {} }]), move |it| angles(it) == [90; 3]),
        written("rotate_some", "@a", turns, move |it| angles(it) == [180, 0, 270]),
        written(
            "rotate_absolutely",
            "@turned",
            json!([rotate(json!({ "Absolute": 90 }), json!(null))]),
            move |it| angles(it)[0] == 90,
        ),
        written(
            "rotate_relatively",
            "@turned",
            json!([rotate(json!({ "Relative": 90 }), json!(null))]),
            move |it| angles(it)[0] == 180,
        ),
        written("flatten_rotation", "@turned", json!(["FlattenRotation"]), move |it| {
            angles(it)[0] == 0 && it.page(0)["/MediaBox"] == json!([0, 0, 792, 612])
        }),
        written(
            "appearances",
            "@rich",
            json!(["GenerateAppearances", { "FlattenAnnotations": "Screen" }]),
            |it| it.texts() == ["R1 Screen Filled"],
        ),
        flattened("All", "R1 Paper Screen"),
        flattened("Print", "R1 Paper"),
        flattened("Screen", "R1 Screen"),
    ]
}

fn identity() -> Vec<Case> {
    // A second store, so that the cache cannot be why the bytes are the same.
    let repeatable = |_: &Bench, first: Value| {
        let elsewhere = Bench::new("qpdf", super::fixtures::make);
        assert_eq!(elsewhere.ok("transform", json!(["@a", null, ["Linearize", "DeterministicId"]])), first);
    };
    vec![
        Case::ok(
            "option_deterministic_id",
            "transform",
            json!(["@a", null, ["DeterministicId", "Linearize"]]),
            repeatable,
        ),
        spelt("static_id", "@a", json!(["StaticId"]), "<31415926535897932384626433832795>", true),
        written("no_original_ids", "@a", json!(["NoOriginalObjectIds"]), |it| {
            it.texts() == ["A1", "A2", "A3"]
        }),
    ]
}
