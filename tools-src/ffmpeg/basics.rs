//! The small types that requests are made of.

use std::collections::BTreeMap;

use rex::prelude::*;

use crate::keys;
use crate::syntax::{self, set, spell};

const DEVICES: &str = "alsa android_camera audiotoolbox avfoundation bktr caca decklink dshow fbdev gdigrab \
    iec61883 jack kmsgrab libcdio libdc1394 openal opengl oss pulse sdl sdl2 sndio v4l2 video4linux2 vfwcap \
    x11grab xcbgrab xv";

/// Stands for the file in a `Default`, so that the other fields of its record can be left out.
pub const NO_MEDIA: Media = Media { content: Hash::from_bytes([0; 32]) };

pub type Tags = BTreeMap<String, String>;

/// The size of a picture.
#[derive(Clone, Copy, Rex)]
pub struct VideoSize {
    /// In pixels.
    #[rex(default = 1280)]
    pub width: u64,
    /// In pixels.
    #[rex(default = 720)]
    pub height: u64,
}

/// A fraction, such as the frame rate 30000/1001.
#[derive(Clone, Copy, PartialEq, Rex)]
pub struct Rational {
    /// Above the line.
    #[rex(default = 25)]
    pub numerator: i64,
    /// Below the line, and never 0.
    #[rex(default = 1)]
    pub denominator: i64,
}

/// A position or a length in time.
#[derive(Clone, Copy, Rex)]
#[rex(default)]
pub struct Time {
    /// Never negative. FFmpeg keeps microseconds.
    pub seconds: f64,
}

/// A stretch of time.
#[derive(Clone, Copy, Rex)]
#[rex(default)]
pub struct TimeRange {
    /// `None` is the beginning.
    pub start: Option<Time>,
    /// `None` reaches to the end.
    pub duration: Option<Time>,
}

/// A colour.
#[derive(Rex)]
pub struct Color {
    /// A name or a code, with an optional opacity: `"red"`, `"#336699"`, `"black@0.5"`.
    #[rex(default = "black")]
    pub value: String,
}

/// A kind of file. `capabilities Formats` lists them.
#[derive(Rex)]
pub struct ContainerFormat {
    /// FFmpeg's name, which is not always the extension: `"mp4"`, `"matroska"`, `"webm"`, `"wav"`.
    /// An output may also be `"m4a"`. Devices are refused.
    #[rex(default = "mp4")]
    pub name: String,
}

/// An option of FFmpeg's that has no variant of its own.
#[derive(Clone, Rex)]
pub struct NameValue {
    /// Without the leading dash.
    pub name: String,
    /// Passed as it is. A key, such as `decryption_key`, is kept out of logs and the cache.
    pub value: String,
}

/// What a stream holds.
#[derive(Clone, PartialEq, Rex)]
pub enum MediaKind {
    Video,
    Audio,
    Subtitle,
    Data,
    Attachment,
    /// Any other kind that `probe` meets. It cannot be selected.
    #[rex(verbatim)]
    Unknown(String),
}

/// Streams of one input.
#[derive(Clone, Rex)]
pub struct StreamRef {
    /// Which input, from 0.
    pub input: u64,
    /// Which kind of stream.
    #[rex(default = MediaKind::Video)]
    pub kind: MediaKind,
    /// Which stream of that kind, from 0, with cover art after all video. `None` is all of them.
    #[rex(default = Some(0))]
    pub index: Option<u64>,
}

spell! {
    VideoSize => |size, _| size.checked().map(|(width, height)| format!("{width}x{height}"))?;
    Time => |time, field| validate::within(field, validate::finite(field, time.seconds)?, 0.0..)?;
    Color => |color, _| validate::word("a colour", &color.value, "#@.")?;
    Rational => |Rational { numerator, denominator }, field| {
        ensure!(*denominator != 0, "{field} has the denominator 0");
        format!("{numerator}/{denominator}")
    };
}

impl VideoSize {
    pub fn checked(self) -> Outcome<(u64, u64)> {
        Ok((validate::nonzero("width", self.width)?, validate::nonzero("height", self.height)?))
    }
}

impl Rational {
    pub fn value(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }
}

impl Time {
    pub const SECOND: Self = Self { seconds: 1.0 };

    /// As a duration. Several filters take 0 to mean "no end".
    pub fn length(self) -> Outcome<f64> {
        validate::within("a duration", validate::finite("a duration", self.seconds)?, 0.000_001..)
    }

    pub fn milliseconds(self) -> Outcome<f64> {
        Ok((validate::within("a delay", self.seconds, 0.0..1e9)? * 1000.0).round())
    }
}

/// An optional duration.
pub fn length(duration: Option<Time>) -> Outcome<Option<f64>> {
    duration.map(Time::length).transpose()
}

impl TimeRange {
    /// `-ss` and `-t`, for the input or the output that follows.
    pub fn add_to(self, job: &mut Job) -> Outcome {
        set(job, "ss", &self.start)?;
        set(job, "t", &length(self.duration)?)
    }
}

impl ContainerFormat {
    pub fn named(name: &str) -> Self {
        Self { name: name.into() }
    }

    pub fn demuxer(&self) -> Outcome<&str> {
        let is_device = |name: &str| DEVICES.split(' ').any(|device| device.eq_ignore_ascii_case(name));
        ensure!(!self.name.split(',').any(is_device), "`{}` is a device, and a job has none", self.name);
        syntax::name("a format", &self.name)
    }

    pub fn muxer(&self) -> Outcome<&str> {
        self.demuxer().map(|name| if name == "m4a" { "ipod" } else { name })
    }
}

impl NameValue {
    /// `stream` is a specifier with its colon, or empty.
    pub fn add_to(&self, job: &mut Job, stream: &str) -> Outcome {
        if keys::is_key(self) {
            return keys::add_to_output(job, self);
        }
        set(job, &format!("{}{stream}", syntax::key(&self.name)?), &self.value)
    }
}

impl MediaKind {
    /// As in a stream specifier.
    pub fn letter(&self) -> Outcome<char> {
        match self {
            Self::Video => Ok('v'),
            Self::Audio => Ok('a'),
            Self::Subtitle => Ok('s'),
            Self::Data => Ok('d'),
            Self::Attachment => Ok('t'),
            Self::Unknown(kind) => {
                Err(Fault::invalid(format!("the unknown kind {kind:?} cannot be selected")))
            }
        }
    }
}

impl StreamRef {
    /// `a:1`, without the input.
    pub fn within_input(&self) -> Outcome<String> {
        let index = self.index.map(|index| format!(":{index}"));
        Ok(format!("{}{}", self.kind.letter()?, index.unwrap_or_default()))
    }

    /// `0:a:1`, in a run that has this many inputs.
    pub fn among(&self, inputs: usize) -> Outcome<String> {
        let input = validate::within("the number of an input", self.input, 0..inputs as u64)?;
        Ok(format!("{input}:{}", self.within_input()?))
    }
}

/// `option` is `-metadata`, with a specifier for a stream's tags.
pub fn add_tags(job: &mut Job, option: &str, tags: &Tags) -> Outcome {
    for (key, value) in tags {
        ensure!(!key.is_empty() && !key.contains('='), "a metadata key cannot be empty or hold `=`: {key:?}");
        job.pair(option, format_args!("{key}={value}"));
    }
    Ok(())
}
