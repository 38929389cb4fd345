//! Reads what is in a result: pixels, samples, timestamps and what ffprobe says.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use super::fixtures::run_script;
use super::request::{picture_encoding, sound_encoding, stored};
use crate::support::tools::{Bench, Case};

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const WHITE: [u8; 3] = [255; 3];
pub const BLACK: [u8; 3] = [0; 3];
/// The corners of the pictures that `cameras.sh` makes.
pub const QUARTERS: [[u8; 3]; 4] = [RED, GREEN, BLUE, WHITE];

#[track_caller]
pub fn near(found: f64, wanted: f64, tolerance: f64) {
    assert!((found - wanted).abs() <= tolerance, "{found} is not within {tolerance} of {wanted}");
}

/// Asserts that `found` has all of `wanted`. Its objects may have more keys.
#[track_caller]
pub fn has(found: &Value, wanted: Value) {
    fn holds(found: &Value, wanted: &Value) -> bool {
        match (found, wanted) {
            (Value::Object(_), Value::Object(all)) => all.iter().all(|(key, it)| holds(&found[key], it)),
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| holds(a, b))
            }
            _ => found == wanted,
        }
    }
    assert!(holds(found, &wanted), "{wanted}\nis not in\n{found}");
}

pub fn contains(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    position(bytes, part).is_some()
}

pub fn position(bytes: &[u8], part: impl AsRef<[u8]>) -> Option<usize> {
    bytes.windows(part.as_ref().len()).position(|it| it == part.as_ref())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn info(bench: &Bench, media: &Value) -> Value {
    bench.ok("probe", json!([media, { "count_frames": true }]))
}

/// A call that makes one file, of which `probe` must say all of `wanted`.
pub fn probed(name: &str, function: &'static str, arguments: Value, wanted: Value) -> Case {
    Case::ok(name, function, arguments, move |bench, out| has(&info(bench, &out), wanted))
}

/// What FFmpeg's own command line makes of a file, with none of the tool's care.
pub struct Played {
    /// Ten for each second, with square pixels.
    pub frames: Vec<Frame>,
    pub has_square_pixels: bool,
    pub has_sound: bool,
    pub is_hdr: bool,
}

impl Played {
    pub fn all(bench: &Bench, files: &[Value]) -> Vec<Self> {
        let mut script = String::from("mkdir -p /tmp/outputs/all; cd /tmp/outputs/all; ffmpeg 2> log");
        for at in 0..files.len() {
            script += &format!(" -threads 1 -i /bundle/inputs/{at} -map {at}:V:0 -pix_fmt rgba -c:v pam");
            script += &format!(" -vf fps=10:eof_action=pass,scale=iw*sar:ih -f image2pipe {at}");
        }
        let written = run_script(bench, &script, files, &[]);
        let log = String::from_utf8_lossy(&written["log"]);
        let inputs = log.split("Stream mapping:").next().unwrap().split("\nInput #").skip(1);
        let played = inputs.zip(0..).map(|(said, at)| Self {
            frames: Frame::all(&written[&at.to_string()]),
            has_square_pixels: !said.contains("SAR")
                || said.contains("SAR 1:1")
                || said.contains("SAR 64:64"),
            has_sound: said.contains(": Audio: "),
            is_hdr: said.contains("arib-std-b67") || said.contains("smpte2084"),
        });
        let played: Vec<_> = played.collect();
        assert_eq!(played.len(), files.len(), "{log}");
        played
    }

    pub fn seconds(&self) -> f64 {
        self.frames.len() as f64 / 10.0
    }
}

#[derive(PartialEq)]
pub struct Frame {
    pub size: (usize, usize),
    rgba: Vec<u8>,
}

impl Frame {
    /// The frames of PAM images that follow each other.
    pub fn all(mut bytes: &[u8]) -> Vec<Self> {
        let mut frames = vec![];
        while let Some(end) = position(bytes, "ENDHDR\n") {
            let header: Vec<_> = str::from_utf8(&bytes[..end]).unwrap().split_whitespace().collect();
            let size: (usize, usize) = (header[2].parse().unwrap(), header[4].parse().unwrap());
            let rgba;
            (rgba, bytes) = bytes[end + 7..].split_at(size.0 * size.1 * 4);
            frames.push(Self { size, rgba: rgba.into() });
        }
        frames
    }

    pub fn decode(bench: &Bench, media: &Value) -> Vec<Self> {
        Self::of_source(bench, stored(media))
    }

    pub fn of_source(bench: &Bench, source: Value) -> Vec<Self> {
        Self::all(&bench.bytes(&bench.ok("transcode", json!([source, [], picture_encoding()]))))
    }

    /// With white for each pixel that is mostly transparent.
    pub fn on_white(&self) -> Self {
        let pixels = self.rgba.chunks(4).flat_map(|it| if it[3] < 128 { &[255; 4] } else { it });
        Self { size: self.size, rgba: pixels.copied().collect() }
    }

    pub fn at(&self, x: usize, y: usize) -> &[u8] {
        &self.rgba[(y * self.size.0 + x) * 4..][..4]
    }

    #[track_caller]
    pub fn shows(&self, x: usize, y: usize, color: [u8; 3]) {
        let found = self.at(x, y);
        assert!(
            found.iter().zip(color).all(|(a, b)| a.abs_diff(b) < 28),
            "{found:?} at {x},{y} is not {color:?}"
        );
    }

    /// Top left, top right, bottom left, bottom right.
    #[track_caller]
    pub fn corners(&self, colors: [[u8; 3]; 4]) {
        let (right, bottom) = (self.size.0 - 2, self.size.1 - 2);
        for ((x, y), color) in [(1, 1), (right, 1), (1, bottom), (right, bottom)].into_iter().zip(colors) {
            self.shows(x, y, color);
        }
    }

    /// How many pixels are mostly of this colour.
    pub fn count(&self, color: [u8; 3]) -> usize {
        self.rgba.chunks(4).filter(|it| it.iter().zip(color).all(|(a, b)| a.abs_diff(b) < 100)).count()
    }

    /// The mean difference between pixels and those below them.
    pub fn roughness(&self) -> f64 {
        let pairs = self.rgba.iter().zip(&self.rgba[self.size.0 * 4..]);
        pairs.map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / self.rgba.len() as f64
    }

    /// Which frame of the fixture `ramp` this is.
    pub fn number(&self) -> u8 {
        self.at(1, 1)[1].saturating_add(3) / 6
    }
}

pub fn numbers(frames: &[Frame]) -> Vec<u8> {
    frames.iter().map(Frame::number).collect()
}

/// The time of each packet, in seconds, from the text of the `framecrc` format.
pub fn times(text: &str) -> Vec<f64> {
    let base = text.lines().find_map(|line| line.strip_prefix("#tb 0: ")?.split_once('/')).unwrap();
    let number = |text: &str| text.trim().parse::<f64>().unwrap();
    let rows = text.lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| number(row.split(',').nth(2).unwrap()) * number(base.0) / number(base.1)).collect()
}

pub struct Sound {
    pub rate: usize,
    pub channels: Vec<Vec<f64>>,
}

impl Sound {
    /// From a WAV file of floats.
    pub fn read(bytes: &[u8]) -> Self {
        let count = usize::from(bytes[22]);
        let data = bytes[position(bytes, "data").unwrap() + 8..].chunks(4);
        let samples = data.map(|it| f64::from(f32::from_le_bytes(it.try_into().unwrap())));
        let channels = (0..count).map(|at| samples.clone().skip(at).step_by(count).collect()).collect();
        Self { rate: u32::from_le_bytes(bytes[24..28].try_into().unwrap()) as usize, channels }
    }

    pub fn decode(bench: &Bench, media: &Value) -> Self {
        Self::read(&bench.bytes(&bench.ok("transcode", json!([stored(media), [], sound_encoding()]))))
    }

    pub fn seconds(&self) -> f64 {
        self.channels[0].len() as f64 / self.rate as f64
    }

    /// 50 ms of the first channel.
    fn window(&self, from: f64) -> &[f64] {
        &self.channels[0][(from * self.rate as f64) as usize..][..self.rate / 20]
    }

    pub fn peak(&self, from: f64) -> f64 {
        self.window(from).iter().fold(0.0, |peak, it| it.abs().max(peak))
    }

    /// The amplitude of one frequency.
    pub fn tone(&self, from: f64, hertz: f64) -> f64 {
        let window = self.window(from);
        let part = |wave: fn(f64) -> f64| {
            let products = window
                .iter()
                .zip(0..)
                .map(|(it, at)| it * wave(TAU * hertz * f64::from(at) / self.rate as f64));
            products.sum::<f64>()
        };
        2.0 * part(f64::sin).hypot(part(f64::cos)) / window.len() as f64
    }
}
