//! Every filter, judged by the pixels, samples or timestamps that come out of it.

use serde_json::{Value, json};

use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    vec![
        geometry(),
        tone(),
        detail(),
        timing(),
        sound(),
        video_graphs(),
        audio_graphs(),
        crossfades_later_in_a_chain(),
    ]
}

/// Checks the first frame that one video filter makes of `source`.
fn still(batch: &mut Batch, source: &Value, filter: Value, check: fn(&Frame)) {
    let output = batch.through(&[source], json!([{ "Video": filter }]));
    batch.frames(&output, move |frames| check(&frames[0]));
}

fn geometry() -> Case {
    let mut batch = Batch::default();
    let quarters = batch.video(stored("@quarters.png"));
    let mut row = |filter, check| still(&mut batch, &quarters, filter, check);
    row(json!({ "Scale": size(10, 12) }), |it| assert_eq!(it.size, (10, 12)));
    row(json!({ "Scale": { "width": 22, "height": -1 } }), |it| assert_eq!(it.size, (22, 11)));
    row(json!({ "Scale": { "width": 22, "preserve_aspect_ratio": true } }), |it| {
        assert_eq!(it.size, (22, 12))
    });
    row(
        json!({ "Scale": { "width": 64, "height": 64, "preserve_aspect_ratio": true, "algorithm": "neighbor" } }),
        |it| {
            assert_eq!((it.size, &it.at(31, 0)[..3], &it.at(32, 0)[..3]), ((64, 32), &RED[..], &GREEN[..]));
        },
    );
    row(json!({ "Scale": { "width": 64, "height": 8, "prevent_upscale": true } }), |it| {
        assert_eq!(it.size, (32, 8))
    });
    row(json!({ "Crop": { "width": 10, "height": 6, "x": 2, "y": 9 } }), |it| {
        assert_eq!((it.size, it.count(BLUE)), ((10, 6), 60))
    });
    row(json!({ "Pad": { "width": 40, "height": 20, "x": 8, "y": 0, "color": color("#00ff00") } }), |it| {
        assert_eq!(it.size, (40, 20));
        it.shows(7, 0, GREEN);
        it.shows(8, 0, RED);
    });
    row(json!({ "Rotate": { "radians": std::f64::consts::PI } }), |it| it.corners([WHITE, BLUE, GREEN, RED]));
    row(
        json!({ "Rotate": { "radians": std::f64::consts::FRAC_PI_2, "output_width": 16, "output_height": 32 } }),
        |it| {
            it.corners([BLUE, RED, WHITE, GREEN]);
        },
    );
    row(json!({ "Transpose": "Clockwise" }), |it| it.corners([BLUE, RED, WHITE, GREEN]));
    row(json!({ "Transpose": "CounterClockwise" }), |it| it.corners([GREEN, WHITE, RED, BLUE]));
    row(json!({ "Transpose": "ClockwiseFlip" }), |it| it.corners([WHITE, GREEN, BLUE, RED]));
    row(json!({ "Transpose": "CounterClockwiseFlip" }), |it| it.corners([RED, BLUE, GREEN, WHITE]));
    row(json!("HorizontalFlip"), |it| it.corners([GREEN, RED, WHITE, BLUE]));
    row(json!("VerticalFlip"), |it| it.corners([BLUE, WHITE, RED, GREEN]));
    row(json!({ "Custom": ["crop", [{ "value": "min(iw,6)" }, pair("h", "ih/4")]] }), |it| {
        assert_eq!(it.size, (6, 4))
    });
    for (filter, shape) in
        [("SetSampleAspectRatio", "#sar 0: 128/117"), ("SetDisplayAspectRatio", "#sar 0: 64/117")]
    {
        let output = batch.through(&[&quarters], json!([{ "Video": { filter: ratio(128, 117) } }]));
        batch.listing(&output, move |text| assert!(text.contains(shape), "{text}"));
    }
    batch.case("filters_of_geometry")
}

fn tone() -> Case {
    fn level(frame: &Frame, wanted: f64) {
        near(frame.at(1, 1)[0].into(), wanted, 6.0);
    }
    let mut batch = Batch::default();
    let (quarters, dark) = (batch.video(stored("@quarters.png")), batch.video(solid("#404040", 8, 8, 0.1)));
    let mut row = |source, filter, check| still(&mut batch, source, filter, check);
    row(&quarters, json!({ "PixelFormat": "gray" }), |it| it.shows(1, 1, [76; 3]));
    row(&dark, json!({ "Equalizer": {} }), |it| level(it, 64.0));
    row(&dark, json!({ "Equalizer": { "brightness": 0.25 } }), |it| level(it, 137.0));
    row(&dark, json!({ "Equalizer": { "contrast": 0.5 } }), |it| level(it, 96.0));
    row(&dark, json!({ "Equalizer": { "gamma": 2.0 } }), |it| level(it, 138.0));
    row(&dark, json!({ "Gamma": 0.5 }), |it| level(it, 4.0));
    row(&quarters, json!({ "Equalizer": { "saturation": 0.0 } }), |it| it.shows(1, 1, [76; 3]));
    row(&quarters, json!({ "Hue": [0.0, 0.0] }), |it| it.shows(1, 1, [76; 3]));
    row(&quarters, json!({ "Hue": [180.0, 1.0] }), |it| it.shows(1, 1, [0, 152, 152]));
    row(&quarters, json!({ "ChromaKey": [color("lime"), 0.2, 0.0] }), |it| {
        assert_eq!((it.at(1, 1)[3], it.at(30, 1)[3]), (255, 0));
    });
    let red = batch.video(solid("red", 8, 8, 1.0));
    for (direction, before, after) in [("In", BLUE, RED), ("Out", RED, BLUE)] {
        let fade = json!({ "direction": direction, "start": time(0.2), "duration": time(0.4), "color": color("blue") });
        let output = batch.through(&[&red], json!([{ "Video": { "Fade": fade } }]));
        batch.frames(&output, move |frames| {
            [(1, before), (4, [128, 0, 128]), (7, after)]
                .into_iter()
                .for_each(|(at, it)| frames[at].shows(1, 1, it));
        });
    }
    batch.case("filters_of_tone")
}

fn detail() -> Case {
    let mut batch = Batch::default();
    let grey = batch.video(solid("gray", 32, 32, 0.3));
    // Rows that are this much darker and lighter in turn, and more so in each frame.
    let mut row = |depth: u8, filter: Value, check: fn(f64)| {
        let stripes = json!({ "Custom": ["geq", [pair("lum", &format!("128+{depth}*(2*mod(Y,2)-1)*(N+1)")), pair("cb", "128")]] });
        let [plain, other] = batch.chain(&[&grey], json!([stripes, { "SplitVideo": 2 }]));
        let changed = batch.through(&[&other], json!([{ "Video": filter }]));
        let both = batch.through(&[&plain, &changed], json!([{ "Concat": [2, 1, 0] }]));
        batch.frames(&both, move |frames| check(frames[4].roughness() / frames[1].roughness()));
    };
    row(20, json!("Deinterlace"), |left| near(left, 0.0, 0.2));
    row(1, json!({ "Denoise": 30.0 }), |left| near(left, 0.0, 0.5));
    row(20, json!({ "BoxBlur": 1.0 }), |left| near(left, 0.11, 0.08));
    row(20, json!({ "GaussianBlur": 3.0 }), |left| near(left, 0.0, 0.1));
    row(10, json!({ "Sharpen": 1.0 }), |left| near(left, 2.0, 0.2));
    batch.case("filters_of_detail")
}

fn timing() -> Case {
    let mut batch = Batch::default();
    let ramp = stream(batch.input(stored("@ramp.mp4"), json!([{ "Duration": time(0.6) }])), "Video", 0);
    let mut row = |filter: Value, wanted: &'static [u8]| {
        let output = batch.through(&[&ramp], json!([filter]));
        batch.frames(&output, move |frames| assert_eq!(numbers(frames), wanted));
    };
    row(json!({ "Video": { "FrameRate": ratio(20, 1) } }), &[0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]);
    row(json!({ "Video": { "SelectFrames": "between(n,1,2)+eq(n,5)" } }), &[1, 2, 5]);
    row(json!({ "Video": "Reverse" }), &[5, 4, 3, 2, 1, 0]);
    row(json!({ "Video": { "Loop": [2, 2] } }), &[0, 1, 0, 1, 0, 1, 2, 3, 4, 5]);
    row(json!({ "TrimVideo": range(0.2, 0.3) }), &[2, 3, 4]);
    let output = batch.through(
        &[&ramp],
        json!([{ "TrimVideo": range(0.2, 0.2) }, { "Video": { "SetPresentationTimestamps": "PTS*5" } }]),
    );
    batch.listing(&output, |text| assert_eq!(times(text), [1.0, 1.5]));
    let cuts = batch.video(stored("@cuts.mp4"));
    let output = batch.through(&[&cuts], json!([{ "Video": { "ThumbnailFrames": 10 } }]));
    batch.frames(&output, |frames| {
        assert_eq!(frames.len(), 2);
        frames[0].shows(1, 1, WHITE);
    });
    batch.case("filters_of_timing")
}

fn sound() -> Case {
    let mut batch = Batch::default();
    let tone = batch.audio(sine(440.0, 1.0));
    let mut row = |filters: Value, check: fn(Sound)| {
        let filters: Vec<_> = list(&filters).iter().map(|filter| json!({ "Audio": filter })).collect();
        let output = batch.through(&[&tone], filters.into());
        batch.sound(&output, check);
    };
    let fade = |direction: &str| json!({ "Fade": { "direction": direction, "start": time(0.2), "duration": time(0.3) } });
    row(json!([{ "Volume": 2.0 }]), |it| near(it.peak(0.5), 2.0 * TONE, 0.001));
    // A sine that peaks at -10 dB is -13.7 LUFS at this pitch.
    row(json!([{ "NormalizeLoudness": { "integrated_loudness": -13.7 } }]), |it| {
        near(it.peak(0.5), 0.316, 0.02)
    });
    row(json!([{ "Resample": 8000 }]), |it| assert_eq!((it.rate, it.seconds()), (8000, 1.0)));
    row(json!([{ "ChannelLayout": "5.1" }]), |it| assert_eq!(it.channels.len(), 6));
    row(json!([fade("In")]), |it| assert!(it.peak(0.1) == 0.0 && it.peak(0.6) > 0.12));
    row(json!([fade("Out")]), |it| assert!(it.peak(0.1) > 0.12 && it.peak(0.6) == 0.0));
    row(json!([fade("In"), "Reverse"]), |it| assert!(it.peak(0.1) > 0.12 && it.peak(0.9) == 0.0));
    row(json!([{ "ChannelLayout": "stereo" }, { "Delay": [time(0.1004), time(0.25)] }]), |it| {
        let silent = |samples: &Vec<f64>| samples.iter().take_while(|it| **it == 0.0).count() / 48;
        assert_eq!(it.channels.iter().map(silent).collect::<Vec<_>>(), [100, 250]);
    });
    row(json!([{ "Tempo": 2.0 }]), |it| {
        near(it.seconds(), 0.5, 0.03);
        near(it.tone(0.2, 440.0), TONE, 0.01);
    });
    row(json!([{ "Equalizer": [440.0, 100.0, -20.0] }]), |it| near(it.peak(0.5), TONE / 10.0, 0.002));
    row(json!([{ "Equalizer": [2000.0, 100.0, -20.0] }]), |it| near(it.peak(0.5), TONE, 0.002));
    row(json!([{ "HighPass": 4400.0 }]), |it| near(it.peak(0.5), TONE / 100.0, 0.001));
    row(json!([{ "LowPass": 44.0 }]), |it| near(it.peak(0.5), TONE / 100.0, 0.001));
    row(json!([{ "Compressor": [0.01, 20.0, 1.0, 100.0] }]), |it| near(it.peak(0.5), 0.012, 0.004));
    row(json!([{ "Volume": 6.0 }, { "Limiter": 0.25 }]), |it| near(it.peak(0.5), 0.25, 0.005));
    row(json!([{ "Gate": [0.9, 10.0] }]), |it| near(it.peak(0.5), 0.0, 0.01));
    row(json!([{ "Echo": [1.0, 0.5, time(0.3), 0.2] }]), |it| {
        near(it.seconds(), 1.3, 0.001);
        near(it.peak(0.1), TONE * 0.5, 0.001);
        near(it.peak(1.1), TONE * 0.1, 0.001);
    });
    row(json!([{ "Delay": [time(0.5)] }, { "RemoveSilence": [-40.0, time(0.0)] }]), |it| {
        near(it.seconds(), 1.0, 0.02)
    });
    row(json!([{ "Custom": ["apad", [pair("pad_dur", "0.5")]] }]), |it| near(it.seconds(), 1.5, 0.001));
    batch.case("filters_of_sound")
}

fn video_graphs() -> Case {
    let mut batch = Batch::default();
    let (red, blue) = (batch.video(solid("red", 16, 16, 1.0)), batch.video(solid("blue", 16, 16, 0.5)));
    let mut overlay = |spec: Value, check: fn(&[Frame])| {
        let output = batch.through(&[&red, &blue], json!([{ "Video": { "Overlay": spec } }]));
        batch.frames(&output, check);
    };
    overlay(json!({ "x": "main_w-max(4,8)", "y": "8" }), |it| it[9].corners([RED, RED, RED, BLUE]));
    overlay(json!({ "repeat_last": false }), |it| {
        assert_eq!((it[0].count(BLUE), it[9].count(BLUE)), (256, 0))
    });
    overlay(json!({ "shortest": true }), |it| assert_eq!(it.len(), 5));
    let output = batch.through(&[&red, &blue], json!([{ "CrossFadeVideo": [time(0.4), time(0.5)] }]));
    batch.frames(&output, |it| {
        [(4, RED), (7, [128, 0, 128]), (9, BLUE)]
            .into_iter()
            .for_each(|(at, color)| it[at].shows(1, 1, color));
    });
    batch.case("graphs_of_video")
}

fn audio_graphs() -> Case {
    let mut batch = Batch::default();
    let (low, high) = (batch.audio(sine(440.0, 1.0)), batch.audio(sine(880.0, 0.5)));
    let mut row = |filter: Value, check: fn(Sound)| {
        let output = batch.through(&[&low, &high], json!([filter]));
        batch.sound(&output, check);
    };
    row(json!({ "MixAudio": [2, false] }), |it| {
        near(it.tone(0.1, 440.0) + it.tone(0.1, 880.0), 2.0 * TONE, 0.002)
    });
    row(json!({ "MixAudio": [2, true] }), |it| near(it.tone(0.1, 440.0) + it.tone(0.1, 880.0), TONE, 0.002));
    row(json!({ "MergeAudio": 2 }), |it| assert_eq!((it.channels.len(), it.seconds()), (2, 0.5)));
    row(json!({ "CrossFadeAudio": time(0.2) }), |it| near(it.seconds(), 1.3, 0.001));
    row(json!({ "CrossFadeAudio": time(0.7) }), |it| near(it.seconds(), 1.0, 0.001));
    row(json!({ "CrossFadeAudio": time(1.5) }), |it| near(it.seconds(), 1.5, 0.001));
    row(json!({ "Concat": [2, 0, 1] }), |it| near(it.tone(1.2, 880.0), TONE, 0.002));
    let [whole, other] = batch.chain(&[&low], json!([{ "SplitAudio": 2 }]));
    let part = batch.through(&[&other], json!([{ "TrimAudio": range(0.8, 0.5) }]));
    batch.sound(&whole, |it| near(it.seconds(), 1.0, 0.001));
    batch.sound(&part, |it| near(it.seconds(), 0.2, 0.001));
    // The second sound of this fade always ends before the first.
    let [first, second] = batch.chain(&[&low], json!([{ "SplitAudio": 2 }]));
    let second = batch.through(&[&second], json!([{ "TrimAudio": range(0.0, 0.4) }]));
    let faded = batch.through(&[&first, &second], json!([{ "CrossFadeAudio": time(0.2) }]));
    batch.sound(&faded, |it| near(it.seconds(), 1.2, 0.001));
    batch.case("graphs_of_audio")
}

fn crossfades_later_in_a_chain() -> Case {
    let mut batch = Batch::default();
    let (long, short) = (batch.audio(sine(440.0, 3.0)), batch.audio(sine(880.0, 0.5)));
    let (fade, level) = (json!({ "CrossFadeAudio": time(1.0) }), json!({ "Audio": { "Volume": 0.5 } }));
    let output = batch.through(&[&long, &short], json!([level, fade]));
    batch.sound(&output, |it| {
        near(it.seconds(), 3.0, 0.001);
        near(it.tone(0.1, 440.0), TONE / 2.0, 0.002);
        assert!(it.tone(2.4, 880.0) > TONE / 4.0);
    });
    let output = batch.through(&[&long, &short, &long], json!([fade, fade, level]));
    batch.sound(&output, |it| near(it.seconds(), 5.0, 0.001));
    let output = batch.through(&[&short], json!([{ "SplitAudio": 2 }, fade]));
    batch.sound(&output, |it| near(it.seconds(), 1.0, 0.001));
    // With no pad for it, the second sound is the first that nothing else reads.
    batch.audio(sine(880.0, 0.2));
    let output = batch.through(&[&long], json!([level, fade]));
    batch.sound(&output, |it| near(it.seconds(), 3.0, 0.001));
    batch.case("crossfades_later_in_a_chain")
}
