//! What phones and cameras make must come out of every function as its owner sees it.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::fixtures;
use super::observe::*;
use super::request::*;
use crate::support::tools::Bench;
use crate::support::{images, trial};

/// The length of each video.
const SECONDS: f64 = 1.2;

/// The functions that make sense for an input.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Still,
    /// One whose codec Matroska cannot hold.
    Animation,
    Silent,
    WithSound,
}

/// Each with the size at which it is shown. `cameras.sh` makes them.
const INPUTS: [(&str, Kind, (usize, usize)); 17] = [
    ("odd.webm", Kind::Silent, (65, 49)),
    ("phone.mov", Kind::WithSound, (64, 48)),
    ("mirrored.mp4", Kind::Silent, (64, 48)),
    ("anamorphic.mp4", Kind::Silent, (64, 48)),
    ("hlg.mov", Kind::Silent, (96, 72)),
    ("pq.mkv", Kind::Silent, (64, 48)),
    ("cover-first.mp4", Kind::WithSound, (64, 48)),
    ("variable.mp4", Kind::Silent, (64, 48)),
    ("interlaced.mts", Kind::Silent, (64, 48)),
    ("alpha.webm", Kind::Silent, (64, 48)),
    ("alpha.mov", Kind::Silent, (64, 48)),
    ("optimised.gif", Kind::Animation, (64, 48)),
    ("alpha.png", Kind::Still, (64, 48)),
    ("photo.jpg", Kind::Still, (64, 48)),
    ("photo.webp", Kind::Still, (64, 48)),
    ("tiled.heic", Kind::Still, (128, 256)),
    ("alpha.heic", Kind::Still, (64, 48)),
];

pub fn trials() -> Vec<Trial> {
    let each = |(name, kind, size)| {
        trial(format!("ffmpeg::shows_{name}"), move || {
            every_function(&Bench::new("ffmpeg", fixtures::make), name, kind, size)
        })
    };
    images::needed(INPUTS.into_iter().map(each).collect())
}

/// What a result is.
#[derive(Clone, Copy, PartialEq)]
enum Made {
    Image,
    /// With its length, as a multiple of the input's.
    Video(f64),
    Copy(f64),
}

fn calls(file: &Value, kind: Kind) -> Vec<(&'static str, Value, Made)> {
    let source = stored(file);
    let jpeg = json!({ "video": { "codec": "Mjpeg" } });
    let h264 = json!({ "Video": { "options": [{ "PixelFormat": "yuv420p" }] } });
    let chain = json!({ "inputs": [stream(0, "Video", 0)], "filters": [{ "Custom": ["null", []] }], "outputs": ["o"] });
    let output = json!({ "streams": [{ "source": { "Filter": "o" }, "encoding": h264 }] });
    let program =
        json!({ "inputs": [{ "source": source }], "filters": { "chains": [chain] }, "outputs": [output] });
    let at = time(if kind == Kind::Still { 0.0 } else { 0.7 });
    let mut calls = vec![
        ("transcode", json!([source, [], {}]), Made::Video(1.0)),
        ("thumbnail", json!([file, {}, {}]), Made::Image),
        ("thumbnail", json!([file, { "at": at }, jpeg]), Made::Image),
        ("extract_frames", json!([file, { "FramesPerSecond": 1.0 }, {}]), Made::Image),
        ("animated_gif", json!([file, {}]), Made::Image),
        ("concatenate", json!([[file, file], {}, {}]), Made::Video(2.0)),
        ("render", json!([program]), Made::Video(1.0)),
        ("mux", json!([[file], [{ "copy": false }], {}]), Made::Video(1.0)),
    ];
    if kind == Kind::Still {
        calls.push(("video_from_images", json!([[file, file], {}, {}]), Made::Video(2.0)));
        return calls;
    }
    calls.extend([
        ("segment", json!([source, [], {}, {}]), Made::Video(1.0)),
        ("package_hls", json!([source, [], {}, {}]), Made::Video(1.0)),
        ("package_dash", json!([source, [], {}, {}]), Made::Video(1.0)),
        ("package_hls_ladder", json!([file, {}]), Made::Video(1.0)),
    ]);
    if kind != Kind::Animation {
        calls.extend([
            ("remux", json!([file, format("matroska"), []]), Made::Copy(1.0)),
            ("trim_copy", json!([file, { "start": time(0.0) }, format("matroska")]), Made::Copy(1.0)),
            ("join_copy", json!([[file, file], format("matroska")]), Made::Copy(2.0)),
        ]);
    }
    calls
}

/// The first file of a result. Of a package, that is the pieces of its first stream, joined.
fn first_file(bench: &Bench, result: &Value) -> Value {
    if result.get("kind").is_none() {
        let first = result.get(0).unwrap_or(result);
        return first.get("Encoded").unwrap_or(first).clone();
    }
    let files = bench.tree(result);
    let named = |part: &'static str| files.iter().filter(move |(name, _)| name.contains(part));
    let pieces = named("init-stream0").chain(named("chunk-stream0")).chain(named("-000000."));
    bench.put(pieces.flat_map(|(_, file)| bench.bytes(file)).collect::<Vec<_>>())
}

/// Says which function's result was being checked, if a check fails.
struct Named(&'static str);

impl Drop for Named {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the result of {}", self.0);
        }
    }
}

fn every_function(bench: &Bench, name: &str, kind: Kind, (width, height): (usize, usize)) {
    let file = bench.fixture(name);
    let described = bench.ok("probe", json!([file, {}]));
    let shown = |it: &&Value| it["display_width"] == width && it["display_height"] == height;
    assert_eq!(list(&described["streams"]).iter().filter(shown).count(), 1, "{described}");

    let calls = calls(&file, kind);
    let mut files: Vec<_> = calls.iter().map(|it| first_file(bench, &bench.ok(it.0, it.1.clone()))).collect();
    files.extend((kind != Kind::Still).then_some(file));
    let played = Played::all(bench, &files);
    for ((function, _, made), result) in calls.iter().zip(&played) {
        let _named = Named(function);
        let frame = &result.frames[0];
        assert!(frame.size.0.abs_diff(width) <= 1 && frame.size.1.abs_diff(height) <= 1, "{:?}", frame.size);
        match made {
            Made::Copy(_) => assert!(*frame == played[calls.len()].frames[0]),
            _ => result.frames.iter().for_each(|frame| frame.on_white().corners(QUARTERS)),
        }
        match made {
            Made::Image => assert!(result.has_square_pixels),
            Made::Video(times) | Made::Copy(times) if kind != Kind::Still => {
                near(result.seconds(), SECONDS * times, 0.25);
                let is_video_alone = ["render", "mux", "package_dash"].contains(function);
                assert_eq!(result.has_sound, kind == Kind::WithSound && !is_video_alone);
            }
            _ => {}
        }
        assert!(matches!(made, Made::Copy(_)) || !result.is_hdr);
    }
}
