//! From video to images, and back.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [extraction(), thumbnails(), sequences(), conversions()].into_iter().flatten().collect()
}

fn pam() -> Value {
    json!({ "format": format("pam"), "video": { "codec": { "Other": "pam" }, "options": [{ "PixelFormat": "rgba" }] } })
}

fn extraction() -> Vec<Case> {
    let frames = |name: &str, media: &str, selection: Value, wanted: Vec<u8>| {
        Case::ok(
            format!("frames_{name}"),
            "extract_frames",
            json!([media, selection, pam()]),
            move |bench, files| {
                let all: Vec<_> = list(&files).iter().flat_map(|file| bench.bytes(file)).collect();
                assert_eq!(numbers(&Frame::all(&all)), wanted);
            },
        )
    };
    let none = |name: &str, selection: Value| {
        Case::err(
            format!("frames_{name}"),
            "extract_frames",
            json!(["@ramp.mp4", selection, {}]),
            "UnexpectedOutput",
            "no frames",
        )
    };
    let wanted = [39, 0, 13, 13, 5, 21, 30, 2, 17];
    let times = json!({ "AtTimes": wanted.map(|it| time(f64::from(it) / 10.0)) });
    // In `cuts`, white counts as frame 42 and grey as 21.
    vec![
        frames("all", "@ramp.ts", json!("EveryFrame"), (0..40).collect()),
        frames("at_a_rate", "@ramp.mp4", json!({ "FramesPerSecond": 1.0 }), vec![4, 14, 24, 34]),
        frames("every_nth", "@ramp.mp4", json!({ "EveryNthFrame": 12 }), vec![0, 12, 24, 36]),
        frames("at_times", "@ramp.mp4", times, wanted.into()),
        frames(
            "at_times_without_an_index",
            "@ramp.ts",
            json!({ "AtTimes": [time(2.7), time(0.5)] }),
            vec![27, 5],
        ),
        frames("at_cuts", "@cuts.mp4", json!({ "SceneChanges": 0.3 }), vec![42, 21]),
        frames("most_typical", "@cuts.mp4", json!({ "BestThumbnail": 10 }), vec![42, 21]),
        frames("most_typical_of_one", "@quarters.png", json!({ "BestThumbnail": 1 }), vec![0]),
        none("of_no_cuts", json!({ "SceneChanges": 0.9 })),
        none("past_the_end", json!({ "AtTimes": [time(1.0), time(9.0)] })),
    ]
}

fn thumbnails() -> Vec<Case> {
    let taken = |name: &str, media: &str, spec: Value, size: (usize, usize), number: u8| {
        Case::ok(format!("thumbnail_{name}"), "thumbnail", json!([media, spec, pam()]), move |bench, out| {
            let frames = Frame::all(&bench.bytes(&out));
            assert_eq!((frames[0].size, numbers(&frames)), (size, vec![number]));
        })
    };
    let jpeg = |options: Value| json!(["@text.png", {}, { "format": format("jpg"), "video": { "codec": "Mjpeg", "options": options } }]);
    vec![
        taken("is_typical", "@cuts.mp4", json!({}), (32, 32), 42),
        taken("fits", "@ramp.mp4", json!({ "at": time(2.5), "size": size(200, 96) }), (128, 96), 25),
        taken(
            "stretches",
            "@ramp.ts",
            json!({ "at": time(3.1), "size": size(9, 30), "preserve_aspect_ratio": false }),
            (9, 30),
            31,
        ),
        Case::ok("thumbnail_is_a_png", "thumbnail", json!(["@ramp.mp4", {}, {}]), |bench, out| {
            assert!(bench.bytes(&out).starts_with(b"\x89PNG"))
        }),
        Case::ok("a_jpeg_has_the_best_quality", "thumbnail", jpeg(json!([])), move |bench, best| {
            assert_eq!(best, bench.ok("thumbnail", jpeg(json!([{ "Quality": 2.0 }]))));
            assert!(
                bench.bytes(&best).len()
                    > bench.bytes(&bench.ok("thumbnail", jpeg(json!([{ "Quality": 20.0 }])))).len()
            );
        }),
        Case::ok(
            "gif_without_an_index",
            "animated_gif",
            json!(["@ramp.ts", { "range": range(2.5, 0.3) }]),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                assert_eq!((frames[0].size, numbers(&frames)), ((64, 48), vec![25, 26, 27]));
            },
        ),
        Case::err(
            "thumbnail_past_the_end",
            "thumbnail",
            json!(["@ramp.mp4", { "at": time(9.0) }, { "video": { "codec": "Mjpeg" } }]),
            "UnexpectedOutput",
            "past the end",
        ),
        Case::ok(
            "gif",
            "animated_gif",
            json!(["@ramp.mp4", { "range": range(1.0, 0.4), "width": 32, "frame_rate": ratio(10, 1) }]),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                assert!(
                    bench.bytes(&out).starts_with(b"GIF89a") && contains(&bench.bytes(&out), "NETSCAPE2.0")
                );
                assert_eq!((frames[0].size, numbers(&frames)), ((32, 24), vec![10, 11, 12, 13]));
            },
        ),
    ]
}

fn sequences() -> Vec<Case> {
    let video = |images: &[&str], spec: Value| json!([images, spec, {}]);
    let (quarters, tall) = ("@quarters.png", "@tall.png");
    vec![
        Case::ok(
            "video_from_images",
            "video_from_images",
            video(&[quarters, tall, quarters], json!({ "frame_rate": ratio(1, 2) })),
            |bench, out| {
                has(
                    &info(bench, &out)["streams"],
                    json!([{ "duration": 6.0, "frame_count": 3, "width": 32, "height": 16 }]),
                );
                let frames = Frame::decode(bench, &out);
                frames[1].corners([BLACK; 4]);
                frames[1].shows(16, 8, [255, 255, 0]);
                frames[2].corners([RED, GREEN, BLUE, WHITE]);
            },
        ),
        Case::ok(
            "video_from_odd_images",
            "video_from_images",
            video(&[tall; 12], json!({})),
            |bench, out| {
                has(&info(bench, &out)["streams"], json!([{ "frame_count": 12, "width": 16, "height": 32 }]));
            },
        ),
        Case::ok(
            "video_from_turned_photos",
            "video_from_images",
            video(&["@turned.jpg", "@quarters.jpg"], json!({})),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                frames[0].corners([BLUE, RED, WHITE, GREEN]);
                frames[1].corners([BLACK; 4]);
            },
        ),
        Case::ok(
            "video_from_mixed_formats",
            "video_from_images",
            video(&["@quarters.jpg", tall, "@turned.jpg", quarters], json!({ "size": size(64, 32) })),
            |bench, out| {
                let frames = Frame::decode(bench, &out);
                [0, 3].into_iter().for_each(|at| frames[at].corners([RED, GREEN, BLUE, WHITE]));
                frames[1].shows(32, 16, [255, 255, 0]);
                frames[2].shows(27, 4, BLUE);
            },
        ),
        Case::err(
            "video_from_a_damaged_image",
            "video_from_images",
            video(&[quarters, "@broken.png", quarters], json!({ "size": size(8, 8) })),
            "ProcessFailed",
            "png",
        ),
    ]
}

fn conversions() -> Vec<Case> {
    let same = |function| {
        Case::new(function, function, json!(["@tall.png"]), |bench, out| {
            assert_eq!(out, bench.fixture("tall.png"))
        })
    };
    let files = |name: &str, artifact: Value, count: usize| {
        Case::new(format!("media_of_{name}"), "artifact_media", json!([artifact]), move |bench, out| {
            assert_eq!(list(&out), vec![bench.fixture("tall.png"); count]);
        })
    };
    vec![
        same("media_as_image"),
        same("image_as_media"),
        files("a_file", json!({ "Encoded": "@tall.png" }), 1),
        files("a_sequence", json!({ "Sequence": ["@tall.png", "@tall.png"] }), 2),
        files("a_package", json!({ "Packaged": { "content": "@tall.png", "kind": "Hls" } }), 0),
    ]
}
