//! Short ways to write requests, and one run of `render` that tries many variants at once.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use super::observe::{Frame, Sound, list};
use crate::support::tools::{Bench, Case};

/// The amplitude of a generated tone.
pub const TONE: f64 = 0.125;

pub fn time(seconds: f64) -> Value {
    json!({ "seconds": seconds })
}

pub fn range(start: f64, duration: f64) -> Value {
    json!({ "start": time(start), "duration": time(duration) })
}

pub fn ratio(numerator: i64, denominator: i64) -> Value {
    json!({ "numerator": numerator, "denominator": denominator })
}

pub fn size(width: u64, height: u64) -> Value {
    json!({ "width": width, "height": height })
}

pub fn format(name: &str) -> Value {
    json!({ "name": name })
}

pub fn pair(name: &str, value: &str) -> Value {
    json!({ "name": name, "value": value })
}

pub fn color(name: &str) -> Value {
    json!({ "value": name })
}

pub fn stored(media: impl serde::Serialize) -> Value {
    json!({ "StoredMedia": media })
}

/// Ten frames a second.
pub fn solid(name: &str, width: u64, height: u64, seconds: impl Into<Option<f64>>) -> Value {
    let (size, duration) = (size(width, height), seconds.into().map(time));
    json!({ "SolidVideo": { "color": color(name), "size": size, "frame_rate": ratio(10, 1), "duration": duration } })
}

/// Ten frames a second, of 64 by 64 pixels.
pub fn pattern(pattern: impl serde::Serialize, seconds: f64) -> Value {
    json!({ "TestVideo": { "pattern": pattern, "size": size(64, 64), "frame_rate": ratio(10, 1), "duration": time(seconds) } })
}

pub fn sine(hertz: f64, seconds: impl Into<Option<f64>>) -> Value {
    json!({ "SineAudio": { "frequency": hertz, "duration": seconds.into().map(time) } })
}

/// A stream of an input, as a pad or as the source of an output's stream.
pub fn stream(input: usize, kind: &str, index: impl Into<Option<u64>>) -> Value {
    json!({ "Input": { "input": input, "kind": kind, "index": index.into() } })
}

/// Every frame as RGBA, for `Frame::all`.
pub fn picture_encoding() -> Value {
    let options = json!([{ "PixelFormat": "rgba" }, { "EncoderOption": pair("fps_mode", "passthrough") }]);
    json!({ "format": format("image2pipe"), "video": { "codec": { "Other": "pam" }, "options": options }, "audio": null })
}

/// For `Sound::read`.
pub fn sound_encoding() -> Value {
    json!({ "format": format("wav"), "video": null, "audio": { "codec": "PcmF32Le" } })
}

type Check = Box<dyn FnOnce(&Bench, &Value) + Send>;

/// A program that is built up one output at a time, each with its own check.
#[derive(Default)]
pub struct Batch {
    inputs: Vec<Value>,
    chains: Vec<Value>,
    outputs: Vec<Value>,
    checks: Vec<Check>,
}

impl Batch {
    /// Adds an input, and gives its number.
    pub fn input(&mut self, source: Value, options: Value) -> usize {
        self.inputs.push(json!({ "source": source, "options": options }));
        self.inputs.len() - 1
    }

    pub fn video(&mut self, source: Value) -> Value {
        stream(self.input(source, json!([])), "Video", 0)
    }

    pub fn audio(&mut self, source: Value) -> Value {
        stream(self.input(source, json!([])), "Audio", 0)
    }

    /// Adds a chain, and gives its outputs as the sources of streams.
    pub fn chain<const N: usize>(&mut self, inputs: &[&Value], filters: Value) -> [Value; N] {
        let labels: [_; N] = std::array::from_fn(|at| format!("link-{}_{at}", self.chains.len()));
        let pad = |it: &&Value| it.get("Filter").map_or((*it).clone(), |label| json!({ "Link": label }));
        let inputs: Vec<_> = inputs.iter().map(pad).collect();
        self.chains.push(json!({ "inputs": inputs, "filters": filters, "outputs": labels[..] }));
        labels.map(|label| json!({ "Filter": label }))
    }

    pub fn through(&mut self, inputs: &[&Value], filters: Value) -> Value {
        let [only] = self.chain(inputs, filters);
        only
    }

    /// `check` receives what is inside the artifact.
    pub fn output(&mut self, output: Value, check: impl FnOnce(&Bench, &Value) + Send + 'static) {
        self.outputs.push(output);
        self.checks.push(Box::new(check));
    }

    /// An output of one stream, in the format and with the codec of `encoding`.
    fn encoded(&mut self, source: &Value, encoding: Value, check: impl FnOnce(Vec<u8>) + Send + 'static) {
        let (kind, field) = if encoding["video"].is_null() { ("Audio", "audio") } else { ("Video", "video") };
        let streams = json!([{ "source": source, "encoding": { kind: encoding[field] } }]);
        self.output(json!({ "format": encoding["format"], "streams": streams }), |bench, it| {
            check(bench.bytes(it))
        });
    }

    pub fn frames(&mut self, source: &Value, check: impl FnOnce(&[Frame]) + Send + 'static) {
        self.encoded(source, picture_encoding(), |bytes| check(&Frame::all(&bytes)));
    }

    pub fn sound(&mut self, source: &Value, check: impl FnOnce(Sound) + Send + 'static) {
        self.encoded(source, sound_encoding(), |bytes| check(Sound::read(&bytes)));
    }

    /// The text of the `framecrc` format: the stream's parameters, and a line for each frame.
    pub fn listing(&mut self, source: &Value, check: impl FnOnce(&str) + Send + 'static) {
        let encoding = json!({ "format": format("framecrc"), "video": { "codec": "Raw" } });
        self.encoded(source, encoding, |bytes| check(str::from_utf8(&bytes).unwrap()));
    }

    pub fn program(&self) -> Value {
        json!([{ "inputs": self.inputs, "filters": { "chains": self.chains }, "outputs": self.outputs }])
    }

    /// Every check is made, even after one has failed.
    pub fn case(self, name: &str) -> Case {
        Case::ok(name, "render", self.program(), move |bench, artifacts| {
            assert_eq!(list(&artifacts).len(), self.checks.len());
            let inside = list(&artifacts).iter().map(|it| it.as_object().unwrap().values().next().unwrap());
            let outcomes = self
                .checks
                .into_iter()
                .zip(inside)
                .map(|(check, artifact)| catch_unwind(AssertUnwindSafe(|| check(bench, artifact))));
            assert_eq!(outcomes.filter(Result::is_err).count(), 0, "outputs failed their checks");
        })
    }
}
