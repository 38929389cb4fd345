//! Images in the PAM format, which is a header of text and then plain samples.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value, json};

use super::{encoding, stored};
use crate::support::tools::Bench;

pub type Rgba = [u8; 4];

pub const RED: Rgba = [255, 0, 0, 255];
pub const GREEN: Rgba = [0, 255, 0, 255];
pub const BLUE: Rgba = [0, 0, 255, 255];
pub const YELLOW: Rgba = [255, 255, 0, 255];
pub const BLACK: Rgba = gray(0);
pub const WHITE: Rgba = gray(255);
pub const CLEAR: Rgba = [0; 4];

pub const fn gray(level: u8) -> Rgba {
    [level, level, level, 255]
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Pixels {
    pub size: (usize, usize),
    pub all: Vec<Rgba>,
}

impl Pixels {
    pub fn new(width: usize, height: usize, paint: impl Fn(usize, usize) -> Rgba) -> Self {
        Self {
            size: (width, height),
            all: (0..width * height).map(|at| paint(at % width, at / width)).collect(),
        }
    }

    /// With an alpha channel only if some pixel needs one.
    pub fn pam(&self) -> Vec<u8> {
        let (depth, kind) =
            if self.all.iter().all(|it| it[3] == 255) { (3, "RGB") } else { (4, "RGB_ALPHA") };
        let (width, height) = self.size;
        let header = format!(
            "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL 255\nTUPLTYPE {kind}\nENDHDR\n"
        );
        header.bytes().chain(self.all.iter().flat_map(|pixel| &pixel[..depth]).copied()).collect()
    }

    fn parse(bytes: &[u8]) -> Self {
        let end = bytes.windows(7).position(|it| it == b"ENDHDR\n").unwrap();
        let header = String::from_utf8_lossy(&bytes[..end]);
        let [width, height, depth, most] = ["WIDTH ", "HEIGHT ", "DEPTH ", "MAXVAL "].map(|key| {
            header.lines().find_map(|line| line.strip_prefix(key)?.parse::<usize>().ok()).unwrap()
        });
        let samples: Vec<_> =
            bytes[end + 7..].iter().map(|it| (usize::from(*it) * 255 / most) as u8).collect();
        let widen = |pixel: &[u8]| match *pixel {
            [level] => gray(level),
            [level, alpha] => [level, level, level, alpha],
            [red, green, blue] => [red, green, blue, 255],
            _ => pixel[..4].try_into().unwrap(),
        };
        Self { size: (width, height), all: samples.chunks(depth).map(widen).collect() }
    }

    /// The PAM files of an `ImageOutput`, a list or one image.
    pub fn all(bench: &Bench, output: &Value) -> Vec<Self> {
        let files = output.get("Single").or(output.get("Multiple")).unwrap_or(output);
        let files = files.as_array().map_or(std::slice::from_ref(files), Vec::as_slice);
        files.iter().map(|file| Self::parse(&bench.bytes(file))).collect()
    }

    /// The first frame of an image in any format.
    pub fn decode(bench: &Bench, image: &Value) -> Self {
        let mut source = stored("");
        source["Stored"][0] = image.clone();
        let output = bench.ok("transform", json!([source, [], encoding("pam", json!([{ "Depth": 8 }]))]));
        Self::all(bench, &output).remove(0)
    }

    pub fn at(&self, x: usize, y: usize) -> Rgba {
        self.all[y * self.size.0 + x]
    }

    /// The first sample, which for a gray pixel is all there is to know.
    pub fn level(&self, x: usize, y: usize) -> u8 {
        self.at(x, y)[0]
    }

    pub fn alpha(&self, x: usize, y: usize) -> u8 {
        self.at(x, y)[3]
    }

    /// Whether a pixel has this colour, but for rounding.
    pub fn is(&self, x: usize, y: usize, color: Rgba) -> bool {
        self.at(x, y).iter().zip(color).all(|(found, wanted)| found.abs_diff(wanted) <= 3)
    }

    /// The levels at the left and the right end of the middle row.
    pub fn ends(&self) -> (u8, u8) {
        (self.level(0, self.size.1 / 2), self.level(self.size.0 - 1, self.size.1 / 2))
    }

    /// Top left, top right, bottom left and bottom right.
    pub fn corners(&self) -> [Rgba; 4] {
        let (right, bottom) = (self.size.0 - 1, self.size.1 - 1);
        [self.at(0, 0), self.at(right, 0), self.at(0, bottom), self.at(right, bottom)]
    }

    pub fn colors(&self) -> usize {
        self.all.iter().collect::<BTreeSet<_>>().len()
    }

    pub fn count(&self, color: Rgba) -> usize {
        self.all.iter().filter(|it| **it == color).count()
    }

    pub fn is_bilevel(&self) -> bool {
        self.colors() == 2 && self.count(BLACK) + self.count(WHITE) == self.all.len()
    }

    /// The left, top, right and bottom of what is not white.
    pub fn ink(&self) -> [usize; 4] {
        let inked = || (0..self.all.len()).filter(|at| self.all[*at] != WHITE);
        let (xs, ys) = (|| inked().map(|at| at % self.size.0), || inked().map(|at| at / self.size.0));
        [xs().min(), ys().min(), xs().max(), ys().max()].map(Option::unwrap_or_default)
    }
}

pub fn all_differ(frames: &[Pixels]) -> bool {
    frames.iter().collect::<BTreeSet<_>>().len() == frames.len()
}

/// The first pixel of each frame.
pub fn firsts(frames: &[Pixels]) -> Vec<Rgba> {
    frames.iter().map(|frame| frame.all[0]).collect()
}

impl fmt::Debug for Pixels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row: Vec<_> = (0..self.size.0.min(32)).map(|x| self.level(x, self.size.1 / 2)).collect();
        let (size, colors, ink) = (self.size, self.colors(), self.ink());
        write!(
            out,
            "\n{size:?}, {colors} colours, ink {ink:?}, corners {:?}, middle row {row:?}",
            self.corners()
        )
    }
}
