//! The functions that convert, cut, join and combine.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [converting(), combining(), copying()].into_iter().flatten().collect()
}

fn converting() -> Vec<Case> {
    let matroska = json!({ "format": format("matroska"), "subtitle": { "codec": "SubRip" }, "metadata": { "title": "Wins" } });
    let of_rich = |name, operations: Value, wanted| {
        probed(name, "transcode", json!([stored("@rich.mkv"), operations, matroska]), wanted)
    };
    let scale = json!({ "Video": { "Scale": { "height": 16 } } });
    let trimmed = json!([{ "Trim": range(0.5, 0.2) }, { "Video": { "SetPresentationTimestamps": "PTS/2" } }, { "Video": { "FrameRate": ratio(20, 1) } }]);
    let tags = json!([{ "SetOutputMetadata": ["title", "Loses"] }, { "SetOutputMetadata": ["NOTE", "a=b"] }, "DropVideo", "DropSubtitles"]);
    let m4a = json!(["@rich.mkv", { "codec": "Alac" }, format("m4a")]);
    let copy_times = json!({ "format": format("framecrc"), "audio": null, "options": ["CopyInputTimestamps"], "video": { "codec": "Raw" } });
    vec![
        probed(
            "default_encoding",
            "transcode",
            json!([stored("@quarters.png"), [], {}]),
            json!({
                "format": { "format_name": "mov,mp4,m4a,3gp,3g2,mj2" }, "streams": [{ "codec_name": "h264", "pixel_format": "yuv420p" }],
            }),
        ),
        of_rich(
            "ffmpeg_chooses_streams",
            json!([scale, { "Audio": { "Resample": 8000 } }]),
            json!({
                "streams": [{ "width": 24 }, { "language": "deu", "sample_rate": 8000 }, { "codec_name": "subrip" }],
            }),
        ),
        of_rich(
            "a_selection_takes_the_first_of_the_rest",
            json!([{ "SelectVideoStream": 0 }, { "SelectVideoStream": 1 }]),
            json!({
                "streams": [{ "width": 48 }, { "language": "eng" }, { "kind": "Subtitle" }],
            }),
        ),
        of_rich(
            "drops_streams_and_sets_tags",
            tags,
            json!({ "streams": [{ "kind": "Audio" }], "format": { "tags": { "title": "Wins", "NOTE": "a=b" } } }),
        ),
        Case::ok(
            "selects_subtitles",
            "transcode",
            json!([stored("@rich.mkv"), [{ "SelectSubtitleStream": 1 }, "DropAudio"], matroska]),
            |bench, out| {
                assert!(
                    contains(&bench.bytes(&out), "Second and longer")
                        && !contains(&bench.bytes(&out), "A_AAC")
                );
            },
        ),
        Case::ok(
            "selects_audio",
            "transcode",
            json!([stored("@rich.mkv"), [{ "SelectAudioStream": 1 }], sound_encoding()]),
            |bench, out| {
                near(Sound::read(&bench.bytes(&out)).tone(0.5, 880.0), TONE, 0.002);
            },
        ),
        Case::ok(
            "trims_after_filtering",
            "transcode",
            json!([stored("@ramp.mp4"), trimmed, picture_encoding()]),
            |bench, out| {
                assert_eq!(numbers(&Frame::all(&bench.bytes(&out))), [10, 11, 12, 13]);
            },
        ),
        Case::ok(
            "a_trim_ends_a_generator",
            "transcode",
            json!([sine(440.0, None), [{ "Trim": range(1.0, 0.5) }], sound_encoding()]),
            |bench, out| {
                assert_eq!(Sound::read(&bench.bytes(&out)).seconds(), 0.5);
            },
        ),
        Case::ok(
            "copies_timestamps",
            "transcode",
            json!([stored("@ramp.ts"), [], copy_times]),
            |bench, out| near(times(&bench.text(&out))[0], 1.6, 0.2),
        ),
        probed(
            "extracts_audio",
            "extract_audio",
            m4a,
            json!({
                "format": { "tags": { "major_brand": "M4A " } }, "streams": [{ "codec_name": "alac", "sample_rate": 8000 }, { "kind": "Data" }],
            }),
        ),
        Case::err(
            "a_missing_stream_fails",
            "extract_audio",
            json!(["@cuts.mp4", {}, {}]),
            "ProcessFailed",
            "matches no streams",
        ),
        Case::err(
            "a_trim_past_the_end_is_no_success",
            "transcode",
            json!([stored("@ramp.mp4"), [{ "Trim": range(9.0, 1.0) }], {}]),
            "UnexpectedOutput",
            "past the end",
        ),
        Case::new(
            "garbage_fails_with_a_tidy_message",
            "remux",
            json!(["@broken.png", format("wav"), []]),
            |_, result| {
                let error = &result["Err"];
                assert!(error["kind"] == "ProcessFailed" && error["exit_code"].is_i64(), "{result}");
                assert!(
                    error["message"].as_str().is_some_and(|it| it.contains("[wav]") && !it.contains("@ 0x")),
                    "{result}"
                );
            },
        ),
    ]
}

fn combining() -> Vec<Case> {
    let alike = json!({
        "normalize_video": size(40, 20), "normalize_video_frame_rate": ratio(5, 1), "normalize_video_pixel_format": "gray",
        "normalize_audio_rate": 22050, "normalize_audio_channel_layout": "stereo",
    });
    let lossless =
        json!({ "format": format("nut"), "video": { "codec": "Png" }, "audio": { "codec": "PcmS16Le" } });
    let mappings = json!([{ "input": 1, "kind": "Audio", "copy": false }, { "input": 0 }, { "input": 0, "kind": "Audio", "stream_index": 0 }]);
    vec![
        probed(
            "concatenates_unlike_clips",
            "concatenate",
            json!([["@rich.mkv", "@ramp.ts"], alike, lossless]),
            json!({
                "streams": [{ "width": 40, "pixel_format": "gray", "frame_count": 25 }, { "sample_rate": 22050, "channels": 2 }],
            }),
        ),
        Case::ok(
            "concatenates_in_order",
            "concatenate",
            json!([["@cuts.mp4", "@rich.mkv"], { "audio": false }, { "audio": null }]),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                assert_eq!((frames.len(), frames[1].count(WHITE), frames[16].count(RED)), (26, 1024, 1024));
            },
        ),
        Case::ok(
            "concatenates_sound",
            "concatenate",
            json!([["@rich.mkv", "@rich.mkv"], { "video": false }, sound_encoding()]),
            |bench, out| {
                assert_eq!(Sound::read(&bench.bytes(&out)).seconds(), 2.0);
            },
        ),
        probed(
            "muxes",
            "mux",
            json!([["@ramp.mp4", "@rich.mkv"], mappings, { "format": format("matroska"), "audio": { "codec": "Opus" } }]),
            json!({
                "streams": [{ "codec_name": "opus", "language": "eng" }, { "codec_name": "opus" }, { "width": 64 }, { "codec_name": "aac" }],
            }),
        ),
    ]
}

fn copying() -> Vec<Case> {
    let vorbis = |quality: f64| json!([sine(440.0, 0.2), [], { "format": format("ogg"), "audio": { "codec": "Vorbis", "options": [{ "Quality": quality }] } }]);
    let unlike = |name, clips: [&str; 2], says| {
        Case::err(name, "join_copy", json!([clips, {}]), "InvalidRequest", says)
    };
    vec![
        probed(
            "remuxes_every_stream",
            "remux",
            json!(["@rich.mkv", format("matroska"), [{ "MapChaptersFrom": null }]]),
            json!({
                "chapters": [], "streams": [{ "width": 32 }, { "width": 48 }, { "codec_name": "flac" }, { "channels": 2 }, {}, {}, { "kind": "Attachment" }],
            }),
        ),
        Case::ok(
            "trims_and_joins_without_encoding",
            "trim_copy",
            json!(["@ramp.mp4", range(2.3, 0.7), {}]),
            |bench, late| {
                let early = bench.ok("trim_copy", json!(["@ramp.mp4", { "duration": time(1.0) }, {}]));
                let joined = bench.ok("join_copy", json!([[late, early], format("matroska")]));
                let (frames, original) =
                    (Frame::decode(bench, &joined), Frame::decode(bench, &bench.fixture("ramp.mp4")));
                let found = numbers(&frames);
                // A cut among B-frames keeps the few later frames that they refer to.
                let restart = found.iter().position(|it| *it == 0).unwrap();
                assert!(
                    found[..10] == Vec::from_iter(20..30)
                        && found[restart..][..10] == Vec::from_iter(0..10)
                        && found.len() <= 24,
                    "{found:?}"
                );
                assert!(frames.iter().all(|frame| *frame == original[usize::from(frame.number())]));
            },
        ),
        Case::ok(
            "trims_a_transport_stream_from_a_keyframe",
            "trim_copy",
            json!(["@ramp.ts", range(2.5, 1.0), {}]),
            |bench, out| {
                assert_eq!(numbers(&Frame::decode(bench, &out))[..15], Vec::from_iter(20..35));
                let early = bench.ok("trim_copy", json!(["@ramp.ts", range(0.5, 1.0), {}]));
                assert_eq!(numbers(&Frame::decode(bench, &early))[..15], Vec::from_iter(0..15));
            },
        ),
        Case::ok(
            "trims_matroska_at_a_keyframe",
            "remux",
            json!(["@ramp.ts", format("matroska"), []]),
            |bench, whole| {
                let part = bench.ok("trim_copy", json!([whole, range(2.05, 1.0), {}]));
                assert_eq!(numbers(&Frame::decode(bench, &part))[..10], Vec::from_iter(20..30));
            },
        ),
        probed(
            "joins_clips_whose_sound_overlaps",
            "join_copy",
            json!([["@ramp.mp4", "@ramp.mp4"], {}]),
            json!({ "streams": [{ "frame_count": 80 }, { "codec_name": "aac" }] }),
        ),
        Case::ok("refuses_to_join_other_headers", "transcode", vorbis(1.0), move |bench, poor| {
            let joined =
                bench.call("join_copy", json!([[poor, bench.ok("transcode", vorbis(9.0))], format("ogg")]));
            assert!(joined["Err"]["message"].as_str().is_some_and(|it| it.contains("extradata")), "{joined}");
        }),
        probed(
            "joins_clips_with_timecodes",
            "join_copy",
            json!([["@timecode.mov", "@timecode.mov"], format("matroska")]),
            json!({
                "format": { "duration": 8.0 }, "streams": [{ "frame_count": 80 }],
            }),
        ),
        Case::err(
            "refuses_a_cut_past_the_end",
            "trim_copy",
            json!(["@ramp.mp4", range(9.0, 1.0), {}]),
            "InvalidRequest",
            "ends at 4 s",
        ),
        unlike(
            "refuses_to_join_other_sizes",
            ["@cuts.mp4", "@timecode.mov"],
            "clip 1 has the width 64, and clip 0 has 32",
        ),
        unlike("refuses_to_join_other_streams", ["@ramp.mp4", "@timecode.mov"], "number of streams"),
    ]
}
