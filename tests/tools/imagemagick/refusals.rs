//! Bad requests and bad files.

use serde_json::{Value, json};

use super::{area, at, color, define, encoding, other, read, size, stored};
use crate::support::tools::Case;

const INVALID: &str = "InvalidRequest";
const UNSUPPORTED: &str = "UnsupportedOperation";
const FAILED: &str = "ProcessFailed";

pub fn cases() -> Vec<Case> {
    [operations(), files(), calls()].into_iter().flatten().collect()
}

fn operations() -> Vec<Case> {
    let refused = |name: &str, operation: Value, kind, text| {
        Case::err(
            format!("refuses_{name}"),
            "transform",
            json!([stored("page"), [operation], {}]),
            kind,
            text,
        )
    };
    let draw = |style: Value, primitive: Value| json!({ "Draw": [style, [primitive]] });
    let write = |text: &str| json!({ "Annotate": [at(9, 9), text] });
    let in_font = |name: &str| draw(json!([{ "FontName": name }]), json!({ "Text": [at(9, 9), "a"] }));
    let border = |value| json!({ "Border": [size(1, 1), color(value)] });
    vec![
        refused("a_file_as_a_colour", border("/etc/hostname"), INVALID, "is not a colour"),
        refused("a_coder_as_a_colour", border("rose:"), INVALID, "is not a colour"),
        refused("an_unknown_colour", border("bleu"), FAILED, "unrecognized color `bleu'"),
        refused(
            "an_unknown_fill",
            json!({ "Colorize": ["50", color("bleu")] }),
            FAILED,
            "unrecognized color `bleu'",
        ),
        refused("an_escape_in_a_value", json!({ "Level": "%w" }), INVALID, "only after a number"),
        refused(
            "a_file_as_a_kernel",
            json!({ "Morphology": ["Erode", " @kernel"] }),
            INVALID,
            "only after a number",
        ),
        refused("a_file_as_a_formula", json!({ "FxExpression": "@formula" }), INVALID, "`@`"),
        refused(
            "a_file_as_a_property",
            json!({ "SetProperty": ["Profile", "a.icc"] }),
            INVALID,
            "ApplyProfile",
        ),
        refused("a_file_as_a_font", in_font("/etc/hostname"), INVALID, "a font's name"),
        refused("an_unknown_font", in_font("Comic Sans"), FAILED, "`font_names`"),
        refused(
            "a_command_in_a_path",
            draw(json!([]), json!({ "Path": "M0,0' text 0,0 'a" })),
            INVALID,
            "a path",
        ),
        refused("a_name_in_a_define", define("a=b", "c", "d"), INVALID, "namespace"),
        refused("an_option_as_a_keyword", json!({ "Alpha": other("-negate") }), FAILED, "-negate"),
        refused("no_points", draw(json!([]), json!({ "Polygon": [] })), INVALID, "must not be empty"),
        refused("no_primitives", json!({ "Draw": [[], []] }), INVALID, "must not be empty"),
        refused("a_ragged_kernel", json!({ "Convolve": [1, 2, 3] }), INVALID, "must be square"),
        refused("odd_connectivity", json!({ "ConnectedComponents": 6 }), INVALID, "4 or 8"),
        refused("a_crop_outside", json!({ "Crop": area(5, 5, 500, 0) }), FAILED, "does not contain image"),
        refused("a_write_mask", json!({ "WriteMask": "@mask" }), UNSUPPORTED, "`composite`"),
        refused("control_characters", write("a\u{7}"), INVALID, "control character"),
        refused("a_shaped_script", write("سلام"), UNSUPPORTED, "`text_image`"),
        refused("missing_glyphs", write("ไทย"), UNSUPPORTED, "`FontName`"),
    ]
}

fn files() -> Vec<Case> {
    let source = |name: &str, source: Value, kind, text| {
        Case::err(format!("refuses_{name}"), "transform", json!([source, [], {}]), kind, text)
    };
    let hinted =
        |fixture: &str, format| json!({ "Stored": [fixture, "All", [{ "FormatHint": { "name": format } }]] });
    let target = |name: &str, format, options: Value, kind, text| {
        Case::err(
            format!("refuses_{name}"),
            "transform",
            json!([stored("red"), [], encoding(format, options)]),
            kind,
            text,
        )
    };
    vec![
        source("what_is_no_image", stored("garbage"), FAILED, "this is not an image"),
        source("a_cut_photo", stored("cut_photo"), FAILED, "cut short"),
        source("a_missing_frame", json!({ "Stored": ["@movie", { "Frame": 9 }, []] }), FAILED, "frame"),
        source("a_locked_pdf", stored("locked_pdf"), FAILED, "password"),
        source("a_drawing_script", hinted("@mvg", "mvg"), FAILED, "security policy"),
        source("an_msl_script", hinted("@msl", "msl"), FAILED, "security policy"),
        source("an_empty_canvas", json!({ "Checkerboard": size(0, 4) }), INVALID, "at least 1x1"),
        source(
            "a_vast_canvas",
            json!({ "Canvas": [size(900_000, 900_000), color("red")] }),
            FAILED,
            "resources.memory_bytes",
        ),
        source("frames_in_one_png", stored("movie"), "UnexpectedOutput", "`Separate`"),
        target("a_device", " X ", json!([]), INVALID, "device"),
        target("a_path_as_a_format", "png:/tmp/a", json!([]), INVALID, "a format"),
        target("an_unknown_format", "jpge", json!([]), FAILED, "`formats`"),
        target("video", "mp4", json!([]), UNSUPPORTED, "tools.ffmpeg"),
        target("heic", "heic", json!([]), UNSUPPORTED, "avif"),
        target("lossless_jpeg", "jpeg", json!([{ "Compression": "LosslessJpeg" }]), UNSUPPORTED, "lossy"),
    ]
}

fn calls() -> Vec<Case> {
    let invalid = |name: &str, function, arguments, text| {
        Case::err(format!("refuses_{name}"), function, arguments, INVALID, text)
    };
    vec![
        invalid(
            "work_before_a_read",
            "render",
            json!([[{ "Group": ["Flip"] }, read("red")], {}]),
            "must read an image",
        ),
        invalid("an_empty_batch", "transform_many", json!([[], [], {}]), "must not be empty"),
        invalid(
            "a_separated_batch",
            "transform_many",
            json!([["@red"], [], { "mode": "Separate" }]),
            "`Adjoin`",
        ),
        invalid("an_empty_montage", "montage", json!([[], "Automatic", [], {}]), "must not be empty"),
        invalid("no_columns", "montage", json!([["@red"], { "Columns": 0 }, [], {}]), "at least 1"),
        invalid("an_empty_sheet", "photo_sheet", json!([[], {}, {}]), "must not be empty"),
        invalid("no_channels", "extract_pixels", json!(["@red", { "channels": [] }]), "must not be empty"),
        invalid(
            "light_with_ink",
            "extract_pixels",
            json!(["@red", { "channels": ["Red", "Cyan"] }]),
            "either RGB or CMYK",
        ),
        invalid(
            "one_of_several",
            "output_image",
            json!([{ "Multiple": ["@red", "@red"] }]),
            "`output_images`",
        ),
        Case::err(
            "refuses_right_to_left",
            "render",
            json!([[{ "Setting": { "Direction": "RTL" } }, read("red")], {}]),
            UNSUPPORTED,
            "`text_image`",
        ),
        Case::err(
            "refuses_to_compare_garbage",
            "compare",
            json!(["@red", "@garbage", "Fuzz", []]),
            FAILED,
            "not an image",
        ),
        Case::err(
            "refuses_a_batch_with_garbage",
            "transform_many",
            json!([["@red", "@garbage", "@blue"], [], {}]),
            FAILED,
            "not an image",
        ),
    ]
}
