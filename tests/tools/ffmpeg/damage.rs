//! A file that is cut off or corrupt is an `Err`, and one that only makes FFmpeg complain is not.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [every_function(), every_format(), complaints(), salvaging()].into_iter().flatten().collect()
}

fn damaged(name: String, function: &'static str, arguments: Value) -> Case {
    Case::err(name, function, arguments, "UnexpectedOutput", "is damaged")
}

/// The header of `cut-whole.mp4` gives it away. Only reading to the end shows what is wrong with `cut-live.mkv`.
fn every_function() -> Vec<Case> {
    let calls = |file: &str| {
        let output = json!({ "streams": [{}] });
        [
            ("transcode", json!([stored(file), [], {}])),
            ("render", json!([{ "inputs": [{ "source": stored(file) }], "outputs": [output] }])),
            ("concatenate", json!([["@hd.mp4", file], {}, {}])),
            ("mux", json!([[file], [{ "copy": false }], {}])),
            ("extract_frames", json!([file, "EveryFrame", {}])),
            ("thumbnail", json!([file, {}, {}])),
            ("animated_gif", json!([file, {}])),
            ("segment", json!([stored(file), [], {}, {}])),
            ("package_hls", json!([stored(file), [], {}, {}])),
            ("package_dash", json!([stored(file), [], {}, {}])),
            ("package_hls_ladder", json!([file, {}])),
            ("probe", json!([file, { "count_frames": true }])),
            ("inspect", json!([file, { "kind": "Frames" }])),
            ("extract_audio", json!([file, {}, {}])),
            ("measure_loudness", json!([file])),
            ("remux", json!([file, {}, []])),
            ("trim_copy", json!([file, {}, {}])),
            ("join_copy", json!([[file, file], {}])),
        ]
    };
    let mut cases = vec![];
    for file in ["cut-whole.mp4", "cut-live.mkv"] {
        let calls = calls(&format!("@{file}")).into_iter();
        cases.extend(
            calls.map(|(function, arguments)| damaged(format!("{function}_of_{file}"), function, arguments)),
        );
    }
    cases
}

fn every_format() -> Vec<Case> {
    let by_header =
        ["whole.mkv", "whole.ts", "interlaced.mts", "whole.ogg", "tone.wav", "tiled.heic", "photo.webp"];
    let by_decoding = [
        "cut-plain.mp3",
        "cut-optimised.gif",
        "cut-noise.jpg",
        "one-track.mp4",
        "long-one-track.mp4",
        "corrupt-ramp.mp4",
        "corrupt-whole.ogg",
    ];
    let probed = |file| damaged(format!("probe_of_cut-{file}"), "probe", json!([format!("@cut-{file}"), {}]));
    let decoded = |file| {
        damaged(format!("transcode_of_{file}"), "transcode", json!([stored(format!("@{file}")), [], {}]))
    };
    let slides = json!([["@alpha.png", "@cut-photo.webp"], {}, {}]);
    let named =
        Case::err("a_damaged_image_is_named", "video_from_images", slides, "UnexpectedOutput", "image 1: ");
    by_header.into_iter().map(probed).chain(by_decoding.map(decoded)).chain([named]).collect()
}

fn complaints() -> Vec<Case> {
    let lasts = |file: &str| {
        let arguments = json!([stored(format!("@{file}")), [], sound_encoding()]);
        Case::ok(format!("{file}_is_whole"), "transcode", arguments, |bench, out| {
            near(Sound::read(&bench.bytes(&out)).seconds(), 1.2, 0.15);
        })
    };
    let seek = json!(["@open-gop.mp4", { "AtTimes": [time(0.4), time(0.7), time(1.1)] }, {}]);
    let cut = json!(["@open-gop.mp4", range(0.7, 0.5), {}]);
    let mut cases: Vec<_> =
        ["piped.wav", "live.mkv", "whole.ogg", "whole.ts", "bad-tag.mp3"].map(lasts).into();
    cases.extend([
        Case::ok("a_seek_is_no_damage", "extract_frames", seek, |_, out| assert_eq!(list(&out).len(), 3)),
        Case::ok("a_cut_is_no_damage", "trim_copy", cut, |bench, out| {
            assert!(Frame::decode(bench, &out).len() >= 15);
        }),
    ]);
    cases
}

/// `Frame::decode` succeeds only if what was salvaged is whole.
fn salvaging() -> Vec<Case> {
    let copy =
        json!({ "format": format("matroska"), "video": { "codec": { "Other": "copy" } }, "audio": null });
    let keeps = |name: &str, file: &str, encoding: Value, frames: std::ops::RangeInclusive<usize>| {
        Case::ok(name, "salvage", json!([stored(file), [], encoding]), move |bench, out| {
            let found = Frame::decode(bench, &out).len();
            assert!(frames.contains(&found), "{found}");
        })
    };
    vec![
        keeps("salvages_a_beginning", "@cut-whole.mp4", json!({}), 3..=11),
        keeps("salvages_without_encoding", "@cut-whole.mp4", copy, 3..=11),
        keeps("salvages_around_a_hole", "@corrupt-ramp.mp4", json!({}), 30..=40),
    ]
}
