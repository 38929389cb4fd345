//! Nothing that is written tells where it was recorded, unless that is asked for. And an MP4 plays as it arrives.

use serde_json::{Value, json};

use super::observe::{contains, position};
use super::request::{format, pair, range, stored};
use crate::support::exiftool;
use crate::support::tools::Case;

/// A call whose file has the title of its input, or not, and likewise the place.
fn telling(name: &str, function: &'static str, arguments: Value, has_title: bool, has_place: bool) -> Case {
    Case::ok(format!("location_{name}"), function, arguments, move |bench, result| {
        let bytes = bench.bytes(result.get(0).unwrap_or(&result));
        let tags = exiftool::tags(&bench.sandbox, &bytes);
        assert_eq!(tags.contains("48.858") || contains(&bytes, "48.858"), has_place, "{tags}");
        assert_eq!(contains(&bytes, "Summer"), has_title, "{tags}");
    })
}

pub fn cases() -> Vec<Case> {
    let hidden = |name: &str, function, arguments| telling(name, function, arguments, true, false);
    let kept = |name: &str, function, arguments| telling(name, function, arguments, true, true);
    let (phone, matroska, keep) = ("@android.mp4", format("matroska"), json!(["KeepLocation"]));
    let any_tag = json!([{ "MovFlags": ["use_metadata_tags"] }]);
    let own_tag = json!({ "metadata": { "location": "+48.8583+002.2944/" } });
    let sound_only = json!([[phone], [{ "kind": "Audio" }], { "format": matroska }]);
    let mut cases = vec![
        hidden("transcoded", "transcode", json!([stored(phone), [], {}])),
        hidden("of_streams", "transcode", json!([stored("@tagged.mkv"), [], { "format": matroska }])),
        hidden("in_other_languages", "remux", json!([phone, matroska, []])),
        hidden("of_an_iphone", "remux", json!(["@iphone.mov", format("mov"), any_tag])),
        hidden("in_subtitles", "remux", json!(["@dji.mp4", format("mp4"), []])),
        hidden("trimmed", "trim_copy", json!([phone, range(0.0, 1.0), format("mp4")])),
        telling("joined", "join_copy", json!([["@tagged.mkv", "@tagged.mkv"], matroska]), false, false),
        hidden("concatenated", "concatenate", json!([[phone, phone], {}, {}])),
        hidden("muxed", "mux", sound_only),
        hidden("of_sound", "extract_audio", json!([phone, { "codec": "Flac" }, format("flac")])),
        hidden("of_segments", "segment", json!([stored(phone), [], {}, {}])),
        kept("kept", "transcode", json!([stored(phone), [], { "options": keep }])),
        kept("kept_of_an_iphone", "transcode", json!([stored("@iphone.mov"), [], { "options": keep }])),
        kept("kept_in_subtitles", "remux", json!(["@dji.mp4", format("mp4"), keep])),
        kept("set_by_the_workflow", "transcode", json!([stored(phone), [], own_tag])),
    ];
    for kind in ["jpg", "png"] {
        let song = format!("@located-{kind}.mp4");
        let copied = json!([[song], [{ "kind": "Video" }, { "kind": "Audio" }], {}]);
        let calls = [
            ("remuxed", "remux", json!([song, format("mp4"), []]), false),
            ("attached", "remux", json!([song, matroska, []]), false),
            ("trimmed", "trim_copy", json!([song, range(0.5, 0.5), format("mp4")]), false),
            ("muxed", "mux", copied, false),
            ("kept", "remux", json!([song, format("mp4"), keep]), true),
        ];
        for (name, function, arguments, is_kept) in calls {
            cases.push(Case::ok(
                format!("location_of_{kind}_cover_{name}"),
                function,
                arguments,
                move |bench, out| {
                    let bytes = bench.bytes(&out);
                    assert!(contains(&bytes, if kind == "png" { "IHDR" } else { "JFIF" }));
                    assert_eq!(contains(&bytes, "Secretville"), is_kept);
                },
            ));
        }
    }
    let layouts = [
        ("by_default", "mp4", json!([]), true),
        ("in_mov", "mov", json!([]), true),
        ("unless_there_are_flags", "mp4", json!([{ "MovFlags": [] }]), false),
        ("unless_there_are_other_flags", "mp4", json!([{ "Other": pair("movflags", "write_colr") }]), false),
    ];
    for (name, container, options, is_first) in layouts {
        let arguments = json!([phone, format(container), options]);
        cases.push(Case::ok(format!("index_is_first_{name}"), "remux", arguments, move |bench, out| {
            let [index, data] = ["moov", "mdat"].map(|name| position(&bench.bytes(&out), name).unwrap());
            assert_eq!(index < data, is_first);
        }));
    }
    cases
}
