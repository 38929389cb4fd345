//! Streams of an output, its options, and the files that it is written as.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::{Bench, Case};

pub fn cases() -> Vec<Case> {
    [vec![streams(), dispositions(), options(), modes(), reproducible()], packages(), ladders()]
        .into_iter()
        .flatten()
        .collect()
}

fn copied(input: usize, kind: &str, index: impl Into<Option<u64>>) -> Value {
    json!({ "source": stream(input, kind, index), "encoding": { "Copy": kind } })
}

fn streams() -> Case {
    let mut batch = Batch::default();
    let [rich, timecode] = ["@rich.mkv", "@timecode.mov"].map(|file| batch.input(stored(file), json!([])));
    let all = json!({ "source": stream(rich, "Audio", None), "encoding": { "Audio": { "codec": "Alac" } }, "metadata": { "title": "Both" } });
    let streams = json!([
        copied(rich, "Subtitle", 1),
        all,
        copied(rich, "Audio", 0),
        copied(rich, "Video", None),
        copied(rich, "Attachment", 0)
    ]);
    batch.output(json!({ "format": format("matroska"), "streams": streams, "metadata": { "title": "New" } }), |bench, out| {
        let both = json!({ "codec_name": "alac", "tags": { "title": "Both" } });
        let last = json!({ "codec_name": "flac", "tags": { "title": null } });
        let streams = json!([{ "kind": "Subtitle" }, both, both, last, { "width": 32 }, { "width": 48 }, { "kind": "Attachment" }]);
        has(&info(bench, out), json!({ "streams": streams, "format": { "tags": { "title": "New" } } }));
    });
    let data = json!([{ "source": stream(timecode, "Data", 0), "encoding": { "Data": ["copy", []] } }]);
    // The one packet of a timecode track is a count of frames.
    batch.output(json!({ "format": format("data"), "streams": data }), |bench, out| {
        assert_eq!(bench.bytes(out), 36_000_u32.to_be_bytes())
    });
    batch.case("options_find_their_streams")
}

fn dispositions() -> Case {
    let mut batch = Batch::default();
    let [rich, cover] = ["@rich.mkv", "@quarters.png"].map(|file| batch.input(stored(file), json!([])));
    let mut row = |container: &str, mut streams: Value, flags: Value, wanted: &'static [&str]| {
        streams[0]["dispositions"] = flags;
        batch.output(json!({ "format": format(container), "streams": streams, "options": [{ "MapChaptersFrom": null }] }), move |bench, out| {
            let found = info(bench, out);
            let flags = list(&found["streams"]).last().unwrap()["disposition"].as_object().unwrap();
            assert_eq!(flags.keys().filter(|flag| flags[*flag] == true).collect::<Vec<_>>(), wanted);
        });
    };
    let audio = json!([copied(rich, "Audio", 0)]);
    row(
        "nut",
        audio.clone(),
        json!(["Default", "Dub", "Original", "Commentary", "Lyrics", "Karaoke"]),
        &["comment", "default", "dub", "karaoke", "lyrics", "original"],
    );
    row(
        "matroska",
        audio,
        json!(["Forced", "HearingImpaired", "VisualImpaired"]),
        &["forced", "hearing_impaired", "visual_impaired"],
    );
    let speech = json!([{ "source": stream(rich, "Audio", 0), "encoding": { "Audio": {} }, "metadata": { "language": "eng" } }]);
    row("mpegts", speech.clone(), json!(["CleanEffects"]), &["clean_effects"]);
    row("mp4", speech.clone(), json!([{ "Other": "dub" }]), &["default", "dub"]);
    row("mp4", json!([copied(cover, "Video", 0), speech[0]]), json!(["AttachedPicture"]), &["attached_pic"]);
    // No format stores the second flag. Its effect is that the pictures stay a track, and are not cover art.
    row(
        "mp4",
        json!([copied(cover, "Video", 0)]),
        json!(["AttachedPicture", "TimedThumbnails"]),
        &["default"],
    );
    batch.case("dispositions")
}

fn options() -> Case {
    let mut batch = Batch::default();
    let [ramp, rich] = ["@ramp.mp4", "@rich.mkv"].map(|file| batch.input(stored(file), json!([])));
    let mut row = |container: &str, stream: &Value, options: Value, check: fn(&Bench, &Value)| {
        batch.output(json!({ "format": format(container), "streams": [stream], "options": options }), check);
    };
    let (raw, copy) = (json!({ "encoding": { "Video": { "codec": "Raw" } } }), copied(ramp, "Video", 0));
    let part = json!([{ "StartAt": time(3.0) }, { "Duration": time(0.3) }, { "MaximumMuxingQueueSize": 9 }]);
    row("nut", &raw, part, |bench, out| assert_eq!(numbers(&Frame::decode(bench, out)), [30, 31, 32]));
    // AAC begins with a packet before time 0.
    let sound = copied(ramp, "Audio", 0);
    row("framecrc", &sound, json!([{ "AvoidNegativeTimestamps": "disabled" }]), |bench, out| {
        assert!(times(&bench.text(out))[0] < 0.0)
    });
    row("framecrc", &sound, json!([{ "AvoidNegativeTimestamps": "make_zero" }]), |bench, out| {
        assert_eq!(times(&bench.text(out))[0], 0.0)
    });
    row(
        "mp4",
        &copy,
        json!([{ "MovFlags": ["faststart", "use_metadata_tags"] }, { "Other": pair("metadata", "odd=kept") }]),
        |bench, out| {
            let bytes = bench.bytes(out);
            assert!(position(&bytes, "moov") < position(&bytes, "mdat") && contains(&bytes, "kept"));
        },
    );
    row(
        "matroska",
        &copy,
        json!([{ "MapMetadataFrom": rich }, { "MapChaptersFrom": null }]),
        |bench, out| {
            assert!(contains(&bench.bytes(out), "Rich") && !contains(&bench.bytes(out), "Opening"));
        },
    );
    row(
        "ffmetadata",
        &copy,
        json!([{ "MapMetadataFrom": null }, { "MapChaptersFrom": rich }]),
        |bench, out| {
            assert!(bench.text(out).contains("[CHAPTER]") && !bench.text(out).contains("major_brand"));
        },
    );
    batch.case("mux_options")
}

fn modes() -> Case {
    let mut batch = Batch::default();
    let ramp = batch.input(stored("@ramp.mp4"), json!([]));
    let pictures = json!([{ "encoding": { "Video": picture_encoding()["video"] } }]);
    batch.output(
        json!({ "format": format("image2"), "mode": { "NumberedFiles": 999_990 }, "streams": pictures }),
        |bench, files| {
            let all: Vec<_> = list(files).iter().flat_map(|file| bench.bytes(file)).collect();
            assert_eq!(numbers(&Frame::all(&all)), Vec::from_iter(0..40));
        },
    );
    let (copy, seconds) = (json!([copied(ramp, "Video", 0)]), json!({ "segment_duration": time(2.0) }));
    let segments = json!({ "SegmentedFiles": { "segment_duration": time(2.0), "reset_timestamps": false, "start_number": 7 } });
    batch.output(
        json!({ "format": format("framecrc"), "mode": segments, "streams": pictures }),
        |bench, files| {
            assert_eq!(
                list(files).iter().map(|file| times(&bench.text(file))[0]).collect::<Vec<_>>(),
                [0.0, 2.0]
            );
        },
    );
    for (mode, kind, entry, count) in
        [("HlsStreaming", "Hls", "index.m3u8", 3), ("DashStreaming", "Dash", "manifest.mpd", 4)]
    {
        batch.output(json!({ "mode": { mode: seconds }, "streams": copy }), move |bench, package| {
            let files = bench.tree(package);
            assert!(
                package["kind"] == kind && files.contains_key(entry) && files.len() == count,
                "{files:?}"
            );
        });
    }
    batch.case("output_modes")
}

fn reproducible() -> Case {
    let mut batch = Batch::default();
    let tone = batch.audio(sine(440.0, 0.2));
    for container in ["matroska", "ogg", "matroska", "ogg"] {
        let streams = json!([{ "source": tone, "encoding": { "Audio": { "codec": "Opus" } } }]);
        batch.output(json!({ "format": format(container), "streams": streams }), |_, _| {});
    }
    Case::ok("files_hold_no_random_ids", "render", batch.program(), |_, out| {
        assert_eq!(list(&out)[..2], list(&out)[2..])
    })
}

/// Opens a package as a source, and finds every frame of `ramp` in it.
fn plays(bench: &Bench, package: &Value) {
    assert_eq!(numbers(&Frame::of_source(bench, json!({ "StoredPackage": package }))), Vec::from_iter(0..40));
}

fn packages() -> Vec<Case> {
    let of_ramp = |options: Value| json!([stored("@ramp.ts"), [], { "video": { "options": [{ "ConstantRateFactor": 1.0 }] } }, options]);
    let second = time(1.0);
    let fmp4 = json!({ "segment_duration": second, "segment_format": "fmp4", "master_playlist": true, "flags": ["independent_segments", "discont_start"] });
    let reopened = |kind: &str| json!([{ "StoredPackage": { "content": "@garbage", "kind": kind } }, [], { "video": null, "audio": null }]);
    let faststart = json!({ "options": [{ "MovFlags": ["faststart"] }], "audio": null });
    vec![
        Case::ok(
            "hls",
            "package_hls",
            of_ramp(json!({ "segment_duration": time(2.0) })),
            |bench, package| {
                assert_eq!(
                    Vec::from_iter(bench.tree(&package).keys()),
                    ["index.m3u8", "segment-000000.mpegts", "segment-000001.mpegts"]
                );
                plays(bench, &package);
            },
        ),
        Case::ok("hls_of_fmp4", "package_hls", of_ramp(fmp4), |bench, package| {
            let files = bench.tree(&package);
            assert!(bench.text(&files["master.m3u8"]).contains("RESOLUTION=64x48"));
            let playlist = bench.text(&files["index.m3u8"]);
            assert!(
                ["INDEPENDENT-SEGMENTS", "DISCONTINUITY", "segment-000003.fmp4"]
                    .iter()
                    .all(|it| playlist.contains(it)),
                "{playlist}"
            );
            plays(bench, &package);
        }),
        Case::ok(
            "hls_window",
            "package_hls",
            of_ramp(json!({ "segment_duration": second, "playlist_size": 2 })),
            |bench, package| {
                assert_eq!(bench.text(&bench.tree(&package)["index.m3u8"]).matches("#EXTINF:1.0").count(), 2);
            },
        ),
        Case::ok("dash", "package_dash", of_ramp(json!({ "segment_duration": second })), |bench, package| {
            let files = bench.tree(&package);
            assert!(
                bench.text(&files["manifest.mpd"]).contains("<SegmentTimeline>")
                    && files.contains_key("chunk-stream0-00004.m4s")
            );
            plays(bench, &package);
        }),
        Case::ok(
            "dash_window",
            "package_dash",
            of_ramp(
                json!({ "segment_duration": second, "window_size": 1, "extra_window_size": 1, "use_template": false, "use_timeline": false }),
            ),
            |bench, package| {
                let files = bench.tree(&package);
                assert!(bench.text(&files["manifest.mpd"]).contains("<SegmentList"));
                assert_eq!(files.keys().filter(|name| name.starts_with("chunk-stream0")).count(), 2);
            },
        ),
        Case::ok(
            "segments",
            "segment",
            json!([stored("@ramp.mp4"), [], faststart, { "segment_duration": time(1.5) }]),
            |bench, files| {
                assert_eq!(list(&files).len(), 3);
                has(&info(bench, &files[1])["streams"], json!([{ "start_time": 0.0, "frame_count": 15 }]));
                assert!(
                    position(&bench.bytes(&files[1]), "moov") < position(&bench.bytes(&files[1]), "mdat")
                );
            },
        ),
        Case::err("nothing_of_hls", "transcode", reopened("Hls"), "InvalidRequest", "all left out"),
        Case::err("nothing_of_dash", "transcode", reopened("Dash"), "InvalidRequest", "all left out"),
    ]
}

fn ladders() -> Vec<Case> {
    let rungs = |heights: &[u64]| {
        Vec::from_iter(
            heights
                .iter()
                .map(|it| json!({ "height": it, "video_bit_rate": it * 2000, "audio_bit_rate": 32000 })),
        )
    };
    let ladder = |media: &str, heights| json!([media, { "renditions": rungs(heights), "segment_duration": time(1.5) }]);
    vec![
        Case::ok("ladder", "package_hls_ladder", ladder("@ramp.mp4", &[720, 24, 360]), |bench, package| {
            let files = bench.tree(&package);
            let master = bench.text(&files["index.m3u8"]);
            let listed: Vec<_> = master.lines().filter(|line| line.ends_with(".m3u8")).collect();
            assert_eq!(listed, ["24p.m3u8", "48p.m3u8"]);
            assert!(master.contains("RESOLUTION=32x24") && master.contains("mp4a.40.2"), "{master}");
            assert_eq!(bench.text(&files["24p.m3u8"]).replace("24p", "48p"), bench.text(&files["48p.m3u8"]));
            has(
                &info(bench, &files["48p-000001.ts"])["streams"],
                json!([{ "width": 64, "frame_count": 15 }, { "channels": 2 }]),
            );
            assert_eq!(Frame::of_source(bench, json!({ "StoredPackage": package })).len(), 40);
        }),
        Case::ok(
            "ladder_of_a_silent_upright_video",
            "package_hls_ladder",
            ladder("@upright.mp4", &[8]),
            |bench, package| {
                let master = bench.text(&bench.tree(&package)["index.m3u8"]);
                assert!(master.contains("RESOLUTION=8x16") && !master.contains("mp4a"), "{master}");
            },
        ),
        Case::err(
            "ladder_of_no_video",
            "package_hls_ladder",
            ladder("@first.srt", &[8]),
            "InvalidRequest",
            "no video",
        ),
        Case::err(
            "ladder_of_one_frame",
            "package_hls_ladder",
            ladder("@quarters.jpg", &[8]),
            "UnexpectedOutput",
            "too short",
        ),
        Case::err(
            "ladder_of_twins",
            "package_hls_ladder",
            ladder("@ramp.mp4", &[8, 8]),
            "InvalidRequest",
            "same height",
        ),
        Case::err(
            "ladder_of_odd_heights",
            "package_hls_ladder",
            ladder("@ramp.mp4", &[9]),
            "InvalidRequest",
            "even",
        ),
    ]
}
