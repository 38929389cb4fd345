//! Reading what FFmpeg logged. It exits with 0 after it has skipped damaged data, so only the log tells.

use rex::prelude::*;

/// How many lines a message quotes. A damaged file can have one for each frame.
const QUOTED: usize = 4;

/// What says that data was lost, though it is only a warning or would pass for noise.
const LOSSES: &[&str] = &[
    "Packet corrupt",
    "corrupt input packet",
    "corrupt decoded frame",
    "PES packet size mismatch",
    "Skipping invalid undecodable NALU",
    "filesize and duration do not match",
    "Failed to open segment",
    "[mjpeg] overread",
    "[mjpeg] error y=",
];

/// Errors after which pictures and sound are whole. Where a frame is lost too, another line says so.
const HARMLESS: &[&str] = &[
    // Tags, chapters and covers that cannot be read.
    "BOM value",
    ", skipped",
    "EXIF",
    "Referenced QT chapter track not found",
    "Invalid PNG signature",
    "SEI type",
    // Frames that refer to others from before a cut or a seek.
    "co located POCs unavailable",
    "Missing reference picture",
    "reference picture missing during reorder",
    "illegal short term buffer state",
    "number of reference frames",
    "non-existing PPS",
    "decode_slice_header error",
    "no frame!",
    "Could not find ref with POC",
    "Invalid frame dimensions 0x0",
    // About the output, and not an input.
    "Application provided",
    "pts has no value",
    "buffer underflow",
    "[Parsed_",
    "[libx264]",
    "Timestamps are unset",
];

/// What FFmpeg says of files with nothing wrong, and of the options that this tool gives it.
const NOISE: &[&str] = &[
    "mmco: unref short failure",
    "[swscaler]",
    // While FFmpeg looks for the size of a photo, it reads on into whatever follows the picture.
    "[mjpeg]",
    "Guessed Channel Layout",
    "Estimating duration from bitrate",
    "Could not update timestamps for",
    "Thread message queue blocking",
    "not enough frames to estimate rate",
    "Could not find codec parameters",
    "Unsupported codec with id",
    "image sequence pattern",
    "Use a pattern such as",
    "extension is not .m4a",
    "No bit rate set",
    "The bitrate parameter is set too low",
    "frames duplicated",
    "Duped color",
    "frame is not in sRGB",
    "Neither bitrate nor constrained quality",
    "Using non-standard frame rate",
    "Bandwidth info not available",
    "Multiple -",
    "Non-monotonic DTS",
    "Queue input is backward in time",
    "x265 [",
    "Svt[",
];

/// A WAV file that was written to a pipe has no length, so its last packet looks cut off.
const UNKNOWN_LENGTH: &str = "Ignoring maximum wav data size";

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Info,
    Warning,
    Error,
}

/// As `-loglevel level+...` marks a line, or as x265 and SVT-AV1 do, which print at any log level.
const MARKS: [(&str, Level); 6] = [
    ("[info]", Level::Info),
    ("[warn]", Level::Warning),
    ("[warning]", Level::Warning),
    ("[error]", Level::Error),
    ("[fatal]", Level::Error),
    ("[panic]", Level::Error),
];

struct Line {
    /// `None` for the rest of a message of several lines, and for what a library printed by itself.
    level: Option<Level>,
    text: String,
}

pub struct Log(Vec<Line>);

impl Line {
    fn read(line: &str) -> Self {
        // Addresses differ in each run.
        let mut parts = line.split(" @ 0x");
        let mut text = parts.next().unwrap_or_default().to_owned();
        text.extend(parts.map(|part| part.trim_start_matches(|it: char| it.is_ascii_hexdigit())));

        let marks = MARKS.iter().filter_map(|(mark, level)| Some((text.find(mark)?, *mark, *level)));
        match marks.min_by_key(|(at, ..)| *at) {
            Some((_, mark, level)) => {
                Self { level: Some(level), text: text.replacen(&format!("{mark} "), "", 1) }
            }
            None => Self { level: None, text },
        }
    }

    fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    fn is_loss(&self) -> bool {
        match self.level {
            Some(Level::Error) => self.has_any(LOSSES) || !(self.has_any(HARMLESS) || self.has_any(NOISE)),
            Some(Level::Warning) => self.has_any(LOSSES),
            _ => false,
        }
    }
}

impl Log {
    pub fn read(text: &str) -> Self {
        let mut lines: Vec<_> = text.lines().map(Line::read).collect();
        if text.contains(UNKNOWN_LENGTH) {
            lines.retain(|line| !(line.text.contains("wav]") && line.level == Some(Level::Warning)));
        }
        Self(lines)
    }

    /// Why a run failed: all but its information and warnings.
    pub fn errors(&self) -> String {
        let mut level = Level::Error;
        let mut kept = vec![];
        for line in &self.0 {
            level = line.level.unwrap_or(level);
            if level == Level::Error || line.text.contains("was ended by signal") {
                kept.push(&*line.text);
            }
        }
        kept.join("\n")
    }

    /// What says that part of an input was lost.
    pub fn losses(&self) -> Option<String> {
        quote(self.0.iter().filter(|line| line.is_loss()))
    }

    /// What else is worth showing beside a result.
    pub fn warnings(&self) -> Option<String> {
        let is_complaint = |line: &&Line| matches!(line.level, Some(Level::Warning | Level::Error));
        quote(self.0.iter().filter(is_complaint).filter(|line| !line.is_loss() && !line.has_any(NOISE)))
    }
}

/// The first few lines that differ.
fn quote<'a>(lines: impl Iterator<Item = &'a Line>) -> Option<String> {
    let mut quoted = vec![];
    for line in lines {
        if quoted.len() == QUOTED {
            quoted.push("...");
            break;
        }
        if !quoted.contains(&line.text.trim()) {
            quoted.push(line.text.trim());
        }
    }
    (!quoted.is_empty()).then(|| quoted.join("\n"))
}

pub fn damaged(evidence: &str) -> Fault {
    Fault::unexpected(format!("an input is damaged (`salvage` keeps what can be read of it): {evidence}"))
}
