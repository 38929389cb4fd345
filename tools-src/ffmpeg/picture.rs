//! How a video stream is stored, and how it is meant to be seen.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::Rational;
use crate::info::items;
use crate::survey::is_cover;
use crate::syntax::{Spell, filter};

/// PQ and HLG.
const HDR_TRANSFERS: [&str; 2] = ["smpte2084", "arib-std-b67"];

/// A turn, and then a swap of left and right.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Orientation {
    /// In degrees, below 360.
    pub clockwise: u64,
    pub mirrored: bool,
}

/// The default is a stream that needs no care, and stands for one of which nothing is known.
#[derive(Clone, Default)]
pub struct Picture {
    /// Its place among the input's video streams, as FFmpeg counts.
    pub number: u64,
    /// Width and height, as stored.
    pub size: (u64, u64),
    /// A stored pixel's width over its height, unless it is square.
    pub pixel_shape: Option<f64>,
    pub orientation: Orientation,
    pub pixel_format: String,
    pub hdr: Option<Hdr>,
    pub has_alpha: bool,
    pub is_interlaced: bool,
    pub is_cover: bool,
    /// One image, with no length to speak of.
    pub is_still: bool,
    /// Of its closest frames.
    pub rate: Option<Rational>,
    /// Whether some frames are shown for longer than others.
    pub is_variable: bool,
    /// Where FFmpeg's own would lose something.
    pub decoder: Option<&'static str>,
}

/// The colours of an HDR stream, by FFmpeg's names.
#[derive(Clone, PartialEq)]
pub struct Hdr {
    pub transfer: String,
    pub primaries: String,
    pub matrix: String,
}

impl Picture {
    /// `file` is all that ffprobe said. For a photo, that includes its frame.
    pub fn read(file: &Value, stream: &Value, number: u64) -> Self {
        let text = |key: &str| stream[key].as_str().unwrap_or_default();
        // A photo's stream has the size of the last picture in the file, which may be a preview.
        let frame = &file["frames"][0];
        let side = |key: &str| frame[key].as_u64().or(stream[key].as_u64()).unwrap_or_default();
        let format = file["format"]["format_name"].as_str().unwrap_or_default();
        // WebM keeps alpha beside the frames, where only libvpx looks.
        let has_side_alpha = ["alpha_mode", "ALPHA_MODE"].iter().any(|tag| stream["tags"][tag] == "1");
        let decoder = match text("codec_name") {
            "vp8" if has_side_alpha => Some("libvpx"),
            "vp9" if has_side_alpha => Some("libvpx-vp9"),
            _ => None,
        };
        let is_interlaced = matches!(text("field_order"), "tt" | "bb" | "tb" | "bt");
        let is_still = is_cover(stream) || format == "image2" || format.ends_with("_pipe");
        let average = ratio(text("avg_frame_rate"));
        // The base rate of interlaced video may count fields.
        let rate = if is_interlaced { average } else { ratio(text("r_frame_rate")).or(average) };
        let is_steady = rate.zip(average).is_some_and(|(a, b)| (a.value() / b.value() - 1.0).abs() < 0.01);
        Self {
            number,
            size: (side("width"), side("height")),
            pixel_shape: ratio(text("sample_aspect_ratio")).map(Rational::value).filter(|it| *it != 1.0),
            orientation: Orientation::of(stream).or(Orientation::of(frame)).unwrap_or_default(),
            pixel_format: text("pix_fmt").into(),
            hdr: Hdr::of(stream),
            has_alpha: decoder.is_some() || has_alpha(text("pix_fmt")),
            is_interlaced,
            is_cover: is_cover(stream),
            is_still,
            rate: rate.filter(|_| !is_still),
            is_variable: !is_still && (!is_steady || matches!(format, "gif" | "apng")),
            decoder,
        }
    }

    /// As a player shows it: upright, and stretched until its pixels are square.
    pub fn shown_size(&self) -> (u64, u64) {
        let shape = self.pixel_shape.unwrap_or(1.0);
        let width = (self.size.0 as f64 * shape.max(1.0)).round() as u64;
        let height = (self.size.1 as f64 / shape.min(1.0)).round() as u64;
        if self.orientation.swaps_sides() { (height, width) } else { (width, height) }
    }

    /// A rate at which no frame need be dropped, within reason: a base rate can be as fine as a clock.
    pub fn steady_rate(&self) -> Option<Rational> {
        let is_a_clock = |rate: Rational| rate.value() > if self.is_variable { 60.0 } else { 240.0 };
        self.rate.map(|rate| if is_a_clock(rate) { Rational { numerator: 60, denominator: 1 } } else { rate })
    }

    /// An `fps` filter, whose first frame is the one that is on the screen at `start`.
    pub fn at_rate(&self, rate: &dyn Spell, start: Option<f64>) -> Outcome<String> {
        // An image is shorter than half a frame at most rates, and so would be rounded away.
        let end = self.is_still.then_some("pass");
        filter("fps", &[("fps", rate), ("start_time", &start), ("eof_action", &end)])
    }

    /// As `-map` and a filter graph name it, in the input with this number.
    pub fn within(&self, input: usize) -> String {
        format!("{input}:v:{}", self.number)
    }
}

/// `30000/1001` or `4:3`. ffprobe has a 0 in one that it does not know.
fn ratio(text: &str) -> Option<Rational> {
    let (above, below) = text.split_once(['/', ':'])?;
    let ratio = Rational { numerator: above.parse().ok()?, denominator: below.parse().ok()? };
    (ratio.numerator > 0 && ratio.denominator > 0).then_some(ratio)
}

/// Whether a pixel format can be transparent. A palette can.
pub fn has_alpha(format: &str) -> bool {
    let names = ["yuva", "ya", "gbrap", "rgba", "bgra", "argb", "abgr", "ayuv", "vuya", "pal8"];
    names.iter().any(|name| format.starts_with(name))
}

impl Hdr {
    fn of(stream: &Value) -> Option<Self> {
        let known = |key: &str| stream[key].as_str().filter(|it| !matches!(*it, "unknown" | "reserved"));
        Some(Self {
            transfer: known("color_transfer").filter(|it| HDR_TRANSFERS.contains(it))?.into(),
            primaries: known("color_primaries").unwrap_or("bt2020").into(),
            matrix: known("color_space").unwrap_or("bt2020nc").into(),
        })
    }
}

impl Orientation {
    /// Of a stream or a frame, if it says.
    pub fn of(json: &Value) -> Option<Self> {
        let matrix = items(&json["side_data_list"]).find_map(|data| data["displaymatrix"].as_str());
        matrix
            .and_then(Self::of_matrix)
            .or_else(|| Self::of_exif(json["tags"]["Orientation"].as_str()?.trim().parse().ok()?))
    }

    /// ffprobe prints three rows, each after its offset. Its own `rotation` does not tell of a mirror.
    fn of_matrix(text: &str) -> Option<Self> {
        let cells: Vec<f64> = text.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        let [a, b, _, c, d, ..] = cells[..] else { return None };
        let mirrored = a * d < b * c;
        let degrees = b.atan2(if mirrored { -a } else { a }).to_degrees();
        Some(Self { clockwise: degrees.round().rem_euclid(360.0) as u64, mirrored })
    }

    fn of_exif(code: usize) -> Option<Self> {
        let clockwise = *[0, 0, 180, 180, 90, 90, 270, 270].get(code.checked_sub(1)?)?;
        Some(Self { clockwise, mirrored: matches!(code, 2 | 4 | 5 | 7) })
    }

    pub fn swaps_sides(self) -> bool {
        self.clockwise % 180 == 90
    }

    /// Applies it to the input that follows. FFmpeg 7.1 does not take it from a WebP or a TIFF by itself.
    pub fn add_to(self, job: &mut Job) {
        if self != Self::default() {
            job.pair("-display_rotation", format_args!("-{}", self.clockwise));
            job.flag("-display_hflip", self.mirrored);
        }
    }
}
