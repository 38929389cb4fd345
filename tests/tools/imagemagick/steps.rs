//! Sources, settings, groups, lists of frames and drawing.

use serde_json::{Value, json};

use super::fixtures::PASSWORD;
use super::operations::transformed;
use super::pixels::*;
use super::{area, at, color, define, drawn, rendered, size};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [sources(), settings(), sequences(), drawing()].into_iter().flatten().collect()
}

fn sources() -> Vec<Case> {
    let generated = |name, source: Value, holds| drawn("generate", name, json!([source[0], []]), holds);
    let stored =
        |name, parts: Value, holds| drawn("transform", name, json!([{ "Stored": parts }, []]), holds);
    let builtin = |kind| json!({ "Read": { "Builtin": kind } });
    let mut cases = rows! { generated;
        canvas: {"Canvas": [size(3, 2), color("rgba(0, 0, 100%, 0.5)")]} => |[p]| p.size == (3, 2) && p.is(0, 0, [0, 0, 255, 128]);
        linear_gradient: {"LinearGradient": [size(2, 9), color("red"), color("#00f")]} => |[p]| p.corners() == [RED, RED, BLUE, BLUE];
        radial_gradient: {"RadialGradient": [size(9, 9), color("red"), color("blue")]} => |[p]| p.is(4, 4, RED) && p.is(0, 0, BLUE);
        checkerboard: {"Checkerboard": size(30, 30)} => |[p]| p.colors() == 2 && p.at(0, 0) == p.at(29, 29) && p.at(0, 0) != p.at(29, 0);
    };
    cases.extend(rows! { stored;
        one_frame: "@movie", {"Frame": 1}, [] => |frames| firsts(frames) == [GREEN];
        frame_range: "@movie", {"Range": [1, 2]}, [] => |frames| firsts(frames) == [GREEN, BLUE];
        selected_frames: "@movie", {"Selected": [2, 0]}, [] => |frames| firsts(frames) == [BLUE, RED];
        raw_pixels: "@raw", "All", [{"FormatHint": {"name": "gray"}}, {"Size": size(2, 1)}, {"Depth": 8}, {"FormatHint": {"name": " RGB "}}]
            => |[p]| p.all == [RED, BLUE];
        pdf_pages: "@pdf", "All", [{"Density": at(144, 144)}, {"Background": color("yellow")}, {"Alpha": {"Other": "Remove"}}]
            => |[a, b]| a.size == (144, 36) && a.is(9, 9, RED) && b.is(9, 9, BLUE) && b.is(99, 9, YELLOW);
        pdf_as_ink: "@pdf", {"Frame": 0}, [{"Colorspace": "Cmyk"}] => |[p]| p.level(9, 9) == 0 && p.at(9, 9)[1] > 230;
        svg: "@svg", "All", [] => |[p]| p.size == (8, 4) && p.is(1, 1, RED);
        dense_svg: "@svg", "All", [{"Density": at(192, 192)}] => |[p]| p.size == (16, 8) && p.alpha(15, 0) == 0;
        read_profile: "@wide_gamut", "All", [{"Profile": "@srgb"}] => |[p]| p.level(0, 0) > 220;
        read_define: "@photo", "All", [define("jpeg", "size", "80x40")] => |[p]| p.size == (40, 80);
    });
    cases.extend(rows! { rendered;
        builtins: {"Read": {"Checkerboard": size(2, 2)}}, (builtin("Logo")), (builtin("Rose")), (builtin("Wizard")), (builtin("Granite")), (builtin("Netscape"))
            => |[_, frames @ ..]| frames.iter().map(|p| p.size).eq([(640, 480), (70, 46), (480, 640), (128, 128), (216, 144)]);
        read_options_spare_earlier_frames: "half", {"Read": {"Stored": ["@half", "All", [{"Alpha": "Opaque"}]]}}
            => |[a, b]| a.alpha(15, 0) == 0 && b.alpha(15, 0) == 255;
        extract: {"Operation": {"Extract": area(4, 2, 8, 0)}}, "quad" => |[p]| p.size == (4, 2) && p.count(GREEN) == 8;
        group_of_a_read: "red", "movie", {"Group": ["Negate"]}, {"Group": [{"Sample": size(2, 2)}]}
            => |[red, rest @ ..]| red.count(RED) == 16 && rest.len() == 3 && rest[2].count(YELLOW) == 4;
        group_of_the_last_frame: "movie", {"Operation": "Flip"}, {"Group": ["Negate"]} => |frames| firsts(frames) == [RED, GREEN, YELLOW];
    });
    cases
}

fn set(name: &str, value: impl Into<Value>) -> Value {
    json!({ "Setting": { name: value.into() } })
}

fn settings() -> Vec<Case> {
    let circle = json!({ "Group": [{ "Draw": [[], [{ "Circle": [at(20, 20), at(20, 10)] }]] }] });
    let shifted =
        |by: f64| json!({ "Operation": { "Distort": ["ScaleRotateTranslate", [0, 0, 1, 0, by, 0], false] } });
    let noise = json!({ "Read": { "Noise": [size(4, 4), "Random"] } });
    let halved = json!({ "Group": [{ "Resize": { "ExactSize": size(8, 8) } }] });
    let two_colors = json!({ "Group": [{ "Quantize": [2, "Srgb"] }] });
    rows! { rendered;
        antialias: (set("Antialias", false)), "page", circle, (set("Antialias", true)), "page", circle => |[a, b]| a.colors() == 2 && b.colors() > 2;
        authenticate: (set("Authenticate", PASSWORD)), "locked_pdf" => |[a, b]| a.is(9, 9, RED) && b.is(9, 9, BLUE);
        bias: (set("Bias", "25%")), "dark", {"Operation": {"Morphology": ["Convolve", "1x1: 1"]}} => |[p]| p.is(0, 0, gray(128));
        background: (set("Background", color("blue"))), "quad", {"Operation": {"Rotate": 45}} => |[p]| p.corners() == [BLUE; 4];
        border_color: (set("BorderColor", color("yellow"))), "red", {"Operation": {"Polaroid": 0}} => |[p]| p.count(YELLOW) > 99;
        pen: (set("Fill", color("red"))), (set("Stroke", color("blue"))), (set("StrokeWidth", 6)), "page", circle
            => |[p]| p.is(20, 20, RED) && p.is(20, 8, BLUE) && p.is(20, 12, BLUE);
        gravity: (set("Gravity", "SouthEast")), "quad", {"Operation": {"Crop": area(2, 2, 0, 0)}} => |[p]| p.count(WHITE) == 4;
        dither: (set("Dither", "None")), "ramp", two_colors, (set("Dither", "FloydSteinberg")), "ramp", two_colors
            => |[a, b]| (0..16).all(|y| a.at(7, y) == a.at(7, 0)) && a != b;
        interpolate: (set("Filter", "Point")), (set("Interpolate", "Nearest")), "step", (shifted(0.4)) => |[p]| p.colors() == 2;
        virtual_pixel: (set("VirtualPixel", "Black")), "step", (shifted(4.0)) => |[p]| p.is(0, 8, BLACK);
        support: "step", halved, (set("Support", 0.4)), "step", halved => |[a, b]| a.colors() > 2 && b.colors() == 2;
        seed: (set("Seed", 7)), noise, (set("Seed", 8)), noise, (set("Seed", 7)), noise => |[a, b, c]| a != b && a == c;
        fuzz: (set("Fuzz", "5%")), "speck", {"Operation": {"Opaque": [color("#808080"), color("red")]}} => |[p]| p.count(RED) == 225;
        define: {"Setting": define("gradient", "direction", "east")}, {"Read": {"LinearGradient": [size(9, 2), color("red"), color("blue")]}}
            => |[p]| p.corners() == [RED, BLUE, RED, BLUE];
    }
}

fn sequences() -> Vec<Case> {
    let then = |operation: &str| json!({ "Sequence": operation });
    let placed =
        |fixture: &str, x| json!({ "Read": { "Stored": [fixture, "All", [{ "Page": area(4, 4, x, 0) }]] } });
    let (red, blue) = (placed("@red", 2), placed("@blue", 4));
    rows! { rendered;
        append_horizontal: "movie", (then("AppendHorizontal")) => |[p]| p.size == (12, 4) && p.is(11, 0, BLUE);
        append_vertical: "movie", (then("AppendVertical")) => |[p]| p.size == (4, 12) && p.is(0, 11, BLUE);
        coalesce: "step", (set("Page", area(16, 16, 4, 0))), "red", (then("CoalesceFrames"))
            => |[_, p]| p.size == (16, 16) && p.is(0, 0, gray(64)) && p.is(4, 0, RED);
        page_of_all_frames: "red", (set("Page", area(9, 9, 2, 0))), (then("FlattenLayers")) => |[p]| p.size == (9, 9) && p.ink() == [2, 0, 5, 3];
        deconstruct: "twitch", (then("DeconstructFrames")) => |[_, p]| p.all == [RED];
        optimize: "twitch", (then("OptimizeFrames")) => |[_, p]| p.all == [RED];
        optimize_transparency: "twitch", (then("OptimizeTransparency")) => |[_, p]| p.alpha(0, 0) == 0 && p.is(7, 7, RED);
        flatten: red, blue, (then("FlattenLayers")) => |[p]| p.size == (4, 4) && p.count(RED) == 8;
        merge: red, blue, (then("MergeLayers")) => |[p]| p.size == (6, 4) && p.count(BLUE) == 16;
        mosaic: red, blue, (then("MosaicLayers")) => |[p]| p.size == (8, 4) && p.count(WHITE) == 8;
        reverse: "movie", (then("Reverse")) => |frames| firsts(frames) == [BLUE, GREEN, RED];
        delete: "movie", {"Sequence": {"DeleteFrames": {"Selected": [0, 2]}}} => |frames| firsts(frames) == [GREEN];
        delete_all: "movie", {"Sequence": {"DeleteFrames": "All"}}, "blue" => |frames| firsts(frames) == [BLUE];
        duplicate: "movie", {"Sequence": {"DuplicateFrames": [{"Range": [0, 1]}, 2]}}
            => |frames| firsts(frames) == [RED, GREEN, BLUE, RED, GREEN, RED, GREEN];
        swap: "movie", {"Sequence": {"SwapFrames": [0, 1]}} => |frames| firsts(frames) == [GREEN, RED, BLUE];
        twelve_files_keep_their_order: "blue", {"Sequence": {"DuplicateFrames": ["All", 10]}}, "red"
            => |frames| frames.len() == 12 && frames[11].is(0, 0, RED);
    }
}

fn drawing() -> Vec<Case> {
    let draw =
        |name, row: Value, holds| transformed(name, json!(["page", { "Draw": [row[0], [row[1]]] }]), holds);
    let outline = json!(["NoFill", { "Stroke": color("blue") }, { "StrokeWidth": 3 }]);
    let solid = json!([{ "Stroke": color("blue") }, "NoStroke", { "Fill": color("red") }]);
    let points = json!([at(10, 10), at(40, 10), at(40, 40)]);
    rows! { draw;
        line: outline, {"Line": [at(10, 10), at(40, 10)]} => |[p]| p.is(25, 9, BLUE) && p.is(25, 11, BLUE) && p.is(25, 13, WHITE);
        rectangle: solid, {"Rectangle": area(4, 2, 10, 20)} => |[p]| p.ink() == [10, 20, 14, 22] && p.count(RED) == 15;
        rounded_rectangle: solid, {"RoundedRectangle": [area(30, 30, 10, 10), 9, 9]} => |[p]| p.is(10, 10, WHITE) && p.is(11, 25, RED);
        circle: outline, {"Circle": [at(20, 20), at(30, 20)]} => |[p]| p.is(20, 10, BLUE) && p.is(20, 20, WHITE);
        ellipse: solid, {"Ellipse": [at(40, 20), 30, 10, 0, 180]} => |[p]| p.is(60, 23, RED) && p.is(40, 15, WHITE);
        polygon: outline, {"Polygon": points} => |[p]| p.is(25, 25, BLUE) && p.is(40, 25, BLUE);
        polyline: outline, {"Polyline": points} => |[p]| p.is(25, 25, WHITE) && p.is(40, 25, BLUE);
        bezier: outline, {"Bezier": points} => |[p]| p.is(32, 17, BLUE) && p.is(40, 10, WHITE);
        path: solid, {"Path": "M 10,10 h 20\r\nv 20 h-20 Z"} => |[p]| p.ink() == [10, 10, 30, 30] && p.is(20, 20, RED);
    }
}
