//! Text stays text: in pictures, filter arguments and tags.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rex::workflow::executor::ExpectedOutput;
use serde_json::{Value, json};

use super::fixtures::HOSTILE;
use super::observe::*;
use super::request::*;
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    let drawn = |name: &str, text: Value, says| {
        let operations = json!([{ "Video": { "DrawText": text } }]);
        Case::err(
            name,
            "transcode",
            json!([solid("black", 64, 64, 0.1), operations, {}]),
            "InvalidRequest",
            says,
        )
    };
    let latin1 = json!([{ "Video": { "BurnSubtitles": { "subtitles": "@latin1.srt" } } }]);
    vec![
        captions(),
        Case::err(
            "misread_subtitles_are_not_converted",
            "transcode",
            json!([stored("@latin1.srt"), [], { "subtitle": {} }]),
            "UnexpectedOutput",
            "save them as UTF-8",
        ),
        subtitles(),
        any_argument_arrives_unchanged(),
        tags(),
        drawn("refuses_letters_that_no_font_has", json!({ "text": "हिन्दी" }), "cannot draw 'ह'"),
        drawn(
            "refuses_letters_that_the_font_lacks",
            json!({ "text": "a日", "font_file": "@serif.ttf" }),
            "U+65E5",
        ),
        drawn(
            "refuses_a_file_that_is_no_font",
            json!({ "text": "a", "font_file": "@garbage" }),
            "not a font",
        ),
        drawn("refuses_control_characters", json!({ "text": "a\u{7}" }), "control character"),
        drawn(
            "refuses_syntax_in_a_colour",
            json!({ "font_color": color("red:text=x") }),
            "a colour may hold only",
        ),
        Case::err(
            "misread_subtitles_are_no_success",
            "transcode",
            json!([solid("black", 64, 64, 1.0), latin1, {}]),
            "UnexpectedOutput",
            "save them as UTF-8",
        ),
    ]
}

/// One frame for each filter, drawn on black.
fn drawn_in_turn(batch: &mut Batch, filters: Vec<Value>) -> Value {
    let canvas = batch.video(solid("black", 640, 160, 0.1));
    let draw = |filter| {
        batch.through(&[&canvas], json!([{ "Video": { "PixelFormat": "rgb24" } }, { "Video": filter }]))
    };
    let frames: Vec<_> = filters.into_iter().map(draw).collect();
    batch.through(&frames.iter().collect::<Vec<_>>(), json!([{ "Concat": [frames.len(), 1, 0] }]))
}

fn captions() -> Case {
    let mut batch = Batch::default();
    let captions = [
        json!({ "text": HOSTILE.replace('\n', "\r\n"), "x": "min(4,w)", "y": "4", "font_size": 16.0 }),
        json!({ "text": "Rex" }),
        json!({ "text": "Rex", "font_family": "DejaVu Serif" }),
        json!({ "text": "Rex", "font_file": "@private.ttf" }),
        json!({ "text": "Rex", "x": "20", "y": "20", "font_color": color("red"), "box_color": color("blue"), "box_border": 10 }),
        json!({ "text": "一" }),
        json!({ "text": "一一一一" }),
        json!({ "text": "三三" }),
    ];
    let output = drawn_in_turn(&mut batch, captions.map(|it| json!({ "DrawText": it })).into());
    let reference = batch.video(stored("@text.png"));
    let output = batch.through(&[&output, &reference], json!([{ "Concat": [2, 1, 0] }]));
    batch.frames(&output, |frames| {
        let [hostile, sans, serif, from_file, boxed, one, four, other, reference] = frames else { panic!() };
        assert!(hostile == reference && hostile.count(WHITE) > 500);
        assert!(sans != serif && serif == from_file && sans.count(WHITE) > 100);
        boxed.shows(11, 11, BLUE);
        boxed.shows(8, 8, BLACK);
        assert!(boxed.count(RED) > 100);
        // Boxes in the place of missing letters would all have the same ink.
        let ink = |frame: &Frame| frame.count(WHITE) as f64 / one.count(WHITE) as f64;
        near(ink(four), 4.0, 0.3);
        assert!(ink(other) > 3.0, "{}", ink(other));
    });
    batch.case("draws_text_as_written")
}

fn subtitles() -> Case {
    let mut batch = Batch::default();
    let style = |font: &str| format!("FontName={font},FontSize=80,PrimaryColour=&H0000FF&");
    let subtitles = [
        json!({ "subtitles": "@first.srt", "force_style": style("Sans") }),
        json!({ "subtitles": "@windows.srt", "force_style": style("Sans") }),
        json!({ "subtitles": "@rich.mkv", "stream_index": 1, "force_style": style("Sans") }),
        json!({ "subtitles": "@first.srt", "force_style": style("DejaVu Serif") }),
        json!({ "subtitles": "@first.srt", "force_style": style("Privat Serif"), "fonts": ["@private.ttf"] }),
    ];
    let output = drawn_in_turn(&mut batch, subtitles.map(|it| json!({ "BurnSubtitles": it })).into());
    batch.frames(&output, |frames| {
        let [first, windows, second, serif, private] = frames else { panic!() };
        assert!(first.count(RED) > 200 && second.count(RED) > 2 * first.count(RED));
        assert!(first == windows && first != serif && serif == private);
    });
    batch.case("burns_subtitles")
}

/// The `metadata` filter keeps each text under a key, and then prints them into the output's folder.
fn any_argument_arrives_unchanged() -> Case {
    let texts = prop::collection::vec(r#"[\\'":;,=\[\] \t\n%@$`/a-cé日-]{1,12}"#, 300);
    let texts = texts.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let metadata = |options: Value| json!({ "Custom": ["metadata", options] });
    let add = |(at, text): (usize, &String)| {
        let name = (at % 2 == 0).then_some("value");
        metadata(json!([{ "value": "add" }, { "value": format!("k{at}") }, { "name": name, "value": text }]))
    };
    let mut filters: Vec<_> = texts.iter().enumerate().map(add).collect();
    filters.push(metadata(json!([
        pair("mode", "print"),
        pair("file", &(ExpectedOutput::numbered().path(0) + "/9"))
    ])));
    let mut batch = Batch::default();
    let frame = batch.video(solid("black", 8, 8, 0.1));
    let streams = json!([{ "source": batch.through(&[&frame], filters.into()), "encoding": { "Video": { "codec": "Png" } } }]);
    batch.output(
        json!({ "format": format("image2"), "mode": { "NumberedFiles": 0 }, "streams": streams }),
        move |bench, files| {
            let wanted: String =
                texts.iter().enumerate().map(|(at, text)| format!("k{at}={text}\n")).collect();
            assert_eq!(bench.text(&files[1]).split_once('\n').unwrap().1, wanted);
        },
    );
    batch.case("any_filter_argument_arrives_unchanged")
}

fn tags() -> Case {
    let note = format!("086f3693-b7b3-4f2c-9653-21492feee5b8+{HOSTILE}");
    let options = json!([{ "BitstreamFilter": ["h264_metadata", [pair("sei_user_data", &note)]] }]);
    let encoding = json!({ "format": format("h264"), "video": { "options": options } });
    let in_stream = json!([solid("black", 16, 16, 0.1), [], encoding]);
    Case::ok("tags_and_bitstream_filters_keep_text", "transcode", in_stream, |bench, out| {
        assert!(contains(&bench.bytes(&out), HOSTILE));
        let encoding =
            json!({ "format": format("matroska"), "metadata": { "title": HOSTILE, "-KEY:1": "-y" } });
        let tagged = bench.ok("transcode", json!([sine(440.0, 0.1), [], encoding]));
        has(&info(bench, &tagged)["format"]["tags"], json!({ "title": HOSTILE, "-KEY:1": "-y" }));
    })
}
