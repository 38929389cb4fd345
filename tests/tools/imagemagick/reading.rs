//! What reading keeps, changes and refuses. `everyday` runs every function over the files that people have.

use serde_json::{Value, json};

use super::pixels::*;
use super::{at, color, drawn, encoding, read, rendered, size, stored};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [appearance(), kept(), damage()].into_iter().flatten().collect()
}

fn appearance() -> Vec<Case> {
    let stored =
        |name: &str, source: Value, holds| drawn("transform", name, json!([{ "Stored": source }, []]), holds);
    let mut cases = rows! { stored;
        as_stored: "@photo", "All", ["AsStored"] => |[p]| p.size == (640, 320);
        patch_as_stored: "@optimised", {"Frame": 1}, ["AsStored"] => |[p]| p.size == (1, 1);
        whole_frames: "@optimised", {"Selected": [1, 0]}, []
            => |[a, b]| a.size == (15, 15) && a.is(7, 7, RED) && a.is(0, 0, WHITE) && b.is(7, 7, WHITE);
        white_paper: "@pdf", {"Frame": 0}, [] => |[p]| p.at(60, 9) == WHITE;
        clear_paper: "@pdf", {"Frame": 0}, ["AsStored"] => |[p]| p.alpha(60, 9) == 0;
        unusable_profile: "@bad_profile", "All", [] => |[p]| p.is(0, 0, [200, 100, 50, 255]);
    };
    cases.extend(rows! { rendered;
        gray_takes_a_coloured_layer: "gray_png", "brown", {"Sequence": "FlattenLayers"} => |[p]| p.is(1, 1, [200, 100, 50, 255]);
        gray_takes_a_colour: "gray_png", {"Group": [{"Opaque": [color("gray(64)"), color("red")]}]} => |[p]| p.is(1, 1, RED);
    });
    let on_blue =
        json!([[{ "Setting": { "Background": color("blue") } }, read("half")], encoding("jpeg", json!([]))]);
    let stamp = json!(["@fax", "@brown", null, "Over", [], encoding("tiff", json!([]))]);
    cases.extend([
        Case::ok("transparency_takes_the_background", "render", on_blue, |bench, out| {
            assert!(Pixels::decode(bench, &out["Single"]).is(15, 8, BLUE));
        }),
        Case::ok("a_fax_takes_a_coloured_stamp", "composite", stamp, |bench, out| {
            assert!(Pixels::decode(bench, &out["Single"]).is(1, 1, [200, 100, 50, 255]));
        }),
        Case::ok("exif_text_is_whole", "read_exif", json!(["@named_photo"]), |_, tags| {
            assert_eq!([&tags["Artist"], &tags["Make"]], ["Zoë 李", r"M\xFCller"]);
        }),
        Case::ok("identify_spells_out_other_bytes", "identify", json!(["@named_photo", []]), |_, frames| {
            assert_eq!(frames[0]["properties"]["comment"], r"Gr\xFC\xDFe");
        }),
    ]);
    cases
}

/// Where only the geometry changes and the format allows, an image keeps its own form.
fn kept() -> Vec<Case> {
    let has = |name: &str, fixture, operation: Value, format, pointer: &'static str, expected: Value| {
        let arguments = json!([stored(fixture), [operation], encoding(format, json!([]))]);
        Case::ok(name, "transform", arguments, move |bench, out| {
            let frames = bench.ok("identify", json!([out["Single"], ["Verbose"]]));
            assert_eq!(frames[0].pointer(pointer).unwrap_or(&Value::Null), &expected, "{frames}");
        })
    };
    let shrink = || json!({ "Resize": { "FitWithin": size(3, 3) } });
    let profile = "/properties/profiles.icc.length";
    vec![
        has("keeps_ink", "cmyk_jpeg", shrink(), "jpeg", "/colorspace", json!("CMYK")),
        has("keeps_a_profile", "wide_gamut", shrink(), "png", profile, json!("564")),
        has(
            "draws_in_srgb",
            "wide_gamut",
            json!({ "FloodFill": [at(0, 0), color("red")] }),
            "png",
            profile,
            json!(null),
        ),
        has("keeps_a_fax", "fax", json!({ "Rotate": 90 }), "tiff", "/depth", json!(1)),
        has("shrinks_a_fax_in_gray", "fax", shrink(), "tiff", "/depth", json!(8)),
    ]
}

fn damage() -> Vec<Case> {
    let mut cases = vec![Case::ok("exif_of_a_cut_photo", "read_exif", json!(["@cut_photo"]), |_, tags| {
        assert_eq!(tags["Model"], "Rex-1");
    })];
    for fixture in ["cut_photo", "cut_png", "bad_stream"] {
        let arguments = json!([stored(fixture), [], encoding("tiff", json!([]))]);
        cases.push(Case::err(
            format!("refuses_{fixture}"),
            "transform",
            arguments,
            "ProcessFailed",
            "to keep what is left",
        ));
    }
    let read =
        |name: &str, source: Value, holds| drawn("transform", name, json!([{ "Stored": source }, []]), holds);
    cases.extend(rows! { read;
        salvages_a_jpeg: "@cut_photo", "All", ["Salvage"] => |[p]| p.size == (320, 640) && p.is(317, 2, RED);
        salvages_a_png: "@cut_png", "All", ["Salvage"] => |[p]| p.corners() == [RED, GREEN, BLACK, BLACK];
        salvages_an_interlaced_png: "@cut_interlaced_png", "All", ["Salvage"] => |[p]| p.is(0, 0, RED) && p.is(0, 312, BLUE);
        salvages_a_pdf: "@bad_stream", "All", ["Salvage"] => |[a, b]| a.colors() > 1 && b.colors() == 1;
        stray_bytes_lose_nothing: "@padded_photo", "All", [] => |[p]| p.size == (320, 640) && p.is(0, 0, BLUE);
    });
    cases
}
