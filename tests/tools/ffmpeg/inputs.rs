//! Generators, the options of inputs, and sources that have no end.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [vec![generators(), options(), ended_elsewhere()], decoding(), endless()].into_iter().flatten().collect()
}

fn generators() -> Case {
    let mut batch = Batch::default();
    let mut row = |name: Value, check: fn(&[Frame])| {
        let source = batch.video(pattern(name, 0.3));
        batch.frames(&source, move |frames| {
            assert_eq!((frames.len(), frames[0].size), (3, (64, 64)));
            check(frames);
        });
    };
    row(json!("TestSource"), |it| it[0].shows(1, 1, BLACK));
    row(json!("TestSource2"), |it| assert!(it[0] != it[2] && it[0].count(RED) > 100));
    row(json!("RgbTestSource"), |it| {
        [(1, RED), (32, GREEN), (62, BLUE)].into_iter().for_each(|(y, color)| it[0].shows(63, y, color))
    });
    row(json!("ColorBars"), |it| it[0].shows(1, 1, [191; 3]));
    row(json!("ColorBarsHd"), |it| it[0].shows(1, 1, [102; 3]));
    row(json!("ZonePlate"), |it| assert!(it[0].roughness() > 20.0 && it[0].at(22, 32) == it[0].at(32, 22)));
    row(json!({ "Other": "pal100bars" }), |it| it[0].shows(1, 1, WHITE));
    let (blue, tone) = (batch.video(solid("#0000ff@1.0", 8, 4, 0.2)), batch.audio(sine(1000.0, 0.5)));
    batch.frames(&blue, |it| assert_eq!((it.len(), it[1].size, it[1].count(BLUE)), (2, (8, 4), 32)));
    batch.sound(&tone, |it| near(it.tone(0.4, 1000.0), TONE, 0.001));
    let silence = batch.audio(json!({ "SilenceAudio": { "sample_rate": 8000, "channel_layout": "5.1(side)", "duration": time(0.5) } }));
    batch.sound(&silence, |it| {
        assert_eq!((it.rate, it.channels.len(), it.seconds(), it.peak(0.0)), (8000, 6, 0.5, 0.0))
    });
    batch.case("generators")
}

fn options() -> Case {
    let mut batch = Batch::default();
    let mut ramp = |options: Value, wanted: &'static [u8]| {
        let source = stream(batch.input(stored("@ramp.mp4"), options), "Video", 0);
        batch.frames(&source, move |frames| assert_eq!(numbers(frames), wanted));
    };
    ramp(json!([{ "Seek": time(1.3) }, { "Duration": time(0.2) }, { "ThreadQueueSize": 2 }]), &[13, 14]);
    ramp(json!([{ "Seek": time(2.0) }, { "EndAt": time(2.3) }]), &[20, 21, 22]);
    ramp(json!([{ "DemuxerOption": pair("skip_frame", "nokey") }]), &[0, 10, 20, 30]);
    let raw = |last: Value| json!([{ "Format": format("rawvideo") }, { "VideoSize": size(4, 2) }, { "PixelFormat": "gray" }, { "FrameRate": ratio(2, 1) }, last]);
    let looped = stream(batch.input(stored("@grey.raw"), raw(json!({ "StreamLoop": 1 }))), "Video", 0);
    batch.frames(&looped, |it| {
        assert_eq!(it.iter().map(|it| it.at(3, 1)[0]).collect::<Vec<_>>(), [10, 20, 30, 10, 20, 30])
    });
    batch.listing(&looped, |text| assert_eq!(times(text)[..3], [0.0, 0.5, 1.0]));
    let mut silence = |last: Value, seconds: f64| {
        let options = json!([{ "Format": format("s16le") }, { "SampleRate": 4000 }, { "Channels": 2 }, last]);
        let source = stream(batch.input(stored("@silence.raw"), options), "Audio", 0);
        batch.sound(&source, move |it| {
            assert_eq!((it.rate, it.channels.len(), it.seconds()), (4000, 2, seconds))
        });
    };
    silence(json!({ "ProtocolOption": pair("seekable", "0") }), 1.0);
    silence(json!({ "Decoder": "pcm_u8" }), 2.0);
    batch.case("input_options")
}

fn reading(source: Value, options: Value) -> Batch {
    let mut batch = Batch::default();
    let source = stream(batch.input(source, options), "Video", 0);
    batch.frames(&source, |frames| assert_eq!(frames.len(), 15));
    batch
}

fn decoding() -> Vec<Case> {
    let barred =
        reading(stored("@ramp.mp4"), json!([{ "ProtocolOption": pair("protocol_blacklist", "file") }]));
    // Half a second is read at once. No machine can finish before the rest has played.
    let paced = |seconds| reading(solid("red", 8, 8, seconds), json!(["ReadAtNativeRate"])).program();
    vec![
        Case::err(
            "protocol_options_reach_the_protocol",
            "render",
            barred.program(),
            "ProcessFailed",
            "on blacklist",
        ),
        Case::ok("reads_at_native_rate", "render", paced(0.1), move |bench, _| {
            let start = Instant::now();
            let out = bench.ok("render", paced(2.0));
            assert!(start.elapsed() > Duration::from_secs(1));
            assert_eq!(Frame::all(&bench.bytes(&out[0]["Encoded"])).len(), 20);
        }),
    ]
}

fn ended_elsewhere() -> Case {
    let mut batch = reading(solid("red", 8, 8, None), json!([{ "Duration": time(1.5) }]));
    let (endless, short) = (batch.video(solid("red", 8, 8, None)), batch.video(solid("blue", 8, 8, 0.3)));
    let ends = [
        batch.through(&[&endless], json!([{ "Video": "HorizontalFlip" }, { "TrimVideo": range(0.0, 0.3) }])),
        batch.through(&[&endless], json!([{ "Custom": ["trim", [pair("end_frame", "3")]] }])),
        batch.through(&[&endless, &short], json!([{ "Video": { "Overlay": { "shortest": true } } }])),
        batch.through(&[&short, &endless], json!([{ "Video": { "Overlay": { "repeat_last": false } } }])),
    ];
    ends.iter().for_each(|source| batch.frames(source, |frames| assert_eq!(frames.len(), 3)));
    let tone = batch.audio(sine(440.0, None));
    let streams =
        json!([{ "source": short }, { "source": tone, "encoding": { "Audio": { "codec": "Flac" } } }]);
    for (option, seconds) in [(json!("Shortest"), 0.3), (json!({ "Duration": time(0.7) }), 0.7)] {
        batch.output(
            json!({ "format": format("matroska"), "streams": streams, "options": [option] }),
            move |bench, out| {
                near(Sound::decode(bench, out).seconds(), seconds, 0.11);
            },
        );
    }
    batch.case("endless_sources_may_be_ended_elsewhere")
}

fn endless() -> Vec<Case> {
    let refused = |name: &str, function, arguments, says| {
        Case::err(format!("refuses_{name}"), function, arguments, "InvalidRequest", says)
    };
    let transcode = |name, source, operations: Value, options: Value, says| {
        refused(name, "transcode", json!([source, operations, { "options": options }]), says)
    };
    let graph = |name, filters: Value| {
        let mut batch = Batch::default();
        let (short, endless) = (batch.video(solid("blue", 8, 8, 0.3)), batch.video(solid("red", 8, 8, None)));
        let flipped = batch.through(&[&endless], json!([{ "Custom": ["negate", []] }]));
        let output = batch.through(&[&short, &flipped], filters);
        batch.frames(&output, |_| {});
        let mut program = batch.program();
        program[0]["filters"]["chains"].as_array_mut().unwrap().reverse();
        refused(name, "render", program, "never end")
    };
    let (none, never) = (json!([]), "never end");
    vec![
        transcode("an_endless_pattern", json!({ "TestVideo": {} }), none.clone(), none.clone(), never),
        transcode(
            "endless_silence",
            json!({ "SilenceAudio": {} }),
            json!([{ "Trim": { "start": time(1.0) } }]),
            none.clone(),
            never,
        ),
        transcode(
            "the_shortest_of_one_endless_stream",
            sine(440.0, None),
            none.clone(),
            json!(["Shortest"]),
            never,
        ),
        transcode("a_tone_of_no_length", sine(440.0, 0.0), none.clone(), none, "a duration must be"),
        transcode(
            "to_reverse_an_endless_stream",
            solid("red", 8, 8, None),
            json!([{ "Video": "Reverse" }]),
            json!([{ "Duration": time(1.0) }]),
            "Reverse waits",
        ),
        refused(
            "an_endless_loop",
            "render",
            reading(stored("@ramp.mp4"), json!([{ "StreamLoop": -1 }])).program(),
            never,
        ),
        refused("endless_segments", "package_hls", json!([solid("red", 8, 8, None), [], {}, {}]), never),
        graph("an_endless_overlay", json!([{ "Video": { "Overlay": {} } }])),
        graph("an_endless_last_part", json!([{ "Concat": [2, 1, 0] }])),
    ]
}
