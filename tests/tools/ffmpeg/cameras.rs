//! Particular things about what phones and cameras make. `matrix` puts it through every function.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [pictures(), tiffs(), covers(), joins(), copies()].into_iter().flatten().collect()
}

fn pictures() -> Vec<Case> {
    let convert = |name: &str, encoding: Value| json!([stored(name), [], encoding]);
    let fit = json!({ "Video": { "Scale": { "width": 30, "height": 30, "preserve_aspect_ratio": true } } });
    let vp8 = json!({ "format": format("webm"), "video": { "codec": "Vp8" } });
    let gif = json!({ "format": format("gif"), "video": { "codec": "Gif" } });
    let stays_clear = |name: &str, function, arguments| {
        Case::ok(format!("{name}_stays_transparent"), function, arguments, |bench, out| {
            let frame = &Frame::decode(bench, &out)[0];
            assert_eq!((frame.at(1, 1)[3] / 128, frame.at(60, 44)[3] / 128), (1, 0));
        })
    };
    let held = json!({ "AtTimes": [time(0.1), time(0.9), time(1.1)] });
    vec![
        Case::ok("probe_tells_a_turn", "probe", json!(["@hlg.mov", {}]), |bench, found| {
            has(&found["streams"], json!([{ "width": 72, "rotation": 90, "mirrored": false, "hdr": true }]));
            let mirrored = info(bench, &bench.fixture("mirrored.mp4"));
            has(&mirrored["streams"], json!([{ "rotation": 270, "mirrored": true, "hdr": false }]));
        }),
        probed(
            "fitting_leaves_no_odd_side",
            "transcode",
            json!([stored("@hd.mp4"), [fit, "DropAudio"], {}]),
            json!({ "streams": [{ "width": 30, "height": 22 }] }),
        ),
        probed(
            "ten_bits_keep_hdr",
            "transcode",
            convert("@hlg.mov", json!({ "video": { "codec": "H265" } })),
            json!({ "streams": [{ "hdr": true, "pixel_format": "yuv420p10le", "width": 96, "rotation": 0 }] }),
        ),
        Case::ok(
            "a_jpeg_has_its_own_matrix",
            "thumbnail",
            json!(["@hd.mp4", {}, { "video": { "codec": "Mjpeg" } }]),
            |bench, out| {
                assert!(Frame::decode(bench, &out)[0].at(1, 1)[0] > 245);
            },
        ),
        stays_clear("a_thumbnail", "thumbnail", json!(["@alpha.webm", {}, {}])),
        stays_clear("a_gif", "animated_gif", json!(["@alpha.mov", {}])),
        stays_clear("a_transcoded_gif", "transcode", convert("@alpha.webm", gif)),
        stays_clear("a_webm", "transcode", convert("@alpha.mov", vp8)),
        Case::ok("a_held_frame_is_found", "extract_frames", json!(["@held.mp4", held, {}]), |bench, out| {
            let played = Played::all(bench, list(&out));
            assert_eq!(played.iter().map(|it| it.frames[0].number()).collect::<Vec<_>>(), [1, 2, 11]);
        }),
        Case::ok(
            "a_gif_begins_with_a_held_frame",
            "animated_gif",
            json!(["@held.mp4", { "range": range(0.9, 0.3) }]),
            |bench, out| {
                assert_eq!(numbers(&Frame::decode(bench, &out)), [2, 2, 11]);
            },
        ),
        Case::ok(
            "a_trim_begins_with_a_held_frame",
            "transcode",
            json!([stored("@held.mp4"), [{ "Trim": range(0.9, 0.3) }], {}]),
            |bench, out| {
                assert_eq!(numbers(&Frame::decode(bench, &out)), [2, 2, 11]);
            },
        ),
        Case::ok("fields_are_not_combed", "thumbnail", json!(["@combed.ts", {}, {}]), |bench, out| {
            assert!(Frame::decode(bench, &out)[0].roughness() < 5.0);
        }),
        Case::ok(
            "slides_of_every_kind",
            "video_from_images",
            json!([["@optimised.gif", "@photo.webp", "@alpha.heic", "@photo.jpg", "@alpha.png"], {}, {}]),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                assert_eq!(frames.len(), 5);
                frames.iter().for_each(|frame| frame.corners(QUARTERS));
            },
        ),
        Case::err(
            "an_animated_webp_is_named",
            "thumbnail",
            json!(["@animated.webp", {}, {}]),
            "InvalidRequest",
            "animated WebP",
        ),
    ]
}

fn tiffs() -> Vec<Case> {
    let upright = |name: String, function, arguments, count: usize, size: (usize, usize)| {
        Case::ok(name, function, arguments, move |bench, out| {
            let frames = Frame::decode(bench, &out);
            assert_eq!((frames.len(), frames[0].size), (count, size));
            frames.iter().for_each(|frame| frame.corners(QUARTERS));
        })
    };
    let all = [6, 1, 2, 3, 4, 5, 7, 8].map(|code| format!("@tiff-{code}"));
    let slides = |name: &str, images: &[String]| {
        upright(name.into(), "video_from_images", json!([images, {}, {}]), images.len(), (66, 50))
    };
    let mut cases = vec![
        slides("tiff_slides_of_every_turn", &all),
        slides("tiff_slides_of_one_turn", &all[..1]),
        Case::ok("tiff_tells_its_turn", "probe", json!(["@tiff-6", {}]), |_, found| {
            has(&found["streams"], json!([{ "width": 49, "rotation": 90, "display_width": 65 }]));
        }),
    ];
    for tiff in &all {
        cases.push(upright(
            format!("{}_is_upright", &tiff[1..]),
            "thumbnail",
            json!([tiff, {}, {}]),
            1,
            (65, 49),
        ));
    }
    cases
}

fn covers() -> Vec<Case> {
    let cover = json!({ "codec_name": "png", "disposition": { "attached_pic": true } });
    let kept = json!({ "streams": [{ "kind": "Audio" }, cover] });
    let song = stored("@song.mp3");
    let webm = json!({ "format": format("webm"), "video": { "codec": "Vp9" }, "audio": { "codec": "Opus" } });
    let beside_video =
        json!({ "streams": [{ "codec_name": "h264" }, {}, { "disposition": { "attached_pic": true } }] });
    vec![
        probed(
            "a_song_keeps_its_cover",
            "transcode",
            json!([song, [{ "Trim": range(0.2, 0.5) }], {}]),
            kept.clone(),
        ),
        probed(
            "a_cut_song_keeps_its_cover",
            "trim_copy",
            json!(["@song.mp3", range(0.2, 0.5), format("mp3")]),
            kept.clone(),
        ),
        probed(
            "joined_songs_keep_a_cover",
            "join_copy",
            json!([["@song.mp3", "@plain.mp3"], format("mp3")]),
            kept.clone(),
        ),
        probed("matroska_gets_a_cover_attached", "remux", json!(["@song.mp3", format("matroska"), []]), kept),
        probed("a_video_keeps_its_cover", "remux", json!(["@cover-first.mp4", {}, []]), beside_video),
        probed(
            "a_cover_is_no_video",
            "transcode",
            json!([song, [], webm]),
            json!({ "streams": [{ "kind": "Audio" }] }),
        ),
        probed(
            "songs_join_with_no_video",
            "concatenate",
            json!([["@song.mp3", "@song.mp3"], {}, {}]),
            json!({ "streams": [{ "kind": "Audio" }] }),
        ),
        Case::ok(
            "a_cover_is_a_thumbnail",
            "thumbnail",
            json!(["@song.mp3", { "at": time(1.0) }, {}]),
            |bench, out| {
                Frame::decode(bench, &out)[0].corners(QUARTERS);
            },
        ),
        Case::err(
            "a_cover_makes_no_ladder",
            "package_hls_ladder",
            json!(["@song.mp3", {}]),
            "InvalidRequest",
            "no video",
        ),
    ]
}

fn joins() -> Vec<Case> {
    let clips =
        ["@odd.webm", "@hd.mp4", "@hlg.mov", "@upright.mp4", "@song.mp3", "@phone.mov", "@variable.mp4"];
    let chapters = |starts: [f64; 3]| json!({ "chapters": [{ "start": starts[0] }, { "start": starts[1] }, { "start": starts[2], "tags": { "title": "a=b;c" } }] });
    let boxed = json!({ "normalize_video": { "width": 40, "height": 40, "preserve_aspect_ratio": true } });
    vec![
        Case::ok("concatenates_every_kind", "concatenate", json!([clips, {}, {}]), |bench, out| {
            let (frames, sound) = (Frame::decode(bench, &out), Sound::decode(bench, &out));
            near(frames.len() as f64, 82.0, 1.0);
            [6, 18, 30, 64, 76].into_iter().for_each(|at| frames[at].corners(QUARTERS));
            [41, 52].into_iter().for_each(|at| frames[at].corners([BLACK; 4]));
            assert_eq!((frames[0].size, sound.rate, sound.channels.len()), ((64, 48), 48000, 2));
            near(sound.seconds(), 8.2, 0.15);
            let is_heard = [0.6, 1.8, 3.0, 4.1, 5.2, 6.4, 7.6].map(|at| sound.peak(at) > 0.05);
            assert_eq!(is_heard, [false, true, false, false, true, true, false]);
        }),
        probed(
            "concatenates_at_the_highest_rate",
            "concatenate",
            json!([["@open-gop.mp4", "@anamorphic.mp4"], {}, {}]),
            json!({ "streams": [{ "frame_rate": "30/1", "frame_count": 72, "sample_aspect_ratio": "1:1" }] }),
        ),
        probed(
            "concatenates_into_a_box",
            "concatenate",
            json!([["@upright.mp4", "@odd.webm"], boxed, {}]),
            json!({ "streams": [{ "width": 40, "height": 40 }] }),
        ),
        probed(
            "concatenates_chapters",
            "concatenate",
            json!([["@odd.webm", "@phone.mov"], {}, {}]),
            chapters([0.0, 1.2, 1.8]),
        ),
        Case::ok("joins_chapters", "join_copy", json!([["@phone.mov", "@phone.mov"], {}]), |bench, out| {
            has(
                &info(bench, &out)["chapters"],
                json!([{ "start": 0.0 }, {}, { "start": 1.2 }, { "start": 1.8 }]),
            );
        }),
    ]
}

fn copies() -> Vec<Case> {
    let refused =
        |name, function, arguments, says| Case::err(name, function, arguments, "InvalidRequest", says);
    let streams = json!([{ "rotation": 90 }, { "codec_name": "aac" }, { "codec_name": "mov_text" }, { "kind": "Data" }, { "codec_tag": "tmcd" }]);
    vec![
        probed(
            "remuxes_a_camera_file",
            "remux",
            json!(["@phone.mov", {}, []]),
            json!({ "streams": streams, "chapters": [{}, {}] }),
        ),
        refused(
            "refuses_to_join_other_turns",
            "join_copy",
            json!([["@flipped.mp4", "@mirrored.mp4"], {}]),
            "rotation 270° mirrored",
        ),
        refused(
            "refuses_to_lose_a_turn",
            "remux",
            json!(["@phone.mov", format("mpegts"), []]),
            "stored turned",
        ),
        refused(
            "refuses_to_mux_away_a_turn",
            "mux",
            json!([["@phone.mov"], [{}], { "format": format("flv") }]),
            "stored turned",
        ),
    ]
}
