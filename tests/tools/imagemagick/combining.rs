//! Overlays, montages, comparisons, batches and photos.

use serde_json::{Value, json};

use super::pixels::*;
use super::{area, color, define, drawn, encoding, other, size};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [overlays(), montages(), comparisons(), photos()].into_iter().flatten().collect()
}

fn overlays() -> Vec<Case> {
    let composite = |name, arguments, holds| drawn("composite", name, arguments, holds);
    rows! { composite;
        offset: "@page", "@red", null, "Over", [{"Geometry": area(0, 0, 10, 20)}] => |[p]| p.size == (120, 48) && p.ink() == [10, 20, 13, 23];
        resized: "@page", "@red", null, "Over", [{"Gravity": "SouthEast"}, {"Geometry": area(8, 0, 1, 1)}] => |[p]| p.ink() == [111, 39, 118, 46];
        masked: "@step", "@red", "@mask", "Over", ["Tile"] => |[p]| p.count(RED) == 128 && p.is(8, 0, gray(192));
        tiles_keep_their_holes: "@page", "@half", null, "Over", ["Tile"] => |[p]| p.is(16, 40, RED) && p.is(24, 40, WHITE);
        blend: "@blue", "@red", null, "Over", [{"Blend": "20x40"}] => |[p]| p.at(0, 0)[2].abs_diff(2 * p.level(0, 0)) < 3 && p.level(0, 0) > 0;
        dissolve: "@blue", "@red", null, "Over", [{"Dissolve": "25"}] => |[p]| p.is(0, 0, [64, 0, 191, 255]);
        clamp: "@brown", "@brown", null, "Plus", ["Clamp"] => |[p]| p.is(0, 0, [255, 200, 100, 255]);
        define: "@blue", "@red", null, (other("Mathematics")), [define("compose", "args", "0,0,0,0.5")] => |[p]| p.is(0, 0, gray(128));
        each_frame: "@movie", "@red", null, "Plus", [] => |frames| firsts(frames) == [RED, YELLOW, [255, 0, 255, 255]];
    }
}

fn montages() -> Vec<Case> {
    let montage = |name, arguments, holds| drawn("montage", name, arguments, holds);
    let tight = json!({ "Spacing": size(0, 0) });
    let label = json!({ "Label": "iiiiii" });
    rows! { montage;
        automatic: ["@movie", "@red"], "Automatic", [] => |[p]| p.size == (256, 252) && p.count(RED) == 32;
        columns: ["@movie"], {"Columns": 1}, [{"Geometry": "50x50"}, {"Spacing": size(2, 1)}] => |[p]| p.size == (8, 18) && p.is(2, 13, BLUE);
        rows: ["@large", "@large"], {"Rows": 1}, [tight, {"Geometry": "20x20+0+0"}] => |[p]| p.size == (40, 20) && p.ink()[1] == 5;
        pages: ["@movie"], {"Grid": [2, 1]}, [tight] => |[a, b]| a.is(4, 0, GREEN) && b.is(0, 0, BLUE);
        placed: ["@red"], "Automatic", [{"Geometry": "8x8>+0+0"}, {"Gravity": "SouthEast"}, {"Background": color("blue")}]
            => |[p]| p.corners() == [BLUE, BLUE, BLUE, RED];
        border: ["@red"], "Automatic", [tight, {"Border": [2, color("blue")]}] => |[p]| p.size == (8, 8) && p.count(BLUE) == 48;
        frame: ["@red"], "Automatic", [tight, {"Frame": "5x5+1+1"}] => |[p]| p.size.0 >= 14 && p.count(RED) == 16 && p.colors() > 3;
        shadow: ["@step"], "Automatic", ["Shadow"] => |[p]| p.colors() > 9;
        label: ["@red"], "Automatic", [label] => |[p]| p.size.1 > 130 && p.ink()[2] - p.ink()[0] < 25;
        font_file: ["@red"], "Automatic", [label, {"Font": "@mono_font"}] => |[p]| p.ink()[2] - p.ink()[0] > 35;
        font_name: ["@red"], "Automatic", [label, {"FontName": "Liberation Mono"}, {"PointSize": 24}] => |[p]| p.ink()[2] - p.ink()[0] > 75;
    }
}

fn comparisons() -> Vec<Case> {
    let compared = |name: &str, arguments: Value, equal: bool, low: f64, high: f64| {
        Case::ok(format!("compare_{name}"), "compare", arguments.clone(), move |_, result| {
            assert_eq!((&result["equal"], &result["metric"]), (&json!(equal), &arguments[2]));
            assert!((low..=high).contains(&result["distortion"].as_f64().unwrap()), "{result}");
        })
    };
    // The samples of `step` and `ramp` differ by 0 to 64 of 255: by 32 on average.
    let metrics = [
        ("AbsoluteError", 240.0, 240.0),
        ("Fuzz", 9500.0, 9600.0),
        ("MeanAbsoluteError", 8224.0, 8224.1),
        ("MeanErrorPerPixel", 6e6, 7e6),
        ("MeanSquaredError", 1380.0, 1390.0),
        ("NormalizedCrossCorrelation", 0.86, 0.88),
        ("PeakAbsoluteError", 16448.0, 16448.1),
        ("PeakSignalToNoiseRatio", 16.7, 16.8),
        ("RootMeanSquaredError", 9500.0, 9600.0),
        ("StructuralSimilarity", 0.2, 0.7),
        ("StructuralDissimilarity", 0.15, 0.4),
    ];
    let measured = |(metric, low, high): (&str, _, _)| {
        compared(metric, json!(["@step", "@ramp", metric, []]), false, low, high)
    };
    let marks = json!([{ "HighlightColor": color("blue") }, { "LowlightColor": color("yellow") }, { "Compose": "Src" }]);
    let mut cases = Vec::from(metrics.map(measured));
    cases.extend([
        compared("equal", json!(["@quad", "@bmp", other("RMSE"), []]), true, 0.0, 0.0),
        compared("fuzz", json!(["@step", "@ramp", "AbsoluteError", [{ "Fuzz": "50%" }]]), true, 0.0, 0.0),
        compared(
            "channels",
            json!(["@red", "@blue", "AbsoluteError", [{ "Channels": ["Green"] }]]),
            true,
            0.0,
            0.0,
        ),
        compared("sizes", json!(["@dark", "@dark_and_wide", "AbsoluteError", []]), false, 0.0, 0.0),
        Case::ok(
            "compare_marks",
            "compare",
            json!(["@step", "@ramp", "AbsoluteError", marks]),
            |bench, result| {
                let marked = Pixels::decode(bench, &result["difference"]);
                assert_eq!((marked.count(BLUE), marked.count(YELLOW)), (240, 16));
            },
        ),
    ]);
    cases
}

fn photos() -> Vec<Case> {
    let many = |name, arguments, holds| drawn("transform_many", name, arguments, holds);
    let thumbnail = |name, arguments, holds| drawn("photo_thumbnail", name, arguments, holds);
    let sheet = |name, arguments, holds| drawn("photo_sheet", name, arguments, holds);
    let layout = json!({ "columns": 2, "tile": size(40, 40), "margin": 5, "point_size": 10, "color": color("blue"), "background": color("yellow") });
    let mut cases = rows! { many;
        keeps_order: ["@blue", "@red", "@blue"], [{"Clut": "@inverse"}] => |frames| firsts(frames) == [YELLOW, [0, 255, 255, 255], YELLOW];
        starts_afresh: ["@quad", "@quad"], [{"Crop": area(2, 2, 0, 0)}, {"Extent": [area(3, 3, 0, 0), "SouthEast", color("blue")]}, {"AddNoise": ["Gaussian", 0.1]}]
            => |[a, b]| a == b;
    };
    cases.extend(rows! { thumbnail;
        is_upright: "@photo", (size(40, 40)) => |[p]| p.size == (20, 40) && p.at(2, 2)[2] > 240 && p.level(2, 2) < 15;
        is_never_enlarged: "@small_photo", (size(99, 99)) => |[p]| p.size == (16, 8);
        is_of_the_first_frame: "@movie", (size(2, 2)) => |[p]| p.count(RED) == 4;
        is_in_srgb: "@wide_gamut", (size(2, 2)) => |[p]| p.is(0, 0, [227, 100, 42, 255]);
        of_ink: "@cmyk_jpeg", (size(2, 2)) => |[p]| p.is(0, 0, [200, 100, 50, 255]);
        of_gray: "@gray_png", (size(16, 16)) => |[p]| p.ends() == (64, 192);
    });
    cases.extend(rows! { sheet;
        lays_out_rows: [["a", "@red"], ["", "@half"], ["a long caption that wraps", "@large"]], layout
            => |[p]| p.size.0 == 100 && p.size.1 > 150 && p.is(25, 27, RED) && p.is(80, 27, YELLOW) && p.corners() == [YELLOW; 4];
        keeps_colour_after_gray: [["a", "@gray_png"], ["b", "@red"]], {} => |[p]| p.size.0 == 512 && p.count(RED) == 16;
    });
    let jpeg = |fixture: &str| json!([fixture, size(16, 16), encoding("JPG", json!([{ "Quality": 100 }]))]);
    cases.extend([
        Case::ok("photo_thumbnail_has_no_exif", "photo_thumbnail", jpeg("@photo"), |bench, image| {
            assert_eq!(bench.ok("read_exif", json!([image])), json!({}));
        }),
        Case::ok("photo_thumbnail_is_white_where_clear", "photo_thumbnail", jpeg("@half"), |bench, image| {
            assert!(Pixels::decode(bench, &image).is(15, 0, WHITE));
        }),
    ]);
    cases
}
