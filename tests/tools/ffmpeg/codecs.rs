//! Every codec and encoder option, judged by the streams that come out.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    vec![video_codecs(), audio_codecs(), subtitle_codecs(), video_options(), audio_options()]
}

/// Adds one output that has a stream for each row: its encoding, and what `probe` must say of it.
fn streams(batch: &mut Batch, container: &str, source: &Value, rows: Vec<(Value, Value)>) {
    let (encodings, wanted): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let streams: Vec<_> = encodings.iter().map(|it| json!({ "source": source, "encoding": it })).collect();
    batch.output(json!({ "format": format(container), "streams": streams }), move |bench, out| {
        has(&info(bench, out)["streams"], wanted.into());
    });
}

fn video_codecs() -> Case {
    let mut batch = Batch::default();
    let source = batch.video(json!({ "TestVideo": { "size": size(256, 128), "duration": time(0.08) } }));
    let row = |(codec, name): (Value, &str)| {
        let options = if codec == "DnxHd" {
            json!([{ "Profile": "dnxhr_sq" }, { "PixelFormat": "yuv422p" }])
        } else {
            json!([])
        };
        (
            json!({ "Video": { "codec": codec, "options": options } }),
            json!({ "codec_name": name, "width": 256, "frame_count": 2 }),
        )
    };
    let named = [
        ("H264", "h264"),
        ("H265", "hevc"),
        ("Av1", "av1"),
        ("Vp8", "vp8"),
        ("Vp9", "vp9"),
        ("ProRes", "prores"),
        ("DnxHd", "dnxhd"),
        ("Mpeg2", "mpeg2video"),
        ("Mpeg4", "mpeg4"),
        ("Theora", "theora"),
        ("Png", "png"),
        ("Mjpeg", "mjpeg"),
        ("Raw", "rawvideo"),
    ];
    let codecs = named
        .into_iter()
        .map(|(codec, name)| (json!(codec), name))
        .chain([(json!({ "Other": "ffv1" }), "ffv1")]);
    streams(&mut batch, "matroska", &source, codecs.map(row).collect());
    streams(&mut batch, "gif", &source, vec![row((json!("Gif"), "gif"))]);
    batch.case("video_codecs")
}

fn audio_codecs() -> Case {
    let mut batch = Batch::default();
    let source = batch.audio(sine(440.0, 0.2));
    let named = [
        ("Aac", "aac"),
        ("Opus", "opus"),
        ("Vorbis", "vorbis"),
        ("Mp3", "mp3"),
        ("Flac", "flac"),
        ("Alac", "alac"),
        ("Ac3", "ac3"),
        ("Eac3", "eac3"),
        ("PcmS16Le", "pcm_s16le"),
        ("PcmS24Le", "pcm_s24le"),
        ("PcmF32Le", "pcm_f32le"),
    ];
    let codecs = named
        .into_iter()
        .map(|(codec, name)| (json!(codec), name))
        .chain([(json!({ "Other": "mp2" }), "mp2")]);
    let row = |(codec, name)| {
        (json!({ "Audio": { "codec": codec } }), json!({ "codec_name": name, "sample_rate": 48000 }))
    };
    streams(&mut batch, "matroska", &source, codecs.map(row).collect());
    batch.case("audio_codecs")
}

fn subtitle_codecs() -> Case {
    let mut batch = Batch::default();
    let text = stream(batch.input(stored("@first.srt"), json!([])), "Subtitle", 0);
    let rows = [
        (json!("WebVtt"), "webvtt", "00:00.000 --> 00:01.000\nFirst"),
        (json!("SubRip"), "srt", "00:00:01,000\nFirst"),
        (json!("Ass"), "ass", "0:00:01.00,Default,,0,0,0,,First"),
        (json!("MovText"), "mp4", "\0\x05First"),
        (json!("Copy"), "matroska", "S_TEXT/UTF8"),
        (json!({ "Other": "ttml" }), "ttml", "First</span>"),
    ];
    for (codec, container, part) in rows {
        let streams = json!([{ "source": text, "encoding": { "Subtitle": { "codec": codec } } }]);
        batch.output(json!({ "format": format(container), "streams": streams }), move |bench, out| {
            assert!(bench.text(out).contains(part), "{}", bench.text(out));
        });
    }
    let bitmap = stream(batch.input(stored("@bitmap.sup"), json!([])), "Subtitle", 0);
    let dvd = json!({ "Subtitle": { "codec": "Dvd", "options": [pair("s", "720x576")] } });
    streams(
        &mut batch,
        "matroska",
        &bitmap,
        vec![(dvd, json!({ "codec_name": "dvd_subtitle", "width": 720, "frame_count": 1 }))],
    );
    batch.case("subtitle_codecs")
}

fn video_options() -> Case {
    let mut batch = Batch::default();
    let source = batch.video(pattern("TestSource2", 0.5));
    // x264 writes its settings into the stream.
    let mut x264 = |options: Value, settings: &'static [&str]| {
        let streams = json!([{ "source": source, "encoding": { "Video": { "options": options } } }]);
        batch.output(json!({ "format": format("h264"), "streams": streams }), move |bench, out| {
            let text = bench.text(out);
            settings
                .iter()
                .for_each(|it| assert!(text.contains(&format!(" {it} ")), "{it} is not in {text:.900}"));
        });
    };
    x264(
        json!([{ "BitRate": 50_000 }, { "MaximumBitRate": 70_000 }, { "BufferSize": 90_000 }, { "EncoderThreads": 2 }]),
        &["bitrate=50", "vbv_maxrate=70", "vbv_bufsize=90", "threads=2"],
    );
    x264(
        json!([{ "ConstantRateFactor": 30.5 }, { "GroupOfPictures": 3 }, { "BFrames": 1 }]),
        &["crf=30.5", "keyint=3", "bframes=1"],
    );
    x264(
        json!([{ "Preset": "veryfast" }, { "Tune": "stillimage" }, { "EncoderOption": pair("refs", "5") }]),
        &["subme=2", "deblock=1:-3:-3", "ref=5"],
    );
    let with = |options: Value| json!({ "Video": { "options": options } });
    let shape = json!({ "BitstreamFilter": ["h264_metadata", [pair("sample_aspect_ratio", "4/3")]] });
    let rows = vec![
        (with(json!([{ "Profile": "baseline" }])), json!({ "profile": "Constrained Baseline" })),
        (
            with(json!([{ "PixelFormat": "yuv444p" }, { "FrameRate": ratio(20, 1) }])),
            json!({ "pixel_format": "yuv444p", "frame_rate": "20/1" }),
        ),
        (with(json!([shape, { "BitstreamFilter": ["null", []] }])), json!({ "sample_aspect_ratio": "4:3" })),
    ];
    streams(&mut batch, "mpegts", &source, rows);
    let level = json!([{ "source": source, "encoding": with(json!([{ "Level": "4.1" }])) }]);
    batch.output(json!({ "format": format("h264"), "streams": level }), |bench, out| {
        assert_eq!(bench.bytes(out)[7], 41)
    });
    let jpeg = |quality| json!({ "source": source, "encoding": { "Video": { "codec": "Mjpeg", "options": [{ "Quality": quality }] } } });
    batch.output(json!({ "format": format("mov"), "streams": [jpeg(2.0), jpeg(31.0)] }), |bench, out| {
        let streams = &info(bench, out)["streams"];
        assert!(
            streams[0]["bit_rate"].as_u64() > streams[1]["bit_rate"].as_u64().map(|it| it * 2),
            "{streams}"
        );
    });
    batch.case("video_options")
}

fn audio_options() -> Case {
    let mut batch = Batch::default();
    let source = batch.audio(sine(8000.0, 0.5));
    let with = |codec: &str, options: Value| json!({ "Audio": { "codec": codec, "options": options } });
    let rows = vec![
        (
            with("Ac3", json!([{ "BitRate": 128_000 }, { "ChannelLayout": "5.1(side)" }])),
            json!({ "bit_rate": 128_000, "channels": 6 }),
        ),
        (
            with("Flac", json!([{ "SampleRate": 22050 }, { "Channels": 2 }])),
            json!({ "sample_rate": 22050, "channels": 2 }),
        ),
        (
            with("Aac", json!([{ "EncoderOption": pair("profile", "aac_main") }])),
            json!({ "profile": "Main" }),
        ),
    ];
    streams(&mut batch, "matroska", &source, rows);
    let mut row = |container: &str, encoding: Value, check: fn(&crate::support::tools::Bench, &Value)| {
        batch.output(
            json!({ "format": format(container), "streams": [{ "source": source, "encoding": encoding }] }),
            check,
        );
    };
    // Vorbis states its nominal bit rate, and FLAC its block size, which follows the level.
    row("ogg", with("Vorbis", json!([{ "Quality": 10.0 }])), |bench, out| {
        let bytes = bench.bytes(out);
        let rate = &bytes[position(&bytes, "vorbis").unwrap() + 19..][..4];
        assert!(u32::from_le_bytes(rate.try_into().unwrap()) > 200_000);
    });
    row("flac", with("Flac", json!([{ "CompressionLevel": 0.0 }])), |bench, out| {
        assert_eq!(bench.bytes(out)[8..10], 1152_u16.to_be_bytes())
    });
    row("ac3", with("Ac3", json!([{ "Cutoff": 3000.0 }])), |bench, out| {
        near(Sound::decode(bench, out).tone(0.2, 8000.0), 0.0, 0.01)
    });
    let chunks = json!([{ "BitstreamFilter": ["pcm_rechunk", [pair("nb_out_samples", "12000")]] }]);
    row("framecrc", with("PcmS16Le", chunks), |bench, out| assert_eq!(times(&bench.text(out)), [0.0, 0.25]));
    batch.case("audio_options")
}
