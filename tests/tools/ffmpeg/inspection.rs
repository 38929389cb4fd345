//! What the tool reports about files, and about FFmpeg.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [probing(), loudness(), listings()].into_iter().flatten().collect()
}

fn says(name: &str, function: &'static str, arguments: Value, wanted: Value) -> Case {
    Case::ok(format!("{function}_{name}"), function, arguments, |_, found| has(&found, wanted))
}

fn probing() -> Vec<Case> {
    let probe =
        |name, media: &str, options: Value, wanted| says(name, "probe", json!([media, options]), wanted);
    let video = json!({
        "index": 0, "kind": "Video", "codec_name": "h264", "profile": "High", "codec_tag": "avc1", "width": 64, "height": 48,
        "pixel_format": "yuv420p", "sample_aspect_ratio": "1:1", "display_aspect_ratio": "4:3", "frame_rate": "10/1",
        "sample_rate": null, "start_time": 0.0, "duration": 4.0, "frame_count": 40, "packet_count": null, "disposition": { "default": true, "dub": false },
    });
    let audio = json!({ "index": 1, "codec_long_name": "AAC (Advanced Audio Coding)", "channel_layout": "mono", "frame_rate": "0/0", "language": "und", "tags": { "language": "und" } });
    let container = json!({ "format_name": "matroska,webm", "format_long_name": "Matroska / WebM", "start_time": 0.0, "duration": 1.0, "probe_score": 100, "tags": { "title": "Rich" } });
    let counted =
        json!({ "detail": "Streams", "count_frames": true, "count_packets": true, "read_intervals": "%+#2" });
    let first_video = json!({ "input": 7, "kind": "Video", "index": 0 });
    vec![
        probe(
            "streams",
            "@ramp.mp4",
            json!({ "detail": "Streams" }),
            json!({ "format": null, "streams": [video, audio] }),
        ),
        probe(
            "container",
            "@rich.mkv",
            json!({ "detail": "Container" }),
            json!({ "format": container, "streams": [], "chapters": [] }),
        ),
        probe(
            "chapters",
            "@rich.mkv",
            json!({ "detail": "Chapters" }),
            json!({ "chapters": [{ "id": 1, "start": 0.2, "end": 0.9, "tags": { "title": "Opening" } }] }),
        ),
        probe(
            "programs",
            "@ramp.ts",
            json!({ "detail": "Programs" }),
            json!({ "streams": [], "programs": [{ "id": 1, "stream_indices": [0, 1], "tags": { "service_name": "Service01" } }] }),
        ),
        probe(
            "all",
            "@first.srt",
            json!({ "detail": "All" }),
            json!({ "format": { "size": 38 }, "streams": [{ "kind": "Subtitle" }] }),
        ),
        probe(
            "counts",
            "@grey.y4m",
            counted,
            json!({ "streams": [{ "frame_count": 2, "packet_count": 2 }] }),
        ),
        Case::err("probe_garbage", "probe", json!(["@garbage", {}]), "ProcessFailed", "Invalid data"),
        Case::ok(
            "inspect_frames",
            "inspect",
            json!(["@ramp.mp4", { "kind": "Frames", "stream": first_video, "entries": ["key_frame", "pts_time"] }]),
            |_, records| {
                assert_eq!(list(&records).len(), 40);
                assert_eq!(records[0]["fields"], json!({ "key_frame": "1", "pts_time": "0.000000" }));
                assert_eq!(records[13]["fields"], json!({ "key_frame": "0", "pts_time": "1.300000" }));
            },
        ),
        Case::ok(
            "inspect_packets",
            "inspect",
            json!(["@ramp.mp4", { "kind": "Packets", "stream": { "kind": "Audio", "index": null }, "read_intervals": "%+#2" }]),
            |_, records| {
                has(
                    &records,
                    json!([{ "fields": { "pts": "-1024" } }, { "fields": { "codec_type": "audio", "duration": "1024" } }]),
                );
                assert!(records[0]["fields"]["side_data_list"].as_str().unwrap().starts_with("[{\""));
            },
        ),
    ]
}

fn loudness() -> Vec<Case> {
    // The first stream of `rich` is a sine of 440 Hz that peaks at -18.1 dB.
    vec![
        Case::ok("loudness_of_a_tone", "measure_loudness", json!(["@rich.mkv"]), |_, found| {
            near(found["integrated_loudness"].as_f64().unwrap(), -21.7, 0.3);
            near(found["true_peak"].as_f64().unwrap(), -18.1, 0.2);
        }),
        Case::ok(
            "loudness_of_silence",
            "transcode",
            json!([{ "SilenceAudio": { "duration": time(1.0) } }, [], sound_encoding()]),
            |bench, out| {
                assert_eq!(
                    bench.ok("measure_loudness", json!([out])),
                    json!({ "integrated_loudness": null, "loudness_range": 0.0, "true_peak": null })
                );
            },
        ),
        Case::ok(
            "loudness_range",
            "transcode",
            json!([sine(1000.0, 16.0), [{ "Audio": { "Custom": ["volume", [{ "value": "-10dB" }, pair("enable", "gt(t,8)")]] } }], sound_encoding()]),
            |bench, out| {
                near(
                    bench.ok("measure_loudness", json!([out]))["loudness_range"].as_f64().unwrap(),
                    10.0,
                    0.5,
                );
            },
        ),
        Case::new("loudness_of_no_sound", "measure_loudness", json!(["@cuts.mp4"]), |_, result| {
            let message = result["Err"]["message"].as_str().unwrap();
            assert!(message.contains("matches no streams") && !message.contains("Duration"), "{message}");
        }),
    ]
}

fn listings() -> Vec<Case> {
    let rows = [
        ("Encoders", "VF...D", "png", "PNG (Portable Network Graphics) image"),
        ("Decoders", "A....D", "aac", "AAC (Advanced Audio Coding)"),
        ("Codecs", "DEAI.S", "flac", "FLAC (Free Lossless Audio Codec)"),
        ("Demuxers", "D", "matroska,webm", "Matroska / WebM"),
        ("Muxers", "E", "mp4", "MP4 (MPEG-4 Part 14)"),
        ("Formats", "Dd", "lavfi", "Libavfilter virtual input device"),
        ("Filters", "TS.", "hflip", "Horizontally flip the input video."),
        ("Protocols", "output", "file", ""),
        ("Devices", "DE", "fbdev", "Linux framebuffer"),
        ("PixelFormats", "IO...", "rgb24", "3 24 8-8-8"),
        ("SampleFormats", "", "s16", "16"),
        ("ChannelLayouts", "", "stereo", "FL+FR"),
        ("HardwareAccelerators", "", "vaapi", ""),
    ];
    let listing = |(domain, flags, name, description): (&str, &str, &str, &str)| {
        let wanted = json!({ "flags": flags, "name": name, "description": description });
        Case::ok(
            format!("lists_{}", domain.to_lowercase()),
            "capabilities",
            json!([domain]),
            move |_, rows| {
                let named: Vec<_> = list(&rows).iter().filter(|row| row["name"] == wanted["name"]).collect();
                assert!(named.contains(&&wanted), "{named:?}");
                let is_legend = |row: &&Value| ["", "=", "name", "NAME"].iter().any(|it| row["name"] == *it);
                assert_eq!(list(&rows).iter().find(is_legend), None);
            },
        )
    };
    let version = Case::ok("version", "version", json!([]), |_, found| {
        assert!(
            found["version"].as_str().is_some_and(|it| it.starts_with("7.1") && !it.contains(' ')),
            "{found}"
        );
        assert!(found["configuration"].as_str().unwrap().contains("--enable-libx264"));
        assert!(found["libraries"]["libavcodec"].as_str().unwrap().starts_with("61.19."), "{found}");
    });
    rows.into_iter().map(listing).chain([version]).collect()
}
