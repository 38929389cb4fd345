//! Each keyword of each option. Many share a job: a fixture is read afresh for each, and gives one frame.

use serde_json::{Value, json};

use super::pixels::*;
use super::{area, color, drawn, other, read, rendered, size};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [samples(), shapes(), operators()].into_iter().flatten().collect()
}

/// The variants named in `names`, and `Other(extra)`.
pub fn variants(names: &str, extra: &str) -> Vec<Value> {
    names.split_whitespace().map(Value::from).chain([other(extra)]).collect()
}

/// Steps that apply the operations of each variant to a fixture of their own.
fn each(
    fixture: &str,
    variants: impl IntoIterator<Item = Value>,
    operations: impl Fn(Value) -> Value,
) -> Value {
    variants.into_iter().flat_map(|it| [read(fixture), json!({ "Group": operations(it) })]).collect()
}

fn levels_are(frames: &[Pixels], levels: &[u8]) -> bool {
    frames.len() == levels.len()
        && frames.iter().zip(levels).all(|(p, level)| p.level(0, 0).abs_diff(*level) <= 1)
}

fn samples() -> Vec<Case> {
    let methods = "Average Brightness Lightness Mean MeanSquare Rec601Luma Rec601Luminance Rec709Luma \
                   Rec709Luminance RootMeanSquare";
    let intensity = each("brown", variants(methods, "Brightness"), |it| json!([{ "Grayscale": it }]));
    let first_channel =
        |space| json!([{ "ConvertColorspace": space }, { "SelectChannels": ["Red"] }, "SeparateChannels"]);
    let spaces = each("brown", variants("Srgb Rgb Gray Cmyk Lab Lch Hsl Hsv Xyz Yuv", "CMY"), first_channel);
    let arithmetic = json!([
        ["Add", 2570],
        ["Subtract", 2570],
        ["Multiply", 3],
        ["Divide", 2],
        ["Pow", 2],
        ["Log", 10],
        ["Min", 257],
        ["Max", 25700],
        ["Set", 514],
        ["Threshold", 100],
        ["And", 49152],
        ["Or", 32768],
        ["Xor", 16384],
        [other("LeftShift"), 1]
    ]);
    let arithmetic = each("dark", arithmetic.as_array().unwrap().clone(), |it| json!([{ "Evaluate": it }]));
    let negated = |it| json!([{ "Alpha": "Set" }, { "SelectChannels": [it] }, "Negate"]);
    let light = each("brown", variants("Red Green Blue Alpha Gray Rgb Rgba All", "RB"), negated);
    let negated_ink = |it| json!([{ "ConvertColorspace": "Cmyk" }, { "SelectChannels": [it] }, "Negate"]);
    let ink = each("red", variants("Cyan Magenta Yellow Black Cmyk Cmyka", "CM"), negated_ink);
    let modes =
        variants("Activate Deactivate Set Opaque Transparent Extract Copy Shape Background", "Remove");
    let alpha = each("half", modes, |it| json!([{ "Alpha": it }]));
    let kinds =
        variants("Gaussian Impulse Laplacian MultiplicativeGaussian Poisson Random Uniform", "Gaussian");
    let noise: Value = kinds.iter().map(|it| json!({ "Read": { "Noise": [size(16, 16), it] } })).collect();
    vec![
        rendered("intensities", intensity, |frames| {
            levels_are(frames, &[117, 200, 125, 117, 69, 124, 64, 118, 55, 132, 200])
        }),
        rendered("colorspaces", spaces, |frames| {
            levels_are(frames, &[200, 147, 118, 0, 137, 137, 14, 14, 74, 124, 55])
        }),
        rendered("arithmetic", arithmetic, |frames| {
            levels_are(frames, &[74, 54, 192, 32, 16, 134, 1, 100, 2, 255, 64, 192, 0, 128])
        }),
        rendered("channels_of_light", light, |frames| {
            let (red, all) = ([55, 100, 50, 255], [55, 155, 205, 0]);
            let (green, blue, alpha) = ([200, 155, 50, 255], [200, 100, 205, 255], [200, 100, 50, 0]);
            firsts(frames)
                == [red, green, blue, alpha, red, [55, 155, 205, 255], all, all, [55, 100, 205, 255]]
        }),
        // These frames are CMYK, and red is magenta and yellow.
        rendered("channels_of_ink", ink, |frames| {
            let inks = [
                [1, 1, 1, 0],
                [0, 0, 1, 0],
                [0, 1, 0, 0],
                [0, 1, 1, 1],
                [1, 0, 0, 1],
                [1, 0, 0, 1],
                [1, 0, 1, 0],
            ];
            firsts(frames) == inks.map(|inks| inks.map(|ink| ink * 255))
        }),
        rendered("alpha_modes", alpha, |frames| {
            let sides: Vec<_> = frames.iter().map(|p| (p.at(0, 0), p.at(15, 0))).collect();
            let (kept, opaque, clear_white) = ((RED, CLEAR), (RED, BLACK), [255, 255, 255, 0]);
            let (copied, shaped) = (([255, 0, 0, 54], CLEAR), ([255, 255, 255, 54], clear_white));
            let (cleared, extracted) = (([255, 0, 0, 0], CLEAR), (WHITE, BLACK));
            sides
                == [
                    kept,
                    opaque,
                    kept,
                    opaque,
                    cleared,
                    extracted,
                    copied,
                    shaped,
                    (RED, clear_white),
                    (RED, WHITE),
                ]
        }),
        rendered("noises", noise, |frames| {
            frames.len() == 8 && all_differ(&frames[..7]) && frames.iter().all(|p| p.colors() > 1)
        }),
    ]
}

fn shapes() -> Vec<Case> {
    let names = "Point Box Triangle Hermite Hann Hamming Blackman Gaussian Quadratic Cubic Catrom Mitchell Lanczos Robidoux";
    let resized = json!({ "Group": [{ "Resize": { "ExactSize": size(7, 7) } }] });
    let filter = |it| [json!({ "Setting": { "Filter": it } }), read("busy"), resized.clone()];
    let filters = variants(names, "Welch").into_iter().flat_map(filter).collect();
    let sides =
        "NorthWest North NorthEast West Center East SouthWest South SouthEast".split(' ').map(Value::from);
    let gravities = each("red", sides, |it| json!([{ "Extent": [area(8, 8, 0, 0), it, color("white")] }]));
    let names = "Convolve Correlate Erode Dilate Open Close EdgeIn EdgeOut Edge TopHat BottomHat HitAndMiss Thinning Thicken";
    let kernel = |method: &Value| match method.as_str() {
        Some("Convolve" | "Correlate") => "3x1: 1,0,0",
        Some("HitAndMiss" | "Thinning" | "Thicken") => {
            if method == "Thicken" {
                "3x1: 1,0,-"
            } else {
                "3x1: 0,1,-"
            }
        }
        _ => "Square:1",
    };
    let morphology = |fixture| {
        each(fixture, variants(names, "Dilate:2"), |it| json!([{ "Morphology": [it, kernel(&it)] }]))
    };
    fn whites(frames: &[Pixels]) -> Vec<usize> {
        frames.iter().map(|p| p.count(WHITE)).collect()
    }
    // The first eight all move the picture two pixels to the right.
    let pairs = [0, 0, 2, 0, 32, 0, 34, 0, 0, 32, 2, 32, 32, 32, 34, 32];
    let distortions = json!([
        ["Affine", pairs],
        ["AffineProjection", [1, 0, 0, 1, 2, 0]],
        ["ScaleRotateTranslate", [0, 0, 1, 0, 2, 0]],
        ["Perspective", pairs],
        ["PerspectiveProjection", [1, 0, 2, 0, 1, 0, 0, 0]],
        ["BilinearForward", pairs],
        ["BilinearReverse", pairs],
        ["Polynomial", ([&[1][..], &pairs].concat())],
        ["Arc", [90]],
        ["Polar", [0]],
        ["DePolar", [0]],
        ["Barrel", [0, 0, 0, 2]],
        ["BarrelInverse", [0, 0, 0, 2]],
        [other("Shepards"), [16, 16, 18, 16]]
    ]);
    let distortions = each(
        "square",
        distortions.as_array().unwrap().clone(),
        |it| json!([{ "Distort": [it[0], it[1], false] }]),
    );
    vec![
        rendered("filters", filters, |frames| frames.len() == 15 && all_differ(frames)),
        rendered("gravities", gravities, |frames| {
            frames
                .iter()
                .map(|p| (p.ink()[0], p.ink()[1]))
                .eq([0, 2, 4].into_iter().flat_map(|y| [(0, y), (2, y), (4, y)]))
        }),
        rendered("morphology_of_a_square", morphology("square"), |frames| {
            whites(frames) == [256, 256, 196, 324, 256, 256, 60, 68, 128, 0, 0, 16, 240, 272, 400]
                && frames[0].is(7, 16, WHITE)
                && frames[1].is(24, 16, WHITE)
        }),
        rendered("morphology_of_a_dot", morphology("dot"), |frames| {
            whites(frames) == [1, 1, 0, 9, 0, 1, 1, 8, 9, 1, 0, 1, 0, 2, 25]
        }),
        rendered("distortions", distortions, |frames| {
            let has_moved = |p: &Pixels| p.is(8, 16, BLACK) && p.is(24, 16, WHITE);
            let [moved @ .., arc, polar, depolar, barrel, inverse, shepards] = frames else { return false };
            moved.len() == 8
                && moved.iter().chain([shepards]).all(has_moved)
                && arc.size.0 > 32
                && polar.is(16, 16, BLACK)
                && polar.level(8, 16) > 200
                && depolar.is(16, 2, WHITE)
                && depolar.is(16, 30, BLACK)
                && barrel.count(WHITE) < 100
                && inverse.count(WHITE) > 800
        }),
    ]
}

/// Brown (200, 100, 50) over slate (60, 120, 180).
fn operators() -> Vec<Case> {
    macro_rules! operators {
        ($($operator:expr => $color:expr,)*) => {vec![$({
            let (operator, name) = (json!($operator), stringify!($operator).replace(['"', '(', ')'], "").to_lowercase());
            drawn("composite", &name, json!(["@slate", "@brown", null, operator, []]), |frames| frames[0].is(0, 0, $color))
        }),*]};
    }
    const BROWN: Rgba = [200, 100, 50, 255];
    const SLATE: Rgba = [60, 120, 180, 255];
    operators! {
        "Over" => BROWN, "Atop" => BROWN, "In" => BROWN, "Copy" => BROWN, "Src" => BROWN,
        "DstOver" => SLATE, "Dst" => SLATE, "Out" => CLEAR, "Xor" => CLEAR,
        "Multiply" => [47, 47, 35, 255], "Screen" => [213, 173, 195, 255], "Overlay" => [94, 94, 134, 255],
        "Darken" => [60, 100, 50, 255], "Lighten" => [200, 120, 180, 255], "Difference" => [140, 20, 130, 255],
        "Exclusion" => [166, 126, 159, 255], "Plus" => [255, 220, 230, 255], "Minus" => [140, 0, 0, 255],
        "CopyAlpha" => [60, 120, 180, 118], other("CopyRed") => [200, 120, 180, 255],
    }
}
