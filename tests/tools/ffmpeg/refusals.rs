//! Requests that are refused before any program runs.

use serde_json::{Value, json};

use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    let (file, clips) = ("@ramp.mp4", ["@ramp.mp4"; 2]);
    let encode = |encoding: Value| ("transcode", json!([stored(file), [], encoding]));
    let filter = |filter: Value| ("transcode", json!([stored(file), [{ "Video": filter }], {}]));
    let option = |option: Value| encode(json!({ "options": [option] }));
    let input = json!({ "source": stored(file) });
    let program = |program: Value| ("render", json!([program]));
    let output = |output: Value| program(json!({ "inputs": [input], "outputs": [output] }));
    let chain = |chain: Value| program(json!({ "inputs": [input], "filters": { "chains": [chain] } }));
    let frames = |selection: Value| ("extract_frames", json!([file, selection, {}]));
    let mux = |mapping: Value| ("mux", json!([[file], [mapping], {}]));
    let flip = json!([{ "Video": "HorizontalFlip" }]);
    let rows = [
        ("a_device", encode(json!({ "format": format("V4L2") })), "is a device"),
        (
            "a_device_as_input",
            program(
                json!({ "inputs": [{ "source": stored(file), "options": [{ "Format": format("wav,alsa") }] }] }),
            ),
            "is a device",
        ),
        ("an_odd_format", encode(json!({ "format": format("mp4 -y") })), "a format may hold only"),
        (
            "an_odd_codec",
            encode(json!({ "video": { "codec": { "Other": "" } } })),
            "a codec must not be empty",
        ),
        (
            "a_hardware_codec",
            encode(json!({ "video": { "codec": { "Other": "h264_nvenc" } } })),
            "needs hardware",
        ),
        ("an_odd_key", encode(json!({ "metadata": { "a=b": "c" } })), "cannot be empty or hold `=`"),
        ("a_nul", encode(json!({ "metadata": { "a": "\0" } })), "NUL"),
        ("a_dash", option(json!({ "Other": pair("-crf", "3") })), "without its leading dash"),
        (
            "a_switch_with_a_value",
            option(json!({ "Other": pair("noautorotate", "other.mp4") })),
            "takes no value",
        ),
        ("an_option_from_a_file", option(json!({ "Other": pair("/filter", "x") })), "may hold only"),
        ("an_odd_flag", option(json!({ "MovFlags": ["a:b"] })), "a flag may hold only"),
        ("a_negative_time", option(json!({ "StartAt": time(-1.0) })), "-ss must be in the range"),
        ("a_zero_denominator", filter(json!({ "FrameRate": ratio(1, 0) })), "denominator 0"),
        ("an_odd_filter", filter(json!({ "Custom": ["null;movie=x", []] })), "a filter's name"),
        (
            "an_odd_filter_option",
            filter(json!({ "Custom": ["scale", [pair("w=1:h", "1")]] })),
            "a filter option's name",
        ),
        ("an_overlay_of_one", filter(json!({ "Overlay": {} })), "needs the graph of `render`"),
        ("no_subtitles", filter(json!({ "BurnSubtitles": {} })), "no file was given"),
        (
            "everything_dropped",
            ("segment", json!([stored(file), ["DropVideo", "DropAudio"], {}, {}])),
            "all left out",
        ),
        (
            "an_odd_segment_format",
            ("package_hls", json!([stored(file), [], {}, { "segment_format": "ts" }])),
            "mpegts",
        ),
        ("no_inputs", program(json!({})), "inputs must not be empty"),
        ("no_outputs", program(json!({ "inputs": [input] })), "outputs must not be empty"),
        ("no_streams", output(json!({})), "streams must not be empty"),
        ("no_filters", chain(json!({})), "filters must not be empty"),
        ("an_odd_label", chain(json!({ "filters": flip, "outputs": ["a];movie"] })), "a label may hold only"),
        (
            "a_missing_input",
            chain(json!({ "inputs": [stream(1, "Video", 0)], "filters": flip })),
            "0..1, and is 1",
        ),
        (
            "sound_as_video",
            output(json!({ "streams": [{ "source": stream(0, "Audio", 0) }] })),
            "cannot be written as video",
        ),
        (
            "a_copy_of_a_filter",
            output(json!({ "streams": [{ "source": { "Filter": "a" }, "encoding": { "Copy": "Video" } }] })),
            "must be encoded",
        ),
        (
            "a_data_encoder",
            output(
                json!({ "streams": [{ "source": stream(0, "Data", 0), "encoding": { "Data": ["klv", []] } }] }),
            ),
            "no encoder of data",
        ),
        ("numbered_mp4", output(json!({ "streams": [{}], "mode": { "NumberedFiles": 0 } })), "image2"),
        ("every_0th_frame", frames(json!({ "EveryNthFrame": 0 })), "at least 1"),
        ("the_best_of_none", frames(json!({ "BestThumbnail": 0 })), "at least 1"),
        ("no_times", frames(json!({ "AtTimes": [] })), "must not be empty"),
        ("one_clip", ("concatenate", json!([[file], {}, {}])), "at least two"),
        (
            "to_join_nothing",
            ("concatenate", json!([clips, { "video": false, "audio": false }, {}])),
            "neither",
        ),
        ("an_unused_encoder", ("concatenate", json!([clips, { "audio": false }, {}])), "encoding.audio"),
        ("to_join_subtitles", ("concatenate", json!([clips, {}, { "subtitle": {} }])), "subtitles"),
        ("no_mappings", ("mux", json!([[file], [], {}])), "mappings must not be empty"),
        ("a_mapping_out_of_range", mux(json!({ "input": 1 })), "0..1, and is 1"),
        ("an_unknown_kind", mux(json!({ "kind": { "Unknown": "odd" } })), "cannot be selected"),
        ("to_encode_data", mux(json!({ "kind": "Data", "copy": false })), "no entry for data"),
        ("no_clips", ("join_copy", json!([[], {}])), "media must not be empty"),
        ("no_images", ("video_from_images", json!([[], {}, {}])), "images must not be empty"),
        ("an_odd_entry", ("inspect", json!([file, { "entries": ["a:format"] }])), "an entry may hold only"),
    ];
    let refused = |(name, (function, arguments), says)| {
        Case::err(format!("refuses_{name}"), function, arguments, "InvalidRequest", says)
    };
    rows.into_iter().map(refused).collect()
}
